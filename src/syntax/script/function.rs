//! Functions and classes.

use oxc_ast::ast;
use oxc_span::GetSpan;

use super::{EVERYWHERE, FunctionScope, Lowerer, PROPS};
use crate::model::Span;
use crate::syntax::ir::*;

const COMPONENT_BINDING: &str = "*component";

impl Lowerer {
    pub(super) fn function(&mut self, function: &ast::Function, is_constructor: bool) -> Box<Function> {
        let lowered = self.function_parts(self.span(function.span), &function.params, is_constructor, |this| {
            function.body.as_ref().map(|body| this.statements(&body.statements)).unwrap_or_default()
        });
        Box::new(Function {
            name: function.id.as_ref().map(|id| id.name.as_str().into()),
            is_generator: function.generator,
            is_async: function.r#async,
            binds_name: function.id.is_some() && function.is_expression(),
            ..lowered
        })
    }

    pub(super) fn arrow(&mut self, arrow: &ast::ArrowFunctionExpression) -> Box<Function> {
        let lowered = self.function_parts(self.span(arrow.span), &arrow.params, false, |this| match &arrow.body {
            ast::ArrowFunctionBody::FunctionBody(body) => this.statements(&body.statements),
            expression => {
                let value = this.expr(expression.to_expression());
                vec![this.returning(value)]
            }
        });
        Box::new(Function { is_arrow: true, is_async: arrow.r#async, ..lowered })
    }

    /// A Vue, Svelte or Astro file, as its default export.
    pub fn component(&mut self, span: Span, body: impl FnOnce(&mut Self) -> Vec<Stmt>) -> Stmt {
        self.is_component = true;
        let mut statements = self.defining(COMPONENT_BINDING, EVERYWHERE, body);
        // Svelte 4 declares a prop as `export let name = default`.
        for statement in &mut statements {
            if let Stmt::Declare(declaration) = statement
                && declaration.kind == DeclarationKind::Let
                && let Some(name) =
                    declaration.target.name().filter(|name| self.exports.remove(*name).is_some()).cloned()
            {
                let (span, variable) = (declaration.span, std::mem::replace(&mut declaration.target, Pattern::Ignore));
                let variable = match declaration.value.replace(Expr::new(span, ExprKind::Name(PROPS.into()))) {
                    Some(default) => Pattern::Default(Box::new(variable), Box::new(default)),
                    None => variable,
                };
                declaration.target = Pattern::Object(vec![(Key::Fixed(name, span), variable)], None);
            }
        }
        self.exports.entry("default".into()).or_insert(Export::Local(COMPONENT_BINDING.into()));
        let props = Parameter {
            span: span.opening(),
            pattern: Pattern::Name(PROPS.into(), span),
            type_name: None,
            is_field: false,
        };
        let (parameters, body) = ([props].into(), statements.into());
        let function = Function { is_arrow: true, ..plain_function(span, parameters, body) };
        Stmt::Function(COMPONENT_BINDING.into(), Box::new(function))
    }

    fn function_parts(
        &mut self,
        span: Span,
        parameters: &ast::FormalParameters,
        is_constructor: bool,
        body: impl FnOnce(&mut Self) -> Vec<Stmt>,
    ) -> Function {
        let (list, first_write) = (self.callback_list.take(), self.outline.writes.len());
        let has_parameters = !parameters.is_empty();
        self.outline.reused_code.extend(has_parameters.then_some(span));
        let is_owners_own = self.functions.last().is_none_or(|outer| outer.owner != self.owner);
        self.functions
            .push(FunctionScope { owner: self.owner, ..FunctionScope::new(span.start..span.end, is_constructor) });
        let rest = parameters.rest.as_ref().map(|rest| self.binding(&rest.rest.argument).into());
        let parameters: Box<[Parameter]> = parameters.items.iter().map(|parameter| self.parameter(parameter)).collect();
        parameters.iter().for_each(|parameter| parameter.pattern.collect_names(&mut self.scope().parameters));
        parameters.first().into_iter().for_each(|first| self.note_alias(&first.pattern, list.clone(), true));
        if let Some(owner) = self.owner.filter(|_| has_parameters && is_owners_own) {
            self.outline.definitions[owner as usize].takes_input = true;
        }
        let statements = body(self);
        let FunctionScope { hoisted, changes_arguments, declared, .. } = self.functions.pop().unwrap_or_default();
        let written = self.outline.writes[first_write..].iter().filter(|it| !it.is_local).map(|it| &it.root);
        self.late_names.extend(written.filter(|root| declared.contains(*root)).cloned());
        let body = Block { hoisted: hoisted.into(), ..statements.into() };
        Function { rest, changes_arguments, ..plain_function(span, parameters, body) }
    }

    fn parameter(&mut self, parameter: &ast::FormalParameter) -> Parameter {
        let span = self.span(parameter.span);
        let pattern = self.binding(&parameter.pattern);
        let is_field = parameter.accessibility.is_some() || parameter.readonly;
        let type_name = parameter.type_annotation.as_ref().and_then(|it| type_name(&it.type_annotation));
        if let (Some(type_name), Some(name)) = (&type_name, pattern.name()) {
            let reach = if is_field { EVERYWHERE } else { self.scope().range.clone() };
            self.defining(name, reach, |this| this.mention(type_name, span));
        }
        Parameter { span, pattern: self.with_default(pattern, parameter.initializer.as_deref()), type_name, is_field }
    }

    pub(super) fn class(&mut self, class: &ast::Class) -> Box<Class> {
        let mut lowered = Class {
            span: self.span(class.span),
            name: class.id.as_ref().map(|id| id.name.as_str().into()),
            decorators: class.decorators.iter().map(|it| self.expr(&it.expression)).collect(),
            parent: class.heritage.as_ref().map(|heritage| self.expr(&heritage.expression)),
            constructor: None,
            methods: Vec::new(),
            fields: Vec::new(),
            statics: Vec::new(),
        };
        for element in &class.body.body {
            match element {
                ast::ClassElement::MethodDefinition(method) if method.value.body.is_some() => {
                    self.method(method, &mut lowered);
                }
                ast::ClassElement::PropertyDefinition(field) if !field.declare => {
                    let key = self.key(&field.key);
                    let name = key.fixed().cloned().unwrap_or_default();
                    let value = self.defining(&name, EVERYWHERE, |this| match &field.value {
                        Some(value) => this.named_expr(value, Some(&name)),
                        // A decorator such as `@Input()` lets the framework set the field.
                        None if !field.decorators.is_empty() => Expr::new(key.span(), ExprKind::Opaque),
                        None => Expr::new(this.span(field.key.span()), ExprKind::Undefined),
                    });
                    let members = if field.r#static { &mut lowered.statics } else { &mut lowered.fields };
                    members.push(Member::Value(key, value));
                }
                ast::ClassElement::AccessorProperty(field) => {
                    let key = self.key(&field.key);
                    let value = self.optional_expr(field.value.as_ref(), key.span());
                    if field.r#static { &mut lowered.statics } else { &mut lowered.fields }
                        .push(Member::Value(key, value));
                }
                ast::ClassElement::StaticBlock(block) => {
                    lowered.statics.push(Member::Block(self.statements(&block.body).into()))
                }
                _ => {}
            }
        }
        // Static methods are there before any static field or block runs.
        let is_method = |it: &Member| {
            matches!(
                it,
                Member::Getter(..) | Member::Setter(..) | Member::Value(_, Expr { kind: ExprKind::Function(_), .. })
            )
        };
        lowered.statics.sort_by_key(|member| !is_method(member));
        Box::new(lowered)
    }

    fn method(&mut self, method: &ast::MethodDefinition, class: &mut Class) {
        if method.kind == ast::MethodDefinitionKind::Constructor {
            class.constructor = Some(self.function(&method.value, true));
            return;
        }
        let key = self.key(&method.key);
        let name = key.fixed().cloned().unwrap_or_default();
        let definition = self.outline.definitions.len();
        let mut function = self.defining(&name, EVERYWHERE, |this| this.function(&method.value, false));
        self.outline.definitions[definition].is_class_method = true;
        function.name = Some(name);
        let members = if method.r#static { &mut class.statics } else { &mut class.methods };
        match method.kind {
            ast::MethodDefinitionKind::Get => members.push(Member::Getter(key, function)),
            ast::MethodDefinitionKind::Set => members.push(Member::Setter(key, function)),
            _ => members.push(Member::Value(key, Expr::new(function.span, ExprKind::Function(function)))),
        }
    }
}

fn plain_function(span: Span, parameters: Box<[Parameter]>, body: Block) -> Function {
    let (is_arrow, is_generator, is_async, changes_arguments, binds_name) = Default::default();
    Function {
        span,
        name: None,
        parameters,
        rest: None,
        body,
        is_arrow,
        is_generator,
        is_async,
        changes_arguments,
        binds_name,
    }
}

fn type_name(annotation: &ast::TSType) -> Option<Name> {
    match annotation {
        ast::TSType::TSTypeReference(reference) => match &reference.type_name {
            ast::TSTypeName::IdentifierReference(name) => Some(name.name.as_str().into()),
            _ => None,
        },
        ast::TSType::TSUnionType(union) => union.types.iter().find_map(type_name),
        _ => None,
    }
}
