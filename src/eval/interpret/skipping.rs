//! Which statements outside the slice are put off, or given few steps. What they do not get to do counts as unseen.

use super::scope::{ScopeId, Variable};
use crate::eval::{Evaluator, Kind, Value};
use crate::syntax::ir::{Declaration, DeclarationKind, Expr, ExprKind, Unary};

impl<'a> Evaluator<'a> {
    /// A call outside the slice whose result is dropped, and which is given no object. Most of an application's start-up
    /// is such calls.
    pub(super) fn is_dropped_call(&self, expr: &Expr, scope: ScopeId) -> bool {
        let call =
            if let ExprKind::Await(inner) | ExprKind::Unary(Unary::Void, inner) = &expr.kind { inner } else { expr };
        // `require("./a")` is there for its effects, as `import "./a"` is.
        let is_load = |callee: &Expr| {
            matches!(&callee.kind, ExprKind::Name(name) if name == "require") && self.instance_of(scope).slice.is_wanted
        };
        matches!(&call.kind, ExprKind::Call(call) if !is_load(&call.callee))
            && !self.is_probing()
            && !self.is_relevant(expr.span, scope)
            && !self.passes_object(expr, scope)
    }

    /// A constant that needs an import is worked out when it is first read, so that unused modules are never loaded.
    pub(super) fn can_wait(&self, declaration: &Declaration, scope: ScopeId) -> bool {
        let outline = &self.module_of(scope).outline;
        declaration.kind == DeclarationKind::Const
            && !self.is_probing()
            && outline.uses_import(declaration.span)
            && !outline.uses_unstable_variable(declaration.span)
            && !self.is_relevant(declaration.span, scope)
            && !declaration.value.as_ref().is_some_and(|value| self.passes_object(value, scope))
    }

    /// Whether a call is made on a list, or is given a variable that holds an object or a feature that the host knows.
    fn passes_object(&self, expr: &Expr, scope: ScopeId) -> bool {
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
                // A part of an object, or a constant that is still to be worked out, may be an object too.
                let may_be_object = |argument: &Expr| match &argument.kind {
                    ExprKind::Access(_) => held(argument.root()).is_some_and(is_object),
                    ExprKind::Name(name) if let Some((_, Variable::Pending(_))) = self.variable(scope, name) => true,
                    _ => held(argument).is_some_and(is_object),
                };
                call.arguments.iter().any(|it| may_be_object(&it.value)) || self.passes_object(&call.callee, scope)
            }
            _ => false,
        }
    }
}
