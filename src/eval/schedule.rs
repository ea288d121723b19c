//! Code that runs after the top level: callbacks, and functions in the slice that nothing was seen to call.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::eval::interpret::scope::ScopeId;
use crate::eval::{
    ANY_ELEMENT, Condition, Evaluator, Item, Kind, ObjectId, Origin, PathCondition, Presence, Reason, Unknown, Value,
};
use crate::model::Span;
use crate::syntax::ir::Function;

/// What an object with its properties, or a scope with its variables, is taken to weigh.
const BYTES_PER_OBJECT: usize = 300;
const STEPS_PER_FIND: usize = 500;
/// An endless loop may find something new on every turn.
const MOST_REWARDED_FINDS: usize = 10_000;
/// Callbacks that queue one another would otherwise multiply.
const MOST_FRUITLESS_RUNS: usize = 6;

#[derive(Default)]
pub(super) struct Schedule<'a> {
    /// The running task.
    pub task: Task<'a>,
    queue: Queue<'a>,
}

/// One run of the event loop.
#[derive(Clone, Default)]
pub(in crate::eval) struct Task<'a> {
    /// When it started. The top level starts at 0.
    pub start: u32,
    /// Tasks share an activation when one is certain to follow the other.
    pub activation: u32,
    /// The callback that a framework is certain to run, if the task is one or follows from one.
    hook: Option<Span>,
    /// With a probe, every call and callback is followed, not only those in the slice.
    pub probe: Option<&'a dyn super::Probe<'a>>,
    /// The functions that led to it, which are not entered again.
    lineage: Rc<[Span]>,
}

#[derive(Default)]
pub(in crate::eval) struct Queue<'a> {
    callbacks: VecDeque<Callback<'a>>,
    /// Functions that their module never names, then the others, which the first may yet call.
    uncalled: [VecDeque<Uncalled>; 2],
    /// Those of other modules, which wait until their module is used.
    elsewhere: Vec<Uncalled>,
    /// How often in a row each function was run without the host finding anything new.
    fruitless_runs: FxHashMap<Span, usize>,
}

struct Callback<'a> {
    function: Value<'a>,
    /// The call that may run it. Without one it is certain to run, with no arguments.
    caller: Option<Unknown<'a>>,
    path: Vec<PathCondition<'a>>,
    task: Task<'a>,
}

struct Uncalled {
    function: ObjectId,
    module: usize,
    is_named: bool,
    /// The object that it is a method of.
    home: Option<ObjectId>,
    lineage: Rc<[Span]>,
}

impl<'a> Evaluator<'a> {
    pub fn activation(&self) -> u32 {
        self.schedule.task.activation
    }

    pub fn running_hook(&self) -> Option<Span> {
        self.schedule.task.hook
    }

    pub fn is_probing(&self) -> bool {
        self.schedule.task.probe.is_some()
    }

    /// Tells the evaluator that the running code found something new, and so is worth more steps.
    pub fn note_progress(&mut self) {
        if self.budget.progress < MOST_REWARDED_FINDS {
            self.budget.progress += 1;
            self.budget.steps_at_progress = self.budget.steps;
            self.budget.probed_calls.clear();
            self.budget.step_limit += STEPS_PER_FIND;
        }
    }

    /// Queues a callback, to run under the conditions that hold now.
    pub fn defer(&mut self, function: Value<'a>, caller: Option<Unknown<'a>>) {
        let callback = Callback { function, caller, path: self.stack.path.clone(), task: self.schedule.task.clone() };
        if self.is_probing() {
            self.run_callback(&callback);
        } else {
            self.schedule.queue.callbacks.push_back(callback);
        }
    }

    pub(in crate::eval) fn note_callable(&mut self, function: ObjectId, name: Option<&str>, scope: ScopeId) {
        if self.is_probing() || !self.is_relevant(self.object(function).span, scope) {
            return;
        }
        let instance = self.instance_of(scope);
        let is_named = name.is_some_and(|name| instance.slice.is_used(name));
        let (module, lineage) = (self.scope(scope).module, self.schedule.task.lineage.clone());
        let uncalled = Uncalled { function, module, is_named, home: None, lineage };
        match instance.is_entry {
            true => self.schedule.queue.uncalled[usize::from(is_named)].push_back(uncalled),
            false => self.schedule.queue.elsewhere.push(uncalled),
        }
    }

    pub(in crate::eval) fn note_home(&mut self, method: &Value<'a>, home: ObjectId) {
        let Queue { uncalled: [first, second], elsewhere, .. } = &mut self.schedule.queue;
        for latest in [first.back_mut(), second.back_mut(), elsewhere.last_mut()].into_iter().flatten() {
            if Some(latest.function) == method.object() {
                latest.home.get_or_insert(home);
            }
        }
    }

    pub(in crate::eval) fn note_call(&mut self, function: ObjectId, scope: ScopeId) {
        let span = self.object(function).span;
        if !self.is_probing() {
            self.object_mut(function).was_called = true;
            if self.is_relevant(span, scope) {
                self.coverage.called.insert(span);
            }
            let module = self.scope(scope).module;
            self.modules.loaded[module].is_used = true;
        }
    }

    /// Runs `run`, and then at once the callbacks that it queues.
    pub(in crate::eval) fn with_callbacks(&mut self, run: impl FnOnce(&mut Self)) {
        let earlier = std::mem::take(&mut self.schedule.queue.callbacks);
        run(self);
        self.run_callbacks();
        self.schedule.queue.callbacks = earlier;
    }

    fn run_callbacks(&mut self) {
        while self.spend(1)
            && let Some(callback) = self.schedule.queue.callbacks.pop_front()
        {
            let span = callback.function.options().iter().find_map(Value::object).map(|id| self.object(id).span);
            self.in_task(&callback.task, span, callback.path.clone(), |this| this.run_callback(&callback));
        }
    }

    /// Runs everything that is left to run after the top level.
    pub fn run_queue(&mut self) {
        while self.spend(1) {
            if !self.schedule.queue.callbacks.is_empty() {
                self.run_callbacks();
            } else if let Some(uncalled) = self.schedule.queue.uncalled.iter_mut().find_map(VecDeque::pop_front) {
                self.enter(&uncalled);
            } else {
                let modules = &self.modules.loaded;
                let is_due =
                    |it: &mut Uncalled| modules[it.module].is_used && modules[it.module].slice.runs_for_importers;
                for due in self.schedule.queue.elsewhere.extract_if(.., is_due) {
                    self.schedule.queue.uncalled[usize::from(due.is_named)].push_back(due);
                }
                if self.schedule.queue.uncalled.iter().all(VecDeque::is_empty) {
                    return;
                }
            }
        }
        self.coverage.stopped_at.get_or_insert(self.object(self.heap.globals).span);
    }

    /// Enters the uncalled functions of the module that made `object`, which may be what gives it a value.
    pub fn enter_makers_of(&mut self, object: ObjectId) {
        let Some(&module) = self.modules.by_file.get(&self.object(object).span.file) else { return };
        let Queue { uncalled, elsewhere, .. } = &mut self.schedule.queue;
        let mut makers: Vec<Uncalled> = elsewhere.extract_if(.., |it| it.module == module).collect();
        if self.modules.loaded[module].is_entry {
            makers.extend(uncalled.iter_mut().flat_map(std::mem::take));
        }
        makers.iter().for_each(|maker| self.enter(maker));
    }

    fn run_callback(&mut self, callback: &Callback<'a>) {
        let span = callback.caller.as_ref().map_or(self.object(self.heap.globals).span, Unknown::span);
        let given = callback.caller.as_ref().map(|caller| {
            let value = self.arena.unknown(Origin::Member { base: (*caller).into(), key: ANY_ELEMENT }, span);
            Item { value, span, presence: Presence::Many(*caller) }
        });
        if callback.caller.is_some() && !self.is_probing() {
            self.schedule.task.activation = self.schedule.task.start;
        }
        if callback.caller.is_none() {
            self.schedule.task.hook = callback.function.object().map(|id| self.object(id).span);
        }
        let guard = callback.caller.map(Condition::Open);
        self.within(guard, |this| {
            this.call(
                &callback.function,
                &Value::Undefined,
                &vec![given; 3].into_iter().flatten().collect::<Vec<_>>(),
                span,
            )
        });
    }

    fn in_task(
        &mut self,
        parent: &Task<'a>,
        function: Option<Span>,
        path: Vec<PathCondition<'a>>,
        run: impl FnOnce(&mut Self),
    ) {
        if let Some(function) = function {
            let fruitless = self.schedule.queue.fruitless_runs.entry(function).or_default();
            if *fruitless >= MOST_FRUITLESS_RUNS || parent.lineage.contains(&function) {
                return;
            }
            *fruitless += 1;
        }
        let progress = self.budget.progress;
        let lineage = parent.lineage.iter().copied().chain(function).collect();
        let task = Task { start: self.next_time(), lineage, ..parent.clone() };
        let outer = (std::mem::replace(&mut self.schedule.task, task), std::mem::replace(&mut self.stack.path, path));
        run(self);
        (self.schedule.task, self.stack.path) = outer;
        if let Some(function) = function.filter(|_| self.budget.progress != progress) {
            self.schedule.queue.fruitless_runs.remove(&function);
        }
    }

    /// Calls a function with unknown arguments.
    fn enter(&mut self, uncalled: &Uncalled) {
        let id = uncalled.function;
        if self.object(id).was_called {
            return;
        }
        let span = self.object(id).span;
        let task = Task { activation: self.heap.clock, lineage: uncalled.lineage.clone(), ..Task::default() };
        self.in_task(&task, Some(span), Vec::new(), |this| {
            let guard = Some(Condition::Open(Value::Undefined.as_cause(self.arena, span)));
            let Kind::Function(function, scope) = this.object(id).kind else {
                this.within(guard, |this| this.instance(&Value::Object(id)));
                return;
            };
            let home = uncalled.home.map_or(Value::Undefined, Value::Object);
            let class = this.get(&home, "constructor", span);
            let receiver = this.instance(&class).unwrap_or_else(|| {
                // Whoever calls the method may have added to its object, as frameworks do.
                let receiver = this.allocate(Kind::Plain, span);
                let added = Unknown::new(self.arena, Origin::Opaque(Reason::Changes), span);
                (this.object_mut(receiver).prototype, this.object_mut(receiver).rest) = (uncalled.home, Some(added));
                Value::Object(receiver)
            });
            let arguments = this.made_up_arguments(function, scope);
            if !std::mem::replace(&mut this.object_mut(id).was_called, true) {
                // What the set-up above made is older than this call, and other code may have changed it.
                this.schedule.task.start = this.next_time();
                this.within(guard, |this| this.call_closure(id, &receiver, &arguments, span));
            }
        });
    }

    pub(in crate::eval) fn made_up_arguments(&mut self, function: &'a Function, scope: ScopeId) -> Vec<Item<'a>> {
        let arena = self.arena;
        let unknown = |name: Option<&'a str>, span| {
            Unknown::new(arena, Origin::Parameter { function: function.span, name: name.unwrap_or("{…}") }, span)
        };
        let mut arguments = Vec::new();
        for parameter in &function.parameters {
            // A parameter typed as a class in the slice gets an instance of it.
            let class = parameter.type_name.as_ref().filter(|name| self.instance_of(scope).slice.is_used(name));
            let class = class.filter(|name| self.variable(scope, name).is_some());
            let class = class.map(|name| self.lookup(scope, name, parameter.span));
            let instance = class.and_then(|class| self.instance(&class));
            let name = parameter.pattern.name().map(|name| name.as_str());
            arguments.push(Item::one(instance.unwrap_or_else(|| unknown(name, parameter.span).into()), parameter.span));
        }
        if let Some(rest) = &function.rest {
            let list = unknown(rest.name().map(|name| name.as_str()), function.span);
            arguments.extend(self.items(&list.into(), function.span));
        }
        arguments
    }

    /// Calls `function` as an outside caller would at any later time, following everything that it does for at most
    /// `steps`. Gives each value that it may return, or nothing if the steps ran out.
    pub fn probe(
        &mut self,
        probe: &'a dyn super::Probe<'a>,
        function: ObjectId,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        steps: usize,
    ) -> Option<Vec<Item<'a>>> {
        let span = self.object(function).span;
        let (mut results, made) = (None, self.heap.objects.len() + self.heap.scopes.len());
        self.budget.probed_calls.clear();
        self.budget.step_limit = self.budget.steps + steps;
        self.in_task(&Task { probe: Some(probe), ..Task::default() }, None, Vec::new(), |evaluator| {
            let guard = Some(Condition::Open(Value::Undefined.as_cause(self.arena, span)));
            let returned = evaluator.within(guard, |evaluator| evaluator.results(function, this, arguments, span));
            results = evaluator.has_steps().then_some(returned);
        });
        self.arena
            .note_outside((self.heap.objects.len() + self.heap.scopes.len()).saturating_sub(made) * BYTES_PER_OBJECT);
        self.budget.step_limit = self.budget.steps + steps;
        results
    }
}
