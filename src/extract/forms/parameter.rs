//! The schema that Chromium gives one control, or one group of radio buttons or checkboxes.

use super::dom::{Content, Dom, Node, NodeId};
use super::schema::FormReader;
use crate::eval::{Part, Presence, Str, Value};
use crate::model::{Entry, Field, Gap, Json, JsonKind, Span, Text, is_valid_pattern};

const DATE_ADVICE: &str = "Dates MUST be provided in 'YYYY-MM-DD' format.";
const MONTH: &str = "[0-9]{4}-(0[1-9]|1[0-2])";
const MINUTE: &str = "([01][0-9]|2[0-3]):[0-5][0-9]";

/// Builds a JSON object whose made-up parts all point at one place.
pub struct Object {
    span: Span,
    entries: Vec<Entry>,
    pub gap: Option<Gap>,
}

impl Object {
    pub fn new(span: Span) -> Self {
        Self { span, entries: Vec::new(), gap: None }
    }

    pub fn put(&mut self, key: &str, kind: JsonKind) {
        let span = if let JsonKind::String(text) = &kind { text.span } else { self.span };
        self.entries.push(Entry { key: key.to_owned(), key_span: self.span, value: Json { span, kind } });
    }

    pub fn put_text(&mut self, key: &str, text: &str) {
        self.put(key, JsonKind::String(Text::computed(text, self.span)));
    }

    fn put_number(&mut self, key: &str, number: Option<f64>) {
        number.into_iter().for_each(|number| self.put(key, JsonKind::Number(number)));
    }

    pub fn finish(self) -> Json {
        Json { span: self.span, kind: JsonKind::Object(self.entries.into_iter().collect(), self.gap) }
    }
}

impl<'a> FormReader<'_, 'a> {
    /// `controls` share a name, and make one parameter.
    pub(super) fn parameter(&mut self, controls: &[NodeId]) -> Json {
        let (dom, first) = (self.dom, &self.dom.nodes[controls[0]]);
        let mut schema = Object::new(first.tag_span);
        let kind = first.kind();
        let is_typed = !first.is_opaque && first.attribute("type").is_none_or(|it| it.value.exact().is_some());
        match kind.as_str() {
            _ if !is_typed => schema.gap = Some(self.run_time_gap(first.tag_span)),
            "checkbox" if controls.len() == 1 && !matches!(first.presence, Presence::Many(_)) => {
                schema.put_text("type", "boolean")
            }
            "checkbox" | "radio" => {
                let choices = controls.iter().map(|&id| {
                    (
                        id,
                        value_of(&dom.nodes[id]).unwrap_or(self.evaluator.arena.text("on", first.tag_span)),
                        self.label_text(id),
                    )
                });
                let choices =
                    choices.map(|(id, value, title)| (id, value, title.filter(|it| !it.parts().is_empty()))).collect();
                self.put_choices(&mut schema, choices, kind == "checkbox", None);
            }
            "select" => {
                let options = dom.descendants(controls[0]).filter(|&id| dom.nodes[id].tag == "option");
                let choices = options.map(|id| (id, option_value(dom, id), Some(dom.text(id, |_| false)))).collect();
                let inside =
                    dom.descendants(controls[0]).filter(|&id| dom.nodes[id].tag != "option").chain([controls[0]]);
                let mut holders = inside.map(|id| &dom.nodes[id]);
                let has_more =
                    holders.any(|it| it.is_opaque || it.content.iter().any(|it| matches!(it, Content::Unknown(_))));
                let more = has_more.then(|| self.run_time_gap(first.tag_span));
                self.put_choices(&mut schema, choices, first.has("multiple") == Some(true), more);
            }
            "number" | "range" => put_number_schema(&mut schema, first, kind == "range"),
            _ => schema.put_text("type", "string"),
        }
        if is_typed {
            put_format(&mut schema, first, &kind);
        }
        let description = match controls {
            [only] => self.own_description(*only),
            _ => self.group_description(controls),
        };
        match self.described(description, kind == "date", first.tag_span) {
            Field::Known(text) => schema.put("description", JsonKind::String(text)),
            Field::Unknown(gap) => schema.put("description", JsonKind::Unknown(gap)),
            // What could not be read may hold a label.
            Field::Absent if self.unread.is_some() || first.more_attributes.is_some() => {
                schema.gap = Some(self.run_time_gap(first.tag_span))
            }
            Field::Absent => {}
        }
        schema.finish()
    }

    fn put_choices(
        &mut self,
        schema: &mut Object,
        choices: Vec<(NodeId, Value<'a>, Option<Str<'a>>)>,
        is_list: bool,
        mut more: Option<Gap>,
    ) {
        let span = schema.span;
        let (mut alternatives, mut values) = (Vec::new(), Vec::new());
        for (id, value, title) in choices {
            let Some(Field::Known(value)) = value.exact().is_some().then(|| self.evaluator.text_of(&value, span))
            else {
                more = Some(self.run_time_gap(self.dom.nodes[id].tag_span));
                continue;
            };
            let mut alternative = Object::new(span);
            alternative.put_text("type", "string");
            alternative.put("const", JsonKind::String(value.clone()));
            if let Some(Field::Known(title)) = title.map(|title| self.evaluator.text_of(&Value::String(title), span)) {
                alternative.put("title", JsonKind::String(title));
            }
            alternatives.push(alternative.finish());
            values.push(Json { span: value.span, kind: JsonKind::String(value) });
        }
        let mut items = Object::new(span);
        let choice = if is_list { &mut items } else { &mut *schema };
        choice.put_text("type", "string");
        choice.put("anyOf", JsonKind::Array(alternatives, more.clone()));
        choice.put("enum", JsonKind::Array(values, more));
        if is_list {
            schema.put_text("type", "array");
            schema.put("items", items.finish().kind);
            schema.put("uniqueItems", JsonKind::Bool(true));
        }
    }

    fn own_description(&self, id: NodeId) -> Option<(Value<'a>, Span)> {
        let node = &self.dom.nodes[id];
        let label = || {
            let text = self.label_text(id)?;
            let span = text.fragments().map(|known| known.piece().span_of(0..known.text.len())).reduce(Span::to);
            Some((Value::String(text), span.unwrap_or(node.tag_span)))
        };
        let candidates = [written(node, "toolparamdescription"), label(), written(node, "aria-description")];
        candidates.into_iter().flatten().find(|(value, _)| value.truthiness() != Some(false))
    }

    /// That of the nearest fieldset in the form which holds the whole group.
    fn group_description(&self, controls: &[NodeId]) -> Option<(Value<'a>, Span)> {
        let dom = self.dom;
        let holds_all = |&id: &NodeId| controls.iter().all(|&control| dom.ancestors(control).any(|it| it == id));
        let inside_form = dom.ancestors(controls[0]).take_while(|&id| id != self.form);
        let fieldset = inside_form.filter(|&id| dom.nodes[id].tag == "fieldset").find(holds_all)?;
        written(&dom.nodes[fieldset], "toolparamdescription").filter(|(value, _)| value.truthiness() != Some(false))
    }

    /// The text of a control's labels, each trimmed, joined by "; ".
    fn label_text(&self, id: NodeId) -> Option<Str<'a>> {
        let mut parts: Vec<Part> = Vec::new();
        for (index, &label) in self.labels.get(&id)?.iter().enumerate() {
            parts.extend((index > 0).then(|| self.evaluator.arena.part("; ", self.dom.nodes[label].tag_span)));
            let text = self.dom.text(label, Node::is_labelable).trimmed(self.dom.arena, is_space);
            parts.extend_from_slice(text.parts());
        }
        Some(self.evaluator.arena.string(parts))
    }

    fn described(&mut self, description: Option<(Value<'a>, Span)>, is_date: bool, control: Span) -> Field<Text> {
        let (value, span) = match (description, is_date) {
            (None, false) => return Field::Absent,
            (None, true) => (self.evaluator.arena.text(DATE_ADVICE, control), control),
            (Some(description), false) => description,
            (Some((value, span)), true) => {
                let advice = self.evaluator.arena.part(&format!(" ({DATE_ADVICE})"), span);
                let own = self.evaluator.string_of(&value, span);
                (Value::String(self.evaluator.arena.string(own.parts().iter().copied().chain([advice]))), span)
            }
        };
        self.evaluator.text_of(&value, span)
    }
}

/// What Chromium trims from names and labels.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2029}' | '\u{202f}')
}

fn written<'a>(node: &Node<'a>, name: &str) -> Option<(Value<'a>, Span)> {
    node.attribute(name).map(|slot| (slot.value, slot.span))
}

fn value_of<'a>(node: &Node<'a>) -> Option<Value<'a>> {
    node.attribute("value").map(|slot| slot.value)
}

fn option_value<'a>(dom: &Dom<'a>, id: NodeId) -> Value<'a> {
    value_of(&dom.nodes[id]).unwrap_or_else(|| {
        let text = dom.text(id, |node| node.tag == "script");
        let collapsed = text.exact().map(|text| text.split_ascii_whitespace().collect::<Vec<_>>().join(" "));
        collapsed.map_or(Value::String(text), |collapsed| dom.arena.text(&collapsed, dom.nodes[id].span))
    })
}

/// A number as HTML writes one: no sign but `-`, no space, and no bare trailing point.
fn number(node: &Node, name: &str) -> Option<f64> {
    let text = node.exact(name)?;
    let is_html = text.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '.')
        && text.ends_with(|c: char| c.is_ascii_digit());
    text.parse().ok().filter(|number: &f64| is_html && number.is_finite())
}

fn put_number_schema(schema: &mut Object, node: &Node, is_range: bool) {
    let (least, most) = (number(node, "min"), number(node, "max"));
    schema.put_text("type", "number");
    if is_range {
        schema.put_number("minimum", Some(least.unwrap_or(0.0)));
        schema.put_number("maximum", Some(most.unwrap_or(100.0).max(least.unwrap_or(0.0))));
    } else {
        schema.put_number("minimum", least);
        schema.put_number("maximum", most);
    }
    let is_any = node.exact("step").is_some_and(|step| step.eq_ignore_ascii_case("any"));
    let step = number(node, "step").filter(|step| *step > 0.0).unwrap_or(1.0);
    let steps_to_base = least.or(number(node, "value")).unwrap_or(0.0) / step;
    let is_multiple = (steps_to_base - steps_to_base.round()).abs() < 1e-9;
    schema.put_number("multipleOf", (is_multiple && (is_range || !is_any)).then_some(step));
}

fn put_format(schema: &mut Object, node: &Node, kind: &str) {
    let seconds = match number(node, "step").filter(|step| *step > 0.0).unwrap_or(60.0) {
        ..1.0 => r"(:[0-5][0-9](\.[0-9]{1,3})?)?",
        ..60.0 => "(:[0-5][0-9])?",
        _ => "",
    };
    let format = match kind {
        "date" => "date".to_owned(),
        "time" => format!("^{MINUTE}{seconds}$"),
        "datetime-local" => format!("^{MONTH}-[0-9]{{2}}T{MINUTE}{seconds}$"),
        "month" => format!("^{MONTH}$"),
        "week" => "^[0-9]{4}-W(0[1-9]|[1-4][0-9]|5[0-3])$".to_owned(),
        "color" => "^#[0-9a-zA-Z]{6}$".to_owned(),
        "range" | "checkbox" | "radio" => return,
        _ => {
            let pattern = node.exact("pattern").filter(|pattern| node.tag == "input" && is_valid_pattern(pattern, "v"));
            return pattern.into_iter().for_each(|pattern| schema.put_text("pattern", &pattern));
        }
    };
    schema.put_text("format", &format);
}
