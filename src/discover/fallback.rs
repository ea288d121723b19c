//! Where a registration stays unresolved, the tools are most likely the objects of that shape in the modules next to it.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::discover::search::Search;
use crate::discover::versions;
use crate::extract::Run;
use crate::extract::api::{REGISTERING, is_tool_shaped};
use crate::model::{Field, Source, Span, Tool, Unreadable};
use crate::project::File;
use crate::syntax::ir::{ImportKind, Module, Name};
use crate::syntax::name_hash;

/// The calls in a module that look like registrations.
pub fn sites(module: &Module) -> Vec<Span> {
    let names: Vec<u64> = REGISTERING.iter().map(|name| name_hash(name)).collect();
    module.outline.method_calls.iter().filter(|(name, _)| names.contains(name)).map(|(_, span)| *span).collect()
}

/// The tools that lie next to an unresolved registration, and that nothing else registers. They are only guesses.
pub fn guesses(search: &Search, tools: &[Tool], unfollowed: &[Unreadable]) -> Vec<Tool> {
    let (mut unresolved, resolved): (Vec<&Tool>, Vec<&Tool>) = tools.iter().partition(|tool| tool.name.gap().is_some());
    let others: Vec<Tool> = unfollowed
        .iter()
        .map(|it| Tool { registrations: vec![it.span], ..Tool::new(Source::Script, it.span) })
        .collect();
    unresolved.extend(&others);
    let description = |tool: &Tool| Some(tool.description.known()?.pieces.first()?.literal.span);
    let places = |tool: &Tool| [Some(tool.anchor), Some(tool.definition), description(tool)].into_iter().flatten();
    let known: FxHashSet<Span> = resolved.into_iter().flat_map(places).collect();
    let mut guesses = Vec::new();
    for (run, near) in runs_near(search, &unresolved) {
        let registrations: Vec<Span> = near.iter().flat_map(|&at| &unresolved[at].registrations).copied().collect();
        let mut exposed_to = Field::Absent;
        let known_origins = near.iter().map(|&at| &unresolved[at].exposed_to).filter(|it| it.known().is_some());
        known_origins.for_each(|origins| versions::add_exposures(&mut exposed_to, origins.clone()));
        guesses.extend(run.shapes.iter().filter(|it| places(it).all(|place| !known.contains(&place))).map(|tool| {
            Tool {
                registrations: registrations.clone(),
                exposed_to: if exposed_to.is_absent() { &tool.exposed_to } else { &exposed_to }.clone(),
                ..tool.clone()
            }
        }));
    }
    guesses
}

/// The run of each file that may hold tool-shaped objects, with the indexes of the registrations that it is near.
fn runs_near(search: &Search, unresolved: &[&Tool]) -> Vec<(Arc<Run>, Vec<usize>)> {
    let pairs_of = |(index, tool): (usize, &&Tool)| files_near(search, tool).into_iter().map(move |file| (file, index));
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
        && !file.module().imports.iter().any(|it| it.specifier.starts_with("@modelcontextprotocol/sdk/server"))
        && file.module().outline.described_objects.iter().any(is_shaped)
}

fn is_barrel(file: &File) -> bool {
    /// In expressions.
    const SMALL_INDEX: usize = 300;
    file.path.file_stem().is_some_and(|stem| stem == "index")
        && (file.module().outline.size < SMALL_INDEX
            || file.module().imports.iter().any(|it| it.kind == ImportKind::ReExportAll))
}
