//! Finds the code that may change the state which tools are made from.
//!
//! At first a write that is not run only makes its place unknown. If a tool turns out to depend on that place, the write
//! is followed: its function joins the slice, and its file and the callers' files are run beside the entry.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::callers::Extent;
use super::search::Search;
use crate::eval::Slice;
use crate::extract::Run;
use crate::model::FileId;
use crate::project::File;
use crate::syntax::ir::{Export, Imported, Name};
use crate::syntax::{GLOBAL_OBJECT, Write, WriteKind};

/// State that more files than this take part in is the application's own, and stays unknown.
const MOST_WRITERS: usize = 32;

#[derive(Default)]
pub(super) struct Writers {
    /// The variables and globals whose writers in other files have been sought.
    sought: FxHashSet<(FileId, Name)>,
    /// For a file whose state is followed, the files to run beside it.
    companions: FxHashMap<FileId, BTreeSet<FileId>>,
}

/// What a file's slice needs to know of writes.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct WriteInterest {
    /// Other files' writes to this one's state.
    pub outside: Vec<Write>,
    /// The writes to its state that are followed, and its own followed writes to that of others.
    pub followed: Vec<Write>,
    /// Imported names that lead to a followed write.
    pub names: BTreeSet<Name>,
}

impl Writers {
    pub fn of(&self, files: &[FileId]) -> Vec<FileId> {
        let all = files.iter().filter(|_| !self.companions.is_empty()).filter_map(|file| self.companions.get(file));
        all.flatten().copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn is_companion(&self, file: FileId) -> bool {
        self.companions.values().any(|files| files.contains(&file))
    }
}

impl Search<'_> {
    /// Looks for other files' writes to the state that these runs made.
    pub(super) fn find_outside_writes<'r>(&mut self, runs: impl Iterator<Item = &'r Run>) {
        let mut names: BTreeMap<FileId, BTreeSet<Name>> = BTreeMap::new();
        for run in runs {
            let globals = run.globals.iter().map(|(name, at)| (at.file, name.clone()));
            for (file, name) in run.shared.iter().cloned().chain(globals) {
                if self.writers.sought.insert((file, name.clone())) {
                    names.entry(file).or_default().insert(name);
                }
            }
        }
        let writes = |(owner, names): (FileId, BTreeSet<Name>)| {
            let owner = self.project.file(owner);
            let getters = &owner.module().outline.getters;
            let exported = owner.module().exports.iter().filter_map(|(exported, export)| match export {
                Export::Local(local) if names.contains(getters.get(local).map_or(local, |it| &it.0)) => {
                    Some((exported.clone(), local.clone()))
                }
                _ => None,
            });
            let mut writes = self.writes_through_globals(&owner, &names);
            self.add_writes_through_imports(&owner, &exported.collect(), &mut FxHashSet::default(), &mut writes);
            let direct = writes.into_iter().filter_map(|write| match getters.get(&write.root) {
                Some(getter) => write.through(getter),
                None => Some(write),
            });
            direct.map(|write| Write { owner: owner.id, ..write }).collect::<Vec<_>>()
        };
        for write in names.into_par_iter().flat_map_iter(writes).collect::<Vec<_>>() {
            self.add_interest(write.owner, |it| it.writes.outside.push(write));
        }
    }

    /// `exports` gives, for each name that `file` exports, the variable behind it.
    fn add_writes_through_imports(
        &self,
        file: &File,
        exports: &BTreeMap<Name, Name>,
        seen: &mut FxHashSet<FileId>,
        writes: &mut Vec<Write>,
    ) {
        if exports.is_empty() || !seen.insert(file.id) {
            return;
        }
        let importers = self.project.importers(&file.path).into_par_iter().filter(|it| it.imports > 0);
        let users =
            importers.map(|it| self.project.open(it.path)).filter(|it| super::callers::may_use(it, exports.keys()));
        for user in users.inspect(|it| _ = it.module()).collect::<Vec<Arc<File>>>() {
            let mut passed_on = BTreeMap::new();
            for (index, import) in self.project.imports_of(&user, &file.path) {
                passed_on.extend(
                    super::callers::passed_on(user.module(), index, exports.keys())
                        .map(|(to, from)| (to, exports[from].clone())),
                );
                for (local, imported) in &import.bindings {
                    let own = user.module().outline.writes.iter().filter(|it| it.root == *local && !it.is_local);
                    writes.extend(own.filter_map(|write| match imported {
                        Imported::Named(name) => Some(Write { root: exports.get(name)?.clone(), ..write.clone() }),
                        Imported::Namespace => {
                            Some(under_first_key(write, exports.get(write.path.first()?.as_ref()?)?))
                        }
                    }));
                }
            }
            self.add_writes_through_imports(&user, &passed_on, seen, writes);
        }
    }

    /// What the other scripts of a file's pages do to its globals.
    fn writes_through_globals(&self, owner: &File, names: &BTreeSet<Name>) -> Vec<Write> {
        let module = owner.module();
        let names: Vec<&Name> =
            names.iter().filter(|it| module.is_classic() || !module.declared.contains(*it)).collect();
        if names.is_empty() {
            return Vec::new();
        }
        let pages = self.project.importers(&owner.path).into_iter().map(|it| it.path).chain([owner.path.as_path()]);
        let paths: BTreeSet<_> =
            pages.flat_map(|page| self.project.loaded_by(page).into_iter().chain([page.to_owned()])).collect();
        let writes_in = |path: std::path::PathBuf| {
            let file = Some(self.project.open(&path))
                .filter(|it| it.id != owner.id && names.iter().any(|name| it.source.holds(name)));
            let all = file.iter().flat_map(|it| &it.module().outline.writes).filter(|it| it.root == GLOBAL_OBJECT);
            let own = all.filter_map(|write| match write.path.first()?.as_ref().filter(|key| names.contains(key))? {
                variable if module.declared.contains(variable) => Some(under_first_key(write, variable)),
                _ => Some(write.clone()),
            });
            own.collect::<Vec<_>>()
        };
        paths.into_par_iter().flat_map_iter(writes_in).collect()
    }

    /// Has the writes to a variable, or to one key of it, run.
    pub(super) fn follow_writes(&mut self, owner: FileId, root: &str, key: Option<&str>) {
        let slice = self.slice(owner);
        let (file, interest) = (self.project.file(owner), self.interests.get(&owner).cloned().unwrap_or_default());
        let is_concerned = |write: &&Write| {
            let own_key = write.path.first().and_then(Option::as_deref);
            write.root == root
                && write.kind != WriteKind::Binds
                && key.zip(own_key).is_none_or(|(a, b)| a == b)
                && !interest.writes.followed.contains(write)
        };
        let writes: Vec<Write> = file
            .module()
            .outline
            .writes
            .iter()
            .chain(&interest.writes.outside)
            .filter(is_concerned)
            .filter(|it| !slice.runs(it))
            .cloned()
            .collect();
        let mut places: BTreeMap<FileId, Vec<Write>> = BTreeMap::new();
        writes.iter().for_each(|write| places.entry(write.span.file).or_default().push(write.clone()));
        let callers: Vec<_> =
            places.iter().flat_map(|(&file, writes)| self.callers_of_writes(file, writes, &BTreeSet::new())).collect();
        let files: BTreeSet<FileId> = places.keys().copied().chain(callers.iter().map(|it| it.0)).collect();
        if files.is_empty() || files.len() > MOST_WRITERS {
            return;
        }
        for (file, writes) in places.into_iter().filter(|(file, _)| *file != owner).chain([(owner, writes)]) {
            self.add_interest(file, |it| it.writes.followed.extend(writes));
        }
        callers.into_iter().for_each(|(file, names)| self.add_interest(file, |it| it.writes.names.extend(names)));
        self.writers.companions.entry(owner).or_default().extend(files);
    }

    /// Goes one call further back from a file that is run for its writes.
    pub(super) fn follow_callers_of_writer(&mut self, file: FileId) {
        let Some(interest) = self.interests.get(&file).cloned() else { return };
        let callers = self.callers_of_writes(file, &interest.writes.followed, &interest.writes.names);
        let has_room =
            |files: &&mut BTreeSet<FileId>| files.contains(&file) && files.len() + callers.len() <= MOST_WRITERS;
        let extended = self
            .writers
            .companions
            .values_mut()
            .filter(has_room)
            .map(|it| it.extend(callers.iter().map(|it| it.0)))
            .count();
        for (caller, names) in callers.into_iter().filter(|_| extended > 0) {
            self.add_interest(caller, |it| it.writes.names.extend(names));
        }
    }

    /// The files that use what leads to these writes or names, each with the names by which it does.
    fn callers_of_writes(&self, file: FileId, writes: &[Write], names: &BTreeSet<Name>) -> Vec<(FileId, Vec<Name>)> {
        let file = self.project.file(file);
        let places: Vec<_> = writes.iter().filter(|it| it.span.file == file.id).map(|it| it.mention).collect();
        let slice = Slice::new(&file.module().outline, names.iter().map(Name::as_str), &places);
        let mut callers: Vec<(FileId, Vec<Name>)> = self
            .users_of(vec![super::callers::Offer::new(file.clone(), &slice, Extent::Slice)])
            .into_iter()
            .filter(|it| !it.names.is_empty())
            .map(|it| (it.file, it.names))
            .collect();
        let globals: Vec<Name> =
            slice.names.iter().filter(|name| super::globals::defines_global(&file, name)).cloned().collect();
        for page in
            self.project.importers(&file.path).into_iter().filter(|_| !globals.is_empty()).take(MOST_WRITERS + 1)
        {
            let scripts = self
                .project
                .loaded_by(page.path)
                .into_iter()
                .chain([page.path.to_owned()])
                .map(|it| self.project.open(&it));
            let users = scripts.filter(|it| {
                it.id != file.id
                    && globals.iter().any(|name| it.source.holds(name) && it.module().outline.mentions(name))
            });
            callers.extend(users.map(|it| (it.id, globals.clone())));
        }
        callers
    }
}

/// A write to `a.b.c` as one to `root.c`.
fn under_first_key(write: &Write, root: &Name) -> Write {
    Write { root: root.clone(), path: write.path[1..].iter().cloned().collect(), ..write.clone() }
}
