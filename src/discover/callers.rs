//! Finds the files that use a file's exports, by symbol and without parsing the rest of the project.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::discover::search::Search;
use crate::eval::Slice;
use crate::extract::api;
use crate::model::FileId;
use crate::project::{File, Importer, Target};
use crate::syntax::ir::{Export, ImportKind, Imported, Module, Name};

/// A module with no more exports than this is taken to be about tools throughout.
const SMALL_MODULE: usize = 12;

/// An importer with one of these may use an export that it never names.
static TAKES_EVERYTHING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\*\s*(as|from)\b|import\s*["'/]|export\s*\*|import\s*\*|<script"#).expect("the pattern is valid")
});
static PASSES_ON: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"export\s*[{*/]").expect("the pattern is valid"));

/// How much of a module is followed to its importers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// What is in the slice, and only to importers that name a method of `modelContext`. The others just test for it.
    Context,
    Slice,
    All,
}

/// What one module offers that leads to a registration.
pub(super) struct Offer {
    file: Arc<File>,
    extent: Extent,
    exports: BTreeSet<Name>,
    /// Its methods that do, and that can be given something.
    names: Vec<Name>,
}

/// How a file uses an offer.
#[derive(Default)]
struct Usage {
    names: Vec<Name>,
    /// How many times it runs the module.
    loads: usize,
    /// The names under which it exports the offer again.
    passed_on: BTreeSet<Name>,
}

/// A file that uses an offer, directly or through files that export it again.
pub(super) struct User {
    pub file: FileId,
    pub names: Vec<Name>,
    /// The file that it runs, and how many times.
    loads: (FileId, usize),
}

impl Offer {
    pub fn new(file: Arc<File>, slice: &Slice, extent: Extent) -> Self {
        let module = file.module();
        let is_offered = |export: &Export| match export {
            Export::Local(local) => {
                slice.names.contains(local) || extent == Extent::All && module.exports.len() <= SMALL_MODULE
            }
            Export::From(..) => false,
        };
        let mut exports: BTreeSet<Name> =
            module.exports.iter().filter(|it| is_offered(it.1)).map(|it| it.0.clone()).collect();
        if module.is_classic() && module.outline.mentions("exports") {
            exports.extend(slice.names.iter().cloned().chain(["default".into()]));
        }
        let is_method = |name: &&Name| {
            !module.exports.contains_key(*name) && !module.declared.contains(*name) && *name != "execute"
        };
        let takers = module
            .outline
            .definitions
            .iter()
            .filter(|it| it.takes_input && slice.names.contains(&it.name))
            .map(|it| &it.name);
        Offer { extent, exports, names: takers.filter(is_method).cloned().collect(), file: file.clone() }
    }
}

impl Search<'_> {
    /// Makes entries of the files that import each of these.
    pub(super) fn follow_to_importers(&mut self, files: Vec<(FileId, Extent)>) {
        let offers =
            files.par_iter().map(|&(file, extent)| Offer::new(self.project.file(file), &self.slice(file), extent));
        for User { file, names, loads: (loaded, times) } in self.users_of(offers.collect()) {
            self.add_interest(file, |interest| {
                interest.names.extend(names);
                interest.loads.extend((0..times).map(|nth| (loaded, nth)));
            });
        }
    }

    pub(super) fn users_of(&self, mut offers: Vec<Offer>) -> Vec<User> {
        let (mut passed_on, mut users) = (FxHashSet::default(), Vec::new());
        while !offers.is_empty() {
            let usages: Vec<(Arc<File>, &Offer, Usage)> =
                offers.par_iter().flat_map(|offer| self.usages(offer)).collect();
            let mut barrels = Vec::new();
            for (file, offer, mut usage) in usages {
                if usage.passed_on.iter().filter(|name| passed_on.insert((file.id, (*name).clone()))).count() > 0 {
                    barrels.push(Offer {
                        file: file.clone(),
                        exports: usage.passed_on,
                        names: offer.names.clone(),
                        ..*offer
                    });
                }
                if !usage.names.is_empty() {
                    usage.names.extend(offer.names.iter().cloned());
                }
                users.push(User { file: file.id, names: usage.names, loads: (offer.file.id, usage.loads) });
            }
            offers = barrels;
        }
        users
    }

    fn usages<'o>(&self, offer: &'o Offer) -> Vec<(Arc<File>, &'o Offer, Usage)> {
        let usage = |importer: Importer| {
            let file = self.project.open(importer.path);
            let holds = |word: &str| file.source.holds(word);
            let is_concerned = offer.extent != Extent::Context || api::METHODS.iter().copied().any(holds);
            let may_use =
                || (is_concerned || PASSES_ON.is_match(&file.source.text)) && may_use(&file, offer.exports.iter());
            // A site may have thousands of pages that only load the script, and they need no parsing.
            let usage = match importer.imports {
                0 => Usage { loads: importer.tags, ..Usage::default() },
                _ => may_use().then(|| self.usage(&file, offer))?,
            };
            let usage = if is_concerned { usage } else { Usage { passed_on: usage.passed_on, ..Usage::default() } };
            Some((file, offer, usage))
        };
        self.project.importers(&offer.file.path).into_par_iter().filter_map(usage).collect()
    }

    fn usage(&self, file: &File, offer: &Offer) -> Usage {
        let module = file.module();
        let is_offered = |imported: &Imported| match imported {
            Imported::Named(name) => offer.exports.contains(name),
            Imported::Namespace => !offer.exports.is_empty(),
        };
        let mut usage = Usage::default();
        for (index, import) in self.project.imports_of(file, &offer.file.path) {
            let locals = import.bindings.iter().filter(|(_, imported)| is_offered(imported)).map(|(local, _)| local);
            usage.passed_on.extend(passed_on(module, index, offer.exports.iter()).map(|(name, _)| name));
            // A namespace that is exported again holds them all.
            let is_namespace = |export: &Export| match export {
                Export::From(from, imported) => *from == index && matches!(imported, Imported::Namespace),
                Export::Local(name) => {
                    import.bindings.iter().any(|(local, it)| local == name && matches!(it, Imported::Namespace))
                }
            };
            let namespaces =
                module.exports.iter().filter(|(_, export)| !offer.exports.is_empty() && is_namespace(export));
            usage.passed_on.extend(namespaces.map(|(name, _)| name.clone()));
            usage.names.extend(locals.filter(|local| module.outline.mentions(local)).cloned());
            match import.kind {
                ImportKind::ReExportAll => {}
                ImportKind::Dynamic => {
                    usage.names.extend(offer.exports.iter().flat_map(|it| [it, &import.specifier]).cloned())
                }
                _ if import.bindings.is_empty() && import.kind != ImportKind::ReExport || !usage.names.is_empty() => {
                    usage.loads += 1
                }
                _ => {}
            }
        }
        usage
    }

    /// The files of the project that `file` imports.
    pub(super) fn imported_by(&self, file: &File) -> Vec<Arc<File>> {
        let targets = file.module().imports.iter().map(|it| self.project.resolve(&file.path, &it.specifier, it.kind));
        targets
            .filter_map(|target| if let Target::File(path, _) = target { Some(self.project.open(&path)) } else { None })
            .collect()
    }
}

/// Whether an importer is worth parsing to see if it uses one of these exports.
pub(super) fn may_use<'n>(file: &File, mut exports: impl Iterator<Item = &'n Name>) -> bool {
    exports.any(|name| name == "default" || file.source.holds(name)) || TAKES_EVERYTHING.is_match(&file.source.text)
}

/// The names under which a module exports again what the import at `index` offers, each with the offered name.
pub(super) fn passed_on<'m, 'n: 'm>(
    module: &'m Module,
    index: usize,
    offered: impl Iterator<Item = &'n Name> + 'm,
) -> impl Iterator<Item = (Name, &'n Name)> + 'm {
    let import = &module.imports[index];
    offered.flat_map(move |name| {
        let is_it = move |imported: &Imported| matches!(imported, Imported::Named(it) if it == name);
        let named = module.exports.iter().filter(move |(_, export)| match export {
            Export::From(from, imported) => *from == index && is_it(imported),
            Export::Local(own) => import.bindings.iter().any(|(local, imported)| local == own && is_it(imported)),
        });
        let starred = (import.kind == ImportKind::ReExportAll && name != "default").then_some(name);
        named.map(|it| it.0).chain(starred).map(move |exported| (exported.clone(), name))
    })
}
