use oxc_ast::ast::{self, JSXAttributeItem, JSXAttributeValue, JSXChild, JSXElementName, JSXMemberExpressionObject};
use oxc_span::GetSpan;

use super::Lowerer;
use crate::syntax::ir::*;
use crate::syntax::literal::Escapes;
use crate::syntax::markup::decode_entities;

impl Lowerer {
    pub(super) fn jsx_element(&mut self, element: &ast::JSXElement) -> Expr {
        let opening = &element.opening_element;
        let (span, tag_span) = (self.span(element.span), self.span(opening.name.span()));
        let tag = match &opening.name {
            JSXElementName::Identifier(name) => Tag::Native(name.name.as_str().into()),
            JSXElementName::IdentifierReference(name) => {
                Tag::Component(Expr::new(tag_span, self.variable(&name.name, tag_span)))
            }
            JSXElementName::MemberExpression(member) => Tag::Component(self.jsx_member(member)),
            JSXElementName::NamespacedName(_) | JSXElementName::ThisExpression(_) => Tag::Fragment,
        };
        let attributes = opening.attributes.iter().map(|attribute| self.jsx_attribute(attribute)).collect();
        let children = self.nested(span, |this| this.jsx_children(&element.children)).unwrap_or_default();
        Expr::new(span, ExprKind::Element(Element { tag, tag_span, attributes, children }.into()))
    }

    pub(super) fn jsx_fragment(&mut self, fragment: &ast::JSXFragment) -> Expr {
        let span = self.span(fragment.span);
        let children = self.nested(span, |this| this.jsx_children(&fragment.children)).unwrap_or_default();
        let element = Element { tag: Tag::Fragment, tag_span: span, attributes: Vec::new(), children };
        Expr::new(span, ExprKind::Element(element.into()))
    }

    fn jsx_member(&mut self, member: &ast::JSXMemberExpression) -> Expr {
        let span = self.span(member.span);
        let object = match &member.object {
            JSXMemberExpressionObject::IdentifierReference(name) => Expr::new(span, self.variable(&name.name, span)),
            JSXMemberExpressionObject::MemberExpression(inner) => self.jsx_member(inner),
            JSXMemberExpressionObject::ThisExpression(_) => Expr::new(span, ExprKind::This),
        };
        let key = self.property_use(member.property.name.as_str().into(), self.span(member.property.span));
        Expr::new(span, ExprKind::Access(Box::new(Access { object, key, optional: false })))
    }

    fn jsx_attribute(&mut self, attribute: &JSXAttributeItem) -> Member {
        let attribute = match attribute {
            JSXAttributeItem::SpreadAttribute(spread) => return Member::Spread(self.expr(&spread.argument)),
            JSXAttributeItem::Attribute(attribute) => attribute,
        };
        let name = match &attribute.name {
            ast::JSXAttributeName::Identifier(name) => name.name.as_str().into(),
            ast::JSXAttributeName::NamespacedName(name) => {
                compact_str::format_compact!("{}:{}", name.namespace.name, name.name.name)
            }
        };
        let key = self.property_use(name, self.span(attribute.name.span()));
        let value = match &attribute.value {
            None => Expr::new(key.span(), ExprKind::Bool(true)),
            Some(JSXAttributeValue::StringLiteral(literal)) => {
                let range = literal.span.start as usize..literal.span.end as usize;
                let spelling = (range.start + 1, literal.value.as_str());
                self.string(&decode_entities(&literal.value), range, spelling, Escapes::Entity)
            }
            Some(JSXAttributeValue::ExpressionContainer(inner)) => {
                self.optional_expr(inner.expression.as_expression(), key.span())
            }
            Some(JSXAttributeValue::Element(element)) => self.jsx_element(element),
            Some(JSXAttributeValue::Fragment(fragment)) => self.jsx_fragment(fragment),
        };
        Member::Value(key, value)
    }

    fn jsx_children(&mut self, children: &[JSXChild]) -> Vec<Expr> {
        let lowered = children.iter().filter_map(|child| match child {
            JSXChild::Text(text) => self.jsx_text(text),
            JSXChild::Element(element) => Some(self.jsx_element(element)),
            JSXChild::Fragment(fragment) => Some(self.jsx_fragment(fragment)),
            JSXChild::ExpressionContainer(inner) => inner.expression.as_expression().map(|it| self.expr(it)),
            JSXChild::Spread(spread) => Some(self.expr(&spread.expression)),
        });
        lowered.collect()
    }

    /// JSX drops the white space around each line break, and joins the lines with one space.
    fn jsx_text(&self, text: &ast::JSXText) -> Option<Expr> {
        let raw = text.value.as_str();
        if raw.trim_ascii().is_empty() && raw.contains('\n') {
            return None;
        }
        let last = raw.matches('\n').count();
        let lines = raw.split('\n').enumerate().map(|(index, line)| {
            let line = if index > 0 { line.trim_ascii_start() } else { line };
            if index < last { line.trim_ascii_end() } else { line }
        });
        let value = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        let range = text.span.start as usize..text.span.end as usize;
        (!value.is_empty())
            .then(|| self.string(&decode_entities(&value), range.clone(), (range.start, raw), Escapes::Entity))
    }
}
