//! Code that may or may not run. Both sides of an unknown branch are run in turn on one state, each inside a branch.
//! A write from inside a branch to something older than it is exact within the branch, and one more option outside.

use crate::eval::budget::MOST_WRITES;
use crate::eval::{Evaluator, Origin, Presence, Unknown, Value};
use crate::model::Span;

#[derive(Clone, Copy)]
pub struct PathCondition<'a> {
    pub id: u32,
    /// Variables and objects made before this time outlive the branch.
    pub floor: u32,
    pub guard: Condition<'a>,
    /// False for a `try` until something in it may throw, and for a call that has not waited yet.
    pub(super) holds: bool,
}

#[derive(Clone, Copy)]
pub enum Condition<'a> {
    /// Runs or not, as this condition has it.
    Open(Unknown<'a>),
    /// Runs any number of times.
    Repeated(Unknown<'a>),
    /// Does not run where the host's expectation of this feature holds.
    Unexpected(Unknown<'a>),
    /// Runs unless earlier code in a `try` has thrown.
    Survived(Unknown<'a>),
    /// Runs after an `await` in a call that nothing awaits, and so perhaps after the code that follows that call.
    Waited(Unknown<'a>),
}

#[derive(Clone, Copy)]
pub enum Truth<'a> {
    Known(bool),
    /// A test for a feature, with the outcome that the host expects.
    Expected(bool, Unknown<'a>),
    Open(Unknown<'a>),
}

/// The storage of a variable or property.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub value: Value<'a>,
    /// When it was last written for certain, if later than its holder was made.
    pub at: u32,
    /// What the branch that last wrote it sees.
    pub within: Option<&'a (u32, Value<'a>)>,
}

impl<'a> Cell<'a> {
    pub fn new(value: Value<'a>) -> Self {
        Self { value, at: 0, within: None }
    }
}

impl<'a> Condition<'a> {
    pub fn cause(&self) -> &Unknown<'a> {
        let (Condition::Open(cause)
        | Condition::Repeated(cause)
        | Condition::Unexpected(cause)
        | Condition::Survived(cause)
        | Condition::Waited(cause)) = self;
        cause
    }
}

impl<'a> Truth<'a> {
    pub fn negated(self) -> Truth<'a> {
        match self {
            Truth::Known(value) => Truth::Known(!value),
            Truth::Expected(value, feature) => Truth::Expected(!value, feature),
            open => open,
        }
    }

    pub fn cause(&self) -> Option<Unknown<'a>> {
        match self {
            Truth::Known(_) => None,
            Truth::Expected(_, cause) | Truth::Open(cause) => Some(*cause),
        }
    }
}

impl<'a> Evaluator<'a> {
    /// The tests that the running code is behind.
    pub fn path(&self) -> impl DoubleEndedIterator<Item = &PathCondition<'a>> {
        self.stack.path.iter().filter(|it| !matches!(it.guard, Condition::Survived(_) | Condition::Waited(_)))
    }

    pub(in crate::eval) fn assume(&mut self, guard: Condition<'a>, floor: u32) {
        let floor = floor.max(self.path().next_back().map_or(0, |outer| outer.floor));
        let id = self.next_time();
        self.stack.path.push(PathCondition { id, floor, guard, holds: true });
    }

    /// Runs `run`, which is certain to go on until [`Self::interrupt`] says that it may not.
    pub(in crate::eval) fn until_interrupted<T>(
        &mut self,
        guard: fn(Unknown<'a>) -> Condition<'a>,
        floor: u32,
        span: Span,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.within(None, |this| {
            let (id, guard) = (this.next_time(), guard(this.arena.cause(crate::eval::Reason::Interrupted, span)));
            this.stack.path.push(PathCondition { id, floor, guard, holds: false });
            run(this)
        })
    }

    pub(in crate::eval) fn interrupt(&mut self, is_meant: impl Fn(&Condition) -> bool) {
        self.stack.path.iter_mut().rfind(|it| is_meant(&it.guard)).into_iter().for_each(|it| it.holds = true);
    }

    pub(in crate::eval) fn may_throw(&mut self) {
        self.interrupt(|guard| matches!(guard, Condition::Survived(_)));
    }

    pub(in crate::eval) fn has_waited(&self) -> bool {
        self.stack.path.iter().any(|it| it.holds && matches!(it.guard, Condition::Waited(_)))
    }

    /// Runs `run` as code whose promise is awaited, or is not.
    pub(in crate::eval) fn awaited<T>(&mut self, is_awaited: bool, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.stack.is_awaited, is_awaited);
        let result = run(self);
        self.stack.is_awaited = outer;
        result
    }

    pub fn within<T>(&mut self, guard: Option<Condition<'a>>, run: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.stack.path.len();
        if let Some(guard) = guard {
            self.assume(guard, self.heap.clock + 1);
        }
        let result = run(self);
        self.stack.path.truncate(depth);
        result
    }

    /// Runs `run` unless `truth` is known to be false.
    pub fn when<T>(&mut self, truth: &Truth<'a>, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let guard = match truth {
            Truth::Known(false) => return None,
            Truth::Known(true) | Truth::Expected(true, _) => None,
            Truth::Expected(false, feature) => Some(Condition::Unexpected(*feature)),
            Truth::Open(condition) => Some(Condition::Open(*condition)),
        };
        Some(self.within(guard, run))
    }

    /// Runs `run` as often as an item is present.
    pub fn as_often_as<T>(&mut self, presence: &Presence<'a>, run: impl FnOnce(&mut Self) -> T) -> T {
        let guard = match presence {
            Presence::One => None,
            Presence::Maybe(condition) => Some(Condition::Open(*condition)),
            Presence::Many(list) => Some(Condition::Repeated(*list)),
        };
        self.within(guard, run)
    }

    /// How often the running code runs for each time that something made at `born` is made.
    pub(in crate::eval) fn presence_since(&self, born: u32) -> Presence<'a> {
        let outlived = self.stack.path.iter().rev().filter(|branch| branch.holds && born < branch.floor);
        outlived.fold(Presence::One, |presence, branch| match (&branch.guard, presence) {
            (Condition::Repeated(list), _) => Presence::Many(*list),
            (guard, Presence::One) => Presence::Maybe(*guard.cause()),
            (_, inner) => inner,
        })
    }

    pub(in crate::eval) fn read_cell(&self, cell: &Cell<'a>) -> Value<'a> {
        match cell.within {
            Some((branch, value)) if self.stack.path.iter().any(|open| open.id == *branch) => *value,
            _ => cell.value,
        }
    }

    /// What `old`, which belongs to something made at `born`, holds after a write.
    pub(in crate::eval) fn written(
        &self,
        old: impl FnOnce() -> Option<Cell<'a>>,
        born: u32,
        value: Value<'a>,
    ) -> Cell<'a> {
        let presence = self.presence_since(born);
        let (Some(cause), Some(branch)) =
            (presence.cause(), self.stack.path.iter().rfind(|it| it.holds && born < it.floor))
        else {
            return Cell { at: self.heap.clock, ..Cell::new(value) };
        };
        let Cell { value: old, at, .. } = old().unwrap_or(Cell::new(Value::Undefined));
        let is_new = !old.options().iter().any(|option| option.is_same(&value) || self.is_made_alike(option, &value));
        let is_crowded = old.options().len() >= MOST_WRITES;
        let again = (is_new && (is_crowded || matches!(presence, Presence::Many(_)))).then(|| (*cause).into());
        let old =
            if is_crowded { self.arena.union(old.options()[..MOST_WRITES / 2].iter().copied(), None) } else { old };
        let joined = self.arena.union([old, value].into_iter().chain(again), Some(*cause));
        Cell { value: joined, at, within: Some(self.arena.keep((branch.id, value))) }
    }

    /// Whether two objects come from one place in the code and hold the same. Making more of them shows nothing new.
    fn is_made_alike(&self, a: &Value<'a>, b: &Value<'a>) -> bool {
        let objects = |a: &Value<'a>, b: &Value<'a>| {
            Some((self.object(a.object()?), self.object(b.object()?))).filter(|(a, b)| a.span == b.span)
        };
        let is_same = |a: &Value<'a>, b: &Value<'a>| a.is_same(b) || self.is_callable(a) && objects(a, b).is_some();
        objects(a, b).is_some_and(|(first, second)| {
            let pairs = || first.properties.iter().zip(second.properties.iter());
            (matches!(first.kind, crate::eval::Kind::Plain) || first.kind.is_callable())
                && first.properties.len() == second.properties.len()
                && pairs().all(|(a, b)| a.0 == b.0 && is_same(&a.1.cell.value, &b.1.cell.value))
        })
    }

    pub fn truth(&self, value: &Value<'a>, span: Span) -> Truth<'a> {
        match (value.truthiness(), self.expectation(value)) {
            (Some(known), _) => Truth::Known(known),
            (_, Some((expected, feature))) => Truth::Expected(expected, feature),
            _ => Truth::Open(value.as_cause(self.arena, span)),
        }
    }

    /// Whether the host expects the value to be truthy, and on account of which feature.
    pub fn expectation(&self, value: &Value<'a>) -> Option<(bool, Unknown<'a>)> {
        match value {
            Value::Unknown(unknown) => match unknown.origin() {
                Origin::Test { subject, negated } => {
                    self.expectation(subject).map(|(expected, feature)| (expected != *negated, feature))
                }
                _ => self.host.expects(unknown).map(|expected| (expected, *unknown)),
            },
            // Feature tests are written to pick whichever option is there.
            Value::Union(union) => {
                let mut missing = None;
                let mut is_open = false;
                for option in union.options.iter().filter(|option| option.truthiness() != Some(false)) {
                    match self.expectation(option) {
                        Some((true, feature)) => return Some((true, feature)),
                        Some(absent) => missing = missing.or(Some(absent)),
                        None => is_open = true,
                    }
                }
                missing.filter(|_| !is_open)
            }
            _ => None,
        }
    }
}
