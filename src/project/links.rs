//! Which files import a given one. Only the specifiers that end as its path does are ever resolved.

use std::hash::BuildHasher;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::resolve::{Target, stem};
use super::{File, Project};
use crate::cache::Cache;
use crate::paths::names_upward;
use crate::syntax::Language;
use crate::syntax::ir::{Import, ImportKind};

/// A file that leads to another, and how often in each way.
pub struct Importer<'i> {
    pub path: &'i Path,
    pub tags: usize,
    pub imports: usize,
}

/// The hash of a file's stem and its folder's name. The name is empty where a specifier does not tell it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Ending(u64);

/// What the scan saw of one file's imports.
#[derive(Default, PartialEq)]
pub(super) struct Specifiers {
    text: String,
    /// Each with its place in `text`.
    entries: Vec<(Ending, Range<u32>, ImportKind)>,
}

/// The index of a listed file, and of one of its specifiers.
type Link = (u32, u32);

#[derive(Default)]
pub(super) struct Links {
    /// For each listed file.
    specifiers: Vec<Specifiers>,
    /// Sorted.
    by_ending: OnceLock<Vec<(Ending, Link)>>,
    /// For each ending that was asked for, where its links lead.
    by_target: Cache<Ending, Arc<FxHashMap<PathBuf, Vec<Link>>>>,
}

impl Links {
    pub fn new(specifiers: Vec<Specifiers>) -> Self {
        Self { specifiers, ..Self::default() }
    }

    pub fn replace(&mut self, file: usize, specifiers: Specifiers) {
        if self.specifiers[file] != specifiers {
            self.specifiers[file] = specifiers;
            *self = Self::new(std::mem::take(&mut self.specifiers));
        }
    }

    fn by_ending(&self) -> &[(Ending, Link)] {
        self.by_ending.get_or_init(|| {
            let files = self.specifiers.iter().zip(0..);
            let links = files.flat_map(|(it, file)| it.entries.iter().zip(0..).map(move |(it, at)| (it.0, (file, at))));
            sorted(links)
        })
    }

    fn specifier(&self, (file, at): Link) -> (&str, ImportKind) {
        self.specifiers[file as usize].at(at as usize)
    }
}

impl Specifiers {
    fn at(&self, index: usize) -> (&str, ImportKind) {
        let (_, range, kind) = &self.entries[index];
        (&self.text[range.start as usize..range.end as usize], *kind)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, ImportKind)> {
        (0..self.entries.len()).map(|index| self.at(index))
    }

    pub fn add(&mut self, from: &Path, specifier: &str, kind: ImportKind) {
        if self.entries.is_empty() {
            self.entries.reserve(8);
            self.text.reserve(256);
        }
        let start = self.text.len() as u32;
        self.text.push_str(specifier);
        self.entries.push((Ending::of(from, specifier, kind), start..self.text.len() as u32, kind));
    }
}

impl Ending {
    fn new(folder: &[u8], stem: &str) -> Self {
        Self(FxBuildHasher.hash_one((folder, stem)))
    }

    fn of(from: &Path, specifier: &str, kind: ImportKind) -> Self {
        match kind {
            ImportKind::ScriptTag => Self::new(&[], stem(script_path(specifier).unwrap_or_default())),
            _ => Self::new(folder_of_target(from, specifier).unwrap_or_default(), stem(specifier)),
        }
    }
}

impl Project {
    /// Builds the indexes that following an import needs, so that an idle core can do so ahead of time.
    pub fn index_imports(&self) {
        rayon::join(|| self.workspace(), || self.links.by_ending());
    }

    /// The files that import `path` or load it with a `<script>` tag.
    pub fn importers(&self, path: &Path) -> Vec<Importer<'_>> {
        let leading_there = |ending| self.links_by_target(ending).get(path).cloned();
        let mut links: Vec<Link> = self.endings_of(path).into_iter().filter_map(leading_there).flatten().collect();
        links.sort_unstable();
        let importer = |links: &[Link]| {
            let tags = links.iter().filter(|&&link| self.links.specifier(link).1 == ImportKind::ScriptTag).count();
            Importer { path: &self.listed[links[0].0 as usize].path, tags, imports: links.len() - tags }
        };
        links.chunk_by(|a, b| a.0 == b.0).map(importer).collect()
    }

    /// What `path` seems to import or load, without parsing it.
    pub fn specifiers_in(&self, path: &Path) -> impl Iterator<Item = (&str, ImportKind)> {
        self.listed_at(path).into_iter().flat_map(|file| self.links.specifiers[file].iter())
    }

    pub fn loaded_by(&self, path: &Path) -> Vec<PathBuf> {
        self.specifiers_in(path).filter_map(|(specifier, kind)| self.resolve(path, specifier, kind).file()).collect()
    }

    /// The imports of `file` that lead to `path`, with their indexes.
    pub fn imports_of<'f>(&self, file: &'f File, path: &Path) -> Vec<(usize, &'f Import)> {
        let imports = &file.module().imports;
        let by_ending = file
            .imports_by_ending
            .get_or_init(|| sorted(imports.iter().map(|it| Ending::of(&file.path, &it.specifier, it.kind)).zip(0..)));
        let leads_there = |(_, import): &(usize, &Import)| matches!(self.resolve(&file.path, &import.specifier, import.kind), Target::File(target, _) if target == path);
        let mut indexes: Vec<usize> =
            self.endings_of(path).into_iter().flat_map(|it| with_ending(by_ending, it)).collect();
        indexes.sort_unstable();
        indexes.into_iter().map(|index| (index, &imports[index])).filter(leads_there).collect()
    }

    fn endings_of(&self, path: &Path) -> Vec<Ending> {
        // An index file goes by the name of its folder, or of the one above that.
        let folders = || names_upward(path).skip(1).take(3).chain([&[][..]]);
        let stems = self.stems_of(path).into_iter();
        let mut endings: Vec<Ending> =
            stems.flat_map(|stem| folders().map(|folder| Ending::new(folder, stem))).collect();
        endings.sort_unstable();
        endings.dedup();
        endings
    }

    fn links_by_target(&self, ending: Ending) -> Arc<FxHashMap<PathBuf, Vec<Link>>> {
        self.links.by_target.get(ending, || {
            let mut by_target: FxHashMap<PathBuf, Vec<Link>> = FxHashMap::default();
            for link in with_ending(self.links.by_ending(), ending) {
                let (specifier, kind) = self.links.specifier(link);
                if let Target::File(target, _) = self.resolve(&self.listed[link.0 as usize].path, specifier, kind) {
                    by_target.entry(target).or_default().push(link);
                }
            }
            Arc::new(by_target)
        })
    }
}

fn sorted<T>(entries: impl Iterator<Item = (Ending, T)>) -> Vec<(Ending, T)> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable_by_key(|entry| entry.0);
    entries
}

fn with_ending<T: Copy>(sorted: &[(Ending, T)], ending: Ending) -> impl Iterator<Item = T> {
    let rest = &sorted[sorted.partition_point(|entry| entry.0 < ending)..];
    rest.iter().take_while(move |entry| entry.0 == ending).map(|entry| entry.1)
}

fn folder_of_target<'s>(from: &'s Path, specifier: &'s str) -> Option<&'s [u8]> {
    let parts = || specifier.trim_end_matches('/').as_bytes().rsplit(|&byte| byte == b'/');
    match (parts().next()?, parts().nth(1)?) {
        (b"." | b"..", _) => None,
        (_, b"." | b"..") if specifier.starts_with('.') => {
            names_upward(from).nth(1 + parts().filter(|part| *part == b"..").count())
        }
        (_, folder) => {
            let is_path = specifier.starts_with(['.', '~']) || specifier.starts_with("@/");
            (is_path && folder.first()?.is_ascii_alphabetic()).then_some(folder)
        }
    }
}

/// The script's path in a `src` attribute, which may be wrapped in a template's helper.
pub(super) fn script_path(attribute: &str) -> Option<&str> {
    let is_in_path = |c: char| c.is_alphanumeric() || "/._-@~:".contains(c);
    attribute.split(|c| !is_in_path(c)).find(|word| matches!(Language::of(Path::new(word)), Some(Language::Script(_))))
}
