//! Annotation hints.

use super::{Draft, Rule, Subject, TOOL, draft};
use crate::model::{Hint, IgnoredKey, Label, Place, Remedy, Tool, quote};

/// MCP's hints, each with the WebMCP hint that says much the same.
const MCP_HINTS: [(&str, Hint); 3] =
    [("destructiveHint", Hint::Consequential), ("idempotentHint", Hint::ReadOnly), ("openWorldHint", Hint::Untrusted)];

pub(super) fn check(subject: &Subject, drafts: &mut Vec<Draft>) {
    let tool = subject.tool;
    let attempts: Vec<(Hint, &IgnoredKey)> =
        tool.ignored_keys.iter().filter_map(|it| Some((attempted_hint(tool, it)?, it))).collect();
    drafts
        .extend(attempts.iter().filter_map(|(hint, ignored)| Some(lost_hint(tool, *hint, ignored)?.about(hint.key()))));
    drafts.extend(Hint::ALL.into_iter().filter_map(|hint| non_boolean(tool, hint)));
    drafts.extend(conflicting(tool));
    drafts.extend(tool.wrapper.blocked_hints.iter().filter_map(|&hint| lost_in_polyfill(tool, hint)));
    if tool.mirrors_script || tool.form.is_some() {
        return;
    }
    drafts.extend(contradicted(subject));
    // One mistake gives one finding: a hint that was written and lost is not also missing.
    let is_attempted = |hint: Hint| {
        attempts.iter().any(|(attempted, _)| *attempted == hint)
            || tool
                .ignored_keys
                .iter()
                .any(|it| it.place == Place::Tool && it.inner_keys.iter().any(|key| key == hint.key()))
            || tool.faults.iter().any(|fault| matches!(fault.field, "annotations" | "tool"))
    };
    let is_open = |hint: &Hint| {
        tool.hints.get(*hint).is_absent() && !tool.wrapper.blocked_hints.contains(hint) && !is_attempted(*hint)
    };
    let open: Vec<Hint> = Hint::GUIDED.into_iter().filter(is_open).collect();
    drafts.extend(tool.ignored_keys.iter().filter_map(|ignored| foreign(subject, ignored, &open)));
    let missing: Vec<(Hint, Draft)> = open.iter().filter_map(|&hint| Some((hint, missing(subject, hint)?))).collect();
    let unstated = open.iter().filter(|hint| missing.iter().all(|(reported, _)| reported != *hint));
    let keys: Vec<&str> = unstated.map(|hint| hint.key()).collect();
    let unstated: Vec<String> = keys.iter().map(|key| format!("`{key}`")).collect();
    drafts.extend(missing.into_iter().map(|(_, draft)| draft));
    if !unstated.is_empty() {
        let message = format!("{TOOL} does not state {}", draft::list(&unstated));
        drafts.push(
            Draft::new(Rule::UnstatedHint, tool.anchor, message)
                .about_each(keys)
                .help("write each hint in `annotations`, as `true` or `false`"),
        );
    }
}

fn missing(Subject { tool, intent, .. }: &Subject, hint: Hint) -> Option<Draft> {
    let (rule, evidence, claim, gain) = match hint {
        Hint::ReadOnly if tool.hints.value(Hint::Consequential) != Some(true) => {
            (Rule::MissingReadOnlyHint, &intent.reads_only, "only reads", "the agent can call it without asking first")
        }
        Hint::Consequential if tool.hints.value(Hint::ReadOnly) != Some(true) => (
            Rule::MissingConsequentialHint,
            &intent.consequential.evidence,
            "does something that is hard to undo",
            "the user is asked first",
        ),
        Hint::Untrusted => (
            Rule::MissingUntrustedHint,
            &intent.untrusted.evidence,
            "returns text that others wrote",
            "the agent does not take orders from that text",
        ),
        _ => return None,
    };
    let (own, others): (Vec<&Label>, Vec<&Label>) = evidence.iter().partition(|label| tool.anchor.contains(label.span));
    let wrapper = tool
        .wrapper
        .hintless_wrapper
        .map(|span| Label::new(span.opening(), "this wrapper must pass `annotations` on too"));
    let key = hint.key();
    (!evidence.is_empty()).then(|| {
        Draft::new(rule, tool.anchor, format!("{TOOL} {claim}, but has no `{key}`"))
            .label(own.first().map_or("", |label| &label.message))
            .related(others.into_iter().cloned().chain(wrapper))
            .remedy(tool.hint_site.map(|site| Remedy::AddHint { site, key, value: true, misplaced: None }))
            .help(format!("add `{key}: true` to `annotations`, so that {gain}; write `false` if this is not so"))
    })
}

/// The hint that a key which the browser does not read was meant to be.
fn attempted_hint(tool: &Tool, ignored: &IgnoredKey) -> Option<Hint> {
    let plain = |key: &str| key.to_lowercase().replace(['_', '-'], "");
    let key = plain(&ignored.key);
    let is_meant = |hint: &Hint| {
        let whole = plain(hint.key());
        let short = whole.trim_end_matches("hint");
        match ignored.place {
            Place::Annotations => {
                let stem = key.trim_start_matches("is").trim_end_matches('s').trim_end_matches("hint");
                strsim::damerau_levenshtein(stem, short) <= 2 || *hint == Hint::Untrusted && stem == "untrusted"
            }
            Place::Options if key == "annotations" => ignored.inner_keys.iter().any(|inner| inner == hint.key()),
            // Projects keep flags of their own, such as `readOnly`, beside the fields that the browser reads.
            _ => *hint != Hint::Debugging && strsim::damerau_levenshtein(&key, &whole) <= 1,
        }
    };
    Hint::ALL.into_iter().find(is_meant).filter(|hint| tool.hints.get(*hint).is_absent())
}

fn lost_in_polyfill(tool: &Tool, hint: Hint) -> Option<Draft> {
    let (polyfill, written) = (tool.wrapper.blocking_polyfill?, tool.hints.get(hint).known().filter(|it| it.value)?);
    let message = format!("{} does not pass on the `{}` of {TOOL}", quote(polyfill), hint.key());
    let help = "load it only where the browser has no `document.modelContext` of its own";
    Some(
        Draft::new(Rule::IgnoredHint, written.span, message)
            .about(hint.key())
            .label("never reaches the browser")
            .help(help),
    )
}

fn lost_hint(tool: &Tool, hint: Hint, ignored: &IgnoredKey) -> Option<Draft> {
    let (key, written) = (hint.key(), quote(&ignored.key));
    let draft =
        |message: String| Draft::new(Rule::IgnoredHint, ignored.span, message).label("never reaches the browser");
    Some(match ignored.place {
        Place::Annotations if tool.wrapper.blocked_hints.contains(&hint) => {
            let library = quote(tool.wrapper.library.as_deref().filter(|_| ignored.truthy != Some(false))?);
            draft(format!("{library} does not pass on the `{key}` of {TOOL}"))
                .help("register the tool with `document.modelContext.registerTool`")
        }
        Place::Annotations if ignored.key == key => {
            draft(format!("the `annotations` of {TOOL} is a list, not an object"))
                .help(format!("write `annotations: {{ {key}: true }}`"))
        }
        Place::Annotations => draft(format!("{written} on {TOOL} is not a WebMCP hint"))
            .help(format!("spell it `{key}`"))
            .remedy(Remedy::RenameKey { span: ignored.span, name: key }),
        Place::Tool | Place::Options => draft(format!("{written} is not read where {TOOL} has it"))
            .help(format!("put the hint in the tool itself, as `annotations: {{ {key}: … }}`"))
            .remedy({
                let is_movable = ignored.place == Place::Tool && tool.definition.contains(ignored.property);
                let move_to = |(site, value)| Remedy::AddHint { site, key, value, misplaced: Some(ignored.property) };
                tool.hint_site.zip(ignored.truthy).filter(|_| is_movable).map(move_to)
            }),
        Place::DroppedBy(wrapper) => draft(format!("the `{key}` of {TOOL} is dropped before it is registered"))
            .related([Label::new(wrapper.opening(), "the tool is rebuilt here without it")])
            .help("pass `annotations` on in the wrapper"),
    })
}

/// Hints that the author stated and that the evidence is against.
fn contradicted(Subject { tool, intent, .. }: &Subject) -> Vec<Draft> {
    let stated = |hint, value| tool.hints.get(hint).known().filter(|it| it.value == value && it.written_as.is_none());
    let read_only = stated(Hint::ReadOnly, true)
        .filter(|_| !intent.writes.is_empty() && stated(Hint::Consequential, true).is_none());
    let false_read_only = read_only.map(|hint| {
        Draft::new(Rule::FalseReadOnlyHint, hint.span, format!("{TOOL} is marked read-only, but changes data"))
            .label("the agent may call it without asking")
            .related(intent.writes.iter().cloned())
            .help("set `readOnlyHint` to `false`")
    });
    let verdicts = [
        (Hint::Consequential, &intent.consequential, "is hard to undo"),
        (Hint::Untrusted, &intent.untrusted, "returns text that others wrote"),
    ];
    let doubtful =
        verdicts.into_iter().filter(|(_, verdict, _)| verdict.is_strong).filter_map(|(hint, verdict, claim)| {
            let message = format!("the `{}` of {TOOL} is false, but it looks as if the tool {claim}", hint.key());
            let draft = Draft::new(Rule::DoubtfulHint, stated(hint, false)?.span, message)
                .about(hint.key())
                .related(verdict.evidence.iter().cloned());
            Some(draft.help(format!("set `{}` to `true` if that is so", hint.key())))
        });
    false_read_only.into_iter().chain(doubtful).collect()
}

fn non_boolean(tool: &Tool, hint: Hint) -> Option<Draft> {
    let stated = tool.hints.get(hint).known()?;
    let message = format!("the `{}` of {TOOL} is {}, not a boolean", hint.key(), stated.written_as.as_ref()?);
    let draft = Draft::new(Rule::NonBooleanHint, stated.span, message)
        .about(hint.key())
        .label(format!("the browser reads this as {}", stated.value));
    Some(
        draft
            .help("write `true` or `false`, without quotes")
            .remedy(Remedy::Boolean { span: stated.span, value: stated.value }),
    )
}

fn conflicting(tool: &Tool) -> Option<Draft> {
    let set = |hint| tool.hints.get(hint).known().filter(|it| it.value && it.written_as.is_none());
    let (read_only, consequential) = (set(Hint::ReadOnly)?, set(Hint::Consequential)?);
    let draft = Draft::new(
        Rule::ConflictingHints,
        read_only.span,
        format!("{TOOL} is marked both read-only and consequential"),
    );
    let draft =
        draft.label("says that it changes nothing").related([Label::new(consequential.span, "says that it does")]);
    Some(
        draft.help(
            "set `readOnlyHint` to `false` if the tool changes anything, and `consequentialHint` to `false` if not",
        ),
    )
}

fn foreign(Subject { tool, intent, .. }: &Subject, ignored: &IgnoredKey, open: &[Hint]) -> Option<Draft> {
    let &(key, hint) = MCP_HINTS.iter().find(|(key, hint)| ignored.key == *key && open.contains(hint))?;
    // An idempotent tool may well write, and one that reaches the open world may return none of its text.
    let stands_in = match hint {
        Hint::Consequential => tool.hints.value(Hint::ReadOnly) != Some(true),
        Hint::ReadOnly => !intent.reads_only.is_empty(),
        _ => tool.hints.value(Hint::Consequential) != Some(true) || !intent.untrusted.evidence.is_empty(),
    };
    let draft =
        Draft::new(Rule::ForeignHint, ignored.span, format!("{TOOL} has MCP's `{key}`, but no `{}`", hint.key()));
    let draft = draft
        .about(key)
        .label("the browser ignores this")
        .help(format!("add `{}` beside it, as `true` or `false`", hint.key()));
    (stands_in && ignored.place == Place::Annotations && ignored.truthy == Some(true)).then_some(draft)
}
