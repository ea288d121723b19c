//! Declarative tools: `<form toolname tooldescription>`.

mod dom;
mod parameter;
mod schema;
mod scripted;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::{Evaluator, Invocation, Rendered, Slot, Unknown, Value};
use crate::extract::host::Discovery;
use crate::model::{Fault, FaultKind, Field, Form, Json, Source, Span, Tool};
use dom::{Dom, NodeId};
use schema::FormReader;
use scripted::Scripted;

/// Attribute names that are worth running the code around. JSX may spell them in camel case.
pub const NAMES: &[&str] = &["toolname", "tooldescription", "toolparamdescription", "toolDescription"];
/// A file with a form tool, or with a frame that hands tools to any origin, holds one of these.
pub const MENTIONS: &[&str] =
    &["toolname", "tooldescription", "toolDescription=", "ToolDescription=", "TOOLNAME", OPEN_POLICY];
pub const OPEN_POLICY: &str = "tools *";

#[derive(Default)]
pub struct Forms<'a> {
    /// The latest document that was read, and the forms that were found in it.
    document: Option<(Value<'a>, FxHashSet<Span>)>,
    /// The entry's own markup, in which its scripts look for forms.
    page: Option<(Value<'a>, Span)>,
    scripted: Vec<Scripted<'a>>,
}

impl<'a> Discovery<'a> {
    pub fn read_markup(&self, evaluator: &mut Evaluator<'a>, element: &Rendered<'a>, is_in_markup: bool) {
        self.state.borrow_mut().forms.page.get_or_insert((element.document, element.span));
        let attributes = evaluator.slots(&element.attributes);
        let has = |name: &str| attributes.iter().find(|slot| slot.key.eq_ignore_ascii_case(name));
        if let Some(allow) =
            has("allow").filter(|it| element.name == "iframe" && it.value.exact().is_some_and(|it| is_open_policy(&it)))
        {
            self.state.borrow_mut().run.open_frames.push(allow.span);
        }
        if has("toolname").or(has("tooldescription")).is_none() {
            return;
        }
        // Labels and controls may stand outside the form, so its whole document is read, once.
        let is_read = |page: &Self| {
            let forms = &page.state.borrow().forms;
            forms
                .document
                .as_ref()
                .filter(|(it, _)| it.is_same(&element.document))
                .map(|(_, read)| read.contains(&element.span))
        };
        if is_read(self).is_none() {
            let read = self.read_forms(evaluator, &element.document, element.span);
            self.state.borrow_mut().forms.document = Some((element.document, read));
        }

        if is_read(self) == Some(false) && element.name == "form" && !is_in_markup {
            self.read_forms(evaluator, &element.element, element.span);
        }
    }

    /// Records the tools in a document, and gives the spans of their forms.
    fn read_forms(&self, evaluator: &mut Evaluator<'a>, document: &Value<'a>, span: Span) -> FxHashSet<Span> {
        let dom = Dom::build(evaluator, document, span);
        let is_tool = |node: &dom::Node| {
            node.tag == "form" && node.attribute("toolname").or(node.attribute("tooldescription")).is_some()
        };
        let forms: Vec<NodeId> = (0..dom.nodes.len()).filter(|&id| is_tool(&dom.nodes[id])).collect();
        let relations = Relations::of(&dom);
        forms.iter().for_each(|&form| self.record_node(evaluator, &dom, &relations, form));
        forms.into_iter().map(|id| dom.nodes[id].span).collect()
    }

    fn record_node(&self, evaluator: &mut Evaluator<'a>, dom: &Dom<'a>, relations: &Relations, form: NodeId) {
        let node = &dom.nodes[form];
        let mut reader = FormReader { evaluator, dom, labels: &relations.labels, form, unread: None };
        let (schema, facts) = reader.read(relations.controls.get(&form).map_or(&[], Vec::as_slice));
        let element = FormElement {
            attributes: &node.attributes,
            more: node.more_attributes.as_ref(),
            span: node.span,
            tag: node.tag_span,
        };
        evaluator.as_often_as(&node.presence, |evaluator| self.record_form(evaluator, &element, schema, facts));
    }

    fn record_form(&self, evaluator: &mut Evaluator<'a>, form: &FormElement<'_, 'a>, schema: Json, facts: Form) {
        let mut tool = Tool::new(Source::Form, form.span);
        let name = form.get("toolname").map(|slot| slot.value.present());
        let names = name.as_ref().map_or(&[Value::Undefined][..], Value::options);
        let default_in = name
            .filter(|_| names.len() > 1)
            .and_then(|it| it.as_cause(evaluator.arena, form.tag).explain().uncalled_function());
        let mut text = |key: &str| match (form.get(key), form.more) {
            (Some(slot), _) => evaluator.text_of(&slot.value.present(), slot.span),
            (None, Some(more)) if key != "tooltitle" => Field::Unknown(more.explain()),
            _ => Field::Absent,
        };
        let unnamed = text("toolname");
        (tool.title, tool.description) = (text("tooltitle"), text("tooldescription"));
        tool.input_schema = Field::Known(schema);
        tool.registrations.push(form.tag);
        let autosubmit = form.get("toolautosubmit").map(|slot| (slot.key_span, slot.value.exact().map(Into::into)));
        let can_submit = facts.can_submit || form.more.is_some();
        tool.form = Some(Form { autosubmit, can_submit, ..facts });
        for name in names {
            let mut tool = tool.clone();
            tool.name = form.get("toolname").map_or(unnamed.clone(), |slot| evaluator.text_of(name, slot.span));
            tool.anchor = tool.name.known().map_or(form.tag, crate::extract::host::reader::anchor_of);
            let missing = [("toolname", tool.name.is_absent()), ("tooldescription", tool.description.is_absent())];
            let missing = missing.into_iter().filter(|(_, is_absent)| *is_absent);
            tool.faults =
                missing.map(|(field, _)| Fault { field, span: tool.anchor, kind: FaultKind::Missing }).collect();
            self.record_plain(evaluator, tool, (names.len() == 1).then_some(""), default_in);
        }
    }

    pub fn note_scripted_attribute(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) {
        if call.callee.name() == Some("setAttribute") {
            let mut elements = std::mem::take(&mut self.state.borrow_mut().forms.scripted);
            scripted::note_call(evaluator, call, &mut elements);
            self.state.borrow_mut().forms.scripted = elements;
        }
    }

    pub fn read_scripted_forms(&self, evaluator: &mut Evaluator<'a>) {
        let Forms { page, scripted, .. } = std::mem::take(&mut self.state.borrow_mut().forms);
        let page = page.filter(|_| scripted.iter().any(Scripted::is_form));
        let mut dom =
            page.map(|(document, span)| Dom::build(evaluator, &document, span)).unwrap_or(Dom::empty(evaluator.arena));
        let places: Vec<Option<NodeId>> = scripted.iter().map(|element| element.locate(&dom)).collect();
        for (element, id) in scripted.iter().zip(&places).filter_map(|(element, place)| Some((element, (*place)?))) {
            dom.nodes[id].attributes.extend(element.attributes.iter().copied());
        }
        let relations = Relations::of(&dom);
        for (index, (form, place)) in scripted.iter().zip(places).enumerate().filter(|(_, (it, _))| it.is_form()) {
            // The script may run under any condition, so its forms are never certain to clash.
            evaluator.within(Some(crate::eval::Condition::Open(form.element)), |evaluator| match place {
                Some(id) => self.record_node(evaluator, &dom, &relations, id),
                None => {
                    let (span, schema) =
                        (form.element.span(), scripted::partial_schema(evaluator, form, &scripted[index + 1..]));
                    let element = FormElement {
                        attributes: &form.attributes,
                        more: Some(&form.element),
                        span,
                        tag: form.attributes[0].key_span,
                    };
                    self.record_form(evaluator, &element, schema, Form::default());
                }
            });
        }
    }
}

/// The labels of each control in a document, and the controls of each form.
struct Relations {
    labels: FxHashMap<NodeId, Vec<NodeId>>,
    controls: FxHashMap<NodeId, Vec<NodeId>>,
}

impl Relations {
    fn of(dom: &Dom) -> Self {
        Self { labels: dom.labels(), controls: schema::controls_by_form(dom) }
    }
}

struct FormElement<'f, 'a> {
    attributes: &'f [Slot<'a>],
    more: Option<&'f Unknown<'a>>,
    span: Span,
    tag: Span,
}

impl<'a> FormElement<'_, 'a> {
    fn get(&self, name: &str) -> Option<&Slot<'a>> {
        self.attributes.iter().rfind(|slot| slot.key == name)
    }
}

/// Whether an `allow` attribute gives the `tools` feature to every origin.
fn is_open_policy(policy: &str) -> bool {
    policy
        .split(';')
        .map(str::split_ascii_whitespace)
        .any(|mut words| words.next() == Some("tools") && words.any(|it| it == "*"))
}
