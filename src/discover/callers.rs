//! Finds the files that use a file's exports, by symbol and without parsing the rest of the project.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::discover::search::Search;
use crate::extract::api;
use crate::model::FileId;
use crate::project::{File, Importer, Target};
use crate::syntax::ir::{Export, ImportKind, Imported, Name};

/// A module with no more exports than this is taken to be about tools throughout.
const SMALL_MODULE: usize = 12;

/// An importer with one of these words may use an export that it never names.
const TAKES_EVERYTHING: &[&str] = &["* as", "*as", "* from", "*from", "import \"", "import '", "<script"];

/// How much of a module is followed to its importers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// What is in the slice, and only to importers that name a method of `modelContext`. The others just test for it.
    Context,
    Slice,
    All,
}

/// What one module offers that leads to a registration.
struct Offer {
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

impl Search<'_> {
    /// Makes entries of the files that import each of these.
    pub(super) fn follow_to_importers(&mut self, files: Vec<(FileId, Extent)>) {
        let mut offers: Vec<Offer> = files.par_iter().map(|&(file, extent)| self.offer(file, extent)).collect();
        let mut passed_on = FxHashSet::default();
        while !offers.is_empty() {
            let usages: Vec<(Arc<File>, &Offer, Usage)> =
                offers.par_iter().flat_map(|offer| self.usages(offer)).collect();
            let mut barrels = Vec::new();
            for (file, offer, usage) in usages {
                if usage.passed_on.iter().filter(|name| passed_on.insert((file.id, (*name).clone()))).count() > 0 {
                    barrels.push(Offer {
                        file: file.clone(),
                        exports: usage.passed_on,
                        names: offer.names.clone(),
                        ..*offer
                    });
                }
                self.add_interest(file.id, |interest| {
                    interest.names.extend(offer.names.iter().filter(|_| !usage.names.is_empty()).cloned());
                    interest.names.extend(usage.names);
                    interest.loads.extend((0..usage.loads).map(|nth| (offer.file.id, nth)));
                });
            }
            offers = barrels;
        }
    }

    fn offer(&self, file: FileId, extent: Extent) -> Offer {
        let (slice, file) = (self.slice(file), self.project.file(file));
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

    fn usages<'o>(&self, offer: &'o Offer) -> Vec<(Arc<File>, &'o Offer, Usage)> {
        let usage = |importer: Importer| {
            let file = self.project.open(importer.path);
            let holds = |word: &str| file.source.holds(word);
            let is_concerned = offer.extent != Extent::Context || api::METHODS.iter().copied().any(holds);
            let may_use = || {
                let mut words = offer.exports.iter().map(Name::as_str).chain(TAKES_EVERYTHING.iter().copied());
                (offer.exports.contains("default") || words.any(holds))
                    && (is_concerned || ["export {", "export *", "export{", "export*"].into_iter().any(holds))
            };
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
            let exported = module.exports.iter().filter(|(_, export)| match export {
                Export::From(from, imported) => *from == index && is_offered(imported),
                Export::Local(name) => locals.clone().any(|local| local == name),
            });
            usage.passed_on.extend(exported.map(|(name, _)| name.clone()));
            usage.names.extend(locals.filter(|local| module.outline.mentions(local)).cloned());
            match import.kind {
                ImportKind::ReExportAll => {
                    usage.passed_on.extend(offer.exports.iter().filter(|it| *it != "default").cloned())
                }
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
            .filter_map(|target| if let Target::File(path) = target { Some(self.project.open(&path)) } else { None })
            .collect()
    }
}
