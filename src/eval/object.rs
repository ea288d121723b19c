//! Objects on the heap, and reading and writing their properties.

use std::rc::Rc;
use std::sync::Arc;

use super::names::{NameMap, Sought};
use super::scope::ScopeId;
use super::{ANY_ELEMENT, Cell, Doubt, Evaluator, Item, Origin, Presence, Reason, Unknown, Value};
use crate::model::Span;
use crate::syntax::ir::{self, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub(super) u32);

#[derive(Debug)]
pub struct Object {
    pub kind: Kind,
    pub span: Span,
    pub properties: NameMap<Property>,
    /// Where properties that are not listed may come from.
    pub rest: Option<Unknown>,
    pub(super) prototype: Option<ObjectId>,
    pub(super) born: u32,
    pub(super) was_called: bool,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Plain,
    Array(Vec<Item>),
    Set(Vec<Item>),
    /// Each key with its value.
    Map(Vec<(Value, Item)>),
    Function(Arc<ir::Function>, ScopeId),
    Class {
        class: Arc<ir::Class>,
        scope: ScopeId,
        instance: Option<ObjectId>,
    },
    Bound(Rc<Bound>),
    RegExp(Arc<ir::RegExp>),
    /// The exports of the loaded module with this index.
    Namespace(usize),
    /// Its attributes and children are evaluated on request.
    Element(Arc<ir::Element>, ScopeId),
}

#[derive(Debug)]
pub struct Bound {
    pub target: Value,
    pub this: Value,
    pub arguments: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct Property {
    pub(super) cell: Cell,
    pub key_span: Span,
    pub value_span: Span,
    pub(super) is_getter: bool,
}

/// A property with its value.
#[derive(Clone, Debug)]
pub struct Slot {
    pub key: Name,
    pub key_span: Span,
    pub value: Value,
    pub span: Span,
}

impl Slot {
    pub fn new(key: &str, value: Value, span: Span) -> Self {
        Self { key: key.into(), key_span: span, value, span }
    }
}

impl Kind {
    pub fn is_callable(&self) -> bool {
        matches!(self, Kind::Function(..) | Kind::Class { .. } | Kind::Bound(_))
    }
}

impl Evaluator<'_> {
    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.0 as usize]
    }

    pub fn object_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id.0 as usize]
    }

    pub fn kind(&self, value: &Value) -> Option<&Kind> {
        value.object().map(|id| &self.object(id).kind)
    }

    pub fn is_callable(&self, value: &Value) -> bool {
        self.kind(value).is_some_and(Kind::is_callable)
    }

    pub fn allocate(&mut self, kind: Kind, span: Span) -> ObjectId {
        if let Kind::Function(_, scope) | Kind::Class { scope, .. } | Kind::Element(_, scope) = kind {
            self.capture(scope);
        }
        let (born, properties) = (self.next_time(), NameMap::default());
        self.objects.push(Object { kind, span, properties, rest: None, prototype: None, born, was_called: false });
        ObjectId(self.objects.len() as u32 - 1)
    }

    pub fn array(&mut self, items: Vec<Item>, span: Span) -> Value {
        if !self.spend(items.len()) {
            return Value::opaque(Reason::Limit, span);
        }
        Value::Object(self.allocate(Kind::Array(items), span))
    }

    pub fn array_of(&mut self, values: impl IntoIterator<Item = Value>, span: Span) -> Value {
        self.array(values.into_iter().map(|value| Item::one(value, span)).collect(), span)
    }

    pub fn record(&mut self, slots: impl IntoIterator<Item = Slot>, span: Span) -> Value {
        let id = self.allocate(Kind::Plain, span);
        slots.into_iter().for_each(|slot| self.define(id, slot));
        Value::Object(id)
    }

    pub fn define(&mut self, id: ObjectId, slot: Slot) {
        let object = self.object(id);
        let cell = self.written(|| object.properties.get(&slot.key).map(|old| &old.cell), object.born, slot.value);
        let property = Property { cell, key_span: slot.key_span, value_span: slot.span, is_getter: false };
        self.object_mut(id).properties.insert(&slot.key, property);
    }

    /// Defines a property whose value is the result of calling `slot.value`.
    pub fn define_getter(&mut self, id: ObjectId, slot: Slot) {
        let getter =
            Property { cell: Cell::new(slot.value), key_span: slot.key_span, value_span: slot.span, is_getter: true };
        self.object_mut(id).properties.insert(&slot.key, getter);
    }

    pub fn get(&mut self, base: &Value, key: &str, span: Span) -> Value {
        let host = self.host;
        let member = |base: Value| {
            if let Some(Origin::Supplied(tag)) = base.unknown().map(Unknown::origin) {
                host.read(tag, key, span);
            }
            Value::from_origin(Origin::Member { base, key: key.into() }, span)
        };
        match base {
            Value::Object(id) => self.property(*id, key, span).0,
            Value::Unknown(unknown) if is_global_object(unknown) => self.global(key, span),
            Value::String(string)
                if key == "length"
                    && let Some(text) = string.exact() =>
            {
                Value::Number(text.encode_utf16().count() as f64)
            }
            Value::String(_) if let Ok(index) = key.parse::<f64>() => {
                self.call_method(base, "at", &[Item::one(Value::Number(index), span)], span)
            }
            Value::Either(either) => {
                // The unknown options stay together, so that a call sees all the receivers that it may have.
                let is_opaque = |option: &&Value| option.unknown().is_some_and(|unknown| !is_global_object(unknown));
                let known = either.options.iter().filter(|it| !is_opaque(it)).map(|it| self.get(it, key, span));
                let opaque = either.options.iter().filter(is_opaque);
                let together = opaque.clone().take(1).map(|_| member(Value::either(opaque.clone().cloned(), None)));
                Value::either(known.chain(together), either.condition.clone())
            }
            Value::Unknown(_) => member(base.clone()),
            Value::String(_) if key == "length" => member(base.clone()),
            _ => Value::Undefined,
        }
    }

    /// The property `key`. One that is not there is `undefined` or unknown, and is placed at `span`.
    pub fn slot(&mut self, id: ObjectId, key: &str, span: Span) -> Slot {
        let (value, key_span, span) = self.property(id, key, span);
        Slot { key: key.into(), key_span, value, span }
    }

    /// The value, and where its key and itself are written.
    fn property(&mut self, id: ObjectId, key: &str, span: Span) -> (Value, Span, Span) {
        let (sought, mut rest, mut holder) = (Sought::from(key), None, Some(id));
        while let Some(object) = holder.map(|id| self.object(id)) {
            if let Some(&Property { ref cell, key_span, value_span, is_getter }) = object.properties.find(sought) {
                let value = self.read_cell(cell);
                let value = if is_getter { self.call(&value, &Value::Object(id), &[], value_span) } else { value };
                return (value, key_span, value_span);
            }
            rest = rest.or(object.rest.as_ref());
            holder = object.prototype;
        }
        let rest = rest.cloned();
        let value = self.intrinsic(id, key, span).or_else(|| rest.map(|rest| self.get(&rest.into(), key, span)));
        (value.unwrap_or(Value::Undefined), span, span)
    }

    fn intrinsic(&mut self, id: ObjectId, key: &str, span: Span) -> Option<Value> {
        Some(match (&self.object(id).kind, key) {
            (Kind::Array(items), "length") | (Kind::Set(items), "size") => count(items.iter()),
            (Kind::Map(entries), "size") => count(entries.iter().map(|(_, item)| item)),
            (Kind::Array(items), _) if let Ok(index) = key.parse::<usize>() => item_at(items, index),
            (Kind::Namespace(module), _) => return self.export(*module, key, span),
            (Kind::Function(function, _), "name") => Value::text(function.name.as_deref().unwrap_or_default(), span),
            (Kind::Class { class, .. }, "name") => Value::text(class.name.as_deref().unwrap_or_default(), span),
            (Kind::RegExp(regexp), "source") => Value::text(&regexp.source, span),
            (Kind::Function(..), "prototype") => {
                let prototype = self.record([], span);
                let property =
                    Property { cell: Cell::new(prototype.clone()), key_span: span, value_span: span, is_getter: false };
                self.object_mut(id).properties.insert(key, property);
                prototype
            }
            (Kind::Plain, _) => return None,
            _ => Value::from_origin(Origin::Member { base: Value::Object(id), key: key.into() }, span),
        })
    }

    /// `base[key]` for a key that may be unknown.
    pub(super) fn get_computed(&mut self, base: &Value, key: &Value, span: Span) -> Value {
        // The host is told of reads, and the fallback in `input[key || "text"]` may never be one.
        let is_watched = base.unknown().is_some_and(|it| matches!(it.origin(), Origin::Supplied(_)));
        if is_watched && key.options().iter().any(|it| it.unknown().is_some()) {
            return self.get(base, ANY_ELEMENT, span);
        }
        key.map(|key| match (self.property_key(key, span), self.kind(base)) {
            (Some(key), _) => self.get(base, &key, span),
            (None, Some(Kind::Array(items))) if !items.is_empty() => {
                Value::either(items.iter().map(|item| item.value.clone()), Some(key.as_cause(span)))
            }
            (None, Some(_)) => {
                let values: Vec<Value> = self.slots(base).into_iter().map(|slot| slot.value).collect();
                let other = values.len() < 2 || base.object().is_some_and(|id| self.object(id).rest.is_some());
                let other = other.then(|| Value::derived([key.clone()], span));
                Value::either(values.into_iter().chain(other).chain([Value::Undefined]), Some(key.as_cause(span)))
            }
            (None, None) => self.get(&base.as_cause(span).into(), ANY_ELEMENT, span),
        })
    }

    pub(super) fn property_key(&mut self, key: &Value, span: Span) -> Option<Name> {
        self.string_of(key, span).exact().map(Name::from)
    }

    pub fn set(&mut self, base: &Value, slot: Slot) {
        let base = base.present();
        let doubt = (base.options().len() > 1).then(|| Doubt::Open(base.as_cause(slot.span)));
        for target in base.options() {
            let is_stored = self.host.assign(self, target, &slot);
            self.within(doubt.clone(), |this| match target {
                _ if !is_stored => {}
                Value::Object(id) => this.set_own(*id, slot.clone()),
                Value::Unknown(unknown) if is_global_object(unknown) => this.set_global(slot.clone()),
                _ => {}
            });
        }
    }

    fn set_own(&mut self, id: ObjectId, slot: Slot) {
        let presence = self.presence_since(self.object(id).born);
        let Kind::Array(items) = &mut self.object_mut(id).kind else { return self.define(id, slot) };
        match (slot.key.parse::<usize>(), slot.value.number()) {
            (Ok(index), _) if let Some(item) = items.get_mut(index) => {
                let old = presence.cause().map(|_| item.value.clone());
                item.value = Value::either(old.into_iter().chain([slot.value]), presence.cause().cloned());
            }
            (Ok(index), _) => {
                if index > items.len() {
                    let skipped = Presence::Many(Value::Undefined.as_cause(slot.span));
                    items.push(Item::one(Value::Undefined, slot.span).under(&skipped));
                }
                items.push(Item::one(slot.value, slot.span).under(&presence));
            }
            (_, Some(length)) if slot.key == "length" && presence.cause().is_none() => items.truncate(length as usize),
            _ => self.define(id, slot),
        }
    }

    /// `base[key] = value` for an unknown key.
    pub(super) fn set_somewhere(&mut self, base: &Value, key: &Value, value: Item) {
        for id in base.options().iter().filter_map(Value::object) {
            let cause = Unknown::new(Origin::Derived(vec![key.clone(), value.value.clone()]), value.span);
            match self.object_mut(id) {
                Object { kind: Kind::Array(items), .. } => items.push(value.clone().under(&Presence::Many(cause))),
                object => object.rest = Some(cause),
            }
        }
    }

    pub(super) fn delete(&mut self, base: &Value, key: &str, span: Span) {
        let Some(id) = base.object().filter(|&id| self.object(id).properties.contains_key(key)) else { return };
        match self.presence_since(self.object(id).born) {
            Presence::One => self.object_mut(id).properties.retain(|other| other != key),
            _ => self.define(id, Slot::new(key, Value::Undefined, span)),
        }
    }

    /// The own properties of an object, in JavaScript's order.
    pub fn slots(&mut self, value: &Value) -> Vec<Slot> {
        let Some(id) = value.object() else { return Vec::new() };
        let object = self.object(id);
        let span = object.span;
        let mut keys: Vec<Name> = match &object.kind {
            Kind::Array(items) => (0..items.len()).map(|index| index.to_string().into()).collect(),
            Kind::Namespace(module) => self.export_names(*module),
            _ => object.properties.keys().cloned().collect(),
        };
        keys.sort_by_key(|key| key.parse::<u32>().ok().filter(|index| index.to_string() == *key).unwrap_or(u32::MAX));
        self.spend(keys.len());
        keys.iter().map(|key| self.slot(id, key, span)).collect()
    }

    /// `{...source}` into `target`.
    pub fn copy_properties(&mut self, target: ObjectId, source: &Value, span: Span) {
        let doubt = (source.options().len() > 1).then(|| Doubt::Open(source.as_cause(span)));
        for option in source.options() {
            let rest = match option {
                Value::String(text) if text.known_length() > 0 => Some(option.as_cause(span)),
                _ => option.object().and_then(|id| self.object(id).rest.clone()).or(option.unknown().cloned()),
            };
            if rest.is_some() {
                self.object_mut(target).rest = rest;
            }
            let slots = self.slots(option);
            self.object_mut(target).properties.reserve(slots.len());
            self.within(doubt.clone(), |this| slots.into_iter().for_each(|slot| this.define(target, slot)));
        }
    }

    /// What iterating over the value gives.
    pub fn items(&mut self, value: &Value, span: Span) -> Vec<Item> {
        let items = match (value, self.kind(value)) {
            (_, Some(Kind::Array(items) | Kind::Set(items))) => items.clone(),
            (_, Some(Kind::Map(entries))) => {
                let entries = entries.clone();
                let pair = |(key, item): (Value, Item)| item.with(self.array_of([key, item.value.clone()], item.span));
                entries.into_iter().map(pair).collect()
            }
            (Value::Undefined | Value::Null | Value::Bool(_), _) => Vec::new(),
            (Value::String(_), _) if let Some(text) = value.exact().filter(|text| text.len() < 1 << 16) => {
                text.chars().map(|c| Item::one(Value::text(c.encode_utf8(&mut [0; 4]), span), span)).collect()
            }
            (Value::Either(either), _) => {
                let presence = Presence::Maybe(value.as_cause(span));
                let mut items: Vec<Item> = Vec::new();
                for option in &either.options {
                    let earlier = items.len();
                    for item in self.items(option, span) {
                        if !items[..earlier.min(256)].iter().any(|seen| seen.value.is_same(&item.value)) {
                            items.push(item.under(&presence));
                        }
                    }
                }
                items
            }
            _ => {
                let list = value.as_cause(span);
                vec![Item {
                    value: self.get(&list.clone().into(), ANY_ELEMENT, span),
                    span,
                    presence: Presence::Many(list),
                }]
            }
        };
        self.spend(items.len());
        items
    }
}

fn is_global_object(unknown: &Unknown) -> bool {
    matches!(unknown.global(), Some("window" | "globalThis" | "self" | "global" | "unsafeWindow"))
}

fn count<'i>(items: impl Iterator<Item = &'i Item>) -> Value {
    let (mut least, mut most, mut condition, mut more) = (0, 0, None, None);
    for item in items {
        least += usize::from(item.is_certain());
        most += 1;
        condition = item.presence.cause().or(condition);
        if let Presence::Many(list) = &item.presence {
            more = Some(list.derived());
        }
    }
    // Of many counts, the ends are enough to loop over the list and to know that its length is in doubt.
    let counts =
        (least..=most).rev().filter(|&count| count < least + 6 || count == most).map(|it| Value::Number(it as f64));
    Value::either(counts.chain(more), condition.cloned())
}

/// The element at `index`, or else any of those that an absent element before it would move there.
pub(super) fn item_at(items: &[Item], index: usize) -> Value {
    let reached = &items[..items.len().min(index.saturating_add(1))];
    let here = items.get(index).map_or(Value::Undefined, |item| item.value.clone());
    match reached.iter().find_map(|item| item.presence.cause().map(|cause| (item, cause))) {
        Some((Item { value, presence: Presence::Many(_), .. }, cause)) => {
            Value::either([here, value.clone(), Value::Undefined], Some(cause.clone()))
        }
        Some((_, cause)) => Value::either([here, Value::Undefined], Some(cause.clone())),
        None => here,
    }
}
