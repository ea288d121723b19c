//! Code that may or may not run. Both sides of an unknown branch are run in turn on one state, each inside a region.
//! A write from inside a region to something older than it is exact within the region, and one more option outside.

use super::{Evaluator, Origin, Presence, Unknown, Value};
use crate::model::Span;

/// How many conditional writes to one place are kept apart.
const MOST_WRITES: usize = 12;

#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub id: u32,
    /// Variables and objects made before this time outlive the region.
    pub floor: u32,
    pub doubt: Doubt<'a>,
}

#[derive(Clone, Copy)]
pub enum Doubt<'a> {
    /// Runs or not, as this condition has it.
    Open(Unknown<'a>),
    /// Runs any number of times.
    Repeated(Unknown<'a>),
    /// Does not run where the host's expectation of this feature holds.
    Unexpected(Unknown<'a>),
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
    value: Value<'a>,
    /// What the region that last wrote it sees.
    within: Option<&'a (u32, Value<'a>)>,
}

impl<'a> Cell<'a> {
    pub fn new(value: Value<'a>) -> Self {
        Self { value, within: None }
    }
}

impl<'a> Doubt<'a> {
    pub fn cause(&self) -> &Unknown<'a> {
        let (Doubt::Open(cause) | Doubt::Repeated(cause) | Doubt::Unexpected(cause)) = self;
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
    pub fn regions(&self) -> &[Region<'a>] {
        &self.regions
    }

    pub(super) fn enter_region(&mut self, doubt: Doubt<'a>, floor: u32) {
        let floor = floor.max(self.regions.last().map_or(0, |outer| outer.floor));
        let id = self.next_time();
        self.regions.push(Region { id, floor, doubt });
    }

    pub fn within<T>(&mut self, doubt: Option<Doubt<'a>>, run: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.regions.len();
        if let Some(doubt) = doubt {
            self.enter_region(doubt, self.clock + 1);
        }
        let result = run(self);
        self.regions.truncate(depth);
        result
    }

    /// Runs `run` unless `truth` is known to be false.
    pub fn when<T>(&mut self, truth: &Truth<'a>, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let doubt = match truth {
            Truth::Known(false) => return None,
            Truth::Known(true) | Truth::Expected(true, _) => None,
            Truth::Expected(false, feature) => Some(Doubt::Unexpected(*feature)),
            Truth::Open(condition) => Some(Doubt::Open(*condition)),
        };
        Some(self.within(doubt, run))
    }

    /// Runs `run` as often as an item is present.
    pub fn as_often_as<T>(&mut self, presence: &Presence<'a>, run: impl FnOnce(&mut Self) -> T) -> T {
        let doubt = match presence {
            Presence::One => None,
            Presence::Maybe(condition) => Some(Doubt::Open(*condition)),
            Presence::Many(list) => Some(Doubt::Repeated(*list)),
        };
        self.within(doubt, run)
    }

    /// How often the running code runs for each time that something made at `born` is made.
    pub(super) fn presence_since(&self, born: u32) -> Presence<'a> {
        let outlived = self.regions.iter().rev().take_while(|region| born < region.floor);
        outlived.fold(Presence::One, |presence, region| match (&region.doubt, presence) {
            (Doubt::Repeated(list), _) => Presence::Many(*list),
            (doubt, Presence::One) => Presence::Maybe(*doubt.cause()),
            (_, inner) => inner,
        })
    }

    pub(super) fn read_cell(&self, cell: &Cell<'a>) -> Value<'a> {
        match cell.within {
            Some((region, value)) if self.regions.iter().any(|open| open.id == *region) => *value,
            _ => cell.value,
        }
    }

    /// What `old`, which belongs to something made at `born`, holds after a write.
    pub(super) fn written(&self, old: impl FnOnce() -> Option<Cell<'a>>, born: u32, value: Value<'a>) -> Cell<'a> {
        let presence = self.presence_since(born);
        let (Some(cause), Some(region)) = (presence.cause(), self.regions.last()) else { return Cell::new(value) };
        let old = old().map_or(Value::Undefined, |cell| cell.value);
        let is_new = !old.options().iter().any(|option| option.is_same(&value));
        let is_crowded = old.options().len() >= MOST_WRITES;
        let again = (is_new && (is_crowded || matches!(presence, Presence::Many(_)))).then(|| (*cause).into());
        let old =
            if is_crowded { self.arena.either(old.options()[..MOST_WRITES / 2].iter().copied(), None) } else { old };
        let joined = self.arena.either([old, value].into_iter().chain(again), Some(*cause));
        Cell { value: joined, within: Some(self.arena.keep((region.id, value))) }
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
            Value::Either(either) => {
                let mut missing = None;
                let mut is_open = false;
                for option in either.options.iter().filter(|option| option.truthiness() != Some(false)) {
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
