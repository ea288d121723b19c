//! The one pass over every file's bytes. It notes which words a file mentions and what it seems to import, so that
//! only a few files ever need parsing.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::links::{Links, Specifiers, script_path};
use super::source::LARGEST_READ;
use super::words::{Words, searcher};
use super::{Exclusion, Listed, Project, language_of};
use crate::cache::Cache;
use crate::error::Error;
use crate::paths::is_under;
use crate::syntax::Language;
use crate::syntax::ir::{ImportKind, Name};

/// What comes before a specifier, but for spaces, comments and a bracket.
const IMPORT_MARKS: &[&str] = &["from", "import", "require"];
const SCRIPT_TAG: &str = "<script";
const IMPORT_MAP: &str = "importmap";
/// See [`Words`].
const IMPORT_CLUES: &[&str] = &["rtmap", "from", "mport", "equire"];
/// The last of a file's [`Mentions`] is the scan's own.
const IMPORT_MAP_GROUP: usize = 7;

/// The groups of words that a file mentions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mentions(u8);

impl Mentions {
    pub fn has(self, group: usize) -> bool {
        self.0 & (1 << group) != 0
    }

    pub(super) fn has_import_map(self) -> bool {
        self.has(IMPORT_MAP_GROUP)
    }
}

#[derive(Default)]
pub(super) struct Scanned {
    scanner: Option<Scanner>,
    /// By some of the listed files and some names, as they are on disk.
    holders: Cache<(Range<usize>, Vec<Name>), Vec<Holder>>,
}

/// The index of a listed file, and of a name that it holds.
type Holder = (usize, usize);

struct Scanner(Words<Sign>);

/// What a word tells of its file.
#[derive(Clone, Copy)]
enum Sign {
    Mention { group: usize },
    Import,
    ScriptTag,
}

impl Project {
    /// Reads every script and page, and notes which of the `groups` of words each mentions. One that mentions the
    /// `wanted` group is parsed at once, while other cores go on reading. `clues` are as for [`Words`].
    pub fn scan(&mut self, groups: &[Vec<&str>], clues: &[&str], wanted: usize) {
        let mentions = groups
            .iter()
            .zip(0..)
            .flat_map(|(words, group)| words.iter().map(move |word| (*word, Sign::Mention { group })));
        let marks = IMPORT_MARKS
            .iter()
            .map(|mark| (*mark, Sign::Import))
            .chain([(SCRIPT_TAG, Sign::ScriptTag), (IMPORT_MAP, Sign::Mention { group: IMPORT_MAP_GROUP })]);
        let scanner = Scanner(Words::new(mentions.chain(marks), &[clues, IMPORT_CLUES].concat()));
        let scan = |file: &Listed| {
            let scanned = scanner.scan(self, file);
            if scanned.0.has(wanted) && file.language.is_parsed_code() {
                self.open(&file.path).module();
            }
            scanned
        };
        let (mentions, mut specifiers): (Vec<_>, Vec<_>) = self.listed.par_iter().map(scan).unzip();
        self.listed.iter_mut().zip(mentions).for_each(|(file, mentions)| file.mentions = mentions);
        let excluded = self.excluded_imports(&specifiers, |file| {
            let (mentions, specifiers) = scanner.scan(self, file);
            file.mentions = mentions;
            specifiers
        });
        if excluded.iter().any(|(file, _)| file.mentions.has(wanted)) {
            let mut all: Vec<_> = self.listed.drain(..).zip(specifiers).chain(excluded).collect();
            all.sort_by(|a, b| a.0.path.as_os_str().cmp(b.0.path.as_os_str()));
            (self.listed, specifiers) = all.into_iter().unzip();
            // It holds indexes into the list.
            self.resolver = Default::default();
        }
        self.scanned = Scanned { scanner: Some(scanner), ..Scanned::default() };
        self.links = Links::new(specifiers);
    }

    pub(super) fn scan_again(&mut self, path: &Path) {
        let (Some(index), Some(scanner)) = (self.listed_at(path), &self.scanned.scanner) else { return };
        let (mentions, specifiers) = scanner.scan(self, &self.listed[index]);
        self.listed[index].mentions = mentions;
        self.links.replace(index, specifiers);
    }

    /// For each place under the named paths that the walk left out, the first file that mentions a word of `group`.
    /// Dependencies are not searched.
    pub fn left_out_mentions(&self, group: usize) -> Vec<(PathBuf, Exclusion)> {
        let Some(Scanner(words)) = &self.scanned.scanner else { return Vec::new() };
        let mentions = |path: &PathBuf| {
            let mut is_found = false;
            let is_wanted = |(sign, _)| matches!(sign, Sign::Mention { group: found } if found == group);
            let is_code = language_of(path).is_some_and(Language::is_parsed_code) && path.is_file();
            is_code
                && read_pieces(path, &mut Vec::new(), |text| is_found |= words.find(text).any(is_wanted)).is_ok()
                && is_found
        };
        let first_mention = |(place, reason): &(PathBuf, Exclusion)| {
            let entries = walkdir::WalkDir::new(place).follow_root_links(false).sort_by_file_name().into_iter();
            let entries = entries.filter_entry(|it| it.file_name() != "node_modules" && it.file_name() != ".git");
            Some((entries.flatten().map(|it| it.into_path()).find(mentions)?, *reason))
        };
        let is_searched = |(place, reason): &&(PathBuf, Exclusion)| {
            !matches!(reason, Exclusion::Dependency | Exclusion::Declarations) && self.is_target(place)
        };
        self.left_out.par_iter().filter(is_searched).filter_map(first_mention).collect()
    }

    /// For each of `names`, which are distinct, the scripts and pages under `folder` that hold it as a whole word.
    pub fn files_with(&self, folder: &Path, names: &[&str]) -> Vec<Vec<&Path>> {
        let prefix = folder.join("");
        let first = self.listed.partition_point(|file| file.path.as_os_str() < prefix.as_os_str());
        let under = first..first + self.listed[first..].partition_point(|file| is_under(&file.path, folder));
        let searcher = LazyLock::new(|| searcher(names, MatchKind::LeftmostLongest));
        let holders_in = |file: usize| {
            let mut held = FxHashSet::default();
            if self.listed[file].language.is_parsed_code() {
                self.with_text(&self.listed[file], |text| held.extend(whole_words(&searcher, text)));
            }
            held.into_iter().map(|name| (file, name)).collect::<Vec<Holder>>()
        };
        let mut holders =
            self.scanned.holders.get((under.clone(), names.iter().map(|&it| it.into()).collect()), || {
                under.clone().into_par_iter().flat_map_iter(holders_in).collect()
            });
        // An overlay may have been edited since.
        let overlaid: Vec<usize> =
            self.overlays.keys().filter_map(|path| self.listed_at(path)).filter(|it| under.contains(it)).collect();
        holders.retain(|(file, _)| !overlaid.contains(file));
        holders.extend(overlaid.into_iter().flat_map(holders_in));
        holders.sort_unstable();
        let mut files = vec![Vec::new(); names.len()];
        holders.into_iter().for_each(|(file, name)| files[name].push(self.listed[file].path.as_path()));
        files
    }

    /// Gives `inspect` a script's or page's text. Only one that is too large to parse comes in several pieces.
    fn with_text(&self, file: &Listed, mut inspect: impl FnMut(&str)) {
        if file.language == Language::Json {
            return;
        }
        if let Some(text) = self.overlays.get(&file.path) {
            return inspect(text);
        }
        let read = BUFFER.with_borrow_mut(|buffer| {
            let read = read_pieces(&file.path, buffer, inspect);
            buffer.clear();
            buffer.shrink_to(KEPT_BUFFER);
            read
        });
        if let Err(cause) = read {
            self.fail(&file.path, Error::unreadable(Path::new(&self.display(&file.path)), cause));
        }
    }
}

/// What a larger file needed is given back, since the language server's threads live on.
const KEPT_BUFFER: usize = 1 << 20;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(Vec::with_capacity(KEPT_BUFFER));
}

fn read_pieces(path: &Path, buffer: &mut Vec<u8>, mut inspect: impl FnMut(&str)) -> io::Result<()> {
    /// A word may lie across the end of a piece.
    const OVERLAP: usize = 1024;
    let file = File::open(path)?;
    loop {
        let length = (&file).take(LARGEST_READ).read_to_end(buffer)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(buffer);
        inspect(&text);
        // A video may be named `.ts` too.
        if (length as u64) < LARGEST_READ || is_malformed && buffer.contains(&0) {
            return Ok(());
        }
        buffer.drain(..buffer.len() - OVERLAP);
    }
}

impl Scanner {
    fn scan(&self, project: &Project, file: &Listed) -> (Mentions, Specifiers) {
        let (mut mentions, mut specifiers) = Default::default();
        project.with_text(file, |text| self.add(file, text, &mut mentions, &mut specifiers));
        (mentions, specifiers)
    }

    fn add(
        &self,
        Listed { path, language, .. }: &Listed,
        text: &str,
        mentions: &mut Mentions,
        specifiers: &mut Specifiers,
    ) {
        const LONGEST_SPECIFIER: usize = 300;
        for (sign, end) in self.0.find(text) {
            let rest = || &text[end..text.floor_char_boundary(end + LONGEST_SPECIFIER)];
            match sign {
                Sign::Mention { group } => mentions.0 |= 1 << group,
                _ if *language == Language::Other => {}
                Sign::Import if let Some(specifier) = quoted(rest()) => {
                    specifiers.add(path, specifier, ImportKind::Static)
                }
                Sign::ScriptTag if let Some(source) = source_of_tag(rest()) => {
                    specifiers.add(path, source, ImportKind::ScriptTag)
                }
                _ => {}
            }
        }
    }
}

/// The string that opens the text, after any spaces, comments and bracket.
fn quoted(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(|c: char| c == '(' || c.is_ascii_whitespace());
    match text.as_bytes() {
        [b'/', b'*', ..] => quoted(text.split_once("*/")?.1),
        [b'/', b'/', ..] => quoted(text.split_once('\n')?.1),
        [quote @ (b'"' | b'\'' | b'`'), ..] => text[1..].split(char::from(*quote)).next(),
        _ => None,
    }
}

fn source_of_tag(text: &str) -> Option<&str> {
    let tag = text.split_once("</").map_or(text, |(tag, _)| tag);
    script_path(tag.match_indices("src").find_map(|(at, word)| tag[at + word.len()..].trim_start().strip_prefix('='))?)
}

/// The indexes of the patterns that stand in `text` other than inside a longer name.
fn whole_words(searcher: &AhoCorasick, text: &str) -> impl Iterator<Item = usize> {
    let is_in_name = |at: usize| text.as_bytes().get(at).is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
    let whole =
        searcher.find_iter(text).filter(move |it| !is_in_name(it.start().wrapping_sub(1)) && !is_in_name(it.end()));
    whole.map(|it| it.pattern().as_usize())
}
