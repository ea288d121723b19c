//! `Map` and `Set`.

use super::Arguments;
use super::array::any;
use crate::eval::budget::Work;
use crate::eval::interpret::list::make_optional;
use crate::eval::interpret::operator::equals;
use crate::eval::{Evaluator, Item, Kind, ObjectId, Presence, Reason, Value};
use crate::model::Span;

impl<'a> Evaluator<'a> {
    pub(super) fn new_collection(&mut self, is_map: bool, source: &Value<'a>, span: Span) -> Value<'a> {
        let id = self.allocate(if is_map { Kind::Map(Vec::new()) } else { Kind::Set(Vec::new()) }, span);
        for item in self.items(source, span) {
            if !self.has_steps() {
                return self.arena.opaque(Reason::Limit, span);
            }
            let key = if is_map { self.get(&item.value, "0", item.span) } else { item.value };
            let value = if is_map { self.get(&item.value, "1", item.span) } else { key };
            self.insert(id, key, item.with(value));
        }
        Value::Object(id)
    }

    /// The keys and values. A set's keys are its values.
    fn pairs(&mut self, id: ObjectId) -> Vec<(Value<'a>, Item<'a>)> {
        self.note_object_read(id, None);
        let pairs: Vec<_> = match &self.object(id).kind {
            Kind::Map(entries) => entries.clone(),
            Kind::Set(items) => items.iter().map(|item| (item.value, *item)).collect(),
            _ => Vec::new(),
        };
        self.charge(Work::Comparisons(pairs.len()));
        pairs
    }

    fn insert(&mut self, id: ObjectId, key: Value<'a>, item: Item<'a>) {
        self.note_contents_written(id);
        let item = item.under(&self.presence_since(self.object(id).born));
        let (arena, mut compared) = (self.arena, 0);
        let mut is_key = |other: &Value| {
            compared += 1;
            other.is_same(&key)
        };
        match &mut self.object_mut(id).kind {
            Kind::Map(entries) => match entries.iter_mut().find(|(other, _)| is_key(other)) {
                Some((_, old)) if item.is_certain() => *old = item,
                Some((_, old)) => old.value = arena.union([old.value, item.value], item.presence.cause().copied()),
                None => entries.push((key, item)),
            },
            Kind::Set(items) if !items.iter().any(|other| is_key(&other.value)) => items.push(item),
            _ => {}
        }
        self.charge(Work::Comparisons(compared));
    }

    pub(super) fn collection_method(
        &mut self,
        id: ObjectId,
        method: &str,
        arguments: Arguments<'_, 'a>,
    ) -> Option<Value<'a>> {
        let (span, first, this) = (arguments.span, arguments.value(0), Value::Object(id));
        if matches!(method, "set" | "add") {
            self.insert(id, first, arguments.item(usize::from(method == "set")));
            return Some(this);
        }
        let pairs = self.pairs(id);
        let matches = || pairs.iter().map(|(key, item)| (item, equals(key, &first, true)));
        let listed = match method {
            "has" => return any(matches()).map(Value::from),
            "get" => {
                let candidates = matches().filter(|(_, equal)| *equal != Some(false)).map(|(item, _)| item.value);
                let absent = (any(matches()) != Some(true)).then_some(Value::Undefined);
                return Some(self.arena.union(candidates.chain(absent), Some(first.as_cause(self.arena, span))));
            }
            "delete" | "clear" => {
                let verdicts: Vec<_> =
                    matches().map(|(_, equal)| if method == "clear" { Some(true) } else { equal }).collect();
                self.remove(id, &verdicts, span);
                return Some(self.arena.derived([first], span));
            }
            "forEach" => {
                for (key, item) in pairs {
                    let given = [item.value, key, this].map(|value| Item::one(value, item.span));
                    self.as_often_as(&item.presence, |it| it.call(&first, &Value::Undefined, &given, span));
                }
                return Some(Value::Undefined);
            }
            "keys" => pairs.into_iter().map(|(key, item)| item.with(key)).collect(),
            "values" => pairs.into_iter().map(|(_, item)| item).collect(),
            "entries" => self.items(&this, span),
            _ => return None,
        };
        Some(self.array(listed, span))
    }

    /// Removes the entries whose verdict is true, and makes uncertain those optional that may have been removed.
    fn remove(&mut self, id: ObjectId, verdicts: &[Option<bool>], span: Span) {
        self.note_contents_written(id);
        let is_certain = matches!(self.presence_since(self.object(id).born), Presence::One);
        let cause = Value::Undefined.as_cause(self.arena, span);
        let mut verdicts = verdicts.iter();
        let mut keeps = |item: &mut Item<'a>| {
            let verdict = verdicts.next().copied().flatten();
            if verdict != Some(false) {
                make_optional(std::slice::from_mut(item), &cause);
            }
            !(is_certain && verdict == Some(true))
        };
        match &mut self.object_mut(id).kind {
            Kind::Map(entries) => entries.retain_mut(|(_, item)| keeps(item)),
            Kind::Set(items) => items.retain_mut(keeps),
            _ => {}
        }
    }
}
