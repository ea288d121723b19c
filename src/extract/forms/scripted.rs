//! Forms that a script turns into tools with `setAttribute`.

use super::dom::{self, Dom, NodeId};
use super::parameter::Object;
use crate::eval::{Evaluator, Invocation, Origin, Slot, Unknown};
use crate::model::{Entry, Field, Gap, Json, JsonKind};

/// An element that the script got from the page, with the tool attributes that it set.
pub struct Scripted<'a> {
    pub element: Unknown<'a>,
    pub attributes: Vec<Slot<'a>>,
}

pub fn note_call<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Invocation<'_, 'a>,
    elements: &mut Vec<Scripted<'a>>,
) -> Option<()> {
    let (receiver, "setAttribute") = call.callee.member()? else { return None };
    let (name, value) = (call.argument(0), call.argument(1));
    let key = name.value.exact().filter(|key| key.to_ascii_lowercase().starts_with("tool"))?;
    let slot = Slot { key: evaluator.arena.keep_text(key), key_span: name.span, value: value.value, span: value.span };
    let (slot, element) = (dom::attribute(evaluator, slot)?, receiver.options().iter().find_map(|it| it.unknown())?);
    // The same place in the code sets up one form after another.
    let is_open = |it: &&mut Scripted| {
        is_same_element(&it.element, element) && it.attributes.iter().all(|old| old.key != slot.key)
    };
    match elements.iter_mut().rev().take(64).find(is_open) {
        Some(known) => known.attributes.push(slot),
        None => elements.push(Scripted { element: *element, attributes: vec![slot] }),
    }
    Some(())
}

fn is_same_element<'a>(a: &Unknown<'a>, b: &Unknown<'a>) -> bool {
    a.is_same(b)
        || a.path() == b.path() && selector(a) == selector(b) && (a.member().is_some() || selector(a).is_some())
}

/// The argument of the `querySelector` that found the element, or `#id` for `getElementById`.
fn selector(element: &Unknown) -> Option<String> {
    let Origin::Call { arguments, .. } = element.origin() else { return None };
    let argument = arguments.first()?.value.exact()?;
    match element.parent()?.name()? {
        "getElementById" => Some(format!("#{argument}")),
        "querySelector" => Some(argument.into_owned()),
        _ => None,
    }
}

/// The value in a selector's `[name="…"]`, or the member in `form.elements.name`.
fn control_name(element: &Unknown) -> Option<String> {
    match selector(element) {
        Some(selector) => {
            Some(selector.rsplit_once("[name=")?.1.trim_end_matches(']').trim_matches(['"', '\'']).to_owned())
        }
        None => element.member().map(|(_, name)| name.to_owned()),
    }
}

impl<'a> Scripted<'a> {
    pub fn is_form(&self) -> bool {
        self.attributes.iter().any(|slot| slot.key == "toolname")
    }

    /// The node that the script means, where its selector is simple enough to tell.
    pub fn locate(&self, dom: &Dom<'a>) -> Option<NodeId> {
        let only = |matches: &dyn Fn(&dom::Node) -> bool| {
            let mut found = (0..dom.nodes.len()).filter(|&id| matches(&dom.nodes[id]));
            found.next().filter(|_| found.next().is_none())
        };
        let selector = selector(&self.element).unwrap_or_default();
        match (selector.rsplit_once('#'), control_name(&self.element)) {
            _ if selector == "form" => only(&|node| node.tag == "form"),
            (Some((_, id)), _) if let Some(node) = dom.by_id(0, id) => Some(node),
            (_, Some(name)) => only(&|node| node.exact("name").as_ref() == Some(&name)),
            _ => None,
        }
    }
}

/// The schema of a form whose markup was not found: only what the script says of its controls.
pub fn partial_schema<'a>(evaluator: &mut Evaluator<'a>, form: &Scripted<'a>, later: &[Scripted<'a>]) -> Json {
    let span = form.element.span();
    let gap = Gap::new("is in a form that the script finds while it runs", span);
    let controls = later.iter().take_while(|element| !element.is_form()).filter_map(|control| {
        let description = control.attributes.iter().find(|slot| slot.key == "toolparamdescription")?;
        let Field::Known(text) = evaluator.text_of(&description.value, description.span) else { return None };
        let mut schema = Object::new(control.element.span());
        schema.put("description", JsonKind::String(text));
        schema.gap = Some(gap.clone());
        let key = control_name(&control.element)
            .or_else(|| Some(selector(&control.element)?.rsplit('#').next()?.to_owned()))?;
        Some(Entry { key, key_span: control.element.span(), value: schema.finish() })
    });
    let properties = JsonKind::Object(controls.collect(), Some(gap));
    let mut schema = Object::new(span);
    schema.put_text("type", "object");
    schema.put("properties", properties);
    schema.finish()
}
