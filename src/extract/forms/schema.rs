//! Which controls of a form become parameters, and what is lost on the way.

use std::cell::LazyCell;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::dom::{Content, Dom, Node, NodeId};
use super::parameter::{Object, is_space};
use crate::eval::{Evaluator, Presence};
use crate::model::{Entry, Form, Gap, Json, JsonKind, Label, Loss, Span, Text};

const LISTED: &[&str] = &["input", "select", "textarea", "button", "output", "fieldset"];
const BUTTONS: &[&str] = &["submit", "reset", "button", "image"];
/// `readonly` means nothing on these.
const NEVER_READ_ONLY: &[&str] =
    &["hidden", "range", "color", "checkbox", "radio", "file", "select", "output", "fieldset"];

pub struct FormReader<'r, 'a> {
    pub evaluator: &'r mut Evaluator<'a>,
    pub dom: &'r Dom<'a>,
    pub labels: &'r FxHashMap<NodeId, Vec<NodeId>>,
    pub form: NodeId,
    /// Why the form may have more in it than was read.
    pub unread: Option<Gap>,
}

/// The controls that each form owns, in document order.
pub fn controls_by_form(dom: &Dom) -> FxHashMap<NodeId, Vec<NodeId>> {
    let mut controls: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
    for (id, node) in dom.nodes.iter().enumerate().filter(|(_, node)| is_control(node)) {
        let owner = match node.exact("form") {
            Some(name) => dom.by_id(node.tree, &name),
            None => dom.ancestors(id).find(|&id| dom.nodes[id].tag == "form"),
        };
        owner.into_iter().for_each(|owner| controls.entry(owner).or_default().push(id));
    }
    controls
}

fn is_control(node: &Node) -> bool {
    match node.is_opaque || node.tag.contains('-') {
        true => {
            node.attribute("name").is_some() && (node.is_opaque || node.attribute("toolparamdescription").is_some())
        }
        false => LISTED.contains(&node.tag.as_str()),
    }
}

/// Whether the agent could be asked for the control's value.
fn is_fillable(node: &Node) -> bool {
    match node.kind().as_str() {
        _ if node.is_opaque => !node.tag.ends_with("button"),
        "hidden" => node.attribute("toolparamdescription").is_some_and(|it| it.value.truthiness() != Some(false)),
        "file" => false,
        kind => !BUTTONS.contains(&kind) && !matches!(node.tag.as_str(), "output" | "fieldset"),
    }
}

impl FormReader<'_, '_> {
    pub fn read(&mut self, controls: &[NodeId]) -> (Json, Form) {
        let (dom, span) = (self.dom, self.dom.nodes[self.form].tag_span);
        self.unread = self.first_unread();
        let mut facts = Form::default();
        let mut groups: IndexMap<String, Vec<NodeId>> = IndexMap::new();
        let mut more = self.unread.clone();
        for &id in controls.iter().filter(|&&id| !is_disabled(dom, id)) {
            let node = &dom.nodes[id];
            let is_read_only = node.has("readonly") == Some(true)
                && !NEVER_READ_ONLY.iter().chain(BUTTONS).any(|it| *it == node.kind());
            match node.attribute("name") {
                _ if is_read_only => facts.losses.extend(described_at(node).map(|span| (span, Loss::ReadOnly))),
                Some(name) if name.value.exact().is_none() => {
                    more = Some(name.value.as_cause(self.evaluator.arena, name.span).explain())
                }
                None if node.more_attributes.is_some() => {
                    more = more.or_else(|| Some(self.run_time_gap(node.tag_span)))
                }
                _ => groups
                    .entry(node.exact("name").unwrap_or_default().trim_matches(is_space).to_owned())
                    .or_default()
                    .push(id),
            }
        }
        let (mut properties, mut required) = (Vec::new(), Vec::new());
        for (key, group) in groups {
            let Some(members) = self.members(&key, &group, &mut facts) else { continue };
            let first = &dom.nodes[members[0]];
            let key_span = name_span(first);
            if members.iter().any(|&id| dom.nodes[id].has("required") == Some(true)) {
                required.push(Json { span: key_span, kind: JsonKind::String(Text::computed(&key, key_span)) });
            }
            note_sensitive(first, &key, key_span, &mut facts);
            properties.push(Entry { key, key_span, value: self.parameter(&members) });
        }
        let labels = dom.descendants(self.form).map(|id| &dom.nodes[id]).filter(|node| node.tag == "label");
        facts.losses.extend(labels.filter_map(described_at).map(|span| (span, Loss::DescriptionOnLabel)));
        let has_script = LazyCell::new(|| dom.nodes.iter().any(|it| it.tag == "script"));
        facts.can_submit = self.unread.is_some() || controls.iter().any(|&id| may_submit(dom, id, || *has_script));
        let mut schema = Object::new(span);
        schema.put_text("type", "object");
        schema.put("properties", JsonKind::Object(properties.into_iter().collect(), more));
        schema.put("required", JsonKind::Array(required, None));
        (schema.finish(), facts)
    }

    /// The controls of one name that make a parameter, if they make one.
    fn members(&self, name: &str, group: &[NodeId], facts: &mut Form) -> Option<Vec<NodeId>> {
        let nodes: Vec<&Node> = group.iter().map(|&id| &self.dom.nodes[id]).collect();
        let fillable = || nodes.iter().filter(|node| is_fillable(node));
        let is_choice = ["radio", "checkbox"].iter().any(|kind| nodes.iter().all(|node| node.kind() == *kind));
        facts.losses.extend(nodes.iter().filter(|it| it.kind() == "file").map(|it| (it.tag_span, Loss::File)));
        if name.is_empty() {
            let own = fillable().filter(|node| node.span.file == self.dom.nodes[self.form].span.file);
            facts.losses.extend(own.map(|node| (node.tag_span, Loss::Unnamed)));
        }
        if nodes.len() == 1 || is_choice {
            let ignored = nodes.iter().filter(|_| nodes.len() > 1).filter_map(|node| described_at(node));
            facts
                .losses
                .extend(ignored.take(1).map(|span| (span, Loss::DescriptionOnMember { name: name.to_owned() })));
            return is_fillable(nodes[0]).then(|| group.to_vec());
        }
        // Controls in branches or in components may never be there together.
        let form_presence = &self.dom.nodes[self.form].presence;
        let certain = nodes.iter().filter(|node| !node.is_opaque && node.presence.is_same(form_presence)).count();
        if certain < 2 && !name.is_empty() {
            let described = |&&id: &&NodeId| described_at(&self.dom.nodes[id]).is_none();
            return group
                .iter()
                .filter(|&&id| is_fillable(&self.dom.nodes[id]))
                .min_by_key(described)
                .map(|&id| vec![id]);
        }
        let lost = fillable().next().filter(|_| !name.is_empty())?;
        let other = nodes.iter().find(|node| node.span != lost.span).map_or(lost.tag_span, |node| name_span(node));
        facts.losses.push((name_span(lost), Loss::SharedName { name: name.to_owned(), other }));
        None
    }

    /// A component or a hole in the form, which may hold controls.
    fn first_unread(&self) -> Option<Gap> {
        let dom = self.dom;
        let is_text_only = |id: NodeId| {
            let holds_text = |id: NodeId| {
                matches!(dom.nodes[id].tag.as_str(), "label" | "select" | "textarea" | "button" | "legend")
            };
            holds_text(id) || dom.ancestors(id).any(holds_text)
        };
        let holders = dom.descendants(self.form).chain([self.form]).filter(|&id| !is_text_only(id));
        let holders: Vec<&Node> = holders.map(|id| &dom.nodes[id]).collect();
        let is_component = |node: &&Node| node.is_opaque || node.tag.contains('-') || node.tag == "slot";
        let component = holders
            .iter()
            .copied()
            .find(is_component)
            .map(|node| Gap::new("may be in this component, which is not read", node.tag_span));
        let mut contents = holders.iter().flat_map(|node| &node.content);
        let hole =
            contents.find_map(|content| if let Content::Unknown(it) = content { Some(it.explain()) } else { None });
        component.or(hole)
    }

    pub(super) fn run_time_gap(&self, span: Span) -> Gap {
        Gap::new("is set while the page runs", span)
    }
}

fn name_span(node: &Node) -> Span {
    node.attribute("name").map_or(node.tag_span, |name| name.span)
}

fn described_at(node: &Node) -> Option<Span> {
    node.attribute("toolparamdescription").filter(|it| it.value.truthiness() != Some(false)).map(|it| it.key_span)
}

/// Also through a fieldset, outside its first legend. A fieldset itself never counts as disabled.
fn is_disabled(dom: &Dom, id: NodeId) -> bool {
    let is_marked = |node: &Node| node.has("disabled") == Some(true);
    let path: Vec<NodeId> = std::iter::once(id).chain(dom.ancestors(id)).collect();
    let disables = |pair: &[NodeId]| {
        let fieldset = &dom.nodes[pair[1]];
        let mut children =
            fieldset.content.iter().filter_map(|it| if let Content::Node(id) = it { Some(*id) } else { None });
        fieldset.tag == "fieldset"
            && is_marked(fieldset)
            && children.find(|&id| dom.nodes[id].tag == "legend") != Some(pair[0])
    };
    !matches!(dom.nodes[id].tag.as_str(), "fieldset" | "output")
        && (is_marked(&dom.nodes[id]) || path.windows(2).any(disables))
}

/// A disabled button counts, because scripts enable one once the form is filled in.
fn may_submit(dom: &Dom, id: NodeId, has_script: impl Fn() -> bool) -> bool {
    let node = &dom.nodes[id];
    let kind = node.exact("type").map(|kind| kind.to_ascii_lowercase());
    let is_unknown = kind.is_none() && node.has("type") != Some(false);
    let is_stuck = is_disabled(dom, id) && node.attribute("id").is_none() && !has_script();
    !is_stuck
        && match node.tag.as_str() {
            "button" => !matches!(kind.as_deref(), Some("button" | "reset")),
            "input" => is_unknown || matches!(kind.as_deref(), Some("submit" | "image")),
            _ => false,
        }
}

fn note_sensitive(node: &Node, name: &str, span: Span, facts: &mut Form) {
    let autocomplete = node.exact("autocomplete").unwrap_or_default();
    if node.kind() == "password" {
        facts.secrets.push(Label::new(span, "a password"));
    } else if ["cc-number", "cc-csc"].iter().any(|token| autocomplete.contains(token)) {
        facts.secrets.push(Label::new(span, "card details"));
    } else if node.kind() == "hidden" && !matches!(node.presence, Presence::Many(_)) {
        facts.exposed_hidden.extend(described_at(node).map(|span| Label::new(span, name)));
    }
}
