//! `JSON.stringify`: a value as JSON, with a note of what JSON cannot hold.

use crate::eval::budget::{DEEPEST_JSON, FREE_ELEMENTS, LARGEST_JSON, Work};
use crate::eval::interpret::convert::string_within_limit;
use crate::eval::value::string::Fragment;
use crate::eval::{Arena, Evaluator, Item, Kind, ObjectId, Part, Reason, Unknown, Value, format_number};
use crate::model::{ChangedValue, Entry, Field, Gap, Json, JsonKind, Span};

#[derive(Default)]
pub struct Snapshot {
    pub changed: Vec<ChangedValue>,
    /// What would make `JSON.stringify` throw.
    pub fatal: Option<(Span, &'static str)>,
    ancestors: Vec<ObjectId>,
    pub size: usize,
}

impl Snapshot {
    /// Nothing for a value that JSON leaves out.
    pub fn take<'a>(&mut self, evaluator: &mut Evaluator<'a>, value: &Value<'a>, span: Span) -> Option<Json> {
        self.size += 1;
        evaluator.charge(Work::Values(usize::from(self.size > FREE_ELEMENTS)));
        let kind = match value {
            _ if self.is_full(evaluator) || self.ancestors.len() > DEEPEST_JSON => {
                JsonKind::Unknown(evaluator.arena.limit_gap(span))
            }
            Value::Undefined => return None,
            Value::Null => JsonKind::Null,
            Value::False => JsonKind::Bool(false),
            Value::True => JsonKind::Bool(true),
            Value::Number(number) if number.get().is_finite() => JsonKind::Number(number.get()),
            Value::Number(number) => {
                self.change(span, if number.get().is_nan() { "`NaN`" } else { "`Infinity`" }, "`null`", JsonKind::Null)
            }
            Value::BigInt(_) => self.fail(evaluator.arena, span, "a BigInt"),
            Value::Object(id) => return self.object(evaluator, *id, span),
            Value::Union(union) if !union.options.iter().any(|it| matches!(it, Value::String(_))) => {
                // An optional part is shown as it is when present.
                match value.present() {
                    only @ (Value::Object(_) | Value::Undefined) => return self.take(evaluator, &only, span),
                    // One of the versions that are known is checked.
                    _ if let Some(first) = union.options.iter().find_map(Value::object)
                        && let Some(mut json) = self.object(evaluator, first, span) =>
                    {
                        if let JsonKind::Object(_, gap) | JsonKind::Array(_, gap) = &mut json.kind {
                            *gap = Some(value.as_cause(evaluator.arena, span).explain());
                        }
                        return Some(json);
                    }
                    _ => unknown(evaluator.arena, value, span),
                }
            }
            Value::String(_) | Value::Union(_) | Value::Unknown(_) => match evaluator.text_of(value, span) {
                Field::Known(text) => {
                    self.size += text.value.len() / 64;
                    return Some(Json { span: text.span, kind: JsonKind::String(text) });
                }
                _ => unknown(evaluator.arena, value, span),
            },
        };
        Some(Json { span, kind })
    }

    fn is_full(&self, evaluator: &Evaluator) -> bool {
        self.size > LARGEST_JSON || self.size > FREE_ELEMENTS && !evaluator.has_steps()
    }

    fn object(&mut self, evaluator: &mut Evaluator, id: ObjectId, span: Span) -> Option<Json> {
        if self.ancestors.contains(&id) {
            return Some(Json { span, kind: self.fail(evaluator.arena, span, "a cycle") });
        }
        let (value, own_span) = (Value::Object(id), evaluator.object(id).span);
        let empty = JsonKind::Object(Default::default(), None);
        self.ancestors.push(id);
        let kind = match evaluator.object(id).kind.clone() {
            kind if kind.is_callable() => None,
            Kind::RegExp(_) => Some(self.change(span, "a regular expression", "`{}`", empty)),
            Kind::Set(_) => Some(self.change(span, "a `Set`", "`{}`", empty)),
            Kind::Map(_) => Some(self.change(span, "a `Map`", "`{}`", empty)),
            Kind::Array(items) => Some(self.items(evaluator, &items)),
            _ => match evaluator.get(&value, "toJSON", span) {
                method if evaluator.is_callable(&method) => {
                    let replacement = evaluator.call(&method, &value, &[], span);
                    self.take(evaluator, &replacement, span).map(|json| json.kind)
                }
                _ => Some(self.entries(evaluator, id)),
            },
        };
        self.ancestors.pop();
        kind.map(|kind| Json { span: own_span, kind })
    }

    fn items<'a>(&mut self, evaluator: &mut Evaluator<'a>, items: &[Item<'a>]) -> JsonKind {
        let mut taken = Vec::new();
        for &Item { ref value, span, .. } in items.iter().filter(|item| item.is_certain()) {
            if self.is_full(evaluator) {
                return JsonKind::Array(taken, Some(evaluator.arena.limit_gap(span)));
            }
            let json = self.take(evaluator, value, span);
            taken.push(
                json.unwrap_or_else(|| Json { span, kind: self.change(span, "`undefined`", "`null`", JsonKind::Null) }),
            );
        }
        JsonKind::Array(taken, items.iter().find_map(|item| item.presence.cause()).map(Unknown::explain))
    }

    fn entries(&mut self, evaluator: &mut Evaluator, id: ObjectId) -> JsonKind {
        let gap: Option<Gap> = evaluator.object(id).rest.as_ref().map(|rest| rest.explain());
        let entries = evaluator.slots(&Value::Object(id)).into_iter().filter_map(|slot| {
            let value = self.take(evaluator, &slot.value, slot.span)?;
            Some(Entry { key: slot.key.into(), key_span: slot.key_span, value })
        });
        JsonKind::Object(entries.collect(), gap)
    }

    fn change(&mut self, span: Span, written: &'static str, becomes: &'static str, kind: JsonKind) -> JsonKind {
        self.changed.push(ChangedValue { span, written, becomes });
        kind
    }

    fn fail(&mut self, arena: &Arena, span: Span, cause: &'static str) -> JsonKind {
        self.fatal.get_or_insert((span, cause));
        unknown(arena, &arena.opaque(Reason::NotModelled, span), span)
    }
}

fn unknown<'a>(arena: &'a Arena, value: &Value<'a>, span: Span) -> JsonKind {
    JsonKind::Unknown(value.as_cause(arena, span).explain())
}

impl<'a> Evaluator<'a> {
    /// The JSON text of a value, with a hole for each part that is unknown.
    pub fn stringify(&mut self, value: &Value<'a>, indent: &str, span: Span) -> Value<'a> {
        let mut snapshot = Snapshot::default();
        let Some(json) = snapshot.take(self, value, span) else { return Value::Undefined };
        self.charge(Work::Values(snapshot.size.min(FREE_ELEMENTS)));
        let hole = Part::Hole(Unknown::made_from(self.arena, [*value], span));
        let mut writer = Writer { arena: self.arena, parts: Vec::new(), indent, hole };
        writer.write(&json, 0);
        string_within_limit(self.arena, &writer.parts, span)
    }
}

struct Writer<'w, 'a> {
    arena: &'a Arena,
    parts: Vec<Part<'a>>,
    indent: &'w str,
    hole: Part<'a>,
}

impl Writer<'_, '_> {
    fn write(&mut self, json: &Json, depth: usize) {
        match &json.kind {
            JsonKind::Null => self.push("null", json.span),
            JsonKind::Bool(value) => self.push(&value.to_string(), json.span),
            JsonKind::Number(number) => self.push(&format_number(*number), json.span),
            JsonKind::Unknown(_) => self.parts.push(self.hole),
            JsonKind::String(text) => {
                self.push("\"", json.span);
                for piece in &text.pieces {
                    let escaped = quoted(piece.as_str());
                    match &escaped[1..escaped.len() - 1] {
                        same if same.len() == piece.range.len() => {
                            let literal = self.arena.keep_literal(piece.literal.clone());
                            self.parts.push(Part::Known(Fragment::of(literal, piece.range.clone())));
                        }
                        escaped => self.push(escaped, piece.literal.span),
                    }
                }
                self.parts.extend(text.gap.as_ref().map(|_| self.hole));
                self.push("\"", json.span);
            }
            JsonKind::Array(items, gap) => {
                self.list(["[", "]"], items.iter().map(|item| (None, item)).collect(), gap.is_some(), json.span, depth);
            }
            JsonKind::Object(_, gap) => {
                let entries = json.entries().iter().map(|entry| (Some(entry), &entry.value)).collect();
                self.list(["{", "}"], entries, gap.is_some(), json.span, depth);
            }
        }
    }

    fn list(
        &mut self,
        brackets: [&str; 2],
        members: Vec<(Option<&Entry>, &Json)>,
        has_more: bool,
        span: Span,
        depth: usize,
    ) {
        let (colon, line_break) = if self.indent.is_empty() { (":", "") } else { (": ", "\n") };
        let line = |start: &str, depth| [start, line_break, &self.indent.repeat(depth)].concat();
        let (inner_line, outer_line) = (line(",", depth + 1), line("", depth));
        self.push(brackets[0], span);
        for (index, (entry, value)) in members.iter().enumerate() {
            self.push(&inner_line[usize::from(index == 0)..], value.span);
            if let Some(entry) = entry {
                self.push(&(quoted(&entry.key) + colon), entry.key_span);
            }
            self.write(value, depth + 1);
        }
        if has_more {
            self.parts.extend([self.arena.part(if members.is_empty() { "" } else { "," }, span), self.hole]);
        }
        self.push(&[if members.is_empty() { "" } else { &outer_line }, brackets[1]].concat(), span);
    }

    fn push(&mut self, text: &str, span: Span) {
        self.parts.extend((!text.is_empty()).then(|| self.arena.part(text, span)));
    }
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).expect("any string is JSON")
}
