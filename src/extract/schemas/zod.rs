//! Schemas written with zod 3 or 4. The evaluator keeps the chain of calls; this reads it as JSON Schema.

use crate::eval::{Evaluator, Invocation, Item, Kind, ObjectId, Origin, Slot, Unknown, Value, Work};
use crate::model::Span;

/// How many calls may chain and nest in one schema.
const DEEPEST: usize = 256;

/// A converted schema.
struct Schema<'a> {
    json: Value<'a>,
    is_optional: bool,
}

struct Converter<'c, 'a> {
    evaluator: &'c mut Evaluator<'a>,
    depth: usize,
}

/// The result of `z.toJSONSchema(schema)`, `schema.toJSONSchema()` or `zodToJsonSchema(schema)`.
pub fn convert_call<'a>(evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
    let is_imported = || call.callee.package().is_some();
    let schema = match call.callee.name()? {
        "toJSONSchema" if is_imported() && call.callee.member()?.0.unknown().is_some_and(is_schema) => {
            *call.callee.member()?.0
        }
        "input" if is_imported() && call.callee.parent()?.name() == Some("jsonSchema") => {
            *call.callee.parent()?.parent()?.member()?.0
        }
        "toJSONSchema" | "zodToJsonSchema" | "toJsonSchema" | "toJsonSchemaCompat" if is_imported() => {
            call.argument(0).value
        }
        "default" if call.callee.package() == Some("zod-to-json-schema") => call.argument(0).value,
        _ => return None,
    };
    convert_schema_or_shape(evaluator, &schema, call.span)
}

/// A zod schema, or a plain object whose values are zod schemas, as JSON Schema.
pub fn convert_schema_or_shape<'a>(evaluator: &mut Evaluator<'a>, value: &Value<'a>, span: Span) -> Option<Value<'a>> {
    let is_zod = |value: &Value| value.unknown().is_some_and(is_schema);
    let slots = evaluator.slots(value);
    let mut converter = Converter { evaluator, depth: 0 };
    if is_zod(value) {
        return Some(converter.convert(value).json);
    }
    (!slots.is_empty() && slots.iter().all(|slot| is_zod(&slot.value))).then(|| converter.object(value, span))
}

fn is_zod(unknown: &Unknown) -> bool {
    unknown
        .package()
        .is_some_and(|name| name.split(['/', '@', ':']).any(|part| part == "zod") || name == "astro:schema")
}

fn is_schema(unknown: &Unknown) -> bool {
    is_zod(unknown) && unknown.chain().any(|link| matches!(link.origin(), Origin::Call { .. }))
}

impl<'a> Converter<'_, 'a> {
    fn convert(&mut self, value: &Value<'a>) -> Schema<'a> {
        self.depth += 1;
        let is_allowed = self.depth < DEEPEST && self.evaluator.afford(Work::Link);
        let schema = value.unknown().filter(|it| is_allowed && is_zod(it)).and_then(|it| self.link(it));
        self.depth -= 1;
        schema.unwrap_or_else(|| Schema {
            json: value.unknown().map_or(Value::Undefined, |it| it.derived(self.evaluator.arena)),
            is_optional: true,
        })
    }

    fn link(&mut self, link: &Unknown<'a>) -> Option<Schema<'a>> {
        let Origin::Call { callee, arguments } = link.origin() else {
            // `schema.shape.field`
            let (shape, field) = link.member()?;
            let owner = self.convert(shape.unknown()?.member().filter(|(_, key)| *key == "shape")?.0).json;
            let properties = self.evaluator.get(&owner, "properties", link.span());
            let is_optional = !self.required(&owner).iter().any(|it| it.value.exact().as_deref() == Some(field));
            return Some(Schema { json: self.evaluator.get(&properties, field, link.span()), is_optional });
        };
        let (base, method) = callee.unknown()?.member()?;
        // Of a long chain, only the last call is this step's own.
        let span = arguments.first().map_or(link.span(), |first| first.span);
        if base.unknown().is_some_and(is_schema) {
            let inner = self.convert(base);
            return self.modified(inner, method, arguments, span);
        }
        if matches!(method, "optional" | "nullable" | "nullish") {
            let inner = self.convert(&arguments.first()?.value);
            return self.modified(inner, method, &[], span);
        }
        let json = self.constructed(method, arguments, link.span())?;
        for options in arguments.iter().skip(usize::from(method.to_lowercase().ends_with("object"))) {
            let description = self.evaluator.slots(&options.value).into_iter().find(|slot| slot.key == "description");
            json.object().zip(description).into_iter().for_each(|(id, slot)| self.evaluator.define(id, slot));
        }
        Some(Schema { json, is_optional: false })
    }

    fn constructed(&mut self, kind: &str, arguments: &[Item<'a>], span: Span) -> Option<Value<'a>> {
        let first = arguments.first().map_or(Value::Undefined, |first| first.value);
        let text = |text: &str| self.evaluator.arena.text(text, span);
        let fields = match kind {
            "string" | "number" | "boolean" | "null" => vec![("type", text(kind))],
            "int" | "int32" | "bigint" => vec![("type", text("integer"))],
            "any" | "unknown" => Vec::new(),
            "email" | "uuid" | "url" | "date" | "datetime" | "time" | "duration" => {
                vec![("type", text("string")), ("format", text(format_of(kind)))]
            }
            "literal" => {
                let kind = self.evaluator.type_of(&first).filter(|kind| *kind != "object")?;
                vec![("type", text(kind)), ("const", first)]
            }
            "enum" | "nativeEnum" => {
                let members = match self.evaluator.kind(&first) {
                    Some(Kind::Plain) => {
                        self.evaluator.slots(&first).into_iter().map(|it| Item::one(it.value, it.span)).collect()
                    }
                    _ => self.evaluator.items(&first, span),
                };
                let kind = members.first().and_then(|it| self.evaluator.type_of(&it.value)).unwrap_or("string");
                vec![("type", text(kind)), ("enum", self.evaluator.array(members, span))]
            }
            "array" | "set" => vec![("type", text("array")), ("items", self.convert(&first).json)],
            "tuple" => vec![("type", text("array")), ("prefixItems", self.each(&first, span))],
            "record" => {
                vec![("type", text("object")), ("additionalProperties", self.convert(&arguments.last()?.value).json)]
            }
            "union" | "discriminatedUnion" => {
                let members = arguments.get(usize::from(kind != "union"))?;
                vec![("anyOf", self.each(&members.value, span))]
            }
            "object" | "strictObject" | "looseObject" => return Some(self.object(&first, span)),
            "preprocess" => return Some(self.convert(&arguments.get(1)?.value).json),
            _ => return None,
        };
        Some(self.record(fields, span))
    }

    fn modified(
        &mut self,
        mut schema: Schema<'a>,
        method: &str,
        arguments: &[Item<'a>],
        span: Span,
    ) -> Option<Schema<'a>> {
        let first = arguments.first().map_or(Value::Undefined, |first| first.value);
        if schema.json.object().is_none() && matches!(method, "describe" | "meta") {
            let described = self.evaluator.allocate(Kind::Plain, span);
            self.evaluator.copy_properties(described, &schema.json, span);
            schema.json = Value::Object(described);
        }
        let id = schema.json.object()?;
        let kind = self.evaluator.get(&schema.json, "type", span).exact().unwrap_or_default().into_owned();
        let bound = |number: &'static str, string: &'static str, array: &'static str| match kind.as_str() {
            "string" => string,
            "array" => array,
            _ => number,
        };
        let (least, most) = (bound("minimum", "minLength", "minItems"), bound("maximum", "maxLength", "maxItems"));
        schema.is_optional |= matches!(method, "optional" | "nullish" | "default" | "prefault" | "catch");
        let fields = match method {
            "describe" => vec![("description", first)],
            "default" | "prefault" if !self.evaluator.is_callable(&first) => vec![("default", first)],
            "min" | "gte" | "minimum" | "minLength" => vec![(least, first)],
            "max" | "lte" | "maximum" | "maxLength" => vec![(most, first)],
            "length" => vec![(least, first), (most, first)],
            "nonempty" => vec![(least, Value::from(1.0))],
            "gt" => vec![("exclusiveMinimum", first)],
            "lt" => vec![("exclusiveMaximum", first)],
            "positive" => vec![("exclusiveMinimum", Value::from(0.0))],
            "nonnegative" => vec![("minimum", Value::from(0.0))],
            "multipleOf" => vec![("multipleOf", first)],
            "int" => vec![("type", self.evaluator.arena.text("integer", span))],
            "regex" => vec![("pattern", self.evaluator.get(&first, "source", span))],
            "email" | "uuid" | "url" | "date" | "datetime" => {
                vec![("format", self.evaluator.arena.text(format_of(method), span))]
            }
            "strict" => vec![("additionalProperties", Value::False)],
            // `zod/mini` writes `.check(z.describe("…"))` for `.describe("…")`.
            "check" | "with" => {
                for check in arguments.iter().filter_map(|it| it.value.unknown()).filter(|it| is_zod(it)) {
                    if let Origin::Call { callee, arguments } = check.origin() {
                        let method = callee.unknown()?.name()?;
                        let span = arguments.first().map_or(span, |first| first.span);
                        schema = self.modified(schema, method, arguments, span)?;
                    }
                }
                return Some(schema);
            }
            "meta" | "openapi" => {
                self.evaluator.copy_properties(id, &first, span);
                Vec::new()
            }
            "nullable" | "nullish" | "or" => {
                let other = if method == "or" {
                    self.convert(&first).json
                } else {
                    self.record(vec![("type", self.evaluator.arena.text("null", span))], span)
                };
                let description = self.evaluator.slot(id, "description", span);
                self.evaluator.retain_properties(id, |key| key != "description");
                let members = self.evaluator.array_of([schema.json, other], span);
                schema.json = self.evaluator.record([Slot::new("anyOf", members, span), description], span);
                Vec::new()
            }
            "array" => {
                let json =
                    self.record(vec![("type", self.evaluator.arena.text("array", span)), ("items", schema.json)], span);
                return Some(Schema { json, is_optional: false });
            }
            "extend" | "safeExtend" | "merge" | "and" | "pick" | "omit" | "partial" | "required" => {
                self.reshape(id, method, &first, span)?;
                Vec::new()
            }
            // Refinements and transforms do not change what the agent is told.
            _ => Vec::new(),
        };
        fields.into_iter().for_each(|(key, value)| self.evaluator.define(id, Slot::new(key, value, span)));
        Some(schema)
    }

    fn reshape(&mut self, id: ObjectId, method: &str, argument: &Value<'a>, span: Span) -> Option<()> {
        let json = Value::Object(id);
        let properties = self.evaluator.get(&json, "properties", span).object()?;
        let mut required = self.required(&json);
        let named: Vec<String> = self.evaluator.slots(argument).into_iter().map(|slot| slot.key.into()).collect();
        let is_named = |key: &str| named.iter().any(|name| name == key);
        let has_name = |item: &Item| item.value.exact().is_some_and(|key| is_named(&key));
        match method {
            "pick" | "omit" => {
                self.evaluator.retain_properties(properties, |key| is_named(key) == (method == "pick"));
                required.retain(|item| has_name(item) == (method == "pick"));
            }
            "partial" => required.retain(|item| !named.is_empty() && !has_name(item)),
            "required" => {
                let keys = self.evaluator.slots(&Value::Object(properties));
                required = keys
                    .iter()
                    .map(|slot| Item::one(self.evaluator.arena.text(slot.key, slot.key_span), slot.key_span))
                    .collect();
            }
            _ => {
                let added =
                    if method.ends_with("xtend") { self.object(argument, span) } else { self.convert(argument).json };
                let added_properties = self.evaluator.get(&added, "properties", span);
                self.evaluator.copy_properties(properties, &added_properties, span);
                let replaced = self.evaluator.slots(&added_properties);
                required
                    .retain(|item| !replaced.iter().any(|slot| item.value.exact().is_some_and(|key| slot.key == key)));
                required.extend(self.required(&added));
            }
        }
        let required = if required.is_empty() { Value::Undefined } else { self.evaluator.array(required, span) };
        self.evaluator.define(id, Slot::new("required", required, span));
        Some(())
    }

    fn required(&mut self, json: &Value<'a>) -> Vec<Item<'a>> {
        let Some(id) = json.object() else { return Vec::new() };
        let list = self.evaluator.slot(id, "required", self.evaluator.object(id).span);
        self.evaluator.items(&list.value, list.span)
    }

    fn object(&mut self, shape: &Value<'a>, span: Span) -> Value<'a> {
        let (properties, mut required) = (self.evaluator.allocate(Kind::Plain, span), Vec::new());
        let rest = self.evaluator.rest_of(shape);
        // `z.object({ ...other.shape })`
        if let Some((other, "shape")) = rest.as_ref().and_then(Unknown::member) {
            let other = self.convert(other).json;
            let inherited = self.evaluator.get(&other, "properties", span);
            self.evaluator.copy_properties(properties, &inherited, span);
            required = self.required(&other);
        } else {
            self.evaluator.leave_open(properties, rest);
        }
        for slot in self.evaluator.slots(shape) {
            let Schema { json, is_optional } = self.convert(&slot.value);
            if self.evaluator.object(properties).properties.contains_key(slot.key) {
                required.retain(|item| item.value.exact().is_none_or(|key| slot.key != key));
            }
            required.extend(
                (!is_optional).then(|| Item::one(self.evaluator.arena.text(slot.key, slot.key_span), slot.key_span)),
            );
            self.evaluator.define(properties, Slot { value: json, ..slot });
        }
        let required = if required.is_empty() { Value::Undefined } else { self.evaluator.array(required, span) };
        self.record(
            vec![
                ("type", self.evaluator.arena.text("object", span)),
                ("properties", Value::Object(properties)),
                ("required", required),
            ],
            span,
        )
    }

    fn each(&mut self, schemas: &Value<'a>, span: Span) -> Value<'a> {
        let items = self.evaluator.items(schemas, span);
        let converted = items.iter().map(|item| item.with(self.convert(&item.value).json)).collect();
        self.evaluator.array(converted, span)
    }

    fn record(&mut self, fields: Vec<(&'a str, Value<'a>)>, span: Span) -> Value<'a> {
        self.evaluator.record(fields.into_iter().map(|(key, value)| Slot::new(key, value, span)), span)
    }
}

fn format_of(method: &str) -> &str {
    match method {
        "url" => "uri",
        "datetime" => "date-time",
        other => other,
    }
}
