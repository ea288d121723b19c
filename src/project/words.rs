//! Finds any of a few dozen words in a text, in one pass.

use std::iter::successors;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};

/// The vectorised search slows with each common start, such as that of `require(`. So it looks for a rare part of each
/// word, which several may share, and the rest is compared where that is found.
pub struct Words<T> {
    clues: AhoCorasick,
    /// For each clue: the words that hold it, each with the clue's offset in it.
    by_clue: Vec<Vec<(String, usize, T)>>,
}

impl<T: Copy> Words<T> {
    /// A word that holds none of the `clues` is its own.
    pub fn new<'w>(words: impl Iterator<Item = (&'w str, T)>, clues: &[&'w str]) -> Self {
        let mut by_clue: indexmap::IndexMap<&str, Vec<_>> = Default::default();
        for (word, tag) in words {
            let (clue, offset) = clues.iter().find_map(|&clue| Some((clue, word.find(clue)?))).unwrap_or((word, 0));
            by_clue.entry(clue).or_default().push((word.to_owned(), offset, tag));
        }
        let clues = searcher(&by_clue.keys().copied().collect::<Vec<_>>(), MatchKind::LeftmostFirst);
        Self { clues, by_clue: by_clue.into_values().collect() }
    }

    /// Each word's tag and end. A word is hidden by an earlier one that starts with it and goes on.
    pub fn find(&self, text: &str) -> impl Iterator<Item = (T, usize)> {
        let next_clue = move |from: usize| self.clues.find(Input::new(text).range(from..));
        // A clue may start inside the one before.
        successors(next_clue(0), move |last| next_clue(last.start() + 1)).flat_map(move |found| {
            let mut hiding = "";
            self.by_clue[found.pattern()].iter().filter_map(move |(word, offset, tag)| {
                let start = found.start().checked_sub(*offset)?;
                text.as_bytes()[start..].starts_with(word.as_bytes()).then_some(())?;
                (hiding.len() <= word.len() || !hiding.starts_with(word.as_str())).then_some(())?;
                hiding = word;
                Some((*tag, start + word.len()))
            })
        })
    }
}

pub fn searcher(words: &[&str], kind: MatchKind) -> AhoCorasick {
    AhoCorasick::builder()
        .match_kind(kind)
        // The vectorised prefilter does the searching, so a DFA would not repay its building.
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .build(words)
        .expect("a few short words fit any automaton")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clue_alone_is_no_word() {
        let words = ["odelContextProtocol", "odelContext", "deContext", "plain"].into_iter().zip(0..);
        let words = Words::new(words, &["Context"]);
        let found: Vec<_> = words.find("Context useContext ModelContextProtocol plain modelContext").collect();
        assert_eq!(found, [(0, 39), (3, 45), (1, 58)]);
    }

    #[test]
    fn a_clue_does_not_hide_one_that_overlaps_it() {
        let words = Words::new([(".registerTool", 0), ("userToolDesk", 1)].into_iter(), &["olDesk", "rTool"]);
        assert_eq!(words.find("userToolDesk").collect::<Vec<_>>(), [(1, 12)]);
    }

    #[test]
    fn a_short_word_does_not_hide_a_longer_one() {
        let words = Words::new(["webmcp", "@b/webmcp-fill", "webmcp-lint"].into_iter().zip(0..), &["bmcp"]);
        assert_eq!(words.find("@b/webmcp-fill webmcp-lint").map(|found| found.0).collect::<Vec<_>>(), [0, 1, 0, 2]);
    }
}
