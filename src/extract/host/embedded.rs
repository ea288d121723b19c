//! Scripts that a program holds in a string and hands to the page.

use crate::eval::{Evaluator, Invocation, Kind, ObjectId, Part, Rendered, Slot, Str, Value};
use crate::extract::host::api::REGISTERING;
use crate::model::{Literal, Piece, Span, Text};
use crate::project::Source;
use crate::syntax::{self, Dialect, Flavour, HOLE, Language};

const SCRIPT: Language = Language::Script(Dialect::JavaScript);
const MARKUP: Language = Language::Markup(Flavour::Html);

/// A string with how the page will read it.
pub type Candidate<'a> = (Value<'a>, Language);

/// A string in `source` that holds none of these words is no part of a script or a form that makes a tool.
pub fn telling_words(source: &Source) -> Vec<&'static str> {
    let may_register = REGISTERING.iter().any(|method| source.holds(method));
    let words = ["toolname"].into_iter().chain(may_register.then_some("modelContext"));
    words.filter(|word| source.holds(word)).collect()
}

/// In markup, a script's own text has been parsed already.
pub fn in_element<'a>(evaluator: &mut Evaluator<'a>, element: &Rendered<'a>, is_markup: bool) -> Vec<Candidate<'a>> {
    let span = element.span;
    let tag =
        element.tag.exact().map(|tag| tag.into_owned()).or_else(|| Some(element.tag.unknown()?.package()?.to_owned()));
    let is_script = tag.is_some_and(|tag| tag.to_lowercase().ends_with("script"));
    let kind = evaluator.get(&element.attributes, "type", span);
    if is_script && kind.exact().is_some_and(|kind| kind.contains("json")) {
        return Vec::new();
    }
    let inner = evaluator.get(&element.attributes, "dangerouslySetInnerHTML", span);
    let mut strings = vec![evaluator.get(&inner, "__html", span)];
    strings.extend(["set:html", "innerHTML", "innerhtml"].map(|key| evaluator.get(&element.attributes, key, span)));
    if is_script && !is_markup {
        strings.extend(evaluator.children(&element.element).into_iter().map(|child| child.value));
    }
    strings.into_iter().map(|string| (string, if is_script { SCRIPT } else { MARKUP })).collect()
}

pub fn in_assignment<'a>(base: &Value<'a>, slot: &Slot<'a>) -> Option<Candidate<'a>> {
    let creates_script = |link: &crate::eval::Unknown| match link.origin() {
        crate::eval::Origin::Call { arguments, .. } => {
            arguments.first().is_some_and(|it| it.value.exact().as_deref() == Some("script"))
        }
        _ => false,
    };
    match slot.key {
        "textContent" | "text" | "innerHTML" | "innerText" if creates_script(base.unknown()?) => {
            Some((slot.value, SCRIPT))
        }
        "innerHTML" | "outerHTML" | "srcdoc" => Some((slot.value, MARKUP)),
        _ => None,
    }
}

/// A component's inline `template`, and the scripts in a framework's description of the page's head.
pub fn in_object<'a>(evaluator: &mut Evaluator<'a>, id: ObjectId) -> Vec<Candidate<'a>> {
    let object = evaluator.object(id);
    if let Kind::Array(items) = &object.kind {
        let [tag, _, code] = &items[..] else { return Vec::new() };
        return tag.value.exact().filter(|tag| tag == "script").map(|_| (code.value, SCRIPT)).into_iter().collect();
    }
    let with_language = |key| match key {
        "template" => Some((key, MARKUP)),
        "innerHTML" | "textContent" | "children" => Some((key, SCRIPT)),
        "content" if object.properties.contains_key("tag") => Some((key, SCRIPT)),
        _ => None,
    };
    let (keys, span): (Vec<_>, _) = (object.properties.keys().filter_map(with_language).collect(), object.span);
    keys.into_iter().map(|(key, language)| (evaluator.slot(id, key, span).value, language)).collect()
}

/// Astro's `injectScript`, Lit's `html`, and text that is given to the DOM or sent to the browser.
pub fn in_call<'a>(evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Vec<Candidate<'a>> {
    match call.callee.name() {
        Some("injectScript") => vec![(call.argument(1).value, SCRIPT)],
        Some("eval" | "Function" | "setTimeout") => call.arguments.iter().map(|it| (it.value, SCRIPT)).collect(),
        Some("insertAdjacentHTML") => vec![(call.argument(1).value, MARKUP)],
        Some("html") if let Some(markup) = evaluator.untagged_template(call.arguments, call.span) => {
            vec![(markup, MARKUP)]
        }
        Some("html" | "append" | "setHTMLUnsafe" | "createContextualFragment") => {
            vec![(call.argument(0).value, MARKUP)]
        }
        Some("send" | "Response") if let Value::String(body) = call.argument(0).value => {
            let language = if body.with_holes_as("").trim_start().starts_with('<') { MARKUP } else { SCRIPT };
            vec![(Value::String(body), language)]
        }
        Some("write") if call.callee.path() == "document.write" => vec![(call.argument(0).value, MARKUP)],
        _ => Vec::new(),
    }
}

pub fn makes_tools(string: &Str, language: Language) -> bool {
    let holds = |words: &[&str]| string.fragments().any(|known| words.iter().any(|word| known.text.contains(word)));
    holds(&["toolname"]) && language == MARKUP || holds(&["modelContext"]) && holds(REGISTERING)
}

/// Whether a text has a call that registers, or a form that is a tool. Prose about them does not count.
pub fn is_code(text: &str) -> bool {
    text.contains("<form") && text.contains("toolname=")
        || text.contains("modelContext")
            && REGISTERING.iter().any(|method| text.split(method).skip(1).any(opens_arguments))
}

fn opens_arguments(after_method: &str) -> bool {
    let arguments = after_method.trim_start().strip_prefix('(');
    arguments.is_some_and(|it| !it.trim_start().starts_with([')', '.', '…']))
}

pub fn holds_script(value: &Value) -> bool {
    let mentions = |string: &Str| makes_tools(string, MARKUP);
    value
        .options()
        .iter()
        .any(|it| matches!(it, Value::String(string) if mentions(string) && is_code(&string.with_holes_as(HOLE))))
}

/// The strings with code that an element is given, which are samples unless they are also run.
pub fn shown_in<'a>(evaluator: &mut Evaluator<'a>, element: &Rendered<'a>) -> Vec<Span> {
    let mut values: Vec<Value> = evaluator.slots(&element.attributes).iter().map(|it| it.value).collect();
    values.extend(evaluator.children(&element.element).iter().map(|it| it.value));
    let strings = values.iter().filter(|it| holds_script(it)).flat_map(Value::options);
    strings
        .flat_map(|it| {
            if let Value::String(text) = it { text.fragments().map(|it| it.span()).collect() } else { Vec::new() }
        })
        .collect()
}

/// Whether a call is one of those that make a code sample readable.
pub fn only_shows(call: &Invocation) -> bool {
    let names = call.callee.chain().filter_map(|it| it.name()).chain(call.callee.package());
    let mut words = names.flat_map(crate::model::words_of);
    words.any(|word| {
        matches!(word.as_str(), "highlight" | "hljs" | "prism" | "shiki" | "marked" | "markdown" | "copy" | "clipboard")
    })
}

/// The string as a program. What the outer program fills in stays unknown.
pub fn parse(string: &Str, language: Language, span: Span) -> syntax::ir::Module {
    let pieces = string.parts().iter().map(|part| match part {
        Part::Known(known) => known.piece(),
        Part::Hole(hole) => Piece::whole(Literal::computed(HOLE, hole.span())),
    });
    syntax::parse_embedded(&Text::new(pieces.collect(), span, None), language)
}
