//! Where a registration stays unresolved, the tools are most likely the objects of that shape in the modules next to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::api::REGISTERING;
use super::search::{Search, is_tool_shaped};
use crate::model::{Span, Tool};
use crate::project::File;
use crate::syntax::ir::{ImportKind, Module, Name};
use crate::syntax::name_hash;

/// The calls in a module that look like registrations.
pub fn sites(module: &Module) -> Vec<Span> {
    let names: Vec<u64> = REGISTERING.iter().map(|name| name_hash(name)).collect();
    module.outline.method_calls.iter().filter(|(name, _)| names.contains(name)).map(|(_, span)| *span).collect()
}

/// The tool-shaped objects near an unresolved registration.
pub fn tools_near(search: &Search, unresolved: &Tool) -> Vec<Tool> {
    let project = search.project;
    let places = unresolved.registrations.iter().copied().chain(unresolved.name.text_gap().map(|gap| gap.span));
    let mut near: BTreeMap<_, Arc<File>> = BTreeMap::new();
    for file in places.map(|span| project.file(span.file)) {
        let importers = project.importers(&file.path).into_iter().map(|it| project.open(it.path));
        for user in importers.filter(|it| search.is_entry(it.id)).chain([file]) {
            let imported =
                search.imported_by(&user).into_iter().filter(|it| it.source.holds("execute") || is_barrel(it));
            let behind_barrels = imported
                .flat_map(|it| if is_barrel(&it) { [search.imported_by(&it), vec![it]].concat() } else { vec![it] });
            near.extend(behind_barrels.chain([user.clone()]).map(|it| (it.path.clone(), it)));
        }
    }
    let has_shapes = |file: &&Arc<File>| {
        file.source.holds("description")
            && !file.source.holds("@modelcontextprotocol/sdk/server")
            && file
                .module()
                .outline
                .described_objects
                .iter()
                .any(|(_, keys)| is_tool_shaped(keys.iter().map(Name::as_str)))
    };
    let files: Vec<&Arc<File>> = near.values().collect();
    let shaped = files.into_par_iter().with_max_len(1).filter(has_shapes);
    shaped.flat_map_iter(|file| search.visit(file, true).shapes.clone()).collect()
}

fn is_barrel(file: &File) -> bool {
    file.path.file_stem().is_some_and(|stem| stem == "index")
        && (file.source.text.len() < 4000 || file.module().imports.iter().any(|it| it.kind == ImportKind::ReExportAll))
}
