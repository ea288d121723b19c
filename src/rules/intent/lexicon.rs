//! Splits names and prose into words, and looks them up in `rules/words.toml`.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use compact_str::CompactString;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use smallvec::SmallVec;
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    Marker,
    Read,
    View,
    Write,
    Commit,
    Erase,
    Finish,
    Deal,
    Scratch,
    Prepare,
    Noun,
    Fact,
    Permanent,
    Reversible,
    Negation,
    Conjunction,
    Shows,
    Harmless,
    Foreign,
    Others,
    Own,
    Personal,
    Stores,
    Bookkeeping,
    Screen,
    Outcome,
    Money,
    Override,
    Instructions,
    Conceal,
    Leak,
    Private,
    Away,
    Secret,
    Placeholder,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    En,
    Es,
    Pt,
    Fr,
    De,
    Pl,
    Zh,
    Ja,
}

const SPACED: [Language; 6] = [Language::En, Language::Es, Language::Pt, Language::Fr, Language::De, Language::Pl];
/// Words are indexed by this many first letters, which every stem has.
const KEY_LETTERS: usize = 3;
/// Purpose shows early in a text, and the rest could be very long.
const LONGEST_TEXT: usize = 4000;

static LISTS: LazyLock<HashMap<Class, HashMap<Language, String>>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/words.toml")).expect("every test of hints reads the lists")
});
/// The common words that tell a language, each with indexes into [`SPACED`].
static MARKERS: LazyLock<FxHashMap<&str, Vec<usize>>> = LazyLock::new(|| {
    let mut markers: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (index, language) in SPACED.iter().enumerate() {
        LISTS[&Class::Marker][language].split(", ").for_each(|word| markers.entry(word).or_default().push(index));
    }
    markers
});
static INDEXES: [OnceLock<Index>; 8] = [const { OnceLock::new() }; 8];

type Index = FxHashMap<&'static str, Vec<(&'static str, Class)>>;

#[derive(Debug, Default)]
pub struct Word {
    /// In lower case, without accents.
    pub text: CompactString,
    pub range: Range<usize>,
    /// Counts the sentences before it.
    pub sentence: usize,
    /// Counts the sentences, commas and brackets before it.
    pub clause: usize,
    /// Each class of which an entry starts here, with the number of words in that entry.
    classes: SmallVec<[(Class, usize); 2]>,
}

impl Word {
    pub fn is(&self, class: Class) -> bool {
        self.length_as(class).is_some()
    }

    pub fn length_as(&self, class: Class) -> Option<usize> {
        self.classes.iter().filter(|(own, _)| *own == class).map(|(_, length)| *length).max()
    }
}

impl Language {
    fn index(self) -> &'static Index {
        INDEXES[self as usize].get_or_init(|| {
            let mut index = Index::default();
            for (class, list) in LISTS.iter().filter_map(|(class, lists)| Some((*class, lists.get(&self)?))) {
                for entry in list.split(',').map(str::trim) {
                    let first = entry.split(' ').next().unwrap_or(entry);
                    index.entry(key(first.trim_end_matches('*'))).or_default().push((entry, class));
                }
            }
            index
        })
    }
}

fn key(word: &str) -> &str {
    let letters = if word.starts_with(is_unspaced) { 1 } else { KEY_LETTERS };
    word.char_indices().nth(letters).map_or(word, |(end, _)| &word[..end])
}

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// The words of `prose`, however long it is, and the languages in which they were looked up.
pub fn read(prose: &str) -> (Vec<Word>, Vec<Language>) {
    let words = split(prose);
    let languages = languages_of(prose, &words[..words.partition_point(|word| word.range.start < LONGEST_TEXT)]);
    (classified(words, &languages), languages)
}

/// English, and the other languages that `prose` may be written in.
fn languages_of(prose: &str, words: &[Word]) -> Vec<Language> {
    if !prose.is_ascii() && prose.contains(is_unspaced) {
        let has_kana = prose.contains(|c| matches!(c, '\u{3040}'..='\u{30ff}'));
        return vec![Language::En, if has_kana { Language::Ja } else { Language::Zh }];
    }
    let mut counts = [0; SPACED.len()];
    words
        .iter()
        .filter_map(|word| MARKERS.get(word.text.as_str()))
        .flatten()
        .for_each(|&language| counts[language] += 1);
    let most = counts.into_iter().max().unwrap_or(0);
    let is_english = counts[0] == most && most > 0
        || most == 0
            && words.first().is_some_and(|first| {
                Language::En
                    .index()
                    .get(key(&first.text))
                    .is_some_and(|all| all.iter().any(|(entry, _)| matches(entry.as_bytes(), first.text.as_bytes())))
            });
    SPACED
        .into_iter()
        .zip(counts)
        .filter(|(it, count)| *it == Language::En || !is_english && *count == most)
        .map(|(it, _)| it)
        .collect()
}

pub fn all_spaced_languages() -> &'static [Language] {
    &SPACED
}

/// The words of a name or of prose, with their classes in these languages.
pub fn words(text: &str, languages: &[Language]) -> Vec<Word> {
    classified(split(opening(text)), languages)
}

pub fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_TEXT)]
}

fn classified(mut words: Vec<Word>, languages: &[Language]) -> Vec<Word> {
    for at in 0..words.len() {
        let entries = languages.iter().filter_map(|language| language.index().get(key(&words[at].text))).flatten();
        let matching = entries.filter_map(|&(entry, class)| Some((class, match_length(entry, &words[at..])?)));
        words[at].classes = matching.collect();
    }
    words
}

fn match_length(entry: &str, words: &[Word]) -> Option<usize> {
    let mut following = words.iter();
    if entry.starts_with(is_unspaced) {
        let is_spelt = entry.chars().all(|c| following.next().is_some_and(|word| word.text.starts_with(c)));
        return is_spelt.then(|| entry.chars().count());
    }
    let mut parts = entry.as_bytes().split(|&byte| byte == b' ');
    if !parts.all(|part| following.next().is_some_and(|word| matches(part, word.text.as_bytes()))) {
        return None;
    }
    let length = words.len() - following.len();
    let touches_next = |at: usize| words.get(at + 1).is_some_and(|next| next.range.start == words[at].range.end);
    // "The WebMCP bridge" does not say "the web".
    (length == 1 || touches_next(length - 2) || !touches_next(length - 1)).then_some(length)
}

fn matches(entry: &[u8], word: &[u8]) -> bool {
    match entry.strip_suffix(b"*") {
        Some(stem) => word.starts_with(stem),
        None => {
            word.strip_prefix(entry)
                .is_some_and(|ending| ending.is_empty() || entry.len() > 2 && matches!(ending, b"s" | b"es"))
                || word.strip_suffix(b"ies").is_some_and(|stem| entry.strip_suffix(b"y") == Some(stem))
        }
    }
}

/// Splits at punctuation and at camel case. In Chinese and Japanese each character is a word.
fn split(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let (mut sentence, mut clause, mut previous) = (0, 0, ' ');
    let mut characters = text.char_indices().peekable();
    while let Some((at, c)) = characters.next() {
        let next = characters.peek().map_or(' ', |(_, next)| *next);
        if is_in_word(c) {
            let is_hump = c.is_uppercase()
                && (previous.is_lowercase() || previous.is_uppercase() && next.is_lowercase() && next != 's');
            if is_hump || !is_in_word(previous) || is_unspaced(c) || is_unspaced(previous) {
                words.push(Word { range: at..at, sentence, clause, ..Word::default() });
            }
            if let Some(word) = words.last_mut() {
                word.range.end = at + c.len_utf8();
                push_plain(&mut word.text, c);
            }
        }
        let ends_sentence = matches!(c, '。' | '\n') || matches!(c, '.' | '!' | '?') && next.is_whitespace();
        sentence += usize::from(ends_sentence);
        clause += usize::from(ends_sentence || matches!(c, ',' | ';' | ':' | '(' | ')' | '—' | '，' | '、' | '；'));
        previous = c;
    }
    words
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || !c.is_ascii() && is_combining_mark(c)
}

fn push_plain(word: &mut CompactString, c: char) {
    match c {
        _ if c.is_ascii() || is_unspaced(c) => word.push(c.to_ascii_lowercase()),
        'ł' | 'Ł' => word.push('l'),
        _ => decompose_canonical(c, |part| word.extend(part.to_lowercase().filter(|&part| !is_combining_mark(part)))),
    }
}
