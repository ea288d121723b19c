//! Objects on the heap, and reading and writing their properties.

use crate::eval::budget::{LONGEST_PROTOTYPE_CHAIN, Work};
use crate::eval::heap::names::{NameMap, Sought};
use crate::eval::interpret::list::{count, elements, item_at, make_optional};
use crate::eval::interpret::scope::ScopeId;
use crate::eval::replay::Location;
use crate::eval::{ANY_ELEMENT, Cell, Condition, Evaluator, Item, Origin, Presence, Reason, Unknown, Value};
use crate::model::Span;
use crate::syntax::ir;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ObjectId(pub(in crate::eval) usize);

pub struct Object<'a> {
    pub kind: Kind<'a>,
    pub span: Span,
    pub properties: NameMap<'a, Property<'a>>,
    /// Where properties that are not listed may come from.
    pub rest: Option<Unknown<'a>>,
    pub(in crate::eval) prototype: Option<ObjectId>,
    pub(in crate::eval) born: u32,
    pub(in crate::eval) was_called: bool,
    /// It is a literal that takes properties from another object.
    pub has_spread: bool,
    /// The watch whose unseen writes reach it.
    pub(in crate::eval) watch: Option<usize>,
}

#[derive(Clone)]
pub enum Kind<'a> {
    Plain,
    Array(Vec<Item<'a>>),
    Set(Vec<Item<'a>>),
    /// Each key with its value.
    Map(Vec<(Value<'a>, Item<'a>)>),
    Function(&'a ir::Function, ScopeId),
    Class {
        class: &'a ir::Class,
        scope: ScopeId,
        instance: Option<ObjectId>,
    },
    Bound(&'a Bound<'a>),
    RegExp(&'a RegExp<'a>),
    /// The exports of the loaded module with this index.
    Namespace(usize),
    /// Its attributes and children are evaluated on request.
    Element(&'a ir::Element, ScopeId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RegExp<'a> {
    pub source: &'a str,
    pub flags: &'a str,
}

#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub target: Value<'a>,
    pub this: Value<'a>,
    pub arguments: &'a [Item<'a>],
}

#[derive(Clone, Copy)]
pub struct Property<'a> {
    pub(in crate::eval) cell: Cell<'a>,
    pub key_span: Span,
    pub value_span: Span,
    pub(in crate::eval) is_getter: bool,
    setter: Option<ObjectId>,
}

impl<'a> Property<'a> {
    fn of(slot: &Slot<'a>, cell: Cell<'a>) -> Self {
        Self { cell, key_span: slot.key_span, value_span: slot.span, is_getter: false, setter: None }
    }
}

/// A property with its value.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub key: &'a str,
    pub key_span: Span,
    pub value: Value<'a>,
    pub span: Span,
}

impl<'a> Slot<'a> {
    pub fn new(key: &'a str, value: Value<'a>, span: Span) -> Self {
        Self { key, key_span: span, value, span }
    }
}

impl Kind<'_> {
    pub fn is_callable(&self) -> bool {
        matches!(self, Kind::Function(..) | Kind::Class { .. } | Kind::Bound(_))
    }
}

impl<'a> Evaluator<'a> {
    pub fn object(&self, id: ObjectId) -> &Object<'a> {
        &self.heap.objects[id.0]
    }

    /// Lets an object have further properties, which `rest` may give it.
    pub fn leave_open(&mut self, id: ObjectId, rest: Option<Unknown<'a>>) {
        self.object_mut(id).rest = rest;
    }

    pub fn retain_properties(&mut self, id: ObjectId, keeps: impl FnMut(&str) -> bool) {
        self.object_mut(id).properties.retain(keeps);
    }

    pub(in crate::eval) fn object_mut(&mut self, id: ObjectId) -> &mut Object<'a> {
        &mut self.heap.objects[id.0]
    }

    pub fn kind(&self, value: &Value<'a>) -> Option<&Kind<'a>> {
        value.object().map(|id| &self.object(id).kind)
    }

    pub fn is_callable(&self, value: &Value<'a>) -> bool {
        self.kind(value).is_some_and(Kind::is_callable)
    }

    pub fn allocate(&mut self, kind: Kind<'a>, span: Span) -> ObjectId {
        if let Kind::Function(_, scope) | Kind::Class { scope, .. } | Kind::Element(_, scope) = kind {
            self.capture(scope);
        }
        let (born, properties) = (self.next_time(), NameMap::default());
        self.heap.objects.push(Object {
            kind,
            span,
            properties,
            rest: None,
            prototype: None,
            born,
            was_called: false,
            has_spread: false,
            watch: None,
        });
        ObjectId(self.heap.objects.len() - 1)
    }

    pub fn array(&mut self, items: Vec<Item<'a>>, span: Span) -> Value<'a> {
        if !self.afford(Work::Values(items.len())) {
            return self.arena.opaque(Reason::Limit, span);
        }
        Value::Object(self.allocate(Kind::Array(items), span))
    }

    pub fn array_of(&mut self, values: impl IntoIterator<Item = Value<'a>>, span: Span) -> Value<'a> {
        self.array(values.into_iter().map(|value| Item::one(value, span)).collect(), span)
    }

    pub fn record(&mut self, slots: impl IntoIterator<Item = Slot<'a>>, span: Span) -> Value<'a> {
        let id = self.allocate(Kind::Plain, span);
        slots.into_iter().for_each(|slot| self.define(id, slot));
        Value::Object(id)
    }

    pub fn define(&mut self, id: ObjectId, slot: Slot<'a>) {
        let object = self.object(id);
        let cell = self.written(|| object.properties.get(slot.key).map(|old| old.cell), object.born, slot.value);
        self.object_mut(id).properties.insert(slot.key, Property::of(&slot, cell));
        self.note_written(Location::Property(id, slot.key), self.object(id).born);
        self.note_contents_written(id);
    }

    pub(in crate::eval) fn note_contents_written(&mut self, id: ObjectId) {
        self.note_written(Location::Contents(id), self.object(id).born);
        self.rearm(id);
    }

    /// Lets a property hold `other` too, on every path.
    pub(in crate::eval) fn add_option(&mut self, id: ObjectId, key: &'a str, other: Value<'a>) {
        let span = other.unknown().map_or(self.object(id).span, Unknown::span);
        let mut holders =
            std::iter::successors(Some(id), |&id| self.object(id).prototype).take(LONGEST_PROTOTYPE_CHAIN);
        let found = holders.find_map(|id| self.object(id).properties.get(key).copied());
        let mut property = found.unwrap_or(Property::of(&Slot::new(key, other, span), Cell::new(Value::Undefined)));
        if !property.is_getter && property.setter.is_none() {
            let (arena, cell) = (self.arena, &mut property.cell);
            cell.value = arena.union([cell.value, other], None);
            cell.within = cell.within.map(|(branch, value)| arena.keep((*branch, arena.union([*value, other], None))));
            self.object_mut(id).properties.insert(key, property);
        }
    }

    /// Defines a property whose value is the result of calling `slot.value`.
    pub fn define_getter(&mut self, id: ObjectId, slot: Slot<'a>) {
        let setter = self.object(id).properties.get(slot.key).and_then(|it| it.setter);
        let getter = Property { is_getter: true, setter, ..Property::of(&slot, Cell::new(slot.value)) };
        self.object_mut(id).properties.insert(slot.key, getter);
    }

    pub(in crate::eval) fn define_setter(&mut self, id: ObjectId, slot: Slot<'a>) {
        let getter = self.object(id).properties.get(slot.key).copied().filter(|it| it.is_getter);
        let property = Property {
            setter: slot.value.object(),
            ..getter.unwrap_or(Property::of(&slot, Cell::new(Value::Undefined)))
        };
        self.object_mut(id).properties.insert(slot.key, property);
    }

    pub fn get(&mut self, base: &Value<'a>, key: &'a str, span: Span) -> Value<'a> {
        let (probe, arena) = (self.schedule.task.probe, self.arena);
        let member = |base: Value<'a>| {
            if let Some((probe, Origin::Supplied(tag))) = probe.zip(base.unknown().map(Unknown::origin)) {
                probe.read(tag, key, span);
            }
            arena.unknown(Origin::Member { base, key }, span)
        };
        match base {
            Value::Object(id) => self.property(*id, key, span).0,
            Value::Unknown(unknown) if is_global_object(unknown) => self.global(key, span),
            Value::String(string)
                if key == "length"
                    && let Some(text) = string.exact() =>
            {
                Value::from(text.encode_utf16().count() as f64)
            }
            Value::String(_) if let Ok(index) = key.parse::<f64>() => {
                self.call_method(base, "at", &[Item::one(Value::from(index), span)], span)
            }
            Value::Union(union) => {
                // The unknown options stay together, so that a call sees all the receivers that it may have.
                let is_opaque = |option: &&Value| option.unknown().is_some_and(|unknown| !is_global_object(unknown));
                let known = union.options.iter().filter(|it| !is_opaque(it)).map(|it| self.get(it, key, span));
                let opaque = union.options.iter().filter(is_opaque);
                let together = opaque.clone().take(1).map(|_| member(arena.union(opaque.clone().copied(), None)));
                arena.union(known.chain(together), union.condition)
            }
            Value::Unknown(_) => member(*base),
            Value::String(_) if key == "length" => member(*base),
            _ => Value::Undefined,
        }
    }

    /// The property `key`. One that is not there is `undefined` or unknown, and is placed at `span`.
    pub fn slot(&mut self, id: ObjectId, key: &'a str, span: Span) -> Slot<'a> {
        let (value, key_span, span) = self.property(id, key, span);
        Slot { key, key_span, value, span }
    }

    /// The value, and where its key and itself are written.
    fn property(&mut self, id: ObjectId, key: &'a str, span: Span) -> (Value<'a>, Span, Span) {
        self.note_object_read(id, Some(key));
        let (sought, mut rest, mut holder, mut links) = (Sought::from(key), None, Some(id), 0);
        while let Some(object) = holder.map(|id| self.object(id)) {
            if let Some(&Property { ref cell, key_span, value_span, is_getter, .. }) = object.properties.find(sought) {
                let value = self.read_cell(cell);
                let value = if self.is_probing() { self.without_unseen_writes(value) } else { value };
                let value = if is_getter { self.call(&value, &Value::Object(id), &[], value_span) } else { value };
                return (value, key_span, value_span);
            }
            (rest, holder, links) = (rest.or(object.rest), object.prototype, links + 1);
            if links > LONGEST_PROTOTYPE_CHAIN {
                return (self.arena.opaque(Reason::Limit, span), span, span);
            }
        }
        let value = self.intrinsic(id, key, span).or_else(|| rest.map(|rest| self.get(&rest.into(), key, span)));
        (value.unwrap_or(Value::Undefined), span, span)
    }

    fn intrinsic(&mut self, id: ObjectId, key: &'a str, span: Span) -> Option<Value<'a>> {
        Some(match (&self.object(id).kind, key) {
            (Kind::Array(items), "length") | (Kind::Set(items), "size") => count(self.arena, items.iter()),
            (Kind::Map(entries), "size") => count(self.arena, entries.iter().map(|(_, item)| item)),
            (Kind::Array(items), _) if let Ok(index) = key.parse::<usize>() => item_at(self.arena, items, index),
            (Kind::Namespace(module), _) => return self.export(*module, key, span),
            (Kind::Function(function, _), "name") => {
                self.arena.text(function.name.as_deref().unwrap_or_default(), span)
            }
            (Kind::Class { class, .. }, "name") => self.arena.text(class.name.as_deref().unwrap_or_default(), span),
            (Kind::RegExp(regexp), "source") => self.arena.text(regexp.source, span),
            (Kind::Function(..), "prototype") => {
                let prototype = self.record([], span);
                let property = Property::of(&Slot::new(key, prototype, span), Cell::new(prototype));
                self.object_mut(id).properties.insert(key, property);
                prototype
            }
            (Kind::Plain, _) => return None,
            _ => self.arena.unknown(Origin::Member { base: Value::Object(id), key }, span),
        })
    }

    /// `base[key]` for a key that may be unknown.
    pub(in crate::eval) fn get_computed(&mut self, base: &Value<'a>, key: &Value<'a>, span: Span) -> Value<'a> {
        // The host is told of reads, and the fallback in `input[key || "text"]` may never be one.
        let is_watched = base.unknown().is_some_and(|it| matches!(it.origin(), Origin::Supplied(_)));
        if is_watched && key.options().iter().any(|it| it.unknown().is_some()) {
            return self.get(base, ANY_ELEMENT, span);
        }
        key.map(|key| match (self.property_key(key, span), self.kind(base)) {
            (Some(key), _) => self.get(base, key, span),
            (None, Some(Kind::Array(items))) if !items.is_empty() => {
                let (length, cause) = (items.len(), key.as_cause(self.arena, span));
                let any = self.arena.union(items.iter().map(|item| item.value), Some(cause));
                self.charge(Work::Scan(length));
                any
            }
            (None, Some(_)) => {
                let values: Vec<Value> = self.slots(base).into_iter().map(|slot| slot.value).collect();
                let other = values.len() < 2 || base.object().is_some_and(|id| self.object(id).rest.is_some());
                let other = other.then(|| self.arena.derived([*key], span));
                self.arena.union(
                    values.into_iter().chain(other).chain([Value::Undefined]),
                    Some(key.as_cause(self.arena, span)),
                )
            }
            (None, None) => self.get(&base.as_cause(self.arena, span).into(), ANY_ELEMENT, span),
        })
    }

    pub(in crate::eval) fn property_key(&mut self, key: &Value<'a>, span: Span) -> Option<&'a str> {
        self.string_of(key, span).exact().map(|key| self.arena.keep_text(key))
    }

    pub fn set(&mut self, base: &Value<'a>, slot: Slot<'a>) {
        let base = base.present();
        let guard = (base.options().len() > 1).then(|| Condition::Open(base.as_cause(self.arena, slot.span)));
        for target in base.options() {
            self.schedule.task.probe.into_iter().for_each(|probe| probe.assign(target, &slot));
            let is_stored = self.is_probing() || self.host.assign(self, target, &slot);
            self.within(guard, |this| match target {
                _ if !is_stored => {}
                Value::Object(id) => this.set_own(*id, slot),
                Value::Unknown(unknown) if is_global_object(unknown) => this.set_global(slot),
                Value::Unknown(element)
                    if slot.key.starts_with("on") && this.modules.follows_writes && !this.is_probing() =>
                {
                    this.give_callbacks_to(*element, &[Item::one(slot.value, slot.span)])
                }
                _ => {}
            });
        }
    }

    fn set_own(&mut self, id: ObjectId, slot: Slot<'a>) {
        let (arena, presence) = (self.arena, self.presence_since(self.object(id).born));
        let mut holders =
            std::iter::successors(Some(id), |&id| self.object(id).prototype).take(LONGEST_PROTOTYPE_CHAIN);
        if let Some(setter) = holders.find_map(|id| self.object(id).properties.get(slot.key)).and_then(|it| it.setter) {
            self.call(&Value::Object(setter), &Value::Object(id), &[Item::one(slot.value, slot.span)], slot.span);
            return;
        }
        self.note_contents_written(id);
        let Kind::Array(items) = &mut self.object_mut(id).kind else { return self.define(id, slot) };
        match (slot.key.parse::<usize>(), slot.value.number()) {
            (Ok(index), _) if let Some(item) = items.get_mut(index) => {
                let old = presence.cause().map(|_| item.value);
                item.value = arena.union(old.into_iter().chain([slot.value]), presence.cause().copied());
            }
            (Ok(index), _) => {
                if index > items.len() {
                    let skipped = Presence::Many(Value::Undefined.as_cause(arena, slot.span));
                    items.push(Item::one(Value::Undefined, slot.span).under(&skipped));
                }
                items.push(Item::one(slot.value, slot.span).under(&presence));
            }
            (_, Some(length)) if slot.key == "length" && presence.cause().is_none() => items.truncate(length as usize),
            _ if slot.key == "length" => {
                make_optional(items, &presence.cause().copied().unwrap_or(slot.value.as_cause(arena, slot.span)))
            }
            _ => self.define(id, slot),
        }
    }

    /// `base[key] = value` for an unknown key.
    pub(in crate::eval) fn set_somewhere(&mut self, base: &Value<'a>, key: &Value<'a>, value: Item<'a>) {
        for id in base.options().iter().filter_map(Value::object) {
            let cause = Unknown::made_from(self.arena, [*key, value.value], value.span);
            match (self.is_probing(), self.object_mut(id)) {
                (_, Object { kind: Kind::Array(items), .. }) => items.push(value.under(&Presence::Many(cause))),
                (true, object) => object.rest = Some(cause),
                _ => self.loosen(id, cause, 0),
            }
            self.note_contents_written(id);
        }
    }

    /// `key` is the error if it is not known.
    pub(in crate::eval) fn delete(&mut self, base: &Value<'a>, key: Result<&'a str, Value<'a>>, span: Span) {
        let guard = (base.present().options().len() > 1).then(|| Condition::Open(base.as_cause(self.arena, span)));
        for id in base.options().iter().filter_map(Value::object) {
            let all = || self.object(id).properties.keys().collect();
            let keys: Vec<&str> = key
                .map_or_else(|_| all(), |key| self.object(id).properties.get(key).map(|_| key).into_iter().collect());
            let guard = key.err().map(|key| Condition::Open(key.as_cause(self.arena, span))).or(guard);
            self.within(guard, |this| {
                for key in &keys {
                    let slot = this.slot(id, key, span);
                    this.define(id, Slot { value: Value::Undefined, ..slot });
                }
                if let Presence::One = this.presence_since(this.object(id).born) {
                    this.object_mut(id).properties.retain(|other| !keys.contains(&other));
                }
            });
        }
    }

    /// The own properties of an object, in JavaScript's order.
    pub fn slots(&mut self, value: &Value<'a>) -> Vec<Slot<'a>> {
        let Some(id) = value.object() else { return Vec::new() };
        self.note_object_read(id, None);
        let object = self.object(id);
        let span = object.span;
        let mut keys: Vec<&str> = match &object.kind {
            Kind::Array(items) => {
                let slots = elements(self.arena, items, span);
                self.charge(Work::Values(slots.len()));
                return slots;
            }
            Kind::Namespace(module) => self.export_names(*module),
            _ => object.properties.keys().collect(),
        };
        if keys.iter().any(|key| key.starts_with(|c: char| c.is_ascii_digit())) {
            keys.sort_by_key(|key| {
                key.parse::<u32>().ok().filter(|index| index.to_string() == *key).unwrap_or(u32::MAX)
            });
        }
        self.charge(Work::Values(keys.len()));
        keys.iter().map(|key| self.slot(id, key, span)).collect()
    }

    /// The unknown that may give a value more properties than its slots.
    pub fn rest_of(&self, value: &Value<'a>) -> Option<Unknown<'a>> {
        value.object().and_then(|id| self.object(id).rest).or(value.unknown().copied())
    }

    /// `{...source}` into `target`. A source that is not known may replace any value but a function.
    pub fn copy_properties(&mut self, target: ObjectId, source: &Value<'a>, span: Span) {
        if let Some(rest) = source.options().iter().find_map(|it| self.rest_of(it)).filter(|_| !self.is_probing()) {
            let replaceable = self.object(target).properties.iter().filter(|(_, it)| !self.is_callable(&it.cell.value));
            for key in replaceable.map(|it| it.0).collect::<Vec<_>>() {
                let other = self.get(&rest.into(), key, span);
                self.add_option(target, key, other);
            }
        }
        self.add_properties(target, source, span);
    }

    /// The same, but what is not known of `source` only adds properties.
    pub fn add_properties(&mut self, target: ObjectId, source: &Value<'a>, span: Span) {
        let guard = (source.options().len() > 1).then(|| Condition::Open(source.as_cause(self.arena, span)));
        for option in source.options() {
            let rest = match option {
                Value::String(text) if text.known_length() > 0 => Some(option.as_cause(self.arena, span)),
                _ => self.rest_of(option),
            };
            if rest.is_some() {
                self.object_mut(target).rest = rest;
            }
            let slots = self.slots(option);
            self.object_mut(target).properties.reserve(slots.len());
            self.within(guard, |this| slots.into_iter().for_each(|slot| this.define(target, slot)));
        }
    }
}

fn is_global_object(unknown: &Unknown) -> bool {
    matches!(unknown.global(), Some("window" | "globalThis" | "self" | "global" | "unsafeWindow"))
}

impl<'a> Object<'a> {
    /// What its own properties hold. No getter is run.
    pub fn values(&self) -> impl Iterator<Item = Value<'a>> {
        self.properties.iter().map(|(_, it)| it.cell.value)
    }
}
