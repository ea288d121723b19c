//! A static evaluator of JavaScript. It runs what is known, takes both sides of what is not, and stops at fixed limits.
//!
//! It does no I/O and knows nothing of WebMCP: a [`Host`] loads modules and gives meaning to calls of unknown functions.

mod budget;
mod builtins;
mod heap;
mod host;
mod interpret;
mod replay;
mod schedule;
mod slice;
mod uncalled;
mod unseen;
mod value;

use rustc_hash::FxHashSet;

use crate::model::{FileId, Span};
pub use budget::Work;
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

pub struct Evaluator<'a> {
    host: &'a dyn Host<'a>,
    pub arena: &'a Arena,
    heap: heap::Heap<'a>,
    stack: interpret::Stack<'a>,
    modules: interpret::module::Modules<'a>,
    schedule: schedule::Schedule<'a>,
    budget: budget::Budget,
    unseen: unseen::Unseen<'a>,
    replays: replay::Replays<'a>,
    rendering: interpret::element::Rendering,
    memo: builtins::Memo<'a>,
    /// Counts a probe's reads of state that other code changes, so that a condition can tell whether it made one.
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
    /// The functions in the slice of which a call was abandoned.
    pub abandoned: FxHashSet<Span>,
    /// The jobs whose first run is outdated by a later one, as [`Evaluator::waiting_call`] gives them.
    pub replayed: FxHashSet<usize>,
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
            budget: Default::default(),
            unseen: Default::default(),
            replays: Default::default(),
            rendering: Default::default(),
            memo: Default::default(),
            changeable_reads: 0,
            coverage: Default::default(),
        };
        evaluator.heap.globals = evaluator.allocate(Kind::Plain, Span::new(entry, 0..0));
        evaluator.object_mut(evaluator.heap.globals).born = 0;
        // Other scripts, and the importers of the modules that are loaded later, may have run before the entry.
        evaluator.unseen.latest = 1;
        evaluator
    }

    fn note_stop(&mut self, span: Span) {
        if !self.is_probing() {
            self.coverage.stopped_at.get_or_insert(span);
        }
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

    /// Whether a call, awaited or not, is a statement of its own.
    pub fn is_statement(&self, call: Span) -> bool {
        self.outline_of(call.file).is_some_and(|it| it.statement_calls.contains(&call))
    }

    fn outline_of(&self, file: FileId) -> Option<&'a crate::syntax::Outline> {
        self.modules.by_file.get(&file).map(|&it| &self.modules.loaded[it].module.outline)
    }

    /// Whether the program keeps only the first element of what a call gives.
    pub fn keeps_only_first_of(&self, call: Span) -> bool {
        self.outline_of(call.file).is_some_and(|it| it.first_element_calls.contains(&call))
    }

    pub fn module_mentions(&self, file: FileId, name: &str) -> bool {
        self.outline_of(file).is_none_or(|it| it.mentions(name))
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

    /// Runs set-up code that was put off, as if it had run at the time `born`: unconditionally, and before this task.
    fn as_if_at(&mut self, born: u32, run: impl FnOnce(&mut Self)) {
        let later = self.stack.path.split_off(self.stack.path.iter().take_while(|it| it.floor <= born).count());
        let (first_object, first_scope) = (self.heap.objects.len(), self.heap.scopes.len());
        let is_earlier = born < self.schedule.task.start;
        let task = is_earlier.then(|| std::mem::take(&mut self.schedule.task));
        let open_tries = std::mem::take(&mut self.stack.open_tries);
        let was_awaited = self.stack.is_awaited;
        run(self);
        self.heap.objects[first_object..].iter_mut().for_each(|object| object.born = born);
        self.heap.scopes[first_scope..].iter_mut().for_each(|scope| scope.born = born);
        self.stack.path.extend(later);
        (self.stack.open_tries, self.stack.is_awaited) = (open_tries, was_awaited);
        self.apply_unseen_writes();
        if let Some(task) = task {
            self.schedule.task = task;
        }
    }
}
