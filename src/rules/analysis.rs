//! What could not be checked, so that it never looks clean.

use super::{Draft, Policy, Rule, Subject, TOOL, draft};
use crate::model::{Gap, Guess, Inventory, Json, Label, Obstacle, Subschema, escape_controls};

const HELP: &str =
    "write the value in the source, where it can be checked; `webmcp-lint explain unresolved-tool` shows the ways";

pub(super) fn check(Subject { tool, schemas, reports_unknown_origins, .. }: &Subject, drafts: &mut Vec<Draft>) {
    if let Some(gap) = tool.name.text_gap() {
        let call = tool.registrations.first().copied().unwrap_or(tool.anchor);
        let draft =
            Draft::new(Rule::UnresolvedTool, call, format!("a tool was not checked in full: its name {}", gap.reason));
        let cause = (gap.span != call).then(|| Label::new(gap.span, "this is not known"));
        return drafts.push(draft.label("registered here").related(cause).help(HELP));
    }
    let guess = match tool.guess {
        Some(Guess::Receiver(call)) => Some((call, "the receiver of this call could not be traced to `modelContext`")),
        Some(Guess::Import(import)) => Some((import, "this import was matched to a file only by the end of its path")),
        // The registration near it has the finding.
        Some(Guess::Shape) | None => None,
    };
    drafts.extend(guess.map(|(span, reason)| {
        let draft = Draft::new(Rule::UnresolvedTool, span, format!("{TOOL} was checked on a guess: {reason}"));
        draft
            .label("this is not certain")
            .help("its findings are only warnings; `webmcp-lint explain unresolved-tool` shows how to make it certain")
    }));
    let mut causes: Vec<(&Gap, Vec<&str>)> = Vec::new();
    let checked = tool.gaps().into_iter().filter_map(|(field, gap)| match (field, tool.input_schema.known()) {
        // These have findings of their own.
        ("exposedTo", _) if tool.exposures().iter().any(|entry| entry.unchecked_source.is_some()) => None,
        ("exposedTo", _) if *reports_unknown_origins => None,
        _ if tool.tainted.iter().any(|(tainted, _)| *tainted == field) => None,
        ("inputSchema", Some(_)) => Some((field, gap_in_checked_part(schemas).unwrap_or(gap))),
        _ => Some((field, gap)),
    });
    for (field, gap) in checked {
        match causes.iter_mut().find(|(earlier, _)| earlier.span == gap.span) {
            Some((_, fields)) => fields.push(field),
            None => causes.push((gap, vec![field])),
        }
    }
    for (gap, fields) in causes {
        let listed = draft::list(&fields.iter().map(|field| format!("`{field}`")).collect::<Vec<_>>());
        let message = format!("the {listed} of {TOOL} was not checked in full: a value {}", gap.reason);
        let draft = Draft::new(Rule::UnresolvedTool, gap.span, message).about_each(fields);
        drafts.push(draft.label("this is not known").help(HELP));
    }
}

/// A gap where a budget applies says more than one in a value, such as an `enum`'s members.
fn gap_in_checked_part<'s>(schemas: &[Subschema<'s>]) -> Option<&'s Gap> {
    schemas.iter().find_map(|schema| {
        let parts = [Some(schema.node), schema.node.get("properties"), schema.node.get("description")];
        parts.into_iter().flatten().find_map(Json::own_gap)
    })
}

pub(super) fn check_project(inventory: &Inventory) -> impl Iterator<Item = Draft> {
    inventory.unreadable.iter().map(|unreadable| {
        let cause = escape_controls(&unreadable.message);
        let (rule, problem, help) = match unreadable.obstacle {
            Obstacle::Syntax => {
                (Rule::SyntaxError, "this file does not parse", "fix the syntax: its tools may not have been checked")
            }
            Obstacle::Limit => (
                Rule::SyntaxError,
                "this file was not checked",
                "split the file, or add it to `exclude` if it is generated",
            ),
            Obstacle::Template => (
                Rule::UnresolvedTool,
                "this script was not checked, since it is not JavaScript until it is filled in",
                "move the tools to a script file",
            ),
            Obstacle::Unfollowed => (
                Rule::UnresolvedTool,
                "any tools here were not checked",
                "check the running page with `webmcp-lint page`; `webmcp-lint explain unresolved-tool` shows other ways",
            ),
        };
        Draft::new(rule, unreadable.span, format!("{problem}: {cause}")).help(help)
    })
}

pub(super) fn check_suppressions(policy: &dyn Policy) -> impl Iterator<Item = Draft> {
    policy.unused_suppressions().into_iter().map(|(span, selector)| {
        let fault = selector.err().unwrap_or_else(|| "nothing here needs this suppression; remove it".to_owned());
        let (message, help) = fault.split_once("; ").unwrap_or((&fault, ""));
        Draft::new(Rule::UnusedIgnore, span, message).about_code().help(help)
    })
}
