//! Utility packages and platform classes that tools and their text pass through.

use url::{Url, quirks};

use crate::eval::{Arena, Evaluator, Invocation, Item, Kind, Slot, Str, Value, Work};
use crate::model::Span;

pub fn call<'a>(evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
    let (first, span) = (call.argument(0).value, call.span);
    let (root, package) = (|| call.callee.root(), || call.callee.package().unwrap_or_default());
    // `import dedent from "dedent"` and `import each from "lodash/each"` are named by their package.
    let name = call
        .callee
        .name()
        .map(|name| if name == "default" { package().rsplit(['/', '.', '-']).next().unwrap_or(name) } else { name })?;
    let is_utility = || {
        ["lodash", "underscore", "jquery", "es-toolkit"].iter().any(|it| package().starts_with(it))
            || call.callee.parent().is_some_and(|it| matches!(it.global(), Some("_" | "$" | "jQuery")))
    };
    let text = |evaluator: &mut Evaluator<'a>| evaluator.untagged_template(call.arguments, span).or(Some(first));
    match name {
        "each" | "forEach" | "map" if is_utility() => {
            let (is_jquery, callback) = (
                name == "each" && root().global() != Some("_") && !package().starts_with("lodash"),
                call.argument(1).value,
            );
            let results = evaluator.entries(&first, span).into_iter().map(|(key, item)| {
                let given = if is_jquery { [item.with(key), item] } else { [item, item.with(key)] };
                item.with(evaluator.as_often_as(&item.presence, |it| it.call(&callback, &item.value, &given, span)))
            });
            let results = results.collect();
            Some(evaluator.array(results, span))
        }
        // jQuery's `extend(true, …)` goes deep.
        "extend" if is_utility() && matches!(first, Value::True) => {
            merge_all(evaluator, &call.arguments[1..], Merge::Deep, span)
        }
        "extend" | "assign" | "assignIn" if is_utility() => merge_all(evaluator, call.arguments, Merge::Shallow, span),
        "merge" if is_utility() => merge_all(evaluator, call.arguments, Merge::Deep, span),
        "defaults" if is_utility() => merge_all(evaluator, call.arguments, Merge::Defaults, span),
        "defaultsDeep" if is_utility() => merge_all(evaluator, call.arguments, Merge::DeepDefaults, span),
        "set" if is_utility() => {
            let (path, value) = (call.argument(1).value, call.argument(2));
            let path = evaluator.arena.keep_text(path.exact().filter(|it| !it.contains('['))?);
            let (parents, key) = path.rsplit_once('.').unwrap_or(("", path));
            let mut target = first;
            for parent in parents.split('.').filter(|it| !it.is_empty()) {
                target.object()?;
                if evaluator.get(&target, parent, span).is_nullish() {
                    let made = evaluator.record([], span);
                    evaluator.set(&target, Slot::new(parent, made, span));
                }
                target = evaluator.get(&target, parent, span);
            }
            evaluator.set(&target, Slot::new(key, value.value, value.span));
            Some(first)
        }
        "once" | "debounce" | "throttle" | "memoize" | "cloneDeep" if is_utility() => Some(first),
        // The source language's text is the one that can be checked.
        "__" | "gettext" | "$localize" => text(evaluator).filter(|text| text.exact().is_some()),
        "t" if root().global() == Some("Drupal") && call.arguments.len() == 1 => Some(first),
        "js" | "javascript" | "raw" if call.callee.chain().count() <= 2 => {
            evaluator.untagged_template(call.arguments, span)
        }
        "dedent" | "stripIndent" | "outdent" | "oneLine" if !package().is_empty() => {
            let Value::String(text) = text(evaluator)? else { return None };
            Some(Value::String(without_indentation(
                evaluator.arena,
                &text,
                if name == "oneLine" { " " } else { "\n" },
                span,
            )?))
        }
        "URL" if call.is_new => url(evaluator, call),
        _ => None,
    }
}

fn url<'a>(evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
    let (address, span) = (call.argument(0).value, call.span);
    let base = if call.arguments.len() > 1 { Some(Url::parse(&call.argument(1).value.exact()?).ok()?) } else { None };
    let url = Url::options().base_url(base.as_ref()).parse(&address.exact()?).ok()?;
    let id = evaluator.allocate(Kind::Plain, span);
    evaluator.leave_open(id, call.result().unknown().copied());
    let parts = [
        ("origin", &*quirks::origin(&url)),
        ("protocol", quirks::protocol(&url)),
        ("host", quirks::host(&url)),
        ("hostname", quirks::hostname(&url)),
        ("port", quirks::port(&url)),
        ("pathname", quirks::pathname(&url)),
    ];
    for (key, text) in parts {
        evaluator.define(id, Slot::new(key, evaluator.arena.text(text, span), span));
    }
    // Code may go on to change the query, which is part of these.
    let whole = evaluator.arena.text(url.as_str(), span);
    let is_changed = evaluator.module_mentions(span.file, "searchParams");
    let whole = if is_changed { call.result() } else { whole };
    evaluator.define(id, Slot::new("href", whole, span));
    let to_string = evaluator.constant_function(whole, span);
    evaluator.define(id, Slot::new("toString", to_string, span));
    Some(Value::Object(id))
}

#[derive(Clone, Copy, PartialEq)]
enum Merge {
    Shallow,
    Deep,
    Defaults,
    DeepDefaults,
}

/// Copies the later arguments into the first.
fn merge_all<'a>(evaluator: &mut Evaluator<'a>, arguments: &[Item<'a>], how: Merge, span: Span) -> Option<Value<'a>> {
    let (target, sources) = arguments.split_first()?;
    target.value.object()?;
    sources.iter().for_each(|source| merge(evaluator, &target.value, &source.value, how, DEEPEST_MERGE, span));
    Some(target.value)
}

const DEEPEST_MERGE: usize = 16;

fn merge<'a>(
    evaluator: &mut Evaluator<'a>,
    target: &Value<'a>,
    source: &Value<'a>,
    how: Merge,
    depth: usize,
    span: Span,
) {
    let is_plain = |evaluator: &Evaluator<'a>, value: &Value<'a>| matches!(evaluator.kind(value), Some(Kind::Plain));
    let is_whole = source.object().is_some_and(|id| evaluator.object(id).rest.is_none()) && is_plain(evaluator, source);
    if let (Merge::Shallow, Some(id)) = (how, target.object()) {
        return evaluator.copy_properties(id, source, span);
    } else if source.is_nullish() {
        return;
    } else if !is_whole || depth == 0 || !evaluator.afford(Work::Step) {
        return evaluator.hand_over(target, source.as_cause(evaluator.arena, span));
    }
    for slot in evaluator.slots(source).into_iter().filter(|it| !matches!(it.value, Value::Undefined)) {
        let old = evaluator.get(target, slot.key, span);
        if how != Merge::Defaults
            && old.object().is_some()
            && (slot.value.object().is_some() || slot.value.unknown().is_some())
        {
            merge(evaluator, &old, &slot.value, how, depth - 1, span);
        } else if how == Merge::Deep || matches!(old, Value::Undefined) {
            evaluator.set(target, slot);
        } else if old.options().iter().any(|it| matches!(it, Value::Undefined) || it.unknown().is_some()) {
            evaluator.set(target, Slot { value: evaluator.arena.union([old.present(), slot.value], None), ..slot });
        }
    }
}

/// The lines without their common indentation, joined by `joint`. On one line, all indentation goes.
fn without_indentation<'a>(arena: &'a Arena, text: &Str<'a>, joint: &str, span: Span) -> Option<Str<'a>> {
    let whole = text.exact()?;
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = whole.split('\n').skip(1).filter(|line| !line.trim().is_empty()).map(indentation).min().unwrap_or(0);
    let (mut parts, mut start) = (Vec::new(), 0);
    for line in whole.split('\n') {
        let skipped = if joint == "\n" { indentation(line).min(common) } else { indentation(line) };
        parts.extend((start > 0).then(|| arena.part(joint, span)));
        parts.extend_from_slice(text.slice(arena, start + skipped..start + line.len()).parts());
        start += line.len() + 1;
    }
    Some(arena.string(parts).trimmed(arena, char::is_whitespace))
}
