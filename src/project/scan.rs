//! The one pass over every file's bytes. It notes which words a file mentions and what it seems to import, so that
//! only a few files ever need parsing.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use rayon::prelude::*;

use super::resolve::{Target, stem};
use super::{Listed, Project};
use crate::error::Error;
use crate::syntax::ir::{Import, ImportKind};
use crate::syntax::{Language, name_hash};

/// What comes just before a specifier.
const IMPORT_MARKS: &[&str] =
    &["from \"", "from '", "from\"", "import(", "import \"", "import '", "require(", "<script"];

/// The groups of words that a file mentions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mentions(u8);

impl Mentions {
    pub fn has(self, group: usize) -> bool {
        self.0 & (1 << group) != 0
    }
}

/// For each listed file, its specifiers.
pub(super) type ImportIndex = Vec<Specifiers>;

#[derive(Default)]
pub(super) struct Specifiers {
    text: String,
    /// The hash of each one's stem, its place in `text`, and whether a `<script>` tag names it.
    entries: Vec<(u64, Range<u32>, bool)>,
}

impl Project {
    /// Reads every script and page, and notes which of the `groups` of words each mentions.
    pub fn scan(&mut self, groups: &[Vec<&str>]) {
        let words =
            groups.iter().enumerate().flat_map(|(group, words)| words.iter().map(move |word| (*word, Some(group))));
        let (words, group_of): (Vec<_>, Vec<_>) = words.chain(IMPORT_MARKS.iter().map(|mark| (*mark, None))).unzip();
        let searcher = searcher(&words);
        let scan = |buffer: &mut Vec<u8>, file: &Listed| {
            let (mut mentions, mut specifiers) = (Mentions::default(), Specifiers::default());
            self.with_text(file, buffer, |text| {
                for found in searcher.find_iter(text) {
                    match group_of[found.pattern().as_usize()] {
                        Some(group) => mentions.0 |= 1 << group,
                        None => specifiers.add(text, found.range()),
                    }
                }
            });
            (mentions, specifiers)
        };
        let (mentions, imports): (Vec<_>, Vec<_>) = self.listed.par_iter().map_init(Vec::new, scan).unzip();
        self.listed.iter_mut().zip(mentions).for_each(|(file, mentions)| file.mentions = mentions);
        self.imports = imports;
    }

    /// The scripts and pages under `folder` that hold one of `words`.
    pub fn files_with(&self, folder: &Path, words: &[&str]) -> Vec<&Path> {
        let searcher = searcher(words);
        let holds_word =
            |buffer: &mut Vec<u8>, file: &'_ Listed| self.with_text(file, buffer, |text| searcher.is_match(text));
        let under = self.listed.par_iter().filter(|file| file.path.starts_with(folder));
        under
            .map_init(Vec::new, |buffer, file| holds_word(buffer, file)?.then_some(file.path.as_path()))
            .flatten()
            .collect()
    }

    /// The files that import `path` or load it with a `<script>` tag.
    pub fn importers(&self, path: &Path) -> Vec<&Path> {
        let stems: Vec<u64> = self.stems_of(path).iter().map(|stem| name_hash(stem)).collect();
        let imports_it = |(file, specifiers): &(&Listed, &Specifiers)| {
            specifiers.entries.iter().filter(|(stem, ..)| stems.contains(stem)).any(|(_, range, is_tag)| {
                let kind = if *is_tag { ImportKind::ScriptTag } else { ImportKind::Static };
                let specifier = &specifiers.text[range.start as usize..range.end as usize];
                matches!(self.resolve(&file.path, specifier, kind), Target::File(target) if target == path)
            })
        };
        self.listed.iter().zip(&self.imports).filter(imports_it).map(|(file, _)| file.path.as_path()).collect()
    }

    /// The imports of `file` that lead to `path`, with their indexes.
    pub fn imports_of<'f>(&self, file: &'f super::File, path: &Path) -> Vec<(usize, &'f Import)> {
        let stems = self.stems_of(path);
        let leads_there = |(_, import): &(usize, &Import)| {
            (import.kind == ImportKind::ScriptTag || stems.contains(&stem(&import.specifier)))
                && matches!(self.resolve(&file.path, &import.specifier, import.kind), Target::File(target) if target == path)
        };
        file.module().imports.iter().enumerate().filter(leads_there).collect()
    }

    fn with_text<T>(&self, file: &Listed, buffer: &mut Vec<u8>, inspect: impl FnOnce(&str) -> T) -> Option<T> {
        if file.language == Language::Json {
            return None;
        }
        if let Some(text) = self.overlays.get(&file.path) {
            return Some(inspect(text));
        }
        match read_into(&file.path, buffer) {
            Ok(()) => Some(inspect(&encoding_rs::UTF_8.decode(buffer).0)),
            Err(cause) => {
                self.fail(&file.path, Error::unreadable(Path::new(&self.display(&file.path)), cause));
                None
            }
        }
    }
}

/// Through `take`, which spares the system calls with which a plain `File` first finds its size.
fn read_into(path: &Path, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    buffer.reserve(1 << 16);
    File::open(path)?.take(u64::MAX).read_to_end(buffer).map(drop)
}

fn searcher(words: &[&str]) -> AhoCorasick {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(words)
        .expect("a few short words fit any automaton")
}

impl Specifiers {
    fn add(&mut self, text: &str, mark: Range<usize>) {
        const LONGEST: usize = 300;
        let is_tag = text.as_bytes()[mark.start] == b'<';
        let rest = &text[mark.end - 1..text.floor_char_boundary(mark.end + LONGEST)];
        let specifier = match is_tag {
            true => rest
                .split_once("</")
                .map_or(rest, |(tag, _)| tag)
                .split_once("src=")
                .and_then(|(_, it)| script_path(it)),
            false => rest.split(['"', '\'']).nth(1),
        };
        if let Some(specifier) = specifier {
            let start = self.text.len() as u32;
            self.text.push_str(specifier);
            self.entries.push((name_hash(stem(specifier)), start..self.text.len() as u32, is_tag));
        }
    }
}

/// The script's path in a `src` attribute, which may be wrapped in a template's helper.
pub(super) fn script_path(attribute: &str) -> Option<&str> {
    let is_in_path = |c: char| c.is_alphanumeric() || "/._-@~:".contains(c);
    attribute.split(|c| !is_in_path(c)).find(|word| matches!(Language::of(Path::new(word)), Some(Language::Script(_))))
}
