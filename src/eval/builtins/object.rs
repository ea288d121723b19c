//! `Object`, `Reflect` and `JSON`.

use super::Arguments;
use crate::eval::budget::Work;
use crate::eval::{Evaluator, Item, Kind, Presence, Reason, Slot, Value};
use crate::model::Span;

impl<'a> Evaluator<'a> {
    pub(super) fn object_function(&mut self, function: &str, arguments: Arguments<'_, 'a>) -> Option<Value<'a>> {
        let (span, first) = (arguments.span, arguments.value(0));
        Some(match function {
            "freeze" | "seal" | "preventExtensions" => first,
            "keys" | "ownKeys" | "getOwnPropertyNames" => self.keys(&first, span),
            "values" => {
                let values = self.entries(&first, span).into_iter().map(|(_, item)| item).collect();
                self.array(values, span)
            }
            "entries" => {
                let entries = self.entries(&first, span);
                let map = self.allocate(Kind::Map(entries), span);
                let pairs = self.items(&Value::Object(map), span);
                self.array(pairs, span)
            }
            "fromEntries" => self.object_from_entries(&first, span),
            "assign" => {
                for source in arguments.all.iter().skip(1) {
                    match first.object() {
                        Some(target) => {
                            self.as_often_as(&source.presence, |it| it.copy_properties(target, &source.value, span))
                        }
                        None => {
                            self.slots(&source.value).into_iter().for_each(|slot| self.set(&first, slot));
                            self.rest_of(&source.value).into_iter().for_each(|rest| self.hand_over(&first, rest));
                        }
                    }
                }
                first
            }
            "create" => {
                let id = self.allocate(Kind::Plain, span);
                self.object_mut(id).prototype = first.object();
                self.object_mut(id).rest = first.unknown().copied();
                Value::Object(id)
            }
            "defineProperty" => {
                self.define_property(&first, arguments.value(1), arguments.item(2));
                first
            }
            "defineProperties" => {
                self.entries(&arguments.value(1), span)
                    .into_iter()
                    .for_each(|(key, it)| self.define_property(&first, key, it));
                first
            }
            "set" => {
                self.set_computed(&first, arguments.value(1), arguments.item(2));
                Value::True
            }
            "deleteProperty" => {
                let key = self.key_of(arguments.value(1), span);
                self.delete(&first, key.map(|(key, _)| key), span);
                Value::True
            }
            "construct" => {
                let spread = self.items(&arguments.value(1), span);
                self.construct(first.object()?, &spread, span)
            }
            "setPrototypeOf" => {
                match first.object().zip(arguments.value(1).object()) {
                    Some((id, prototype)) if prototype.0 < id.0 => self.object_mut(id).prototype = Some(prototype),
                    _ => self.hand_over(&first, arguments.value(1).as_cause(self.arena, span)),
                }
                first
            }
            "apply" => {
                let spread = self.items(&arguments.value(2), span);
                self.call(&first, &arguments.value(1), &spread, span)
            }
            "get" => self.get_computed(&first, &arguments.value(1), span),
            "has" => self.has_property(&first, self.arena.keep_text(arguments.value(1).exact()?), span),
            "hasOwn" => self.has_own_property(&first, self.arena.keep_text(arguments.value(1).exact()?), span),
            _ => return None,
        })
    }

    fn define_property(&mut self, object: &Value<'a>, key: Value<'a>, descriptor: Item<'a>) {
        let span = descriptor.span;
        let (getter, value) = (self.get(&descriptor.value, "get", span), self.get(&descriptor.value, "value", span));
        match (getter, value, object.object().zip(key.exact())) {
            (Value::Undefined, Value::Undefined, _) => {}
            (Value::Undefined, ..) => {
                self.as_often_as(&descriptor.presence, |it| it.set_computed(object, key, descriptor.with(value)))
            }
            (Value::Object(_), _, Some((id, key))) if self.presence_since(self.object(id).born).cause().is_none() => {
                self.define_getter(id, Slot::new(self.arena.keep_text(key), getter, span))
            }
            _ => {
                let value = self.call(&getter, object, &[], span);
                self.set_computed(object, key, descriptor.with(value));
            }
        }
    }

    /// `object[key] = value`.
    pub fn set_computed(&mut self, object: &Value<'a>, key: Value<'a>, value: Item<'a>) {
        match self.key_of(key, value.span) {
            Ok((key, key_span)) => self.set(object, Slot { key, key_span, value: value.value, span: value.span }),
            Err(key) => self.set_somewhere(object, &key, value),
        }
    }

    /// Each key, as a string, with its value.
    pub fn entries(&mut self, value: &Value<'a>, span: Span) -> Vec<(Value<'a>, Item<'a>)> {
        let shared =
            if value.options().len() > 1 { Presence::Maybe(value.as_cause(self.arena, span)) } else { Presence::One };
        let mut entries = Vec::new();
        for option in value.options() {
            for slot in self.slots(option) {
                // A property that a branch added is `undefined` on the other path.
                let is_optional = slot.value.options().len() > 1 && slot.value.options().iter().any(Value::is_nullish);
                let item = match is_optional {
                    true => Item {
                        value: slot.value.present(),
                        span: slot.span,
                        presence: Presence::Maybe(slot.value.as_cause(self.arena, span)),
                    },
                    false => Item::one(slot.value, slot.span),
                };
                entries.push((self.arena.text(slot.key, slot.key_span), item.under(&shared)));
            }
            if let Some(rest) = self.rest_of(option) {
                entries.extend(self.items(&rest.into(), span).into_iter().map(|item| (rest.derived(self.arena), item)));
            }
        }
        entries
    }

    fn object_from_entries(&mut self, entries: &Value<'a>, span: Span) -> Value<'a> {
        let id = self.allocate(Kind::Plain, span);
        for entry in self.items(entries, span) {
            let (key, value) = (self.get(&entry.value, "0", entry.span), self.get(&entry.value, "1", entry.span));
            match self.key_of(key, entry.span) {
                Ok((key, key_span)) => {
                    self.as_often_as(&entry.presence, |it| {
                        it.define(id, Slot { key, key_span, value, span: entry.span })
                    });
                }
                Err(key) => self.set_somewhere(&Value::Object(id), &key, entry.with(value)),
            }
        }
        Value::Object(id)
    }

    pub(super) fn clone_deeply(&mut self, value: &Value<'a>, span: Span) -> Value<'a> {
        let Some(id) = value.object() else { return *value };
        let cloned = self.descend(|this| {
            this.charge(Work::Values(this.bulk(value)));
            let mut kind = this.object(id).kind.clone();
            let mut slots = if matches!(kind, Kind::Plain) { this.slots(value) } else { Vec::new() };
            if let Kind::Array(items) = &mut kind {
                items.iter_mut().for_each(|item| item.value = this.clone_deeply(&item.value, span));
            }
            slots.iter_mut().for_each(|slot| slot.value = this.clone_deeply(&slot.value, span));
            let copy = this.allocate(kind, this.object(id).span);
            this.object_mut(copy).rest = this.object(id).rest;
            slots.into_iter().for_each(|slot| this.define(copy, slot));
            Value::Object(copy)
        });
        cloned.unwrap_or_else(|| self.arena.opaque(Reason::Limit, span))
    }

    pub(super) fn json_function(&mut self, function: &str, arguments: Arguments<'_, 'a>) -> Option<Value<'a>> {
        let (span, first) = (arguments.span, arguments.value(0));
        match (function, &first) {
            (
                "stringify",
                Value::Object(_) | Value::String(_) | Value::Number(_) | Value::False | Value::True | Value::Null,
            ) if arguments.value(1).is_nullish() => {
                let indent = match arguments.value(2) {
                    Value::Undefined | Value::Null => String::new(),
                    Value::Number(width) => " ".repeat(width.get().min(10.0) as usize),
                    other => other.exact()?.chars().take(10).collect(),
                };
                let text = self.stringify(&first, &indent, span);
                if let Value::String(text) = &text {
                    self.memo.stringified = Some((*text, first));
                }
                Some(text)
            }
            ("parse", Value::String(text)) if arguments.all.len() == 1 => match self.memo.stringified {
                Some((last, original)) if last.is_same(text) => Some(self.clone_deeply(&original, span)),
                _ => {
                    let written = text.first_span().unwrap_or(span);
                    Some(self.value_of_json(&serde_json::from_str(&text.exact()?).ok()?, written))
                }
            },
            _ => None,
        }
    }

    pub fn value_of_json(&mut self, json: &serde_json::Value, span: Span) -> Value<'a> {
        match json {
            serde_json::Value::Null => Value::Null,
            serde_json::Value::Bool(value) => Value::from(*value),
            serde_json::Value::Number(number) => Value::from(number.as_f64().unwrap_or(f64::NAN)),
            serde_json::Value::String(text) => self.arena.text(text, span),
            serde_json::Value::Array(items) => {
                let items: Vec<Value> = items.iter().map(|item| self.value_of_json(item, span)).collect();
                self.array_of(items, span)
            }
            serde_json::Value::Object(entries) => {
                let slots: Vec<Slot> = entries
                    .iter()
                    .map(|(key, it)| Slot::new(self.arena.copy_text(key), self.value_of_json(it, span), span))
                    .collect();
                self.record(slots, span)
            }
        }
    }
}
