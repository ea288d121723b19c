//! Scripts that a program holds in a string and hands to the page.

use crate::eval::{Evaluator, Invocation, Kind, Part, Rendered, Slot, Value};
use crate::model::{Literal, Piece, Span, Text};
use crate::syntax::{self, Dialect, Flavour, HOLE, Language};

const SCRIPT: Language = Language::Script(Dialect::JavaScript);
pub const MARKUP: Language = Language::Markup(Flavour::Html);
/// A string that holds none of these is not worth parsing.
pub const MENTIONS: &[&str] = &["modelContext", "toolname"];

/// A string with how the page will read it.
pub type Candidate = (Value, Language);

pub fn in_element(evaluator: &mut Evaluator, element: &Rendered) -> Vec<Candidate> {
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
    if is_script {
        strings.extend(evaluator.children(&element.element).into_iter().map(|child| child.value));
    }
    strings.into_iter().map(|string| (string, if is_script { SCRIPT } else { MARKUP })).collect()
}

pub fn in_assignment(base: &Value, slot: &Slot) -> Option<Candidate> {
    let creates_script = |link: &crate::eval::Unknown| match link.origin() {
        crate::eval::Origin::Call { arguments, .. } => {
            arguments.first().is_some_and(|it| it.value.exact().as_deref() == Some("script"))
        }
        _ => false,
    };
    match slot.key.as_str() {
        "textContent" | "text" | "innerHTML" | "innerText" if creates_script(base.unknown()?) => {
            Some((slot.value.clone(), SCRIPT))
        }
        "innerHTML" | "outerHTML" | "srcdoc" => Some((slot.value.clone(), MARKUP)),
        _ => None,
    }
}

/// Nuxt's `useHead({ script: [...] })`, Astro's `injectScript`, and markup given to the DOM.
pub fn in_call(evaluator: &mut Evaluator, call: &Invocation) -> Vec<Candidate> {
    match call.callee.name() {
        Some("useHead" | "useServerHead") => {
            let scripts = evaluator.get(&call.argument(0).value, "script", call.span);
            let scripts = if matches!(evaluator.kind(&scripts), Some(Kind::Array(_))) {
                evaluator.items(&scripts, call.span)
            } else {
                Vec::new()
            };
            let keys = ["innerHTML", "children", "textContent"];
            scripts
                .iter()
                .flat_map(|script| keys.map(|key| (evaluator.get(&script.value, key, call.span), SCRIPT)))
                .collect()
        }
        Some("injectScript") => vec![(call.argument(1).value, SCRIPT)],
        Some("insertAdjacentHTML") => vec![(call.argument(1).value, MARKUP)],
        _ => Vec::new(),
    }
}

/// The string as a program, if it mentions WebMCP. What the outer program fills in stays unknown.
pub fn parse(value: &Value, language: Language, span: Span) -> Option<syntax::ir::Module> {
    let Value::String(string) = value else { return None };
    string.pieces().any(|piece| MENTIONS.iter().any(|word| piece.as_str().contains(word))).then(|| {
        let pieces = string.parts().iter().map(|part| match part {
            Part::Known(piece) => piece.clone(),
            Part::Hole(hole) => Piece::whole(Literal::computed(HOLE, hole.span())),
        });
        syntax::parse_embedded(&Text::new(pieces.collect(), span, None), language)
    })
}
