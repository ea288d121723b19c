//! The globals that classic scripts share.

use super::module::Role;
use super::scope::{ScopeId, Variable};
use crate::eval::{Evaluator, Origin, Reason, Slot, Value};
use crate::model::Span;

impl<'a> Evaluator<'a> {
    pub(in crate::eval) fn global(&mut self, name: &'a str, span: Span) -> Value<'a> {
        if let Some(value) = self.defined_global(name, span) {
            return value;
        }
        let provided = self.host.provider(name, span.file).and_then(|provider| {
            let index = self.load(&provider, Role::Script);
            let exported = |this: &mut Self, name| this.export(index, name, span).filter(|value| !value.is_nullish());
            self.defined_global(name, span).or_else(|| exported(self, name)).or_else(|| exported(self, "default"))
        });
        provided.unwrap_or_else(|| self.arena.unknown(Origin::Global(name), span))
    }

    /// The names that scripts have assigned on the global object.
    pub fn assigned_globals(&self) -> impl Iterator<Item = (&str, Span)> {
        self.object(self.heap.globals).properties.iter().map(|(name, property)| (name, property.key_span))
    }

    fn defined_global(&mut self, name: &'a str, span: Span) -> Option<Value<'a>> {
        if self.object(self.heap.globals).properties.contains_key(name) {
            let value = self.slot(self.heap.globals, name, span).value;
            // Any script may change a global flag.
            let is_flag = value.options().iter().all(|it| it.is_nullish() || it.is_boolean());
            return Some(if is_flag {
                self.arena.union([value, self.arena.opaque(Reason::Changes, span)], None)
            } else {
                value
            });
        }
        let holder = self.classic_scope_with(name)?;
        Some(self.lookup(holder, name, span))
    }

    fn classic_scope_with(&self, name: &str) -> Option<ScopeId> {
        let mut scopes =
            self.modules.loaded.iter().filter(|it| it.is_classic && it.common.is_none()).map(|it| it.scope);
        scopes.find(|&scope| {
            matches!(self.scope(scope).variables.get(name), Some(Variable::Set(_) | Variable::Pending(_)))
        })
    }

    pub(in crate::eval) fn set_global(&mut self, slot: Slot<'a>) {
        match self.classic_scope_with(slot.key) {
            Some(holder) => self.assign_variable(holder, slot),
            None => {
                self.define(self.heap.globals, slot);
                // Each module that was loaded earlier may write to the new global too.
                self.rearm_global_writes();
            }
        }
    }
}
