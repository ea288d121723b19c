//! JavaScript's own functions. Each gives `None` for what it does not model, and the result is then unknown.

mod array;
mod collection;
mod object;
mod regexp;
mod string;

use crate::eval::interpret::call::argument;
use crate::eval::interpret::object::Bound;
use crate::eval::interpret::operator::presence_test;
use crate::eval::{Arena, Condition, Evaluator, Invocation, Item, Kind, Origin, Reason, Unknown, Value};
use crate::model::Span;

/// What the built-ins remember from earlier calls.
#[derive(Default)]
pub(super) struct Memo<'a> {
    patterns: regexp::Patterns<'a>,
    /// The last result of `JSON.stringify` and its argument, so that a copy through JSON keeps its spans.
    stringified: Option<(super::Str<'a>, Value<'a>)>,
}

/// The arguments of a built-in.
#[derive(Clone, Copy)]
struct Arguments<'i, 'a> {
    arena: &'a Arena,
    all: &'i [Item<'a>],
    span: Span,
}

impl<'a> Arguments<'_, 'a> {
    fn item(self, index: usize) -> Item<'a> {
        argument(self.arena, self.all, index, self.span)
    }

    fn value(self, index: usize) -> Value<'a> {
        self.item(index).value
    }

    /// A position in something of this length, counted from the end when negative.
    fn position(self, index: usize, length: usize, default: usize) -> Option<usize> {
        let number = match self.value(index) {
            Value::Undefined => return Some(default),
            value => value.to_number()?.trunc(),
        };
        Some(if number < 0.0 { (length as f64 + number).max(0.0) as usize } else { (number as usize).min(length) })
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn builtin(&mut self, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
        let arguments = Arguments { arena: self.arena, all: call.arguments, span: call.span };
        if let Some(name) = call.callee.global() {
            return self.global_function(name, arguments, call.is_new);
        }
        let (base, method) = call.callee.member()?;
        match base.unknown().and_then(|base| base.global()) {
            Some("Object" | "Reflect") => self.object_function(method, arguments),
            Some("Array") => self.array_function(method, arguments),
            Some("JSON") => self.json_function(method, arguments),
            Some("Math") => math(method, arguments),
            Some("Promise") => matches!(method, "resolve" | "all").then(|| arguments.value(0)),

            _ => self.builtin_method(base, method, call.arguments, call.span),
        }
    }

    pub(super) fn builtin_method(
        &mut self,
        this: &Value<'a>,
        method: &str,
        all: &[Item<'a>],
        span: Span,
    ) -> Option<Value<'a>> {
        let arguments = Arguments { arena: self.arena, all, span };
        let specific = match (this, self.kind(this)) {
            (Value::String(text), _) => self.string_method(text, method, arguments),
            (_, Some(Kind::Array(_))) => self.array_method(this, method, arguments),
            (_, Some(Kind::Map(_) | Kind::Set(_))) => self.collection_method(this.object()?, method, arguments),
            (_, Some(Kind::RegExp(_))) if method == "test" => {
                let text = arguments.value(0).exact()?;
                let (pattern, _) = self.pattern(this, &text)?;
                self.can_search(&pattern, text.len()).then(|| Value::from(pattern.regex.is_match(&*text)))
            }
            (Value::Unknown(_) | Value::Union(_), _) => self.unknown_list_method(this, method, arguments),
            _ => None,
        };
        specific.or_else(|| self.common_method(this, method, arguments))
    }

    /// Methods of functions and promises. A promise is evaluated as its result.
    fn common_method(&mut self, this: &Value<'a>, method: &str, arguments: Arguments<'_, 'a>) -> Option<Value<'a>> {
        let (span, first) = (arguments.span, arguments.value(0));
        let later = arguments.all.get(1..).unwrap_or_default();
        let is_known = this.options().iter().all(|option| option.unknown().is_none());
        let is_prototype = |it: &Unknown| it.name() == Some("prototype") && it.package().is_none();
        // A built-in method, taken from a prototype or from another list.
        let is_borrowed = || {
            let owner = this.unknown().and_then(Unknown::member).map(|(owner, _)| owner);
            owner.is_some_and(|it| {
                it.unknown().is_some_and(is_prototype) || matches!(self.kind(it), Some(Kind::Array(_)))
            })
        };
        Some(match method {
            "call" if is_borrowed() => self.call_method(&first, this.unknown()?.name()?, later, span),
            "call" => self.call(this, &first, later, span),
            "apply" if is_borrowed() => {
                let spread = self.items(&arguments.value(1), span);
                self.call_method(&first, this.unknown()?.name()?, &spread, span)
            }
            "apply" => {
                let spread = self.items(&arguments.value(1), span);
                self.call(this, &first, &spread, span)
            }
            "bind" if this.unknown().is_some() && later.is_empty() => *this,
            "bind" => self.bound(Bound { target: *this, this: first, arguments: self.arena.keep_all(later) }, span),
            "then" => {
                let result =
                    if first.is_nullish() { *this } else { self.continuation(&first, &[Item::one(*this, span)], span) };
                self.recovered(result, this, &arguments.value(1), span)
            }
            "catch" => self.recovered(*this, this, &first, span),
            "finally" => {
                self.continuation(&first, &[], span);
                *this
            }
            "hasOwnProperty" if is_known => self.has_own_property(this, self.arena.keep_text(first.exact()?), span),
            "toString" if is_known && arguments.all.is_empty() => Value::String(self.string_of(this, span)),
            "valueOf" if is_known => *this,
            // Rust and JavaScript round differently only on an exact half.
            "toFixed" if (this.number()? * 10f64.powf(first.number().unwrap_or(0.0))).fract().abs() != 0.5 => self
                .arena
                .text(&format!("{:.*}", first.number().unwrap_or(0.0).min(100.0) as usize, this.number()?), span),
            _ => return None,
        })
    }

    /// Calls a function that runs once a promise has settled.
    fn continuation(&mut self, function: &Value<'a>, given: &[Item<'a>], span: Span) -> Value<'a> {
        let run = |this: &mut Self| {
            this.wait();
            this.awaited(true, |this| this.call(function, &Value::Undefined, given, span))
        };
        match self.stack.is_awaited || self.is_probing() {
            true => run(self),
            false => self.without_awaiting((*function, &Value::Undefined, given), span, run),
        }
    }

    /// `result`, or else what `handler` gives if `promise` is rejected.
    fn recovered(&mut self, result: Value<'a>, promise: &Value<'a>, handler: &Value<'a>, span: Span) -> Value<'a> {
        if !self.is_callable(handler) {
            return result;
        }
        let cause = promise.unknown().copied().unwrap_or(self.arena.cause(Reason::Interrupted, span));
        let error = [Item::one(cause.derived(self.arena), span)];
        let fallback =
            self.within(Some(Condition::Open(cause)), |it| it.call(handler, &Value::Undefined, &error, span));
        // A handler that gives nothing only logs the failure, or throws again.
        let is_value = !fallback.is_nullish()
            && !matches!(fallback.unknown().map(Unknown::origin), Some(Origin::Opaque(Reason::NotModelled)));
        if is_value && !self.is_probing() { self.arena.union([result, fallback], Some(cause)) } else { result }
    }

    fn global_function(&mut self, name: &str, arguments: Arguments<'_, 'a>, is_new: bool) -> Option<Value<'a>> {
        let (span, first) = (arguments.span, arguments.value(0));
        Some(match name {
            "String" if arguments.all.is_empty() => self.arena.text("", span),
            "String" => first.map(|option| Value::String(self.string_of(option, span))),
            "Boolean" if !is_new => presence_test(self.arena, &first, false, span),
            "Number" if !is_new => Value::from(first.to_number()?),
            "structuredClone" => self.clone_deeply(&first, span),
            "Map" | "WeakMap" | "Set" | "WeakSet" => self.new_collection(name.ends_with("Map"), &first, span),
            "Array" if let [Item { value: Value::Number(length), .. }] = arguments.all => {
                self.holes(length.get(), span)?
            }
            "Array" if arguments.all.len() != 1 => self.array(arguments.all.to_vec(), span),
            "Promise" if self.is_worth_calling(&first) => self.settled(&first, span),
            "RegExp" => {
                let flags = self.arena.keep_text(arguments.value(1).exact().unwrap_or_default());
                self.regexp(self.arena.keep_text(first.exact()?), flags, span)
            }
            _ => return None,
        })
    }

    /// What `new Promise(executor)` resolves to, however long it polls first.
    fn settled(&mut self, executor: &Value<'a>, span: Span) -> Value<'a> {
        let results = self.array(Vec::new(), span);
        let resolve = self.get(&results, "push", span);
        let given = [resolve, self.arena.unknown(Origin::Supplied("reject"), span)].map(|value| Item::one(value, span));
        self.with_callbacks(|this| _ = this.call(executor, &Value::Undefined, &given, span));
        match self.items(&results, span).into_iter().map(|item| item.value).collect::<Vec<_>>() {
            none if none.is_empty() => self.arena.opaque(Reason::NotModelled, span),
            values => self.arena.union(values, None),
        }
    }

    /// A function that returns `value`.
    pub fn constant_function(&mut self, value: Value<'a>, span: Span) -> Value<'a> {
        let holder = self.array_of([value], span);
        let (target, arguments) =
            (self.get(&holder, "at", span), self.arena.keep_all(&[Item::one(Value::from(0.0), span)]));
        self.bound(Bound { target, this: holder, arguments }, span)
    }

    fn bound(&mut self, bound: Bound<'a>, span: Span) -> Value<'a> {
        Value::Object(self.allocate(Kind::Bound(self.arena.keep(bound)), span))
    }

    /// A tagged template, as if it had no tag.
    pub fn untagged_template(&mut self, all: &[Item<'a>], span: Span) -> Option<Value<'a>> {
        self.untagged(Arguments { arena: self.arena, all, span })
    }

    fn untagged(&mut self, arguments: Arguments<'_, 'a>) -> Option<Value<'a>> {
        let Kind::Array(strings) = self.kind(&arguments.value(0))? else { return None };
        let between = |(index, text): (usize, &Item<'a>)| [Some(*text), arguments.all.get(index + 1).copied()];
        let parts: Vec<Item> = strings.iter().enumerate().flat_map(between).flatten().collect();
        Some(self.concatenate(&parts, arguments.span))
    }
}

fn math<'a>(method: &str, arguments: Arguments<'_, 'a>) -> Option<Value<'a>> {
    let numbers = arguments.all.iter().map(|item| item.value.number().filter(|it| item.is_certain() && !it.is_nan()));
    let numbers = numbers.collect::<Option<Vec<f64>>>()?;
    Some(Value::from(match (method, &numbers[..]) {
        ("min", _) => numbers.into_iter().fold(f64::INFINITY, f64::min),
        ("max", _) => numbers.into_iter().fold(f64::NEG_INFINITY, f64::max),
        ("floor", [number]) => number.floor(),
        ("ceil", [number]) => number.ceil(),
        ("round", [number]) => (number + 0.5).floor(),
        ("trunc", [number]) => number.trunc(),
        ("abs", [number]) => number.abs(),
        ("pow", [base, exponent]) => base.powf(*exponent),
        _ => return None,
    }))
}
