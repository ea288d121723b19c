//! Running a function that the project defines, and the reasons for not doing so.

use super::call::argument;
use super::list::items_after;
use super::scope::{Binding, ScopeId};
use super::{Doubt, Evaluator, Item, Kind, ObjectId, Reason, Slot, Unknown, Value};
use crate::model::Span;
use crate::syntax::ir::Function;

const DEEPEST_CALL: usize = 96;

pub(super) struct Frame<'a> {
    function: Span,
    pub start: u32,
    /// When the running turn of a loop started.
    pub turn_start: u32,
    regions: usize,
    is_detour: bool,
    condition: Option<Unknown<'a>>,
    yielded: Vec<Item<'a>>,
}

pub(super) struct Return<'a> {
    item: Item<'a>,
    /// Only a missing feature leads to it.
    is_unexpected: bool,
}

impl<'a> Evaluator<'a> {
    pub(super) fn call_closure(
        &mut self,
        id: ObjectId,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        span: Span,
    ) -> Value<'a> {
        let earlier = self.returns.len();
        let result = self.run_closure(id, this, arguments, span);
        self.returns.truncate(earlier);
        result
    }

    /// Calls a closure, and gives each value that it may return.
    pub(super) fn results(
        &mut self,
        id: ObjectId,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        span: Span,
    ) -> Vec<Item<'a>> {
        let earlier = self.returns.len();
        self.run_closure(id, this, arguments, span);
        self.returns.drain(earlier..).map(|it| it.item).collect()
    }

    /// Leaves what the closure may return in `returns`.
    fn run_closure(&mut self, id: ObjectId, this: &Value<'a>, arguments: &[Item<'a>], span: Span) -> Value<'a> {
        let Kind::Function(function, outer) = self.object(id).kind else {
            let result = self.call_object(id, this, arguments, span);
            self.returns.push(Return { item: Item::one(result, span), is_unexpected: false });
            return result;
        };
        let is_detour = !self.is_in_focus(function.span, outer);
        if let Some(stand_in) = self.result_without_running(function, arguments, is_detour, span) {
            return stand_in;
        }
        let starts_detour = is_detour && !self.frames.last().is_some_and(|frame| frame.is_detour);
        let ration = if starts_detour { self.detour_ration() } else { usize::MAX / 2 };
        let ran = self.rationed(ration, |evaluator| {
            evaluator.in_child_scope(outer, |evaluator, scope| {
                if function.binds_name
                    && let Some(name) = &function.name
                {
                    evaluator.declare(scope, name, Value::Object(id));
                }
                evaluator.run_function(function, scope, this, arguments, is_detour)
            })
        });
        if ran.is_none() && !self.scene.follows_everything {
            // It was cut short by its caller's ration, and is entered again later with steps of its own.
            self.object_mut(id).was_called = false;
        }
        ran.unwrap_or_else(|| self.arena.opaque(Reason::Limit, span))
    }

    fn result_without_running(
        &mut self,
        function: &Function,
        arguments: &[Item<'a>],
        is_detour: bool,
        span: Span,
    ) -> Option<Value<'a>> {
        // Recursion on known values ends by itself. Under an unknown condition, one level stands for all.
        let mut earlier = self.frames.iter().filter(|frame| frame.function == function.span);
        let recurs_in_doubt = earlier.nth(1).is_some_and(|frame| frame.regions < self.regions.len());
        let reason = if recurs_in_doubt || is_detour && self.walks_unknown_data(function.span, arguments) {
            Reason::Cycle
        } else if self.scene.follows_everything && self.is_passed_over_by_probe(function, arguments, span) {
            return Some(self.arena.derived(arguments.iter().map(|item| item.value), span));
        } else if self.frames.len() >= DEEPEST_CALL {
            Reason::Limit
        } else if !is_detour && self.is_fruitless() && self.has_seen_enough_of(function.span, true) {
            Reason::Repetition
        } else {
            return None;
        };
        Some(self.arena.opaque(reason, span))
    }

    fn is_passed_over_by_probe(&mut self, function: &Function, arguments: &[Item<'a>], call: Span) -> bool {
        let is_unknown = |item: &Item| item.value.options().iter().any(|option| option.unknown().is_some());
        let is_in_doubt = self.regions.len() > 1 || arguments.iter().any(is_unknown);
        self.has_seen_enough_of(function.span, is_in_doubt) || self.is_declined(function, arguments, call)
    }

    /// Such a walk branches at every level, and after a few each branch is like the first.
    fn walks_unknown_data(&mut self, function: Span, arguments: &[Item<'a>]) -> bool {
        arguments.first().is_some_and(|first| first.value.unknown().is_some())
            && !self.scene.follows_everything
            && self.frames.iter().any(|frame| frame.function == function)
            && self.has_seen_enough_of(function, true)
    }

    /// A function that is given a callback is entered whatever its name, since it may only wrap the real work.
    fn is_declined(&self, function: &Function, arguments: &[Item<'a>], call: Span) -> bool {
        let is_work = |item: &Item<'a>| {
            self.is_callable(&item.value)
                || item.value.object().is_some_and(|id| self.object(id).properties.contains_key("execute"))
        };
        !self.frames.is_empty()
            && !arguments.iter().any(is_work)
            && !self.host.follows(function.name.as_deref().unwrap_or_default(), function.span, call)
    }

    fn run_function(
        &mut self,
        function: &'a Function,
        scope: ScopeId,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        is_detour: bool,
    ) -> Value<'a> {
        let (span, start, regions, earlier) =
            (function.span, self.scope(scope).born, self.regions.len(), self.returns.len());
        let (condition, yielded) = (None, Vec::new());
        self.frames.push(Frame { function: span, start, turn_start: start, regions, is_detour, condition, yielded });
        self.bind_parameters(function, scope, this, arguments);
        let flow = self.run_body(&function.body, scope);
        let Some(frame) = self.frames.pop() else { unreachable!("the frame was pushed above") };
        if function.is_generator {
            self.returns.truncate(earlier);
            return self.array(frame.yielded, span);
        }
        if !flow.ends {
            let is_unexpected = matches!(flow.doubt, Some(Doubt::Unexpected(_)));
            self.returns.push(Return { item: Item::one(Value::Undefined, span), is_unexpected });
        }
        let is_give_up = |it: &Return| it.is_unexpected && it.item.value.truthiness() == Some(false);
        if !self.returns[earlier..].iter().all(is_give_up) {
            self.returns.extract_if(earlier.., |it| is_give_up(it)).for_each(drop);
        }
        match &self.returns[earlier..] {
            [] => self.arena.opaque(Reason::NotModelled, span),
            [only] if frame.condition.is_none() => only.item.value,
            several => self.arena.either(several.iter().map(|it| it.item.value), frame.condition),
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

    pub(super) fn note_return(&mut self, result: Item<'a>) {
        let Some(frame) = self.frames.last_mut() else { return };
        let own_regions = self.regions.get(frame.regions..).unwrap_or_default();
        if frame.condition.is_none() {
            frame.condition = own_regions.first().map(|region| *region.doubt.cause());
        }
        let is_unexpected = own_regions.iter().any(|region| matches!(region.doubt, Doubt::Unexpected(_)));
        self.returns.push(Return { item: result, is_unexpected });
    }

    pub(super) fn note_yield(&mut self, items: &[Item<'a>]) {
        let presence = self.frames.last().map(|frame| self.presence_since(frame.start));
        if let (Some(frame), Some(presence)) = (self.frames.last_mut(), presence) {
            frame.yielded.extend(items.iter().map(|item| item.under(&presence)));
        }
    }
}
