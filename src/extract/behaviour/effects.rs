//! What a call or a write inside `execute` does, told from where its receiver came from.

use crate::eval::{Evaluator, Invocation, Origin, Slot, Unknown, Value};
use crate::extract::taint;
use crate::model::{Effect, EffectKind, Method, Span};

const FETCHERS: &[&str] = &["fetch", "$fetch", "ofetch", "useFetch", "useLazyFetch", "apiFetch", "ajax", "getJSON"];
const HTTP_PACKAGES: &[&str] = &["axios", "ky", "ofetch", "superagent", "redaxios", "wretch", "@wordpress/api-fetch"];
const PAYMENT_CALLS: &[&str] = &[
    "PaymentRequest",
    "ApplePaySession",
    "confirmPayment",
    "confirmCardPayment",
    "loadPaymentData",
    "sendTransaction",
    "writeContract",
];
const DATABASE_WRITES: &[&str] =
    &["insert", "update", "upsert", "delete", "put", "add", "bulkPut", "bulkAdd", "upload"];
const DATABASE_FUNCTIONS: &[&str] = &["addDoc", "setDoc", "updateDoc", "deleteDoc"];
/// Methods of strings and lists whose names would read as actions.
const DATA_METHODS: &[&str] = &[
    "replace",
    "replaceAll",
    "filter",
    "sort",
    "join",
    "fill",
    "map",
    "find",
    "slice",
    "trim",
    "includes",
    "toLowerCase",
];
const NAVIGATIONS: &[&str] =
    &["navigate", "navigateTo", "navigateByUrl", "goto", "redirect", "pushState", "replaceState", "reload", "visit"];
const DISPLAYS: &[&str] = &[
    "scrollIntoView",
    "scrollTo",
    "scroll",
    "focus",
    "showModal",
    "showPopover",
    "replaceChildren",
    "flyTo",
    "setView",
    "dispatchEvent",
];

pub fn of_call<'a>(evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Effect> {
    let (callee, span) = (call.callee, call.span);
    let (name, owner) = (maker_name(callee)?, callee.parent().and_then(maker_name).unwrap_or_default());
    let first = call.argument(0).value;
    let effect = |kind, subject: String| Some(Effect { kind, subject, span });
    if let Some(request) = request(evaluator, call) {
        return Some(request);
    }
    let from =
        |wanted: &[&str]| callee.chain().find(|link| maker_name(link).is_some_and(|name| wanted.contains(&name)));
    let is_known_value = callee.root().member().is_some() || matches!(callee.root().origin(), Origin::Supplied(_));
    match name {
        _ if is_known_value => None,
        "setItem" | "removeItem" | "clear" if owner == "localStorage" => effect(EffectKind::Storage, text_of(&first)),
        "set" | "delete" | "remove" if owner == "cookieStore" || callee.package() == Some("js-cookie") => {
            effect(EffectKind::Storage, text_of(&first))
        }
        "submit" | "requestSubmit" if callee.member().is_some() => effect(EffectKind::Submit, described(callee)),
        "request" if owner == "ethereum" && text_of(&evaluator.get(&first, "method", span)).contains("send") => {
            effect(EffectKind::Payment, callee.path())
        }
        // A button may do anything.
        "click" => effect(EffectKind::State, described(callee)),
        _ if PAYMENT_CALLS.contains(&name) => effect(EffectKind::Payment, name.to_owned()),
        "mutate" | "mutateAsync" | "mutation" if callee.member().is_some() && callee.package() != Some("swr") => {
            let document = evaluator.get(&first, "mutation", span);
            effect(
                EffectKind::Mutation,
                format!("{} {}", operation_in(&document).unwrap_or_default(), described(callee)),
            )
        }
        _ if DATABASE_FUNCTIONS.contains(&name) => effect(EffectKind::Mutation, name.to_owned()),
        _ if DATABASE_WRITES.contains(&name)
            && let Some(store) = from(&["objectStore"]) =>
        {
            effect(EffectKind::Storage, first_string(store).unwrap_or_default())
        }
        _ if DATABASE_WRITES.contains(&name) && from(&["from", "collection", "table"]).is_some() => {
            effect(EffectKind::Mutation, format!("{name} {}", described(callee)))
        }
        "select" if from(&["from"]).is_some() => effect(EffectKind::Request(Method::Get), described(callee)),
        "useRouter" | "useNavigate" if callee.member().is_some() || callee.global().is_some() => None,
        "assign" | "replace" if owner == "location" => effect(EffectKind::Navigation, text_of(&first)),
        "open" if callee.global().is_some() => effect(EffectKind::Navigation, text_of(&first)),
        "push" | "replace" | "back" | "go"
            if owner.to_lowercase().ends_with("router") || owner.to_lowercase().ends_with("history") =>
        {
            effect(EffectKind::Navigation, text_of(&first))
        }
        _ if name == "useNavigate" || NAVIGATIONS.contains(&name) => effect(EffectKind::Navigation, text_of(&first)),
        _ if DISPLAYS.contains(&name) || owner == "classList" && name != "contains" => effect(
            EffectKind::Display,
            format!("{} {}", described(callee), first.unknown().map(described).unwrap_or_default()),
        ),
        _ => {
            let operation = call.arguments.iter().find_map(|argument| operation_in(&argument.value));
            let is_own = matches!(callee.root().origin(), Origin::Parameter { .. } | Origin::Opaque(_))
                || is_hook_result(callee);
            match (operation, call.callee_name) {
                (Some(operation), _) => effect(EffectKind::Mutation, operation),
                (_, Some("dispatch")) => effect(EffectKind::State, text_of(&evaluator.get(&first, "type", span))),
                (_, Some(written)) if is_own && is_setter(written) => effect(EffectKind::State, written.to_owned()),
                (_, Some(written)) if is_own && !DATA_METHODS.contains(&written) => {
                    effect(EffectKind::Call, written.to_owned())
                }
                _ => None,
            }
        }
    }
}

/// A write to the page, as opposed to one to the program's own objects.
pub fn of_assignment<'a>(base: &Unknown<'a>, slot: &Slot<'a>) -> Option<Effect> {
    let is_made_here = base.chain().any(|link| link.name() == Some("createElement"));
    let (kind, subject) = match (base.name(), slot.key) {
        (Some("location"), _) | (Some("window" | "document"), "location") => {
            (EffectKind::Navigation, text_of(&slot.value))
        }
        (Some("document"), "cookie") => (EffectKind::Storage, text_of(&slot.value)),
        (Some("localStorage"), key) => (EffectKind::Storage, key.to_owned()),
        (_, "value" | "checked") if !is_made_here => (EffectKind::State, described(base)),
        (Some("style"), _) | (_, "innerHTML" | "textContent" | "innerText" | "hidden" | "className")
            if !is_made_here =>
        {
            (EffectKind::Display, described(base))
        }
        _ => return None,
    };
    Some(Effect { kind, subject, span: slot.key_span })
}

pub fn request<'a>(evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Effect> {
    let (callee, span) = (call.callee, call.span);
    let (first, second) = (call.argument(0).value, call.argument(1).value);
    let name = maker_name(callee)?;
    let is_client = callee.package().is_some_and(|package| HTTP_PACKAGES.contains(&package))
        || callee.root().global() == Some("axios");
    let looks_like_url = |text: String| text.starts_with(['/', '…']) && text.contains('/') || text.starts_with("http");
    // `store.put(answer)` and `cache.put("/page", answer)` only keep what a request gave.
    let is_answer = |link: &Unknown| link.name().is_some_and(|name| FETCHERS.contains(&name));
    let is_cache = |link: &Unknown| link.name().is_some_and(|name| name.to_lowercase().contains("cache"));
    let is_kept = || first.unknown().is_some_and(|it| it.chain().any(is_answer)) || callee.chain().any(is_cache);
    let (url, options, method) = match Method::named(name) {
        Some(method)
            if is_client || looks_like_url(text_of(&first)) && callee.root().member().is_none() && !is_kept() =>
        {
            (first, second, Some(method))
        }
        None if name == "open" && callee.root().global() == Some("XMLHttpRequest") => {
            (second, Value::Undefined, Some(Method::named(&text_of(&first)).unwrap_or(Method::Unknown)))
        }
        None if FETCHERS.contains(&name) || is_client && matches!(name, "default" | "create" | "request" | "axios") => {
            match first.object() {
                Some(_) if name == "create" && callee.member().is_some() => return None,
                Some(_) if !evaluator.get(&first, "url", span).is_nullish() => {
                    (evaluator.get(&first, "url", span), first, None)
                }
                _ => (first, second, None),
            }
        }
        _ => return None,
    };
    let written =
        ["method", "type"].map(|key| evaluator.get(&options, key, span)).into_iter().find(|it| !it.is_nullish());
    let method = method
        .unwrap_or_else(|| written.map_or(Method::Get, |it| Method::named(&text_of(&it)).unwrap_or(Method::Unknown)));
    let body = ["body", "json", "data", "query"].map(|key| evaluator.get(&options, key, span));
    let body: Vec<Value> = body.iter().flat_map(|body| [*body, evaluator.get(body, "query", span)]).collect();
    let (kind, subject) = match body.iter().find_map(operation_in) {
        Some(operation) => (EffectKind::Mutation, operation),
        None if text_of(&url).contains("graphql") => {
            (EffectKind::Request(Method::Get), body.iter().map(text_of).collect())
        }
        None if url.unknown().is_some_and(taint::is_raw_input) => (EffectKind::OpenRequest, String::new()),
        None => (EffectKind::Request(method), text_of(&url)),
    };
    Some(Effect { kind, subject, span: Span { end: span.end.min(span.start + 80), ..span } })
}

/// The start of the GraphQL mutation in a string or a `gql` template.
fn operation_in(value: &Value) -> Option<String> {
    let text = Some(text_of(value)).filter(|text| text.contains('{'))?;
    let start = text
        .match_indices("mutation")
        .map(|(at, _)| at)
        .find(|&at| !text[..at].trim_end_matches("\\n").ends_with(char::is_alphanumeric))?;
    let operation = text[start + "mutation".len()..].strip_prefix([' ', '{', '('])?;
    operation.contains('{').then(|| operation.chars().take(80).collect())
}

/// The known text of a string, or of the first argument of the `new URL` or the like that made the value.
fn text_of(value: &Value) -> String {
    let texts = value.options().iter().map(|option| match option {
        Value::String(text) => text.with_holes_as("…").chars().take(400).collect(),
        Value::Unknown(unknown) => unknown.chain().find_map(first_string).unwrap_or_default(),
        _ => String::new(),
    });
    texts.max_by_key(String::len).unwrap_or_default()
}

fn first_string(link: &Unknown) -> Option<String> {
    let Origin::Call { arguments, .. } = link.origin() else { return None };
    matches!(arguments.first()?.value, Value::String(_)).then(|| text_of(&arguments[0].value))
}

/// The words that say what a value is: the names in its chain, and the selectors or table names given on the way.
fn described(unknown: &Unknown) -> String {
    let words = unknown.chain().filter_map(|link| first_string(link).or_else(|| link.name().map(str::to_owned)));
    words
        .filter(|word| !matches!(word.as_str(), "document" | "getElementById" | "querySelector"))
        .collect::<Vec<_>>()
        .join(" ")
}

/// A value's own name, or that of the function which returned it.
fn maker_name<'a>(unknown: &Unknown<'a>) -> Option<&'a str> {
    unknown.chain().find_map(Unknown::name).or(Some("").filter(|_| unknown.package().is_none()))
}

fn is_hook_result(callee: &Unknown) -> bool {
    let is_hook = |name: &str| {
        name.starts_with("use") || matches!(name, "inject" | "signal" | "create" | "defineStore" | "writable")
    };
    callee.chain().skip(1).any(|link| link.name().is_some_and(is_hook))
}

fn is_setter(name: &str) -> bool {
    name.strip_prefix("set").is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_uppercase))
        || name == "update"
}
