//! A static evaluator of JavaScript. It runs what is known, takes both sides of what is not, and stops at fixed limits.
//!
//! It does no I/O and knows nothing of WebMCP: a [`Host`] loads modules and gives meaning to calls of unknown functions.

mod arena;
mod builtins;
mod call;
mod class;
mod convert;
mod effort;
mod either;
mod element;
mod expression;
mod focus;
mod function;
mod list;
mod module;
mod names;
mod object;
mod operator;
mod region;
mod scene;
mod scope;
mod snapshot;
mod statement;
mod string;
mod unknown;
mod value;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{FileId, Literal, Span};
use crate::syntax::ir::{ImportKind, Module};
pub use arena::Arena;
pub use call::Invocation;
pub use element::Rendered;
pub use focus::Focus;
pub use object::{Kind, Object, ObjectId, Slot};
use region::Cell;
pub use region::{Doubt, Region, Truth};
pub use snapshot::Snapshot;
pub use string::{Part, Str};
pub use unknown::{ANY_ELEMENT, Origin, Reason, Unknown};
pub use value::{Item, Presence, Value, format_number};

/// The steps that one entry file may take, on top of an allowance for the size of each module that it loads.
const STEPS_PER_ENTRY: usize = 2_000_000;
/// How far past its ration code may go without the rest of the entry paying for it.
const MOST_FORGIVEN_STEPS: usize = 5_000;
/// How deep expressions, blocks and calls may nest together. The worker threads' stacks are sized for this.
const DEEPEST_EVALUATION: usize = 2_500;

/// What the evaluator asks of its user.
pub trait Host<'a> {
    fn resolve(&self, from: FileId, specifier: &str, kind: ImportKind) -> Resolution;
    fn focus(&self, module: &Module) -> Arc<Focus>;
    /// The module that defines a global which no loaded script has defined.
    fn provider(&self, global: &str, user: FileId) -> Option<Arc<Module>>;
    /// Whether an unknown value is there in the environment that the host cares about.
    fn expects(&self, value: &Unknown<'a>) -> Option<bool>;
    /// Sees each call of an unknown function, and may give its result.
    fn call(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>>;
    /// Sees each write of a property, and says whether to store it.
    fn assign(&self, evaluator: &mut Evaluator<'a>, base: &Value<'a>, slot: &Slot<'a>) -> bool;
    /// Sees each object and array that a literal makes.
    fn object(&self, evaluator: &mut Evaluator<'a>, object: ObjectId);
    /// Sees each change that a probe makes to a variable, property or list that outlives it.
    fn change(&self, name: String, span: Span);
    /// Sees each read of a member of a value that it supplied.
    fn read(&self, supplied: &'static str, key: &str, span: Span);
    /// Whether a probe should enter a function of this name.
    fn follows(&self, function: &str, defined_at: Span, call: Span) -> bool;
    /// Sees each element in focus.
    fn element(&self, evaluator: &mut Evaluator<'a>, element: &Rendered<'a>);
}

pub enum Resolution {
    Module(Arc<Module>),
    Text(Arc<Literal>),
    /// A framework's way of naming its auto-imports.
    Globals,
    Package,
    Missing,
}

pub struct Evaluator<'a> {
    host: &'a dyn Host<'a>,
    pub arena: &'a Arena,
    objects: Vec<Object<'a>>,
    scopes: Vec<scope::Scope<'a>>,
    /// The emptied maps of scopes that have ended.
    spare_variables: Vec<names::NameMap<'a, scope::Variable<'a>>>,
    modules: Vec<module::Instance<'a>>,
    module_of_file: FxHashMap<FileId, usize>,
    globals: ObjectId,
    regions: Vec<Region<'a>>,
    frames: Vec<function::Frame<'a>>,
    /// What each running function may return, the innermost last.
    returns: Vec<function::Return<'a>>,
    scene: scene::Scene,
    agenda: scene::Agenda<'a>,
    patterns: builtins::Patterns<'a>,
    /// The outermost element that is being rendered.
    document: Option<ObjectId>,
    is_expanding: bool,
    /// The last result of `JSON.stringify` and its argument, so that a copy through JSON keeps its spans.
    stringified: Option<(Str<'a>, Value<'a>)>,
    /// Orders the making of scopes, objects and regions.
    clock: u32,
    steps: usize,
    step_limit: usize,
    /// How many things the host has found, and when it found the last.
    progress: usize,
    steps_at_progress: usize,
    depth: usize,
    /// How many modules are waiting for an import that nothing reads.
    eager_depth: usize,
    /// Counts reads of state that other code changes, so that a condition can tell whether it made one.
    changeable_reads: usize,
    open_tries: usize,
    /// Calls in focus whose result the program drops.
    dropped: FxHashSet<Span>,
    /// How often each function has been called in doubt, in this probe or since the last find.
    probed_calls: FxHashMap<Span, usize>,
    /// The functions and classes that the program itself called.
    pub called: FxHashSet<Span>,
    /// The calls in focus that were run.
    pub reached: FxHashSet<Span>,
    /// Code in focus at which a limit stopped the evaluation.
    pub stopped_at: Option<Span>,
}

impl<'a> Evaluator<'a> {
    pub fn new(host: &'a dyn Host<'a>, arena: &'a Arena, entry: FileId) -> Self {
        let mut evaluator = Self {
            host,
            arena,
            objects: Vec::new(),
            scopes: Vec::new(),
            spare_variables: Vec::new(),
            modules: Vec::new(),
            module_of_file: FxHashMap::default(),
            globals: ObjectId(0),
            regions: Vec::new(),
            frames: Vec::new(),
            returns: Vec::new(),
            scene: scene::Scene::default(),
            agenda: scene::Agenda::default(),
            patterns: builtins::Patterns::default(),
            document: None,
            is_expanding: false,
            stringified: None,
            clock: 0,
            steps: 0,
            step_limit: STEPS_PER_ENTRY,
            progress: 0,
            steps_at_progress: 0,
            depth: 0,
            eager_depth: 0,
            changeable_reads: 0,
            open_tries: 0,
            dropped: FxHashSet::default(),
            probed_calls: FxHashMap::default(),
            called: FxHashSet::default(),
            reached: FxHashSet::default(),
            stopped_at: None,
        };
        evaluator.globals = evaluator.allocate(Kind::Plain, Span::new(entry, 0..0));
        evaluator
    }

    /// Whether the running code is inside a `try` that has a `catch`.
    pub fn is_in_try(&self) -> bool {
        self.open_tries > 0
    }

    pub fn drops_result_of(&self, call: Span) -> bool {
        self.dropped.contains(&call)
    }

    fn note_change(&self, born: u32, name: impl FnOnce() -> String, span: Span) {
        if self.scene.follows_everything && born < self.scene.start {
            self.host.change(name(), span);
        }
    }

    fn next_time(&mut self) -> u32 {
        self.clock += 1;
        self.clock
    }

    pub fn has_steps(&self) -> bool {
        self.steps <= self.step_limit && !self.arena.is_full()
    }

    /// The steps since the host last found something.
    fn wasted_steps(&self) -> usize {
        self.steps.saturating_sub(self.steps_at_progress)
    }

    /// Counts work, and says whether it is still within the limit.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        self.has_steps()
    }

    /// Runs `run` with at most `steps` of the steps that are left. Gives nothing if they did not suffice.
    fn rationed<T>(&mut self, steps: usize, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let held_back = self.step_limit.saturating_sub(self.steps + steps);
        self.step_limit -= held_back;
        let result = run(self);
        let sufficed = self.has_steps();
        // What was refused, such as an import, took no time. A long copy did, and must not be free to repeat.
        self.steps = self.steps.min(self.step_limit + 1).max(self.steps.saturating_sub(MOST_FORGIVEN_STEPS));
        self.step_limit += held_back;
        sufficed.then_some(result)
    }

    /// Runs `run` one level deeper, unless a limit is reached.
    fn descend<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !self.spend(1) || self.depth >= DEEPEST_EVALUATION {
            return None;
        }
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        Some(result)
    }

    /// Runs set-up code that was put off, as if it had run at the time `born`: unconditionally, and before this scene.
    fn as_if_at(&mut self, born: u32, run: impl FnOnce(&mut Self)) {
        let later = self.regions.split_off(self.regions.partition_point(|region| region.floor <= born));
        let (first_object, first_scope) = (self.objects.len(), self.scopes.len());
        let is_earlier = born < self.scene.start;
        let scene = is_earlier.then(|| std::mem::take(&mut self.scene));
        let open_tries = std::mem::take(&mut self.open_tries);
        run(self);
        self.objects[first_object..].iter_mut().for_each(|object| object.born = born);
        self.scopes[first_scope..].iter_mut().for_each(|scope| scope.born = born);
        self.regions.extend(later);
        self.open_tries = open_tries;
        if let Some(scene) = scene {
            self.scene = scene;
        }
    }
}
