//! What is declared or assigned to, and the record of which state changes.

use oxc_ast::ast::{self, AssignmentTarget, AssignmentTargetMaybeDefault, BindingPattern, SimpleAssignmentTarget};

use super::Lowerer;
use crate::syntax::ir::{Access, Expr, ExprKind, Key, Name, Pattern};

impl Lowerer {
    pub(super) fn binding(&mut self, pattern: &BindingPattern) -> Pattern {
        match pattern {
            BindingPattern::BindingIdentifier(identifier) => {
                let name = Name::from(identifier.name.as_str());
                self.scope().declared.insert(name.clone());
                Pattern::Name(name, self.span(identifier.span))
            }
            BindingPattern::ObjectPattern(object) => {
                let entries =
                    object.properties.iter().map(|entry| (self.read_key(&entry.key), self.binding(&entry.value)));
                let entries = entries.collect();
                Pattern::Object(entries, object.rest.as_ref().map(|rest| Box::new(self.binding(&rest.argument))))
            }
            BindingPattern::ArrayPattern(array) => {
                let items =
                    array.elements.iter().map(|item| item.as_ref().map_or(Pattern::Ignore, |p| self.binding(p)));
                let items = items.collect();
                Pattern::Array(items, array.rest.as_ref().map(|rest| Box::new(self.binding(&rest.argument))))
            }
            BindingPattern::AssignmentPattern(assignment) => {
                let inner = self.binding(&assignment.left);
                self.with_default(inner, Some(&assignment.right))
            }
        }
    }

    pub(super) fn with_default(&mut self, pattern: Pattern, default: Option<&ast::Expression>) -> Pattern {
        let Some(default) = default else { return pattern };
        let default = match pattern.name() {
            Some(name) => self.defining_variable(name, |this| this.expr(default)),
            None => self.expr(default),
        };
        Pattern::Default(Box::new(pattern), Box::new(default))
    }

    fn read_key(&mut self, key: &ast::PropertyKey) -> Key {
        match self.key(key) {
            Key::Fixed(name, span) => self.property_use(name, span),
            computed => computed,
        }
    }

    pub(super) fn assignment_target(&mut self, target: &AssignmentTarget) -> Pattern {
        match target {
            AssignmentTarget::ArrayAssignmentTarget(array) => {
                let items =
                    array.elements.iter().map(|item| item.as_ref().map_or(Pattern::Ignore, |t| self.defaulted(t)));
                let items = items.collect();
                Pattern::Array(items, array.rest.as_ref().map(|rest| Box::new(self.assignment_target(&rest.target))))
            }
            AssignmentTarget::ObjectAssignmentTarget(object) => {
                let entries = object.properties.iter().map(|property| self.target_property(property)).collect();
                Pattern::Object(entries, object.rest.as_ref().map(|r| Box::new(self.assignment_target(&r.target))))
            }
            simple => self.simple_target(simple.to_simple_assignment_target()),
        }
    }

    fn target_property(&mut self, property: &ast::AssignmentTargetProperty) -> (Key, Pattern) {
        match property {
            ast::AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(shorthand) => {
                let key = Key::Fixed(shorthand.binding.name.as_str().into(), self.span(shorthand.binding.span));
                let variable = self.assigned_variable(&shorthand.binding);
                (key, self.with_default(variable, shorthand.init.as_ref()))
            }
            ast::AssignmentTargetProperty::AssignmentTargetPropertyProperty(entry) => {
                (self.read_key(&entry.name), self.defaulted(&entry.binding))
            }
        }
    }

    fn defaulted(&mut self, target: &AssignmentTargetMaybeDefault) -> Pattern {
        match target {
            AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(target) => {
                let inner = self.assignment_target(&target.binding);
                self.with_default(inner, Some(&target.init))
            }
            plain => self.assignment_target(plain.to_assignment_target()),
        }
    }

    pub(super) fn simple_target(&mut self, target: &SimpleAssignmentTarget) -> Pattern {
        let unwrapped = target.get_expression().map(ast::Expression::get_inner_expression);
        let member = target.as_member_expression().or_else(|| unwrapped?.as_member_expression());
        match (target, unwrapped, member) {
            (SimpleAssignmentTarget::AssignmentTargetIdentifier(identifier), ..)
            | (_, Some(ast::Expression::Identifier(identifier)), _) => self.assigned_variable(identifier),
            (.., Some(member)) => {
                let access = self.access(member);
                self.note_property_change(&access);
                self.note_property_write(&access, access.object.span.to(access.key.span()));
                Pattern::Access(access)
            }
            _ => Pattern::Ignore,
        }
    }

    fn assigned_variable(&mut self, identifier: &ast::IdentifierReference) -> Pattern {
        let (name, span) = (Name::from(identifier.name.as_str()), self.span(identifier.span));
        self.mention(&name, span);
        self.note_change(&Expr::new(span, ExprKind::Name(name.clone())));
        self.note_assignment(&name, span);
        self.reassigned.insert(name.clone());
        Pattern::Name(name, span)
    }

    pub(super) fn note_change(&mut self, changed: &Expr) {
        match &changed.kind {
            ExprKind::Name(name) if self.outlives_function(changed) => {
                self.outline.shared_state.insert(name.clone());
            }
            ExprKind::Access(access) => self.note_property_change(access),
            _ => {}
        }
    }

    fn note_property_change(&mut self, access: &Access) {
        match &access.key {
            Key::Fixed(name, _) if self.outlives_function(access.object.root()) => {
                self.outline.shared_state.insert(name.clone());
            }
            Key::Fixed(..) => {}
            Key::Computed(_) => self.note_change(&access.object),
        }
    }

    fn outlives_function(&mut self, root: &Expr) -> bool {
        self.functions.len() > 1
            && match &root.kind {
                ExprKind::Name(name) => !self.scope().declared.contains(name),
                ExprKind::This => !self.scope().is_constructor,
                _ => false,
            }
    }
}
