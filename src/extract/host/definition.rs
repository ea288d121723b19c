//! The object that the author wrote, which a wrapper may have rebuilt before the browser gets it.

use crate::eval::{Evaluator, Object, ObjectId, Slot, Value};
use crate::extract::host::Discovery;
use crate::extract::host::reader::ignored_keys;
use crate::model::{Hint, HintSite, Place, Tool};

impl<'a> Discovery<'a> {
    /// Finds the object that the author wrote, and what the project's own wrapper left out of it.
    pub fn compare_with_definition(&self, evaluator: &mut Evaluator<'a>, tool: &mut Tool, given: &Value<'a>) {
        let description = tool.description.known().and_then(|text| text.pieces.first());
        let written = description.and_then(|piece| self.state.borrow().definitions.get(&piece.literal.span).copied());
        let written = written.filter(|&id| {
            let name = evaluator.slot(id, "name", tool.anchor).value;
            name.exact().is_none_or(|name| tool.exact_name().is_some_and(|own| own.contains(&*name)))
        });
        let wrapper = tool.definition;
        if let Some(id) = written {
            tool.definition = evaluator.object(id).span;
        }
        let own = written.or(given.object()).filter(|_| tool.definition.contains(tool.anchor) || written.is_some());
        tool.hint_site = own.and_then(|id| hint_site(evaluator, id));
        let is_rebuilt =
            !wrapper.contains(tool.anchor) && description.is_some_and(|it| !wrapper.contains(it.literal.span));
        let Some(given) = given.object().filter(|_| is_rebuilt) else { return };
        let Object { has_spread, properties, .. } = evaluator.object(given);
        if !has_spread && !properties.contains_key("annotations") {
            (tool.wrapper.hintless_wrapper, tool.hint_site) = (Some(wrapper), None);
        }
        let Some(written) = written.filter(|&id| id != given) else { return };
        let annotations = evaluator.slot(written, "annotations", wrapper).value;
        let is_dropped = |slot: &Slot| match Hint::from_key(slot.key) {
            Some(hint) => tool.hints.get(hint).is_absent() && slot.value.truthiness() == Some(true),
            None => slot.key == "exposedTo" && tool.exposed_to.is_absent(),
        };
        let mut dropped = evaluator.slots(&annotations);
        dropped.push(evaluator.slot(written, "exposedTo", wrapper));
        dropped
            .retain(|slot| is_dropped(slot) && tool.ignored_keys.iter().all(|ignored| ignored.span != slot.key_span));
        tool.ignored_keys.extend(ignored_keys(evaluator, dropped, Place::DroppedBy(wrapper)));
    }
}

fn hint_site(evaluator: &Evaluator, definition: ObjectId) -> Option<HintSite> {
    let Object { properties, span, .. } = evaluator.object(definition);
    let written = |key: &str| properties.get(key).filter(|property| span.contains(property.key_span));
    match properties.contains_key("annotations") {
        true => Some(HintSite::Annotations(written("annotations")?.value_span)),
        false => Some(HintSite::Beside(written("description")?.key_span)),
    }
}
