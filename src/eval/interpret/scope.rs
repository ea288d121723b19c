//! Variables: declaring, reading, assigning and destructuring.

use crate::eval::budget::Work;
use crate::eval::heap::names::{NameMap, Sought};
use crate::eval::interpret::list::{item_at, items_after};
use crate::eval::replay::Location;
use crate::eval::{Cell, Evaluator, Item, Kind, Origin, Reason, Slot, Truth, Value};
use crate::model::Span;
use crate::syntax::ir::{Block, Declaration, DeclarationKind, Key, Pattern, Stmt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopeId(pub(in crate::eval) u32);

pub(in crate::eval) struct Scope<'a> {
    parent: Option<ScopeId>,
    /// An index into the loaded modules.
    pub module: usize,
    pub born: u32,
    pub variables: NameMap<'a, Variable<'a>>,
    /// A closure, class or element can still see it after its code has run.
    pub is_captured: bool,
}

#[derive(Clone, Copy)]
pub(in crate::eval) enum Variable<'a> {
    Set(Cell<'a>),
    /// A constant that is worked out when it is first read, so that unused imports are never loaded.
    Pending(&'a Declaration),
    Running,
    /// Indexes into the module's imports, and into that import's bindings.
    Import(usize, usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::eval) enum Binding {
    Declare,
    Assign,
}

impl<'a> Evaluator<'a> {
    pub(in crate::eval) fn scope(&self, id: ScopeId) -> &Scope<'a> {
        &self.heap.scopes[id.0 as usize]
    }

    pub(in crate::eval) fn new_scope(&mut self, parent: Option<ScopeId>, module: usize) -> ScopeId {
        let born = self.next_time();
        let variables = self.heap.spare_variables.pop().unwrap_or_default();
        self.heap.scopes.push(Scope { parent, module, born, variables, is_captured: false });
        ScopeId(self.heap.scopes.len() as u32 - 1)
    }

    pub(in crate::eval) fn child_scope(&mut self, parent: ScopeId) -> ScopeId {
        self.new_scope(Some(parent), self.scope(parent).module)
    }

    /// Runs `run` in a new scope, and frees that unless something captured it.
    pub(in crate::eval) fn in_child_scope<T>(
        &mut self,
        parent: ScopeId,
        run: impl FnOnce(&mut Self, ScopeId) -> T,
    ) -> T {
        let scope = self.child_scope(parent);
        let result = run(self, scope);
        self.release(scope);
        result
    }

    fn release(&mut self, ScopeId(index): ScopeId) {
        let scope = &mut self.heap.scopes[index as usize];
        if !scope.is_captured {
            scope.variables.clear();
            self.heap.spare_variables.push(std::mem::take(&mut scope.variables));
            if index as usize + 1 == self.heap.scopes.len() {
                self.heap.scopes.pop();
            }
        }
    }

    pub(in crate::eval) fn capture(&mut self, scope: ScopeId) {
        let mut next = Some(scope);
        while let Some(scope) = next.map(|id| &mut self.heap.scopes[id.0 as usize]).filter(|it| !it.is_captured) {
            (scope.is_captured, next) = (true, scope.parent);
        }
    }

    /// A copy of a `for` loop's scope, so that a closure keeps the counter of the turn that made it.
    pub(in crate::eval) fn scope_of_next_turn(&mut self, scope: ScopeId) -> ScopeId {
        let Scope { parent, module, variables, is_captured, .. } = &mut self.heap.scopes[scope.0 as usize];
        let (parent, module) = (*parent, *module);
        let variables = if *is_captured { variables.clone() } else { std::mem::take(variables) };
        let next = self.new_scope(parent, module);
        self.heap.scopes[next.0 as usize].variables = variables;
        next
    }

    pub(in crate::eval) fn put(&mut self, scope: ScopeId, name: &'a str, variable: Variable<'a>) {
        self.heap.scopes[scope.0 as usize].variables.insert(name, variable);
    }

    pub(in crate::eval) fn declare(&mut self, scope: ScopeId, name: &'a str, value: Value<'a>) {
        self.put(scope, name, Variable::Set(Cell { at: self.heap.clock, ..Cell::new(value) }));
        if name != "this" {
            self.watch(self.scope(scope).module, name, &value, None);
        }
    }

    /// Declares what a block's code can see before it reaches the declaration.
    pub(in crate::eval) fn hoist(&mut self, block: &'a Block, scope: ScopeId) {
        // A declaration takes far longer than an element of a list.
        self.charge(Work::Declarations(block.hoisted.len() + block.statements.len()));
        for name in &block.hoisted {
            if !self.scope(scope).variables.contains_key(name) {
                self.declare(scope, name, Value::Undefined);
            }
        }
        for statement in &block.statements {
            match statement {
                Stmt::Function(name, function) => {
                    let closure = self.closure(function, scope);
                    self.declare(scope, name, closure);
                }
                Stmt::Declare(declaration) if declaration.kind != DeclarationKind::Var => {
                    for name in &declaration.names {
                        self.put(scope, name, Variable::Pending(declaration));
                    }
                }
                _ => {}
            }
        }
    }

    /// The variable that `name` means in `scope`, and the scope that holds it.
    #[inline]
    pub(in crate::eval) fn variable(&self, scope: ScopeId, name: &str) -> Option<(ScopeId, &Variable<'a>)> {
        let (sought, mut holder) = (Sought::from(name), scope);
        loop {
            match self.scope(holder).variables.find(sought) {
                Some(variable) => return Some((holder, variable)),
                None => holder = self.scope(holder).parent?,
            }
        }
    }

    pub(in crate::eval) fn lookup(&mut self, scope: ScopeId, name: &'a str, span: Span) -> Value<'a> {
        let Some((holder, variable)) = self.variable(scope, name) else { return self.global(name, span) };
        let scope = self.scope(holder);
        match variable {
            Variable::Set(cell) => {
                let (value, module, born) = (self.read_cell(cell), scope.module, scope.born);
                if self.is_probing() {
                    return self.allow_for_change(value, name, module, born, span);
                }
                // Whoever else imports a module may have changed its variables since it ran.
                let written = if cell.at <= self.modules.loaded[module].loaded_at { 0 } else { cell.at };
                self.note_read(Location::Variable(holder.0, name), born);
                self.with_unseen_assignment(value, module, name, written)
            }
            &Variable::Pending(declaration) => self.work_out(declaration, holder, name, span),
            &Variable::Import(position, binding) => {
                let (index, module) = (scope.module, self.module_of(holder));
                let value = self.imported(index, position, &module.imports[position].bindings[binding].1, span);
                self.watch(index, name, &value, None);
                value
            }
            Variable::Running => self.arena.opaque(Reason::Cycle, span),
        }
    }

    #[cold]
    fn work_out(&mut self, declaration: &'a Declaration, holder: ScopeId, name: &'a str, span: Span) -> Value<'a> {
        self.as_if_at(self.scope(holder).born, |this| this.run_declaration(declaration, holder));
        if !self.has_steps() {
            // The next reader may have more steps to spend.
            declaration.names.iter().for_each(|name| self.put(holder, name, Variable::Pending(declaration)));
            return self.arena.opaque(Reason::Limit, span);
        }
        self.lookup(holder, name, span)
    }

    /// State that other functions change may hold something else by the time that a probe reads it.
    #[inline]
    pub(in crate::eval) fn allow_for_change(
        &mut self,
        value: Value<'a>,
        name: &str,
        module: usize,
        born: u32,
        span: Span,
    ) -> Value<'a> {
        if born >= self.schedule.task.start || !self.modules.loaded[module].module.outline.shared_state.contains(name) {
            return value;
        }
        self.changeable_reads += 1;
        match value {
            Value::Object(_) | Value::Unknown(_) => value,

            _ => self.arena.union([value, self.arena.opaque(Reason::Changes, span)], None),
        }
    }

    pub(in crate::eval) fn run_declaration(&mut self, declaration: &'a Declaration, scope: ScopeId) {
        let binding = if declaration.kind == DeclarationKind::Var { Binding::Assign } else { Binding::Declare };
        if binding == Binding::Declare {
            declaration.names.iter().for_each(|name| self.put(scope, name, Variable::Running));
        }
        let item = match &declaration.value {
            Some(value) => Item::one(self.eval(value, scope), value.span),
            None if binding == Binding::Assign => return,
            None => Item::one(Value::Undefined, declaration.span),
        };
        match &declaration.target {
            // A `var` in a branch is first given a value there, and the code after it relies on that.
            Pattern::Name(name, _)
                if binding == Binding::Assign
                    && let Some(holder) = self.holder_of_unset(scope, name) =>
            {
                self.declare(holder, name, item.value);
            }
            target => self.bind(target, item, scope, binding),
        }
    }

    fn holder_of_unset(&self, scope: ScopeId, name: &str) -> Option<ScopeId> {
        let (holder, Variable::Set(cell)) = self.variable(scope, name)? else { return None };
        matches!(self.read_cell(cell), Value::Undefined).then_some(holder)
    }

    pub(in crate::eval) fn assign_variable(&mut self, scope: ScopeId, slot: Slot<'a>) {
        let Some((holder, variable)) = self.variable(scope, slot.key) else { return self.set_global(slot) };
        let (old, born) =
            (if let Variable::Set(cell) = variable { Some(*cell) } else { None }, self.scope(holder).born);
        self.note_change(born, || slot.key.to_string(), slot.span);
        let cell = self.written(|| old, born, slot.value);
        self.put(holder, slot.key, Variable::Set(cell));
        self.note_written(Location::Variable(holder.0, slot.key), born);
        self.note_assigned(holder, slot.key);
        self.watch(self.scope(holder).module, slot.key, &slot.value, None);
    }

    pub(in crate::eval) fn bind(&mut self, pattern: &'a Pattern, item: Item<'a>, scope: ScopeId, binding: Binding) {
        match pattern {
            Pattern::Ignore => {}
            Pattern::Name(name, _) if binding == Binding::Declare => self.declare(scope, name, item.value),
            Pattern::Name(name, span) => self.assign_variable(scope, Slot::new(name, item.value, *span)),
            Pattern::Access(access) => {
                let base = self.eval(&access.object, scope);
                if let Some(id) = base.object() {
                    self.note_change(self.object(id).born, || access.words(), access.key.span());
                }
                match self.eval_key(&access.key, scope) {
                    Ok((key, key_span)) => self.set(&base, Slot { key, key_span, value: item.value, span: item.span }),
                    Err(key) => self.set_somewhere(&base, &key, item),
                }
            }
            Pattern::Default(inner, default) => {
                let is_given = |option: &&Value| !matches!(option, Value::Undefined);
                let given: Vec<Value> = item.value.options().iter().filter(is_given).copied().collect();
                let may_be_absent = given.len() < item.value.options().len() || given.iter().any(is_uncalled_parameter);
                let truth = if given.is_empty() || !may_be_absent {
                    Truth::Known(may_be_absent)
                } else {
                    Truth::Open(item.value.as_cause(self.arena, item.span))
                };
                let span = if given.is_empty() { default.span } else { item.span };
                let default = self.when(&truth, |this| this.eval(default, scope));
                let value = self.arena.union(given.into_iter().chain(default), item.value.condition().copied());
                self.bind(inner, Item::one(value, span), scope, binding);
            }
            Pattern::Object(entries, rest) => self.bind_object(entries, rest.as_deref(), item, scope, binding),
            Pattern::Array(patterns, rest) => {
                let items = self.items(&item.value.present(), item.span);
                for (index, pattern) in patterns.iter().enumerate() {
                    let value = item.value.present().map(|option| match option {
                        Value::Unknown(_) | Value::Object(_)
                            if !matches!(self.kind(option), Some(Kind::Set(_) | Kind::Map(_))) =>
                        {
                            self.get(option, self.arena.keep_text(index.to_string()), item.span)
                        }
                        _ => item_at(self.arena, &items, index),
                    });
                    let span = items.get(index).map_or(item.span, |item| item.span);
                    self.bind(pattern, Item::one(value, span), scope, binding);
                }
                if let Some(rest) = rest {
                    let array = self.array(items_after(&items, patterns.len()), item.span);
                    self.bind(rest, item.with(array), scope, binding);
                }
            }
        }
    }

    fn bind_object(
        &mut self,
        entries: &'a [(Key, Pattern)],
        rest: Option<&'a Pattern>,
        item: Item<'a>,
        scope: ScopeId,
        binding: Binding,
    ) {
        let source =
            if item.value.is_nullish() { self.arena.opaque(Reason::Changes, item.span) } else { item.value.present() };
        let mut taken = Vec::new();
        for (key, pattern) in entries {
            let value = match self.eval_key(key, scope) {
                Ok((name, span)) => {
                    let value = self.read_property(&source, name, span, scope);
                    taken.push(name);
                    value
                }
                Err(computed) => self.get_computed(&source, &computed, key.span()),
            };
            self.bind(pattern, Item::one(value, key.span()), scope, binding);
        }
        if let Some(rest) = rest {
            let span = source.object().map_or(item.span, |id| self.object(id).span);
            let copy = self.allocate(Kind::Plain, span);
            self.copy_properties(copy, &source, item.span);
            self.object_mut(copy).properties.retain(|key| !taken.contains(&key));
            self.bind(rest, item.with(Value::Object(copy)), scope, binding);
        }
    }
}

/// A parameter with no known caller may well be left to its default.
fn is_uncalled_parameter(value: &Value) -> bool {
    value.unknown().is_some_and(|unknown| matches!(unknown.root().origin(), Origin::Parameter { .. }))
}
