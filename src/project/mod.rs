//! A project's files: listing them, reading and parsing each at most once, and resolving imports. Knows nothing of tools.

mod disk;
mod excluded_imports;
mod exclusion;
mod file;
mod ignore_file;
mod links;
mod packages;
mod resolve;
mod scan;
mod source;
mod tracked;
mod walk;
mod words;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cache::Cache;
use crate::config::{Config, Configs, Globs};
use crate::error::Error;
use crate::model::{FileId, Span};
use crate::panics;
use crate::paths::{self, relative_path};
use crate::syntax::Language;
pub use exclusion::Exclusion;
pub use file::File;
pub use links::Importer;
pub use packages::package_name;
pub use resolve::Target;
pub use scan::Mentions;
pub use source::{Position, Source};
pub use walk::project_root;
pub use words::searcher;

/// What the user asked to have checked.
#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub cwd: &'r Path,
    pub paths: &'r [PathBuf],
    pub configs: &'r Arc<Configs>,
    pub exclude: &'r Globs,
    pub force_exclude: bool,
    pub overlays: &'r Overlays,
}

/// Text that stands in for a file's: standard input, an editor's buffer, or a fix that is not saved yet.
pub type Overlays = FxHashMap<PathBuf, String>;

pub struct Project {
    cwd: PathBuf,
    /// For each folder, the top level of its repository.
    repositories: Cache<PathBuf, PathBuf>,
    targets: FxHashSet<PathBuf>,
    overlays: Overlays,
    /// Every file that the walk found, sorted by path.
    pub listed: Vec<Listed>,
    /// Every configuration that the walk met.
    pub configs: Vec<Arc<Config>>,
    pub left_out: Vec<(PathBuf, Exclusion)>,
    /// What could not be read. The run goes on, and ends with status 2.
    errors: Mutex<Vec<(PathBuf, Error)>>,
    consulted: Vec<PathBuf>,
    /// Just before the walk began.
    read_at: SystemTime,
    opened: RwLock<Opened>,
    scanned: scan::Scanned,
    links: links::Links,
    resolver: resolve::Resolver,
    packages: packages::Packages,
}

pub struct Listed {
    pub path: PathBuf,
    pub language: Language,
    /// Named on the command line, without `--force-exclude`.
    pub is_named: bool,
    pub is_configured_manifest: bool,
    /// The configuration's `include` matches it.
    pub is_included: bool,
    /// The walk left it out, and it is read only for the files that import it.
    pub is_excluded: bool,
    pub mentions: Mentions,
}

#[derive(Default)]
struct Opened {
    files: Vec<Arc<File>>,
    ids: FxHashMap<OsString, FileId>,
}

impl Listed {
    fn new(path: &Path, config: &Config, is_named: bool) -> Option<Self> {
        let is_configured_manifest = config.manifests.matches(&config.folder, path);
        let language = if is_configured_manifest { Language::Json } else { language_of(path)? };
        let (is_included, mentions) = (config.include.matches(&config.folder, path), Mentions::default());
        Some(Self {
            path: path.to_owned(),
            language,
            is_named,
            is_configured_manifest,
            is_included,
            is_excluded: false,
            mentions,
        })
    }
}

fn language_of(path: &Path) -> Option<Language> {
    let mut names = paths::names_upward(path);
    let name = names.next()?;
    let mut is_well_known = || !name.contains(&b'.') && names.next() == Some(b".well-known");
    Language::of_name(name).or_else(|| Some(Language::Json).filter(|_| is_well_known()))
}

impl Project {
    pub fn list(request: &Request) -> Result<Self, Error> {
        let read_at = SystemTime::now();
        Ok(Self::new(request.cwd, request.overlays.clone(), walk::list(request)?, read_at))
    }

    /// A project that is not on disk. All of `texts` is reported on, and the sorted `entries` are searched.
    pub fn of_texts(cwd: &Path, texts: Overlays, entries: &[PathBuf]) -> Self {
        let files = entries.iter().filter_map(|path| Listed::new(path, &Config::default(), true)).collect();
        let listing = walk::Listing { files, targets: texts.keys().cloned().collect(), ..walk::Listing::default() };
        Self::new(cwd, texts, listing, SystemTime::now())
    }

    fn new(cwd: &Path, overlays: Overlays, listing: walk::Listing, read_at: SystemTime) -> Self {
        Self {
            cwd: cwd.to_owned(),
            repositories: Cache::default(),
            targets: listing.targets.into_iter().collect(),
            overlays,
            listed: listing.files,
            configs: listing.configs,
            left_out: listing.left_out,
            errors: Mutex::new(listing.errors),
            consulted: listing.consulted,
            read_at,
            opened: RwLock::default(),
            scanned: scan::Scanned::default(),
            links: links::Links::default(),
            resolver: resolve::Resolver::default(),
            packages: packages::Packages::default(),
        }
    }

    /// Whether findings in this path are reported.
    pub fn is_target(&self, path: &Path) -> bool {
        match self.targets.len() {
            // Far quicker than hashing each folder above every file.
            0..=4 => self.targets.iter().any(|target| paths::is_under(path, target)),
            _ => path.ancestors().any(|it| self.targets.contains(it)),
        }
    }

    /// Reads a file, unless it has been read. A file that cannot be read is noted, and is empty.
    pub fn open(&self, path: &Path) -> Arc<File> {
        let find = |opened: &Opened| opened.ids.get(path.as_os_str()).map(|id| opened.files[id.0 as usize].clone());
        if let Some(file) = find(&self.opened.read().expect("no thread panics while it holds the lock")) {
            return file;
        }
        let source = Source::new(
            self.overlays.get(path).cloned().map_or_else(|| source::read_source(path), Ok).unwrap_or_else(|cause| {
                self.fail(path, Error::unreadable(Path::new(&self.display(path)), cause));
                String::new()
            }),
        );
        let language = self
            .listed_at(path)
            .map(|index| self.listed[index].language)
            .or_else(|| language_of(path))
            .unwrap_or(Language::Json);
        let mut opened = self.opened.write().expect("no thread panics while it holds the lock");
        find(&opened).unwrap_or_else(|| {
            let id = FileId(opened.files.len() as u32);
            let file = File::new(id, path, language, source, self.is_target(path));
            opened.files.push(file.clone());
            opened.ids.insert(path.into(), id);
            file
        })
    }

    /// Whether anything that was read from the disk may have changed since.
    pub fn is_outdated(&self) -> bool {
        /// File systems take their time from a clock that lags.
        const LAG: Duration = Duration::from_millis(20);
        let opened = self.opened.read().expect("no thread panics while it holds the lock").files.clone();
        let files = self.listed.par_iter().map(|it| &it.path).chain(opened.par_iter().map(|it| &it.path));
        let paths = files.chain(&self.consulted).chain(self.configs.par_iter().map(|it| &it.path));
        // A file that is gone has changed its folder.
        paths.any(|path| path.metadata().and_then(|it| it.modified()).is_ok_and(|time| time + LAG >= self.read_at))
    }

    /// Replaces the text of an overlay. Gives the file's id, which stays the same, if the file has been opened.
    pub fn edit(&mut self, path: &Path, text: &str) -> Option<FileId> {
        text.clone_into(self.overlays.get_mut(path)?);
        self.scan_again(path);
        self.errors.get_mut().expect("no thread panics while it holds the lock").retain(|(failed, _)| failed != path);
        let opened = self.opened.get_mut().expect("no thread panics while it holds the lock");
        let file = &mut opened.files[opened.ids.get(path.as_os_str())?.0 as usize];
        *file = File::new(file.id, path, file.language, Source::new(text.to_owned()), file.is_target);
        Some(file.id)
    }

    fn listed_at(&self, path: &Path) -> Option<usize> {
        self.listed.binary_search_by(|it| it.path.as_os_str().cmp(path.as_os_str())).ok()
    }

    /// Whether the user asked for this very file, by naming or including it.
    pub fn is_requested(&self, path: &Path) -> bool {
        self.listed_at(path).is_some_and(|index| self.listed[index].is_named || self.listed[index].is_included)
    }

    pub fn mentions_of(&self, file: FileId) -> Mentions {
        self.listed_at(&self.file(file).path).map(|index| self.listed[index].mentions).unwrap_or_default()
    }

    pub fn path_in_package<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.package_folder(path)).unwrap_or(path)
    }

    /// Why the walk left out a file that is read for its importers.
    pub fn exclusion(&self, file: FileId) -> Option<Exclusion> {
        let path =
            &self.listed_at(&self.file(file).path).map(|index| &self.listed[index]).filter(|it| it.is_excluded)?.path;
        let place = self.left_out.iter().find(|(place, _)| paths::is_under(path, place));
        Some(place.map_or(Exclusion::Dependency, |it| it.1))
    }

    pub fn file(&self, id: FileId) -> Arc<File> {
        self.opened.read().expect("no thread panics while it holds the lock").files[id.0 as usize].clone()
    }

    pub fn opened_count(&self) -> usize {
        self.opened.read().expect("no thread panics while it holds the lock").files.len()
    }

    /// A key that sorts spans the same way on every run, which file ids do not.
    pub fn order(&self, span: Span) -> (Arc<File>, u32, u32) {
        (self.file(span.file), span.start, span.end)
    }

    fn fail(&self, path: &Path, error: Error) {
        self.errors.lock().expect("no thread panics while it holds the lock").push((path.to_owned(), error));
    }

    /// What went wrong under the named paths, and every panic, since a tool there may be registered from anywhere.
    pub fn errors(&self) -> Vec<Error> {
        let mut errors = self.errors.lock().expect("no thread panics while it holds the lock").clone();
        errors.retain(|(path, _)| self.is_target(path));
        let opened = self.opened.read().expect("no thread panics while it holds the lock");
        let panicked = opened.files.iter().filter(|file| file.has_panicked());
        errors.extend(panicked.map(|file| (file.path.clone(), panics::not_checked(&self.display(&file.path)))));
        errors.sort_by(|a, b| a.0.cmp(&b.0));
        errors.dedup_by(|a, b| a.0 == b.0);
        errors.into_iter().map(|(_, error)| error).collect()
    }

    /// The files that could not be read or checked.
    pub fn failed_paths(&self) -> Vec<PathBuf> {
        self.errors.lock().expect("no thread panics while it holds the lock").iter().map(|it| it.0.clone()).collect()
    }

    /// A path as code hosts know it: from the top level of the repository. A submodule counts as a folder of that.
    pub fn display_from_top(&self, path: &Path) -> String {
        let shown = self.display(path);
        let top_of = |folder: &Path| {
            self.repositories
                .get(folder.to_owned(), || paths::repository_of(folder).unwrap_or(Path::new("")).to_owned())
        };
        let mut tops = [&self.cwd, path.parent().unwrap_or(path)].into_iter().map(top_of);
        let top = tops.find(|top| top.is_absolute() && paths::is_under(path, top));
        top.filter(|_| !shown.contains("://")).map_or(shown, |top| relative_path(&top, path))
    }

    pub fn display(&self, path: &Path) -> String {
        let shown = relative_path(&self.cwd, path);
        // An address that stands in for a path has lost one of its two slashes.
        match shown.split_once(":/") {
            Some((scheme, rest)) if self.overlays.contains_key(path) && !scheme.contains('/') => {
                format!("{scheme}://{rest}")
            }
            _ => shown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_error_even_outside_the_named_paths_until_the_file_is_edited() {
        let [named, caller] = ["/shop/tools.js", "/shop/app.js"].map(PathBuf::from);
        let texts = [&named, &caller].map(|path| (path.clone(), String::new())).into_iter().collect();
        let mut project = Project::of_texts(Path::new("/shop"), texts, &[]);
        project.targets.remove(&caller);
        assert_eq!(project.open(&named).contain(|| 1), Some(1));
        assert_eq!(project.open(&caller).contain(|| -> usize { panic!("a bug") }), None);
        let messages: Vec<String> = project.errors().into_iter().map(|error| error.message).collect();
        assert_eq!(messages, ["internal error: app.js was not checked"]);
        project.edit(&caller, "");
        assert!(project.errors().is_empty());
    }
}
