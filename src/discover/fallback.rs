//! Where a registration stays unresolved, the tools are most likely the objects of that shape in the modules next to it.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::discover::inventory;
use crate::discover::search::Search;
use crate::extract::Run;
use crate::extract::api::REGISTERING;
use crate::extract::api::is_tool_shaped;
use crate::model::{Field, Need, Span, Tool};
use crate::project::File;
use crate::syntax::ir::{ImportKind, Module, Name};
use crate::syntax::name_hash;

/// The calls in a module that look like registrations.
pub fn sites(module: &Module) -> Vec<Span> {
    let names: Vec<u64> = REGISTERING.iter().map(|name| name_hash(name)).collect();
    module.outline.method_calls.iter().filter(|(name, _)| names.contains(name)).map(|(_, span)| *span).collect()
}

/// Replaces each unresolved registration with the tools that lie next to it, if there are any that nothing else registers.
pub fn resolve(search: &Search, tools: Vec<Tool>) -> Vec<Tool> {
    let (unresolved, mut tools): (Vec<Tool>, Vec<Tool>) = tools.into_iter().partition(|tool| tool.name.gap().is_some());
    let known: FxHashSet<Span> = tools.iter().flat_map(|tool| [tool.anchor, tool.definition]).collect();
    let is_new = |tool: &&Tool| !known.contains(&tool.anchor) && !known.contains(&tool.definition);
    let mut is_replaced = vec![false; unresolved.len()];
    for (run, near) in runs_near(search, &unresolved) {
        let found: Vec<&Tool> = run.shapes.iter().filter(is_new).collect();
        if found.is_empty() {
            continue;
        }
        let registrations: Vec<Span> = near.iter().flat_map(|&at| &unresolved[at].registrations).copied().collect();
        let mut exposed_to = Field::Absent;
        near.iter().for_each(|&at| inventory::add_exposures(&mut exposed_to, unresolved[at].exposed_to.clone()));
        tools.extend(found.into_iter().map(|tool| Tool {
            registrations: registrations.clone(),
            exposed_to: if exposed_to.is_absent() { &tool.exposed_to } else { &exposed_to }.clone(),
            ..tool.clone()
        }));
        near.iter().for_each(|&at| is_replaced[at] = !is_run_time_data(&unresolved[at]));
    }
    tools.extend(
        unresolved.into_iter().zip(is_replaced).filter_map(|(tool, is_replaced)| (!is_replaced).then_some(tool)),
    );
    inventory::merge(search, tools)
}

fn is_run_time_data(unresolved: &Tool) -> bool {
    unresolved.name.gap().is_some_and(|gap| gap.need == Some(Need::Global("fetch".to_owned())))
}

/// The run of each file that may hold tool-shaped objects, with the indexes of the registrations that it is near.
fn runs_near(search: &Search, unresolved: &[Tool]) -> Vec<(Arc<Run>, Vec<usize>)> {
    let pairs_of = |(index, tool)| files_near(search, tool).into_iter().map(move |file| (file, index));
    let mut pairs: Vec<(Arc<File>, usize)> =
        unresolved.par_iter().enumerate().with_max_len(1).flat_map_iter(pairs_of).collect();
    pairs.sort_unstable();
    pairs.dedup();
    let by_file: Vec<_> = pairs.chunk_by(|a, b| a.0 == b.0).collect();
    let shaped = by_file.into_par_iter().with_max_len(1).filter(|pairs| has_shapes(&pairs[0].0));
    shaped.map(|pairs| (search.run(&pairs[0].0, true), pairs.iter().map(|pair| pair.1).collect())).collect()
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
    near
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
