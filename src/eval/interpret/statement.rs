use crate::eval::budget::{Allowance, LEAST_IDLE_STEPS, MOST_COUNTED_TURNS, MOST_UNCERTAIN_TURNS, Work};
use crate::eval::interpret::narrowing::Ending;
use crate::eval::interpret::scope::{Binding, ScopeId, Variable};
use crate::eval::{Condition, Evaluator, Item, Kind, Presence, Reason, Truth, Unknown, Value};
use crate::syntax::ir::*;

/// The ways in which a statement can end.
#[derive(Clone, Copy, Default)]
pub(in crate::eval) struct Flow<'a> {
    /// No path reaches the next statement.
    pub ends: bool,
    returns: bool,
    breaks: bool,
    continues: bool,
    /// Why the next statement may not be reached.
    pub guard: Option<Condition<'a>>,
}

impl<'a> Flow<'a> {
    fn ended() -> Self {
        Self { ends: true, ..Self::default() }
    }

    fn jumps(&self) -> bool {
        self.returns || self.breaks || self.continues
    }

    fn add_jumps(&mut self, other: &Flow<'a>) {
        self.returns |= other.returns;
        self.breaks |= other.breaks;
        self.continues |= other.continues;
    }

    /// One of two flows, as `condition` has it.
    fn join(mut self, other: &Flow<'a>, condition: &Unknown<'a>) -> Flow<'a> {
        self.ends &= other.ends;
        self.add_jumps(other);
        self.guard = self.jumps().then_some(Condition::Open(*condition));
        self
    }
}

impl<'a> Evaluator<'a> {
    /// Runs a block in a scope of its own.
    fn run_block(&mut self, block: &'a Block, scope: ScopeId) -> Flow<'a> {
        let declares = block.statements.iter().any(|statement| !statement.declared_names().is_empty());
        match declares {
            true => self.in_child_scope(scope, |this, scope| this.run_body(block, scope)),
            false => self.run_body(block, scope),
        }
    }

    pub(in crate::eval) fn run_body(&mut self, block: &'a Block, scope: ScopeId) -> Flow<'a> {
        self.hoist(block, scope);
        self.run_hoisted(block, scope)
    }

    pub(in crate::eval) fn run_hoisted(&mut self, block: &'a Block, scope: ScopeId) -> Flow<'a> {
        self.within(None, |this| {
            let mut flow = Flow::default();
            for statement in &block.statements {
                let next = this.descend(|this| this.run(statement, scope)).unwrap_or_else(Flow::ended);
                if this.continue_after(&mut flow, next, scope) {
                    break;
                }
            }
            flow
        })
    }

    /// Adds `next` to `flow`, and makes what follows conditional if `next` may have jumped. True if nothing follows.
    fn continue_after(&mut self, flow: &mut Flow<'a>, next: Flow<'a>, scope: ScopeId) -> bool {
        flow.add_jumps(&next);
        flow.ends = next.ends;
        if let Some(guard) = next.guard
            && !matches!(flow.guard, Some(Condition::Unexpected(_)))
        {
            let frame = self.stack.frames.last();
            let floor =
                if next.breaks || next.continues { frame.map(|it| it.turn_start) } else { frame.map(|it| it.start) };
            if !next.ends && (flow.guard.is_none() || self.stack.path.len() < 64) {
                self.assume(guard, floor.unwrap_or(self.scope(scope).born));
            }
            flow.guard = Some(guard);
        }
        flow.ends
    }

    fn run(&mut self, statement: &'a Stmt, scope: ScopeId) -> Flow<'a> {
        match statement {
            Stmt::Function(..) => {}
            Stmt::Expr(expr) if self.is_dropped_call(expr, scope) => {
                let call = |this: &mut Self| this.awaited(false, |this| this.eval(expr, scope));
                if self.limited(Some(Allowance::DroppedCall), call).is_none() {
                    self.may_throw();
                }
            }
            Stmt::Expr(expr) => {
                if self.is_relevant(expr.span, scope) {
                    self.coverage.dropped.insert(if let ExprKind::Unary(Unary::Void, call) = &expr.kind {
                        call.span
                    } else {
                        expr.span
                    });
                }
                self.awaited(false, |this| this.eval(expr, scope));
            }
            Stmt::Declare(declaration) => self.awaited(false, |this| this.reach_declaration(declaration, scope)),
            Stmt::Load(import) => self.load_script(self.scope(scope).module, *import),
            Stmt::Block(block) => return self.run_block(block, scope),
            Stmt::If(choice) => return self.run_if(choice, scope),
            Stmt::Loop(repeat) => return self.run_loop(repeat, scope),
            Stmt::Each(each) => return self.run_each(each, scope),
            Stmt::Switch(subject, cases) => return self.run_switch(subject, cases, scope),
            Stmt::Try(attempt) => return self.run_try(attempt, scope),
            Stmt::Irregular(block) => {
                let cause = Value::Undefined.as_cause(self.arena, self.object(self.heap.globals).span);
                let flow = self.within(Some(Condition::Repeated(cause)), |this| this.run_block(block, scope));
                return Flow { breaks: false, continues: false, ..flow }.join(&Flow::default(), &cause);
            }
            Stmt::Return(value) => {
                let item = Item::one(self.eval(value, scope), value.span);
                self.note_return(item);
                return Flow { returns: true, ..Flow::ended() };
            }
            Stmt::Throw => {
                self.may_throw();
                return Flow::ended();
            }
            Stmt::Break => return Flow { breaks: true, ..Flow::ended() },
            Stmt::Continue => return Flow { continues: true, ..Flow::ended() },
        }
        Flow::default()
    }

    fn reach_declaration(&mut self, declaration: &'a Declaration, scope: ScopeId) {
        let variable = declaration.names.first().and_then(|name| self.scope(scope).variables.get(name));
        let was_read_early = declaration.kind != DeclarationKind::Var
            && matches!(variable, Some(Variable::Set(_)))
            && !self.instance_of(scope).is_classic;
        if was_read_early {
            return;
        }
        if self.can_wait(declaration, scope) {
            self.may_throw();
            self.note_unseen_code();
        } else {
            self.run_declaration(declaration, scope);
        }
    }

    /// Evaluates a condition, which is uncertain if it rests on state that other code changes.
    pub(in crate::eval) fn test(&mut self, test: &'a Expr, scope: ScopeId) -> (Value<'a>, Truth<'a>) {
        let reads = self.changeable_reads;
        let value = self.eval(test, scope);
        match self.truth(&value, test.span) {
            Truth::Known(_)
                if self.changeable_reads != reads && matches!(value, Value::False | Value::True | Value::Number(_)) =>
            {
                let changes = self.arena.opaque(Reason::Changes, test.span);
                (changes, self.truth(&changes, test.span))
            }
            truth => (value, truth),
        }
    }

    fn run_if(&mut self, (test, then, otherwise): &'a (Expr, Block, Block), scope: ScopeId) -> Flow<'a> {
        let mut endings: [Ending; 2] = Default::default();
        let (truth, [then, otherwise]) = self.branch(test, scope, |this, passes| {
            let run = |this: &mut Self| this.run_block(if passes { then } else { otherwise }, scope);
            let (flow, ending) = if otherwise.statements.is_empty() { (run(this), Vec::new()) } else { this.side(run) };
            endings[usize::from(passes)] = if flow.ends || flow.jumps() { Vec::new() } else { ending };
            (flow, flow.ends && !flow.breaks)
        });
        match (truth, then, otherwise) {
            (Truth::Open(condition), Some(then), Some(otherwise)) => {
                self.join_sides([&endings[1], &endings[0]], condition);
                then.join(&otherwise, &condition)
            }
            (Truth::Expected(outcome, feature), Some(then), Some(otherwise)) => {
                let (mut expected, unexpected) = if outcome { (then, otherwise) } else { (otherwise, then) };
                if expected.ends && !unexpected.ends {
                    expected.ends = false;
                    expected.guard = Some(Condition::Unexpected(feature));
                }
                expected
            }
            (_, then, otherwise) => then.or(otherwise).unwrap_or_default(),
        }
    }

    /// Runs one turn of a loop and adds it to `flow`. True if the loop is over.
    fn turn(
        &mut self,
        flow: &mut Flow<'a>,
        presence: &Presence<'a>,
        scope: ScopeId,
        run: impl FnOnce(&mut Self) -> Flow<'a>,
    ) -> bool {
        let start = self.heap.clock + 1;
        let outer_start = self.stack.frames.last_mut().map(|frame| std::mem::replace(&mut frame.turn_start, start));
        let mut turn = self.as_often_as(presence, run);
        if let (Some(frame), Some(outer_start)) = (self.stack.frames.last_mut(), outer_start) {
            frame.turn_start = outer_start;
        }
        turn.ends &= !std::mem::take(&mut turn.continues);
        if let Some(cause) = presence.cause() {
            turn = turn.join(&Flow::default(), cause);
        }
        turn.guard = turn.guard.take().filter(|_| turn.jumps());
        self.continue_after(flow, turn, scope) || !self.afford(Work::Step)
    }

    /// The flow after a loop or `switch`, where its own `break`s land.
    fn after_breaks(flow: Flow<'a>) -> Flow<'a> {
        Flow { ends: flow.ends && !flow.breaks, breaks: false, guard: flow.guard.filter(|_| flow.returns), ..flow }
    }

    fn run_loop(&mut self, repeat: &'a Loop, scope: ScopeId) -> Flow<'a> {
        let mut flow = Flow::default();
        self.within(None, |this| {
            let (mut scope, mut uncertain_turns, mut idle_turns, mut progress) = (scope, 0, 0, this.budget.finds());
            let most_idle_turns = if repeat.update.is_some() { MOST_COUNTED_TURNS } else { MOST_UNCERTAIN_TURNS };
            let most_idle_steps =
                (2 * this.steps_of(Allowance::IrrelevantCall(repeat.test.span))).max(LEAST_IDLE_STEPS);
            let (mut skips_test, first_step) = (!repeat.tests_first, this.budget.steps());
            loop {
                let skipped = std::mem::take(&mut skips_test);
                let test = if skipped { Value::True } else { this.eval(&repeat.test, scope) };
                idle_turns = if std::mem::replace(&mut progress, this.budget.finds()) == this.budget.finds() {
                    idle_turns + 1
                } else {
                    0
                };
                let idle_steps = this.budget.idle_steps().min(this.budget.steps().saturating_sub(first_step));
                let is_endless =
                    (idle_turns > most_idle_turns || idle_steps > most_idle_steps) && test.truthiness() == Some(true);
                let test = if is_endless { self.arena.opaque(Reason::Limit, repeat.test.span) } else { test };
                let may_go_on = test.options().iter().any(|option| option.truthiness() == Some(true));
                let is_last = match test.truthiness() {
                    Some(false) => break,
                    Some(true) if flow.guard.is_none() => false,
                    _ => {
                        uncertain_turns += 1;
                        // Counting through a list with optional items goes on; anything else stands for every turn.
                        let goes_on = may_go_on && repeat.update.is_some() && uncertain_turns < MOST_UNCERTAIN_TURNS;
                        let cause = test.as_cause(self.arena, repeat.test.span);
                        if uncertain_turns == 1 || !goes_on {
                            let guard = if goes_on { Condition::Open(cause) } else { Condition::Repeated(cause) };
                            this.assume(guard, this.heap.clock + 1);
                        }
                        !goes_on
                    }
                };
                let is_over = this.turn(&mut flow, &Presence::One, scope, |this| this.run_block(&repeat.body, scope));
                if let Some(update) = repeat.update.as_ref().filter(|_| !is_over) {
                    scope = if repeat.renews_counter { this.scope_of_next_turn(scope) } else { scope };
                    this.eval(update, scope);
                }
                if is_over || is_last {
                    if uncertain_turns > 0 {
                        flow = flow.join(&Flow::default(), &test.as_cause(self.arena, repeat.test.span));
                    }
                    break;
                }
            }
        });
        Self::after_breaks(flow)
    }

    fn run_each(&mut self, each: &'a Each, scope: ScopeId) -> Flow<'a> {
        let source = self.eval(&each.source, scope);
        let source = if each.over_keys { self.keys(&source, each.source.span) } else { source };
        let items = self.items(&source, each.source.span);
        let binding = if each.declares { Binding::Declare } else { Binding::Assign };
        let mut flow = Flow::default();
        self.within(None, |this| {
            items.into_iter().any(|item| {
                this.turn(&mut flow, &item.presence.clone(), scope, |this| {
                    this.in_child_scope(scope, |this, scope| {
                        this.bind(&each.target, item, scope, binding);
                        this.run_body(&each.body, scope)
                    })
                })
            })
        });
        Self::after_breaks(flow)
    }

    fn run_switch(&mut self, subject: &'a Expr, cases: &'a [(Option<Expr>, Block)], scope: ScopeId) -> Flow<'a> {
        let (value, _) = self.test(subject, scope);
        let (mut starts, mut is_matched) = (Vec::new(), false);
        for (index, test) in cases.iter().enumerate().filter_map(|(index, (test, _))| Some((index, test.as_ref()?))) {
            let case = self.eval(test, scope);
            let equal =
                self.binary(Binary::Equal { strict: true, negated: false }, &value, &case, test.span).truthiness();
            starts.extend((equal != Some(false)).then_some(index));
            is_matched = equal == Some(true);
            if is_matched {
                break;
            }
        }
        if !is_matched {
            starts.push(cases.iter().position(|(test, _)| test.is_none()).unwrap_or(cases.len()));
        }
        let cause = value.as_cause(self.arena, subject.span);
        let guard = (starts.len() > 1).then_some(Condition::Open(cause));
        // A case with no statements of its own is the same path as the next one.
        starts
            .iter_mut()
            .for_each(|at| *at += cases[*at..].iter().take_while(|(_, it)| it.statements.is_empty()).count());
        starts.dedup();
        let paths = starts.into_iter().map(|start| {
            self.within(guard, |this| {
                let (mut flow, scope) = (Flow::default(), this.child_scope(scope));
                _ = cases[start..].iter().any(|(_, body)| {
                    let next = this.run_body(body, scope);
                    this.continue_after(&mut flow, next, scope)
                });
                flow
            })
        });
        let flow = paths.collect::<Vec<_>>().into_iter().reduce(|a, b| a.join(&b, &cause)).unwrap_or_default();
        let guard = flow.guard.filter(|_| flow.continues || flow.returns);
        Flow { guard, ..Self::after_breaks(flow) }
    }

    fn run_try(&mut self, attempt: &'a Try, scope: ScopeId) -> Flow<'a> {
        let catches = usize::from(attempt.handler.is_some());
        self.stack.open_tries += catches;
        let (mut flow, completed) = match &attempt.handler {
            None => (self.run_block(&attempt.body, scope), Vec::new()),
            Some((_, handler)) => {
                // After a handler that leaves the function, the function's own variables have all of the body's writes.
                let leaves = matches!(handler.statements.last(), Some(Stmt::Return(_) | Stmt::Throw))
                    && attempt.finalizer.statements.is_empty();
                let own = self.stack.frames.last().map_or(0, |frame| frame.start);
                let floor =
                    if leaves && !self.is_relevant(attempt.handler_span, scope) { own } else { self.heap.clock + 1 };
                self.until_interrupted(Condition::Survived, floor, attempt.handler_span.opening(), |this| {
                    this.side(|this| this.run_block(&attempt.body, scope))
                })
            }
        };
        self.stack.open_tries -= catches;
        if let Some((error, handler)) = &attempt.handler {
            let cause = self.arena.cause(Reason::Interrupted, attempt.handler_span.opening());
            let thrown = Value::from(cause);
            let always_throws = flow.ends && !flow.jumps();
            let (handled, recovered) = self.within((!always_throws).then_some(Condition::Open(cause)), |this| {
                let scope = this.child_scope(scope);
                if let Some(error) = error {
                    this.bind(error, Item::one(thrown, cause.span()), scope, Binding::Declare);
                }
                this.side(|this| this.run_body(handler, scope))
            });
            if [flow, handled].iter().all(|it| !it.ends && !it.jumps()) {
                self.join_sides([&completed, &recovered], cause);
            }
            if always_throws {
                flow = handled;
            } else if flow.ends || handled.jumps() && self.is_relevant(attempt.handler_span, scope) {
                flow = flow.join(&handled, &cause);
            }
        }
        let last = self.run_block(&attempt.finalizer, scope);
        if last.ends { last } else { flow }
    }

    /// The keys of an object, as `for ... in` and `Object.keys` give them.
    pub(in crate::eval) fn keys(&mut self, value: &Value<'a>, span: crate::model::Span) -> Value<'a> {
        let keys = self.entries(value, span).into_iter().map(|(key, item)| item.with(key)).collect();
        Value::Object(self.allocate(Kind::Array(keys), span))
    }
}
