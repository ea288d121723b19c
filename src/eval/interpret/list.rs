//! Lists whose items may be absent, or may each stand for many.

use crate::eval::budget::Work;
use crate::eval::{ANY_ELEMENT, Arena, Evaluator, Item, Kind, Presence, Slot, Value};
use crate::model::Span;

impl<'a> Evaluator<'a> {
    /// What iterating over the value gives.
    pub fn items(&mut self, value: &Value<'a>, span: Span) -> Vec<Item<'a>> {
        value.object().into_iter().for_each(|id| self.note_object_read(id, None));
        let items = match (value, self.kind(value)) {
            (_, Some(Kind::Array(items) | Kind::Set(items))) => items.clone(),
            (_, Some(Kind::Map(entries))) => {
                let entries = entries.clone();
                let pair = |(key, item): (Value<'a>, Item<'a>)| item.with(self.array_of([key, item.value], item.span));
                entries.into_iter().map(pair).collect()
            }
            (Value::Undefined | Value::Null | Value::False | Value::True, _) => Vec::new(),
            (Value::String(_), _)
                if let Some(text) = value.exact().filter(|text| text.len() < 1 << 16 && !self.is_exhausted()) =>
            {
                text.chars().map(|c| Item::one(self.arena.text(c.encode_utf8(&mut [0; 4]), span), span)).collect()
            }
            (Value::Union(union), _) => {
                let presence = Presence::Maybe(value.as_cause(self.arena, span));
                let mut items: Vec<Item> = Vec::new();
                for option in union.options {
                    let compared = items.len().min(256);
                    let more = self.items(option, span);
                    self.charge(Work::Scan(more.len() * compared / 4));
                    for item in more {
                        if !items[..compared].iter().any(|seen| seen.value.is_same(&item.value)) {
                            items.push(item.under(&presence));
                        }
                    }
                }
                items
            }
            _ => {
                let list = value.as_cause(self.arena, span);
                vec![Item { value: self.get(&list.into(), ANY_ELEMENT, span), span, presence: Presence::Many(list) }]
            }
        };
        self.charge(Work::Values(items.len()));
        items
    }
}

pub(in crate::eval) fn count<'a: 'i, 'i>(arena: &'a Arena, items: impl Iterator<Item = &'i Item<'a>>) -> Value<'a> {
    let (mut least, mut most, mut condition, mut more) = (0, 0, None, None);
    for item in items {
        least += usize::from(item.is_certain());
        most += 1;
        condition = item.presence.cause().or(condition);
        if let Presence::Many(list) = &item.presence {
            more = Some(list.derived(arena));
        }
    }
    // Of many counts, the ends are enough to loop over the list and to know that its length is uncertain.
    let counts =
        (least..=most).rev().filter(|&count| count < least + 6 || count == most).map(|it| Value::from(it as f64));
    arena.union(counts.chain(more), condition.copied())
}

pub(in crate::eval) fn elements<'a>(arena: &'a Arena, items: &[Item<'a>], span: Span) -> Vec<Slot<'a>> {
    let certain = items.iter().take_while(|item| item.is_certain()).count();
    let slot = |index: usize| {
        let skipped = index.min(certain);
        Slot::new(arena.keep_text(index.to_string()), item_at(arena, &items[skipped..], index - skipped), span)
    };
    (0..items.len()).map(slot).collect()
}

/// The element at `index`, or else any of those that an absent element before it would move there.
pub(in crate::eval) fn item_at<'a>(arena: &'a Arena, items: &[Item<'a>], index: usize) -> Value<'a> {
    let reached = &items[..items.len().min(index.saturating_add(1))];
    let here = items.get(index).map_or(Value::Undefined, |item| item.value);
    let Some(cause) = reached.iter().find_map(|item| item.presence.cause()) else { return here };
    // Each item that may be absent lets a later one move up, and one that stands for many lets an earlier one move down.
    let (mut least, mut is_repeated) = (0, false);
    let candidates = items.iter().enumerate().map_while(|(position, item)| {
        is_repeated |= matches!(item.presence, Presence::Many(_));
        let candidate = (least <= index).then_some((position >= index || is_repeated).then_some(item.value));
        least += usize::from(item.is_certain());
        candidate
    });
    let candidates: Vec<Value> = candidates.flatten().collect();
    match least > index {
        true => arena.union(candidates, Some(*cause)),
        false => arena.union(candidates.into_iter().chain([Value::Undefined]), Some(*cause)),
    }
}

pub(in crate::eval) fn make_optional<'a>(items: &mut [Item<'a>], cause: &crate::eval::Unknown<'a>) {
    items.iter_mut().filter(|item| item.is_certain()).for_each(|item| item.presence = Presence::Maybe(*cause));
}

/// The items that are left when the first `count` are taken.
pub(in crate::eval) fn items_after<'a>(items: &[Item<'a>], count: usize) -> Vec<Item<'a>> {
    let is_left = |(index, item): &(usize, &Item)| *index >= count || matches!(item.presence, Presence::Many(_));
    items.iter().enumerate().filter(is_left).map(|(_, item)| *item).collect()
}
