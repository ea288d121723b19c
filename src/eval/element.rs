//! JSX and markup. An element is evaluated only when it is in focus, or when the host asks for it.

use std::sync::Arc;

use super::scope::ScopeId;
use super::{Doubt, Evaluator, Item, Kind, Slot, Value};
use crate::model::Span;
use crate::syntax::ir::{Element, Tag};

/// An element with its tag and attributes worked out.
pub struct Rendered {
    pub element: Value,
    /// The tag name, or else the component. `undefined` for a fragment.
    pub tag: Value,
    pub tag_span: Span,
    pub span: Span,
    /// An object.
    pub attributes: Value,
    /// The outermost element that is being rendered.
    pub document: Value,
}

impl Evaluator<'_> {
    pub(super) fn eval_element(&mut self, element: &Arc<Element>, span: Span, scope: ScopeId) -> Value {
        let id = self.allocate(Kind::Element(element.clone(), scope), span);
        let value = Value::Object(id);
        if self.scene.follows_everything || self.is_expanding || !self.is_in_focus(span, scope) {
            return value;
        }
        let is_document = self.document.is_none();
        self.document.get_or_insert(id);
        let opening = Span { end: element.children.first().map_or(span.end, |child| child.span.start), ..span };
        // An element that is in focus only through its children does not need its own attributes.
        if (self.is_in_focus(opening, scope) || element.children.len() == 1)
            && let Some(rendered) = self.render(&value)
        {
            self.host.element(self, &rendered);
            if self.is_worth_calling(&rendered.tag) {
                // A router may show only one of the components in a tree.
                let activation = std::mem::replace(&mut self.scene.activation, self.clock);
                self.within(Some(Doubt::Open(Value::Undefined.as_cause(span))), |this| this.call_component(&rendered));
                self.scene.activation = activation;
            }
        }
        for child in &element.children {
            if self.is_in_focus(child.span, scope) {
                self.eval(child, scope);
            }
        }
        if is_document {
            self.document = None;
        }
        value
    }

    pub fn render(&mut self, value: &Value) -> Option<Rendered> {
        let id = value.object()?;
        let Kind::Element(element, scope) = self.object(id).kind.clone() else { return None };
        let span = self.object(id).span;
        let tag = match &element.tag {
            Tag::Native(name) => Value::text(name, element.tag_span),
            Tag::Component(component) => self.eval(component, scope),
            Tag::Fragment => Value::Undefined,
        };
        let attributes = self.allocate(Kind::Plain, span);
        self.define_members(attributes, &element.attributes, scope);
        let (attributes, document) = (Value::Object(attributes), Value::Object(self.document.unwrap_or(id)));
        Some(Rendered { element: value.clone(), tag, tag_span: element.tag_span, span, attributes, document })
    }

    /// The children of an element. The host is not told of the elements among them.
    pub fn children(&mut self, element: &Value) -> Vec<Item> {
        let Some(Kind::Element(element, scope)) = self.kind(element).cloned() else { return Vec::new() };
        self.expanding(|this| this.eval_each(&element.children, scope))
    }

    /// What a component that the project defines returns.
    pub fn call_component(&mut self, rendered: &Rendered) -> Value {
        let (children, span) = (self.children(&rendered.element), rendered.span);
        if !children.is_empty() {
            let children = if let [only] = &children[..] { only.value.clone() } else { self.array(children, span) };
            self.set(&rendered.attributes, Slot::new("children", children, span));
        }
        let props = [Item::one(rendered.attributes.clone(), span)];
        let Some(id) = rendered.tag.object().filter(|_| matches!(self.kind(&rendered.tag), Some(Kind::Class { .. })))
        else {
            return self.call(&rendered.tag, &Value::Undefined, &props, span);
        };
        let instance = self.construct(id, &props, span);
        self.set(&instance, Slot::new("props", rendered.attributes.clone(), span));
        self.call_method(&instance, "render", &[], span)
    }

    /// Runs `run` without telling the host of elements.
    pub fn expanding<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let was_expanding = std::mem::replace(&mut self.is_expanding, true);
        let result = run(self);
        self.is_expanding = was_expanding;
        result
    }
}
