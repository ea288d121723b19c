//! Code that may or may not run. Both sides of an unknown branch are run in turn on one state, each inside a region.
//! A write from inside a region to something older than it is exact within the region, and one more option outside.

use super::{Evaluator, Origin, Presence, Unknown, Value};
use crate::model::Span;

/// How many conditional writes to one place are kept apart.
const MOST_WRITES: usize = 12;

#[derive(Clone, Debug)]
pub struct Region {
    pub id: u32,
    /// Variables and objects made before this time outlive the region.
    pub floor: u32,
    pub doubt: Doubt,
}

#[derive(Clone, Debug)]
pub enum Doubt {
    /// Runs or not, as this condition has it.
    Open(Unknown),
    /// Runs any number of times.
    Repeated(Unknown),
    /// Does not run where the host's expectation of this feature holds.
    Unexpected(Unknown),
}

#[derive(Clone, Debug)]
pub enum Truth {
    Known(bool),
    /// A test for a feature, with the outcome that the host expects.
    Expected(bool, Unknown),
    Open(Unknown),
}

/// The storage of a variable or property.
#[derive(Clone, Debug)]
pub struct Cell {
    value: Value,
    /// What the region that last wrote it sees.
    within: Option<Box<(u32, Value)>>,
}

impl Cell {
    pub fn new(value: Value) -> Self {
        Self { value, within: None }
    }
}

impl Doubt {
    pub fn cause(&self) -> &Unknown {
        let (Doubt::Open(cause) | Doubt::Repeated(cause) | Doubt::Unexpected(cause)) = self;
        cause
    }
}

impl Truth {
    pub fn negated(self) -> Truth {
        match self {
            Truth::Known(value) => Truth::Known(!value),
            Truth::Expected(value, feature) => Truth::Expected(!value, feature),
            open => open,
        }
    }

    pub fn cause(&self) -> Option<Unknown> {
        match self {
            Truth::Known(_) => None,
            Truth::Expected(_, cause) | Truth::Open(cause) => Some(cause.clone()),
        }
    }
}

impl Evaluator<'_> {
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    pub(super) fn enter_region(&mut self, doubt: Doubt, floor: u32) {
        let floor = floor.max(self.regions.last().map_or(0, |outer| outer.floor));
        let id = self.next_time();
        self.regions.push(Region { id, floor, doubt });
    }

    pub fn within<T>(&mut self, doubt: Option<Doubt>, run: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.regions.len();
        if let Some(doubt) = doubt {
            self.enter_region(doubt, self.clock + 1);
        }
        let result = run(self);
        self.regions.truncate(depth);
        result
    }

    /// Runs `run` unless `truth` is known to be false.
    pub fn when<T>(&mut self, truth: &Truth, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let doubt = match truth {
            Truth::Known(false) => return None,
            Truth::Known(true) | Truth::Expected(true, _) => None,
            Truth::Expected(false, feature) => Some(Doubt::Unexpected(feature.clone())),
            Truth::Open(condition) => Some(Doubt::Open(condition.clone())),
        };
        Some(self.within(doubt, run))
    }

    /// Runs `run` as often as an item is present.
    pub fn as_often_as<T>(&mut self, presence: &Presence, run: impl FnOnce(&mut Self) -> T) -> T {
        let doubt = match presence {
            Presence::One => None,
            Presence::Maybe(condition) => Some(Doubt::Open(condition.clone())),
            Presence::Many(list) => Some(Doubt::Repeated(list.clone())),
        };
        self.within(doubt, run)
    }

    /// How often the running code runs for each time that something made at `born` is made.
    pub(super) fn presence_since(&self, born: u32) -> Presence {
        let outlived = self.regions.iter().rev().take_while(|region| born < region.floor);
        outlived.fold(Presence::One, |presence, region| match (&region.doubt, presence) {
            (Doubt::Repeated(list), _) => Presence::Many(list.clone()),
            (doubt, Presence::One) => Presence::Maybe(doubt.cause().clone()),
            (_, inner) => inner,
        })
    }

    pub(super) fn read_cell(&self, cell: &Cell) -> Value {
        match cell.within.as_deref() {
            Some((region, value)) if self.regions.iter().any(|open| open.id == *region) => value.clone(),
            _ => cell.value.clone(),
        }
    }

    /// What `old`, which belongs to something made at `born`, holds after a write.
    pub(super) fn written<'c>(&self, old: impl FnOnce() -> Option<&'c Cell>, born: u32, value: Value) -> Cell {
        let presence = self.presence_since(born);
        let (Some(cause), Some(region)) = (presence.cause(), self.regions.last()) else { return Cell::new(value) };
        let old = old().map_or(Value::Undefined, |cell| cell.value.clone());
        let is_new = !old.options().iter().any(|option| option.is_same(&value));
        let is_crowded = old.options().len() >= MOST_WRITES;
        let again = (is_new && (is_crowded || matches!(presence, Presence::Many(_)))).then(|| cause.clone().into());
        let old = if is_crowded { Value::either(old.options()[..MOST_WRITES / 2].iter().cloned(), None) } else { old };
        let joined = Value::either([old, value.clone()].into_iter().chain(again), Some(cause.clone()));
        Cell { value: joined, within: Some(Box::new((region.id, value))) }
    }

    pub fn truth(&self, value: &Value, span: Span) -> Truth {
        match (value.truthiness(), self.expectation(value)) {
            (Some(known), _) => Truth::Known(known),
            (_, Some((expected, feature))) => Truth::Expected(expected, feature),
            _ => Truth::Open(value.as_cause(span)),
        }
    }

    /// Whether the host expects the value to be truthy, and on account of which feature.
    pub fn expectation(&self, value: &Value) -> Option<(bool, Unknown)> {
        match value {
            Value::Unknown(unknown) => match unknown.origin() {
                Origin::Test { subject, negated } => {
                    self.expectation(subject).map(|(expected, feature)| (expected != *negated, feature))
                }
                _ => self.host.expects(unknown).map(|expected| (expected, unknown.clone())),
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
