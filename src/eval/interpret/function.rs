//! Running a function that the project defines, and the reasons for not doing so.

use crate::eval::budget::{Allowance, DEEPEST_CALL, DEEPEST_CONDITIONAL_RECURSION};
use crate::eval::interpret::call::argument;
use crate::eval::interpret::list::items_after;
use crate::eval::interpret::scope::{Binding, ScopeId};
use crate::eval::{Condition, Evaluator, Item, Kind, ObjectId, Reason, Slot, Unknown, Value};
use crate::model::Span;
use crate::syntax::ir::Function;

pub(in crate::eval) struct Frame<'a> {
    function: Span,
    pub start: u32,
    /// When the running turn of a loop started.
    pub turn_start: u32,
    path: usize,
    is_irrelevant: bool,
    condition: Option<Unknown<'a>>,
    yielded: Vec<Item<'a>>,
}

pub(in crate::eval) struct Return<'a> {
    item: Item<'a>,
    /// Only a missing feature leads to it.
    is_unexpected: bool,
}

impl<'a> Evaluator<'a> {
    pub(in crate::eval) fn call_closure(
        &mut self,
        id: ObjectId,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        span: Span,
    ) -> Value<'a> {
        let earlier = self.stack.returns.len();
        let result = match self.object(id).kind {
            Kind::Function(function, _) if function.is_async && !self.stack.is_awaited && !self.is_probing() => {
                let run = |it: &mut Self| it.awaited(true, |it| it.run_closure(id, this, arguments, span));
                self.without_awaiting((Value::Object(id), this, arguments), span, run)
            }
            // What follows a `yield` runs only if its caller asks for more.
            Kind::Function(function, _) if function.is_generator && !self.is_probing() => {
                self.until_interrupted(Condition::Waited, self.heap.clock + 1, span, |it| {
                    it.run_closure(id, this, arguments, span)
                })
            }
            _ => self.run_closure(id, this, arguments, span),
        };
        self.stack.returns.truncate(earlier);
        result
    }

    /// Calls a closure, and gives each value that it may return.
    pub(in crate::eval) fn results(
        &mut self,
        id: ObjectId,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        span: Span,
    ) -> Vec<Item<'a>> {
        let earlier = self.stack.returns.len();
        self.run_closure(id, this, arguments, span);
        self.stack.returns.drain(earlier..).map(|it| it.item).collect()
    }

    /// Leaves what the closure may return in `returns`.
    fn run_closure(&mut self, id: ObjectId, this: &Value<'a>, arguments: &[Item<'a>], span: Span) -> Value<'a> {
        let Kind::Function(function, outer) = self.object(id).kind else {
            let result = self.call_object(id, this, arguments, span);
            self.stack.returns.push(Return { item: Item::one(result, span), is_unexpected: false });
            return result;
        };
        let is_irrelevant = !self.is_relevant(function.span, outer);
        if let Some(stand_in) = self.result_without_running(function, arguments, is_irrelevant, span) {
            self.note_unseen_code();
            self.may_throw();
            return stand_in;
        }
        let leaves_slice = is_irrelevant && !self.stack.frames.last().is_some_and(|frame| frame.is_irrelevant);
        let finds = self.budget.finds();
        let ran = self.limited(leaves_slice.then_some(Allowance::IrrelevantCall(function.span)), |evaluator| {
            evaluator.in_child_scope(outer, |evaluator, scope| {
                if function.binds_name
                    && let Some(name) = &function.name
                {
                    evaluator.declare(scope, name, Value::Object(id));
                }
                evaluator.run_function(function, scope, this, arguments, is_irrelevant)
            })
        });
        ran.unwrap_or_else(|| {
            let cause = self.arena.cause(Reason::Limit, span);
            if !self.is_probing() {
                self.abandon(id, function, arguments, cause, is_irrelevant);
            }
            let has_lost_writes =
                !is_irrelevant && !self.is_probing() && self.instance_of(outer).slice.has_followed_writes;
            if self.budget.finds() != finds || has_lost_writes {
                self.note_stop(span);
            }
            cause.into()
        })
    }

    /// Accounts for the part of a call that the steps did not suffice for.
    fn abandon(
        &mut self,
        id: ObjectId,
        function: &Function,
        arguments: &[Item<'a>],
        cause: Unknown<'a>,
        is_irrelevant: bool,
    ) {
        self.may_throw();
        // It is entered again later, with steps of its own.
        self.object_mut(id).was_called = false;
        self.coverage.abandoned.extend((!is_irrelevant).then_some(function.span));
        self.give_callbacks_to(cause, arguments);
        self.run_at_once("", arguments);
        arguments.iter().filter(|_| function.changes_arguments).for_each(|it| self.hand_over(&it.value, cause));
    }

    fn result_without_running(
        &mut self,
        function: &Function,
        arguments: &[Item<'a>],
        is_irrelevant: bool,
        span: Span,
    ) -> Option<Value<'a>> {
        // Recursion on known values ends by itself. Under an unknown condition, one level stands for all.
        let mut earlier = self.stack.frames.iter().filter(|frame| frame.function == function.span);
        let is_conditional =
            |frame: &Frame| self.stack.path.get(frame.path..).unwrap_or_default().iter().any(|it| it.holds);
        let recurs_conditionally = earlier.nth(1).is_some_and(is_conditional);
        let walks_known_data = !self.is_probing() && arguments.first().is_some_and(|it| it.value.object().is_some());
        let is_too_deep = recurs_conditionally && walks_known_data && earlier.count() > DEEPEST_CONDITIONAL_RECURSION;
        let recurs_conditionally = recurs_conditionally && (is_irrelevant || !walks_known_data);
        let reason = if recurs_conditionally || is_irrelevant && self.walks_unknown_data(function.span, arguments) {
            Reason::Cycle
        } else if self.is_probing() && self.is_passed_over_by_probe(function, arguments, span) {
            return Some(self.arena.derived(arguments.iter().map(|item| item.value), span));
        } else if self.stack.frames.len() >= DEEPEST_CALL || is_too_deep {
            if !is_irrelevant {
                self.note_stop(span);
            }
            Reason::Limit
        } else {
            return None;
        };
        Some(self.arena.opaque(reason, span))
    }

    fn is_passed_over_by_probe(&mut self, function: &Function, arguments: &[Item<'a>], call: Span) -> bool {
        let is_unknown = |item: &Item| item.value.options().iter().any(|option| option.unknown().is_some());
        let is_uncertain = self.path().count() > 1 || arguments.iter().any(is_unknown);
        self.budget.has_seen_enough_of(function.span, is_uncertain) || self.is_declined(function, arguments, call)
    }

    /// Such a walk branches at every level, and after a few each branch is like the first.
    fn walks_unknown_data(&mut self, function: Span, arguments: &[Item<'a>]) -> bool {
        arguments.first().is_some_and(|first| first.value.unknown().is_some())
            && !self.is_probing()
            && self.stack.frames.iter().any(|frame| frame.function == function)
            && self.budget.has_seen_enough_of(function, true)
    }

    fn is_declined(&self, function: &Function, arguments: &[Item<'a>], call: Span) -> bool {
        let probe = self.schedule.task.probe.filter(|_| !self.stack.frames.is_empty());
        probe.is_some_and(|probe| !probe.follows(self, function, arguments, call))
    }

    fn run_function(
        &mut self,
        function: &'a Function,
        scope: ScopeId,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        is_irrelevant: bool,
    ) -> Value<'a> {
        let (span, start, path, earlier) =
            (function.span, self.scope(scope).born, self.stack.path.len(), self.stack.returns.len());
        let (condition, yielded) = (None, Vec::new());
        self.stack.frames.push(Frame {
            function: span,
            start,
            turn_start: start,
            path,
            is_irrelevant,
            condition,
            yielded,
        });
        self.bind_parameters(function, scope, this, arguments);
        let flow = self.run_body(&function.body, scope);
        let Some(frame) = self.stack.frames.pop() else { unreachable!("the frame was pushed above") };
        if function.is_generator {
            self.stack.returns.truncate(earlier);
            return self.array(frame.yielded, span);
        }
        if !flow.ends {
            let is_unexpected = matches!(flow.guard, Some(Condition::Unexpected(_)));
            self.stack.returns.push(Return { item: Item::one(Value::Undefined, span), is_unexpected });
        }
        let is_give_up = |it: &Return| it.is_unexpected && it.item.value.truthiness() == Some(false);
        if !self.stack.returns[earlier..].iter().all(is_give_up) {
            self.stack.returns.extract_if(earlier.., |it| is_give_up(it)).for_each(drop);
        }
        match &self.stack.returns[earlier..] {
            [] => self.arena.opaque(Reason::NotModelled, span),
            [only] if frame.condition.is_none() => only.item.value,
            several => self.arena.union(several.iter().map(|it| it.item.value), frame.condition),
        }
    }

    fn bind_parameters(&mut self, function: &'a Function, scope: ScopeId, this: &Value<'a>, arguments: &[Item<'a>]) {
        if !function.is_arrow {
            let this = if this.is_nullish() { self.arena.opaque(Reason::NotModelled, function.span) } else { *this };
            self.declare(scope, "this", this);
            if self.instance_of(scope).uses_arguments {
                let all = self.array(arguments.to_vec(), function.span);
                self.declare(scope, "arguments", all);
            }
        }
        for (index, parameter) in function.parameters.iter().enumerate() {
            self.bind(
                &parameter.pattern,
                argument(self.arena, arguments, index, parameter.span),
                scope,
                Binding::Declare,
            );
            if let Some(name) = parameter.pattern.name().filter(|_| parameter.is_field) {
                let value = self.lookup(scope, name, parameter.span);
                self.set(this, Slot::new(name, value, parameter.span));
            }
        }
        if let Some(rest) = &function.rest {
            let others = self.array(items_after(arguments, function.parameters.len()), function.span);
            self.bind(rest, Item::one(others, function.span), scope, Binding::Declare);
        }
    }

    pub(in crate::eval) fn note_return(&mut self, result: Item<'a>) {
        let Some(frame) = self.stack.frames.last_mut() else { return };
        let own_path = self.stack.path.get(frame.path..).unwrap_or_default();
        if frame.condition.is_none() {
            frame.condition = own_path
                .iter()
                .find(|it| it.holds && !matches!(it.guard, Condition::Survived(_) | Condition::Waited(_)))
                .map(|branch| *branch.guard.cause());
        }
        let is_unexpected = own_path.iter().any(|branch| matches!(branch.guard, Condition::Unexpected(_)));
        self.stack.returns.push(Return { item: result, is_unexpected });
    }

    pub(in crate::eval) fn note_yield(&mut self, items: &[Item<'a>]) {
        let presence = self.stack.frames.last().map(|frame| self.presence_since(frame.start));
        if let (Some(frame), Some(presence)) = (self.stack.frames.last_mut(), presence) {
            frame.yielded.extend(items.iter().map(|item| item.under(&presence)));
        }
        self.interrupt(|guard| matches!(guard, Condition::Waited(_)));
    }
}
