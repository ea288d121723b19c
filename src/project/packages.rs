//! What a project's `package.json` files say. Each is read once.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::Project;
use super::disk::read_regular_file;
use crate::cache::Cache;
use crate::paths::{self, folder_key, is_under};

const FILE_NAME: &str = "package.json";
const DEPENDENCY_LISTS: [&str; 2] = ["dependencies", "devDependencies"];

#[derive(Default)]
pub(super) struct Packages {
    by_folder: Cache<PathBuf, Arc<Value>>,
    /// For the folder of a file, how many parts of the file's path lie in its package.
    depths: Cache<Vec<u8>, usize>,
    /// By package folder and module.
    configured: Cache<(PathBuf, String), bool>,
    workspace: OnceLock<Workspace>,
}

/// All the packages that the walk found.
#[derive(Default)]
pub(super) struct Workspace {
    pub folders: FxHashMap<String, Vec<PathBuf>>,
    pub names: FxHashMap<PathBuf, String>,
    pub dependencies: FxHashSet<String>,
}

impl Project {
    fn package_in(&self, folder: &Path) -> Arc<Value> {
        let read = || serde_json::from_str(&read_regular_file(&folder.join(FILE_NAME)).ok()?).ok();
        self.packages.by_folder.get(folder.to_owned(), || read().map(Arc::new).unwrap_or_default())
    }

    pub(super) fn workspace(&self) -> &Workspace {
        self.packages.workspace.get_or_init(|| {
            let files = self.listed.iter().filter(|it| paths::name(&it.path) == FILE_NAME.as_bytes());
            let mut workspace = Workspace::default();
            for folder in files.filter_map(|file| file.path.parent()) {
                let package = self.package_in(folder);
                if let Some(name) = package["name"].as_str() {
                    workspace.folders.entry(name.to_owned()).or_default().push(folder.to_owned());
                    workspace.names.insert(folder.to_owned(), name.to_owned());
                }
                let lists = DEPENDENCY_LISTS.into_iter().filter_map(|list| package[list].as_object());
                workspace.dependencies.extend(lists.flat_map(|list| list.keys().cloned()));
            }
            workspace
        })
    }

    /// The folder of the nearest `package.json` above `path`, or else the top of the repository or of the walk.
    pub fn package_folder<'p>(&self, path: &'p Path) -> &'p Path {
        let depth = self.packages.depths.get(folder_key(path).to_vec(), || {
            let first = self.listed.first().map_or(path, |file| &file.path);
            let last = self.listed.last().map_or(path, |file| &file.path);
            let is_top = |folder: &Path| is_under(first, folder) && is_under(last, folder);
            let is_package =
                |folder: &Path| is_top(folder) || [FILE_NAME, ".git"].iter().any(|it| folder.join(it).exists());
            path.ancestors().skip(1).position(is_package).map_or(0, |above| above + 1)
        });
        path.ancestors().nth(depth).unwrap_or(path)
    }

    /// Whether `path` is part of the source of the package `name`.
    pub fn is_source_of(&self, path: &Path, name: &str) -> bool {
        let folders = self.workspace().folders.get(package_name(name));
        folders.is_some_and(|folders| folders.iter().any(|folder| folder == self.package_folder(path)))
    }

    /// Whether the package around `path` names `module` among its dependencies or in its Nuxt configuration.
    pub fn is_configured_with(&self, path: &Path, module: &str) -> bool {
        let files = [FILE_NAME, "nuxt.config.ts", "nuxt.config.js", "nuxt.config.mjs"];
        let folder = self.package_folder(path);
        let names_it = |name: &&str| read_regular_file(&folder.join(name)).is_ok_and(|text| text.contains(module));
        self.packages.configured.get((folder.to_owned(), module.to_owned()), || files.iter().any(names_it))
    }

    /// Each `package.json` with each package that it depends on, other than those of this repository.
    pub fn dependencies(&self) -> Vec<(&Path, String)> {
        let files = self.listed.iter().filter(|it| paths::name(&it.path) == FILE_NAME.as_bytes());
        let of_file = |path: &Path| {
            let package = self.package_in(path.parent().unwrap_or(path));
            let lists = DEPENDENCY_LISTS.into_iter().filter_map(|list| package[list].as_object());
            lists
                .flat_map(|list| list.keys().cloned())
                .filter(|it| !self.workspace().folders.contains_key(it))
                .collect::<Vec<_>>()
        };
        files.flat_map(|file| of_file(&file.path).into_iter().map(|name| (file.path.as_path(), name))).collect()
    }

    /// The version range in which the package around `path` depends on `name`.
    pub fn dependency_version(&self, path: &Path, name: &str) -> Option<String> {
        let package = self.package_in(self.package_folder(path));
        DEPENDENCY_LISTS.iter().find_map(|list| package[list][name].as_str().map(str::to_owned))
    }
}

pub fn package_name(specifier: &str) -> &str {
    let end = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
    end.map_or(specifier, |(end, _)| &specifier[..end])
}
