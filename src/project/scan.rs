//! The one pass over every file's bytes. It notes which words a file mentions and what it seems to import, so that
//! only a few files ever need parsing.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::paths::{self, is_under, names_upward};
use super::resolve::{Target, stem};
use super::{Listed, Project};
use crate::cache::Cache;
use crate::error::Error;
use crate::syntax::Language;
use crate::syntax::ir::{Import, ImportKind, Name};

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

/// A file that leads to another, and how often in each way.
pub struct Importer<'i> {
    pub path: &'i Path,
    pub tags: usize,
    pub imports: usize,
}

#[derive(Default)]
pub(super) struct Scanned {
    scanner: Option<Scanner>,
    /// For each listed file.
    specifiers: Vec<Specifiers>,
    /// The [`ending`] of each specifier, sorted, with the index of its file and its own there.
    by_ending: OnceLock<Vec<(u64, u32, u32)>>,
    /// For some of the listed files and some words, the files on disk that hold one.
    holders: Cache<(Range<usize>, Vec<Name>), Vec<usize>>,
}

struct Scanner {
    searcher: AhoCorasick,
    /// For each word. Nothing for a mark of an import.
    groups: Vec<Option<usize>>,
}

#[derive(Default, PartialEq)]
struct Specifiers {
    text: String,
    /// Each one's [`ending`], its place in `text`, and whether a `<script>` tag names it.
    entries: Vec<(u64, Range<u32>, bool)>,
}

impl Project {
    /// Reads every script and page, and notes which of the `groups` of words each mentions. One that mentions the
    /// `wanted` group is parsed at once, while other cores go on reading.
    pub fn scan(&mut self, groups: &[Vec<&str>], wanted: usize) {
        let words =
            groups.iter().enumerate().flat_map(|(group, words)| words.iter().map(move |word| (*word, Some(group))));
        let (words, groups): (Vec<_>, Vec<_>) = words.chain(IMPORT_MARKS.iter().map(|mark| (*mark, None))).unzip();
        let scanner = Scanner { searcher: searcher(&words), groups };
        let scan = |buffer: &mut Vec<u8>, file: &Listed| {
            let scanned = self.with_text(file, buffer, |text| scanner.scan(&file.path, text)).unwrap_or_default();
            if scanned.0.has(wanted) {
                self.open(&file.path).module();
            }
            scanned
        };
        let (mentions, specifiers): (Vec<_>, Vec<_>) = self.listed.par_iter().map_init(Vec::new, scan).unzip();
        self.listed.iter_mut().zip(mentions).for_each(|(file, mentions)| file.mentions = mentions);
        self.scanned = Scanned { scanner: Some(scanner), specifiers, ..Scanned::default() };
    }

    pub(super) fn scan_again(&mut self, path: &Path) {
        let (Some(index), Some(scanner)) = (self.listed_at(path), &self.scanned.scanner) else { return };
        let scanned = self.with_text(&self.listed[index], &mut Vec::new(), |text| scanner.scan(path, text));
        let (mentions, specifiers) = scanned.unwrap_or_default();
        self.listed[index].mentions = mentions;
        if self.scanned.specifiers[index] != specifiers {
            self.scanned.specifiers[index] = specifiers;
            self.scanned.by_ending.take();
        }
    }

    /// The scripts and pages under `folder` that hold one of `words`.
    pub fn files_with(&self, folder: &Path, words: &[&str]) -> Vec<&Path> {
        let prefix = folder.join("");
        let first = self.listed.partition_point(|file| file.path.as_os_str() < prefix.as_os_str());
        let under = first..first + self.listed[first..].partition_point(|file| is_under(&file.path, folder));
        let searcher = LazyLock::new(|| searcher(words));
        let holds_word = |buffer: &mut Vec<u8>, index: usize| {
            self.with_text(&self.listed[index], buffer, |text| searcher.is_match(text))?.then_some(index)
        };
        let mut holders =
            self.scanned.holders.get((under.clone(), words.iter().map(|&it| it.into()).collect()), || {
                under.clone().into_par_iter().map_init(Vec::new, holds_word).flatten().collect()
            });
        // An overlay may have been edited since.
        let overlaid: Vec<usize> =
            self.overlays.keys().filter_map(|path| self.listed_at(path)).filter(|it| under.contains(it)).collect();
        holders.retain(|index| !overlaid.contains(index));
        holders.extend(overlaid.into_iter().filter_map(|index| holds_word(&mut Vec::new(), index)));
        holders.sort_unstable();
        holders.into_iter().map(|index| self.listed[index].path.as_path()).collect()
    }

    /// Builds the indexes that following an import needs, so that an idle core can do so ahead of time.
    pub fn index_imports(&self) {
        rayon::join(|| self.workspace(), || self.by_ending());
    }

    fn by_ending(&self) -> &[(u64, u32, u32)] {
        self.scanned.by_ending.get_or_init(|| {
            let files = self.scanned.specifiers.iter().zip(0..);
            let mut all: Vec<_> = files
                .flat_map(|(it, file)| it.entries.iter().zip(0..).map(move |(entry, at)| (entry.0, file, at)))
                .collect();
            all.sort_unstable_by_key(|it| it.0);
            all
        })
    }

    /// The files that import `path` or load it with a `<script>` tag.
    pub fn importers(&self, path: &Path) -> Vec<Importer<'_>> {
        let (specifiers, by_ending) = (&self.scanned.specifiers, self.by_ending());
        let with_ending = |ending: u64| {
            by_ending[by_ending.partition_point(|it| it.0 < ending)..].iter().take_while(move |it| it.0 == ending)
        };
        let imports_it = |&&(_, file, at): &&(u64, u32, u32)| {
            let (from, Specifiers { text, entries }) = (&self.listed[file as usize].path, &specifiers[file as usize]);
            let (_, range, is_tag) = &entries[at as usize];
            let (specifier, kind) = (
                &text[range.start as usize..range.end as usize],
                if *is_tag { ImportKind::ScriptTag } else { ImportKind::Static },
            );
            (*is_tag || !specifier.starts_with('.') || is_under(path, climbed_to(from, specifier)))
                && matches!(self.resolve(from, specifier, kind), Target::File(target) if target == path)
        };
        // An index file goes by the name of its folder, or of the one above that.
        let folders = || names_upward(path).skip(1).take(3).chain([&[][..]]);
        let endings =
            self.stems_of(path).into_iter().flat_map(|stem| folders().map(move |folder| ending(folder, stem)));
        let links = endings.flat_map(with_ending).filter(imports_it);
        let mut links: Vec<(u32, u32)> = links.map(|&(_, file, at)| (file, at)).collect();
        links.sort_unstable();
        links.dedup();
        let importer = |links: &[(u32, u32)]| {
            let file = links[0].0 as usize;
            let tags = links.iter().filter(|(_, at)| specifiers[file].entries[*at as usize].2).count();
            Importer { path: &self.listed[file].path, tags, imports: links.len() - tags }
        };
        links.chunk_by(|a, b| a.0 == b.0).map(importer).collect()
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

/// What a specifier and a file must share for the one to lead to the other. It spares asking the file system about the
/// rest. The folder is empty where the specifier does not tell it.
fn ending(folder: &[u8], stem: &str) -> u64 {
    FxBuildHasher.hash_one((folder, stem))
}

fn folder_of_target<'s>(from: &'s Path, specifier: &'s str) -> Option<&'s [u8]> {
    let mut parts = specifier.trim_end_matches('/').as_bytes().rsplit(|&byte| byte == b'/');
    match (parts.next()?, parts.next()?) {
        (b"." | b"..", _) => None,
        (_, b"." | b"..") if specifier.starts_with('.') => Some(paths::name(climbed_to(from, specifier))),
        (_, folder) => {
            let is_path = specifier.starts_with(['.', '~']) || specifier.starts_with("@/");
            (is_path && folder.first()?.is_ascii_alphabetic()).then_some(folder)
        }
    }
}

/// The folder that a relative specifier goes up to, and stays within.
fn climbed_to<'f>(from: &'f Path, specifier: &str) -> &'f Path {
    let climbs = specifier.as_bytes().split(|&byte| byte == b'/').filter(|part| *part == b"..").count();
    from.ancestors().take(2 + climbs).last().unwrap_or(from)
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
        // The vectorised prefilter does the searching, so a DFA would not repay its building.
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .build(words)
        .expect("a few short words fit any automaton")
}

impl Scanner {
    fn scan(&self, path: &Path, text: &str) -> (Mentions, Specifiers) {
        let (mut mentions, mut specifiers) = (Mentions::default(), Specifiers::default());
        for found in self.searcher.find_iter(text) {
            match self.groups[found.pattern().as_usize()] {
                Some(group) => mentions.0 |= 1 << group,
                None => specifiers.add(path, text, found.range()),
            }
        }
        (mentions, specifiers)
    }
}

impl Specifiers {
    fn add(&mut self, from: &Path, text: &str, mark: Range<usize>) {
        const LONGEST: usize = 300;
        let is_tag = text.as_bytes()[mark.start] == b'<';
        let rest = &text[mark.end - 1..text.floor_char_boundary(mark.end + LONGEST)];
        let specifier = match is_tag {
            true => rest
                .split_once("</")
                .map_or(rest, |(tag, _)| tag)
                .split_once("src=")
                .and_then(|(_, it)| script_path(it)),
            false => {
                let mut quotes = memchr::memchr2_iter(b'"', b'\'', rest.as_bytes());
                quotes.next().map(|open| &rest[open + 1..quotes.next().unwrap_or(rest.len())])
            }
        };
        if let Some(specifier) = specifier {
            let start = self.text.len() as u32;
            self.text.push_str(specifier);
            let folder = if is_tag { None } else { folder_of_target(from, specifier) };
            self.entries.push((
                ending(folder.unwrap_or_default(), stem(specifier)),
                start..self.text.len() as u32,
                is_tag,
            ));
        }
    }
}

/// The script's path in a `src` attribute, which may be wrapped in a template's helper.
pub(super) fn script_path(attribute: &str) -> Option<&str> {
    let is_in_path = |c: char| c.is_alphanumeric() || "/._-@~:".contains(c);
    attribute.split(|c| !is_in_path(c)).find(|word| matches!(Language::of(Path::new(word)), Some(Language::Script(_))))
}
