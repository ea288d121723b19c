//! Calls, and their hand-over to the project's own functions, to built-ins and to the host.

use smallvec::SmallVec;

use crate::eval::budget::Work;
use crate::eval::interpret::scope::ScopeId;
use crate::eval::{Arena, Condition, Evaluator, Item, Kind, ObjectId, Origin, Presence, Reason, Unknown, Value};
use crate::model::Span;
use crate::syntax::ir::{self, ExprKind, Function};

/// A call of a function that the project does not define.
pub struct Invocation<'i, 'a> {
    pub arena: &'a Arena,
    pub callee: &'i Unknown<'a>,
    pub arguments: &'i [Item<'a>],
    pub span: Span,
    /// The name by which the code calls it, such as `setOpen`.
    pub callee_name: Option<&'i str>,
    pub is_new: bool,
    /// Written so that nothing happens if the function is not there.
    pub is_optional: bool,
}

/// How a call is written.
#[derive(Clone, Copy, Default)]
struct Manner<'m> {
    callee_name: Option<&'m str>,
    is_new: bool,
    is_optional: bool,
}

impl<'a> Invocation<'_, 'a> {
    pub fn argument(&self, index: usize) -> Item<'a> {
        argument(self.arena, self.arguments, index, self.span)
    }

    /// The result, as far as it is known without any model of the function.
    pub fn result(&self) -> Value<'a> {
        let origin = Origin::Call { callee: (*self.callee).into(), arguments: self.arena.keep_all(self.arguments) };
        self.arena.unknown(origin, self.span)
    }
}

pub(in crate::eval) fn argument<'a>(arena: &'a Arena, arguments: &[Item<'a>], index: usize, span: Span) -> Item<'a> {
    let value = match arguments.get(index) {
        Some(item) if arguments[..=index].iter().all(Item::is_certain) => return *item,
        Some(Item { value, presence: Presence::Many(_), .. }) => *value,
        _ => crate::eval::interpret::list::item_at(arena, arguments, index),
    };
    Item::one(value, arguments.get(index).map_or(span, |argument| argument.span))
}

/// Whether a call handles the rejection of the promise that it is made on.
fn catches(call: &ir::Call, access: &ir::Access) -> bool {
    access.key.fixed().is_some_and(|method| method == "catch" || method == "then" && call.arguments.len() > 1)
}

impl<'a> Evaluator<'a> {
    pub(in crate::eval) fn closure(&mut self, function: &'a Function, scope: ScopeId) -> Value<'a> {
        let closure = self.allocate(Kind::Function(function, scope), function.span);
        self.note_callable(closure, function.name.as_deref(), scope);
        Value::Object(closure)
    }

    pub(in crate::eval) fn eval_call(&mut self, call: &'a ir::Call, span: Span, scope: ScopeId) -> Value<'a> {
        let (mut this, callee) = match &call.callee.kind {
            ExprKind::Access(access) if catches(call, access) && !self.is_probing() => {
                let floor = self.heap.clock + 1;
                self.until_interrupted(Condition::Survived, floor, access.key.span(), |it| {
                    it.eval_access(access, call.callee.span, scope)
                })
            }
            ExprKind::Access(access) => self.eval_access(access, call.callee.span, scope),
            ExprKind::Super => (Value::Undefined, Value::Undefined),
            _ => (Value::Undefined, self.eval(&call.callee, scope)),
        };
        let arguments = self.eval_arguments(&call.arguments, scope);
        if self.is_relevant(call.callee.span, scope) {
            self.coverage.reached.insert(span);
        }
        let mut is_optional = call.optional;
        match &call.callee.kind {
            ExprKind::Super => return self.call_super(&arguments, scope, span),
            ExprKind::Name(name) if name == "require" && callee.unknown().is_some() => {
                return self.require(&argument(self.arena, &arguments, 0, span).value, scope, span);
            }
            ExprKind::Access(access) if matches!(access.object.kind, ExprKind::Super) => {
                this = self.lookup(scope, "this", span);
            }
            ExprKind::Access(access) if let Some(method) = access.key.fixed() => {
                // A known value's built-in methods are not properties here. Neither are a promise's.
                let is_plain = |it: &Value| it.unknown().is_none() && !it.is_nullish();
                if callee.is_nullish() && (this.is_nullish() || this.options().iter().all(is_plain))
                    || callee.options().len() > 1 && this.options().len() > 1
                {
                    return self.call_method(&this, method, &arguments, span);
                }
                is_optional |= access.optional && self.expectation(&this).is_some_and(|(expected, _)| !expected);
            }
            _ => {}
        }
        let callee_name = match &call.callee.kind {
            ExprKind::Name(name) => Some(name.as_str()),
            ExprKind::Access(access) => access.key.fixed().map(|name| name.as_str()),
            _ => None,
        };
        if let (
            ExprKind::Access(access),
            Some("push" | "unshift" | "splice" | "pop" | "shift" | "set" | "add" | "delete" | "clear"),
            Some(id),
        ) = (&call.callee.kind, callee_name, this.object())
            && callee.unknown().is_some()
        {
            self.note_change(self.object(id).born, || access.words(), call.callee.span);
        }
        self.call_any(&callee, &this, &arguments, span, Manner { callee_name, is_new: call.is_new, is_optional })
    }

    pub fn call(&mut self, callee: &Value<'a>, this: &Value<'a>, arguments: &[Item<'a>], span: Span) -> Value<'a> {
        self.call_any(callee, this, arguments, span, Manner::default())
    }

    pub fn call_method(&mut self, base: &Value<'a>, method: &'a str, arguments: &[Item<'a>], span: Span) -> Value<'a> {
        if matches!(method, "then" | "catch" | "finally")
            && base.options().len() > 1
            && let Some(result) = self.builtin_method(base, method, arguments, span)
        {
            return result;
        }
        // Unknown options stay together, as they do when a property is read.
        let options =
            |is_unknown| base.options().iter().copied().filter(move |it| it.unknown().is_some() == is_unknown);
        let unknown = options(true).next().map(|_| self.arena.union(options(true), None));
        let receivers: SmallVec<[Value; 4]> = options(false).chain(unknown).collect();
        self.for_each_option(&receivers, base, span, |this, receiver| match this.get(receiver, method, span) {
            Value::Undefined => {
                this.builtin_method(receiver, method, arguments, span).unwrap_or_else(|| match receiver {
                    Value::Undefined | Value::Null => Value::Undefined,
                    _ => {
                        let sources: SmallVec<[Value; 4]> =
                            [*receiver].into_iter().chain(arguments.iter().map(|it| it.value)).collect();
                        let result = Unknown::made_from(self.arena, sources, span);
                        this.give_callbacks_to(result, arguments);
                        this.run_at_once(method, arguments);
                        result.into()
                    }
                })
            }
            callee => this.call(&callee, receiver, arguments, span),
        })
    }

    /// Runs `run` for each of the options of `whole`, conditionally if there are several.
    fn for_each_option(
        &mut self,
        options: &[Value<'a>],
        whole: &Value<'a>,
        span: Span,
        mut run: impl FnMut(&mut Self, &Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        if let [only] = options {
            return run(self, only);
        }
        let cause = whole.as_cause(self.arena, span);
        let (arena, guard) = (self.arena, Some(Condition::Open(cause)));
        arena.union(options.iter().map(|option| self.within(guard, |this| run(this, option))), Some(cause))
    }

    fn call_any(
        &mut self,
        callee: &Value<'a>,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        span: Span,
        manner: Manner,
    ) -> Value<'a> {
        let Manner { callee_name, is_new, is_optional } = manner;
        let (arena, callee) = (self.arena, callee.present());
        let called = self.descend(|evaluator| {
            evaluator.for_each_option(callee.options(), &callee, span, |evaluator, callee| match callee {
                Value::Object(id) if is_new => evaluator.construct(*id, arguments, span),
                Value::Object(id) => evaluator.call_object(*id, this, arguments, span),
                Value::Unknown(callee) => evaluator.call_unknown(&Invocation {
                    arena,
                    callee,
                    arguments,
                    span,
                    callee_name,
                    is_new,
                    is_optional,
                }),
                Value::Undefined if is_optional => Value::Undefined,
                _ => arena.opaque(Reason::Changes, span),
            })
        });
        called.unwrap_or_else(|| self.arena.opaque(Reason::Limit, span))
    }

    pub(in crate::eval) fn call_object(
        &mut self,
        id: ObjectId,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        span: Span,
    ) -> Value<'a> {
        match self.object(id).kind {
            Kind::Function(function, scope) => {
                self.note_call(id, scope);
                // A wrapper that is given one of several objects is run for each, which keeps their fields together.
                let is_several = |it: &Item| it.value.options().iter().filter(|it| it.object().is_some()).count() > 1;
                match arguments.iter().position(is_several).filter(|_| self.is_relevant(function.span, scope)) {
                    Some(index) => {
                        let (whole, mut arguments) = (arguments[index].value.present(), arguments.to_vec());
                        self.for_each_option(whole.options(), &whole, span, |evaluator, option| {
                            arguments[index].value = *option;
                            evaluator.call_object(id, this, &arguments, span)
                        })
                    }
                    None => {
                        self.unless_repeated(id, this, arguments, span, |it| it.call_closure(id, this, arguments, span))
                    }
                }
            }
            Kind::Bound(bound) => {
                self.charge(Work::Scan(arguments.len()));
                self.call(&bound.target, &bound.this, &[bound.arguments, arguments].concat(), span)
            }
            _ => self.arena.opaque(Reason::NotModelled, span),
        }
    }

    fn call_unknown(&mut self, call: &Invocation<'_, 'a>) -> Value<'a> {
        let modelled = match self.schedule.task.probe {
            Some(probe) => probe.call(self, call),
            None => self.host.call(self, call),
        };
        if let Some(result) = modelled.or_else(|| self.builtin(call)) {
            if matches!(result, Value::Unknown(it) if !matches!(it.origin(), Origin::Derived(_))) {
                self.may_throw();
            }
            return result;
        }
        let result = call.result();
        self.may_throw();
        self.give_callbacks_to(result.as_cause(self.arena, call.span), call.arguments);
        self.run_at_once(call.callee.name().unwrap_or_default(), call.arguments);
        result
    }

    /// Code that is not read may call the functions that it is given, now or later.
    pub(in crate::eval) fn give_callbacks_to(&mut self, caller: Unknown<'a>, arguments: &[Item<'a>]) {
        for argument in arguments {
            if self.is_worth_calling(&argument.value) {
                self.defer(argument.value, Some(caller));
            }
        }
        let holds_code = |value: &Value<'a>| {
            value
                .object()
                .is_some_and(|id| self.object(id).properties.iter().any(|(_, it)| self.is_callable(&it.cell.value)))
        };
        if arguments.iter().flat_map(|it| it.value.options()).any(|it| self.is_callable(it) || holds_code(it)) {
            self.note_unseen_code();
        }
    }

    /// Whether a callback should be run although nothing known calls it.
    pub fn is_worth_calling(&self, callback: &Value<'a>) -> bool {
        callback.options().iter().any(|option| match self.kind(option) {
            Some(Kind::Function(function, scope)) => self.is_probing() || self.is_relevant(function.span, *scope),
            Some(Kind::Class { class, scope, .. }) => self.is_probing() || self.is_relevant(class.span, *scope),
            Some(Kind::Bound(bound)) => {
                self.is_worth_calling(&bound.target) || self.expectation(&bound.target).is_some()
            }
            _ => false,
        })
    }
}
