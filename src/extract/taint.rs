//! Values that somebody other than the author controls.

use crate::eval::{Origin, Unknown, Value};
use crate::model::{Label, words_of};

/// The tag of the first argument of `execute`.
pub const INPUT: &str = "input";
const ROUTE_HOOKS: &[&str] =
    &["useParams", "useSearchParams", "useRoute", "URLSearchParams", "searchParams", "queryParams"];
const CHECKS: &[&str] = &["includes", "has", "test", "indexOf", "some", "find", "match"];
const CHECKING_WORDS: &[&str] =
    &["allow", "allowed", "allowlist", "allowlisted", "trust", "trusted", "valid", "validate", "validated"];
/// Calls after which a string is as dangerous as before.
const PASS_THROUGH: &[&str] =
    &["String", "trim", "toString", "toLowerCase", "toUpperCase", "slice", "substring", "join"];

/// Where a value comes from the URL, the referrer, a message or what the user typed.
pub fn outside_source(value: &Value) -> Option<Label> {
    let mut found = None;
    // What only decides between the author's own options does not flow into the value.
    let mut search = |unknown: &Unknown| found = found.take().or_else(|| flow(unknown, 0));
    for option in value.options() {
        option.each_unknown(&mut search);
    }
    found
}

fn flow(unknown: &Unknown, depth: usize) -> Option<Label> {
    if let Some(what) = source_name(unknown) {
        return Some(Label::new(unknown.span(), format!("comes from {what}")));
    }
    let through = |value: &Value| {
        let mut found = None;
        value
            .options()
            .iter()
            .for_each(|it| it.each_unknown(&mut |inner| found = found.take().or_else(|| flow(inner, depth + 1))));
        found
    };
    match unknown.origin() {
        _ if depth > 12 => None,
        Origin::Member { key, .. } if *key == "length" => None,
        // These give the page's own origin.
        Origin::Member { base, key } if matches!(*key, "origin" | "host" | "hostname") && is_own_address(base) => None,
        Origin::Member { base, .. } => through(base),
        // What a server or a lookup answers is not the question's own text.
        Origin::Call { callee, arguments } => {
            let converts = callee
                .unknown()
                .and_then(Unknown::global)
                .is_some_and(|name| name.contains("URL") || name.contains("URI") || name == "String");
            through(callee).or_else(|| arguments.iter().filter(|_| converts).find_map(|it| through(&it.value)))
        }
        Origin::Derived(values) if values.len() == 1 => through(&values[0]),
        _ => None,
    }
}

fn is_own_address(url: &Value) -> bool {
    let Some(Origin::Call { arguments, .. }) = url.unknown().map(Unknown::origin) else { return false };
    arguments.first().and_then(|it| it.value.unknown()?.name()).is_some_and(|name| matches!(name, "href" | "location"))
}

fn source_name(unknown: &Unknown) -> Option<&'static str> {
    let owner = unknown.parent().and_then(Unknown::name).unwrap_or_default();
    let is_message = || match unknown.origin() {
        Origin::Call { arguments, .. } => {
            owner == "addEventListener"
                && arguments.first().is_some_and(|it| it.value.exact().as_deref() == Some("message"))
        }
        _ => false,
    };
    let is_field = || unknown.chain().any(|link| matches!(link.name(), Some("querySelector" | "getElementById")));
    Some(match (owner, unknown.name().unwrap_or_default()) {
        ("location", "search" | "hash" | "href" | "pathname") => "the URL",
        (_, name) if ROUTE_HOOKS.contains(&name) => "the URL",
        ("document", "referrer") | ("location", "ancestorOrigins") => "the page that opened this one",
        (_, "prompt") if unknown.global().is_some() => "what the user types",
        (_, "value") if is_field() => "what the user types",
        _ if is_message() => "a message",
        _ => return None,
    })
}

/// Whether a condition compares a value with what the author allows.
pub fn is_allow_list_check(condition: &Unknown) -> bool {
    let mut is_check = |source: &Unknown| {
        let passes = match source.origin() {
            Origin::Call { arguments, .. } => {
                let name = source.parent().and_then(Unknown::name).unwrap_or_default();
                let filters = name == "filter" && arguments.first().is_some_and(|it| it.value.object().is_some());
                // Anybody can register a host that holds the text in `origin.includes("partner.example")`.
                let searched = source.parent().and_then(Unknown::member).map(|(receiver, _)| receiver);
                let is_substring_test =
                    matches!(name, "includes" | "indexOf") && searched.and_then(outside_source).is_some();
                filters
                    || CHECKS.contains(&name) && !is_substring_test
                    || words_of(name).any(|word| CHECKING_WORDS.contains(&word.as_str()))
            }
            Origin::Derived(operands) => {
                operands.len() == 2 && operands.iter().any(|it| it.exact().is_some_and(|text| text.contains("://")))
            }
            _ => false,
        };
        passes.then_some(())
    };
    condition.find(&mut is_check).is_some()
}

/// A part of the tool's input that nothing has escaped or looked up.
pub fn is_raw_input(unknown: &Unknown) -> bool {
    match unknown.origin() {
        Origin::Supplied(tag) => *tag == INPUT,
        Origin::Member { base, key } => *key != "length" && holds_raw_input(base),
        Origin::Call { callee, .. } => callee
            .unknown()
            .is_some_and(|it| it.name().is_some_and(|name| PASS_THROUGH.contains(&name)) && is_raw_input(it)),
        _ => false,
    }
}

pub fn holds_raw_input(value: &Value) -> bool {
    value.options().iter().any(|option| match option {
        Value::Unknown(unknown) => is_raw_input(unknown),
        Value::String(text) => text.holes().any(is_raw_input),
        _ => false,
    })
}
