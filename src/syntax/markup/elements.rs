//! Elements and their attributes, with each framework's bindings turned into expressions.

use std::ops::Range;

use super::Document;
use super::holes::{self, HoleKind};
use super::tree::{self, Attribute, Node};
use crate::model::Span;
use crate::syntax::ir::{Element, Expr, ExprKind, Key, Logical, Member, Name, Tag};
use crate::syntax::literal::Escapes;
use crate::syntax::{Flavour, HOLE};

const CONDITIONS: &[&str] = &["v-if", "v-else-if", "v-else", "v-for", "*ngif", "*ngfor", "x-if", "x-for", "th:if"];
const BINDING_PREFIXES: &[&str] = &["v-bind:", "x-bind:", ":", "[attr.", "["];

impl Document<'_> {
    pub(super) fn element(&mut self, element: &tree::Element) -> Expr {
        let span = self.lowerer.place(element.range.clone());
        let name_start = element.range.start + 1;
        let tag_span = self.lowerer.place(name_start..name_start + element.name.len());
        if element.name == "script" {
            self.script(element);
        }
        let mut attributes = Vec::new();
        // The first of two attributes with one name counts.
        for (index, attribute) in element.attributes.iter().enumerate() {
            if !element.attributes[..index].iter().take(64).any(|earlier| earlier.name == attribute.name) {
                self.attribute(attribute, &mut attributes);
            }
        }
        let children = self.children(element);
        let tag = self.tag(element, tag_span);
        Expr::new(span, ExprKind::Element(Element { tag, tag_span, attributes, children }.into()))
    }

    fn tag(&mut self, element: &tree::Element, span: Span) -> Tag {
        let name = element.name.as_str();
        let is_wrapper = name == "ng-container" || name == "template" && self.flavour == Flavour::Vue;
        if name.is_empty() || is_wrapper {
            Tag::Fragment
        } else if name.starts_with(char::is_uppercase) && self.flavour != Flavour::Razor {
            self.lowerer.mention(name, span);
            Tag::Component(Expr::new(span, ExprKind::Name(name.into())))
        } else {
            Tag::Native(name.to_ascii_lowercase().into())
        }
    }

    fn children(&mut self, parent: &tree::Element) -> Vec<Expr> {
        let outer_blocks = self.open_blocks;
        let mut children = Vec::new();
        for child in &parent.children {
            match child {
                Node::Text(value, range) => children.push(self.interpolated(value, range.clone(), range.clone(), true)),
                Node::Element(element) => {
                    let is_conditional = self.open_blocks > outer_blocks
                        || CONDITIONS.iter().any(|condition| element.attribute(condition).is_some());
                    let child = self.element(element);
                    children.push(if is_conditional { perhaps(child) } else { child });
                }
            }
        }
        self.open_blocks = outer_blocks;
        children
    }

    fn attribute(&mut self, attribute: &Attribute, members: &mut Vec<Member>) {
        let span = self.lowerer.place(attribute.name_range.clone());
        if attribute.name.contains(HOLE) {
            return self.templated_attribute(attribute, span, members);
        }
        if let Some(place) = changed_place(attribute, self.text.get(attribute.value_range.clone()).unwrap_or_default())
        {
            self.lowerer.note_binding(place.split('.'), span);
        }
        let bound = BINDING_PREFIXES.iter().find_map(|prefix| attribute.name.strip_prefix(prefix));
        let (name, value) = match bound {
            _ if attribute.name == "v-bind" => {
                return members.push(Member::Spread(self.code(attribute.value_range.clone())));
            }
            Some(name) if attribute.value.is_empty() => (name, Expr::new(span, ExprKind::Name(name.into()))),
            Some(name) => (name.trim_end_matches(']'), self.code(attribute.value_range.clone())),
            None => (attribute.name.as_str(), self.attribute_value(attribute)),
        };
        members.push(Member::Value(self.attribute_key(name, span), value));
    }

    fn attribute_key(&mut self, name: &str, span: Span) -> Key {
        self.lowerer.mention(name, span);
        Key::Fixed(Name::from(name), span)
    }

    /// `{...props}`, `{name}`, or `{% if a %}required{% endif %}`.
    fn templated_attribute(&mut self, attribute: &Attribute, span: Span, members: &mut Vec<Member>) {
        let unknown = || Expr::new(span, ExprKind::Hole);
        for hole in holes::inside(&self.holes, attribute.name_range.clone()).to_vec() {
            match hole.kind {
                HoleKind::Value(Some(code)) if self.text[code.clone()].starts_with("...") => {
                    members.push(Member::Spread(self.code(code.start + "...".len()..code.end)));
                }
                HoleKind::Value(Some(code)) => {
                    let key = self.attribute_key(self.text[code.clone()].trim(), span);
                    members.push(Member::Value(key, self.code(code)));
                }
                HoleKind::Value(None) => members.push(Member::Spread(unknown())),
                _ => {}
            }
        }
        for name in attribute.name.split(HOLE).map(|part| part.trim_matches('$')).filter(|part| !part.is_empty()) {
            let value = perhaps(self.attribute_value(attribute));
            members.push(Member::Value(self.attribute_key(name, span), value));
        }
    }

    pub(super) fn attribute_value(&mut self, attribute: &Attribute) -> Expr {
        let inside = attribute.value_range.clone();
        let is_quoted = self.text.get(inside.end..).is_some_and(|rest| rest.starts_with(['"', '\'']));
        let whole = match inside.is_empty() {
            true => attribute.name_range.clone(),
            false => inside.start - usize::from(is_quoted)..inside.end + usize::from(is_quoted),
        };
        match holes::inside(&self.holes, inside.clone()) {
            [holes::Hole { range, kind: HoleKind::Value(Some(code)) }] if *range == inside => self.code(code.clone()),
            _ => self.interpolated(&attribute.value, whole, inside, false),
        }
    }

    /// Text with holes in it. Between elements, a hole that prints nothing is left out.
    fn interpolated(&mut self, value: &str, whole: Range<usize>, inside: Range<usize>, is_content: bool) -> Expr {
        let spelling = holes::mask(self.text, inside.clone(), &self.holes, false);
        let mut string = self.lowerer.string(value, whole, (inside.start, &spelling), Escapes::Entity);
        let ExprKind::Template(parts) = &mut string.kind else { return string };
        let holes = holes::inside(&self.holes, inside).to_vec();
        let slots = parts.iter_mut().filter(|part| matches!(part.kind, ExprKind::Hole));
        for (slot, hole) in slots.zip(holes) {
            slot.span = self.lowerer.place(hole.range);
            match hole.kind {
                HoleKind::Value(Some(code)) if self.text[..code.start].ends_with(holes::RAW_HTML) => {
                    let attributes = vec![Member::Value(Key::Fixed("innerHTML".into(), slot.span), self.code(code))];
                    let element = Element { tag: Tag::Fragment, tag_span: slot.span, attributes, children: Vec::new() };
                    slot.kind = ExprKind::Element(element.into());
                }
                HoleKind::Value(Some(code)) => *slot = self.code(code),
                HoleKind::Value(None) if self.prints_text && is_content => {
                    slot.kind = ExprKind::Template([Expr::new(slot.span, ExprKind::Hole)].into())
                }
                HoleKind::Value(None) => {}
                _ if !is_content => {}
                kind => {
                    slot.kind = ExprKind::Null;
                    self.open_blocks += usize::from(kind == HoleKind::Open);
                    self.open_blocks = self.open_blocks.saturating_sub(usize::from(kind == HoleKind::Close));
                }
            }
        }
        if is_content {
            string.kind = ExprKind::Array(std::mem::take(parts).into_iter().map(Into::into).collect());
        }
        string
    }

    fn code(&mut self, range: Range<usize>) -> Expr {
        let placement = self.lowerer.placement.shifted(range.start);
        self.lowerer.embedded_expression(self.text.get(range).unwrap_or_default(), placement)
    }
}

/// What a two-way binding, or a handler of Vue's that is written in place, changes.
fn changed_place<'t>(attribute: &'t Attribute, code: &'t str) -> Option<&'t str> {
    let (name, code) = (attribute.name.as_str(), code.trim_start_matches(['{', ' ']));
    let (place, rest) =
        code.split_at(code.find(|c: char| !c.is_alphanumeric() && !"_$.".contains(c)).unwrap_or(code.len()));
    let is_assigned = rest
        .trim_start()
        .trim_start_matches(['+', '|', '?'])
        .strip_prefix('=')
        .is_some_and(|it| !it.starts_with(['=', '>']));
    match name.strip_prefix("bind:") {
        Some(same) if place.is_empty() => Some(same),
        Some(_) => Some(place),
        None if name.starts_with("v-model") => Some(place),
        None if name.starts_with('@') || name.starts_with("v-on:") => {
            place.strip_suffix(".push").or(is_assigned.then_some(place))
        }
        None => None,
    }
}

/// A value that is there only if the template decides so.
fn perhaps(value: Expr) -> Expr {
    let span = value.span;
    Expr::new(span, ExprKind::Logical(Logical::And, Box::new([Expr::new(span, ExprKind::Hole), value])))
}
