//! Calls into code that is not read. It may change what it is given, and may register tools of its own.

use super::{Discovery, api, embedded};
use crate::eval::{Evaluator, Invocation, Kind, Origin, Unknown, Value};
use crate::extract::POLYFILLS;
use crate::model::{quote, words_of};

/// Packages that never change the data that they are given.
const READING_PACKAGES: &[&str] = &[
    "react",
    "preact",
    "vue",
    "svelte",
    "solid-js",
    "@angular/",
    "next",
    "zod",
    "valibot",
    "ajv",
    "rxjs",
    "node:",
    "@modelcontextprotocol/",
    "@mcp-b/",
    "zustand",
    "@sinclair/typebox",
];
const CHANGING_WORDS: &[&str] =
    &["assign", "merge", "extend", "defaults", "patch", "mutate", "fill", "into", "decorate", "apply", "append"];
/// Further globals of the platform that leave their arguments as they are.
const READING_GLOBALS: &[&str] = &[
    "Boolean",
    "Reflect",
    "Proxy",
    "Map",
    "Set",
    "WeakMap",
    "WeakSet",
    "Error",
    "TypeError",
    "Event",
    "CustomEvent",
    "Response",
    "Request",
    "structuredClone",
    "postMessage",
    "dispatchEvent",
    "addEventListener",
    "parent",
    "top",
    "history",
    "customElements",
    "modelContext",
];
/// What `modelContext` has beside the methods that register and remove tools, in any version.
const OTHER_METHODS: &[&str] = &[
    "getTools",
    "listTools",
    "executeTool",
    "callTool",
    "addEventListener",
    "removeEventListener",
    "dispatchEvent",
    "hasOwnProperty",
    "toString",
    "then",
    "catch",
    "requestUserInteraction",
    "registerResource",
    "registerPrompt",
];

impl<'a> Discovery<'a> {
    pub(super) fn note_unread_call(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) {
        let unfollowed = |reason: String| self.state.borrow_mut().run.unfollowed.push((call.span, reason));
        if let Some((receiver, method)) = call.callee.member()
            && api::context_of(receiver).is_some()
            && !OTHER_METHODS.contains(&method)
            && !self.plan.project().file(call.span.file).module().outline.assigned_properties.contains(method)
            && (call.arguments.iter().any(|it| it.value.exact().is_none()) || call.arguments.len() > 1)
        {
            return unfollowed(format!(
                "`modelContext` is given something through {}, which is not known",
                quote(method)
            ));
        }
        if !is_outside_code(call.callee) || self.plan.libraries().of(call.callee).is_some() {
            return;
        }
        let shown = || quote(call.callee_name.or(call.callee.name()).unwrap_or("a function"));
        if call.arguments.iter().any(|it| holds_context(evaluator, &it.value, true)) {
            unfollowed(format!("`modelContext` is given to {}, which is not read", shown()));
        }
        if call.arguments.iter().any(|it| embedded::holds_script(&it.value)) && !embedded::only_shows(call) {
            unfollowed(format!("code in a string is given to {}, which is not read", shown()));
        }
        let cause = call.result().as_cause(evaluator.arena, call.span);
        // A call that is a statement is there for what it does. Any other is there for its result, unless it is named for a change.
        let is_change =
            call.callee_name.into_iter().flat_map(words_of).any(|word| CHANGING_WORDS.contains(&word.as_str()));
        if evaluator.is_statement(call.span) && !call.is_new || is_change {
            call.arguments.iter().for_each(|argument| evaluator.hand_over(&argument.value, cause));
        }
    }
}

/// Whether a value is `modelContext` or its way to register, or an object of options that has one.
fn holds_context<'a>(evaluator: &Evaluator<'a>, value: &Value<'a>, looks_inside: bool) -> bool {
    let is_method = |it: &Unknown| {
        it.member().is_some_and(|(base, key)| api::REGISTERING.contains(&key) && api::context_of(base).is_some())
    };
    let is_bound = |it: &Unknown| {
        it.parent().is_some_and(|bind| bind.name() == Some("bind") && bind.parent().is_some_and(is_method))
    };
    api::context_of(value).is_some()
        || value.unknown().is_some_and(|it| is_method(it) || is_bound(it))
        || match (evaluator.kind(value), value.object()) {
            (Some(Kind::Bound(bound)), _) => bound.target.unknown().is_some_and(is_method),
            (Some(Kind::Plain), Some(id)) if looks_inside => {
                evaluator.object(id).values().any(|it| holds_context(evaluator, &it, false))
            }
            _ => false,
        }
}

/// Whether a function is a package's or another script's, as opposed to the platform's or a callback.
fn is_outside_code(callee: &Unknown) -> bool {
    let is_log = matches!(callee.name(), Some("log" | "debug" | "info" | "warn" | "error" | "trace"));
    let is_script_global = |name: &str| !api::is_platform_global(name) && !READING_GLOBALS.contains(&name);
    !is_log
        && match callee.root().origin() {
            Origin::Package(name) => {
                let is_from = |it: &&str| {
                    name.strip_prefix(*it)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '-']) || it.ends_with(['/', ':']))
                };
                let serves_mcp = name.contains("mcp") && !api::is_named_for_it(name);
                !serves_mcp && !READING_PACKAGES.iter().chain(POLYFILLS).any(is_from)
            }
            Origin::Global(name) if api::is_global_object(name) => {
                let own = callee.chain().filter_map(Unknown::name).filter(|it| !api::is_global_object(it)).last();
                own.is_some_and(is_script_global)
            }
            Origin::Global(name) => is_script_global(name),
            Origin::Opaque(crate::eval::Reason::MissingImport(_) | crate::eval::Reason::MissingExport(_)) => true,
            _ => false,
        }
}
