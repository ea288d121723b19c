use std::cmp::Ordering;

use crate::eval::budget::{LONGEST_PROTOTYPE_CHAIN, MOST_PAIRS};
use crate::eval::{Arena, Evaluator, Item, Kind, Origin, Value};
use crate::model::Span;
use crate::syntax::ir::{Binary, Unary};

impl<'a> Evaluator<'a> {
    pub(in crate::eval) fn unary(&mut self, operator: Unary, operand: &Value<'a>, span: Span) -> Value<'a> {
        let unknown = || self.arena.derived([*operand], span);
        match operator {
            Unary::Void | Unary::Delete => Value::Undefined,
            Unary::Not => presence_test(self.arena, operand, true, span),
            Unary::TypeOf if self.expectation(operand).is_some() => self.arena.unknown(Origin::TypeOf(*operand), span),
            Unary::TypeOf => operand.map(|option| match self.type_of(option) {
                Some(name) => self.arena.text(name, span),
                None => self.arena.unknown(Origin::TypeOf(*option), span),
            }),
            Unary::Negate => operand.map(|it| it.to_number().map_or_else(unknown, |number| Value::from(-number))),
            Unary::Plus => operand.map(|it| it.to_number().map_or_else(unknown, Value::from)),
            Unary::Other => unknown(),
        }
    }

    pub fn type_of(&self, value: &Value<'a>) -> Option<&'static str> {
        Some(match value {
            Value::Undefined => "undefined",
            Value::False | Value::True => "boolean",
            Value::Number(_) => "number",
            Value::BigInt(_) => "bigint",
            Value::String(_) => "string",
            Value::Object(_) if self.is_callable(value) => "function",
            Value::Null | Value::Object(_) => "object",
            Value::Union(_) | Value::Unknown(_) => return None,
        })
    }

    /// A chain of `+`. From the first string on, it is one concatenation.
    pub(in crate::eval) fn sum(&mut self, terms: &[Item<'a>], span: Span) -> Value<'a> {
        let is_text =
            |value: &Value| value.options().iter().all(|it| matches!(it, Value::String(_) | Value::Object(_)));
        let mut total = terms[0];
        for (index, term) in terms.iter().enumerate().skip(1) {
            if is_text(&total.value) || is_text(&term.value) {
                return self.concatenate(&[&[total], &terms[index..]].concat(), span);
            }
            total.value = self.binary(Binary::Add, &total.value, &term.value, span);
        }
        total.value
    }

    pub(in crate::eval) fn binary(
        &mut self,
        operator: Binary,
        left: &Value<'a>,
        right: &Value<'a>,
        span: Span,
    ) -> Value<'a> {
        if let Binary::Equal { negated, .. } = operator
            && let Some(test) =
                self.feature_test(left, right, negated, span).or_else(|| self.feature_test(right, left, negated, span))
        {
            return test;
        }
        let unknown = || self.arena.derived([*left, *right], span);
        if left.options().len() * right.options().len() > MOST_PAIRS {
            return unknown();
        }
        let mut shared_unknown = None;
        left.map(|left| {
            right.map(|right| {
                self.apply(operator, left, right, span).unwrap_or_else(|| *shared_unknown.get_or_insert_with(unknown))
            })
        })
    }

    /// `feature === undefined` or `typeof feature === "function"`, kept as a test of that feature.
    fn feature_test(&self, tested: &Value<'a>, against: &Value<'a>, negated: bool, span: Span) -> Option<Value<'a>> {
        let (subject, holds_if_absent) = match (tested.unknown().map(|it| it.origin()), against) {
            (Some(Origin::TypeOf(subject)), _) => (subject, against.exact()? == "undefined"),
            (_, Value::Undefined | Value::Null) => (tested, true),
            (Some(Origin::Test { .. }), Value::False | Value::True) => (tested, matches!(against, Value::False)),
            _ => return None,
        };
        self.expectation(subject).map(|_| presence_test(self.arena, subject, holds_if_absent != negated, span))
    }

    fn apply(&mut self, operator: Binary, left: &Value<'a>, right: &Value<'a>, span: Span) -> Option<Value<'a>> {
        let is_text = |value: &Value| matches!(value, Value::String(_) | Value::Object(_));
        let arithmetic =
            |compute: fn(f64, f64) -> f64| Some(Value::from(compute(left.to_number()?, right.to_number()?)));
        let compare = |accept: fn(Ordering) -> bool| {
            let order = match (left.exact(), right.exact()) {
                (Some(left), Some(right)) => Some(left.encode_utf16().cmp(right.encode_utf16())),
                _ if let Some(least) = least_length(left) => {
                    return (least > right.number()?).then(|| Value::from(accept(Ordering::Greater)));
                }
                _ if let Some(least) = least_length(right) => {
                    return (least > left.number()?).then(|| Value::from(accept(Ordering::Less)));
                }
                _ => left.to_number()?.partial_cmp(&right.to_number()?),
            };
            Some(Value::from(order.is_some_and(accept)))
        };
        match operator {
            Binary::Add if is_text(left) || is_text(right) => {
                Some(self.concatenate(&[Item::one(*left, span), Item::one(*right, span)], span))
            }
            Binary::Add => arithmetic(|a, b| a + b),
            Binary::Subtract => arithmetic(|a, b| a - b),
            Binary::Multiply => arithmetic(|a, b| a * b),
            Binary::Divide => arithmetic(|a, b| a / b),
            Binary::Remainder => arithmetic(|a, b| a % b),
            Binary::Power => arithmetic(f64::powf),
            Binary::Equal { strict, negated } => Some(Value::from(equals(left, right, strict)? != negated)),
            Binary::Less => compare(Ordering::is_lt),
            Binary::LessOrEqual => compare(Ordering::is_le),
            Binary::Greater => compare(Ordering::is_gt),
            Binary::GreaterOrEqual => compare(Ordering::is_ge),
            Binary::In => {
                let key = self.property_key(left, span)?;
                Some(self.has_property(right, key, span))
            }
            Binary::InstanceOf => self.is_instance(left, right, span).map(Value::from),
            Binary::Other => None,
        }
    }

    pub(in crate::eval) fn has_property(&mut self, base: &Value<'a>, key: &'a str, span: Span) -> Value<'a> {
        // A property that a branch added or deleted is `undefined` on the other path.
        let is_certain =
            |it: &crate::eval::interpret::object::Property<'a>| self.read_cell(&it.cell).options().len() == 1;
        let is_listed = base.object().is_some_and(|id| self.object(id).properties.get(key).is_some_and(is_certain));
        self.get(base, key, span).map(|value| match value {
            Value::Unknown(_) if !is_listed => presence_test(self.arena, value, false, span),
            _ => Value::from(is_listed || !matches!(value, Value::Undefined)),
        })
    }

    pub(in crate::eval) fn has_own_property(&mut self, base: &Value<'a>, key: &'a str, span: Span) -> Value<'a> {
        base.map(|option| match option.object().map(|id| self.object(id)) {
            Some(object)
                if object.prototype.is_some() && object.rest.is_none() && !object.properties.contains_key(key) =>
            {
                Value::False
            }
            _ => self.has_property(option, key, span),
        })
    }

    fn is_instance(&mut self, value: &Value<'a>, class: &Value<'a>, span: Span) -> Option<bool> {
        let Some(id) = value.object() else { return value.unknown().is_none().then_some(false) };
        let prototype = class.object().map(|class| self.slot(class, "prototype", span).value.object());
        match (class.unknown().and_then(|class| class.global()), &self.object(id).kind, prototype) {
            (Some("Object"), ..) => Some(true),
            (Some("Array"), kind, _) => Some(matches!(kind, Kind::Array(_))),
            (Some("Map"), kind, _) => Some(matches!(kind, Kind::Map(_))),
            (Some("Set"), kind, _) => Some(matches!(kind, Kind::Set(_))),
            (Some("RegExp"), kind, _) => Some(matches!(kind, Kind::RegExp(_))),
            (Some("Function"), kind, _) => Some(kind.is_callable()),
            // A promise is evaluated as its result.
            (Some("Promise"), ..) => None,
            (.., Some(prototype)) => {
                let mut chain = std::iter::successors(self.object(id).prototype, |&id| self.object(id).prototype);
                let is_found = chain.by_ref().take(LONGEST_PROTOTYPE_CHAIN).any(|link| Some(link) == prototype);
                (is_found || chain.next().is_none()).then_some(is_found)
            }
            _ => self.object(id).prototype.is_none().then_some(false),
        }
    }
}

/// For the length of a string with holes: that of its known parts.
fn least_length(value: &Value) -> Option<f64> {
    let (Value::String(text), "length") = value.unknown()?.member()? else { return None };
    Some(text.fragments().map(|known| known.text.encode_utf16().count()).sum::<usize>() as f64)
}

/// `!!value`, or `!value` when negated.
pub(in crate::eval) fn presence_test<'a>(arena: &'a Arena, value: &Value<'a>, negated: bool, span: Span) -> Value<'a> {
    match value.truthiness() {
        Some(truthy) => Value::from(truthy != negated),
        None => arena.unknown(Origin::Test { subject: *value, negated }, span),
    }
}

/// `===`, or `==` when not strict, on single values.
pub(in crate::eval) fn equals<'a>(left: &Value<'a>, right: &Value<'a>, strict: bool) -> Option<bool> {
    match (left, right) {
        (Value::Unknown(_) | Value::Union(_), _) | (_, Value::Unknown(_) | Value::Union(_)) => None,
        (Value::Number(left), Value::Number(right)) => Some(left.get() == right.get()),
        (Value::String(left), Value::String(right)) => left.equals(right),
        _ if strict || std::mem::discriminant(left) == std::mem::discriminant(right) => Some(left.is_same(right)),
        _ if left.is_nullish() || right.is_nullish() => Some(left.is_nullish() && right.is_nullish()),
        _ => Some(left.to_number()? == right.to_number()?),
    }
}
