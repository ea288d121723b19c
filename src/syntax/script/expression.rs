use oxc_ast::ast::{self, Expression};
use oxc_span::GetSpan;
use oxc_syntax::operator::{BinaryOperator, LogicalOperator, UnaryOperator, UpdateOperator};
use smallvec::{SmallVec, smallvec};

use super::{EVERYWHERE, Lowerer, PROPS};
use crate::model::Span;
use crate::syntax::HOLE;
use crate::syntax::ir::*;
use crate::syntax::literal::Escapes;
use crate::syntax::outline::name_hash;

const LONGEST_NAME: usize = 24;
const MUTATING_METHODS: &[&str] = &["push", "unshift", "pop", "shift", "splice", "set", "add", "delete", "clear"];

impl Lowerer {
    pub(super) fn expr(&mut self, expression: &Expression) -> Expr {
        let expression = expression.get_inner_expression();
        let span = self.span(expression.span());
        Expr::new(span, self.nested(span, |this| this.expr_kind(expression, span)).unwrap_or(ExprKind::Opaque))
    }

    /// An expression that is given to `name`, which an anonymous function then takes as its own.
    pub(super) fn named_expr(&mut self, expression: &Expression, name: Option<&Name>) -> Expr {
        let mut expr = self.expr(expression);
        if let ExprKind::Function(function) = &mut expr.kind
            && function.name.is_none()
        {
            function.name = name.cloned();
        }
        expr
    }

    fn expr_kind(&mut self, expression: &Expression, span: Span) -> ExprKind {
        match expression {
            _ if self.is_component && is_props(expression) => ExprKind::Name(PROPS.into()),
            Expression::NullLiteral(_) => ExprKind::Null,
            Expression::BooleanLiteral(literal) => ExprKind::Bool(literal.value),
            Expression::NumericLiteral(literal) => ExprKind::Number(literal.value),
            Expression::BigIntLiteral(literal) => ExprKind::BigInt(Box::new(literal.value.as_str().into())),
            Expression::RegExpLiteral(literal) => {
                let (source, flags) =
                    (literal.regex.pattern.text.as_str().into(), literal.regex.flags.to_string().into());
                ExprKind::RegExp(RegExp { source, flags }.into())
            }
            Expression::StringLiteral(literal) => self.string_literal(literal, Escapes::Backslash).kind,
            Expression::TemplateLiteral(template) => self.template(template, Self::quasi),
            Expression::TaggedTemplateExpression(tagged) if tagged.tag.is_specific_member_access("String", "raw") => {
                self.template(&tagged.quasi, Self::raw_quasi)
            }
            Expression::TaggedTemplateExpression(tagged) => self.tagged_template(tagged),
            Expression::Identifier(identifier) => self.variable(&identifier.name, span),
            Expression::ThisExpression(_) => ExprKind::This,
            Expression::Super(_) => ExprKind::Super,
            Expression::ImportMeta(_) => ExprKind::Name("import.meta".into()),
            Expression::ArrayExpression(array) => self.array(array),
            Expression::ObjectExpression(object) => self.object(object, span),
            Expression::FunctionExpression(function) => ExprKind::Function(self.function(function, false)),
            Expression::ArrowFunctionExpression(arrow) => ExprKind::Function(self.arrow(arrow)),
            Expression::ClassExpression(class) => ExprKind::Class(self.class(class)),
            Expression::CallExpression(call) => self.call(call),
            Expression::NewExpression(new) => {
                let (callee, arguments) = (self.expr(&new.callee), self.arguments(&new.arguments));
                ExprKind::Call(Box::new(Call { callee, arguments, is_new: true, optional: false }))
            }
            Expression::ChainExpression(chain) => match &chain.expression {
                ast::ChainElement::CallExpression(call) => self.call(call),
                ast::ChainElement::TSNonNullExpression(inner) => self.expr(&inner.expression).kind,
                member => ExprKind::Access(self.access(member.to_member_expression())),
            },
            Expression::ImportExpression(import) => ExprKind::Import(Box::new(self.specifier(&import.source))),
            Expression::UnaryExpression(unary) => {
                let names_module = ["module", "exports"].iter().any(|name| unary.argument.is_specific_id(name));
                self.outline.is_universal |= names_module && unary.operator == UnaryOperator::Typeof;
                let operand = self.expr(&unary.argument);
                if let (UnaryOperator::Delete, ExprKind::Access(access)) = (unary.operator, &operand.kind) {
                    self.note_property_write(access, span);
                }
                ExprKind::Unary(unary_operator(unary.operator), Box::new(operand))
            }
            Expression::BinaryExpression(binary) if binary.operator == BinaryOperator::Addition => self.sum(binary),
            Expression::BinaryExpression(binary) => {
                let operands = [self.expr(&binary.left), self.expr(&binary.right)];
                ExprKind::Binary(binary_operator(binary.operator), Box::new(operands))
            }
            Expression::LogicalExpression(logical) => {
                let operands = [self.expr(&logical.left), self.expr(&logical.right)];
                if logical.operator != LogicalOperator::And && matches!(operands[1].kind, ExprKind::Access(_)) {
                    self.outline.fallbacks.push((operands[0].span.end, operands[1].span.start));
                }
                ExprKind::Logical(logical_operator(logical.operator), Box::new(operands))
            }
            Expression::ConditionalExpression(choice) => ExprKind::Conditional(Box::new(
                [&choice.test, &choice.consequent, &choice.alternate].map(|part| self.expr(part)),
            )),
            Expression::AssignmentExpression(assignment) => self.assignment(assignment),
            Expression::UpdateExpression(update) => {
                let step = if update.operator == UpdateOperator::Increment { -1.0 } else { 1.0 };
                let operator =
                    if update.prefix { AssignOperator::Binary(Binary::Subtract) } else { AssignOperator::Postfix };
                let target = self.simple_target(&update.argument);
                ExprKind::Assign(Box::new(Assign { target, operator, value: Expr::new(span, ExprKind::Number(step)) }))
            }
            Expression::SequenceExpression(sequence) => {
                ExprKind::Sequence(sequence.expressions.iter().map(|part| self.expr(part)).collect())
            }
            Expression::AwaitExpression(wait) => ExprKind::Await(Box::new(self.expr(&wait.argument))),
            Expression::YieldExpression(produce) => {
                let value = self.optional_expr(produce.argument.as_ref(), span);
                ExprKind::Yield(Box::new(Argument { value, is_spread: produce.delegate }))
            }
            Expression::JSXElement(element) => self.jsx_element(element).kind,
            Expression::JSXFragment(fragment) => self.jsx_fragment(fragment).kind,
            other => other.as_member_expression().map_or(ExprKind::Opaque, |m| ExprKind::Access(self.access(m))),
        }
    }

    pub(super) fn optional_expr(&mut self, expression: Option<&Expression>, span: Span) -> Expr {
        expression.map_or(Expr::new(span, ExprKind::Undefined), |expression| self.expr(expression))
    }

    pub(super) fn variable(&mut self, name: &str, span: Span) -> ExprKind {
        if self.has_holes && name.contains(HOLE) {
            return ExprKind::Hole;
        }
        self.mention(name, span);
        match name {
            "undefined" => ExprKind::Undefined,
            "NaN" => ExprKind::Number(f64::NAN),
            "Infinity" => ExprKind::Number(f64::INFINITY),
            _ => ExprKind::Name(name.into()),
        }
    }

    pub(super) fn string_literal(&mut self, literal: &ast::StringLiteral, escapes: Escapes) -> Expr {
        let range = literal.span.start as usize..literal.span.end as usize;
        let raw = literal.raw.as_ref().map_or("", |raw| raw.as_str());
        let spelling = (range.start + 1, raw.get(1..raw.len().saturating_sub(1)).unwrap_or_default());
        // A name in a string counts as a mention, for `a["name"]` and `"name" in a`.
        if literal.value.len() <= LONGEST_NAME {
            self.mention(&literal.value, self.place(range.clone()));
        }
        self.note_string(&literal.value, self.place(range.clone()));
        self.string(&well_formed(&literal.value, literal.lone_surrogates), range, spelling, escapes)
    }

    fn note_string(&mut self, text: &str, span: Span) {
        if span.range().len() > LONGEST_NAME || text.contains('=') {
            self.outline.code_strings.push((self.place_of(span), span.end));
        }
    }

    fn quasi(&mut self, quasi: &ast::TemplateElement) -> Expr {
        self.note_string(&quasi.value.raw, self.span(quasi.span));
        let (start, raw) = (quasi.span.start as usize, quasi.value.raw.as_str());
        let value = quasi.value.cooked.as_ref().map_or(raw, |cooked| cooked.as_str());
        let value = well_formed(value, quasi.lone_surrogates);
        self.string(&value, start - 1..quasi.span.end as usize + 1, (start, raw), Escapes::Backslash)
    }

    fn raw_quasi(&mut self, quasi: &ast::TemplateElement) -> Expr {
        self.note_string(&quasi.value.raw, self.span(quasi.span));
        let (start, raw) = (quasi.span.start as usize, quasi.value.raw.as_str());
        self.string(raw, start - 1..quasi.span.end as usize + 1, (start, raw), Escapes::Backslash)
    }

    fn template(
        &mut self,
        template: &ast::TemplateLiteral,
        text: fn(&mut Self, &ast::TemplateElement) -> Expr,
    ) -> ExprKind {
        let mut parts = Vec::with_capacity(template.quasis.len() + template.expressions.len());
        for (index, quasi) in template.quasis.iter().enumerate() {
            parts.push(text(self, quasi));
            parts.extend(template.expressions.get(index).map(|part| self.expr(part)));
        }
        ExprKind::Template(parts.into())
    }

    fn tagged_template(&mut self, tagged: &ast::TaggedTemplateExpression) -> ExprKind {
        let strings = tagged.quasi.quasis.iter().map(|quasi| self.quasi(quasi).into()).collect();
        let mut arguments = vec![Expr::new(self.span(tagged.quasi.span), ExprKind::Array(strings)).into()];
        arguments.extend(tagged.quasi.expressions.iter().map(|part| Argument::from(self.expr(part))));
        ExprKind::Call(Box::new(Call {
            callee: self.expr(&tagged.tag),
            arguments: arguments.into(),
            is_new: false,
            optional: false,
        }))
    }

    fn sum(&mut self, mut binary: &ast::BinaryExpression) -> ExprKind {
        let mut terms: SmallVec<[_; 8]> = smallvec![&binary.right];
        while let Expression::BinaryExpression(left) = &binary.left
            && left.operator == BinaryOperator::Addition
        {
            binary = left;
            terms.push(&binary.right);
        }
        terms.push(&binary.left);
        ExprKind::Sum(terms.into_iter().rev().map(|term| self.expr(term)).collect())
    }

    fn array(&mut self, array: &ast::ArrayExpression) -> ExprKind {
        let items = array.elements.iter().map(|element| match element {
            ast::ArrayExpressionElement::SpreadElement(spread) => self.spread(spread),
            other => self.optional_expr(other.as_expression(), self.span(other.span())).into(),
        });
        ExprKind::Array(items.collect())
    }

    fn arguments(&mut self, arguments: &[ast::Argument]) -> Box<[Argument]> {
        let lowered = arguments.iter().map(|argument| match argument {
            ast::Argument::SpreadElement(spread) => self.spread(spread),
            other => self.expr(other.to_expression()).into(),
        });
        lowered.collect()
    }

    fn spread(&mut self, spread: &ast::SpreadElement) -> Argument {
        Argument { value: self.expr(&spread.argument), is_spread: true }
    }

    fn object(&mut self, object: &ast::ObjectExpression, span: Span) -> ExprKind {
        let mut members = Vec::with_capacity(object.properties.len());
        members.extend(object.properties.iter().filter_map(|property| self.property(property)));
        let keys = members.iter().filter_map(|member| match member {
            Member::Value(key, _) | Member::Getter(key, _) => key.fixed(),
            _ => None,
        });
        if keys.clone().any(|key| key.ends_with("description")) && !keys.clone().any(|key| key == "type") {
            self.outline.described_objects.push((self.place_of(span), keys.cloned().collect()));
        }
        ExprKind::Object(members.into())
    }

    fn property(&mut self, property: &ast::ObjectPropertyKind) -> Option<Member> {
        let property = match property {
            ast::ObjectPropertyKind::SpreadProperty(spread) => {
                return Some(Member::Spread(self.expr(&spread.argument)));
            }
            ast::ObjectPropertyKind::ObjectProperty(property) => property,
        };
        let key = self.key(&property.key);
        let value = match key.fixed() {
            Some(name) if property.value.is_function() => {
                self.defining(name, EVERYWHERE, |this| this.named_expr(&property.value, Some(name)))
            }
            _ => self.expr(&property.value),
        };
        match (property.kind, value) {
            (ast::PropertyKind::Set, Expr { kind: ExprKind::Function(setter), .. }) => {
                Some(Member::Setter(key, setter))
            }
            (ast::PropertyKind::Get, Expr { kind: ExprKind::Function(getter), .. }) => {
                Some(Member::Getter(key, getter))
            }
            (_, value) => Some(Member::Value(key, value)),
        }
    }

    pub(super) fn key(&mut self, key: &ast::PropertyKey) -> Key {
        let span = self.span(key.span());
        match key {
            ast::PropertyKey::StaticIdentifier(name) if self.has_holes && name.name.contains(HOLE) => {
                Key::Computed(Expr::new(span, ExprKind::Hole).into())
            }
            ast::PropertyKey::StaticIdentifier(name) => Key::Fixed(name.name.as_str().into(), span),
            ast::PropertyKey::PrivateIdentifier(name) => Key::Fixed(private_name(name), span),
            ast::PropertyKey::StringLiteral(name) if !self.has_holes || !name.value.contains(HOLE) => {
                Key::Fixed(name.value.as_str().into(), span)
            }
            other => Key::Computed(self.expr(other.to_expression()).into()),
        }
    }

    pub(super) fn access(&mut self, member: &ast::MemberExpression) -> Box<Access> {
        let object = self.expr(member.object());
        let key = match member {
            ast::MemberExpression::ComputedMemberExpression(member) => {
                Key::Computed(self.expr(&member.expression).into())
            }
            ast::MemberExpression::StaticMemberExpression(member) => {
                self.property_use(member.property.name.as_str().into(), self.span(member.property.span))
            }
            ast::MemberExpression::PrivateFieldExpression(member) => {
                self.property_use(private_name(&member.field), self.span(member.field.span))
            }
        };
        if let Some(mention) = self.outline.mentions.last_mut().filter(|_| key.fixed().is_some()) {
            mention.is_on_this = matches!(object.kind, ExprKind::This | ExprKind::Super);
        }
        let optional = member.optional() || is_in_optional_chain(&object);
        Box::new(Access { object, key, optional })
    }

    pub(super) fn property_use(&mut self, name: Name, span: Span) -> Key {
        self.mention(&name, span);
        Key::Fixed(name, span)
    }

    fn call(&mut self, call: &ast::CallExpression) -> ExprKind {
        let dropped_call = self.dropped_call;
        let callee = self.expr(&call.callee);
        if let ExprKind::Access(access) = &callee.kind
            && let Some(method) = access.key.fixed()
        {
            self.outline.method_calls.push((name_hash(method), self.span(call.span)));
            if call.arguments.first().and_then(ast::Argument::as_expression).is_some_and(Expression::is_function) {
                self.callback_list =
                    self.place_read_by(&access.object).filter(|_| matches!(method.as_str(), "forEach" | "map"));
            }
            if MUTATING_METHODS.contains(&method.as_str()) {
                self.note_change(&access.object);
            }
        }
        let arguments = match call.arguments.first().and_then(ast::Argument::as_expression) {
            Some(source) if call.callee.is_specific_id("require") => [self.specifier(source).into()].into(),
            _ => self.arguments(&call.arguments),
        };
        let lowered = Call { callee, arguments, is_new: false, optional: call.optional };
        self.dropped_call = dropped_call;
        self.note_call_writes(&lowered, self.span(call.span));
        ExprKind::Call(Box::new(lowered))
    }

    /// The argument of `import()` or `require()`.
    fn specifier(&mut self, source: &Expression) -> Expr {
        let expr = self.expr(source);
        if let ExprKind::String(literal) = &expr.kind {
            self.import(&literal.text, expr.span, ImportKind::Dynamic, Vec::new());
        }
        expr
    }

    fn assignment(&mut self, assignment: &ast::AssignmentExpression) -> ExprKind {
        let target = self.assignment_target(&assignment.left);
        let value = match &target {
            Pattern::Name(name, _) => self.defining_variable(name, |it| it.named_expr(&assignment.right, Some(name))),
            Pattern::Access(access) if let Some(name) = access.key.fixed() => {
                self.outline.assigned_properties.insert(name.clone());
                self.defining(name, EVERYWHERE, |this| this.named_expr(&assignment.right, Some(name)))
            }
            _ => self.expr(&assignment.right),
        };
        let operator = match (assignment.operator.to_binary_operator(), assignment.operator.to_logical_operator()) {
            (Some(operator), _) => AssignOperator::Binary(binary_operator(operator)),
            (_, Some(operator)) => AssignOperator::Logical(logical_operator(operator)),
            _ => AssignOperator::Plain,
        };
        ExprKind::Assign(Box::new(Assign { target, operator, value }))
    }
}

/// The parser spells a lone surrogate as U+FFFD and four digits. The browser makes it one U+FFFD.
fn well_formed(text: &str, has_lone_surrogates: bool) -> std::borrow::Cow<'_, str> {
    if !has_lone_surrogates {
        return text.into();
    }
    let mut parts = text.split(char::REPLACEMENT_CHARACTER);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, part| format!("{done}\u{fffd}{}", part.get(4..).unwrap_or_default())).into()
}

fn is_props(expression: &Expression) -> bool {
    match expression {
        Expression::CallExpression(call) => {
            ["$props", "defineProps"].iter().any(|name| call.callee.is_specific_id(name))
        }
        other => other.is_specific_member_access("Astro", "props"),
    }
}

fn private_name(name: &ast::PrivateIdentifier) -> Name {
    compact_str::format_compact!("#{}", name.name.as_str())
}

fn is_in_optional_chain(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Access(access) => access.optional,
        ExprKind::Call(call) => call.optional || is_in_optional_chain(&call.callee),
        _ => false,
    }
}

fn unary_operator(operator: UnaryOperator) -> Unary {
    match operator {
        UnaryOperator::LogicalNot => Unary::Not,
        UnaryOperator::UnaryNegation => Unary::Negate,
        UnaryOperator::UnaryPlus => Unary::Plus,
        UnaryOperator::Typeof => Unary::TypeOf,
        UnaryOperator::Void => Unary::Void,
        UnaryOperator::Delete => Unary::Delete,
        UnaryOperator::BitwiseNot => Unary::Other,
    }
}

fn binary_operator(operator: BinaryOperator) -> Binary {
    match operator {
        BinaryOperator::Addition => Binary::Add,
        BinaryOperator::Subtraction => Binary::Subtract,
        BinaryOperator::Multiplication => Binary::Multiply,
        BinaryOperator::Division => Binary::Divide,
        BinaryOperator::Remainder => Binary::Remainder,
        BinaryOperator::Exponential => Binary::Power,
        BinaryOperator::Equality => Binary::Equal { strict: false, negated: false },
        BinaryOperator::Inequality => Binary::Equal { strict: false, negated: true },
        BinaryOperator::StrictEquality => Binary::Equal { strict: true, negated: false },
        BinaryOperator::StrictInequality => Binary::Equal { strict: true, negated: true },
        BinaryOperator::LessThan => Binary::Less,
        BinaryOperator::LessEqualThan => Binary::LessOrEqual,
        BinaryOperator::GreaterThan => Binary::Greater,
        BinaryOperator::GreaterEqualThan => Binary::GreaterOrEqual,
        BinaryOperator::In => Binary::In,
        BinaryOperator::Instanceof => Binary::InstanceOf,
        _ => Binary::Other,
    }
}

fn logical_operator(operator: LogicalOperator) -> Logical {
    match operator {
        LogicalOperator::And => Logical::And,
        LogicalOperator::Or => Logical::Or,
        LogicalOperator::Coalesce => Logical::Coalesce,
    }
}
