//! The tree that elements will make in the page, as far as it is known. HTML, JSX and component files all give this.

use rustc_hash::FxHashMap;

use crate::eval::{Arena, Evaluator, Item, Kind, Part, Presence, Rendered, Slot, Str, Unknown, Value};
use crate::model::Span;

/// How many components may nest inside a form.
const DEEPEST_COMPONENT: usize = 8;
const LABELABLE: &[&str] = &["input", "select", "textarea", "button", "output", "meter", "progress"];
/// These end an `<svg>` or `<math>`, or hold HTML inside one.
const LEAVES_FOREIGN: &[&str] = &["foreignobject", "div", "p", "span", "table", "ul", "ol", "b", "i"];

pub type NodeId = usize;

/// Nodes are in document order.
pub struct Dom<'a> {
    pub arena: &'a Arena,
    pub nodes: Vec<Node<'a>>,
    /// The first node with each id, by tree.
    ids: FxHashMap<(NodeId, String), NodeId>,
}

pub struct Node<'a> {
    pub tag: String,
    pub tag_span: Span,
    pub span: Span,
    pub attributes: Vec<Slot<'a>>,
    /// Where further attributes may come from.
    pub more_attributes: Option<Unknown<'a>>,
    pub parent: Option<NodeId>,
    pub content: Vec<Content<'a>>,
    /// The top of its tree: the document or a shadow root.
    pub tree: NodeId,
    pub presence: Presence<'a>,
    /// A component that could not be read. Its tag is its name, in lower case.
    pub is_opaque: bool,
}

pub enum Content<'a> {
    Node(NodeId),
    Text(Str<'a>),
    Unknown(Unknown<'a>),
}

/// What the ancestors of a value decide about it.
#[derive(Clone, Copy)]
struct Position<'a> {
    parent: NodeId,
    presence: Presence<'a>,
    is_in_form: bool,
    is_foreign: bool,
    components: usize,
}

impl<'a> Dom<'a> {
    pub fn empty(arena: &'a Arena) -> Self {
        Self { arena, nodes: Vec::new(), ids: FxHashMap::default() }
    }

    pub fn build(evaluator: &mut Evaluator<'a>, root: &Value<'a>, span: Span) -> Self {
        let mut dom = Dom::empty(evaluator.arena);
        dom.nodes.push(Node::new(String::new(), span, None, 0));
        let position =
            Position { parent: 0, presence: Presence::One, is_in_form: false, is_foreign: false, components: 0 };
        evaluator.expanding(|evaluator| dom.add(evaluator, Item::one(*root, span), &position));
        for id in 0..dom.nodes.len() {
            if let Some(name) = dom.nodes[id].exact("id").filter(|name| !name.is_empty()) {
                dom.ids.entry((dom.nodes[id].tree, name)).or_insert(id);
            }
        }
        dom
    }

    fn add(&mut self, evaluator: &mut Evaluator<'a>, item: Item<'a>, position: &Position<'a>) {
        let Item { value, span, presence } = item.under(&position.presence);
        let position = &Position { presence, ..*position };
        let content = match (&value, evaluator.kind(&value)) {
            _ if !evaluator.has_steps() => Content::Unknown(value.as_cause(evaluator.arena, span)),
            (Value::Undefined | Value::Null | Value::False | Value::True, _) => return,
            (Value::Union(_), _) => {
                let presence = Presence::Maybe(value.as_cause(evaluator.arena, span));
                let options = value.options().iter().map(|option| Item::one(*option, span).under(&presence));
                return options.for_each(|option| self.add(evaluator, option, position));
            }
            (_, Some(Kind::Array(_))) => {
                let inner = &Position { components: position.components + 1, ..*position };
                let items =
                    evaluator.items(&value, span).into_iter().filter(|_| position.components < 4 * DEEPEST_COMPONENT);
                return items.for_each(|item| self.add(evaluator, item, inner));
            }
            (_, Some(Kind::Element(..))) => {
                return evaluator
                    .render_if(&value, position.is_in_form)
                    .into_iter()
                    .for_each(|it| self.add_element(evaluator, it, position));
            }
            (Value::String(_) | Value::Number(_), _)
                if position.presence.cause().is_none()
                    || position.presence.is_same(&self.nodes[position.parent].presence) =>
            {
                Content::Text(evaluator.string_of(&value, span))
            }
            _ => Content::Unknown(value.as_cause(evaluator.arena, span)),
        };
        self.nodes[position.parent].content.push(content);
    }

    fn add_element(&mut self, evaluator: &mut Evaluator<'a>, element: Rendered<'a>, position: &Position<'a>) {
        let attributes: Vec<Slot> =
            evaluator.slots(&element.attributes).into_iter().filter_map(|it| attribute(evaluator, it)).collect();
        let has = |key: &str| attributes.iter().any(|slot| slot.key == key);
        let is_tool = has("toolname") && has("tooldescription");
        if evaluator.is_callable(&element.tag)
            && (position.is_in_form || is_tool)
            && position.components < DEEPEST_COMPONENT
        {
            let result = crate::extract::libraries::frameworks::render(evaluator, &element);
            if result.options().iter().all(|option| option.unknown().is_none()) {
                let inner = Position { components: position.components + 1, ..*position };
                return self.add(evaluator, Item::one(result, element.span), &inner);
            }
        }
        let native = element.tag.exact().map(|tag| tag.to_ascii_lowercase());
        let is_opaque = native.is_none() && !element.tag.is_nullish();
        let tag = match native.unwrap_or_else(|| element.name.to_string().to_ascii_lowercase()) {
            name if is_opaque && is_tool && (name.ends_with("form") || name == "box") => "form".to_owned(),
            name if is_opaque && name == "form" => String::new(),
            name if position.is_foreign && !LEAVES_FOREIGN.contains(&name.as_str()) => String::new(),
            name if name == "template" && !has("shadowrootmode") => return,
            name => name,
        };
        let (id, parent) = (self.nodes.len(), position.parent);
        let inner = Position {
            parent: id,
            is_in_form: position.is_in_form || tag == "form",
            is_foreign: matches!(tag.as_str(), "svg" | "math") || position.is_foreign && tag.is_empty(),
            ..*position
        };
        let tree = if tag == "template" { id } else { self.nodes[parent].tree };
        self.nodes[parent].content.push(Content::Node(id));
        self.nodes.push(Node {
            tag_span: element.tag_span,
            attributes,
            more_attributes: element.attributes.object().and_then(|id| evaluator.object(id).rest),
            presence: position.presence,
            is_opaque: is_opaque && tag != "form" && !is_icon(&element),
            ..Node::new(tag, element.span, Some(parent), tree)
        });
        evaluator.children(&element.element).into_iter().for_each(|child| self.add(evaluator, child, &inner));
    }

    pub fn by_id(&self, tree: NodeId, id: &str) -> Option<NodeId> {
        self.ids.get(&(tree, id.to_owned())).copied()
    }

    /// Nearest first, within the node's own tree.
    pub fn ancestors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let tree = self.nodes[id].tree;
        std::iter::successors(self.nodes[id].parent, |&id| self.nodes[id].parent).take_while(move |&id| id > tree)
    }

    pub fn descendants(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let inside = (id + 1..self.nodes.len()).take_while(move |&other| self.nodes[other].parent >= Some(id));
        inside.filter(move |&other| self.nodes[other].tree == self.nodes[id].tree)
    }

    /// The labels of each control, in document order.
    pub fn labels(&self) -> FxHashMap<NodeId, Vec<NodeId>> {
        let mut labels: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
        for (id, label) in self.nodes.iter().enumerate().filter(|(_, node)| node.is_label()) {
            let control = match label.attribute("for") {
                Some(_) => label.exact("for").and_then(|target| self.by_id(label.tree, &target)),
                None => self.descendants(id).find(|&inner| self.nodes[inner].is_labelable()),
            };
            if let Some(control) = control.filter(|&control| self.nodes[control].is_labelable()) {
                labels.entry(control).or_default().push(id);
            }
        }
        labels
    }

    /// The text in a node, apart from that in the elements that are `skipped`.
    pub fn text(&self, id: NodeId, skipped: fn(&Node<'a>) -> bool) -> Str<'a> {
        let mut parts = Vec::new();
        self.collect_text(id, skipped, &mut parts);
        self.arena.string(parts)
    }

    fn collect_text(&self, id: NodeId, skipped: fn(&Node<'a>) -> bool, parts: &mut Vec<Part<'a>>) {
        for content in &self.nodes[id].content {
            match *content {
                Content::Text(text) => parts.extend(text.parts()),
                Content::Unknown(unknown) => parts.push(Part::Hole(unknown)),
                Content::Node(inner) if skipped(&self.nodes[inner]) || self.nodes[inner].tree == inner => {}
                Content::Node(inner) if self.nodes[inner].is_opaque && self.nodes[inner].content.is_empty() => {
                    parts.push(Part::Hole(Value::Undefined.as_cause(self.arena, self.nodes[inner].tag_span)))
                }
                Content::Node(inner) => self.collect_text(inner, skipped, parts),
            }
        }
    }
}

impl<'a> Node<'a> {
    fn new(tag: String, span: Span, parent: Option<NodeId>, tree: NodeId) -> Self {
        let (attributes, content) = Default::default();
        Self {
            tag,
            tag_span: span,
            span,
            attributes,
            more_attributes: None,
            parent,
            content,
            tree,
            presence: Presence::One,
            is_opaque: false,
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&Slot<'a>> {
        self.attributes.iter().rfind(|slot| slot.key == name)
    }

    pub fn exact(&self, name: &str) -> Option<String> {
        self.attribute(name)?.value.exact().map(Into::into)
    }

    /// Whether the attribute is there. Nothing if that depends on something unknown.
    pub fn has(&self, name: &str) -> Option<bool> {
        match self.attribute(name) {
            Some(slot) => matches!(slot.value, Value::String(_)).then_some(true),
            None => self.more_attributes.is_none().then_some(false),
        }
    }

    /// An input's type, or else the tag.
    pub fn kind(&self) -> String {
        match self.tag.as_str() {
            "input" => self.exact("type").unwrap_or_default().to_ascii_lowercase(),
            tag => tag.to_owned(),
        }
    }

    pub fn is_labelable(&self) -> bool {
        match self.is_opaque {
            true => self.attribute("name").is_some(),
            false => LABELABLE.contains(&self.tag.as_str()) && self.kind() != "hidden",
        }
    }

    fn is_label(&self) -> bool {
        self.tag == "label" || self.is_opaque && self.tag.ends_with("label")
    }
}

/// An attribute as the DOM will have it. Frameworks leave out one that is `false` or `null`.
pub fn attribute<'a>(evaluator: &mut Evaluator<'a>, slot: Slot<'a>) -> Option<Slot<'a>> {
    let key = match evaluator.arena.keep_text(slot.key.to_ascii_lowercase()) {
        "htmlfor" => "for",
        "defaultvalue" => "value",
        other => other,
    };
    let value = match crate::extract::libraries::frameworks::unref(evaluator, &slot.value, slot.span) {
        Value::Undefined | Value::Null | Value::False => return None,
        Value::True => evaluator.arena.text("", slot.span),
        number @ Value::Number(_) => Value::String(evaluator.string_of(&number, slot.span)),
        other => other,
    };
    Some(Slot { key, value, ..slot })
}

fn is_icon(element: &Rendered) -> bool {
    let package = element.tag.unknown().and_then(Unknown::package).unwrap_or_default();
    ["icon", "lucide", "next/image", "next/link"].iter().any(|word| package.contains(word))
        || element.name.ends_with("Icon")
}
