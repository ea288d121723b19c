//! Recognises the browser's `modelContext` by where a value came from, and knows what Chrome has of it.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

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
const PLATFORM_GLOBALS: &str = "document window navigator location fetch process import.meta localStorage sessionStorage \
    JSON Object Array String Number Math Date URL URLSearchParams Promise Intl crypto globalThis console chrome \
    AbortController Symbol require";

pub fn is_platform_global(name: &str) -> bool {
    static NAMES: LazyLock<FxHashSet<&str>> = LazyLock::new(|| PLATFORM_GLOBALS.split_whitespace().collect());
    NAMES.contains(name)
}

pub fn is_global_object(name: &str) -> bool {
    matches!(name, "window" | "globalThis" | "self")
}

/// What `registerTool` resolves to.
pub const REGISTRATION: &str = "registerTool(…)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// `document.modelContext`, or one whose owner is unknown.
    Current,
    Removed(RemovedApi, Span),
    /// Only a name says so, in the function or call at this span.
    Named(Span),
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
        Origin::Parameter { type_name: Some("ModelContext"), .. } => Some(Context::Current),
        Origin::Parameter { name: "modelContext", function, .. } => Some(Context::Named(function)),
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
        Context::Current | Context::Named(_) => removed_method(unknown.name()?).map(|api| (api, unknown.span())),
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

/// The document that a `modelContext` belongs to, as code. That of the page itself is empty.
pub fn document_of(context: &Value) -> String {
    let owner = context.unknown().and_then(Unknown::parent).filter(|it| it.global().is_none());
    owner
        .filter(|it| {
            it.chain().any(|link| {
                link.name().is_none_or(|name| !is_global_object(name) && name != "document" && name != "navigator")
            })
        })
        .map_or_else(String::new, |it| format!("{}@{}", it.path(), it.root().span().start))
}

/// Whether a file's code reads a `modelContext` property or names its type. A variable of that name does not count.
pub fn mentions_context(file: &crate::project::File) -> bool {
    let text = &file.source.text;
    memchr::memmem::find_iter(text.as_bytes(), MENTION).any(|at| {
        let (before, after) = (&text[..at], &text[at + MENTION.len()..]);
        let is_variable = before.strip_suffix('m').is_some_and(|it| !it.trim_end().ends_with(['.', '"', '\'']))
            && !after.trim_start().starts_with(['.', '?', ':']);
        !is_variable && !after.starts_with("Protocol") && !file.module().is_in_comment(at)
    })
}

/// Whether a package's name says that it is for WebMCP.
pub fn is_named_for_it(specifier: &str) -> bool {
    let name = specifier.to_ascii_lowercase();
    ["webmcp", "web-mcp", "@mcp-b/"].iter().any(|word| name.contains(word))
}
