//! The functions of UI frameworks that tools pass through on their way to the browser.

use crate::eval::{Evaluator, Invocation, Item, Kind, Object, ObjectId, Origin, Reason, Rendered, Slot, Value};
use crate::model::Span;

/// Keys that no program can spell: they mark a Vue ref, and hold a React context's value and an Angular token's factory.
const FACTORY: &str = "*factory";
const REF: &str = "*ref";
const PROVIDED: &str = "*provided";

/// Frameworks also make these functions globals, so they are matched by name from any package.
pub fn call<'a>(evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
    let name = call.callee.name()?;
    let is_imported = call.callee.chain().take(3).any(|link| matches!(link.origin(), Origin::Package(_)));
    let is_global = call.callee.global().is_some() || call.callee.parent().and_then(|it| it.global()) == Some("React");
    if !is_imported && !is_global && !name.starts_with("runOutside") && name != "by" {
        return None;
    }
    let (first, span) = (call.argument(0), call.span);
    let run =
        |evaluator: &mut Evaluator<'a>, function: &Value<'a>| evaluator.call(function, &Value::Undefined, &[], span);
    Some(match name {
        "useMemo" | "untrack" | "untracked" | "runOutsideAngular" | "by" => run(evaluator, &first.value),
        "runInInjectionContext" => run(evaluator, &call.argument(1).value),
        "useCallback" | "useEffectEvent" | "memo" | "forwardRef" | "observer" | "reactive" | "readonly" | "markRaw"
        | "toRaw" | "$derived" | "$bindable" | "$" => (name != "$" || is_imported).then_some(first.value)?,
        "useRef" => evaluator.record([Slot::new("current", first.value, first.span)], span),
        "useEffect" | "useLayoutEffect" | "onMounted" | "onMount" | "onBeforeMount" | "afterNextRender" | "$effect" => {
            if evaluator.is_worth_calling(&first.value) {
                evaluator.defer(first.value, None);
            }
            Value::Undefined
        }
        // Without its setter, state never changes.
        "useState" if (is_imported || call.callee.parent().is_some()) && evaluator.keeps_only_first_of(span) => {
            let initial = if evaluator.is_callable(&first.value) { run(evaluator, &first.value) } else { first.value };
            evaluator.array_of([initial], span)
        }
        "useState" if is_imported || call.callee.parent().is_some() => {
            let initial =
                if evaluator.is_worth_calling(&first.value) { run(evaluator, &first.value) } else { first.value };
            let is_kept = evaluator.expectation(&initial).is_some()
                || evaluator.kind(&initial).is_some_and(|it| !it.is_callable());
            let later = evaluator.arena.opaque(Reason::Changes, span);
            let state = if is_kept { evaluator.arena.union([initial, later], None) } else { later };
            let setter = evaluator.get(&call.result(), "1", span);
            evaluator.array_of([state, setter], span)
        }
        "ref" | "shallowRef" => reference(evaluator, first.value, span),
        "computed" if call.callee.package().is_none_or(|package| !package.starts_with("@angular")) => {
            let getter = evaluator.is_callable(&first.value).then_some(first.value)?;
            let reference = reference(evaluator, Value::Undefined, span);
            evaluator.define_getter(reference.object()?, Slot::new("value", getter, span));
            reference
        }
        "withDefaults" => {
            let props = evaluator.allocate(Kind::Plain, span);
            call.arguments.iter().rev().for_each(|source| evaluator.copy_properties(props, &source.value, span));
            Value::Object(props)
        }
        "unref" | "toValue" => unwrapped(evaluator, &first.value, span),
        "InjectionToken" if call.is_new => {
            let factory = evaluator.get(&call.argument(1).value, "factory", span);
            evaluator.is_callable(&factory).then(|| evaluator.record([Slot::new(FACTORY, factory, span)], span))?
        }
        "inject" if first.value.object().is_some_and(|id| evaluator.object(id).properties.contains_key(FACTORY)) => {
            let factory = evaluator.get(&first.value, FACTORY, span);
            run(evaluator, &factory)
        }
        "inject" => evaluator.is_worth_calling(&first.value).then(|| evaluator.instance(&first.value))??,
        "createContext" => {
            let context = evaluator.record([Slot::new(PROVIDED, Value::Undefined, span)], span);
            evaluator.define(context.object()?, Slot::new("Provider", context, span));
            context
        }
        "useContext" | "use" => provided(evaluator, &first.value, span)?,
        "lazy" | "dynamic" | "defineAsyncComponent" if evaluator.is_worth_calling(&first.value) => {
            let loaded = run(evaluator, &first.value);
            if evaluator.is_callable(&loaded) { loaded } else { evaluator.get(&loaded, "default", span) }
        }
        _ => return None,
    })
}

fn reference<'a>(evaluator: &mut Evaluator<'a>, value: Value<'a>, span: Span) -> Value<'a> {
    evaluator.record([Slot::new(REF, Value::True, span), Slot::new("value", value, span)], span)
}

/// The value of a Vue ref or of a getter function, or else the value itself.
pub fn unwrapped<'a>(evaluator: &mut Evaluator<'a>, value: &Value<'a>, span: Span) -> Value<'a> {
    match evaluator.kind(value) {
        Some(Kind::Function(..)) => evaluator.call(value, &Value::Undefined, &[], span),
        _ => unref(evaluator, value, span),
    }
}

pub fn unref<'a>(evaluator: &mut Evaluator<'a>, value: &Value<'a>, span: Span) -> Value<'a> {
    let is_ref = value.object().is_some_and(|id| evaluator.object(id).properties.contains_key(REF));
    if is_ref { evaluator.get(value, "value", span) } else { *value }
}

/// A copy of a tool with the refs and getters that VueUse accepts replaced by their values.
pub fn with_plain_fields<'a>(evaluator: &mut Evaluator<'a>, tool: &Item<'a>) -> Item<'a> {
    let Some(id) = tool.value.object() else { return *tool };
    let copy = evaluator.allocate(Kind::Plain, evaluator.object(id).span);
    evaluator.copy_properties(copy, &tool.value, tool.span);
    for key in ["name", "description", "inputSchema", "annotations"] {
        let slot = evaluator.slot(id, key, tool.span);
        let value = unwrapped(evaluator, &slot.value, slot.span);
        // A key that is not written has no place, so a fix must not take it for one that is.
        if evaluator.object(id).properties.contains_key(key) {
            evaluator.define(copy, Slot { value, ..slot });
        }
    }
    tool.with(Value::Object(copy))
}

/// Vue's options API puts a component's `methods` and `data` on its `this`.
pub fn join_vue_options(evaluator: &mut Evaluator, id: ObjectId) {
    let Object { properties, span, .. } = evaluator.object(id);
    if !properties.keys().any(|key| matches!(key, "created" | "beforeMount" | "mounted")) {
        return;
    }
    let span = *span;
    let (methods, data) = (evaluator.slot(id, "methods", span).value, evaluator.slot(id, "data", span).value);
    let data = unwrapped(evaluator, &data, span);
    [methods, data]
        .iter()
        .filter(|it| it.object().is_some())
        .for_each(|part| evaluator.copy_properties(id, part, span));
}

/// What a component that the project defines returns. A class is rendered as React does it.
pub fn render<'a>(evaluator: &mut Evaluator<'a>, rendered: &Rendered<'a>) -> Value<'a> {
    let (children, span) = (evaluator.children(&rendered.element), rendered.span);
    if !children.is_empty() {
        let children = if let [only] = &children[..] { only.value } else { evaluator.array(children, span) };
        evaluator.set(&rendered.attributes, Slot::new("children", children, span));
    }
    let props = [Item::one(rendered.attributes, span)];
    let Some(id) = rendered.tag.object().filter(|_| matches!(evaluator.kind(&rendered.tag), Some(Kind::Class { .. })))
    else {
        return evaluator.call(&rendered.tag, &Value::Undefined, &props, span);
    };
    let instance = evaluator.construct(id, &props, span);
    evaluator.set(&instance, Slot::new("props", rendered.attributes, span));
    evaluator.call_method(&instance, "render", &[], span)
}

/// `<Context.Provider value={...}>`.
pub fn provide<'a>(evaluator: &mut Evaluator<'a>, element: &Rendered<'a>) {
    if let Some(context) = element.tag.object().filter(|&id| evaluator.object(id).properties.contains_key(PROVIDED)) {
        let value = evaluator.get(&element.attributes, "value", element.span);
        evaluator.define(context, Slot::new(PROVIDED, value, element.span));
    }
}

fn provided<'a>(evaluator: &mut Evaluator<'a>, context: &Value<'a>, span: Span) -> Option<Value<'a>> {
    let id = context.object().filter(|&id| evaluator.object(id).properties.contains_key(PROVIDED))?;
    if evaluator.get(context, PROVIDED, span).is_nullish() && !evaluator.is_probing() {
        evaluator.enter_makers_of(id);
    }
    Some(evaluator.get(context, PROVIDED, span).present()).filter(|value| !value.is_nullish())
}
