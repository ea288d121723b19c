//! The rules of a `.gitignore`. Compiling them all takes longer than walking a small project, and few ever match.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use smallvec::SmallVec;

use super::disk::read_regular_file;
use super::words::searcher;
use crate::cache::Cache;

pub struct IgnoreFile {
    rules: Vec<Rule>,
    /// Finds the rules of `with_clue` that may match a name.
    clues: AhoCorasick,
    /// Indexes of rules.
    with_clue: Vec<usize>,
    without_clue: Vec<usize>,
}

struct Rule {
    line: String,
    /// The pattern with wildcards in place of its classes, and of all from its first group or escape on.
    simplified: String,
    compiled: OnceLock<Gitignore>,
}

impl IgnoreFile {
    fn new(text: &str) -> Option<Self> {
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
        let rules: Vec<Rule> = lines.map(Rule::new).collect();
        let (without_clue, with_clue): (Vec<_>, Vec<_>) = (0..rules.len()).partition(|&at| rules[at].clue().is_empty());
        let clues: Vec<&str> = with_clue.iter().map(|&at| rules[at].clue()).collect();
        let clues = (!rules.is_empty()).then(|| searcher(&clues, MatchKind::Standard))?;
        Some(Self { rules, clues, with_clue, without_clue })
    }

    /// Nothing if no rule matches. `path` starts at the file's folder, and ends in `name`.
    pub fn ignores(&self, path: &str, name: &str, is_folder: bool) -> Option<bool> {
        let mut likely: SmallVec<[usize; 16]> = SmallVec::from_slice(&self.without_clue);
        likely.extend(self.clues.find_overlapping_iter(name).map(|found| self.with_clue[found.pattern().as_usize()]));
        likely.sort_unstable();
        likely.into_iter().rev().find_map(|at| self.rules[at].ignores(path, is_folder))
    }
}

impl Rule {
    fn new(line: &str) -> Self {
        let (mut simplified, mut rest) =
            (String::new(), line.strip_prefix('!').unwrap_or(line).trim_end().trim_end_matches('/'));
        while let Some(at) = rest.find(['[', '{', '\\']) {
            let after_class = rest[at..].strip_prefix('[').and_then(|it| it.split_once(']'));
            let after_class = after_class.filter(|(class, _)| class.starts_with(char::is_alphanumeric));
            simplified += &rest[..at];
            simplified.push('*');
            rest = after_class.map_or(if rest[at..].contains('/') { "/*" } else { "" }, |(_, after)| after);
        }
        Self { line: line.to_owned(), simplified: simplified + rest, compiled: OnceLock::new() }
    }

    /// Text that is in the name of all that the rule matches.
    fn clue(&self) -> &str {
        let last = self.simplified.rsplit('/').next();
        plain_pieces(last.unwrap_or_default()).max_by_key(|piece| piece.len()).unwrap_or_default()
    }

    fn ignores(&self, path: &str, is_folder: bool) -> Option<bool> {
        plain_pieces(&self.simplified).all(|piece| path.contains(piece)).then_some(())?;
        let verdict = self.compiled.get_or_init(|| compile(&self.line)).matched(path, is_folder);
        (!verdict.is_none()).then(|| verdict.is_ignore())
    }
}

fn plain_pieces(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split(['*', '?', '/'])
}

/// Like git, this goes on without a rule that is malformed.
fn compile(text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    text.lines().for_each(|line| _ = builder.add_line(None, line));
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// By their text. The packages of one repository tend to have copies of one file.
#[derive(Default)]
pub struct IgnoreFiles(Cache<String, Option<Arc<IgnoreFile>>>);

impl IgnoreFiles {
    /// The rules, and the length of their folder's path. Like git, this goes on without a file that it cannot read.
    pub fn read(&self, folder: &Path, file: &str) -> Option<(usize, Arc<IgnoreFile>)> {
        let text = read_regular_file(&folder.join(file)).ok()?;
        Some((folder.to_string_lossy().len(), self.0.get(text.clone(), || IgnoreFile::new(&text).map(Arc::new))?))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn rules_taken_one_by_one_agree_with_the_whole_file(
            text in r"([!#/]?(a|b|\.js|\*|\*\*|\?|/|\[ab\]|\{a,b/a\}|\\a){1,4} ?\n){1,5}",
            paths in prop::collection::vec(r"([ab]{1,2}/){0,2}[ab]{1,2}(\.js)?", 30),
            is_folder: bool,
        ) {
            let (file, whole) = (IgnoreFile::new(&text), compile(&text));
            for path in &paths {
                let (name, verdict) = (path.rsplit('/').next().unwrap_or(path), whole.matched(path, is_folder));
                let expected = (!verdict.is_none()).then(|| verdict.is_ignore());
                prop_assert_eq!(file.as_ref().and_then(|it| it.ignores(path, name, is_folder)), expected, "{}", path);
            }
        }
    }
}
