//! A value that is one of several.

use smallvec::SmallVec;

use crate::bloom::BloomFilter;
use crate::eval::budget::{MOST_NUMBERS, MOST_OPTIONS, MOST_UNKNOWNS};
use crate::eval::{Arena, Unknown, Value};

/// Two or more values, one of which is the real one. What is often asked of them all is worked out once.
#[derive(Clone, Copy)]
pub struct Union<'a> {
    pub(in crate::eval) arena: &'a Arena,
    pub options: &'a [Value<'a>],
    /// What decides between them.
    pub condition: Option<Unknown<'a>>,
    pub(in crate::eval) truthiness: Option<bool>,
    pub(in crate::eval) may_be_nullish: bool,
    pub(in crate::eval) history: u8,
}

#[derive(Default)]
struct Gathering<'a> {
    options: SmallVec<[Value<'a>; 16]>,
    seen: BloomFilter<4>,
    unknowns: usize,
    numbers: usize,
}

impl Arena {
    /// One of `values`. No values at all give `undefined`.
    pub fn union<'a>(
        &'a self,
        values: impl IntoIterator<Item = Value<'a>>,
        mut condition: Option<Unknown<'a>>,
    ) -> Value<'a> {
        let mut gathering = Gathering::default();
        for value in values {
            condition = condition.or(value.condition().copied());
            if gathering.options.len() <= MOST_OPTIONS {
                gathering.add(value);
            }
        }
        gathering.finish(self, condition)
    }
}

impl<'a> Gathering<'a> {
    fn add(&mut self, value: Value<'a>) {
        // The options of one value differ from each other already.
        let earlier = self.options.len();
        for &option in value.options() {
            let (is_unknown, print) = (option.unknown().is_some(), option.fingerprint());
            let is_wanted = self.options.len() <= MOST_OPTIONS && (self.unknowns < MOST_UNKNOWNS || !is_unknown);
            if is_wanted && !(self.seen.may_hold(print) && self.options[..earlier].iter().any(|it| it.is_same(&option)))
            {
                self.unknowns += usize::from(is_unknown);
                self.numbers += usize::from(option.number().is_some());
                self.seen.add(print);
                self.options.push(option);
            }
        }
    }

    fn finish(&self, arena: &'a Arena, condition: Option<Unknown<'a>>) -> Value<'a> {
        match (&self.options[..], condition) {
            ([], _) => Value::Undefined,
            ([only], _) => *only,
            (all, Some(condition)) if all.len() > MOST_OPTIONS || self.numbers > MOST_NUMBERS => {
                condition.derived(arena)
            }
            (options @ [first, others @ ..], _) => Value::Union(arena.keep(Union {
                arena,
                options: arena.keep_all(options),
                condition,
                truthiness:
                    first.truthiness().filter(|&truthy| others.iter().all(|it| it.truthiness() == Some(truthy))),
                may_be_nullish: options.iter().any(Value::is_nullish),
                history: options.iter().map(Value::history).fold(condition.map_or(0, |it| it.history()), u8::max),
            })),
        }
    }
}

impl Value<'_> {
    /// Equal for values that are the same.
    fn fingerprint(&self) -> u64 {
        match self {
            Value::Object(id) => id.0 as u64,
            Value::String(text) => text.known_length() as u64,
            Value::Number(number) => number.get() as u64,
            Value::Unknown(unknown) => unknown.fingerprint(),
            _ => u64::MAX,
        }
    }
}
