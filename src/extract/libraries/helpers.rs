//! Utility packages and platform classes that tools and their text pass through.

use crate::eval::{Arena, Evaluator, Invocation, Kind, Slot, Str, Value};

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
        "extend" | "assign" if is_utility() => {
            call.arguments
                .iter()
                .skip(1)
                .try_for_each(|source| first.object().map(|id| evaluator.copy_properties(id, &source.value, span)))?;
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
        "URL" if call.is_new && call.arguments.len() == 1 => {
            let url = url::Url::parse(&first.exact()?).ok()?;
            let id = evaluator.allocate(Kind::Plain, span);
            evaluator.leave_open(id, call.result().unknown().copied());
            let (origin, host) = (url.origin().ascii_serialization(), url.host_str()?);
            for (key, text) in [("origin", origin.as_str()), ("hostname", host)] {
                evaluator.define(id, Slot::new(key, evaluator.arena.text(text, span), span));
            }
            let to_string = evaluator.constant_function(call.result(), span);
            evaluator.define(id, Slot::new("toString", to_string, span));
            Some(Value::Object(id))
        }
        _ => None,
    }
}

/// The lines without their common indentation, joined by `joint`. On one line, all indentation goes.
fn without_indentation<'a>(arena: &'a Arena, text: &Str<'a>, joint: &str, span: crate::model::Span) -> Option<Str<'a>> {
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
