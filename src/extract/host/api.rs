//! Recognises the browser's `modelContext` by where a value came from, and knows what Chrome has of it.

use crate::eval::{Origin, Unknown, Value};
use crate::model::{RemovedApi, Span};

/// What `modelContext` and `ModelContext` have in common.
pub const MENTION: &str = "odelContext";
/// Members that are worth running the code around.
pub const NAMES: &[&str] =
    &["modelContext", "registerTool", "provideContext", "unregisterTool", "clearContext", "requestUserInteraction"];
pub const REGISTERING: &[&str] = &["registerTool", "provideContext"];
pub const METHODS: &[&str] = NAMES.split_at(1).1;
/// Globals that no script of a site defines.
pub const PLATFORM_GLOBALS: &[&str] = &[
    "document",
    "window",
    "navigator",
    "location",
    "fetch",
    "process",
    "import.meta",
    "localStorage",
    "sessionStorage",
    "JSON",
    "Object",
    "Array",
    "String",
    "Number",
    "Math",
    "Date",
    "URL",
    "URLSearchParams",
    "Promise",
    "Intl",
    "crypto",
    "globalThis",
    "console",
    "chrome",
    "AbortController",
    "Symbol",
    "require",
];
/// What `registerTool` resolves to.
pub const REGISTRATION: &str = "registerTool(…)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// `document.modelContext`, or one whose owner is unknown.
    Current,
    Removed(RemovedApi, Span),
}

/// Which `modelContext` a value is. Of several options, the current one wins.
pub fn context_of(value: &Value) -> Option<Context> {
    value.options().iter().filter_map(Value::unknown).filter_map(context).min_by_key(|it| *it != Context::Current)
}

fn context(unknown: &Unknown) -> Option<Context> {
    let span = unknown.span();
    match *unknown.origin() {
        Origin::Global("modelContext") => Some(Context::Removed(RemovedApi::WindowContext, span)),
        Origin::Member { base, key: "modelContext" } => {
            let owners = base.options().iter().filter_map(Value::unknown).map(Unknown::name);
            let is_navigator = owners.into_iter().all(|owner| owner == Some("navigator"));
            Some(if is_navigator { Context::Removed(RemovedApi::NavigatorContext, span) } else { Context::Current })
        }
        Origin::Parameter { name: "modelContext", .. } => Some(Context::Current),
        _ => None,
    }
}

pub fn removed_method(name: &str) -> Option<RemovedApi> {
    match name {
        "provideContext" => Some(RemovedApi::ProvideContext),
        "unregisterTool" => Some(RemovedApi::UnregisterTool),
        "clearContext" => Some(RemovedApi::ClearContext),
        _ => None,
    }
}

/// The removed API that a value is or belongs to.
pub fn removed_api(unknown: &Unknown) -> Option<(RemovedApi, Span)> {
    let is_registration =
        |it: &Value| matches!(it.unknown().map(Unknown::origin), Some(Origin::Supplied(REGISTRATION)));
    if unknown.member().is_some_and(|(handle, key)| key == "unregister" && handle.options().iter().any(is_registration))
    {
        return Some((RemovedApi::UnregisterHandle, unknown.span()));
    }
    let own = context(unknown).or_else(|| context_of(unknown.member()?.0));
    match own? {
        Context::Removed(api, span) => Some((api, span)),
        Context::Current => removed_method(unknown.name()?).map(|api| (api, unknown.span())),
    }
}

/// Whether current Chrome has the value, where that is known.
pub fn is_in_chrome(unknown: &Unknown) -> Option<bool> {
    if removed_api(unknown).is_some() {
        return Some(false);
    }
    let is_there = match *unknown.origin() {
        Origin::Global(name) => {
            matches!(name, "window" | "document" | "navigator" | "globalThis" | "isSecureContext")
        }
        Origin::Member { base, key: "registerTool" } => context_of(&base).is_some(),
        Origin::Member { base, key } => {
            key == "modelContext"
                && base.options().iter().any(|it| it.unknown().and_then(Unknown::name) == Some("document"))
        }
        _ => false,
    };
    is_there.then_some(true)
}

/// Whether an object with these keys is very likely a tool.
pub fn is_tool_shaped<'k>(keys: impl Iterator<Item = &'k str> + Clone) -> bool {
    let has = |wanted: &str| keys.clone().any(|key| key == wanted);
    has("name") && has("description") && (has("execute") || has("inputSchema") && has("handler"))
}

/// Whether a file reads a `modelContext` property or names its type. A variable of that name does not count.
pub fn mentions_context(file: &crate::project::File) -> bool {
    let text = &file.source.text;
    memchr::memmem::find_iter(text.as_bytes(), MENTION).any(|at| {
        let (before, after) = (&text[..at], &text[at + MENTION.len()..]);
        let is_variable = before.strip_suffix('m').is_some_and(|it| !it.ends_with(['.', '"', '\'']))
            && !after.starts_with(['.', '?', ':']);
        !is_variable && !after.starts_with("Protocol")
    })
}
