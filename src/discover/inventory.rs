//! Merges the runs into one list in which each tool appears once.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::discover::fallback;
use crate::discover::pool::Pool;
use crate::discover::search::Search;
use crate::extract::{Registration, Run};
use crate::model::{Exposure, Field, Gap, Need, Source, Span, Tool};
use crate::project::Project;

/// The registrations that stand for real calls. A wrapper that was entered without a caller stands only for itself.
pub fn real_registrations<'v>(runs: &[&'v Run]) -> Vec<&'v Registration> {
    let called: FxHashSet<Span> = runs.iter().flat_map(|run| &run.called).copied().collect();
    let is_superseded = |registration: &&Registration| {
        let need = registration.tool.name.text_gap().and_then(|gap| gap.need.clone());
        let function = if let Some(Need::Callers(function)) = need { Some(function) } else { registration.guessed_in };
        function.is_some_and(|function| called.contains(&function))
    };
    let all = || runs.iter().flat_map(|run| &run.registrations);
    let is_misshapen = |it: &Registration| it.tool.faults.iter().any(|fault| fault.field == "tool");
    let working: FxHashSet<_> = all().filter(|it| !is_misshapen(it)).map(|it| it.tool.registrations[0].file).collect();
    // Some wrappers try each signature that the API has had until one works.
    let is_other_signature =
        |it: &Registration| it.is_tentative && is_misshapen(it) && working.contains(&it.tool.registrations[0].file);
    let is_repetition = |it: &Registration| it.tool.name.text_gap().is_some_and(|gap| gap.is_minor);
    all().filter(|it| !is_repetition(it) && !is_superseded(it) && !is_other_signature(it)).collect()
}

pub fn distinct_tools(registrations: &[&Registration]) -> Vec<Tool> {
    let seen = Pool::default();
    let distinct: Vec<&Tool> =
        registrations.iter().filter(|it| seen.earlier(&it.tool).is_none()).map(|it| &*it.tool).collect();
    distinct.into_par_iter().cloned().collect()
}

/// Registrations that no run reached, and code in which a run ran out of steps, as unresolved tools.
pub fn unreached(search: &Search, runs: &[&Run], registered: &[Tool]) -> Vec<Tool> {
    let unresolved = |span: Span, reason: &str| {
        let gap = Gap { reason: reason.to_owned(), span, need: None, is_minor: false };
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
    let stopped = runs.iter().filter_map(|run| run.stopped_at);
    tools.extend(stopped.map(|span| {
        unresolved(Span { end: span.start, ..span }, "is in code that takes more steps or space than the limit")
    }));
    tools
}

/// One tool for each definition, in source order. Of several readings of a definition, the fullest is kept.
pub fn merge(search: &Search, tools: Vec<Tool>) -> Vec<Tool> {
    let order = |span| search.project.order(span);
    let mut by_place: FxHashMap<_, Readings> = FxHashMap::default();
    for tool in tools {
        // With neither a name nor a description, a registration is told apart only by its call.
        let is_blank = tool.is_unresolved() && tool.description.text_gap().is_some();
        let place = tool.registrations.first().copied().filter(|_| is_blank).unwrap_or(tool.anchor);
        let name = tool.exact_name().map(str::to_owned);
        by_place.entry((place, name)).or_default().add(tool);
    }
    let mut by_place: Vec<_> = by_place.into_iter().collect();
    by_place.sort_by_cached_key(|((place, name), _)| (order(*place), name.clone()));
    let mut tools: Vec<Tool> = by_place.into_iter().flat_map(|(_, readings)| readings.tools).collect();
    for tool in &mut tools {
        tool.registrations.sort_by_cached_key(|&span| order(span));
        tool.registrations.dedup();
    }
    let mut users: FxHashMap<Span, usize> = FxHashMap::default();
    tools.iter().for_each(|tool| *users.entry(tool.definition).or_default() += 1);
    tools.iter_mut().filter(|tool| users[&tool.definition] > 1).for_each(|tool| tool.hint_site = None);
    let scripted: FxHashSet<String> = tools
        .iter()
        .filter(|it| it.source != Source::Manifest)
        .filter_map(|it| it.exact_name().map(str::to_owned))
        .collect();
    for tool in tools.iter_mut().filter(|tool| tool.source == Source::Manifest) {
        tool.mirrors_script = tool.exact_name().is_some_and(|name| scripted.contains(name));
    }
    tools
}

/// The tools that take their name from one place. They are told apart by their descriptions.
#[derive(Default)]
struct Readings {
    tools: Vec<Tool>,
    /// By where each is defined, and where its description is written.
    by_span: FxHashMap<Span, usize>,
}

impl Readings {
    fn add(&mut self, tool: Tool) {
        let written =
            |tool: &Tool| Some(tool.description.known().filter(|it| it.gap.is_none())?.pieces.first()?.literal.span);
        let spans = |tool: &Tool| [Some(tool.definition), written(tool)].into_iter().flatten();
        let index = match self.tools.first() {
            Some(first) if written(first).is_none() || written(&tool).is_none() => 0,
            _ => spans(&tool).filter_map(|span| self.by_span.get(&span).copied()).min().unwrap_or(self.tools.len()),
        };
        match self.tools.get_mut(index) {
            Some(other) => absorb(other, tool),
            None => self.tools.push(tool),
        }
        spans(&self.tools[index]).for_each(|span| _ = self.by_span.entry(span).or_insert(index));
    }
}

fn absorb(kept: &mut Tool, mut other: Tool) {
    let stated_hints = |tool: &Tool| tool.hints.0.iter().filter(|hint| hint.known().is_some()).count();
    let rank = |tool: &Tool| {
        (
            tool.source,
            tool.faults.len(),
            tool.gaps().len(),
            std::cmp::Reverse((
                stated_hints(tool),
                tool.behaviour.is_complete,
                tool.behaviour.effects.len(),
                tool.behaviour.outputs.len(),
            )),
        )
    };
    if rank(&other) < rank(kept) {
        std::mem::swap(kept, &mut other);
    }
    if other.source == kept.source {
        kept.registrations.extend(other.registrations);
    }
    kept.clash = kept.clash.or(other.clash);
    add_exposures(&mut kept.exposed_to, other.exposed_to);
}

pub fn add_exposures(own: &mut Field<Vec<Exposure>>, more: Field<Vec<Exposure>>) {
    match (own, more) {
        (Field::Known(entries), Field::Known(more)) => {
            let known: FxHashSet<_> = entries.iter().map(Exposure::identity).collect();
            let added: Vec<_> = more.into_iter().filter(|new| !known.contains(&new.identity())).collect();
            entries.extend(added);
        }
        (own @ Field::Absent, more @ Field::Known(_)) => *own = more,
        _ => {}
    }
}

/// The tools that are registered together, as indexes into `tools`.
pub fn pages(runs: &[&Run], tools: &[Tool]) -> Vec<Vec<usize>> {
    let index: FxHashMap<_, usize> =
        tools.iter().enumerate().map(|(index, it)| ((it.anchor, it.exact_name()), index)).collect();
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
        let awaits_callers = tool.name.text_gap().is_some_and(|gap| matches!(gap.need, Some(Need::Callers(_))));
        !awaits_callers || !used.iter().any(|name| project.is_source_of(&project.file(tool.anchor.file).path, name))
    });
}
