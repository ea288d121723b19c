use crate::eval::budget::Work;
use crate::eval::interpret::scope::{Binding, ScopeId};
use crate::eval::value::Items;
use crate::eval::{Evaluator, Item, Kind, ObjectId, Origin, Reason, Slot, Truth, Value};
use crate::model::Span;
use crate::syntax::ir::*;

impl<'a> Evaluator<'a> {
    pub(in crate::eval) fn eval(&mut self, expr: &'a Expr, scope: ScopeId) -> Value<'a> {
        let value = self
            .descend(|this| this.eval_kind(expr, scope))
            .unwrap_or_else(|| self.arena.opaque(Reason::Limit, expr.span));
        self.charge(Work::Options(value.options().len()));
        self.charge(Work::Comparisons(self.stack.path.len()));
        self.charge(Work::Scan(self.bulk(&value)));
        value
    }

    fn eval_kind(&mut self, expr: &'a Expr, scope: ScopeId) -> Value<'a> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Undefined => Value::Undefined,
            ExprKind::Null => Value::Null,
            ExprKind::Bool(value) => Value::from(*value),
            ExprKind::Number(number) => Value::from(*number),
            ExprKind::BigInt(digits) => Value::BigInt(digits),
            ExprKind::String(literal) => self.arena.literal(literal),
            ExprKind::RegExp(regexp) => self.regexp(&regexp.source, &regexp.flags, span),
            ExprKind::Template(parts) => {
                let parts = self.eval_each(parts, scope);
                self.concatenate(&parts, span)
            }
            ExprKind::Sum(terms) => {
                let terms = self.eval_each(terms, scope);
                self.sum(&terms, span)
            }
            ExprKind::Name(name) => self.lookup(scope, name, span),
            ExprKind::This if self.variable(scope, "this").is_none() => self.global("window", span),
            ExprKind::This => self.lookup(scope, "this", span),
            ExprKind::Super => self.super_prototype(scope, span),
            ExprKind::Array(items) => {
                let items = self.eval_arguments(items, scope);
                let array = self.array(items.into_vec(), span);
                array.object().into_iter().for_each(|id| self.show_literal(id));
                array
            }
            ExprKind::Object(members) => {
                let object = self.allocate(Kind::Plain, span);
                self.define_members(object, members, scope);
                if members
                    .iter()
                    .any(|it| matches!(it, Member::Value(_, Expr { kind: ExprKind::Function(it), .. }) if !it.is_arrow))
                {
                    self.watch(self.scope(scope).module, "this", &Value::Object(object), Some(span));
                }
                self.show_literal(object);
                Value::Object(object)
            }
            ExprKind::Function(function) => self.closure(function, scope),
            ExprKind::Class(class) => self.class(class, scope),
            ExprKind::Access(access) => self.eval_access(access, span, scope).1,
            ExprKind::Call(call) => self.eval_call(call, span, scope),
            ExprKind::Import(specifier) => {
                let specifier = self.eval(specifier, scope);
                self.import_dynamically(&specifier, scope, span)
            }
            ExprKind::Unary(Unary::Delete, operand) => {
                if let ExprKind::Access(access) = &operand.kind {
                    let (base, key) = (self.eval(&access.object, scope), self.eval_key(&access.key, scope));
                    self.delete(&base, key.map(|(key, _)| key), span);
                }
                Value::True
            }
            ExprKind::Unary(operator, operand) => {
                let operand = self.eval(operand, scope);
                self.unary(*operator, &operand, span)
            }
            ExprKind::Binary(operator, operands) => {
                let (left, right) = (self.eval(&operands[0], scope), self.eval(&operands[1], scope));
                self.binary(*operator, &left, &right, span)
            }
            ExprKind::Logical(operator, operands) => {
                let left = self.test(&operands[0], scope).0;
                self.logical(*operator, left, operands[0].span, |this| this.eval(&operands[1], scope))
            }
            ExprKind::Conditional(parts) => {
                let (truth, [then, otherwise]) = self.branch(&parts[0], scope, |this, passes| {
                    (this.eval(&parts[if passes { 1 } else { 2 }], scope), false)
                });
                match (&truth, then, otherwise) {
                    (Truth::Expected(true, _), Some(expected), Some(other))
                    | (Truth::Expected(false, _), Some(other), Some(expected))
                        if other.truthiness() == Some(false) =>
                    {
                        expected
                    }
                    (_, then, otherwise) => self.arena.union(then.into_iter().chain(otherwise), truth.cause()),
                }
            }
            ExprKind::Assign(assign) => self.eval_assign(assign, span, scope),
            ExprKind::Sequence(parts) => self.eval_each(parts, scope).pop().map_or(Value::Undefined, |last| last.value),
            ExprKind::Await(inner) => {
                let value = self.awaited(true, |this| this.eval(inner, scope));
                if value.unknown().is_some() {
                    self.may_throw();
                }
                self.wait();
                value
            }
            ExprKind::Yield(produced) => {
                let items = self.eval_arguments(std::slice::from_ref(produced), scope);
                self.note_yield(&items);
                self.arena.opaque(Reason::NotModelled, span)
            }
            ExprKind::Element(element) => self.eval_element(element, span, scope),
            ExprKind::Hole => self.arena.opaque(Reason::TemplateHole, span),
            ExprKind::Opaque => self.arena.opaque(Reason::NotModelled, span),
        }
    }

    fn show_literal(&mut self, object: ObjectId) {
        if !self.is_probing() {
            self.host.object(self, object);
        }
    }

    pub(in crate::eval) fn eval_each(&mut self, exprs: &'a [Expr], scope: ScopeId) -> Items<'a> {
        exprs.iter().map(|expr| Item::one(self.eval(expr, scope), expr.span)).collect()
    }

    pub(in crate::eval) fn eval_arguments(&mut self, arguments: &'a [Argument], scope: ScopeId) -> Items<'a> {
        let mut items = Items::with_capacity(arguments.len());
        for Argument { value: expr, is_spread } in arguments {
            let value = self.eval(expr, scope);
            if *is_spread {
                items.extend(self.items(&value, expr.span));
            } else {
                items.push(Item::one(value, expr.span));
            }
        }
        items
    }

    /// The key and the place that spells it, or else its unknown value.
    pub(in crate::eval) fn eval_key(&mut self, key: &'a Key, scope: ScopeId) -> Result<(&'a str, Span), Value<'a>> {
        match key {
            Key::Fixed(name, span) => Ok((name, *span)),
            Key::Computed(expr) => {
                let value = self.eval(expr, scope);
                self.key_of(value, expr.span)
            }
        }
    }

    pub(in crate::eval) fn key_of(&mut self, value: Value<'a>, span: Span) -> Result<(&'a str, Span), Value<'a>> {
        let written = match &value {
            Value::String(text) if text.parts().len() == 1 => text.first_span(),
            _ => None,
        };
        self.property_key(&value, span).map(|key| (key, written.unwrap_or(span))).ok_or(value)
    }

    pub(in crate::eval) fn define_members(&mut self, object: ObjectId, members: &'a [Member], scope: ScopeId) {
        self.object_mut(object).properties.reserve(members.len());
        for member in members {
            let (key, value, span) = match member {
                Member::Spread(source) => {
                    let value = self.eval(source, scope);
                    self.object_mut(object).has_spread = true;
                    self.copy_properties(object, &value, source.span);
                    continue;
                }
                Member::Block(block) => {
                    self.in_child_scope(scope, |this, scope| _ = this.run_body(block, scope));
                    continue;
                }
                Member::Value(key, expr) => (self.eval_key(key, scope), self.eval(expr, scope), expr.span),
                Member::Getter(key, it) | Member::Setter(key, it) => {
                    (self.eval_key(key, scope), self.closure(it, scope), it.span)
                }
            };
            self.note_home(&value, object);
            match (key, member) {
                (Ok((key, key_span)), Member::Getter(..)) => {
                    self.define_getter(object, Slot { key, key_span, value, span })
                }
                (Ok((key, key_span)), Member::Setter(..)) => {
                    self.define_setter(object, Slot { key, key_span, value, span })
                }
                (Ok((key, key_span)), _) => self.define(object, Slot { key, key_span, value, span }),
                (Err(key), _) => self.set_somewhere(&Value::Object(object), &key, Item::one(value, span)),
            }
        }
    }

    /// The object and the value of its property.
    pub(in crate::eval) fn eval_access(
        &mut self,
        access: &'a Access,
        span: Span,
        scope: ScopeId,
    ) -> (Value<'a>, Value<'a>) {
        let whole = self.eval(&access.object, scope);
        let base = whole.present();
        if base.is_nullish() {
            // Without `?.` this would throw, so the real object must get its value in a way that was not seen.
            let value =
                if access.optional { Value::Undefined } else { self.arena.opaque(Reason::Changes, access.object.span) };
            return (base, value);
        }
        if self.is_in_try()
            && !access.optional
            && base.unknown().is_some_and(|it| it.package().is_none() && self.host.expects(it) != Some(true))
        {
            self.may_throw();
        }
        let value = match &access.key {
            Key::Fixed(key, _) => self.read_property(&base, key, span, scope),
            computed => match self.eval_key(computed, scope) {
                Ok((key, _)) => self.read_property(&base, key, span, scope),
                Err(key) => self.get_computed(&base, &key, span),
            },
        };
        let may_be_skipped = access.optional && whole.options().len() > base.options().len();
        let value = if may_be_skipped {
            self.arena.union([value, Value::Undefined], whole.condition().copied())
        } else {
            value
        };
        (base, value)
    }

    pub(in crate::eval) fn read_property(
        &mut self,
        base: &Value<'a>,
        key: &'a str,
        span: Span,
        scope: ScopeId,
    ) -> Value<'a> {
        let value = self.get(base, key, span);
        let Some(object) = base.object().map(|id| self.object(id)) else { return value };
        let (born, user) = (object.born, self.scope(scope).module);
        if born >= self.schedule.task.start || !self.is_probing() {
            return value;
        }
        let maker = self.modules.by_file.get(&object.span.file).copied().unwrap_or(user);
        let is_changed_here = self.modules.loaded[user].module.outline.shared_state.contains(key);
        self.allow_for_change(value, key, if is_changed_here { user } else { maker }, born, span)
    }

    fn logical(
        &mut self,
        operator: Logical,
        left: Value<'a>,
        span: Span,
        right: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        let keeps = |option: &Value| match operator {
            Logical::And => option.truthiness().map(|truthy| !truthy),
            Logical::Or => option.truthiness(),
            Logical::Coalesce => option.unknown().is_none().then(|| !option.is_nullish()),
        };
        let goes_on = match (operator, self.truth(&left, span)) {
            _ if left.options().iter().all(|option| keeps(option) == Some(true)) => return left,
            _ if left.options().iter().all(|option| keeps(option) == Some(false)) => Truth::Known(true),
            (_, Truth::Known(_)) => Truth::Open(left.as_cause(self.arena, span)),
            (Logical::And, truth) => truth,
            (_, Truth::Expected(true, _)) => return left.present(),
            (_, truth) => truth.negated(),
        };
        let right = self.when(&goes_on, right).unwrap_or(Value::Undefined);
        // `window.App = window.App || {}` makes the namespace.
        let is_namespace = left.unknown().is_some_and(|it| it.global().is_some())
            && matches!(self.kind(&right), Some(Kind::Plain))
            && self.slots(&right).is_empty();
        if let Some(id) = right.object().filter(|_| is_namespace) {
            self.object_mut(id).rest = left.unknown().copied();
        }
        if is_namespace || operator == Logical::And && matches!(goes_on, Truth::Expected(true, _)) {
            return right;
        }
        let kept = left.options().iter().filter(|option| keeps(option) != Some(false)).map(|option| match option {
            Value::Unknown(_) if operator == Logical::And && matches!(goes_on, Truth::Open(_)) => Value::Undefined,
            other => *other,
        });
        // After a missing feature, `&&` is false whatever follows.
        let right = match (operator, &goes_on, right.unknown()) {
            (Logical::And, Truth::Expected(false, _), Some(_)) if self.expectation(&right).is_none_or(|(it, _)| it) => {
                self.arena.unknown(Origin::Test { subject: left, negated: false }, span)
            }
            _ => right,
        };
        self.arena.union(kept.chain([right]), goes_on.cause())
    }

    fn eval_assign(&mut self, assign: &'a Assign, span: Span, scope: ScopeId) -> Value<'a> {
        let store = |this: &mut Self, value: Value<'a>| {
            this.bind(&assign.target, Item::one(value, assign.value.span), scope, Binding::Assign);
            value
        };
        let old = match (&assign.target, assign.operator) {
            (Pattern::Name(..) | Pattern::Access(_), AssignOperator::Plain) => Value::Undefined,
            (Pattern::Name(name, span), _) => self.lookup(scope, name, *span),
            (Pattern::Access(access), _) => self.eval_access(access, span, scope).1,
            _ => Value::Undefined,
        };
        if let AssignOperator::Logical(operator) = assign.operator {
            return self.logical(operator, old, span, |this| {
                let value = this.eval(&assign.value, scope);
                store(this, value)
            });
        }
        let operand = self.eval(&assign.value, scope);
        let new = match assign.operator {
            AssignOperator::Binary(operator) => self.binary(operator, &old, &operand, assign.value.span),
            AssignOperator::Postfix => self.binary(Binary::Subtract, &old, &operand, span),
            _ => operand,
        };
        let new = store(self, new);
        if matches!(assign.operator, AssignOperator::Postfix) { old } else { new }
    }
}
