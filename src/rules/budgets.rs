//! Character budgets.

use super::{Draft, Rule, Subject, TOOL};
use crate::config::Budgets;
use crate::model::{Json, Label, Span, Subschema, Text, Tool, Unit, grouped, quote, subschemas};

/// A length. When it is not exact, the real one is at least this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Measure {
    pub length: usize,
    pub is_exact: bool,
}

/// The most that a tool uses of each budget.
pub struct Usage {
    pub name: Option<Measure>,
    pub description: Option<Measure>,
    pub param_name: Option<Measure>,
    pub param_description: Option<Measure>,
    pub output: Option<Measure>,
}

impl Measure {
    fn of(text: &Text, unit: Unit) -> Self {
        Self { length: unit.count(&text.value), is_exact: text.gap.is_none() }
    }

    /// "is 612 characters, over the budget of 500", if that is so.
    fn breach(self, budget: usize) -> Option<String> {
        let least = if self.is_exact { "" } else { "at least " };
        (self.length > budget)
            .then(|| format!("is {least}{} characters, over the budget of {}", grouped(self.length), grouped(budget)))
    }
}

impl Usage {
    pub fn of(tool: &Tool, unit: Unit) -> Self {
        let schemas = tool.input_schema.known().map(subschemas).unwrap_or_default();
        let names = schemas.iter().filter_map(|schema| schema.parameter);
        let descriptions = schemas.iter().filter_map(|schema| schema.node.get("description")?.text());
        let outputs =
            tool.behaviour.outputs.iter().map(|it| Measure { length: unit.count(&it.text), is_exact: it.is_complete });
        Self {
            name: tool.name.known().map(|text| Measure::of(text, unit)),
            description: tool.description.known().map(|text| Measure::of(text, unit)),
            param_name: names.map(|entry| Measure { length: unit.count(&entry.key), is_exact: true }).max(),
            param_description: descriptions.map(|text| Measure::of(text, unit)).max(),
            output: outputs.max().map(|longest| Measure { is_exact: tool.behaviour.knows_every_output, ..longest }),
        }
    }
}

pub(super) fn check(Subject { tool, budgets, schemas, .. }: &Subject, drafts: &mut Vec<Draft>) {
    if let Some(name) = tool.name.known().filter(|name| name.value.len() <= Tool::LONGEST_NAME) {
        let draft = long_text(Rule::LongName, &format!("the name {TOOL}"), name, budgets.name, budgets.count);
        drafts.extend(draft.map(|it| it.help("use a short verb and noun, and leave the detail to the description")));
    }
    if let Some(text) = tool.description.known() {
        let draft = long_text(
            Rule::LongDescription,
            &format!("the description of {TOOL}"),
            text,
            budgets.description,
            budgets.count,
        );
        drafts.extend(draft.map(|it| {
            it.help("say what the tool does and when to use it; move the rest to its parameters or its result")
        }));
    }
    check_parameters(schemas, budgets, drafts);
    for output in &tool.behaviour.outputs {
        let measure = Measure { length: budgets.count.count(&output.text), is_exact: output.is_complete };
        drafts.extend(measure.breach(budgets.output).map(|breach| {
            Draft::new(Rule::LongOutput, output.span, format!("a result of {TOOL} {breach}"))
                .label(if output.span == tool.anchor { "measured by calling it" } else { "returned here" })
                .length(measure.length)
                .help("return only the fields that the agent needs, or one page of a long list at a time")
        }));
    }
}

fn check_parameters(schemas: &[Subschema], budgets: &Budgets, drafts: &mut Vec<Draft>) {
    for schema in schemas.iter().filter(|schema| !schema.path.is_empty()) {
        if let Some(entry) = schema.parameter {
            let measure = Measure { length: budgets.count.count(&entry.key), is_exact: true };
            drafts.extend(measure.breach(budgets.param_name).map(|breach| {
                Draft::new(
                    Rule::LongParamName,
                    entry.key_span,
                    format!("the parameter name {} of {TOOL} {breach}", quote(&entry.key)),
                )
                .about(&schema.path)
                .label(format!("{} over", measure.length - budgets.param_name))
                .length(measure.length)
                .help("use a shorter name, and leave the detail to the parameter's description")
            }));
        }
        if let Some(text) = schema.node.get("description").and_then(Json::text) {
            let what = format!("the description of parameter {} of {TOOL}", quote(&schema.path));
            let draft = long_text(Rule::LongParamDescription, &what, text, budgets.param_description, budgets.count);
            drafts.extend(draft.map(|it| {
                it.about(&schema.path)
                    .help("shorten it; `enum`, `format`, `pattern` and `examples` can carry the allowed values")
            }));
        }
    }
}

/// Marks the part of the text that does not fit, in each place that holds some of it.
fn long_text(rule: Rule, what: &str, text: &Text, budget: usize, unit: Unit) -> Option<Draft> {
    let measure = Measure::of(text, unit);
    let mut draft = Draft::new(rule, text.span, format!("{what} {}", measure.breach(budget)?)).length(measure.length);
    let mut over = text.spans_of(unit.overflow(&text.value, budget)?..text.value.len());
    let first = over.next()?;
    let is_next = |run: Span, next: Span| run.file == next.file && (run.start..run.end + 80).contains(&next.start);
    let run = over.fold(first, |run, next| if is_next(run, next) { run.to(next) } else { run });
    let label = Label::new(run, format!("{} over, from here on", grouped(measure.length - budget)));
    if text.span.contains(run) {
        draft.mark = label;
    } else {
        draft = draft.label("put together here").related([label]);
    }
    for piece in &text.pieces {
        let span = piece.literal.span;
        if [text.span, run]
            .into_iter()
            .chain(draft.notes.iter().map(|note| note.span))
            .all(|shown| shown.file != span.file)
        {
            draft.notes.push(Label::new(span, "part of the text is written here"));
        }
    }
    Some(draft)
}
