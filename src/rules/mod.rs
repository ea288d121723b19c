//! The checks. They read the model only, so each is written once for every source of tools.

mod analysis;
mod budgets;
mod draft;
mod forms;
mod hints;
mod intent;
mod origins;
mod registration;
mod safety;
mod schema;

use indexmap::IndexMap;
use rayon::prelude::*;

use crate::config::{Budgets, Level, Origins, Rule, Selector, Settings};
use crate::model::{Finding, Inventory, Label, Severity, Span, Subschema, Tool, quote, subschemas};
pub use budgets::{Measure, Usage};
use draft::{Draft, TOOL};
use intent::{Intent, lexicon};

/// What the user has asked for at each place.
pub trait Policy: Sync {
    /// For a tool, `span` is where it is named.
    fn settings(&self, span: Span, tool: Option<&str>) -> Settings<'_>;
    fn suppresses(&self, rule: Rule, spans: &[Span], tool: Option<&Tool>) -> bool;
    /// The suppressions that have not been used, each with its rule or with what is wrong with it.
    fn unused_suppressions(&self) -> Vec<(Span, Result<Selector, String>)>;
}

/// One tool, as a check sees it.
struct Subject<'s> {
    tool: &'s Tool,
    budgets: Budgets,
    origins: Option<&'s Origins>,
    /// An origin that is not known gets `unlisted-origin`.
    reports_unknown_origins: bool,
    intent: Intent,
    /// The input schema and every schema in it.
    schemas: Vec<Subschema<'s>>,
}

const TOOL_CHECKS: &[fn(&Subject, &mut Vec<Draft>)] = &[
    budgets::check,
    hints::check,
    origins::check,
    registration::check,
    schema::check,
    safety::check,
    forms::check,
    analysis::check,
];

/// Has idle cores build the tables that most runs need, while the tools are being found.
pub fn prepare() {
    rayon::spawn(|| _ = lexicon::read("get"));
    rayon::spawn(schema::prepare);
}

/// The findings on each tool and on the project as a whole, in no particular order, and where others were suppressed.
pub fn check(inventory: &Inventory, policy: &dyn Policy) -> (Vec<Finding>, Vec<Span>) {
    let on_tool = |tool: &'_ Tool| {
        let settings @ Settings { budgets, origins, .. } = policy.settings(tool.anchor, tool.exact_name());
        let reports_unknown_origins = origins.is_some() && settings.level(Rule::UnlistedOrigin) != Level::Off;
        let schemas = tool.input_schema.known().map(subschemas).unwrap_or_default();
        let subject = Subject { tool, budgets, origins, reports_unknown_origins, intent: Intent::of(tool), schemas };
        let mut drafts = Vec::new();
        TOOL_CHECKS.iter().for_each(|check| check(&subject, &mut drafts));
        drafts
    };
    let on_tools: Vec<(Draft, Option<&Tool>)> = inventory
        .tools
        .par_iter()
        .flat_map_iter(|tool| on_tool(tool).into_iter().map(move |draft| (draft, Some(tool))))
        .collect();
    let on_pages = safety::check_pages(inventory).map(|(draft, tool)| (draft, Some(tool)));
    let on_project = registration::check_project(inventory)
        .chain(origins::check_project(inventory))
        .chain(analysis::check_project(inventory));
    // Lazy, so that it runs after every other finding has had its chance to use a suppression.
    let on_comments = std::iter::once(()).flat_map(|()| analysis::check_suppressions(policy));

    let mut shared: IndexMap<_, (Draft, Vec<&Tool>)> = IndexMap::new();
    let mut suppressed = Vec::new();
    for (draft, tool) in
        on_tools.into_iter().chain(on_pages).chain(on_project.chain(on_comments).map(|draft| (draft, None)))
    {
        let settings = policy.settings(tool.map_or(draft.span, |tool| tool.anchor), tool.and_then(Tool::exact_name));
        let is_suppressed = policy.suppresses(draft.rule, &[draft.span, draft.mark.span], tool);
        let is_guess = tool.is_some_and(|it| it.guess.is_some()) && draft.rule != Rule::UnresolvedTool;
        match settings.level(draft.rule).severity().map(|it| if is_guess { Severity::Warning } else { it }) {
            Some(_) if is_suppressed => suppressed.push(draft.span),
            Some(severity) => {
                // A call whose tools are not known gets one warning, however many reasons there are.
                let is_on_call = draft.rule == Rule::UnresolvedTool && tool.is_some_and(Tool::is_unresolved);
                let message = if is_on_call { String::new() } else { draft.message.clone() };
                let key = (draft.rule, draft.span, message, draft.subjects.clone(), severity);
                shared.entry(key).or_insert((draft, Vec::new())).1.extend(tool);
            }
            None => {}
        }
    }
    (shared.into_iter().map(|((.., severity), (draft, tools))| finish(draft, severity, &tools)).collect(), suppressed)
}

fn finish(draft: Draft, severity: Severity, tools: &[&Tool]) -> Finding {
    let Draft { rule, span, subjects, message, help, mark, related, mut notes, length, remedy } = draft;
    let names: indexmap::IndexSet<String> =
        tools.iter().filter_map(|tool| tool.exact_name().map(str::to_owned)).collect();
    let subject = match names.iter().map(|name| quote(name)).collect::<Vec<_>>().as_slice() {
        [] => "this tool".to_owned(),
        [only] => only.clone(),
        several => format!("each of {}", draft::list(several)),
    };
    // One note for each further file, so that naming any file of a tool gives the tool's findings.
    let mut files: rustc_hash::FxHashSet<_> =
        related.iter().chain(&notes).map(|it| it.span.file).chain([span.file]).collect();
    for tool in tools {
        let name = tool.exact_name().map_or("the tool".to_owned(), quote);
        let places = [(tool.anchor, "named"), (tool.definition, "defined")];
        let places = places.into_iter().chain(tool.registrations.iter().map(|&call| (call, "registered")));
        let new = places.filter(|(place, _)| files.insert(place.file));
        notes.extend(new.map(|(place, verb)| Label::new(place, format!("{name} is {verb} here"))));
    }
    let (message, tools) = (message.replace(TOOL, &subject), names.into_iter().collect());
    Finding { rule: rule.name(), severity, tools, subjects, message, help, span, mark, related, notes, length, remedy }
}
