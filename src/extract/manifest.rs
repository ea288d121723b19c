//! JSON files that list tools.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::library::MANIFEST;
use super::page::Page;
use super::register::Route;
use crate::eval::{Doubt, Evaluator, Item, Kind, Reason, Slot, Value};
use crate::model::{Hint, Source, Span};
use crate::project::{File, Listed, Project};
use crate::syntax::Language;

/// How sure it is that a JSON file is a manifest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    /// The configuration or its path says so, so it must parse.
    Declared,
    /// It is one if it has the shape.
    Possible,
}

pub fn claim(project: &Project, file: &Listed, code_folders: &FxHashSet<&Path>) -> Option<Claim> {
    let name = Some(file).filter(|it| it.language == Language::Json)?.path.file_name()?.to_str()?.to_ascii_lowercase();
    let folder = file.path.parent()?;
    let is_declared = file.is_configured_manifest
        || name == "webmcp.json"
        || name.ends_with(".webmcp.json")
        || name.starts_with("webmcp") && folder.ends_with(".well-known")
        || folder.ends_with(".well-known/webmcp");
    let is_for_evals = || {
        file.path.iter().any(|part| part == "webmcp-evals")
            || folder.join("evals.json").exists()
            || project.dependency_version(&file.path, "webmcp-evals").is_some()
    };
    let is_possible = file.is_named
        || name == "tools.json" && code_folders.contains(folder)
        || name.ends_with("schema.json") && is_for_evals();
    is_declared.then_some(Claim::Declared).or(is_possible.then_some(Claim::Possible))
}

pub fn read<'a>(page: &Page<'a>, evaluator: &mut Evaluator<'a>, file: &File) {
    let span = Span::new(file.id, 0..0);
    let namespace = evaluator.namespace_of(file.module(), span);
    let root = evaluator.get(&namespace, "default", span);
    let is_declared = page.search.manifests.get(&file.id) == Some(&Claim::Declared);
    let Some(entries) = entries(evaluator, &root, is_declared, span) else { return };
    for entry in entries {
        let options = entry.with(Value::Undefined);
        let route = Route {
            library: &MANIFEST,
            module: None,
            source: Source::Manifest,
            call: entry.span,
            options,
            obstacles: Vec::new(),
            is_register_tool: false,
        };
        match listed_source(evaluator, &entry) {
            // A listing holds the tools of every page, so its names may repeat.
            Some(source) => {
                let doubt = Some(Doubt::Open(Value::Undefined.as_cause(evaluator.arena, entry.span)));
                let first = page.state.borrow().visit.registrations.len();
                evaluator.within(doubt, |evaluator| page.record_all(evaluator, &route, &[entry]));
                for registration in page.state.borrow_mut().visit.registrations.iter_mut().skip(first) {
                    Arc::make_mut(&mut registration.tool)
                        .carrier
                        .blocked_hints
                        .extend(Hint::ALL.into_iter().filter(|_| source == "form"));
                }
            }
            None => page.record_all(evaluator, &route, &[entry]),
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
