//! A static evaluator of JavaScript. It runs what is known, takes both sides of what is not, and stops at fixed limits.
//!
//! It does no I/O and knows nothing of WebMCP: a [`Host`] loads modules and gives meaning to calls of unknown functions.

mod budget;
mod builtins;
mod heap;
mod host;
mod interpret;
mod schedule;
mod slice;
mod value;

use rustc_hash::FxHashSet;

use crate::model::{FileId, Span};
pub use host::{Host, Probe, Resolution};
pub use interpret::call::Invocation;
pub use interpret::element::Rendered;
pub use interpret::object::{Kind, Object, ObjectId, Slot};
use interpret::path::Cell;
pub use interpret::path::{Condition, PathCondition, Truth};
pub use interpret::snapshot::Snapshot;
pub use slice::Slice;
pub use value::arena::Arena;
pub use value::string::{Part, Str};
pub use value::unknown::{ANY_ELEMENT, Origin, Reason, Unknown};
pub use value::{Item, Presence, Value, format_number};

/// The steps that one entry file may take, on top of an allowance for the size of each module that it loads.
const STEPS_PER_ENTRY: usize = 2_000_000;
/// How far past its ration code may go without the rest of the entry paying for it.
const MOST_FORGIVEN_STEPS: usize = 5_000;
/// How deep expressions, blocks and calls may nest together. The worker threads' stacks are sized for this.
const DEEPEST_EVALUATION: usize = 2_500;

pub struct Evaluator<'a> {
    host: &'a dyn Host<'a>,
    pub arena: &'a Arena,
    heap: heap::Heap<'a>,
    stack: interpret::Stack<'a>,
    modules: interpret::module::Modules<'a>,
    schedule: schedule::Schedule<'a>,
    budget: budget::Budget,
    rendering: interpret::element::Rendering,
    memo: builtins::Memo<'a>,
    /// Counts reads of state that other code changes, so that a condition can tell whether it made one.
    changeable_reads: usize,
    coverage: Coverage,
}

/// Which of the code in the slice was run, and how.
#[derive(Default)]
pub struct Coverage {
    /// Calls whose result the program drops.
    dropped: FxHashSet<Span>,
    /// The functions and classes that the program itself called.
    pub called: FxHashSet<Span>,
    /// The calls in the slice that were run.
    pub reached: FxHashSet<Span>,
    /// Code in the slice at which a limit stopped the evaluation.
    pub stopped_at: Option<Span>,
}

impl<'a> Evaluator<'a> {
    pub fn new(host: &'a dyn Host<'a>, arena: &'a Arena, entry: FileId) -> Self {
        let mut evaluator = Self {
            host,
            arena,
            heap: Default::default(),
            stack: Default::default(),
            modules: Default::default(),
            schedule: Default::default(),
            budget: budget::Budget { step_limit: STEPS_PER_ENTRY, ..Default::default() },
            rendering: Default::default(),
            memo: Default::default(),
            changeable_reads: 0,
            coverage: Default::default(),
        };
        evaluator.heap.globals = evaluator.allocate(Kind::Plain, Span::new(entry, 0..0));
        evaluator
    }

    pub fn finish(self) -> Coverage {
        self.coverage
    }

    /// Whether the running code is inside a `try` that has a `catch`.
    pub fn is_in_try(&self) -> bool {
        self.stack.open_tries > 0
    }

    pub fn drops_result_of(&self, call: Span) -> bool {
        self.coverage.dropped.contains(&call)
    }

    fn note_change(&self, born: u32, name: impl FnOnce() -> String, span: Span) {
        if let Some(probe) = self.schedule.task.probe.filter(|_| born < self.schedule.task.start) {
            probe.change(name(), span);
        }
    }

    fn next_time(&mut self) -> u32 {
        self.heap.clock += 1;
        self.heap.clock
    }

    pub fn has_steps(&self) -> bool {
        self.budget.steps <= self.budget.step_limit && !self.arena.is_full()
    }

    /// The steps since the host last found something.
    fn wasted_steps(&self) -> usize {
        self.budget.steps.saturating_sub(self.budget.steps_at_progress)
    }

    /// Counts work, and says whether it is still within the limit.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.budget.steps += steps;
        self.has_steps()
    }

    /// Runs `run` with at most `steps` of the steps that are left. Gives nothing if they did not suffice.
    fn rationed<T>(&mut self, steps: usize, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let held_back = self.budget.step_limit.saturating_sub(self.budget.steps + steps);
        self.budget.step_limit -= held_back;
        let result = run(self);
        let sufficed = self.has_steps();
        // What was refused, such as an import, took no time. A long copy did, and must not be free to repeat.
        self.budget.steps = self
            .budget
            .steps
            .min(self.budget.step_limit + 1)
            .max(self.budget.steps.saturating_sub(MOST_FORGIVEN_STEPS));
        self.budget.step_limit += held_back;
        sufficed.then_some(result)
    }

    /// Runs `run` one level deeper, unless a limit is reached.
    fn descend<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !self.spend(1) || self.budget.depth >= DEEPEST_EVALUATION {
            return None;
        }
        self.budget.depth += 1;
        let result = run(self);
        self.budget.depth -= 1;
        Some(result)
    }

    /// Runs set-up code that was put off, as if it had run at the time `born`: unconditionally, and before this task.
    fn as_if_at(&mut self, born: u32, run: impl FnOnce(&mut Self)) {
        let later = self.stack.path.split_off(self.stack.path.partition_point(|branch| branch.floor <= born));
        let (first_object, first_scope) = (self.heap.objects.len(), self.heap.scopes.len());
        let is_earlier = born < self.schedule.task.start;
        let task = is_earlier.then(|| std::mem::take(&mut self.schedule.task));
        let open_tries = std::mem::take(&mut self.stack.open_tries);
        run(self);
        self.heap.objects[first_object..].iter_mut().for_each(|object| object.born = born);
        self.heap.scopes[first_scope..].iter_mut().for_each(|scope| scope.born = born);
        self.stack.path.extend(later);
        self.stack.open_tries = open_tries;
        if let Some(task) = task {
            self.schedule.task = task;
        }
    }
}
