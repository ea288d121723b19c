//! A test of a variable that holds one of several values leaves each branch only those that can take it. So after
//! `if (text.length > 500) text = cut(text)`, the long text is gone. So is a value that both branches replace.

use super::scope::{ScopeId, Variable};
use crate::eval::budget::MOST_WRITES;
use crate::eval::{Cell, Evaluator, Slot, Truth, Unknown, Value};
use crate::syntax::ir::{Expr, ExprKind, Key, Unary};

/// Methods of strings and patterns that a test may call again without effect.
const PURE_METHODS: &[&str] = &["startsWith", "endsWith", "includes", "test", "trim", "toLowerCase"];

pub(super) struct Narrowing<'a> {
    name: &'a str,
    holder: ScopeId,
    saved: Cell<'a>,
    /// What the variable holds if the test passes, and if it fails.
    values: [Value<'a>; 2],
}

/// What each variable that one side assigned holds at its end.
pub(super) type Ending<'a> = Vec<(ScopeId, &'a str, Value<'a>)>;

impl<'a> Evaluator<'a> {
    pub(super) fn note_assigned(&mut self, holder: ScopeId, name: &'a str) {
        let assigned =
            self.stack.assigned.as_mut().filter(|it| it.len() < MOST_WRITES && !it.contains(&(holder, name)));
        assigned.into_iter().for_each(|it| it.push((holder, name)));
    }

    /// Runs one of two sides.
    pub(super) fn side<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (T, Ending<'a>) {
        let (outer, older_scopes) = (self.stack.assigned.replace(Default::default()), self.heap.scopes.len());
        let result = run(self);
        let assigned = std::mem::replace(&mut self.stack.assigned, outer).unwrap_or_default();
        let held = |(holder, name): (ScopeId, &'a str)| match self.scope(holder).variables.get(name) {
            Some(Variable::Set(cell)) => Some((holder, name, self.read_cell(cell))),
            _ => None,
        };
        (result, assigned.into_iter().filter(|it| (it.0.0 as usize) < older_scopes).filter_map(held).collect())
    }

    /// A variable that both sides assigned no longer has its earlier value.
    pub(super) fn join_sides(&mut self, [first, second]: [&Ending<'a>; 2], cause: Unknown<'a>) {
        for &(holder, name, value) in first.iter().filter(|_| !second.is_empty()) {
            if let Some((.., other)) =
                second.iter().find(|it| (it.0, it.1) == (holder, name)).filter(|_| !self.is_probing())
            {
                self.assign_variable(
                    holder,
                    Slot::new(name, self.arena.union([value, *other], Some(cause)), cause.span()),
                );
            }
        }
    }

    /// Runs `run` for each side of a test that can be taken. It is told which, and says whether the side jumps away.
    pub(super) fn branch<T>(
        &mut self,
        test: &'a Expr,
        scope: ScopeId,
        mut run: impl FnMut(&mut Self, bool) -> (T, bool),
    ) -> (Truth<'a>, [Option<T>; 2]) {
        let (_, truth) = self.test(test, scope);
        let narrowing = matches!(truth, Truth::Open(_)).then(|| self.narrowing(test, scope)).flatten();
        let Some(Narrowing { name, holder, saved, values }) = narrowing else {
            return (
                truth,
                [(truth, true), (truth.negated(), false)].map(|(it, side)| self.when(&it, |this| run(this, side).0)),
            );
        };
        // Only the code that follows in this function and turn of a loop may forget a side that jumped away.
        let is_private = !self.scope(holder).is_captured
            && self.stack.frames.last().is_some_and(|it| self.scope(holder).born >= it.turn_start);
        let mut left = Vec::new();
        let results = [true, false].map(|side| {
            self.put(holder, name, Variable::Set(Cell { at: saved.at, ..Cell::new(values[usize::from(!side)]) }));
            self.when(&truth, |this| {
                let (result, jumps) = run(this, side);
                if let Some(Variable::Set(cell)) =
                    this.scope(holder).variables.get(name).filter(|_| !(jumps && is_private))
                {
                    left.push(this.read_cell(cell));
                }
                result
            })
        });
        let after = self.written(|| Some(saved), self.scope(holder).born, self.arena.union(left, truth.cause()));
        self.put(holder, name, Variable::Set(Cell { at: saved.at, ..after }));
        (truth, results)
    }

    fn narrowing(&mut self, test: &'a Expr, scope: ScopeId) -> Option<Narrowing<'a>> {
        let mut names = Vec::new();
        is_pure(test, &mut names).then_some(())?;
        let (name, holder, saved, whole) = names.into_iter().find_map(|name| {
            let (holder, Variable::Set(cell)) = self.variable(scope, name)? else { return None };
            let whole = self.read_cell(cell);
            (2..=MOST_WRITES).contains(&whole.options().len()).then_some((name, holder, *cell, whole))
        })?;
        let verdicts = whole.options().iter().map(|option| {
            self.put(holder, name, Variable::Set(Cell { at: u32::MAX, ..Cell::new(*option) }));
            self.test(test, scope).0.truthiness()
        });
        let verdicts: Vec<Option<bool>> = verdicts.collect();
        self.put(holder, name, Variable::Set(saved));
        let taking = |side: bool| {
            whole.options().iter().zip(&verdicts).filter(move |(_, it)| **it != Some(!side)).map(|it| *it.0)
        };
        let is_useful =
            verdicts.iter().any(Option::is_some) && [true, false].into_iter().all(|side| taking(side).next().is_some());
        let values = [true, false].map(|side| self.arena.union(taking(side), whole.condition().copied()));
        is_useful.then_some(Narrowing { name, holder, saved, values })
    }
}

/// Whether an expression can be evaluated again. Adds the variables that it reads to `names`.
fn is_pure<'e>(expr: &'e Expr, names: &mut Vec<&'e str>) -> bool {
    match &expr.kind {
        ExprKind::Name(name) => {
            names.push(name);
            true
        }
        ExprKind::Undefined
        | ExprKind::Null
        | ExprKind::Bool(_)
        | ExprKind::Number(_)
        | ExprKind::String(_)
        | ExprKind::RegExp(_) => true,
        ExprKind::Access(access) => matches!(access.key, Key::Fixed(..)) && is_pure(&access.object, names),
        ExprKind::Unary(operator, operand) => *operator != Unary::Delete && is_pure(operand, names),
        ExprKind::Binary(_, operands) | ExprKind::Logical(_, operands) => operands.iter().all(|it| is_pure(it, names)),
        ExprKind::Call(call) if let ExprKind::Access(access) = &call.callee.kind => {
            access.key.fixed().is_some_and(|method| PURE_METHODS.contains(&method.as_str()))
                && is_pure(&access.object, names)
                && call.arguments.iter().all(|it| is_pure(&it.value, names))
        }
        _ => false,
    }
}
