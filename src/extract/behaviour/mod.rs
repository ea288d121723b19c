//! Runs each tool's `execute` on an unknown input, to see what it returns and does.

mod effects;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::eval::{ANY_ELEMENT, Evaluator, Invocation, Item, Origin, Probe, Slot, Unknown, Value};
use crate::extract::host::api::is_platform_global;
use crate::extract::host::is_guarded;
use crate::extract::taint::{self, INPUT};
use crate::extract::{RemovedUse, libraries};
use crate::model::{Behaviour, Effect, EffectKind, Label, Output, RemovedApi, Span, UnsupportedUse};
use crate::project::Project;
use crate::syntax::ir::Function;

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

pub struct Registered<'a> {
    /// An index into the run's registrations.
    pub registration: usize,
    /// Where the tool is named and defined, and its name.
    pub identity: (Span, Span, Option<String>),
    pub body: Body<'a>,
}

pub struct Prober<'a> {
    project: &'a Project,
    /// What the running `execute` has done.
    trace: RefCell<Behaviour>,
    pub removed_uses: RefCell<Vec<RemovedUse>>,
}

impl<'a> Prober<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, trace: RefCell::default(), removed_uses: RefCell::default() }
    }

    /// `input.query ?? input.q` reads one parameter under two spellings.
    fn fallbacks(&self, reads: &[Label]) -> Vec<(Span, Span)> {
        let fallback_of = |read: &Label| {
            let file = self.project.file(read.span.file);
            let (_, start) = file.module().outline.fallbacks.iter().find(|(end, _)| *end == read.span.end)?;
            reads
                .iter()
                .find(|it| it.span.file == read.span.file && it.span.start == *start)
                .map(|it| (read.span, it.span))
        };
        reads.iter().filter_map(fallback_of).collect()
    }

    pub fn probe_all(&'a self, evaluator: &mut Evaluator<'a>, all: &[Registered<'a>]) -> Vec<Behaviour> {
        let spans: Vec<Option<Span>> =
            all.iter().map(|it| it.body.function.object().map(|id| evaluator.object(id).span)).collect();
        let mut users: FxHashMap<Option<Span>, usize> = FxHashMap::default();
        spans.iter().for_each(|span| *users.entry(*span).or_default() += 1);
        let mut seen: FxHashMap<_, Behaviour> = FxHashMap::default();
        let behaviours = all.iter().zip(spans).map(|(Registered { identity, body, .. }, span)| {
            let behaviour = seen.entry((identity, span)).or_insert_with(|| self.probe(evaluator, body)).clone();
            Behaviour { own_body: span.filter(|_| users[&span] == 1), ..behaviour }
        });
        behaviours.collect()
    }

    pub fn probe(&'a self, evaluator: &mut Evaluator<'a>, body: &Body<'a>) -> Behaviour {
        let Some(function) = body.function.object() else { return Behaviour::default() };
        let span = evaluator.object(function).span;
        let arguments =
            [INPUT, CLIENT].map(|name| Item::one(evaluator.arena.unknown(Origin::Supplied(name), span), span));
        self.trace.take();
        let results = evaluator.probe(self, function, &body.object, &arguments, STEPS_PER_TOOL);
        let trace = self.trace.take();
        let is_complete = results.is_some() && trace.effects.iter().all(|effect| effect.kind != EffectKind::Call);
        let (mut outputs, mut sources) = (Vec::new(), Vec::new());
        for result in results.into_iter().flatten() {
            collect_sources(evaluator, &result.value, &trace.effects, &mut sources, &mut 200);
            let value = if body.formats { self.formatted(evaluator, body, &result) } else { result.value };
            outputs.extend(value.options().iter().map(|option| output(evaluator, option, result.span, body.wraps)));
        }
        let knows_every_output = outputs.iter().all(|output| output.as_ref().is_some_and(|output| output.is_complete));
        Behaviour {
            is_complete,
            outputs: outputs.into_iter().flatten().collect(),
            knows_every_output,
            sources,
            fallback_reads: self.fallbacks(&trace.input_reads),
            ..trace
        }
    }

    fn formatted(&'a self, evaluator: &mut Evaluator<'a>, body: &Body<'a>, result: &Item<'a>) -> Value<'a> {
        let format = evaluator.get(&body.object, "formatOutput", result.span).object();
        let results =
            format.and_then(|it| evaluator.probe(self, it, &body.object, std::slice::from_ref(result), STEPS_PER_TOOL));
        evaluator.arena.union(results.into_iter().flatten().map(|item| item.value), None)
    }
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

impl Prober<'_> {
    fn note(&self, effect: Option<Effect>) {
        let effects = &mut self.trace.borrow_mut().effects;
        let is_minor = |effect: &Effect| {
            matches!(effect.kind, EffectKind::Call | EffectKind::State | EffectKind::Variable | EffectKind::Display)
        };
        let effect =
            effect.filter(|effect| (effects.len() < MOST_EFFECTS || !is_minor(effect)) && !effects.contains(effect));
        effects.extend(effect);
    }

    fn note_sink(&self, value: &Value, span: Span, how: &str) {
        if taint::holds_raw_input(value) {
            self.trace.borrow_mut().code_sinks.push(Label::new(span, format!("the input reaches `{how}`")));
        }
    }
}

impl<'a> Probe<'a> for Prober<'a> {
    fn change(&self, name: String, span: Span) {
        self.note(Some(Effect { kind: EffectKind::Variable, subject: name, span }));
    }

    fn assign(&self, base: &Value<'a>, slot: &Slot<'a>) {
        let Some(base) = base.unknown() else { return };
        self.note(effects::of_assignment(base, slot));
        if matches!(slot.key, "innerHTML" | "outerHTML" | "srcdoc") {
            self.note_sink(&slot.value, slot.key_span, slot.key);
        }
    }

    fn read(&self, supplied: &'static str, key: &str, span: Span) {
        let trace = &mut self.trace.borrow_mut();
        trace.reads_signal |= supplied == CLIENT && key == "signal";
        if supplied == INPUT && key != ANY_ELEMENT {
            trace.input_reads.push(Label::new(span, key));
        }
    }

    fn follows(&self, evaluator: &Evaluator<'a>, function: &Function, arguments: &[Item<'a>], call: Span) -> bool {
        // A function that is given a callback or a tool is entered whatever its name, since it may only wrap the real work.
        let is_tool =
            |value: &Value| value.object().is_some_and(|id| evaluator.object(id).properties.contains_key("execute"));
        if arguments.iter().any(|it| evaluator.is_callable(&it.value) || is_tool(&it.value)) {
            return true;
        }
        let (defined_at, function) = (function.span, function.name.as_deref().unwrap_or_default());
        let file = self.project.file(defined_at.file);
        if defined_at.file != call.file && file.module().outline.directives.iter().any(|it| it == "use server") {
            self.note(Some(Effect { kind: EffectKind::ServerAction, subject: function.to_owned(), span: call }));
            return false;
        }
        let starts =
            function.char_indices().filter(|(at, c)| *at == 0 || c.is_uppercase()).map(|(at, _)| &function[at..]);
        let is_aside = |rest: &str| {
            ASIDES.iter().any(|word| {
                rest.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word))
                    && !rest[word.len()..].starts_with(char::is_lowercase)
            })
        };
        !starts.into_iter().any(is_aside)
    }

    fn call(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
        self.note(effects::of_call(evaluator, call));
        let root = call.callee.root();
        let is_outside = root.package().is_some() || root.global().is_some_and(|name| !is_platform_global(name));
        self.trace.borrow_mut().calls_outside |= is_outside;
        match (call.callee.global(), call.callee.name()) {
            (Some(name @ ("eval" | "Function")), _)
            | (_, Some(name @ ("insertAdjacentHTML" | "setHTMLUnsafe" | "createContextualFragment"))) => {
                call.arguments.iter().for_each(|argument| self.note_sink(&argument.value, call.callee.span(), name));
            }
            (_, Some("write")) if call.callee.path() == "document.write" => {
                self.note_sink(&call.argument(0).value, call.callee.span(), "document.write")
            }
            _ => {}
        }
        let is_client = |it: &Unknown| matches!(it.origin(), Origin::Supplied(CLIENT));
        if call.callee.name() == Some("requestUserInteraction") && call.callee.parent().is_some_and(is_client) {
            let is_tested = |cause: &Unknown| {
                cause.find(&mut |it| (it.name() == Some("requestUserInteraction")).then_some(())).is_some()
            };
            if !call.is_optional && !evaluator.path().any(|it| is_tested(it.guard.cause())) {
                let used = UnsupportedUse { span: call.callee.span(), api: RemovedApi::RequestUserInteraction };
                self.removed_uses.borrow_mut().push(RemovedUse { used, is_guarded: is_guarded(evaluator) });
            }
        }
        if subscribes(call) { Some(call.result()) } else { libraries::call(evaluator, call) }
    }
}

/// A call whose callback runs on some later event, and so is not a part of what the tool does.
fn subscribes(call: &Invocation) -> bool {
    const NAMES: &[&str] =
        &["addEventListener", "on", "once", "subscribe", "watch", "upgrade", "hook", "use", "setInterval"];
    call.callee.name().is_some_and(|name| NAMES.contains(&name))
}
