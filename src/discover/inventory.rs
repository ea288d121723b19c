//! Merges the runs into one list in which each tool appears once.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::discover::fallback;
use crate::discover::pool::Pool;
use crate::discover::search::Search;
use crate::extract::{Registration, Run};
use crate::model::{Field, Gap, Source, Span, Tool};
use crate::project::{Exclusion, Project};

pub fn distinct_tools(registrations: &[&Registration]) -> Vec<Tool> {
    let seen = Pool::default();
    let distinct: Vec<&Tool> =
        registrations.iter().filter(|it| seen.earlier(&it.tool).is_none()).map(|it| &*it.tool).collect();
    distinct.into_par_iter().cloned().collect()
}

/// Registrations that no run reached, and code in which a run ran out of steps, as unresolved tools.
pub fn unreached(search: &Search, runs: &[&Run], registered: &[Tool]) -> Vec<Tool> {
    let unresolved = |span: Span, reason: &str| {
        let gap = Gap::new(reason, span);
        let (name, description) = (Field::Unknown(gap.clone()), Field::Unknown(gap));
        Tool { name, description, registrations: vec![span], ..Tool::new(Source::Script, span) }
    };
    let reached: FxHashSet<Span> = runs.iter().flat_map(|run| &run.reached).copied().collect();
    let registering: FxHashSet<_> =
        registered.iter().flat_map(|tool| &tool.registrations).map(|span| span.file).collect();
    let mut tools = Vec::new();
    for file in search
        .interests
        .keys()
        .filter(|&&file| crate::extract::api::mentions_context(&search.project.file(file)))
        .map(|&file| search.project.file(file))
    {
        let module = file.module();
        let holds_tool = |site: &Span| {
            module.outline.described_objects.iter().any(|(it, _)| site.range().contains(&(it.at as usize)))
        };
        let missed = fallback::sites(module).into_iter().filter(|site| !reached.contains(site));
        let missed = missed.filter(|site| !registering.contains(&file.id) || holds_tool(site));
        tools.extend(missed.map(|site| unresolved(site, "is given in a call that no known path reaches")));
    }
    let unfinished = search.due.iter().map(|&file| Span::new(file, 0..0));
    let stopped = runs.iter().filter_map(|run| run.stopped_at).chain(unfinished);
    tools.extend(stopped.map(|span| {
        unresolved(Span { end: span.start, ..span }, "is in code that takes more steps or space than the limit")
    }));
    tools
}

/// The tools that are registered together, as indexes into `tools`.
pub fn pages(runs: &[&Run], tools: &[Tool]) -> Vec<Vec<usize>> {
    let index: FxHashMap<_, usize> =
        tools.iter().enumerate().rev().map(|(index, it)| ((it.anchor, it.exact_name()), index)).collect();
    let mut pages = Vec::new();
    for run in runs {
        let mut by_activation: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        for Registration { tool, activation, .. } in
            run.registrations.iter().filter(|it| it.tool.source != Source::Manifest)
        {
            let found = index.get(&(tool.anchor, tool.exact_name())).filter(|_| tool.exact_name().is_some());
            by_activation.entry(*activation).or_default().extend(found);
        }
        // What the top level registers is there for every later activation.
        let always = by_activation.get(&0).cloned().unwrap_or_default();
        for mut page in by_activation.into_values() {
            page.extend(&always);
            page.sort_unstable();
            page.dedup();
            pages.push(page);
        }
    }
    pages.sort();
    pages.dedup();
    pages
}

/// A known library's calls are read by the table, so in its own repository its registering code seems to have no caller.
pub fn drop_insides_of_libraries(project: &Project, tools: &mut Vec<Tool>) {
    let resolved = tools.iter().filter(|tool| !tool.is_unresolved());
    let used: FxHashSet<String> = resolved.filter_map(|tool| tool.wrapper.library.clone()).collect();
    tools.retain(|tool| {
        let awaits_callers = tool.name.text_gap().is_some_and(|gap| gap.uncalled_function().is_some());
        !awaits_callers || !used.iter().any(|name| project.is_source_of(&project.file(tool.anchor.file).path, name))
    });
}

/// A file that was left out is checked where the project uses it, but not for its own unknowns or against `exclude`.
pub fn is_own(project: &Project, tool: &Tool) -> bool {
    let mut places = tool.spans().into_iter().chain(tool.name.text_gap().map(|gap| gap.span));
    places
        .any(|span| project.exclusion(span.file).is_none_or(|it| it != Exclusion::Configured && !tool.is_unresolved()))
}
