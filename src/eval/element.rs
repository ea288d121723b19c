//! JSX and markup. An element is evaluated only when it is in focus, or when the host asks for it.

use super::scope::ScopeId;
use super::{Doubt, Evaluator, Item, Kind, Slot, Value};
use crate::model::Span;
use crate::syntax::ir::{Element, ExprKind, Member, Name, Tag};

/// An element with its tag and attributes worked out.
pub struct Rendered<'a> {
    pub element: Value<'a>,
    /// The tag name, or else the component. `undefined` for a fragment.
    pub tag: Value<'a>,
    /// The tag as it is written.
    pub name: &'a str,
    pub tag_span: Span,
    pub span: Span,
    /// An object.
    pub attributes: Value<'a>,
    /// The outermost element that is being rendered.
    pub document: Value<'a>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn eval_element(&mut self, element: &'a Element, span: Span, scope: ScopeId) -> Value<'a> {
        let id = self.allocate(Kind::Element(element, scope), span);
        let value = Value::Object(id);
        if self.scene.follows_everything || self.is_expanding || !self.is_in_focus(span, scope) {
            return value;
        }
        let is_document = self.document.is_none();
        self.document.get_or_insert(id);
        if let Some(rendered) =
            self.render_if(&value, element.children.len() == 1 && matches!(element.tag, Tag::Component(_)))
        {
            self.host.element(self, &rendered);
            if self.is_worth_calling(&rendered.tag) {
                // A router may show only one of the components in a tree.
                let activation = std::mem::replace(&mut self.scene.activation, self.clock);
                let document = self.document.take();
                self.within(Some(Doubt::Open(Value::Undefined.as_cause(self.arena, span))), |this| {
                    this.call_component(&rendered)
                });
                (self.scene.activation, self.document) = (activation, document);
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

    /// Without `has_every_attribute`, the attributes of an element out of focus are evaluated only if they are plain
    /// strings, which spares loading the modules that the others use.
    pub fn render_if(&mut self, value: &Value<'a>, has_every_attribute: bool) -> Option<Rendered<'a>> {
        let id = value.object()?;
        let Kind::Element(element, scope) = self.object(id).kind else { return None };
        let span = self.object(id).span;
        let opening = Span { end: element.children.first().map_or(span.end, |child| child.span.start), ..span };
        let is_wanted = has_every_attribute || self.is_in_focus(opening, scope);
        let (tag, name) = match &element.tag {
            Tag::Native(name) => (self.arena.text(name, element.tag_span), name.as_str()),
            Tag::Component(component) => {
                let name = match &component.kind {
                    ExprKind::Name(name) => name.as_str(),
                    ExprKind::Access(access) => access.key.fixed().map_or("", Name::as_str),
                    _ => "",
                };
                (if is_wanted { self.eval(component, scope) } else { self.arena.derived([], span) }, name)
            }
            Tag::Fragment => (Value::Undefined, ""),
        };
        let attributes = self.allocate(Kind::Plain, span);
        let is_plain = |member: &Member| matches!(member, Member::Value(_, value) if matches!(value.kind, ExprKind::String(_) | ExprKind::Bool(_)));
        for member in element.attributes.iter().filter(|member| is_wanted || is_plain(member)) {
            // A handler is never read, and making it again would have it entered again.
            if !(self.is_expanding
                && matches!(member, Member::Value(key, _) if key.fixed().is_some_and(|it| it.starts_with("on"))))
            {
                self.define_members(attributes, std::slice::from_ref(member), scope);
            }
        }
        let (attributes, document) = (Value::Object(attributes), Value::Object(self.document.unwrap_or(id)));
        Some(Rendered { element: *value, tag, name, tag_span: element.tag_span, span, attributes, document })
    }

    /// The children of an element. The host is not told of the elements among them.
    pub fn children(&mut self, element: &Value<'a>) -> Vec<Item<'a>> {
        let Some(&Kind::Element(element, scope)) = self.kind(element) else { return Vec::new() };
        self.expanding(|this| this.eval_each(&element.children, scope)).into_vec()
    }

    /// What a component that the project defines returns.
    pub fn call_component(&mut self, rendered: &Rendered<'a>) -> Value<'a> {
        let (children, span) = (self.children(&rendered.element), rendered.span);
        if !children.is_empty() {
            let children = if let [only] = &children[..] { only.value } else { self.array(children, span) };
            self.set(&rendered.attributes, Slot::new("children", children, span));
        }
        let props = [Item::one(rendered.attributes, span)];
        let Some(id) = rendered.tag.object().filter(|_| matches!(self.kind(&rendered.tag), Some(Kind::Class { .. })))
        else {
            return self.call(&rendered.tag, &Value::Undefined, &props, span);
        };
        let instance = self.construct(id, &props, span);
        self.set(&instance, Slot::new("props", rendered.attributes, span));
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
