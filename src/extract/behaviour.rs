//! Runs each tool's `execute` on an unknown input, to see what it returns and does.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::api::PLATFORM_GLOBALS;
use super::effects;
use super::page::{Page, State};
use super::taint::{self, INPUT};
use crate::eval::{ANY_ELEMENT, Evaluator, Invocation, Item, Origin, Slot, Unknown, Value};
use crate::model::{Behaviour, Effect, EffectKind, Label, Output, RemovedApi, Span};

/// The steps that one `execute` may take.
const STEPS_PER_TOOL: usize = 12_000;
/// More effects than this add nothing to a judgement.
const MOST_EFFECTS: usize = 64;
const CLIENT: &str = "client";
/// Functions with one of these words in their name do not do the tool's work, and are not entered.
const ASIDES: &[&str] =
    &["log", "logger", "track", "analytics", "telemetry", "metric", "debug", "toast", "activity", "audit"];

pub struct Body<'a> {
    pub function: Value<'a>,
    pub object: Value<'a>,
    /// The library wraps the result in `content`.
    pub wraps: bool,
    /// The tool's `formatOutput` has the last word on the result.
    pub formats: bool,
}

pub fn probe_all<'a>(page: &Page<'a>, evaluator: &mut Evaluator<'a>) {
    let bodies = std::mem::take(&mut page.state.borrow_mut().bodies);
    let span_of = |evaluator: &Evaluator, body: &Body| body.function.object().map(|id| evaluator.object(id).span);
    let mut users: FxHashMap<Span, usize> = FxHashMap::default();
    bodies
        .iter()
        .filter_map(|(_, body)| span_of(evaluator, body))
        .for_each(|span| *users.entry(span).or_default() += 1);
    let mut seen: FxHashMap<_, Behaviour> = FxHashMap::default();
    for &(index, ref body) in &bodies {
        let tool = |state: &State| {
            let tool = &state.visit.registrations[index].tool;
            (tool.anchor, tool.definition, tool.exact_name().map(str::to_owned))
        };
        let key = tool(&page.state.borrow());
        let mut behaviour = seen.entry(key).or_insert_with(|| probe(page, evaluator, body)).clone();
        behaviour.own_body = span_of(evaluator, body).filter(|span| users[span] == 1);
        Arc::make_mut(&mut page.state.borrow_mut().visit.registrations[index].tool).behaviour = behaviour;
    }
}

pub fn probe<'a>(page: &Page<'a>, evaluator: &mut Evaluator<'a>, body: &Body<'a>) -> Behaviour {
    let Some(function) = body.function.object() else { return Behaviour::default() };
    let span = evaluator.object(function).span;
    let arguments = [INPUT, CLIENT].map(|name| Item::one(evaluator.arena.unknown(Origin::Supplied(name), span), span));
    page.state.borrow_mut().trace = Behaviour::default();
    let results = evaluator.probe(function, &body.object, &arguments, STEPS_PER_TOOL);
    let trace = std::mem::take(&mut page.state.borrow_mut().trace);
    let is_complete = results.is_some() && trace.effects.iter().all(|effect| effect.kind != EffectKind::Call);
    let (mut outputs, mut sources) = (Vec::new(), Vec::new());
    for result in results.into_iter().flatten() {
        collect_sources(evaluator, &result.value, &trace.effects, &mut sources, &mut 200);
        let value = if body.formats { formatted(evaluator, body, &result) } else { result.value };
        outputs.extend(value.options().iter().map(|option| output(evaluator, option, result.span, body.wraps)));
    }
    let knows_every_output = outputs.iter().all(|output| output.as_ref().is_some_and(|output| output.is_complete));
    Behaviour { is_complete, outputs: outputs.into_iter().flatten().collect(), knows_every_output, sources, ..trace }
}

/// Adds the requests whose answers are in `value`, looking at no more than `allowance` of its parts.
fn collect_sources<'a>(
    evaluator: &mut Evaluator<'a>,
    value: &Value<'a>,
    effects: &[Effect],
    sources: &mut Vec<Effect>,
    allowance: &mut usize,
) {
    let Some(left) = allowance.checked_sub(1).filter(|_| !effects.is_empty()) else { return };
    *allowance = left;
    let mut parts = Vec::new();
    for option in value.options() {
        parts.extend(evaluator.slots(option).into_iter().map(|slot| slot.value));
        option.each_unknown(&mut |unknown| {
            // Whether a request succeeded says nothing of its text.
            if !matches!(unknown.name(), Some("ok" | "status" | "length" | "id")) {
                unknown.find(&mut |source| {
                    match source.origin() {
                        Origin::Call { .. } => {
                            let made = effects.iter().filter(|it| {
                                it.span.file == source.span().file && it.span.start == source.span().start
                            });
                            sources.extend(made.filter(|it| !sources.contains(it)).cloned().collect::<Vec<_>>());
                        }
                        Origin::Derived(values) => {
                            parts.extend(values.iter().filter(|it| it.object().is_some()).copied())
                        }
                        _ => {}
                    }
                    None::<()>
                });
            }
        });
    }
    parts.iter().for_each(|part| collect_sources(evaluator, part, effects, sources, allowance));
}

fn formatted<'a>(evaluator: &mut Evaluator<'a>, body: &Body<'a>, result: &Item<'a>) -> Value<'a> {
    let format = evaluator.get(&body.object, "formatOutput", result.span).object();
    let results = format.and_then(|it| evaluator.probe(it, &body.object, std::slice::from_ref(result), STEPS_PER_TOOL));
    evaluator.arena.either(results.into_iter().flatten().map(|item| item.value), None)
}

/// The string that the agent receives.
fn output<'a>(evaluator: &mut Evaluator<'a>, result: &Value<'a>, span: Span, wraps: bool) -> Option<Output> {
    let as_text = |evaluator: &mut Evaluator<'a>, value: &Value<'a>| match value {
        Value::Object(_) => evaluator.stringify(value, "", span),
        other => *other,
    };
    let mut text = as_text(evaluator, result);
    if wraps && matches!(text, Value::String(_)) && evaluator.get(result, "content", span).is_nullish() {
        let block = evaluator
            .record([Slot::new("type", evaluator.arena.text("text", span), span), Slot::new("text", text, span)], span);
        let content = evaluator.array_of([block], span);
        let wrapped = evaluator.record([Slot::new("content", content, span)], span);
        text = as_text(evaluator, &wrapped);
    }
    let Value::String(text) = text else { return None };
    // The tool is copied on its way to the rules.
    evaluator.arena.note_outside(3 * text.known_length());
    Some(Output { span, text: text.with_holes_as(""), is_complete: !text.has_holes() })
}

fn note(page: &Page, effect: Option<Effect>) {
    let effects = &mut page.state.borrow_mut().trace.effects;
    let is_minor = |effect: &Effect| {
        matches!(effect.kind, EffectKind::Call | EffectKind::State | EffectKind::Variable | EffectKind::Display)
    };
    let effect =
        effect.filter(|effect| (effects.len() < MOST_EFFECTS || !is_minor(effect)) && !effects.contains(effect));
    effects.extend(effect);
}

fn note_sink<'a>(page: &Page<'a>, value: &Value<'a>, span: Span, how: &str) {
    if taint::holds_raw_input(value) {
        page.state.borrow_mut().trace.code_sinks.push(Label::new(span, format!("the input reaches `{how}`")));
    }
}

pub fn observe_change(page: &Page, name: String, span: Span) {
    note(page, Some(Effect { kind: EffectKind::Variable, subject: name, span }));
}

pub fn observe_assignment<'a>(page: &Page<'a>, base: &Value<'a>, slot: &Slot<'a>) {
    let Some(base) = base.unknown() else { return };
    note(page, effects::of_assignment(base, slot));
    if matches!(slot.key, "innerHTML" | "outerHTML" | "srcdoc") {
        note_sink(page, &slot.value, slot.key_span, slot.key);
    }
}

pub fn observe_read(page: &Page, supplied: &str, key: &str, span: Span) {
    let trace = &mut page.state.borrow_mut().trace;
    trace.reads_signal |= supplied == CLIENT && key == "signal";
    if supplied == INPUT && key != ANY_ELEMENT {
        trace.input_reads.push(Label::new(span, key));
    }
}

pub fn follows(page: &Page, function: &str, defined_at: Span, call: Span) -> bool {
    let file = page.search.project.file(defined_at.file);
    let opening = file.source.text.trim_start();
    if defined_at.file != call.file && (opening.starts_with("\"use server\"") || opening.starts_with("'use server'")) {
        note(page, Some(Effect { kind: EffectKind::ServerAction, subject: function.to_owned(), span: call }));
        return false;
    }
    let starts = function.char_indices().filter(|(at, c)| *at == 0 || c.is_uppercase()).map(|(at, _)| &function[at..]);
    let is_aside = |rest: &str| {
        ASIDES.iter().any(|word| {
            rest.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word))
                && !rest[word.len()..].starts_with(char::is_lowercase)
        })
    };
    !starts.into_iter().any(is_aside)
}

pub fn observe_call<'a>(page: &Page<'a>, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) {
    note(page, effects::of_call(evaluator, call));
    let root = call.callee.root();
    let is_outside = root.package().is_some() || root.global().is_some_and(|name| !PLATFORM_GLOBALS.contains(&name));
    page.state.borrow_mut().trace.calls_outside |= is_outside;
    match (call.callee.global(), call.callee.name()) {
        (Some(name @ ("eval" | "Function")), _)
        | (_, Some(name @ ("insertAdjacentHTML" | "setHTMLUnsafe" | "createContextualFragment"))) => {
            call.arguments.iter().for_each(|argument| note_sink(page, &argument.value, call.callee.span(), name));
        }
        (_, Some("write")) if call.callee.path() == "document.write" => {
            note_sink(page, &call.argument(0).value, call.callee.span(), "document.write")
        }
        _ => {}
    }
    let is_client = |it: &Unknown| matches!(it.origin(), Origin::Supplied(CLIENT));
    if call.callee.name() == Some("requestUserInteraction") && call.callee.parent().is_some_and(is_client) {
        let is_tested = |cause: &Unknown| {
            cause.find(&mut |it| (it.name() == Some("requestUserInteraction")).then_some(())).is_some()
        };
        let is_guarded = call.is_optional || evaluator.regions().iter().any(|region| is_tested(region.doubt.cause()));
        if !is_guarded {
            page.note_removed(evaluator, RemovedApi::RequestUserInteraction, call.callee.span(), false);
        }
    }
}

/// A call whose callback runs on some later event, and so is not a part of what the tool does.
pub fn subscribes(call: &Invocation) -> bool {
    const NAMES: &[&str] =
        &["addEventListener", "on", "once", "subscribe", "watch", "upgrade", "hook", "use", "setInterval"];
    call.callee.name().is_some_and(|name| NAMES.contains(&name))
}
