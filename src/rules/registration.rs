//! What makes the browser refuse a tool or drop a part of it.

use super::{Draft, Rule, Subject, TOOL};
use crate::model::*;

const MOST_TOOLS: usize = 40;
/// Keys from other tool formats, by the key that WebMCP has for them.
const STAND_INS: &[(&str, &[&str])] = &[
    (
        "inputSchema",
        &[
            "parameters",
            "params",
            "inputschema",
            "schema",
            "input",
            "inputs",
            "args",
            "arguments",
            "argsschema",
            "paramsschema",
            "properties",
        ],
    ),
    ("annotations", &["annotation", "annotations", "hints", "anotations"]),
    ("execute", &["handler", "run", "callback", "invoke", "action", "fn", "call", "exec", "onexecute"]),
    ("description", &["desc", "summary", "descripton", "descriptions"]),
    ("name", &["id", "toolname"]),
];

pub(super) fn check(Subject { tool, .. }: &Subject, drafts: &mut Vec<Draft>) {
    drafts.extend(invalid_name(tool));
    drafts.extend(tool.faults.iter().map(|fault| refused_field(tool, fault).about(fault.field)));
    if let Some(description) = tool.description.known().filter(|_| tool.has_empty_description()) {
        let draft = Draft::new(Rule::MissingField, description.span, format!("the description of {TOOL} is empty"));
        drafts.push(
            draft
                .about("description")
                .label("the browser refuses the tool")
                .help("say what the tool does and when to use it"),
        );
    }
    drafts.extend(tool.clash.map(|clash| duplicate(tool, clash)));
    drafts.extend(lifetime(tool));
    let lacks_hints = tool.hints.0.iter().all(Field::is_absent);
    for (key, is_absent) in [("inputSchema", tool.input_schema.is_absent()), ("annotations", lacks_hints)] {
        drafts.extend(stand_in(tool, key).filter(|_| is_absent && !tool.mirrors_script).map(|ignored| {
            let lost = if key == "inputSchema" { "parameters" } else { "hints" };
            Draft::new(
                Rule::IgnoredKey,
                ignored.span,
                format!("{} is not a WebMCP key, so {TOOL} has no {lost}", quote(&ignored.key)),
            )
            .about(&ignored.key)
            .label("the browser drops this")
            .remedy(
                (key == "annotations" || ignored.inner_keys.iter().any(|it| it == "properties"))
                    .then_some(Remedy::RenameKey { span: ignored.span, name: key }),
            )
            .help(if key == "inputSchema" {
                "give a JSON Schema under `inputSchema`"
            } else {
                "rename it to `annotations`"
            })
        }));
    }
}

/// How the registration and each call end.
fn lifetime(tool: &Tool) -> impl Iterator<Item = Draft> {
    let leaked = tool.leak.map(|(hook, call)| {
        Draft::new(Rule::LeakedRegistration, call, format!("{TOOL} stays registered after its component is gone"))
            .label("no `signal`")
            .related([Label::new(hook.opening(), "runs again on each mount, and then the browser refuses the name")])
            .help("pass `{ signal }` from an `AbortController`, and abort it in the clean-up")
    });
    let unhandled = tool.unhandled_call.map(|call| {
        Draft::new(Rule::UnhandledRegistration, call, format!("a failure to register {TOOL} would go unnoticed"))
            .help("`await` it inside `try`; a bare `.catch` throws on builds where it returns nothing")
    });
    let request = tool
        .behaviour
        .effects
        .iter()
        .find(|effect| matches!(effect.kind, EffectKind::Request(_) | EffectKind::OpenRequest));
    let ignored = request.filter(|_| !tool.behaviour.reads_signal && tool.wrapper.library.is_none()).map(|request| {
        Draft::new(
            Rule::IgnoredSignal,
            request.span,
            format!("this request of {TOOL} goes on after the call is cancelled"),
        )
        .help("take `{ signal }` as the second argument of `execute`, and pass it to the request")
    });
    [leaked, unhandled, ignored].into_iter().flatten()
}

fn stand_in<'t>(tool: &'t Tool, key: &str) -> Option<&'t IgnoredKey> {
    let (_, spellings) = STAND_INS.iter().find(|(read, _)| *read == key)?;
    let is_spelling =
        |ignored: &&IgnoredKey| spellings.contains(&ignored.key.to_lowercase().replace(['_', '-'], "").as_str());
    tool.ignored_keys.iter().filter(|ignored| ignored.place == Place::Tool && !ignored.is_empty).find(is_spelling)
}

fn invalid_name(tool: &Tool) -> Option<Draft> {
    let name = tool.name.known().filter(|_| tool.has_invalid_name())?;
    let draft = |problem: String| {
        Draft::new(
            Rule::InvalidName,
            name.span,
            format!("the browser refuses the name {}: {problem}", quote(&name.value)),
        )
    };
    let draft = match name.value.char_indices().find(|(_, c)| !Tool::is_name_character(*c)) {
        Some((at, c)) => {
            let shown = if c.is_ascii_graphic() {
                format!("`{c}`")
            } else if c == ' ' {
                "a space".to_owned()
            } else {
                format!("U+{:04X}", c as u32)
            };
            let place = name.spans_of(at..at + c.len_utf8()).next().filter(|span| name.span.contains(*span));
            Draft { mark: Label::new(place.unwrap_or(name.span), "not allowed"), ..draft(format!("it holds {shown}")) }
        }
        None if name.value.is_empty() => draft("it is empty".to_owned()),
        None => draft(format!("it is {} characters long", grouped(name.value.len()))),
    };
    Some(draft.help("use 1 to 128 ASCII letters, digits, `_`, `-` or `.`"))
}

fn refused_field(tool: &Tool, Fault { field, span, kind }: &Fault) -> Draft {
    let subject = match *field {
        "tool" => "the tool".to_owned(),
        "options" => format!("the second argument for {TOOL}"),
        _ => format!("the `{field}` of {TOOL}"),
    };
    let draft = match kind {
        FaultKind::Missing => {
            let draft = Draft::new(Rule::MissingField, *span, format!("{TOOL} has no `{field}`"));
            match stand_in(tool, field) {
                Some(ignored) => draft
                    .related([Label::new(ignored.span, "this is not read")])
                    .help(format!("rename {} to `{field}`", quote(&ignored.key))),
                None => draft.help(format!("add `{field}`")),
            }
        }
        FaultKind::WrongType { found, expected } => {
            Draft::new(Rule::InvalidField, *span, format!("{subject} is {found}")).help(format!("give {expected}"))
        }
        FaultKind::Unserialisable(cause) => {
            Draft::new(Rule::InvalidField, *span, format!("{subject} holds {cause}, which JSON cannot"))
                .help("use only JSON values, and `$ref` for a schema that holds itself")
        }
    };
    draft.label("the browser refuses the tool")
}

fn duplicate(tool: &Tool, clash: Clash) -> Draft {
    let (span, first) =
        if clash.holder == tool.anchor { (clash.second, clash.first) } else { (tool.anchor, clash.holder) };
    Draft::new(Rule::DuplicateName, span, format!("the name {TOOL} is registered twice"))
        .label("the browser refuses the second")
        .related((first != span).then(|| Label::new(first, "the first is here")))
        .help("rename one, or abort the first registration's `signal` before the second")
}

pub(super) fn check_project(inventory: &Inventory) -> impl Iterator<Item = Draft> {
    let crowded = inventory.pages.iter().filter(|page| page.len() > MOST_TOOLS);
    let is_part_of_other = |page: &&Vec<usize>| {
        inventory
            .pages
            .iter()
            .any(|other| other.len() > page.len() && page.iter().all(|tool| other.binary_search(tool).is_ok()))
    };
    let crowded = crowded.filter(move |page| !is_part_of_other(page)).map(|page| {
        let message = format!("one page registers {} tools, more than {MOST_TOOLS}", grouped(page.len()));
        Draft::new(Rule::TooManyTools, inventory.tools[page[MOST_TOOLS]].anchor, message)
            .length(page.len())
            .label(format!("tool number {}", MOST_TOOLS + 1))
            .help("merge tools that overlap, or register each only while it can be used")
    });
    inventory.unsupported.iter().map(unsupported).chain(crowded)
}

fn unsupported(used: &UnsupportedUse) -> Draft {
    const USE_SIGNAL: &str = "pass `{ signal }` to `registerTool`, and abort it to remove the tool";
    let (api, help) = match used.api {
        RemovedApi::NavigatorContext => (
            "`navigator.modelContext`",
            "use `document.modelContext`; for Chrome before 152, add `?? navigator.modelContext`",
        ),
        RemovedApi::WindowContext => ("`window.modelContext`", "use `document.modelContext`"),
        RemovedApi::ProvideContext => ("`provideContext`", "call `document.modelContext.registerTool` for each tool"),
        RemovedApi::UnregisterTool => ("`unregisterTool`", USE_SIGNAL),
        RemovedApi::UnregisterHandle => ("`unregister` on the result of `registerTool`", USE_SIGNAL),
        RemovedApi::ClearContext => ("`clearContext`", USE_SIGNAL),
        RemovedApi::RequestUserInteraction => {
            ("`requestUserInteraction`", "set `consequentialHint: true`, or ask the user with the page's own dialog")
        }
    };
    Draft::new(Rule::UnsupportedApi, used.span, format!("Chrome does not have {api}"))
        .about(api.split('`').nth(1).unwrap_or(api))
        .remedy((used.api == RemovedApi::NavigatorContext).then_some(Remedy::UseDocument { span: used.span }))
        .label("`undefined` in Chrome")
        .help(help)
}
