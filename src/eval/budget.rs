//! How many steps code outside the slice is worth, and how many work on a large value counts as.

use crate::eval::interpret::scope::{ScopeId, Variable};
use crate::eval::{Evaluator, Kind, Object, Value};
use crate::model::Span;
use crate::syntax::ir::{Expr, ExprKind, Unary};

/// The steps that one call outside the slice may take. An application does far more than make its tools, and must not
/// starve them.
const STEPS_PER_DETOUR: usize = 100_000;

/// After this many steps without a find, code outside the slice gets few steps whatever its form.
const STEPS_BEFORE_IMPATIENCE: usize = 30_000;
/// After this many steps without a find, a function in the slice is no longer run each time that it is called.
const STEPS_BEFORE_SKIPPING: usize = 50_000;
/// Enough for a small piece of set-up, and too few to follow an import.
pub(in crate::eval) const STEPS_PER_ERRAND: usize = 900;
/// An ordinary string, list or block has no more elements than this, and going through it counts as no steps.
pub(in crate::eval) const FREE_ELEMENTS: usize = 256;
const ELEMENTS_PER_STEP: usize = 16;

#[derive(Default)]
pub(super) struct Budget {
    pub steps: usize,
    pub step_limit: usize,
    /// How many things the host has found, and when it found the last.
    pub progress: usize,
    pub steps_at_progress: usize,
    pub depth: usize,
    /// How many modules are waiting for an import that nothing reads.
    pub eager_depth: usize,
    /// How often each function has been called with unknown values, in this probe or since the last find.
    pub probed_calls: rustc_hash::FxHashMap<Span, usize>,
}

impl<'a> Evaluator<'a> {
    /// A call outside the slice whose result is dropped, and which is given nothing that it could change for us. Most of an
    /// application's start-up is such calls.
    pub(in crate::eval) fn is_errand(&self, expr: &Expr, scope: ScopeId) -> bool {
        let is_call = |expr: &Expr| matches!(expr.kind, ExprKind::Call(_));
        let is_call = match &expr.kind {
            ExprKind::Await(inner) | ExprKind::Unary(Unary::Void, inner) => is_call(inner),
            _ => is_call(expr),
        };
        (is_call || self.is_impatient())
            && !self.is_probing()
            && !self.is_relevant(expr.span, scope)
            && !self.passes_object(expr, scope)
    }

    pub(in crate::eval) fn is_impatient(&self) -> bool {
        !self.stack.frames.is_empty() && self.wasted_steps() > STEPS_BEFORE_IMPATIENCE
    }

    pub(in crate::eval) fn is_fruitless(&self) -> bool {
        !self.is_probing() && self.wasted_steps() > STEPS_BEFORE_SKIPPING
    }

    /// Whether a call is made on a list, or is given a variable that holds an object or a feature that the host knows.
    pub(in crate::eval) fn passes_object(&self, expr: &Expr, scope: ScopeId) -> bool {
        let held = |expr: &Expr| {
            let ExprKind::Name(name) = &expr.kind else { return None };
            let (_, Variable::Set(cell)) = self.variable(scope, name)? else { return None };
            Some(self.read_cell(cell))
        };
        match &expr.kind {
            ExprKind::Await(inner) | ExprKind::Unary(_, inner) => self.passes_object(inner, scope),
            ExprKind::Access(access) => {
                access.key.fixed().is_some_and(|method| matches!(method.as_str(), "push" | "unshift" | "set" | "add"))
                    || held(&access.object)
                        .is_some_and(|it| matches!(self.kind(&it), Some(Kind::Array(_) | Kind::Map(_))))
                    || self.passes_object(&access.object, scope)
            }
            ExprKind::Call(call) => {
                let is_object = |value: Value<'a>| {
                    value.options().iter().any(|option| option.object().is_some()) || self.expectation(&value).is_some()
                };
                call.arguments.iter().filter_map(|it| held(&it.value)).any(is_object)
                    || self.passes_object(&call.callee, scope)
            }
            _ => false,
        }
    }

    /// A function that is called again and again with unknown values, as validators are, has nothing new to show.
    pub(in crate::eval) fn has_seen_enough_of(&mut self, function: Span, is_uncertain: bool) -> bool {
        const MOST_CALLS: usize = 6;
        let calls = self.budget.probed_calls.entry(function).or_default();
        *calls += usize::from(is_uncertain);
        *calls > MOST_CALLS
    }

    pub(in crate::eval) fn spend_on_bulk(&mut self, elements: usize) {
        self.spend(elements.saturating_sub(FREE_ELEMENTS) / ELEMENTS_PER_STEP);
    }

    /// For work that takes far longer than a copy, or whose result the host keeps. An ordinary size is always allowed.
    pub fn spend_on_each(&mut self, elements: usize, steps_each: usize) -> bool {
        elements <= FREE_ELEMENTS || self.spend((elements - FREE_ELEMENTS) * steps_each)
    }

    /// The host finishes a list that it has begun to read, unless that takes it this far past the limit.
    pub fn is_exhausted(&self) -> bool {
        self.budget.steps > self.budget.step_limit + crate::eval::STEPS_PER_ENTRY
    }

    /// Most operations go through all of a value, so each use of one counts as this many elements.
    pub(in crate::eval) fn bulk(&self, value: &Value<'a>) -> usize {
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

    /// Shrinks as detours go on finding nothing.
    pub(in crate::eval) fn detour_ration(&self) -> usize {
        let ration = (STEPS_PER_DETOUR >> (self.wasted_steps() / 20_000).min(16)).max(100);
        if self.is_probing() { STEPS_PER_DETOUR } else { ration }
    }
}
