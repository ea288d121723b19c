//! Files that the walk left out but that the project imports, such as a wrapper in `vendor/` or in a package's build.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::links::Specifiers;
use super::packages::package_name;
use super::resolve::stem;
use super::{Exclusion, Listed, Project};
use crate::config::Config;
use crate::paths;
use crate::syntax::ir::ImportKind;

/// A library with more files than this is a dependency that has been copied in.
const MOST_FILES: usize = 2_000;

impl Project {
    /// Those files, and what they import in turn. `specifiers` are the listed files', and `scan` reads a further one.
    pub(super) fn excluded_imports(
        &self,
        specifiers: &[Specifiers],
        scan: impl Fn(&mut Listed) -> Specifiers + Sync,
    ) -> Vec<(Listed, Specifiers)> {
        let places = self
            .left_out
            .iter()
            .filter(|(path, reason)| *reason != Exclusion::Declarations && paths::name(path) != b"node_modules");
        let name_of = |path: &Path| Some(stem(path.file_name()?.to_str()?).to_owned());
        let names: FxHashSet<String> = places.clone().filter_map(|(path, _)| name_of(path)).collect();
        let built: FxHashSet<&str> =
            places.filter_map(|(path, _)| self.workspace().names.get(path.parent()?)).map(String::as_str).collect();
        let may_lead_there = |specifier: &str, kind| {
            // A page that loads the site's own build has the same tools as the source.
            let is_build = |part: &str| kind == ImportKind::ScriptTag && ["dist", "build", "out"].contains(&part);
            (specifier.split('/').any(|part| names.contains(stem(part))) || built.contains(package_name(specifier)))
                && !specifier.split('/').any(is_build)
        };
        let targets = |from: &Path, specifiers: &Specifiers, is_inside: bool| -> Vec<PathBuf> {
            let likely = specifiers.iter().filter(|&(specifier, kind)| is_inside || may_lead_there(specifier, kind));
            likely
                .filter_map(|(specifier, kind)| self.resolve(from, specifier, kind).file())
                .filter(|it| self.listed_at(it).is_none())
                .collect()
        };
        let listed = self.listed.par_iter().zip(specifiers).filter(|_| !names.is_empty());
        let mut waiting: Vec<PathBuf> = listed.flat_map_iter(|(file, it)| targets(&file.path, it, false)).collect();
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while !waiting.is_empty() && found.len() < MOST_FILES {
            waiting.retain(|path| seen.insert(path.clone()));
            let files = waiting
                .par_iter()
                .filter_map(|path| Listed::new(path, &Config::default(), false))
                .filter(|it| it.language.is_parsed_code());
            let scanned = |mut file: Listed| (scan(&mut file), Listed { is_excluded: true, ..file });
            let files: Vec<(Specifiers, Listed)> = files.map(scanned).collect();
            waiting = files.iter().flat_map(|(it, file)| targets(&file.path, it, true)).collect();
            found.extend(files.into_iter().map(|(specifiers, file)| (file, specifiers)));
        }
        found
    }
}
