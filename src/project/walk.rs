//! Lists a project's files. Each folder is one task, so that listing and matching use every core.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use walkdir::{DirEntry, WalkDir};

use super::exclusion::{Exclusion, Filter, Verdict};
use super::ignore_file::IgnoreFiles;
use super::tracked::Tracked;
use super::{Listed, Request};
use crate::cache::Cache;
use crate::config::{self, Config};
use crate::error::Error;
use crate::paths;

#[derive(Default)]
pub struct Listing {
    pub files: Vec<Listed>,
    /// The named files and folders that are to be reported on.
    pub targets: Vec<PathBuf>,
    pub configs: Vec<Arc<Config>>,
    pub left_out: Vec<(PathBuf, Exclusion)>,
    pub errors: Vec<(PathBuf, Error)>,
    /// The folders, ignore files and configuration files that the walk read.
    pub consulted: Vec<PathBuf>,
}

struct Walker<'w> {
    request: &'w Request<'w>,
    listing: Mutex<Listing>,
    ignore_files: IgnoreFiles,
    repositories: Cache<PathBuf, Arc<Tracked>>,
}

pub fn list(request: &Request) -> Result<Listing, Error> {
    let (listing, ignore_files, repositories) = Default::default();
    let walker = Walker { request, listing, ignore_files, repositories };
    let mut roots: Vec<(PathBuf, Filter)> = Vec::new();
    let (mut extra, mut reported) = (Vec::new(), FxHashSet::default());
    for named in request.paths {
        let path = match locate(request, named) {
            Ok(path) => path,
            Err(_) if request.force_exclude && named.is_symlink() => {
                walker.update(|listing| listing.left_out.push((paths::intended(named), Exclusion::Link)));
                continue;
            }
            Err(error) if request.paths.len() == 1 => return Err(error),
            // The other paths are still linted.
            Err(error) => {
                walker.update(|listing| listing.targets.push(paths::intended(named)));
                walker.update(|listing| listing.errors.push((paths::intended(named), error)));
                continue;
            }
        };
        let root = project_root(&path);
        if !roots.iter().any(|(known, _)| *known == root) {
            roots.push((root.clone(), walker.root_filter(&root)?));
        }
        let root_filter = roots.iter().find(|(known, _)| *known == root).map(|(_, filter)| filter.clone());
        let (filter, exclusion) = walker.descend_to(root_filter.expect("it was just added"), &root, &path)?;
        match exclusion {
            Some(exclusion) if request.force_exclude => walker.update(|it| it.left_out.push((path, exclusion))),
            _ => {
                if !path.is_dir() || exclusion.is_some() || is_too_wide(&root) {
                    extra.push((path.clone(), filter));
                }
                walker.update(|listing| listing.targets.push(path));
                reported.insert(root);
            }
        }
    }
    roots.retain(|(root, _)| !is_too_wide(root) && root.is_dir() && reported.contains(root));
    for (path, mut filter) in extra.into_iter().chain(roots) {
        if path.is_dir() {
            filter.enter_package(&path);
            walker.walk(&path, Filter { inherited: None, ..filter });
        } else {
            walker.update(|listing| listing.files.extend(Listed::new(&path, &filter.config, !request.force_exclude)));
        }
    }
    let mut listing = walker.listing.into_inner().expect("no thread panics while it holds the lock");
    listing.errors.extend(walker.repositories.into_values().filter_map(|tracked| tracked.failure()));
    // Of a file that was both named and found, the named entry comes first and stays.
    listing.files.par_sort_unstable_by(|a, b| (a.path.as_os_str(), b.is_named).cmp(&(b.path.as_os_str(), a.is_named)));
    listing.files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
    listing.left_out.sort();
    listing.left_out.dedup();
    Ok(listing)
}

fn locate(request: &Request, named: &Path) -> Result<PathBuf, Error> {
    if request.overlays.contains_key(named) {
        return Ok(named.to_owned());
    }
    let path = paths::real(&request.cwd.join(named)).map_err(|cause| Error::unreadable(named, cause))?;
    let is_readable = path.is_dir() || path.is_file();
    if is_readable { Ok(path) } else { Err(Error::unreadable(named, "it is neither a file nor a folder")) }
}

pub fn project_root(path: &Path) -> PathBuf {
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let holding = |names: &[&str]| {
        folder.ancestors().take_while(|it| !is_too_wide(it)).find(|it| names.iter().any(|name| it.join(name).exists()))
    };
    holding(&[".git"]).or_else(|| holding(&[config::FILE_NAME, "package.json"])).unwrap_or(folder).to_owned()
}

/// Nobody's project is the whole home folder or disk, so those are walked only when they are named.
fn is_too_wide(folder: &Path) -> bool {
    folder.parent().is_none()
        || std::env::home_dir().is_some_and(|home| home == folder)
        || folder == std::env::temp_dir()
}

impl<'w> Walker<'w> {
    fn update(&self, change: impl FnOnce(&mut Listing)) {
        change(&mut self.listing.lock().expect("no thread panics while it holds the lock"));
    }

    fn root_filter(&self, root: &Path) -> Result<Filter<'w>, Error> {
        let config = self.request.configs.for_folder(root)?;
        self.update(|listing| listing.configs.push(config.clone()));
        let flag = (self.request.exclude, self.request.cwd);
        let ignores = self.ignore_files.read(root, ".git/info/exclude").into_iter().collect();
        let (tracked, package_depth) = (self.repository(root), root.iter().count());
        Ok(Filter { config, flag, ignores, tracked, is_package_root: true, package_depth, inherited: None })
    }

    fn repository(&self, top: &Path) -> Arc<Tracked> {
        self.repositories.get(top.to_owned(), || Arc::new(Tracked::new(top)))
    }

    /// The filter with which a walk from `root` would reach `path`, and why it would not.
    fn descend_to(
        &self,
        mut filter: Filter<'w>,
        root: &Path,
        path: &Path,
    ) -> Result<(Filter<'w>, Option<Exclusion>), Error> {
        let (mut reached, mut exclusion) = (root.to_owned(), None);
        for name in path.strip_prefix(root).unwrap_or(path) {
            filter.config = self.request.configs.for_folder(&reached)?;
            filter.is_package_root = false;
            if reached == root || reached.join("package.json").is_file() {
                filter.enter_package(&reached);
            }
            filter.ignores.extend(self.ignore_files.read(&reached, ".gitignore"));
            reached.push(name);
            filter.inherited = match filter.judge(&reached, &name.to_string_lossy(), reached != path || path.is_dir()) {
                Verdict::Take => None,
                Verdict::Search(inherited) => Some(inherited),
                Verdict::Leave(reason) => {
                    exclusion.get_or_insert(reason);
                    None
                }
            };
        }
        self.update(|listing| listing.configs.push(filter.config.clone()));

        Ok((filter.clone(), exclusion.or(filter.inherited)))
    }

    fn walk(&self, folder: &Path, mut filter: Filter<'w>) {
        let mut found = Listing { consulted: vec![folder.to_owned()], ..Listing::default() };
        let mut entries: Vec<DirEntry> = Vec::new();
        for entry in WalkDir::new(folder).min_depth(1).max_depth(1) {
            match entry {
                Ok(entry) => entries.push(entry),
                Err(error) => {
                    let shown = paths::relative_path(self.request.cwd, folder);
                    let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                    found.errors.push((folder.to_owned(), Error::unreadable(shown.as_ref(), cause)));
                }
            }
        }
        let names: Vec<&[u8]> = entries.iter().map(|entry| paths::name(entry.path())).collect();
        let has = |name: &str| names.contains(&name.as_bytes());
        found
            .consulted
            .extend([".gitignore", config::FILE_NAME].into_iter().filter(|it| has(it)).map(|it| folder.join(it)));
        if has("package.json") {
            filter.enter_package(folder);
        }
        if has(".git") {
            filter.tracked = self.repository(folder);
        }
        if has(".gitignore") {
            filter.ignores.extend(self.ignore_files.read(folder, ".gitignore"));
        }
        if has("package.json") || has(config::FILE_NAME) {
            match self.request.configs.own(folder) {
                Ok(own) => found.configs.extend(own),
                Err(error) => found.errors.push((folder.to_owned(), error)),
            }
            filter.config = found.configs.last().cloned().unwrap_or(filter.config);
        }
        let mut folders = Vec::new();
        for (entry, name) in entries.iter().zip(&names) {
            let (path, name, kind) = (entry.path(), String::from_utf8_lossy(name), entry.file_type());
            let listed = if kind.is_dir() { None } else { Listed::new(path, &filter.config, false) };
            if name == ".git" || listed.is_none() && !kind.is_dir() {
                continue;
            }
            match filter.judge(path, &name, kind.is_dir()) {
                Verdict::Leave(exclusion) => found.left_out.push((path.to_owned(), exclusion)),
                Verdict::Search(exclusion) => folders.push((path, Some(exclusion))),
                Verdict::Take if kind.is_dir() => folders.push((path, None)),
                Verdict::Take if kind.is_symlink() => found.left_out.push((path.to_owned(), Exclusion::Link)),
                Verdict::Take => found.files.extend(listed.filter(|_| kind.is_file())),
            }
        }
        self.update(|listing| {
            listing.files.extend(found.files);
            listing.configs.extend(found.configs);
            listing.left_out.extend(found.left_out);
            listing.errors.extend(found.errors);
            listing.consulted.extend(found.consulted);
        });
        folders.into_par_iter().for_each(|(path, inherited)| {
            self.walk(path, Filter { is_package_root: false, inherited, ..filter.clone() });
        });
    }
}
