//! Builds the element tree, with as much of the HTML parser's error recovery as decides what a form contains.

use std::ops::Range;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Emitter, ForwardingEmitter, Span, State, Tokenizer};

use crate::syntax::Flavour;

/// Chromium's parser attaches deeper elements to their ancestor too.
const DEEPEST: usize = 512;
const VOID: &[&str] =
    &["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"];
/// An end tag does not close an element that is outside one of these.
const BOUNDARIES: &[&str] = &["template", "table", "td", "th", "caption", "object", "select"];
const BLOCKS: &[&str] = &[
    "div", "p", "form", "fieldset", "section", "article", "main", "nav", "aside", "header", "footer", "ul", "ol", "li",
    "table", "details", "dialog", "h1", "h2", "h3", "h4", "h5", "h6",
];

#[derive(Debug)]
pub enum Node {
    Element(Element),
    Text(String, Range<usize>),
}

#[derive(Debug, Default)]
pub struct Element {
    /// In lower case, unless it is a framework's component.
    pub name: String,
    pub range: Range<usize>,
    pub attributes: Vec<Attribute>,
    pub children: Vec<Node>,
    /// A form whose end tag came while one of its children was open.
    is_ended: bool,
}

#[derive(Debug)]
pub struct Attribute {
    pub name: String,
    pub name_range: Range<usize>,
    pub value: String,
    pub value_range: Range<usize>,
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }
}

enum Token {
    Open(String),
    Name(String),
    Value(String),
    Close { self_closing: bool },
    End(String),
    Text(String),
    Comment,
}

/// Spares the tokenizer its check of each byte, whose errors a browser ignores.
struct Lenient<E>(E);

impl<E: Emitter> ForwardingEmitter for Lenient<E> {
    type Token = E::Token;

    fn inner(&mut self) -> &mut impl Emitter<Token = Self::Token> {
        &mut self.0
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }
}

pub fn parse(text: &str, flavour: Flavour, mut on_comment: impl FnMut(Range<usize>)) -> Element {
    let mut tokens = Tokenizer::new_with_emitter(text, Lenient(CallbackEmitter::new(token)));
    let mut builder = Builder { open: vec![Element::default()], is_browser: matches!(flavour, Flavour::Html) };
    // The tokenizer's spans for text are wrong inside scripts, so text is taken to fill the gaps between tags.
    let (mut tag, mut content, mut content_start) = (None, None, 0);
    while let Some(Ok((token, range))) = tokens.next() {
        let content_end = match token {
            Token::Open(_) | Token::Comment => Some(range.start),
            Token::End(_) => text.get(..range.end).and_then(|before| before.rfind("</")),
            _ => None,
        };
        if let Some((end, value)) = content_end.and_then(|end| Some((end, content.take()?))) {
            builder.append(Node::Text(value, content_start..end.max(content_start)));
        }
        if matches!(token, Token::Close { .. } | Token::End(_) | Token::Comment) {
            content_start = range.end;
        }
        match token {
            Token::Open(name) => {
                let written = text.get(range.start + 1..range.start + 1 + name.len()).unwrap_or(&name);
                let name = if builder.is_browser { name.clone() } else { written.to_owned() };
                tag = Some(Element { name, range, ..Element::default() });
            }
            Token::Name(name) => {
                if let Some(tag) = &mut tag {
                    let value_range = range.end..range.end;
                    tag.attributes.push(Attribute { name, name_range: range, value: String::new(), value_range });
                }
            }
            Token::Value(value) => {
                if let Some(attribute) = tag.as_mut().and_then(|tag| tag.attributes.last_mut()) {
                    (attribute.value, attribute.value_range) = (value, range);
                }
            }
            Token::Close { self_closing } => {
                let Some(mut element) = tag.take() else { continue };
                element.range.end = range.end;
                if let Some(state) = builder.start(element, self_closing) {
                    tokens.set_state(state);
                }
            }
            Token::End(name) => builder.end(&name, range.end),
            Token::Text(value) => content.get_or_insert_with(String::new).push_str(&value),
            Token::Comment => on_comment(range),
        }
    }
    content.into_iter().for_each(|value| builder.append(Node::Text(value, content_start.min(text.len())..text.len())));
    builder.close_down_to(1, text.len());
    Element { range: 0..text.len(), ..builder.open.swap_remove(0) }
}

fn token(event: CallbackEvent<'_>, span: Span<usize>) -> Option<(Token, Range<usize>)> {
    let text = |bytes| encoding_rs::UTF_8.decode_without_bom_handling(bytes).0.into_owned();
    let token = match event {
        CallbackEvent::OpenStartTag { name } => Token::Open(text(name)),
        CallbackEvent::AttributeName { name } => Token::Name(text(name)),
        CallbackEvent::AttributeValue { value } => Token::Value(text(value)),
        CallbackEvent::CloseStartTag { self_closing } => Token::Close { self_closing },
        CallbackEvent::EndTag { name } => Token::End(text(name)),
        CallbackEvent::String { value } => Token::Text(text(value)),
        CallbackEvent::Error(_) => return None,
        _ => Token::Comment,
    };
    Some((token, span.start..span.end))
}

struct Builder {
    open: Vec<Element>,
    /// False for component files, whose compilers honour `/>` and letter case.
    is_browser: bool,
}

impl Builder {
    /// Returns the state in which the tokenizer must read the element's content.
    fn start(&mut self, element: Element, self_closing: bool) -> Option<State> {
        let at = element.range.start;
        match element.name.as_str() {
            "form" if self.find("form", &["template"]).is_some_and(|form| !self.open[form].is_ended) => return None,
            "select" if self.close("select", BOUNDARIES, at) => return None,
            "input" => _ = self.close("select", BOUNDARIES, at),
            "option" => _ = self.close("option", BOUNDARIES, at),
            "optgroup" => _ = (self.close("option", BOUNDARIES, at), self.close("optgroup", BOUNDARIES, at)),
            "button" => _ = self.close("button", BOUNDARIES, at),
            "li" => _ = self.close("li", &["ul", "ol", "menu", "table", "fieldset"], at),
            "td" | "th" => _ = (self.close("td", &["table"], at), self.close("th", &["table"], at)),
            "tr" => _ = self.close("tr", &["table"], at),
            _ => {}
        }
        if BLOCKS.contains(&element.name.as_str()) && self.is_browser {
            self.close("p", BOUNDARIES, at);
        }
        let is_foreign = || self.open.iter().any(|open| matches!(open.name.as_str(), "svg" | "math"));
        let closes_itself = self_closing && (!self.is_browser || is_foreign() || element.name == "svg");
        if closes_itself || VOID.contains(&element.name.as_str()) || self.open.len() > DEEPEST {
            self.append(Node::Element(element));
            return None;
        }
        let is_raw = element.name == "noframes";
        let state = if is_raw { Some(State::RawText) } else { html5gum::naive_next_state(element.name.as_bytes()) };
        self.open.push(element);
        state
    }

    fn end(&mut self, name: &str, at: usize) {
        match name {
            "body" | "html" => {}
            "form" => {
                if let Some(form) = self.find("form", &["template"]) {
                    self.open[form].is_ended = true;
                    while matches!(self.top().name.as_str(), "p" | "li" | "option" | "optgroup") {
                        self.close_down_to(self.open.len() - 1, at);
                    }
                }
            }
            "template" => _ = self.close(name, &[], at),
            "table" | "tr" | "tbody" => _ = self.close(name, &["table", "template"], at),
            _ => _ = self.close(name, BOUNDARIES, at),
        }
        while self.top().is_ended {
            self.close_down_to(self.open.len() - 1, at);
        }
    }

    fn find(&self, name: &str, boundaries: &[&str]) -> Option<usize> {
        let is_it = |open: &Element| open.name.eq_ignore_ascii_case(name);
        let index = self.open.iter().rposition(|open| is_it(open) || boundaries.contains(&open.name.as_str()))?;
        is_it(&self.open[index]).then_some(index)
    }

    /// Closes the nearest open element of this name. A form that has not ended stays open, because the browser goes
    /// on giving it the controls that follow.
    fn close(&mut self, name: &str, boundaries: &[&str], at: usize) -> bool {
        let Some(index) = self.find(name, boundaries) else { return false };
        let form = self.open[index..].iter().rposition(|open| open.name == "form" && !open.is_ended);
        self.close_down_to(form.filter(|_| name != "template").map_or(index, |form| index + form + 1), at);
        true
    }

    fn close_down_to(&mut self, depth: usize, at: usize) {
        while self.open.len() > depth
            && let Some(mut element) = self.open.pop()
        {
            element.range.end = element.range.end.max(at);
            self.append(Node::Element(element));
        }
    }

    fn append(&mut self, node: Node) {
        self.top().children.push(node);
    }

    fn top(&mut self) -> &mut Element {
        self.open.last_mut().expect("the root is never closed")
    }
}
