//! JavaScript's conversions to strings and numbers.

use smallvec::{SmallVec, smallvec};

use crate::eval::budget::{FREE_ELEMENTS, LONGEST_STRING, MOST_SPELLINGS, Work};
use crate::eval::value::string::Fragment;
use crate::eval::{Arena, Evaluator, Item, Kind, Origin, Part, Reason, Str, Unknown, Value, format_number};
use crate::model::{Field, Span, Text};

type Parts<'a> = SmallVec<[Part<'a>; 8]>;

impl Value<'_> {
    pub fn to_number(self) -> Option<f64> {
        match self {
            Value::Undefined => Some(f64::NAN),
            Value::Null | Value::False => Some(0.0),
            Value::True => Some(1.0),
            Value::Number(number) => Some(number.get()),
            Value::String(text) => match text.exact()?.trim() {
                "" => Some(0.0),
                digits if digits.contains(|c: char| c.is_ascii_alphabetic()) => None,
                digits => Some(digits.parse().unwrap_or(f64::NAN)),
            },
            _ => None,
        }
    }
}

impl<'a> Evaluator<'a> {
    /// `String(value)`. Several options become a hole.
    pub fn string_of(&mut self, value: &Value<'a>, span: Span) -> Str<'a> {
        let text = match (value, self.kind(value)) {
            (Value::String(string), _) => return *string,
            (Value::Undefined, _) => "undefined".to_owned(),
            (Value::Null, _) => "null".to_owned(),
            (Value::False, _) => "false".to_owned(),
            (Value::True, _) => "true".to_owned(),
            (Value::Number(number), _) => format_number(number.get()),
            (Value::BigInt(digits), _) => digits.to_string(),
            (_, Some(Kind::RegExp(regexp))) => format!("/{}/{}", regexp.source, regexp.flags),
            (_, Some(Kind::Array(items))) => {
                let items = items.clone();
                let joined = self.descend(|this| this.join(&items, &self.arena.text(",", span), span));
                return self.string_of(&joined.unwrap_or_else(|| self.arena.opaque(Reason::Limit, span)), span);
            }
            (_, Some(Kind::Plain)) => match self.get(value, "toString", span) {
                Value::Undefined => "[object Object]".to_owned(),
                method => match self.call(&method, value, &[], span) {
                    Value::String(string) => return string,
                    other => return self.arena.string([Part::Hole(other.as_cause(self.arena, span))]),
                },
            },
            _ => return self.arena.string([Part::Hole(value.as_cause(self.arena, span))]),
        };
        self.arena.string([self.arena.part(&text, span)])
    }

    pub(in crate::eval) fn concatenate(&mut self, items: &[Item<'a>], span: Span) -> Value<'a> {
        let mut spellings: SmallVec<[Parts; 1]> = smallvec![Parts::new()];
        let mut condition = None;
        for Item { value, span, .. } in items {
            let options = value.options();
            if options.len() > 1 && spellings.len() * options.len() <= MOST_SPELLINGS {
                condition = condition.or(value.condition().copied());
                let endings: Vec<Str> = options.iter().map(|option| self.string_of(option, *span)).collect();
                let extend = |start: Parts<'a>| {
                    endings.iter().map(move |end| start.iter().chain(end.parts()).copied().collect())
                };
                spellings = spellings.into_iter().flat_map(extend).collect();
            } else {
                let ending = self.string_of(value, *span);
                if !self.afford(Work::Values(ending.parts().len() + ending.known_length() / 1024)) {
                    return self.arena.opaque(Reason::Limit, *span);
                }
                spellings.iter_mut().for_each(|parts| parts.extend(ending.parts().iter().copied()));
            }
        }
        self.arena.union(spellings.into_iter().map(|parts| string_within_limit(self.arena, &parts, span)), condition)
    }

    /// `items.join(separator)`. An item that may be absent is a hole.
    pub(in crate::eval) fn join(&mut self, items: &[Item<'a>], separator: &Value<'a>, span: Span) -> Value<'a> {
        let mut parts = Vec::with_capacity(items.len() * 2);
        let mut is_first = true;
        for item in items {
            if let Some(cause) = item.presence.cause() {
                parts.push(Item::one(self.arena.derived([(*cause).into(), item.value], item.span), item.span));
                continue;
            }
            if !std::mem::take(&mut is_first) {
                parts.push(Item::one(*separator, span));
            }
            let spelt = item.value.map(|it| if it.is_nullish() { self.arena.text("", span) } else { *it });
            // `undefined` also stands for the falsy left side of `&&`, so the uncertainty must not be merged away.
            let is_merged = spelt.options().len() < item.value.options().len();
            parts.push(item.with(if is_merged { self.arena.derived([item.value], item.span) } else { spelt }));
        }
        self.concatenate(&parts, span)
    }

    /// The value as a string field. Of several options, the longest stands for all.
    pub fn text_of(&mut self, value: &Value<'a>, span: Span) -> Field<Text> {
        if self.is_exhausted() && self.bulk(value) > FREE_ELEMENTS {
            return Field::Unknown(self.arena.limit_gap(span));
        }
        let known = value.options().iter().filter(|it| it.unknown().is_none() && !matches!(it, Value::Undefined));
        let strings: Vec<Str> = known.map(|option| self.string_of(option, span)).collect();
        for string in &strings {
            self.charge(Work::Text(2 * string.known_length()));
            self.charge(Work::Kept(string.parts().len()));
        }
        let gap = || value.as_cause(self.arena, span).explain();
        match strings.into_iter().max_by_key(Str::known_length) {
            None if matches!(value, Value::Undefined) => Field::Absent,
            None => Field::Unknown(gap()),
            Some(string) => {
                let is_exact = value.options().len() == 1 && !string.has_holes();
                let gap = (!is_exact).then(|| string.holes().next().map_or_else(gap, |hole| hole.explain()));
                let is_empty = string.known_length() == 0;
                let is_spelt = |known: &&Fragment| is_empty || !known.text.is_empty();
                Field::Known(Text::new(string.fragments().filter(is_spelt).map(Fragment::piece).collect(), span, gap))
            }
        }
    }
}

pub(in crate::eval) fn string_within_limit<'a>(arena: &'a Arena, parts: &[Part<'a>], span: Span) -> Value<'a> {
    let mut room = LONGEST_STRING;
    for (index, part) in parts.iter().enumerate() {
        let Part::Known(known) = part else { continue };
        if known.text.len() > room {
            let last = Part::Known(known.slice(0..known.text.floor_char_boundary(room)));
            let rest = Part::Hole(Unknown::new(arena, Origin::Opaque(Reason::Limit), span));
            return Value::String(arena.string(parts[..index].iter().copied().chain([last, rest])));
        }
        room -= known.text.len();
    }
    Value::String(arena.string_of_parts(parts))
}
