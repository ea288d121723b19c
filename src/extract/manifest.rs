//! JSON files that list tools.

use std::sync::Arc;

use crate::eval::{Condition, Evaluator, Item, Kind, Reason, Slot, Value};
use crate::extract::host::Discovery;
use crate::extract::host::register::Route;
use crate::extract::libraries::MANIFEST;
use crate::model::{Hint, Source, Span};
use crate::project::File;

/// How sure it is that a JSON file is a manifest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    /// The configuration or its path says so, so it must parse.
    Declared,
    /// It is one if it has the shape.
    Possible,
}

pub fn read<'a>(host: &Discovery<'a>, evaluator: &mut Evaluator<'a>, file: &File) {
    let span = Span::new(file.id, 0..0);
    let namespace = evaluator.namespace_of(file.module(), span);
    let root = evaluator.get(&namespace, "default", span);
    let is_declared = host.plan.claim(file.id) == Some(Claim::Declared);
    let Some(entries) = entries(evaluator, &root, is_declared, span) else { return };
    for entry in entries {
        let options = entry.with(Value::Undefined);
        let route = Route::new(&MANIFEST, Source::Manifest, entry.span, options);
        match listed_source(evaluator, &entry) {
            // A listing holds the tools of every host, so its names may repeat.
            Some(source) => {
                let guard = Some(Condition::Open(Value::Undefined.as_cause(evaluator.arena, entry.span)));
                let first = host.state.borrow().run.registrations.len();
                evaluator.within(guard, |evaluator| host.record_all(evaluator, &route, &[entry]));
                for registration in host.state.borrow_mut().run.registrations.iter_mut().skip(first) {
                    Arc::make_mut(&mut registration.tool)
                        .wrapper
                        .blocked_hints
                        .extend(Hint::ALL.into_iter().filter(|_| source == "form"));
                }
            }
            None => host.record_all(evaluator, &route, &[entry]),
        }
    }
}

/// The `source` of an entry that `tools --format json` wrote. The fields that it calls unknown are made so again.
fn listed_source<'a>(evaluator: &mut Evaluator<'a>, entry: &Item<'a>) -> Option<String> {
    let (id, span) = (entry.value.object()?, entry.span);
    let source = evaluator.slot(id, "source", span).value.exact()?.into_owned();
    let unknown = evaluator.slot(id, "unknown", span).value;
    let Kind::Array(fields) = evaluator.kind(&unknown)?.clone() else { return None };
    for Item { value, span, .. } in fields {
        if let Some(field) = value.exact().filter(|field| !evaluator.object(id).properties.contains_key(field)) {
            evaluator.define(
                id,
                Slot::new(evaluator.arena.keep_text(field), evaluator.arena.opaque(Reason::Changes, span), span),
            );
        }
    }
    Some(source)
}

fn entries<'a>(
    evaluator: &mut Evaluator<'a>,
    root: &Value<'a>,
    is_declared: bool,
    span: Span,
) -> Option<Vec<Item<'a>>> {
    let has = |evaluator: &Evaluator, value: &Value, keys: &[&str]| {
        value.object().is_some_and(|id| keys.iter().any(|key| evaluator.object(id).properties.contains_key(key)))
    };
    // An MCP server's card and a bundle's manifest list tools too.
    if !is_declared && has(evaluator, root, &["transport", "serverInfo", "manifest_version", "server", "dependencies"])
    {
        return None;
    }
    let reply = evaluator.get(root, "result", span);
    let lists = [*root, evaluator.get(root, "tools", span), evaluator.get(&reply, "tools", span)];
    let Some(list) = lists.iter().find(|list| matches!(evaluator.kind(list), Some(Kind::Array(_)))) else {
        let span = evaluator.object(root.object()?).span;
        return has(evaluator, root, &["inputSchema", "annotations"]).then(|| vec![Item::one(*root, span)]);
    };
    let mut items = evaluator.items(list, span);
    // A bare name says nothing that could be checked.
    items.retain(|item| item.value.exact().is_none());
    let is_tool = |item: &Item| {
        has(evaluator, &item.value, &["name"]) && has(evaluator, &item.value, &["description", "inputSchema"])
    };
    (is_declared || items.iter().any(is_tool)).then_some(items)
}
