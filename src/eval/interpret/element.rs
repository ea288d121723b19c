//! JSX and markup. An element is evaluated only when it is in the slice, or when the host asks for it.

use crate::eval::interpret::scope::ScopeId;
use crate::eval::{Condition, Evaluator, Item, Kind, Value};
use crate::model::Span;
use crate::syntax::ir::{Element, ExprKind, Member, Name, Tag};

#[derive(Default)]
pub(in crate::eval) struct Rendering {
    /// The outermost element that is being rendered.
    document: Option<crate::eval::ObjectId>,
    /// The host is reading elements itself, and is not told of them.
    is_expanding: bool,
}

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
    pub(in crate::eval) fn eval_element(&mut self, element: &'a Element, span: Span, scope: ScopeId) -> Value<'a> {
        let id = self.allocate(Kind::Element(element, scope), span);
        let value = Value::Object(id);
        if self.is_probing() || self.rendering.is_expanding || !self.is_relevant(span, scope) {
            self.note_unseen_code();
            return value;
        }
        let is_document = self.rendering.document.is_none();
        self.rendering.document.get_or_insert(id);
        if let Some(rendered) =
            self.render_if(&value, element.children.len() == 1 && matches!(element.tag, Tag::Component(_)))
        {
            self.host.element(self, &rendered);
            if self.is_worth_calling(&rendered.tag) {
                // A router may show only one of the components in a tree.
                let activation = std::mem::replace(&mut self.schedule.task.activation, self.heap.clock);
                let document = self.rendering.document.take();
                self.within(Some(Condition::Open(Value::Undefined.as_cause(self.arena, span))), |this| {
                    this.host.component(this, &rendered)
                });
                (self.schedule.task.activation, self.rendering.document) = (activation, document);
            }
        }
        for child in &element.children {
            if self.is_relevant(child.span, scope) {
                self.eval(child, scope);
            }
        }
        if is_document {
            self.rendering.document = None;
        }
        value
    }

    /// Without `has_every_attribute`, the attributes of an element outside the slice are evaluated only if they are plain
    /// strings, which spares loading the modules that the others use.
    pub fn render_if(&mut self, value: &Value<'a>, has_every_attribute: bool) -> Option<Rendered<'a>> {
        let id = value.object()?;
        let Kind::Element(element, scope) = self.object(id).kind else { return None };
        let span = self.object(id).span;
        let opening = Span { end: element.children.first().map_or(span.end, |child| child.span.start), ..span };
        let is_wanted = has_every_attribute || self.is_relevant(opening, scope);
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
            if !(self.rendering.is_expanding
                && matches!(member, Member::Value(key, _) if key.fixed().is_some_and(|it| it.starts_with("on"))))
            {
                match member {
                    // A component is given further attributes, such as a form library's, to add to its own.
                    Member::Spread(source) => {
                        let value = self.eval(source, scope);
                        self.add_properties(attributes, &value, source.span);
                    }
                    _ => self.define_members(attributes, std::slice::from_ref(member), scope),
                }
            }
        }
        let (attributes, document) = (Value::Object(attributes), Value::Object(self.rendering.document.unwrap_or(id)));
        Some(Rendered { element: *value, tag, name, tag_span: element.tag_span, span, attributes, document })
    }

    /// The children of an element. The host is not told of the elements among them.
    pub fn children(&mut self, element: &Value<'a>) -> Vec<Item<'a>> {
        let Some(&Kind::Element(element, scope)) = self.kind(element) else { return Vec::new() };
        self.expanding(|this| this.eval_each(&element.children, scope)).into_vec()
    }

    /// Runs `run` without telling the host of elements.
    pub fn expanding<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let was_expanding = std::mem::replace(&mut self.rendering.is_expanding, true);
        let result = run(self);
        self.rendering.is_expanding = was_expanding;
        result
    }
}
