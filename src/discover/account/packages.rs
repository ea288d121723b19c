//! Imports of, and dependencies on, WebMCP packages that the table of libraries lacks.

use rustc_hash::FxHashSet;

use super::Leftover;
use crate::discover::NAME;
use crate::discover::search::Search;
use crate::model::{Span, quote, words_of};
use crate::project::{Target, package_name};
use crate::syntax::ir::{Import, ImportKind, Name};

/// A package with one of these words in its name or path serves tools, and makes none.
const TOOLLESS_WORDS: &[&str] = &[
    "polyfill",
    "types",
    "evals",
    "lint",
    "eslint",
    "transports",
    "relay",
    "devtools",
    "test",
    "testing",
    "inspector",
    "cli",
];

fn is_unknown(search: &Search, specifier: &str) -> bool {
    crate::extract::api::is_named_for_it(specifier)
        && !crate::extract::POLYFILLS.iter().any(|name| specifier.contains(name))
        && !words_of(specifier).any(|word| TOOLLESS_WORDS.contains(&word.as_str()))
        && search.libraries.imported_as(specifier).next().is_none()
}

/// `registered` has the calls that were seen to register a tool.
pub(super) fn unknown(search: &Search, registered: &FxHashSet<Span>) -> Vec<Leftover> {
    let project = search.project;
    let (mut leftovers, mut imported) = (Vec::new(), FxHashSet::default());

    for listed in project.listed.iter().filter(|it| it.mentions.has(NAME) && it.language.is_parsed_code()) {
        let is_outside = |specifier: &str, kind| {
            let is_code = kind == ImportKind::ScriptTag
                || !specifier.contains(['?', '$']) && !specifier.ends_with("css") && !specifier.ends_with(".svg");
            is_code
                && is_unknown(search, specifier)
                && matches!(project.resolve(&listed.path, specifier, kind), Target::Package | Target::Missing)
        };
        let outside: Vec<_> =
            project.specifiers_in(&listed.path).filter(|&(specifier, kind)| is_outside(specifier, kind)).collect();
        imported.extend(outside.iter().map(|it| package_name(it.0)));
        let Some(file) = (!outside.is_empty()).then(|| project.open(&listed.path)) else { continue };
        let module = file.module();
        let is_value = |local: &Name| module.outline.mentions(local) || module.exports.contains_key(local);
        let is_used = |import: &&Import| import.bindings.is_empty() || import.bindings.iter().any(|it| is_value(&it.0));
        for import in module.imports.iter().filter(|it| is_outside(&it.specifier, it.kind)).filter(is_used) {
            let is_package = matches!(project.resolve(&file.path, &import.specifier, import.kind), Target::Package);
            // A page's own script that is not in the repository is the build of the source whose tools were found.
            if import.kind == ImportKind::ScriptTag && !import.specifier.contains("//") && !registered.is_empty() {
                continue;
            }
            let problem = if is_package { "is not a library that the linter knows" } else { "was not found" };
            leftovers.push((import.span, format!("{} {problem}", quote(&import.specifier))));
        }
    }
    for (path, name) in project
        .dependencies()
        .into_iter()
        .filter(|(_, name)| is_unknown(search, name) && !imported.contains(name.as_str()))
    {
        let file = project.open(path);
        let at = file.source.text.find(&format!("\"{name}\"")).map_or(0..0, |at| at..at + name.len() + 2);
        leftovers.push((Span::new(file.id, at), format!("{} is not a library that the linter knows", quote(&name))));
    }
    leftovers
}
