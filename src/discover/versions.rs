//! Turns the registrations of all runs into one list. Readings of a tool that differ in anything that a rule looks at
//! all stay, as its versions.

use std::collections::hash_map::Entry;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::extract::{Registration, Run, api};
use crate::model::{Behaviour, Exposure, Field, Need, Source, Span, Tool};
use crate::project::Project;

/// The registrations that stand for real calls.
pub fn real_registrations<'v>(runs: &[&'v Run]) -> Vec<&'v Registration> {
    let called: FxHashSet<Span> = runs.iter().flat_map(|run| &run.called).copied().collect();
    let all = || runs.iter().flat_map(|run| run.registrations.iter().map(move |it| (*run, it)));
    // A wrapper that was entered without a caller stands only for itself.
    let is_stand_in = |it: &Registration| {
        let waits_for = it.tool.name.text_gap().and_then(|gap| gap.uncalled_function());
        [waits_for.or(it.default_in), it.entered.filter(|_| it.tool.is_unresolved())]
            .iter()
            .flatten()
            .any(|it| called.contains(it))
    };
    let lacks_caller = |it: &Registration| {
        let mut awaited = it.tool.all_gaps().into_iter().filter_map(|gap| gap.uncalled_function()).chain(it.entered);
        awaited.any(|function| called.contains(&function))
    };
    let place = |it: &'v Registration| (it.tool.anchor, it.tool.registrations[0], it.tool.exact_name());
    let mut complete: FxHashMap<_, Vec<&Run>> = FxHashMap::default();
    for (run, registration) in all().filter(|(_, it)| it.writer.is_none() && !lacks_caller(it) && !is_stand_in(it)) {
        complete.entry(place(registration)).or_default().push(run);
    }
    // A script that was run alone lacks the globals which its page gives it.
    let lacks_page = |run: &Run, it: &'v Registration| {
        let is_global = |need: &Need| matches!(need, Need::Global(name) if !api::is_platform_global(name) || api::is_global_object(name));
        let entry = run.inputs.files[0];
        let loads_it = |other: &&Run| {
            other.inputs.files[0] != entry
                && other.inputs.files.contains(&entry)
                && !run.inputs.files.contains(&other.inputs.files[0])
        };
        it.tool.all_gaps().iter().flat_map(|gap| &gap.needs).any(is_global)
            && complete.get(&place(it)).is_some_and(|runs| runs.iter().any(loads_it))
    };
    let is_in_own_run = |it: &'v Registration| {
        it.writer
            .zip(complete.get(&place(it)))
            .is_some_and(|(writer, runs)| runs.iter().any(|run| run.inputs.files[0] == writer))
    };
    let is_misshapen = |it: &Registration| it.tool.faults.iter().any(|fault| fault.field == "tool");
    let working: FxHashSet<_> =
        all().filter(|(_, it)| !is_misshapen(it)).map(|(_, it)| it.tool.registrations[0].file).collect();
    // Some wrappers try each signature that the API has had until one works.
    let is_other_signature =
        |it: &Registration| it.is_tentative && is_misshapen(it) && working.contains(&it.tool.registrations[0].file);
    let is_superseded = |run, it: &'v Registration| {
        is_stand_in(it)
            || lacks_caller(it) && complete.contains_key(&place(it))
            || lacks_page(run, it)
            || is_in_own_run(it)
    };
    let real = |run: &&'v Run| {
        first_attempts(run).filter(|it| !is_superseded(run, it) && !is_other_signature(it)).collect::<Vec<_>>()
    };
    runs.iter().flat_map(real).collect()
}

/// Leaves out the other spellings of a tool that a wrapper tries for other browsers, once it has tried Chrome's. One with
/// another description or with origins of its own is no mere spelling.
fn first_attempts(run: &Run) -> impl Iterator<Item = &Registration> {
    let mut attempts: FxHashMap<Result<&str, Option<Span>>, &Tool> = FxHashMap::default();
    run.registrations.iter().filter(move |Registration { tool, is_in_try, .. }| {
        if !is_in_try {
            return true;
        }
        let name = tool.exact_name().ok_or(tool.name.text_gap().map(|gap| gap.span));
        let is_well_formed = tool.faults.is_empty() && tool.ignored_keys.is_empty();
        let first =
            if is_well_formed { Some(*attempts.entry(name).or_insert(tool)) } else { attempts.get(&name).copied() };
        let is_spelling_of = |first: &Tool| {
            let (earlier, call) = (first.registrations[0], tool.registrations[0]);
            let [description, first_description] =
                [&**tool, first].map(|it| it.description.known().map(|text| &text.value));
            earlier != call
                && earlier.file == call.file
                && description == first_description
                && (tool.exposures().is_empty() || tool.exposed_to == first.exposed_to)
        };
        is_well_formed && !tool.is_unresolved() || !first.is_some_and(is_spelling_of)
    })
}

/// Each version once, in source order.
pub fn merge(project: &Project, tools: Vec<Tool>) -> Vec<Tool> {
    let order = |span| project.order(span);
    let mut by_place: FxHashMap<_, Vec<Tool>> = FxHashMap::default();
    for tool in tools {
        // With neither a name nor a description, a registration is told apart only by its call.
        let is_blank = tool.is_unresolved() && tool.description.text_gap().is_some();
        let place = tool.registrations.first().copied().filter(|_| is_blank).unwrap_or(tool.anchor);
        by_place.entry((place, tool.exact_name().map(str::to_owned))).or_default().push(tool);
    }
    let mut by_place: Vec<_> = by_place.into_iter().collect();
    by_place.sort_by_cached_key(|((place, name), _)| (order(*place), name.clone()));
    // A hint that is added to a shared definition would go to other tools too.
    let mut users: FxHashMap<Span, Option<usize>> = FxHashMap::default();
    for (index, (_, readings)) in by_place.iter().enumerate() {
        readings
            .iter()
            .for_each(|it| _ = users.entry(it.definition).or_insert(Some(index)).take_if(|first| *first != index));
    }
    let mut tools: Vec<Tool> = by_place.into_iter().flat_map(|(_, readings)| versions(readings)).collect();
    let scripted = tools.iter().filter(|it| it.source != Source::Manifest);
    let scripted: FxHashSet<String> = scripted.filter_map(|it| it.exact_name().map(str::to_owned)).collect();
    for tool in &mut tools {
        tool.registrations.sort_by_cached_key(|&span| order(span));
        tool.registrations.dedup();
        tool.hint_site = tool.hint_site.take().filter(|_| users[&tool.definition].is_some());
        tool.mirrors_script =
            tool.source == Source::Manifest && tool.exact_name().is_some_and(|name| scripted.contains(name));
    }
    tools
}

/// The versions among the readings that take one name from one place.
fn versions(mut readings: Vec<Tool>) -> Vec<Tool> {
    if readings.len() == 1 {
        return readings;
    }
    // A manifest that a script registers is that script's tool, and a guess adds nothing to what is known.
    let rank = |it: &Tool| (it.source == Source::Manifest, it.guess == Some(crate::model::Guess::Shape));
    let best = readings.iter().map(rank).min();
    readings.retain(|it| Some(rank(it)) == best);
    let mut by_description: IndexMap<Option<String>, Vec<Tool>> = IndexMap::new();
    for reading in readings {
        let kept = by_description.entry(reading.description.known().map(|it| it.value.clone())).or_default();
        match kept.iter_mut().rev().take(MOST_COMPARED).find(|it| is_same_version(it, &reading)) {
            Some(version) => absorb(version, reading),
            None => kept.push(reading),
        }
    }
    let mut versions: Vec<Tool> = by_description.into_values().flatten().collect();
    let mut faces = FxHashSet::default();
    let repeats: Vec<bool> = versions.iter().map(|it| !faces.insert((it.face(), it.is_refused()))).collect();
    versions.iter_mut().zip(repeats).for_each(|(version, is_repeat)| version.is_repeat = is_repeat);
    versions
}

/// A reading is compared with this many earlier ones. Past that an equal one is only checked again.
const MOST_COMPARED: usize = 16;

/// Why a field is unknown makes no version, and neither do the origins of two lists, which are checked one by one.
fn is_same_version(a: &Tool, b: &Tool) -> bool {
    fn same<T: PartialEq>(a: &Field<T>, b: &Field<T>) -> bool {
        a == b || a.gap().is_some() && b.gap().is_some()
    }
    same(&a.name, &b.name)
        && same(&a.title, &b.title)
        && same(&a.description, &b.description)
        && same(&a.input_schema, &b.input_schema)
        && a.hints.0.iter().zip(&b.hints.0).all(|(a, b)| same(a, b))
        && std::mem::discriminant(&a.exposed_to) == std::mem::discriminant(&b.exposed_to)
        && (a.source, &a.faults, &a.changed_values, &a.ignored_keys)
            == (b.source, &b.faults, &b.changed_values, &b.ignored_keys)
        && (&a.form, &a.tainted, &a.wrapper, a.leak, a.unhandled_call)
            == (&b.form, &b.tainted, &b.wrapper, b.leak, b.unhandled_call)
        && (covers(&a.behaviour, &b.behaviour) || covers(&b.behaviour, &a.behaviour))
}

/// Whether one reading of `execute` saw all that another did.
fn covers(fuller: &Behaviour, other: &Behaviour) -> bool {
    fn within<T: PartialEq>(part: &[T], whole: &[T]) -> bool {
        part.iter().all(|it| whole.contains(it))
    }
    (fuller.is_complete || !other.is_complete)
        && within(&other.effects, &fuller.effects)
        && within(&other.outputs, &fuller.outputs)
        && within(&other.sources, &fuller.sources)
        && within(&other.code_sinks, &fuller.code_sinks)
        && within(&other.input_reads, &fuller.input_reads)
}

fn absorb(kept: &mut Tool, other: Tool) {
    if !covers(&kept.behaviour, &other.behaviour) {
        kept.behaviour = other.behaviour;
    }
    kept.registrations.extend(other.registrations);
    (kept.clash, kept.guess) = (kept.clash.or(other.clash), kept.guess.min(other.guess));
    add_exposures(&mut kept.exposed_to, other.exposed_to);
}

pub fn add_exposures(own: &mut Field<Vec<Exposure>>, more: Field<Vec<Exposure>>) {
    match (own, more) {
        (Field::Known(entries), Field::Known(more)) => {
            let mut known: FxHashMap<_, usize> = entries.iter().map(Exposure::identity).zip(0..).collect();
            for new in more {
                match known.entry(new.identity()) {
                    Entry::Occupied(at) => {
                        let entry = &mut entries[*at.get()];
                        entry.development_only &= new.development_only;
                        entry.unchecked_source = entry.unchecked_source.take().or(new.unchecked_source);
                    }
                    Entry::Vacant(place) => {
                        place.insert(entries.len());
                        entries.push(new);
                    }
                }
            }
        }
        (own @ Field::Absent, more) => *own = more,
        _ => {}
    }
}
