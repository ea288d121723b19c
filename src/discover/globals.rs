//! Links files that share a name without importing it: the globals of classic scripts, and auto-imports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::discover::search::Search;
use crate::extract::{AUTO_IMPORTS, Run, api};
use crate::model::FileId;
use crate::project::File;
use crate::syntax::ir::{Module, Name};
use crate::syntax::name_hash;

/// A name that more files than this hold is a common word, and is not looked for in the rest. It stays unknown.
const MOST_CANDIDATES: usize = 200;

impl Search<'_> {
    /// Makes entries of the files that use a global or an auto-import of one of the `open` files.
    pub(super) fn follow_to_global_users(&mut self, open: &[FileId], runs: &[(Arc<File>, Arc<Run>)]) {
        let mut offered: Vec<(Name, FileId)> = Vec::new();
        for file in open.iter().map(|&id| self.project.file(id)) {
            let slice = self.slice(file.id);
            let declared = slice.names.iter().filter(|name| file.module().declared.contains(*name));
            let globals = declared.filter(|name| defines_global(&file, name)).cloned();
            offered.extend(globals.chain(file_name_export(&file)).map(|name| (name, file.id)));
        }
        let (open, assigned) = (BTreeSet::from_iter(open), runs.iter().flat_map(|(_, run)| &run.globals));
        offered.extend(assigned.filter(|(_, at)| open.contains(&at.file)).map(|(name, at)| (name.clone(), at.file)));
        offered.retain(|(name, _)| name.len() > 2);
        for Sought { name, askers, holders } in self.seek(offered, usize::MAX) {
            let is_user = |file: &&Arc<File>| file.module().outline.mentions(&name) && !binds(file.module(), &name);
            let users: Vec<FileId> = holders.iter().filter(is_user).map(|file| file.id).collect();
            self.add_providers(&name, askers.iter().copied().filter(|asker| users.iter().any(|user| user != asker)));
            for user in users.into_iter().filter(|user| askers.iter().any(|asker| asker != user)) {
                self.add_interest(user, |interest| _ = interest.names.insert(name.clone()));
            }
        }
    }

    /// Finds the scripts that define these globals, and has the entries that need them run again.
    pub(super) fn find_providers(&mut self, mut needs: Vec<(Name, FileId)>) {
        needs.retain(|(name, _)| !api::is_platform_global(name));
        for Sought { name, askers, holders } in self.seek(needs, MOST_CANDIDATES) {
            let definers: Vec<FileId> = holders.iter().filter(|it| defines_global(it, &name)).map(|it| it.id).collect();
            self.add_providers(&name, definers.iter().copied().filter(|it| askers.iter().any(|asker| asker != it)));
            self.due.extend(askers.into_iter().filter(|asker| definers.iter().any(|definer| definer != asker)));
        }
    }

    /// Looks for each name in the package of the file beside it. A package is read once for all its names.
    fn seek(&self, names: Vec<(Name, FileId)>, most_holders: usize) -> Vec<Sought> {
        let mut by_package: FxHashMap<PathBuf, BTreeMap<Name, Vec<FileId>>> = FxHashMap::default();
        for (name, asker) in names {
            let package = self.project.package_folder(&self.project.file(asker).path).to_owned();
            by_package.entry(package).or_default().entry(name).or_default().push(asker);
        }
        let in_package = |(package, askers): (PathBuf, BTreeMap<Name, Vec<FileId>>)| {
            let holders = self.project.files_with(&package, &askers.keys().map(Name::as_str).collect::<Vec<_>>());
            askers.into_iter().zip(holders).map(|((name, askers), paths)| {
                let files = paths.into_par_iter().take(most_holders).map(|path| self.project.open(path));
                Sought { name, askers, holders: files.inspect(|file| _ = file.module()).collect() }
            })
        };
        by_package.into_par_iter().flat_map_iter(in_package).collect()
    }
}

/// A name, with the files of one package that asked about it and those that hold it, which are parsed.
struct Sought {
    name: Name,
    askers: Vec<FileId>,
    holders: Vec<Arc<File>>,
}

fn binds(module: &Module, name: &str) -> bool {
    module.declared.contains(name)
        || module
            .imports
            .iter()
            .filter(|it| it.specifier != AUTO_IMPORTS)
            .flat_map(|import| &import.bindings)
            .any(|(local, _)| local == name)
}

fn is_auto_imported(file: &File) -> bool {
    file.folder().iter().rev().take(2).any(|part| ["composables", "utils", "stores"].iter().any(|it| part == *it))
}

/// An auto-imported default export goes by its file's name.
fn file_name_export(file: &File) -> Option<Name> {
    let stem = file.path.file_stem()?.to_str()?;
    (is_auto_imported(file) && file.module().exports.contains_key("default")).then(|| stem.into())
}

pub(super) fn defines_global(file: &File, name: &str) -> bool {
    let module = file.module();
    let is_assigned = || {
        // A universal module gets the global object as a parameter.
        let owners = ["window", "globalThis", "self", "root", "global"].map(name_hash);
        let (name, mentions) = (name_hash(name), &module.outline.mentions);
        mentions
            .windows(2)
            .any(|pair| pair.iter().any(|it| it.name == name) && pair.iter().any(|it| owners.contains(&it.name)))
    };
    module.is_classic() && module.declared.contains(name) && !module.outline.mentions("exports")
        || module.outline.assigned_properties.contains(name) && is_assigned()
        || module.exports.contains_key(name) && is_auto_imported(file)
}
