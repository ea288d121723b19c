//! Where a registration stays unresolved, the tools are most likely the objects of that shape in the modules next to it.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::api::REGISTERING;
use super::page::Visit;
use super::search::{Search, is_tool_shaped};
use crate::model::{FileId, Span, Tool};
use crate::project::File;
use crate::syntax::ir::{ImportKind, Module, Name};
use crate::syntax::name_hash;

/// The calls in a module that look like registrations.
pub fn sites(module: &Module) -> Vec<Span> {
    let names: Vec<u64> = REGISTERING.iter().map(|name| name_hash(name)).collect();
    module.outline.method_calls.iter().filter(|(name, _)| names.contains(name)).map(|(_, span)| *span).collect()
}

/// The tool-shaped objects near each unresolved registration.
pub fn tools_near(search: &Search, unresolved: &[Tool]) -> Vec<Vec<Tool>> {
    let near: Vec<Vec<Arc<File>>> =
        unresolved.par_iter().with_max_len(1).map(|tool| files_near(search, tool)).collect();
    let distinct = sorted_once_each(near.concat());
    let shaped = distinct.par_iter().with_max_len(1).filter(|file| has_shapes(file));
    let visits: FxHashMap<FileId, Arc<Visit>> = shaped.map(|file| (file.id, search.visit(file, true))).collect();
    let shapes = |files: &Vec<Arc<File>>| {
        files.iter().filter_map(|file| visits.get(&file.id)).flat_map(|it| it.shapes.clone()).collect()
    };
    near.iter().map(shapes).collect()
}

fn files_near(search: &Search, unresolved: &Tool) -> Vec<Arc<File>> {
    let project = search.project;
    let places = unresolved.registrations.iter().copied().chain(unresolved.name.text_gap().map(|gap| gap.span));
    let mut near = Vec::new();
    for file in places.map(|span| project.file(span.file)) {
        let importers = project.importers(&file.path).into_iter().map(|it| project.open(it.path));
        for user in importers.filter(|it| search.is_entry(it.id)).chain([file]) {
            let imported =
                search.imported_by(&user).into_iter().filter(|it| it.source.holds("execute") || is_barrel(it));
            let behind_barrels = imported
                .flat_map(|it| if is_barrel(&it) { [search.imported_by(&it), vec![it]].concat() } else { vec![it] });
            near.extend(behind_barrels.chain([user.clone()]));
        }
    }
    sorted_once_each(near)
}

fn sorted_once_each(mut files: Vec<Arc<File>>) -> Vec<Arc<File>> {
    files.sort_unstable();
    files.dedup();
    files
}

fn has_shapes(file: &File) -> bool {
    let is_shaped = |(_, keys): &(_, Vec<Name>)| is_tool_shaped(keys.iter().map(Name::as_str));
    file.source.holds("description")
        && !file.source.holds("@modelcontextprotocol/sdk/server")
        && file.module().outline.described_objects.iter().any(is_shaped)
}

fn is_barrel(file: &File) -> bool {
    file.path.file_stem().is_some_and(|stem| stem == "index")
        && (file.source.text.len() < 4000 || file.module().imports.iter().any(|it| it.kind == ImportKind::ReExportAll))
}
