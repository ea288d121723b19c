//! Runs each tool's `execute` on an unknown input, to see what it returns and does.

use rustc_hash::FxHashMap;

use super::page::{Page, State};
use crate::eval::{Evaluator, Invocation, Item, Origin, Slot, Unknown, Value};
use crate::model::{Behaviour, Output, RemovedApi, Span};

/// The steps that one `execute` may take.
const STEPS_PER_TOOL: usize = 30_000;
const INPUT: &str = "input";
const CLIENT: &str = "client";

pub struct Body {
    pub function: Value,
    pub object: Value,
    /// The library wraps the result in `content`.
    pub wraps: bool,
    /// The tool's `formatOutput` has the last word on the result.
    pub formats: bool,
}

#[derive(Default)]
pub struct Trace {}

pub fn probe_all(page: &Page, evaluator: &mut Evaluator) {
    let bodies = std::mem::take(&mut page.state.borrow_mut().bodies);
    let mut seen: FxHashMap<_, Behaviour> = FxHashMap::default();
    for &(index, ref body) in &bodies {
        let tool = |state: &State| {
            let tool = &state.visit.registrations[index].tool;
            (tool.anchor, tool.definition, tool.exact_name().map(str::to_owned))
        };
        let key = tool(&page.state.borrow());
        let behaviour = seen.entry(key).or_insert_with(|| probe(page, evaluator, body)).clone();
        page.state.borrow_mut().visit.registrations[index].tool.behaviour = behaviour;
    }
}

pub fn probe(page: &Page, evaluator: &mut Evaluator, body: &Body) -> Behaviour {
    let Some(function) = body.function.object() else { return Behaviour::default() };
    let span = evaluator.object(function).span;
    let arguments = [INPUT, CLIENT].map(|name| Item::one(Value::from_origin(Origin::Supplied(name), span), span));
    page.state.borrow_mut().trace = Trace::default();
    let results = evaluator.probe(function, &body.object, &arguments, STEPS_PER_TOOL).unwrap_or_default();
    let mut outputs = Vec::new();
    for result in results {
        let value = if body.formats { formatted(evaluator, body, &result) } else { result.value };
        outputs.extend(value.options().iter().map(|option| output(evaluator, option, result.span, body.wraps)));
    }
    let knows_every_output = outputs.iter().all(|output| output.as_ref().is_some_and(|output| output.is_complete));
    Behaviour { outputs: outputs.into_iter().flatten().collect(), knows_every_output }
}

fn formatted(evaluator: &mut Evaluator, body: &Body, result: &Item) -> Value {
    let format = evaluator.get(&body.object, "formatOutput", result.span).object();
    let results = format.and_then(|it| evaluator.probe(it, &body.object, std::slice::from_ref(result), STEPS_PER_TOOL));
    Value::either(results.into_iter().flatten().map(|item| item.value), None)
}

/// The string that the agent receives.
fn output(evaluator: &mut Evaluator, result: &Value, span: Span, wraps: bool) -> Option<Output> {
    let as_text = |evaluator: &mut Evaluator, value: &Value| match value {
        Value::Object(_) => evaluator.stringify(value, "", span),
        other => other.clone(),
    };
    let mut text = as_text(evaluator, result);
    if wraps && matches!(text, Value::String(_)) && evaluator.get(result, "content", span).is_nullish() {
        let block =
            evaluator.record([Slot::new("type", Value::text("text", span), span), Slot::new("text", text, span)], span);
        let content = evaluator.array_of([block], span);
        let wrapped = evaluator.record([Slot::new("content", content, span)], span);
        text = as_text(evaluator, &wrapped);
    }
    let Value::String(text) = text else { return None };
    Some(Output { span, text: text.with_holes_as(""), is_complete: text.holes().next().is_none() })
}

pub fn observe_call(page: &Page, evaluator: &mut Evaluator, call: &Invocation) {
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
