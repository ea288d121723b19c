//! The parts of a JSON Schema.

use oxc_regular_expression::{LiteralParser, Options};

use super::{Entry, Json, JsonKind};

const ONE_SCHEMA: &[&str] =
    &["items", "additionalItems", "additionalProperties", "contains", "unevaluatedItems", "unevaluatedProperties"];
/// Their schemas speak about the same value as the schema that holds them.
const COMBINATORS: &[&str] = &["anyOf", "oneOf", "allOf", "not", "if", "then", "else"];
const SCHEMAS_BY_NAME: &[&str] = &["$defs", "definitions", "patternProperties", "dependentSchemas"];

pub struct Subschema<'s> {
    pub node: &'s Json,
    /// The parameter that it belongs to, such as `guests[].age`. Empty at the root.
    pub path: String,
    /// Its entry in `properties`, when it is a parameter.
    pub parameter: Option<&'s Entry>,
    /// It only adds to another schema, as a member of `anyOf` does.
    pub is_branch: bool,
}

impl Subschema<'_> {
    pub fn is_top_level_parameter(&self) -> bool {
        !self.is_branch && self.parameter.is_some_and(|entry| entry.key == self.path)
    }
}

/// The schema itself, then every schema in it.
pub fn subschemas(root: &Json) -> Vec<Subschema<'_>> {
    let mut all = Vec::new();
    collect(Subschema { node: root, path: String::new(), parameter: None, is_branch: false }, &mut all);
    all
}

fn collect<'s>(schema: Subschema<'s>, all: &mut Vec<Subschema<'s>>) {
    let (node, path, is_branch) = (schema.node, schema.path.clone(), schema.is_branch);
    all.push(schema);
    let below = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    for Entry { key, value, .. } in node.entries() {
        let key = key.as_str();
        if key == "properties" || SCHEMAS_BY_NAME.contains(&key) {
            for entry in value.entries() {
                let parameter = (key == "properties").then_some(entry);
                let is_branch = is_branch && parameter.is_some() || key == "dependentSchemas";
                collect(Subschema { node: &entry.value, path: below(&entry.key), parameter, is_branch }, all);
            }
        } else if key == "prefixItems" || ONE_SCHEMA.contains(&key) || COMBINATORS.contains(&key) {
            let is_branch = COMBINATORS.contains(&key);
            let members =
                if matches!(value.kind, JsonKind::Array(..)) { value.items() } else { std::slice::from_ref(value) };
            for node in members {
                let path = if is_branch { path.clone() } else { format!("{path}[]") };
                collect(Subschema { node, path, parameter: None, is_branch }, all);
            }
        }
    }
}

/// Whether JavaScript compiles `pattern` with these flags.
pub fn is_valid_pattern(pattern: &str, flags: &str) -> bool {
    const MOST_GROUPS: usize = 500;
    let allocator = oxc_allocator::Allocator::default();
    pattern.matches(['(', '[']).count() > MOST_GROUPS
        || LiteralParser::new(&allocator, pattern, Some(flags), Options::default()).parse().is_ok()
}
