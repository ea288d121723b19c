use oxc_ast::ast::{self, ExportDefaultDeclarationKind, ImportDeclarationSpecifier, Statement};
use oxc_span::GetSpan;

use super::Lowerer;
use crate::syntax::ir::*;

impl Lowerer {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Vec<Stmt> {
        let mut out = Vec::with_capacity(statements.len());
        for statement in statements {
            self.nested(self.span(statement.span()), |this| this.statement(statement, &mut out));
        }
        out
    }

    fn block(&mut self, statement: &Statement) -> Block {
        match statement {
            Statement::BlockStatement(block) => self.statements(&block.body).into(),
            single => self.statements(std::slice::from_ref(single)).into(),
        }
    }

    fn statement(&mut self, statement: &Statement, out: &mut Vec<Stmt>) {
        let span = self.span(statement.span());
        let lowered = match statement {
            Statement::ExpressionStatement(inner) => {
                self.note_dropped_call(&inner.expression);
                Stmt::Expr(self.expr(&inner.expression))
            }
            Statement::BlockStatement(_) => Stmt::Block(self.block(statement)),
            Statement::IfStatement(choice) => {
                let (test, then) = (self.expr(&choice.test), self.block(&choice.consequent));
                let otherwise = choice.alternate.as_ref().map(|other| self.block(other)).unwrap_or_default();
                Stmt::If(Box::new((test, then, otherwise)))
            }
            Statement::ForStatement(repeat) => self.counted_loop(repeat),
            Statement::WhileStatement(repeat) => self.plain_loop(&repeat.test, &repeat.body, true),
            Statement::DoWhileStatement(repeat) => self.plain_loop(&repeat.test, &repeat.body, false),
            Statement::ForOfStatement(each) => self.each(&each.left, &each.right, &each.body, false),
            Statement::ForInStatement(each) => self.each(&each.left, &each.right, &each.body, true),
            Statement::SwitchStatement(switch) => {
                let subject = self.expr(&switch.discriminant);
                let cases = switch.cases.iter().map(|case| {
                    (case.test.as_ref().map(|test| self.expr(test)), self.statements(&case.consequent).into())
                });
                Stmt::Switch(subject.into(), cases.collect())
            }
            Statement::TryStatement(attempt) => self.attempt(attempt),
            Statement::ReturnStatement(exit) => {
                let value = self.optional_expr(exit.argument.as_ref(), span);
                self.returning(value)
            }
            Statement::ThrowStatement(_) => Stmt::Throw,
            Statement::BreakStatement(_) => Stmt::Break,
            Statement::ContinueStatement(_) => Stmt::Continue,
            Statement::LabeledStatement(labelled) => Stmt::Irregular(self.block(&labelled.body)),
            Statement::WithStatement(with) => Stmt::Irregular(self.block(&with.body)),
            other => {
                if let Some(declaration) = other.as_declaration() {
                    self.declaration(declaration, out);
                } else if let Some(declaration) = other.as_module_declaration() {
                    self.module_declaration(declaration, out);
                }
                return;
            }
        };
        self.outline.reused_code.extend(statement.is_iteration_statement().then_some(span));
        out.push(lowered);
    }

    fn counted_loop(&mut self, repeat: &ast::ForStatement) -> Stmt {
        let mut statements = Vec::new();
        match &repeat.init {
            Some(ast::ForStatementInit::VariableDeclaration(variables)) => self.variables(variables, &mut statements),
            Some(start) => statements.push(Stmt::Expr(self.expr(start.to_expression()))),
            None => {}
        }
        let always = Expr::new(self.span(repeat.span), ExprKind::Bool(true));
        let test = repeat.test.as_ref().map_or(always, |test| self.expr(test));
        let update = repeat.update.as_ref().map(|update| self.expr(update));
        let renews_counter = matches!(statements.first(), Some(Stmt::Declare(it)) if it.kind == DeclarationKind::Let);
        let body = self.block(&repeat.body);
        statements.push(Stmt::Loop(Box::new(Loop { test, update, body, tests_first: true, renews_counter })));
        Stmt::Block(statements.into())
    }

    fn plain_loop(&mut self, test: &ast::Expression, body: &Statement, tests_first: bool) -> Stmt {
        Stmt::Loop(Box::new(Loop {
            test: self.expr(test),
            update: None,
            body: self.block(body),
            tests_first,
            renews_counter: false,
        }))
    }

    fn each(
        &mut self,
        left: &ast::ForStatementLeft,
        source: &ast::Expression,
        body: &Statement,
        over_keys: bool,
    ) -> Stmt {
        let (target, declares) = match left {
            ast::ForStatementLeft::VariableDeclaration(variables) => {
                (variables.declarations.first().map_or(Pattern::Ignore, |first| self.binding(&first.id)), true)
            }
            target => (self.assignment_target(target.to_assignment_target()), false),
        };
        let source = self.expr(source);
        self.note_alias(&target, self.place_read_by(&source).filter(|_| !over_keys), true);
        Stmt::Each(Box::new(Each { target, declares, over_keys, source, body: self.block(body) }))
    }

    fn attempt(&mut self, attempt: &ast::TryStatement) -> Stmt {
        let body = self.statements(&attempt.block.body).into();
        let handler = attempt.handler.as_ref().map(|handler| {
            let error = handler.param.as_ref().map(|parameter| self.binding(&parameter.pattern));
            (error, self.statements(&handler.body.body).into())
        });
        let finalizer = attempt.finalizer.as_ref().map(|block| self.statements(&block.body)).unwrap_or_default();
        let handler_span = self.span(attempt.handler.as_ref().map_or(attempt.span, |it| it.span));
        Stmt::Try(Box::new(Try { body, handler, handler_span, finalizer: finalizer.into() }))
    }

    fn declaration(&mut self, declaration: &ast::Declaration, out: &mut Vec<Stmt>) {
        if declaration.declare() {
            return;
        }
        match declaration {
            ast::Declaration::VariableDeclaration(variables) => self.variables(variables, out),
            ast::Declaration::FunctionDeclaration(function) => out.extend(self.function_declaration(function)),
            ast::Declaration::ClassDeclaration(class) => out.push(self.class_declaration(class)),
            ast::Declaration::TSEnumDeclaration(enumeration) => out.push(self.enumeration(enumeration)),
            ast::Declaration::TSNamespaceDeclaration(namespace) => self.namespace(namespace, out),
            _ => {}
        }
    }

    fn variables(&mut self, variables: &ast::VariableDeclaration, out: &mut Vec<Stmt>) {
        let kind = match variables.kind {
            ast::VariableDeclarationKind::Var => DeclarationKind::Var,
            ast::VariableDeclarationKind::Let => DeclarationKind::Let,
            _ => DeclarationKind::Const,
        };
        for variable in &variables.declarations {
            let target = self.binding(&variable.id);
            let mut names = Names::new();
            target.collect_names(&mut names);
            let value = variable.init.as_ref().map(|value| self.initialiser(value, &names, target.name()));
            self.note_alias(&target, value.as_ref().and_then(|it| self.place_read_by(it)), false);
            if let (Pattern::Array(items, None), Some(call)) = (&target, &value) {
                self.outline.first_element_calls.extend((items.len() == 1).then_some(call.span));
            }
            if kind == DeclarationKind::Var {
                self.scope().hoisted.extend(names);
            }
            out.push(Stmt::declare(self.span(variable.span), kind, target, value));
        }
    }

    /// Lowers `value` as the definition of each of `names`.
    fn initialiser(&mut self, value: &ast::Expression, names: &[Name], own_name: Option<&Name>) -> Expr {
        const MOST_NAMES: usize = 32;
        match &names[..names.len().min(MOST_NAMES)] {
            [first, rest @ ..] => self.defining_variable(first, |this| this.initialiser(value, rest, own_name)),
            [] => self.named_expr(value, own_name),
        }
    }

    fn declared_name(&mut self, id: Option<&ast::BindingIdentifier>) -> Name {
        let name = Name::from(id.map_or(DEFAULT_BINDING, |id| id.name.as_str()));
        self.scope().declared.insert(name.clone());
        name
    }

    /// Gives nothing for an overload signature.
    fn function_declaration(&mut self, function: &ast::Function) -> Option<Stmt> {
        function.body.as_ref()?;
        let name = self.declared_name(function.id.as_ref());
        let function = self.defining_variable(&name, |this| this.function(function, false));
        Some(Stmt::Function(name, function))
    }

    fn class_declaration(&mut self, class: &ast::Class) -> Stmt {
        let name = self.declared_name(class.id.as_ref());
        let class = self.defining_variable(&name, |this| this.class(class));
        Stmt::constant(name, Expr::new(class.span, ExprKind::Class(class)))
    }

    fn enumeration(&mut self, enumeration: &ast::TSEnumDeclaration) -> Stmt {
        let mut next = Some(0.0);
        let members = enumeration.body.members.iter().map(|member| {
            let span = self.span(member.id.span());
            let value = match &member.initializer {
                Some(value) => self.expr(value),
                None => Expr::new(span, next.map_or(ExprKind::Opaque, ExprKind::Number)),
            };
            next = if let ExprKind::Number(number) = value.kind { Some(number + 1.0) } else { None };
            // A numeric member also maps its number back to its name.
            let name = member.id.static_name();
            let reverse = next.map(|after| {
                let text = ExprKind::String(crate::model::Literal::computed(&name, span));
                Member::Value(
                    Key::Computed(Expr::new(span, ExprKind::Number(after - 1.0)).into()),
                    Expr::new(span, text),
                )
            });
            [Member::Value(Key::Fixed(name.as_str().into(), span), value)].into_iter().chain(reverse)
        });
        let object = ExprKind::Object(members.flatten().collect());
        Stmt::constant(self.declared_name(Some(&enumeration.id)), Expr::new(self.span(enumeration.span), object))
    }

    /// A TypeScript namespace becomes a block that stores its exports in an object.
    fn namespace(&mut self, namespace: &ast::TSNamespaceDeclaration, out: &mut Vec<Stmt>) {
        let ast::TSNamespaceDeclarationBody::TSModuleBlock(block) = &namespace.body else { return };
        let (name, span) = (self.declared_name(Some(&namespace.id)), self.span(namespace.span));
        let outer_exports = std::mem::take(&mut self.exports);
        let mut statements = self.defining_variable(&name, |this| this.statements(&block.body));
        let members = std::mem::replace(&mut self.exports, outer_exports)
            .into_keys()
            .map(|export| Member::Value(Key::Fixed(export.clone(), span), Expr::new(span, ExprKind::Name(export))));
        let value = Expr::new(span, ExprKind::Object(members.collect()));
        let assign = Assign { target: Pattern::Name(name.clone(), span), operator: AssignOperator::Plain, value };
        statements.push(Stmt::Expr(Expr::new(span, ExprKind::Assign(Box::new(assign)))));
        out.push(Stmt::declare(span, DeclarationKind::Let, Pattern::Name(name, span), None));
        out.push(Stmt::Block(statements.into()));
    }

    fn module_declaration(&mut self, declaration: &ast::ModuleDeclaration, out: &mut Vec<Stmt>) {
        let export_name = |name: &ast::ModuleExportName| Name::from(name.name().as_str());
        match declaration {
            ast::ModuleDeclaration::ImportDeclaration(import) => {
                let bindings = import.specifiers.iter().flatten().map(|specifier| {
                    let imported = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(it) => Imported::Named(export_name(&it.imported)),
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Imported::Named("default".into()),
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => Imported::Namespace,
                    };
                    (specifier.local().name.as_str().into(), imported)
                });
                self.import_from(&import.source, ImportKind::Static, bindings.collect());
            }
            ast::ModuleDeclaration::ExportAllDeclaration(export) => match &export.exported {
                Some(name) => {
                    let import = self.import_from(&export.source, ImportKind::ReExport, Vec::new());
                    self.exports.insert(export_name(name), Export::From(import, Imported::Namespace));
                }
                None => _ = self.import_from(&export.source, ImportKind::ReExportAll, Vec::new()),
            },
            ast::ModuleDeclaration::ExportFromDeclaration(export) => {
                let import = self.import_from(&export.source, ImportKind::ReExport, Vec::new());
                for specifier in &export.specifiers {
                    let imported = Imported::Named(export_name(&specifier.local));
                    self.exports.insert(export_name(&specifier.exported), Export::From(import, imported));
                }
            }
            ast::ModuleDeclaration::ExportNamedDeclaration(export) => {
                for specifier in &export.specifiers {
                    self.exports.insert(export_name(&specifier.exported), Export::Local(export_name(&specifier.local)));
                }
            }
            ast::ModuleDeclaration::ExportDeclaration(export) => {
                let first = out.len();
                self.declaration(&export.declaration, out);
                for name in out[first..].iter().flat_map(Stmt::declared_names) {
                    self.exports.insert(name.clone(), Export::Local(name.clone()));
                }
            }
            ast::ModuleDeclaration::ExportDefaultDeclaration(export) => {
                let lowered = match &export.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => self.function_declaration(function),
                    ExportDefaultDeclarationKind::ClassDeclaration(class) => Some(self.class_declaration(class)),
                    other => other.as_expression().map(|value| self.default_value(value)),
                };
                self.export_default(lowered, out);
            }
            ast::ModuleDeclaration::TSExportAssignment(export) => {
                let lowered = self.default_value(&export.expression);
                self.export_default(Some(lowered), out);
            }
            ast::ModuleDeclaration::TSNamespaceExportDeclaration(_) => {}
        }
    }

    fn import_from(&mut self, source: &ast::StringLiteral, kind: ImportKind, bindings: Vec<(Name, Imported)>) -> usize {
        self.import(&source.value, self.span(source.span), kind, bindings)
    }

    fn default_value(&mut self, value: &ast::Expression) -> Stmt {
        let name = self.declared_name(None);
        let value = self.defining_variable(&name, |this| this.expr(value));
        Stmt::constant(name, value)
    }

    fn export_default(&mut self, declaration: Option<Stmt>, out: &mut Vec<Stmt>) {
        if let Some(name) = declaration.iter().flat_map(Stmt::declared_names).next() {
            self.exports.insert("default".into(), Export::Local(name.clone()));
        }
        out.extend(declaration);
    }
}
