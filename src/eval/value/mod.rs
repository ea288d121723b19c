//! The values that the evaluator computes with.

pub(super) mod arena;
pub(super) mod string;
mod union;
pub(super) mod unknown;

use smallvec::SmallVec;

use crate::eval::value::union::Union;
use crate::eval::{ObjectId, Str, Unknown};
use crate::model::Span;
use crate::syntax::ir::Name;

/// Every payload is one integer or pointer of the same size, which lets a value travel in two registers.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Undefined,
    Null,
    False,
    True,
    Number(Number),
    BigInt(&'a Name),
    String(Str<'a>),
    Object(ObjectId),
    Union(&'a Union<'a>),
    Unknown(Unknown<'a>),
}

/// The bits of a float.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Number(u64);

impl Number {
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Value::Number(Number(number.to_bits()))
    }
}

impl From<bool> for Value<'_> {
    fn from(holds: bool) -> Self {
        if holds { Value::True } else { Value::False }
    }
}

/// An element of an array, or an argument of a call.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub value: Value<'a>,
    pub span: Span,
    pub presence: Presence<'a>,
}

/// Most calls have few arguments.
pub(in crate::eval) type Items<'a> = SmallVec<[Item<'a>; 2]>;

#[derive(Clone, Copy)]
pub enum Presence<'a> {
    One,
    /// There if this condition allows.
    Maybe(Unknown<'a>),
    /// Stands for any number of elements of this unknown list.
    Many(Unknown<'a>),
}

impl<'a> Value<'a> {
    pub fn options(&self) -> &[Value<'a>] {
        if let Value::Union(union) = self { union.options } else { std::slice::from_ref(self) }
    }

    pub fn condition(&self) -> Option<&Unknown<'a>> {
        if let Value::Union(union) = self { union.condition.as_ref() } else { None }
    }

    /// Applies `change` to each option.
    pub fn map(&self, mut change: impl FnMut(&Value<'a>) -> Value<'a>) -> Value<'a> {
        match self {
            Value::Union(union) => union.arena.union(union.options.iter().map(change), union.condition),
            single => change(single),
        }
    }

    /// The value, on the assumption that it is not `null` or `undefined`.
    pub fn present(&self) -> Value<'a> {
        match self {
            Value::Union(Union { arena, options, condition, may_be_nullish: true, .. }) => {
                arena.union(options.iter().copied().filter(|option| !option.is_nullish()), *condition)
            }
            Value::Null => Value::Undefined,
            _ => *self,
        }
    }

    pub fn is_nullish(&self) -> bool {
        matches!(self, Value::Undefined | Value::Null)
    }

    pub fn object(&self) -> Option<ObjectId> {
        if let Value::Object(id) = self { Some(*id) } else { None }
    }

    pub fn unknown(&self) -> Option<&Unknown<'a>> {
        if let Value::Unknown(unknown) = self { Some(unknown) } else { None }
    }

    pub fn is_boolean(&self) -> bool {
        matches!(self, Value::False | Value::True)
    }

    pub fn number(&self) -> Option<f64> {
        if let Value::Number(number) = self { Some(number.get()) } else { None }
    }

    /// The text of a string with no holes.
    pub fn exact(&self) -> Option<std::borrow::Cow<'a, str>> {
        if let Value::String(string) = self { string.exact() } else { None }
    }

    /// Whether the value is certainly truthy or certainly falsy.
    pub fn truthiness(&self) -> Option<bool> {
        match self {
            Value::Undefined | Value::Null | Value::False => Some(false),
            Value::Number(number) => Some(number.get() != 0.0 && !number.get().is_nan()),
            Value::BigInt(digits) => Some(**digits != "0"),
            Value::String(string) if string.known_length() > 0 => Some(true),
            Value::String(string) => (!string.has_holes()).then_some(false),
            Value::True | Value::Object(_) => Some(true),
            Value::Union(union) => union.truthiness,
            Value::Unknown(_) => None,
        }
    }

    /// Whether two values are the same piece of knowledge. This is not `===`.
    pub fn is_same(&self, other: &Value<'a>) -> bool {
        match (self, other) {
            (Value::Undefined, Value::Undefined) | (Value::Null, Value::Null) => true,
            (Value::False, Value::False) | (Value::True, Value::True) => true,
            (Value::Number(a), Value::Number(b)) => a == b,
            (Value::BigInt(a), Value::BigInt(b)) => a == b,
            (Value::String(a), Value::String(b)) => a.is_same(b),
            (Value::Object(a), Value::Object(b)) => a == b,
            (Value::Unknown(a), Value::Unknown(b)) => a.is_same(b),
            _ => false,
        }
    }
}

impl<'a> Item<'a> {
    pub fn one(value: Value<'a>, span: Span) -> Self {
        Self { value, span, presence: Presence::One }
    }

    pub fn with(&self, value: Value<'a>) -> Self {
        Self { value, ..*self }
    }

    pub fn is_certain(&self) -> bool {
        matches!(self.presence, Presence::One)
    }

    /// The same item, there only where `presence` holds too.
    pub fn under(mut self, presence: &Presence<'a>) -> Self {
        if self.is_certain() || matches!(presence, Presence::Many(_)) {
            self.presence = *presence;
        }
        self
    }
}

impl<'a> Presence<'a> {
    pub fn is_same(&self, other: &Presence<'a>) -> bool {
        self.cause().map(Unknown::span) == other.cause().map(Unknown::span)
    }

    pub fn cause(&self) -> Option<&Unknown<'a>> {
        match self {
            Presence::One => None,
            Presence::Maybe(cause) | Presence::Many(cause) => Some(cause),
        }
    }
}

/// JavaScript's `String(number)`.
pub fn format_number(number: f64) -> String {
    match number.abs() {
        size if size.is_nan() => "NaN".to_owned(),
        f64::INFINITY => if number < 0.0 { "-Infinity" } else { "Infinity" }.to_owned(),
        0.0 => "0".to_owned(),
        size if size >= 1e21 => format!("{number:e}").replace('e', "e+"),
        size if size < 1e-6 => format!("{number:e}"),
        _ => number.to_string(),
    }
}
