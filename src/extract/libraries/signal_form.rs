//! Angular's signal forms, which make a tool of their model.

use crate::eval::{Evaluator, Invocation, Item, Kind, Origin, Slot, Unknown, Value};
use crate::extract::libraries::frameworks;
use crate::model::Span;

/// Angular infers the schema from the model's value.
pub fn tool<'a>(evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Item<'a>> {
    let options = call.arguments.last()?.value.object()?;
    let given = evaluator.slot(options, "experimentalWebMcpTool", call.span);
    let tool = evaluator.allocate(Kind::Plain, given.span);
    evaluator.copy_properties(tool, Some(&given.value).filter(|value| !value.is_nullish())?, given.span);
    let model = match call.argument(0).value.unknown().map(Unknown::origin) {
        Some(Origin::Call { arguments, .. }) => {
            arguments.first().map(|it| frameworks::unwrapped(evaluator, &it.value, it.span))
        }
        _ => None,
    };
    let schema = inferred_schema(evaluator, &model.unwrap_or_else(|| call.argument(0).value), given.span, 0);
    evaluator.define(tool, Slot::new("inputSchema", schema, given.span));
    Some(Item::one(Value::Object(tool), given.span))
}

fn inferred_schema<'a>(evaluator: &mut Evaluator<'a>, value: &Value<'a>, span: Span, depth: usize) -> Value<'a> {
    let Some(kind) = evaluator.type_of(value).filter(|kind| depth < 8 && !matches!(*kind, "function" | "undefined"))
    else {
        return evaluator.arena.derived([*value], span);
    };
    let inner = match evaluator.kind(value).cloned() {
        Some(Kind::Array(items)) => {
            let item =
                items.first().map_or(Value::Undefined, |it| inferred_schema(evaluator, &it.value, span, depth + 1));
            vec![Slot::new("type", evaluator.arena.text("array", span), span), Slot::new("items", item, span)]
        }
        Some(_) => {
            let slots = evaluator.slots(value).into_iter();
            let slots: Vec<Slot> =
                slots.map(|it| Slot { value: inferred_schema(evaluator, &it.value, span, depth + 1), ..it }).collect();
            vec![
                Slot::new("type", evaluator.arena.text(kind, span), span),
                Slot::new("properties", evaluator.record(slots, span), span),
            ]
        }
        None => vec![Slot::new("type", evaluator.arena.text(kind, span), span)],
    };
    evaluator.record(inner, span)
}
