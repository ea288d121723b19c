//! The input schema, which the browser hands to the agent unchecked.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft as Version, PatternOptions, Validator};
use serde_json::Value;

use super::{Draft, Rule, Subject, TOOL};
use crate::model::{
    Field, Json, JsonKind, Label, Loss, Span, Subschema, Tool, escape_controls, is_valid_pattern, quote, subschemas,
};

/// Keywords of which one says what kind of value a parameter takes.
const TYPE_KEYWORDS: &[&str] = &["type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf", "properties", "items"];
const COMPOSITIONS: &[&str] = &["$ref", "allOf", "anyOf", "oneOf", "patternProperties", "if"];
const MOST_BACKTRACKS: usize = 20_000;

pub(super) fn check(Subject { tool, schemas, .. }: &Subject, drafts: &mut Vec<Draft>) {
    drafts.extend(undeclared(tool));
    let Some(root) = tool.input_schema.known() else { return };
    // The browser makes a form's schema, so only its descriptions are the author's to mend.
    if let Some(form) = &tool.form {
        let help = "give the control a `<label>` or a `toolparamdescription`; a group takes that of its `<fieldset>`";
        // A description that was written and lost has its own finding.
        let is_lost = |key: &str| {
            form.losses.iter().any(|(_, loss)| matches!(loss, Loss::DescriptionOnMember { name } if name == key))
        };
        let named = schemas.iter().filter(|it| !it.path.is_empty() && it.parameter.is_some_and(|it| !is_lost(&it.key)));
        return drafts.extend(named.filter_map(|schema| undescribed(root, schema)).map(|draft| draft.help(help)));
    }
    let first = drafts.len();
    for changed in &tool.changed_values {
        let draft =
            invalid(changed.span, &format!("holds {}, which JSON turns into {}", changed.written, changed.becomes));
        drafts.push(draft.about_code().help("use a JSON value; a `pattern` is a string"));
    }
    if let Some(draft) = bad_root(root) {
        return drafts.push(draft);
    }
    let mut broken: BTreeSet<Span> = drafts[first..].iter().map(|draft| draft.span).collect();
    for draft in against_specification(root) {
        if !holds_any(draft.span, &broken) {
            broken.insert(draft.span);
            drafts.push(draft);
        }
    }
    for schema in schemas {
        drafts.extend(broken_references(root, schema).into_iter().map(Draft::about_code));
        if holds_any(schema.node.span, &broken) {
            continue;
        }
        drafts.extend(bad_values(schema));
        drafts.extend(untyped(schema).map(|draft| draft.about(&schema.path)));
        drafts.extend(undescribed(root, schema).filter(|_| !tool.wrapper.infers_schema));
    }
}

fn holds_any(span: Span, others: &BTreeSet<Span>) -> bool {
    let later = others.range(Span { end: 0, ..span }..);
    later.take_while(|other| other.start <= span.end).any(|other| span.contains(*other))
}

fn undeclared(tool: &Tool) -> Vec<Draft> {
    let offered = match &tool.input_schema {
        // A schema under another key has its own finding.
        Field::Absent
            if tool.ignored_keys.iter().all(|ignored| ignored.inner_keys.is_empty()) && tool.faults.is_empty() =>
        {
            &[][..]
        }
        Field::Known(root)
            if is_closed(root)
                && bad_root(root).is_none()
                && root.get("properties").is_none_or(|it| it.own_gap().is_none()) =>
        {
            root.get("properties").map_or(&[][..], Json::entries)
        }
        _ => return Vec::new(),
    };
    let is_offered = |read: &Label| offered.iter().any(|entry| entry.key == read.message);
    // Shared code reads the keys of many tools, and `input.query ?? input.q` only tolerates another spelling.
    let own: Vec<&Label> = tool
        .behaviour
        .input_reads
        .iter()
        .filter(|read| {
            tool.definition.contains(read.span) || tool.behaviour.own_body.is_some_and(|body| body.contains(read.span))
        })
        .collect();
    let is_alias = |read: &Label| {
        own.iter().any(|other| is_offered(other) && tool.behaviour.fallback_reads.contains(&(other.span, read.span)))
    };
    let mut missing: Vec<&Label> = own.iter().copied().filter(|read| !is_offered(read) && !is_alias(read)).collect();
    missing.sort_by_key(|read| (&read.message, read.span.start));
    missing.dedup_by_key(|read| &read.message);
    let draft = |read: &Label| {
        let help = crate::error::suggestion(&read.message, offered.iter().map(|entry| entry.key.as_str()));
        Draft::new(
            Rule::UndeclaredParam,
            read.span,
            format!("{TOOL} reads the input {}, which its schema does not offer", quote(&read.message)),
        )
        .about(&read.message)
        .label("the agent will not send this")
        .help(help.unwrap_or_else(|| "add it to `properties` in `inputSchema`".to_owned()))
    };
    missing.into_iter().map(draft).collect()
}

/// Whether `properties` lists every key that the object may have.
fn is_closed(schema: &Json) -> bool {
    COMPOSITIONS.iter().all(|keyword| schema.lacks(keyword))
        && schema.get("additionalProperties").is_none_or(|more| matches!(more.kind, JsonKind::Bool(false)))
}

fn invalid(span: Span, problem: &str) -> Draft {
    Draft::new(Rule::InvalidSchema, span, format!("the input schema of {TOOL} {problem}"))
}

fn bad_root(root: &Json) -> Option<Draft> {
    let is_object = |kind: &Json| kind.as_str() == Some("object") || kind.gap().is_some();
    let is_loose_parameter = |value: &Json| value.get("type").is_some_and(|kind| kind.as_str().is_some());
    let span = match root.get("type") {
        _ if !matches!(root.kind, JsonKind::Object(..)) => root.span,
        Some(kind) if kind.entries().is_empty() => {
            Some(kind.span).filter(|_| !is_object(kind) && !kind.items().iter().any(is_object))?
        }
        _ if root.lacks("properties") => {
            let keywords = ["additionalProperties", "items", "not", "if", "then", "else"];
            root.entries()
                .iter()
                .find(|it| is_loose_parameter(&it.value) && !keywords.contains(&it.key.as_str()))?
                .key_span
        }
        _ => return None,
    };
    Some(
        invalid(span, "does not describe an object")
            .help("write `{ type: \"object\", properties: { … } }`: a tool's input is always an object"),
    )
}

/// Without `$schema`, a schema may follow either of the two versions in common use.
fn against_specification(root: &Json) -> Vec<Draft> {
    let Some(mut instance) = root.known_parts() else { return Vec::new() };
    let declared = instance.as_object_mut().and_then(|object| object.remove("$schema"));
    let declared = declared.as_ref().and_then(Value::as_str).unwrap_or_default();
    let validator = match () {
        () if declared.contains("draft-04") => jsonschema::draft4::meta::validator(),
        () if declared.contains("2020-12") => jsonschema::draft202012::meta::validator(),
        () if declared.contains("draft-0") || root.lacks("$defs") && !instance.to_string().contains("prefixItems") => {
            jsonschema::draft7::meta::validator()
        }
        () => jsonschema::draft202012::meta::validator(),
    };
    let errors = validator.iter_errors(&instance).map(|error| deepest_place(&error));
    let mut places: Vec<String> = errors.collect();
    places.sort_by_key(|place| std::cmp::Reverse(place.len()));
    let known =
        places.iter().filter_map(|place| Some((place, root.pointer(place).filter(|node| node.gap().is_none())?)));
    known.map(|(place, node)| bad_keyword(place, node)).collect()
}

/// Where an `anyOf` of the specification fails, its own errors tell the place.
fn deepest_place(error: &jsonschema::ValidationError) -> String {
    let inner = match error.kind() {
        // A place that is not there, so that the error is dropped: the validator's regular expressions are not JavaScript's.
        ValidationErrorKind::Format { .. } => Some(format!("{}/format", error.instance_path())),
        ValidationErrorKind::AnyOf { context } => context.iter().flatten().map(deepest_place).max_by_key(String::len),
        _ => None,
    };
    inner.unwrap_or_else(|| error.instance_path().to_string())
}

fn bad_keyword(place: &str, node: &Json) -> Draft {
    let mut steps = place.rsplit('/').skip_while(|step| step.parse::<usize>().is_ok());
    let (keyword, parent) = (steps.next().unwrap_or_default(), steps.next().unwrap_or_default());
    let help = match keyword {
        _ if parent == "properties" => "give the parameter a schema, such as `{ type: \"string\" }`",
        "type" => "use `string`, `number`, `integer`, `boolean`, `array`, `object` or `null`",
        "required" => "list each required parameter's name once, in `required` on the object that has the parameter",
        "enum" | "examples" | "anyOf" | "oneOf" | "allOf" => "give an array that is not empty",
        "description" | "title" | "pattern" | "format" => "give a string",
        "properties" | "items" => "give an object",
        _ if keyword.starts_with("min") || keyword.starts_with("max") || keyword.starts_with("exclusive") => {
            "give a number"
        }
        _ => "give this keyword the kind of value that JSON Schema defines for it",
    };
    invalid(node.span, &format!("has a value for {} that JSON Schema does not allow", quote(keyword)))
        .about(place)
        .help(help)
}

fn broken_references(root: &Json, schema: &Subschema) -> Vec<Draft> {
    let node = schema.node;
    let mut drafts = Vec::new();
    if let Some(reference) = node.get("$ref")
        && let Some(pointer) =
            reference.as_str().and_then(|text| text.strip_prefix('#')).filter(|it| it.starts_with('/'))
        && root.pointer(pointer).is_none()
        && root.gap().is_none()
        && !pointer.contains('%')
    {
        drafts.push(
            invalid(reference.span, &format!("refers to {}, which is not there", quote(&format!("#{pointer}"))))
                .help("add the definition, or correct the path"),
        );
    }
    if let Some(pattern) = node
        .get("pattern")
        .filter(|it| it.as_str().is_some_and(|text| !is_valid_pattern(text, "") && !is_valid_pattern(text, "v")))
    {
        drafts.push(
            invalid(pattern.span, "has a `pattern` that is not a regular expression")
                .help("correct it; in a string, each backslash is written twice"),
        );
    }
    for required in node.get("required").filter(|_| !schema.is_branch && is_closed(node)).map_or(&[][..], Json::items) {
        let properties = node.get("properties");
        let Some(name) =
            required.as_str().filter(|name| properties.map_or(schema.path.is_empty(), |it| it.lacks(name)))
        else {
            continue;
        };
        let names = properties.map_or(&[][..], Json::entries).iter().map(|entry| entry.key.as_str());
        let help = crate::error::suggestion(name, names)
            .unwrap_or_else(|| "add it to `properties`, or remove it here".to_owned());
        drafts.push(
            invalid(required.span, &format!("requires {}, which is not among its properties", quote(name))).help(help),
        );
    }
    drafts
}

/// The library compiles the specification on first use, once to check schemas and once to check values.
pub(super) fn prepare() {
    _ = jsonschema::draft7::meta::validator();
    validator_of(&serde_json::json!({ "type": "string" }));
}

fn validator_of(schema: &Value) -> Option<Validator> {
    let patterns = PatternOptions::fancy_regex().backtrack_limit(MOST_BACKTRACKS);
    let options = jsonschema::options().with_draft(Version::Draft7).should_validate_formats(false);
    options.with_pattern_options(patterns).build(schema).ok()
}

/// The library explains each branch again for each reference that leads to it, which may double at every level.
fn is_costly_to_explain(schema: &Json) -> bool {
    let schemas = subschemas(schema);
    let count = |keyword| schemas.iter().filter(|it| it.node.get(keyword).is_some()).count();
    count("$ref") > 1 && count("anyOf") + count("oneOf") > 0
}

/// Why a value fails. Nothing if it passes, or if that is not known.
fn failure(validator: &Validator, instance: &Value, is_costly: impl Fn() -> bool) -> Option<String> {
    (!validator.is_valid(instance)).then_some(())?;
    if is_costly() {
        return Some("the schema does not allow this".to_owned());
    }
    let error = validator.validate(instance).err()?;
    let is_known = !matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. });
    is_known.then(|| escape_controls(&error.to_string()).chars().take(120).collect())
}

fn bad_values(Subschema { node, path, .. }: &Subschema) -> Vec<Draft> {
    let listed = |keyword| node.get(keyword).map_or(&[][..], Json::items).iter();
    let samples = node.get("default").map(|value| ("the default", value)).into_iter();
    let samples = samples.chain(listed("examples").map(|it| ("an example", it)));
    let validator = |skipped: Option<&str>| {
        let mut own = node.known_parts().filter(|_| node.gap().is_none())?;
        own.as_object_mut()?.retain(|keyword, _| Some(keyword.as_str()) != skipped);
        validator_of(&own)
    };
    // Each member is in its own `enum`, and looking for it there would take the square of their number.
    let (whole, without_enum) = (LazyCell::new(|| validator(None)), LazyCell::new(|| validator(Some("enum"))));
    let samples = samples.map(|(what, value)| (what, value, &*whole));
    let members = listed("enum").map(|it| ("an `enum` member", it, &*without_enum));
    let is_costly = LazyCell::new(|| is_costly_to_explain(node));
    let failures = samples.chain(members).filter_map(|(what, value, validator)| {
        let reason = failure(validator.as_ref()?, &value.known_parts()?, || *is_costly)?;
        let owner = if path.is_empty() { "the input".to_owned() } else { quote(path) };
        let draft = Draft::new(
            Rule::InvalidSchemaValue,
            value.span,
            format!("{what} for {owner} of {TOOL} fails its own schema"),
        );
        Some(draft.about(path).label(reason).help("correct the value or the schema: the agent copies such values"))
    });
    failures.collect()
}

fn untyped(schema: &Subschema) -> Option<Draft> {
    let (node, name) = (schema.node, quote(&schema.path));
    let kind = node.get("type");
    let is_array =
        kind.is_some_and(|kind| std::iter::once(kind).chain(kind.items()).any(|it| it.as_str() == Some("array")));
    if is_array
        && ["items", "prefixItems", "contains", "enum", "const"].iter().chain(COMPOSITIONS).all(|it| node.lacks(it))
    {
        let draft = Draft::new(Rule::UntypedParam, kind?.span, format!("the array {name} of {TOOL} has no `items`"));
        return Some(draft.help("add `items`, such as `{ type: \"string\" }`: some models refuse an array without it"));
    }
    let entry =
        schema.parameter.filter(|_| !schema.is_branch && TYPE_KEYWORDS.iter().all(|keyword| node.lacks(keyword)))?;
    let draft = Draft::new(Rule::UntypedParam, entry.key_span, format!("the parameter {name} of {TOOL} has no type"));
    Some(draft.help("add `type`, `enum` or `anyOf`, so that the agent knows what to send"))
}

fn undescribed(root: &Json, schema: &Subschema) -> Option<Draft> {
    let entry = schema.parameter.filter(|_| schema.is_top_level_parameter())?;
    let target = schema.node.get("$ref").and_then(|reference| root.pointer(reference.as_str()?));
    let members =
        ["anyOf", "oneOf", "allOf"].iter().filter_map(|keyword| schema.node.get(keyword)).flat_map(Json::items);
    let is_blank = |node: &Json| {
        node.lacks("description")
            || node.get("description").and_then(Json::as_str).is_some_and(|it| it.trim().is_empty())
    };
    let is_undescribed =
        [schema.node].into_iter().chain(target).chain(members).all(is_blank) && schema.node.lacks("const");
    let draft = Draft::new(
        Rule::UndescribedParam,
        entry.key_span,
        format!("the parameter {} of {TOOL} has no description", quote(&entry.key)),
    );
    is_undescribed.then(|| draft.about(&schema.path).help("add a `description` that says what to put here"))
}
