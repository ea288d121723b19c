//! Every limit of an evaluation, and what each kind of work counts as. Work is counted in steps and never timed, so
//! that a result is the same on every machine.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Evaluator, Kind, Object, Value};
use crate::model::Span;

/// The steps that one entry file may take, on top of an allowance for the size of each module that it loads.
const STEPS_PER_ENTRY: usize = 2_000_000;
/// The allowance for a module's size: enough to run each of its expressions several times.
const STEPS_PER_EXPRESSION: usize = 16;
const STEPS_PER_IMPORT: usize = 1_000;
/// Each new tool earns this many steps. An endless loop may find one on every turn, so only so many count.
const STEPS_PER_FIND: usize = 500;
const MOST_REWARDED_FINDS: usize = 10_000;
/// This many of the calls before a find are taken to have made it.
const CALLS_BEFORE_FIND: usize = 32;
/// How far past its allowance code may go without the rest of the entry paying for it.
const MOST_FORGIVEN_STEPS: usize = 5_000;
/// An ordinary string, list or block has no more elements than this, and going through it counts as no steps.
pub(super) const FREE_ELEMENTS: usize = 256;
/// How deep expressions, blocks and calls may nest together. The worker threads' stacks are sized for this.
const DEEPEST_EVALUATION: usize = 2_500;
/// How far into an object the code that is given it is taken to reach.
pub(super) const DEEPEST_HANDOVER: usize = 8;
/// How often tasks are run again. From the first replay on a new value is also unknown, so they soon settle.
pub(super) const MOST_REPLAYS: usize = 2;
/// How often a function may call itself under unknown conditions while it walks known data.
pub(super) const DEEPEST_CONDITIONAL_RECURSION: usize = 12;
/// How often a call that finds nothing is repeated before one last run stands for the rest, and the steps below which
/// it is simply run.
pub(super) const MOST_REPEATS: usize = 2;
pub(super) const CHEAP_CALL: usize = 100;
/// A function that is called again and again with unknown values, as validators are, has nothing new to show.
const MOST_UNCERTAIN_CALLS: usize = 6;
/// In bytes, once compiled.
pub(super) const LARGEST_PATTERN: usize = 128 << 10;
/// Past this many bytes, the rest of a computed string is unknown. It is far above every budget.
pub(super) const LONGEST_STRING: usize = 256 << 10;
/// A concatenation keeps the options of its parts apart up to this many results.
pub(super) const MOST_SPELLINGS: usize = 4;
pub(super) const DEEPEST_CALL: usize = 96;
/// An entry further down is left to its own run, or a long chain would be run once from each link.
pub(super) const DEEPEST_EAGER_ENTRY: usize = 32;
pub(super) const LONGEST_PROTOTYPE_CHAIN: usize = 64;
/// An operator is applied to each pair of options only up to this many pairs.
pub(super) const MOST_PAIRS: usize = 256;
/// How many conditional writes to one place are kept apart.
pub(super) const MOST_WRITES: usize = 12;
pub(super) const DEEPEST_JSON: usize = 64;
/// The size of one snapshot, counting each value and each 64 bytes of text.
pub(super) const LARGEST_JSON: usize = 100_000;
/// How many turns a loop takes when its condition is uncertain, or when it does not count.
pub(super) const MOST_UNCERTAIN_TURNS: usize = 128;
/// How many turns a counting loop takes without finding anything before its end is taken to be unknown.
pub(super) const MOST_COUNTED_TURNS: usize = 10_000;
/// The same in steps, for loops whose turns are costly. The allowance shrinks to this as work goes on finding nothing.
pub(super) const LEAST_IDLE_STEPS: usize = 10_000;
/// In a bundle nearly everything leads to everything else. Past this many names, only the nearest callers are followed.
pub(super) const MOST_NAMES: usize = 200;
pub(super) const NEAREST_CALLERS: usize = 3;
/// Nothing is freed before the evaluation ends, so passing this many bytes ends it as the limit on steps does.
pub(super) const LARGEST_ARENA: usize = 128 << 20;
/// Past this many alternatives a value is unknown.
pub(super) const MOST_OPTIONS: usize = 128;
/// Arithmetic multiplies options, and no tool depends on many.
pub(super) const MOST_NUMBERS: usize = 8;
/// One unknown option already says that the value may be anything.
pub(super) const MOST_UNKNOWNS: usize = 4;
/// Longer histories are cut, which bounds the cost of walking one.
pub(super) const LONGEST_HISTORY: u8 = 96;
/// What an object with its properties, or a scope with its variables, is taken to weigh.
pub(super) const BYTES_PER_OBJECT: usize = 300;

/// The share of the steps that one piece of code may take. An application does far more than make its tools, and must
/// not starve them.
#[derive(Clone, Copy)]
pub(super) enum Allowance {
    /// A call outside the slice whose result is dropped: enough for a small piece of set-up, too few for an import.
    DroppedCall,
    /// Any other call outside the slice. It shrinks as such calls go on finding nothing.
    /// The function at this span is spared if it was called just before a find.
    IrrelevantCall(Span),
}

#[derive(Clone, Copy)]
pub enum Work {
    Step,
    /// Making or copying this many values.
    Values(usize),
    /// Going through this many elements.
    Scan(usize),
    Comparisons(usize),
    /// Copying or searching this many bytes.
    Text(usize),
    /// Declaring this many names, which takes far longer than an element of a list.
    Declarations(usize),
    /// Compiling or running a regular expression: bytes of its program, or places tried.
    Pattern(usize),
    /// Using a union of this many options.
    Options(usize),
    Import,
    /// One link of a schema library's chain.
    Link,
    /// What the host keeps until the end: a tool, this many values of a schema or pieces of text, this many origins.
    Tool,
    Kept(usize),
    Origins(usize),
}

impl Work {
    fn steps(self) -> usize {
        let unusual = |elements: usize| elements.saturating_sub(FREE_ELEMENTS);
        match self {
            Work::Step => 1,
            Work::Values(count) => count,
            Work::Scan(elements) => unusual(elements) / 16,
            Work::Comparisons(count) => count / 32,
            Work::Text(bytes) => bytes / 32,
            Work::Declarations(count) => unusual(8 * count) / 16,
            Work::Pattern(size) => size / 128,
            Work::Options(count) => count.pow(2) / 8,
            Work::Import => STEPS_PER_IMPORT,
            Work::Link => 16,
            Work::Tool => 200,
            Work::Kept(values) => unusual(values) * 3,
            Work::Origins(count) => unusual(count) * 10,
        }
    }
}

pub(super) struct Budget {
    steps: usize,
    limit: usize,
    /// By how much allowances have lowered the limit.
    held_back: usize,
    /// What one step counts as.
    weight: usize,
    /// How many things the host has found, and the step at which it found the last.
    finds: usize,
    latest_find: usize,
    depth: usize,
    /// How often each function has been called with unknown values, in this probe or since the last find.
    uncertain_calls: FxHashMap<Span, usize>,
    /// The functions outside the slice that were called shortly before a find, and those called last.
    useful_calls: FxHashSet<Span>,
    latest_calls: VecDeque<Span>,
}

impl Default for Budget {
    fn default() -> Self {
        let (uncertain_calls, useful_calls, latest_calls) = Default::default();
        Self {
            steps: 0,
            limit: STEPS_PER_ENTRY,
            held_back: 0,
            weight: 1,
            finds: 0,
            latest_find: 0,
            depth: 0,
            uncertain_calls,
            useful_calls,
            latest_calls,
        }
    }
}

impl Budget {
    pub fn steps(&self) -> usize {
        self.steps
    }

    pub fn finds(&self) -> usize {
        self.finds
    }

    /// The steps since the host last found something.
    pub fn idle_steps(&self) -> usize {
        self.steps.saturating_sub(self.latest_find)
    }

    pub fn allow_for_module(&mut self, expressions: usize, imports: usize) {
        self.limit += expressions * STEPS_PER_EXPRESSION + imports * STEPS_PER_IMPORT;
    }

    /// Starts afresh, for a probe.
    pub fn renew(&mut self, steps: usize) {
        self.uncertain_calls.clear();
        self.limit = self.steps + steps;
    }

    pub fn has_seen_enough_of(&mut self, function: Span, is_uncertain: bool) -> bool {
        let calls = self.uncertain_calls.entry(function).or_default();
        *calls += usize::from(is_uncertain);
        *calls > MOST_UNCERTAIN_CALLS
    }
}

impl<'a> Evaluator<'a> {
    #[must_use]
    pub fn has_steps(&self) -> bool {
        self.budget.steps <= self.budget.limit && !self.arena.is_full()
    }

    /// The host finishes a list that it has begun to read, unless that takes it this far past the limit.
    #[must_use]
    pub fn is_exhausted(&self) -> bool {
        self.budget.steps > self.budget.limit + STEPS_PER_ENTRY
    }

    /// Divides every limit on steps, in a debug build. Tests do so to show that running out hides nothing.
    pub fn divide_budget(&mut self, divisor: usize) {
        self.budget.weight = divisor;
    }

    /// Counts work that is done already.
    pub fn charge(&mut self, work: Work) {
        self.budget.steps += work.steps() * if cfg!(debug_assertions) { self.budget.weight } else { 1 };
    }

    /// Counts work, and says whether it may be done. What the host keeps is always allowed at an ordinary size.
    #[must_use]
    pub fn afford(&mut self, work: Work) -> bool {
        self.charge(work);
        self.has_steps() || matches!(work, Work::Origins(..=FREE_ELEMENTS))
    }

    /// Tells the evaluator that the running code found something new, and so is worth more steps.
    pub fn note_progress(&mut self) {
        let budget = &mut self.budget;
        if budget.finds < MOST_REWARDED_FINDS {
            (budget.finds, budget.latest_find, budget.limit) =
                (budget.finds + 1, budget.steps, budget.limit + STEPS_PER_FIND);
            budget.uncertain_calls.clear();
            budget.useful_calls.extend(budget.latest_calls.drain(..));
        }
    }

    pub(super) fn steps_of(&self, allowance: Allowance) -> usize {
        const MOST: usize = 100_000;
        match allowance {
            // It may lead to a write that is followed, and so is no longer taken for unknown.
            Allowance::DroppedCall if self.modules.follows_writes => MOST / 4,
            Allowance::DroppedCall => 900,
            Allowance::IrrelevantCall(_) if self.is_probing() => MOST,
            Allowance::IrrelevantCall(function) if self.budget.useful_calls.contains(&function) => MOST,
            Allowance::IrrelevantCall(_) => (MOST >> (self.budget.idle_steps() / 20_000).min(16)).max(100),
        }
    }

    /// Runs `run` within an allowance, if it has one. Gives nothing if the steps ran out, and the rest is then unseen.
    #[must_use]
    pub(super) fn limited<T>(&mut self, allowance: Option<Allowance>, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let held_back =
            allowance.map_or(0, |it| self.budget.limit.saturating_sub(self.budget.steps + self.steps_of(it)));
        self.budget.limit -= held_back;
        self.budget.held_back += held_back;
        if let Some(Allowance::IrrelevantCall(function)) = allowance {
            self.budget.latest_calls.push_front(function);
            self.budget.latest_calls.truncate(CALLS_BEFORE_FIND);
        }
        let result = run(self);
        let (sufficed, budget) = (self.has_steps(), &mut self.budget);
        // What was refused, such as an import, took no time. A long copy did, and must not be free to repeat.
        budget.steps = budget.steps.min(budget.limit + 1).max(budget.steps.saturating_sub(MOST_FORGIVEN_STEPS));
        (budget.limit, budget.held_back) = (budget.limit + held_back, budget.held_back - held_back);
        if !sufficed {
            self.note_unseen_code();
        }
        sufficed.then_some(result)
    }

    /// Runs another task to which the running code gives way. That code's allowance does not bind it.
    pub(super) fn beyond_allowance(&mut self, run: impl FnOnce(&mut Self)) {
        let held_back = std::mem::take(&mut self.budget.held_back);
        self.budget.limit += held_back;
        run(self);
        (self.budget.limit, self.budget.held_back) = (self.budget.limit - held_back, held_back);
    }

    /// A module's top level runs once, whoever asks first, so it does not count against that caller's steps.
    pub(super) fn with_own_steps(&mut self, run: impl FnOnce(&mut Self)) {
        let Budget { steps, limit, latest_find, held_back, .. } = self.budget;
        (self.budget.limit, self.budget.held_back) = (steps + STEPS_PER_ENTRY / 10, 0);
        run(self);
        let taken = self.budget.steps - steps;
        (self.budget.limit, self.budget.held_back) = (limit + taken, held_back);
        self.budget.latest_find = self.budget.latest_find.max(latest_find + taken / 2);
    }

    /// Runs `run` one level deeper, unless a limit is reached.
    pub(super) fn descend<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !self.afford(Work::Step) {
            return None;
        } else if self.budget.depth >= DEEPEST_EVALUATION {
            self.note_stop(self.object(self.heap.globals).span);
            return None;
        }
        self.budget.depth += 1;
        let result = run(self);
        self.budget.depth -= 1;
        Some(result)
    }

    /// Most operations go through all of a value, so each use of one counts as this many elements.
    pub(super) fn bulk(&self, value: &Value<'a>) -> usize {
        let of_one = |value: &Value<'a>| match value {
            Value::String(text) => text.known_length() / 16 + text.parts().len(),
            Value::Object(id) => match self.object(*id) {
                Object { kind: Kind::Array(items) | Kind::Set(items), .. } => items.len() / 4,
                Object { kind: Kind::Map(entries), .. } => entries.len() / 4,
                object => object.properties.len() / 4,
            },
            _ => 0,
        };
        value.options().iter().map(of_one).sum()
    }
}
