//! Decides which files to run. It starts from those that mention WebMCP, and widens to the callers of their wrappers
//! and to the scripts that define their globals until nothing more is needed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::discover::cache::RunCache;
use crate::discover::callers::Extent;
use crate::discover::pool::Pool;
use crate::discover::writers::{WriteInterest, Writers};
use crate::eval::Slice;
use crate::extract::{self, Claim, Inputs, Libraries, Library, Plan, Providers, Run, api, embedded, forms};
use crate::model::{FileId, Need};
use crate::paths::shared_depth;
use crate::project::{File, Project};
use crate::syntax::ir::{Imported, Module, Name};

/// How many layers of wrappers are followed back to their callers.
const MOST_ROUNDS: usize = 12;

/// Beside a description, one of these keys makes an object worth following wherever it goes.
const TELLING_KEYS: &[&str] = &["execute", "inputSchema", "handler", "run", "invoke", "callback", "toolname"];

pub struct Search<'s> {
    pub project: &'s Project,
    pub libraries: &'s Libraries,
    pub manifests: FxHashMap<FileId, Claim>,
    pub(super) interests: FxHashMap<FileId, Arc<Interest>>,
    pub(super) providers: Arc<Providers>,
    /// Files whose run is missing or out of date.
    pub(super) due: FxHashSet<FileId>,
    /// Files whose slice has changed in a way that bears on every run that loads them.
    changed: FxHashSet<FileId>,
    pub(super) writers: Writers,
    pub(super) pool: Pool,
    cache: &'s RunCache,
}

/// Why a file is run.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Interest {
    pub is_entry: bool,
    /// Names that lead to a registration in another file.
    pub names: BTreeSet<Name>,
    /// The registering files that it loads, each numbered, since one may be loaded twice.
    pub loads: BTreeSet<(FileId, usize)>,
    pub writes: WriteInterest,
}

impl<'s> Search<'s> {
    pub fn new(
        project: &'s Project,
        libraries: &'s Libraries,
        manifests: FxHashMap<FileId, Claim>,
        cache: &'s RunCache,
    ) -> Self {
        let (interests, providers, pool, changed, writers) = Default::default();
        Self {
            project,
            libraries,
            due: manifests.keys().copied().collect(),
            manifests,
            interests,
            providers,
            changed,
            writers,
            pool,
            cache,
        }
    }

    /// The run of each entry file, by path.
    pub fn run_all(&mut self, seeds: &[Arc<File>]) -> BTreeMap<PathBuf, Arc<Run>> {
        let (relevant, _): (Vec<_>, _) = rayon::join(
            || seeds.par_iter().with_max_len(1).filter(|seed| self.slice(seed.id).is_somewhere()).collect(),
            || (!seeds.is_empty()).then(|| self.project.index_imports()),
        );
        relevant.iter().for_each(|seed| self.add_interest(seed.id, |interest| interest.is_entry = true));
        // What a form is given from outside matters only if something in it turns out to be unknown.
        let extent = |file: &File| if self.only_finds_context(file) { Extent::Context } else { Extent::Slice };
        self.follow_to_importers(
            relevant.iter().filter(|seed| !is_form_only(seed)).map(|seed| (seed.id, extent(seed))).collect(),
        );
        let mut runs = BTreeMap::new();
        let (mut widened, mut sought) = (FxHashSet::default(), FxHashSet::default());
        for round in 0..MOST_ROUNDS {
            let mut due: Vec<Arc<File>> = self.due.drain().map(|id| self.project.file(id)).collect();
            // The largest first, so that no core is left with a long run at the end.
            due.sort_by_key(|file| std::cmp::Reverse(file.source.text.len()));
            let mut fresh: Vec<(Arc<File>, Arc<Run>)> =
                due.into_iter().par_bridge().map(|file| (file.clone(), self.run(&file, false))).collect();
            fresh.sort_by(|a, b| a.0.cmp(&b.0));
            self.find_outside_writes(fresh.iter().map(|(_, run)| &**run));

            if round + 1 < MOST_ROUNDS {
                self.widen(&fresh, &mut widened, &mut sought);
            }
            runs.extend(fresh.into_iter().map(|(file, run)| (file.path.clone(), run)));
            let changed = std::mem::take(&mut self.changed);
            let outdated = runs
                .values()
                .filter(|run| !changed.is_empty() && run.inputs.files.iter().any(|it| changed.contains(it)));
            self.due.extend(outdated.map(|run| run.inputs.files[0]));
            if self.due.is_empty() {
                break;
            }
        }
        runs
    }

    /// Takes up what the tools of these runs still need.
    fn widen(
        &mut self,
        fresh: &[(Arc<File>, Arc<Run>)],
        widened: &mut FxHashSet<FileId>,
        sought: &mut FxHashSet<(Need, FileId)>,
    ) {
        let (mut open, mut globals, mut followed) = (Vec::new(), Vec::new(), FxHashSet::default());
        for (file, run) in fresh {
            for need in run.registrations.iter().flat_map(|it| it.tool.all_gaps()).flat_map(|gap| &gap.needs) {
                match need {
                    // These are taken up in every round, since further writers may be found later.
                    Need::Writers { file: owner, root, key } => {
                        if followed.insert(need) {
                            self.follow_writes(*owner, root, key.as_deref());
                        }
                    }
                    _ if !sought.insert((need.clone(), file.id)) => {}
                    Need::Callers(function) => {
                        if self.writers.is_companion(function.file) {
                            self.follow_callers_of_writer(function.file);
                        }
                        open.extend(
                            (self.is_entry(function.file) || !self.writers.is_companion(function.file))
                                .then_some(function.file),
                        );
                    }
                    Need::Global(name) => globals.push((name.into(), file.id)),
                }
            }
            let unresolved = run.registrations.iter().filter(|it| it.tool.is_unresolved());
            open.extend(unresolved.map(|it| it.tool.registrations[0].file));
            let registers = || api::mentions_context(file) && !super::fallback::sites(file.module()).is_empty();
            open.extend((run.registrations.is_empty() && (registers() || is_form_only(file))).then_some(file.id));
        }
        open.retain(|&file| widened.insert(file));
        self.find_providers(globals);
        self.follow_to_global_users(&open, fresh);
        self.follow_to_importers(open.into_iter().map(|file| (file, Extent::All)).collect());
    }

    pub fn run(&self, file: &File, wants_shapes: bool) -> Arc<Run> {
        let holds = |inputs: &Inputs| {
            inputs.providers == self.providers
                && inputs.writers == self.writers(&inputs.files)
                && inputs.slices.iter().all(|(file, slice)| *slice == self.slice(*file))
        };
        let run = || {
            self.cache.run((file.id, wants_shapes), holds, || self.pool.share(extract::run(self, file, wants_shapes)))
        };
        file.contain(run).unwrap_or_default()
    }

    pub(super) fn add_interest(&mut self, file: FileId, change: impl FnOnce(&mut Interest)) {
        let interest = Arc::make_mut(self.interests.entry(file).or_default());
        let size = |it: &Interest| (it.is_entry, it.names.len(), it.loads.len());
        let writes = |it: &Interest| (it.writes.outside.len(), it.writes.followed.len(), it.writes.names.len());
        let (before, writes_before) = (size(interest), writes(interest));
        change(interest);
        // Two registering scripts in one page may clash, which only running the page shows.
        interest.is_entry |= !interest.names.is_empty() || interest.loads.len() > 1;
        if interest.is_entry && size(interest) != before {
            self.due.insert(file);
        }
        self.changed.extend((writes(interest) != writes_before).then_some(file));
    }

    pub fn is_entry(&self, file: FileId) -> bool {
        self.interests.get(&file).is_some_and(|interest| interest.is_entry)
    }

    pub fn slice(&self, file: FileId) -> Arc<Slice> {
        let interest = self.interests.get(&file).cloned();
        let slice = || Arc::new(self.new_slice(&self.project.file(file), interest.as_deref()));
        self.cache.slices.get((file, interest.clone()), slice)
    }

    fn new_slice(&self, file: &File, interest: Option<&Interest>) -> Slice {
        let Module { outline, imports, .. } = &**file.module();
        let mut seeds: Vec<&str> = [api::NAMES, forms::NAMES].concat();
        seeds.extend(file.source.holds(forms::OPEN_POLICY).then_some("allow"));
        seeds.extend(interest.iter().flat_map(|it| it.names.iter().chain(&it.writes.names)).map(Name::as_str));
        seeds.extend(self.libraries.iter().filter(|library| library.auto_import).flat_map(Library::export_words));
        for import in imports {
            for export in self.libraries.imported_as(&import.specifier).flat_map(Library::export_words) {
                let locals =
                    import.bindings.iter().filter(|(_, it)| matches!(it, Imported::Named(name) if name == export));
                seeds.extend(locals.map(|(local, _)| local.as_str()).chain([export]));
            }
        }
        let shapes = outline
            .described_objects
            .iter()
            .filter(|(_, keys)| keys.iter().any(|key| TELLING_KEYS.contains(&key.as_str())));
        let words = embedded::telling_words(&file.source);
        let scripts = outline.code_strings.iter().filter(|(start, end)| {
            words.iter().any(|word| file.source.slice(start.at as usize..*end as usize).contains(word))
        });
        let WriteInterest { outside, followed, names } = interest.map(|it| it.writes.clone()).unwrap_or_default();
        let writes = followed.iter().filter(|it| it.span.file == file.id);
        let places: Vec<_> =
            shapes.map(|it| it.0).chain(scripts.map(|it| it.0)).chain(writes.map(|it| it.mention)).collect();
        let mut slice = Slice::new(outline, seeds.into_iter(), &places);
        slice.has_followed_writes = !followed.is_empty() || !names.is_empty();
        let followed: FxHashSet<_> = followed.iter().collect();
        slice.add_writes(outline.writes.iter().chain(&outside).filter(|it| !followed.contains(it)));
        slice.is_wanted = interest.is_some_and(|it| it.is_entry);
        slice.runs_for_importers =
            interest.is_some_and(|it| it.is_entry && (!it.names.is_empty() || !self.only_finds_context(file)));
        let loaded = interest.iter().flat_map(|it| &it.loads).map(|&(id, _)| self.project.file(id));
        slice.eager_imports = loaded.flat_map(|it| self.project.imports_of(file, &it.path)).map(|it| it.0).collect();
        slice
    }

    /// Whether a file gets hold of `modelContext`, and has no word with which it could register anything.
    fn only_finds_context(&self, file: &File) -> bool {
        let mut words = api::REGISTERING.iter().copied().chain(self.libraries.mentions());
        api::mentions_context(file) && !words.any(|word| file.has_outside_comments(word))
    }

    pub(super) fn add_providers(&mut self, global: &str, files: impl IntoIterator<Item = FileId>) {
        for file in files {
            Arc::make_mut(&mut self.providers).entry(global.into()).or_default().insert(file);
        }
    }
}

fn is_form_only(file: &File) -> bool {
    !api::mentions_context(file) && forms::NAMES.iter().any(|name| file.module().outline.mentions(name))
}

impl Plan for Search<'_> {
    fn project(&self) -> &Project {
        self.project
    }

    fn libraries(&self) -> &Libraries {
        self.libraries
    }

    fn claim(&self, manifest: FileId) -> Option<Claim> {
        self.manifests.get(&manifest).copied()
    }

    fn slice(&self, file: FileId) -> Arc<Slice> {
        Search::slice(self, file)
    }

    fn writers(&self, files: &[FileId]) -> Vec<FileId> {
        let mut writers: Vec<Arc<File>> = self.writers.of(files).into_iter().map(|id| self.project.file(id)).collect();
        writers.sort();
        writers.iter().map(|it| it.id).collect()
    }

    fn providers(&self) -> Arc<Providers> {
        self.providers.clone()
    }

    fn provider(&self, global: &str, user: FileId) -> Option<Arc<File>> {
        let candidates = self.providers.get(global)?.iter().filter(|&&id| id != user).map(|&id| self.project.file(id));
        let user = self.project.file(user);
        candidates.min_by_key(|it| (std::cmp::Reverse(shared_depth(&it.path, &user.path)), it.clone()))
    }
}
