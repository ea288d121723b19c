//! Code that runs after the top level: callbacks, and functions in the slice that nothing was seen to call.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::{BYTES_PER_OBJECT, MOST_REPLAYS, Work};
use super::interpret::scope::ScopeId;
use super::{
    ANY_ELEMENT, Condition, Evaluator, Item, ObjectId, Origin, PathCondition, Presence, Probe, Reason, Unknown, Value,
};
use crate::model::{FileId, Span};

/// These never call what they are given before they return.
const SCHEDULERS: &[&str] = &[
    "setTimeout",
    "setInterval",
    "queueMicrotask",
    "requestAnimationFrame",
    "requestIdleCallback",
    "addEventListener",
    "on",
    "once",
    "then",
    "catch",
    "finally",
    "MutationObserver",
    "IntersectionObserver",
    "ResizeObserver",
];
/// These run the handlers that were added earlier.
const TRIGGERS: &[&str] = &["dispatchEvent", "click", "requestSubmit", "emit", "trigger"];

#[derive(Default)]
pub(super) struct Schedule<'a> {
    /// The running task.
    pub task: Task<'a>,
    callbacks: VecDeque<Job<'a>>,
    /// Functions that their module never names, then the others, which the first may yet call.
    uncalled: [VecDeque<Uncalled>; 2],
    /// Those of other modules, which wait until their module is used.
    elsewhere: Vec<Uncalled>,
    /// The callbacks whose latest run found something new.
    fruitful: FxHashSet<Span>,
    /// For each class, those that extend it.
    pub subclasses: FxHashMap<ObjectId, Vec<ObjectId>>,
}

/// One run of the event loop.
#[derive(Clone, Default)]
pub(super) struct Task<'a> {
    /// When it started. The top level starts at 0.
    pub start: u32,
    /// Tasks share an activation when one is certain to follow the other.
    pub activation: u32,
    /// The callback that a framework is certain to run, if the task is one or follows from one.
    pub hook: Option<Span>,
    /// The function that was entered without a caller, if the task is that or follows from it.
    pub entered: Option<Span>,
    /// The module that it follows from, if that is run only for its writes.
    pub writer: Option<FileId>,
    /// With a probe, every call and callback is followed, not only those in the slice.
    pub probe: Option<&'a dyn Probe<'a>>,
    /// 1 for a task that is run again, 2 for any that follows from one, and otherwise 0.
    pub since_replay: u8,
    /// The functions that led to it.
    pub lineage: Rc<[Span]>,
}

/// A call to make in a task of its own, under the conditions that held when it was queued.
#[derive(Clone)]
pub(super) struct Job<'a> {
    function: Value<'a>,
    cause: Cause<'a>,
    path: Vec<PathCondition<'a>>,
    task: Task<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Cause<'a> {
    /// A framework is certain to run it, with no arguments.
    Hook,
    /// This unread call may run it, any number of times.
    Handler(Unknown<'a>),
    /// It is entered with made-up arguments, on this receiver.
    Entry(Value<'a>, &'a [Item<'a>]),
    /// The program called it with this receiver and these arguments, and went on while it waited.
    Call(Value<'a>, &'a [Item<'a>]),
}

pub(super) struct Uncalled {
    pub function: ObjectId,
    module: usize,
    is_named: bool,
    /// The object that it is a method of.
    pub home: Option<ObjectId>,
    pub lineage: Rc<[Span]>,
}

impl Job<'_> {
    pub fn may_repeat(&self) -> bool {
        matches!(self.cause, Cause::Handler(_))
    }

    pub fn handler(&self) -> Option<ObjectId> {
        self.function.object().filter(|_| self.may_repeat())
    }

    pub fn follows_replay(&self) -> bool {
        self.task.since_replay > 1
    }

    pub fn is_call(&self) -> bool {
        matches!(self.cause, Cause::Call(..))
    }
}

impl<'a> Evaluator<'a> {
    pub fn activation(&self) -> u32 {
        self.schedule.task.activation
    }

    pub fn running_hook(&self) -> Option<Span> {
        self.schedule.task.hook
    }

    pub fn entered_function(&self) -> Option<Span> {
        self.schedule.task.entered
    }

    pub fn running_writer(&self) -> Option<FileId> {
        self.schedule.task.writer
    }

    pub fn is_probing(&self) -> bool {
        self.schedule.task.probe.is_some()
    }

    pub(super) fn job(&self, function: Value<'a>, cause: Cause<'a>) -> Job<'a> {
        let since_replay = self.schedule.task.since_replay;
        Job {
            function,
            cause,
            path: self.path().copied().collect(),
            task: Task { since_replay: since_replay + u8::from(since_replay == 1), ..self.schedule.task.clone() },
        }
    }

    pub(super) fn call_as_job(&self, function: Value<'a>, this: &Value<'a>, arguments: &[Item<'a>]) -> Job<'a> {
        self.job(function, Cause::Call(*this, self.arena.keep_all(arguments)))
    }

    /// Queues a callback. Without a `caller` that may run it, it is certain to run.
    pub fn defer(&mut self, function: Value<'a>, caller: Option<Unknown<'a>>) {
        let job = self.job(function, caller.map_or(Cause::Hook, Cause::Handler));
        if self.is_probing() { self.call_job(&job) } else { self.schedule.callbacks.push_back(job) }
    }

    /// Unread code may call back before it returns. That matters where a tool depends on what the callback writes.
    pub(super) fn run_at_once(&mut self, name: &str, arguments: &[Item<'a>]) {
        if TRIGGERS.contains(&name) {
            self.note_unseen_code();
        }
        if !self.modules.follows_writes || self.is_probing() || SCHEDULERS.contains(&name) {
            return;
        }
        let is_given = |job: &&Job| {
            job.may_repeat() && (TRIGGERS.contains(&name) || arguments.iter().any(|it| it.value.is_same(&job.function)))
        };
        let jobs: Vec<Job> = self.schedule.callbacks.iter().filter(is_given).cloned().collect();
        let activation = self.schedule.task.activation;
        jobs.iter().for_each(|job| self.beyond_allowance(|this| this.call_job(job)));
        self.schedule.task.activation = activation;
    }

    /// Runs a call whose promise nothing awaits. What it writes after waiting may come later than the code that follows
    /// the call, and it is run again if it read something that such code changes.
    pub(super) fn without_awaiting(
        &mut self,
        (function, this, arguments): (Value<'a>, &Value<'a>, &[Item<'a>]),
        span: Span,
        run: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        let job = self.is_worth_calling(&function).then(|| self.call_as_job(function, this, arguments));
        let run = |this: &mut Self| this.until_interrupted(Condition::Waited, this.heap.clock + 1, span, run);
        if let Some(job) = job { self.recorded(job, run) } else { run(self) }
    }

    /// At an `await`, other tasks get their turn.
    pub(super) fn wait(&mut self) {
        self.interrupt(|guard| matches!(guard, Condition::Waited(_)));
        self.note_unseen_code();
        // A replay repeats the writes before the wait too, and must not take them for the latest.
        for index in (0..self.stack.path.len()).filter(|_| self.schedule.task.since_replay == 1).collect::<Vec<_>>() {
            self.stack.path[index].id = self.next_time();
        }
        // Tasks are run again when they miss a write. The top level cannot be, so the writers go first.
        if self.schedule.task.start == 0 && !self.has_waited() {
            if self.modules.follows_writes {
                self.beyond_allowance(|this| {
                    this.run_callbacks();
                    this.take_stale_jobs().into_iter().for_each(|job| this.replay(job));
                });
            }
            self.note_wait();
        }
    }

    pub(super) fn note_callable(&mut self, function: ObjectId, name: Option<&str>, scope: ScopeId) {
        if self.is_probing() || !self.is_relevant(self.object(function).span, scope) {
            return;
        }
        let instance = self.instance_of(scope);
        let is_named = name.is_some_and(|name| instance.slice.is_used(name));
        let (module, lineage) = (self.scope(scope).module, self.schedule.task.lineage.clone());
        let uncalled = Uncalled { function, module, is_named, home: None, lineage };
        match instance.is_entry || instance.slice.has_followed_writes && self.modules.follows_writes {
            true => self.schedule.uncalled[usize::from(is_named)].push_back(uncalled),
            false => self.schedule.elsewhere.push(uncalled),
        }
    }

    pub(super) fn note_home(&mut self, method: &Value<'a>, home: ObjectId) {
        let Schedule { uncalled: [first, second], elsewhere, .. } = &mut self.schedule;
        for latest in [first.back_mut(), second.back_mut(), elsewhere.last_mut()].into_iter().flatten() {
            if Some(latest.function) == method.object() {
                latest.home.get_or_insert(home);
            }
        }
    }

    pub(super) fn note_call(&mut self, function: ObjectId, scope: ScopeId) {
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
    pub(super) fn with_callbacks(&mut self, run: impl FnOnce(&mut Self)) {
        let earlier = std::mem::take(&mut self.schedule.callbacks);
        run(self);
        self.run_callbacks();
        self.schedule.callbacks = earlier;
    }

    fn run_callbacks(&mut self) {
        while self.afford(Work::Step)
            && let Some(job) = self.schedule.callbacks.pop_front()
        {
            // A callback that queues itself, as one that polls does, goes on only while it finds something.
            let (span, finds) = (self.span_of(&job.function), self.budget.finds());
            if job.task.lineage.contains(&span) && !self.schedule.fruitful.remove(&span) {
                continue;
            }
            self.run_job(&job, None);
            self.schedule.fruitful.extend((self.budget.finds() != finds).then_some(span));
        }
    }

    /// Runs everything that is left to run after the top level.
    pub fn run_queue(&mut self) {
        for _ in 0..MOST_REPLAYS {
            self.run_waiting_tasks();
            self.take_stale_jobs().into_iter().for_each(|job| self.replay(job));
        }
        loop {
            self.run_waiting_tasks();
            let Some(job) = self.take_last_call().filter(|_| self.has_steps()) else { return };
            self.replay(job);
        }
    }

    fn replay(&mut self, mut job: Job<'a>) {
        job.task.since_replay = 1;
        let again = self.arena.cause(Reason::Changes, self.span_of(&job.function));
        self.run_job(&job, Some(if job.is_call() { Condition::Open(again) } else { Condition::Repeated(again) }));
    }

    fn run_waiting_tasks(&mut self) {
        while self.afford(Work::Step) {
            if !self.schedule.callbacks.is_empty() {
                self.run_callbacks();
            } else if let Some(uncalled) = self.schedule.uncalled.iter_mut().find_map(VecDeque::pop_front) {
                self.enter(&uncalled);
            } else {
                let modules = &self.modules.loaded;
                let is_due =
                    |it: &mut Uncalled| modules[it.module].is_used && modules[it.module].slice.runs_for_importers;
                for due in self.schedule.elsewhere.extract_if(.., is_due) {
                    self.schedule.uncalled[usize::from(due.is_named)].push_back(due);
                }
                if self.schedule.uncalled.iter().all(VecDeque::is_empty) {
                    return;
                }
            }
        }
        self.note_stop(self.object(self.heap.globals).span);
    }

    /// Enters the uncalled functions of the module that made `object`, which may be what gives it a value.
    pub fn enter_makers_of(&mut self, object: ObjectId) {
        let Some(&module) = self.modules.by_file.get(&self.object(object).span.file) else { return };
        let Schedule { uncalled, elsewhere, .. } = &mut self.schedule;
        let mut makers: Vec<Uncalled> = elsewhere.extract_if(.., |it| it.module == module).collect();
        if self.modules.loaded[module].is_entry {
            makers.extend(uncalled.iter_mut().flat_map(std::mem::take));
        }
        makers.iter().for_each(|maker| self.enter(maker));
    }

    fn span_of(&self, function: &Value<'a>) -> Span {
        self.object(function.options().iter().find_map(Value::object).unwrap_or(self.heap.globals)).span
    }

    pub(super) fn run_job(&mut self, job: &Job<'a>, guard: Option<Condition<'a>>) {
        let lineage = job.task.lineage.iter().copied().chain([self.span_of(&job.function)]).collect();
        self.in_task(Task { lineage, ..job.task.clone() }, job.path.clone(), |this| {
            this.note_unseen_code();
            this.recorded(job.clone(), |this| this.within(guard, |this| this.call_job(job)))
        });
    }

    fn call_job(&mut self, job: &Job<'a>) {
        let span = self.span_of(&job.function);
        let open = |cause| Some(Condition::Open(cause));
        match job.cause {
            Cause::Hook => {
                self.schedule.task.hook = job.function.object().map(|_| span);
                self.call(&job.function, &Value::Undefined, &[], span);
            }
            Cause::Handler(caller) => {
                let value = self.arena.unknown(Origin::Member { base: caller.into(), key: ANY_ELEMENT }, caller.span());
                let given = [Item { value, span: caller.span(), presence: Presence::Many(caller) }; 3];
                if !self.is_probing() {
                    self.schedule.task.activation = self.schedule.task.start;
                }
                self.within(open(caller), |this| this.call(&job.function, &Value::Undefined, &given, caller.span()));
            }
            Cause::Entry(receiver, arguments) if let Some(id) = job.function.object() => {
                self.within(open(Value::Undefined.as_cause(self.arena, span)), |this| {
                    this.call_closure(id, &receiver, arguments, span)
                });
            }
            Cause::Entry(receiver, arguments) | Cause::Call(receiver, arguments) => {
                _ = self.call(&job.function, &receiver, arguments, span)
            }
        }
    }

    pub(super) fn in_task(&mut self, task: Task<'a>, path: Vec<PathCondition<'a>>, run: impl FnOnce(&mut Self)) {
        let task = Task { start: self.next_time(), ..task };
        let outer = (std::mem::replace(&mut self.schedule.task, task), std::mem::replace(&mut self.stack.path, path));
        self.awaited(true, run);
        (self.schedule.task, self.stack.path) = outer;
    }

    /// Calls `function` as an outside caller would at any later time, following everything that it does for at most
    /// `steps`. Gives each value that it may return, or nothing if the steps ran out.
    pub fn probe(
        &mut self,
        probe: &'a dyn Probe<'a>,
        function: ObjectId,
        this: &Value<'a>,
        arguments: &[Item<'a>],
        steps: usize,
    ) -> Option<Vec<Item<'a>>> {
        let span = self.object(function).span;
        self.drop_unseen_elements();
        let (mut results, made) = (None, self.heap.objects.len() + self.heap.scopes.len());
        self.budget.renew(steps);
        self.in_task(Task { probe: Some(probe), ..Task::default() }, Vec::new(), |evaluator| {
            let guard = Some(Condition::Open(Value::Undefined.as_cause(self.arena, span)));
            let returned = evaluator.within(guard, |evaluator| evaluator.results(function, this, arguments, span));
            results = evaluator.has_steps().then_some(returned);
        });
        self.arena
            .note_outside((self.heap.objects.len() + self.heap.scopes.len()).saturating_sub(made) * BYTES_PER_OBJECT);
        self.budget.renew(steps);
        results
    }
}
