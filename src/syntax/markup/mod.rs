//! HTML, component files and server templates, lowered to their scripts followed by one element.
//! A component file becomes a function from its props to that element.

mod elements;
mod holes;
mod tree;

use std::borrow::Cow;
use std::ops::Range;

use super::ir::{DeclarationKind, Expr, ExprKind, ImportKind, Key, Member, Pattern, Stmt};
use super::script::{Lowerer, Placement};
use super::{Dialect, Flavour};
use crate::model::Obstacle;
use holes::Hole;
use tree::{Element, Node};

struct Document<'p> {
    lowerer: &'p mut Lowerer,
    text: &'p str,
    holes: Vec<Hole>,
    flavour: Flavour,
    is_php: bool,
    /// A hole between elements cannot print further elements.
    prints_text: bool,
    statements: Vec<Stmt>,
    /// The part of a component file that runs once, and not for each instance.
    shared: &'p mut Vec<Stmt>,
    /// How many of the template's conditions and loops are open.
    open_blocks: usize,
}

pub fn lower(lowerer: &mut Lowerer, text: &str, placement: Placement, flavour: Flavour) -> Vec<Stmt> {
    lowerer.placed(placement, |lowerer| {
        let (prints_text, flavour) =
            (flavour == Flavour::Angular, if flavour == Flavour::Angular { Flavour::Html } else { flavour });
        let matter = front_matter(text).filter(|_| flavour == Flavour::Astro);
        let markup = matter.as_ref().map_or(Cow::from(text), |code| blank_until(text, code.end + "---".len()).into());
        let holes = holes::find(&markup, flavour);
        lowerer.has_holes |= !holes.is_empty();
        holes::comments(text, &holes).into_iter().for_each(|range| lowerer.comment(range));
        let root = tree::parse(&holes::mask(&markup, 0..text.len(), &holes, false), flavour, |it| lowerer.comment(it));
        let (mut shared, span) = (Vec::new(), lowerer.place(0..text.len()));
        let body = |lowerer: &mut Lowerer| {
            let mut page = Document {
                lowerer,
                text,
                holes,
                flavour,
                prints_text,
                is_php: text.contains("<?php"),
                statements: Vec::new(),
                shared: &mut shared,
                open_blocks: 0,
            };
            if let Some(code) = matter {
                page.statements = page.script_content(code, Dialect::TypeScript);
            }
            for range in holes::untagged_scripts(text) {
                page.untagged_script(range);
            }
            let document = page.element(&root);
            page.statements.push(Stmt::Return(document));
            page.statements
        };
        if matches!(flavour, Flavour::Html | Flavour::Razor) {
            return body(lowerer);
        }
        let component = lowerer.component(span, body);
        shared.push(component);
        shared
    })
}

/// A script file. Site generators also run these through their templates, which is tried when one does not parse.
pub fn lower_script_file(lowerer: &mut Lowerer, text: &str, dialect: Dialect) -> Vec<Stmt> {
    let placement = lowerer.placement.clone();
    if let Some(statements) = lowerer.script_without_errors(text, placement.clone(), dialect) {
        return statements;
    }
    let code = blank_until(text, front_matter(text).map_or(0, |matter| matter.end + "---".len()));
    let holes = holes::find(&code, Flavour::Html);
    lowerer.has_holes = true;
    holes::comments(&code, &holes).into_iter().for_each(|range| lowerer.comment(range));
    templated_script(lowerer, &code, 0..code.len(), &holes, dialect)
        .unwrap_or_else(|| lowerer.script(text, placement, dialect))
}

fn templated_script(
    lowerer: &mut Lowerer,
    text: &str,
    range: Range<usize>,
    holes: &[Hole],
    dialect: Dialect,
) -> Option<Vec<Stmt>> {
    let placement = lowerer.placement.shifted(range.start);
    let holes = holes::inside(holes, range.clone());
    let mut attempt = |holes: &[Hole]| {
        lowerer.script_without_errors(&holes::mask(text, range.clone(), holes, true), placement.clone(), dialect)
    };
    attempt(holes).or_else(|| attempt(&holes::without_else_branches(holes))).or_else(|| attempt(&[]))
}

/// The text between the `---` lines that open a file.
fn front_matter(text: &str) -> Option<Range<usize>> {
    let start = text.len() - text.trim_start().strip_prefix("---")?.len();
    Some(start..start + text[start..].find("\n---")? + 1)
}

fn blank_until(text: &str, end: usize) -> String {
    " ".repeat(end) + &text[end..]
}

pub fn decode_entities(text: &str) -> Cow<'_, str> {
    if !text.contains('&') {
        return text.into();
    }
    let mut tokens = html5gum::Tokenizer::new(text);
    tokens.set_state(html5gum::State::RcData);
    let strings = tokens.flatten().filter_map(|token| match token {
        html5gum::Token::String(string) => Some(String::from_utf8_lossy(&string.value).into_owned()),
        _ => None,
    });
    strings.collect()
}

impl Document<'_> {
    fn script(&mut self, element: &Element) {
        let value_of = |name| element.attribute(name).map(|attribute| attribute.value.trim().to_ascii_lowercase());
        let kind = value_of("type").unwrap_or_default();
        let is_code = kind.is_empty() || ["module", "script", "babel", "jsx"].iter().any(|it| kind.ends_with(it));
        if let ("importmap", Some(Node::Text(_, range))) = (kind.as_str(), element.children.first()) {
            let map: serde_json::Value =
                serde_json::from_str(self.text.get(range.clone()).unwrap_or_default()).unwrap_or_default();
            let entries = map["imports"].as_object().into_iter().flatten();
            self.lowerer
                .import_map
                .extend(entries.filter_map(|(key, address)| Some((key.clone(), address.as_str()?.to_owned()))));
        }
        if !is_code {
            return;
        }
        if let Some(source) = element.attribute("src") {
            // Kept as written: the file's name is often inside a template helper.
            let specifier = self.text.get(source.value_range.clone()).unwrap_or_default();
            let span = self.lowerer.place(source.value_range.clone());
            self.statements.push(Stmt::Load(self.lowerer.import(specifier, span, ImportKind::ScriptTag, Vec::new())));
            return;
        }
        let Some(Node::Text(_, range)) = element.children.first() else { return };
        let dialect = match value_of("lang").as_deref() {
            Some("tsx") => Dialect::Tsx,
            Some("ts" | "typescript") => Dialect::TypeScript,
            _ if self.flavour == Flavour::Astro => Dialect::TypeScript,
            _ => Dialect::JavaScript,
        };
        let mut statements = self.defined_variables(element);
        statements.extend(self.script_content(range.clone(), dialect));
        if kind == "module" || self.flavour == Flavour::Astro {
            statements = vec![Stmt::Block(statements.into())];
        }
        let is_shared = match self.flavour {
            Flavour::Vue => element.attribute("setup").is_none(),
            Flavour::Svelte => element.attribute("module").or(element.attribute("context")).is_some(),
            _ => false,
        };
        if is_shared { &mut *self.shared } else { &mut self.statements }.extend(statements);
    }

    fn untagged_script(&mut self, range: Range<usize>) {
        let variables = self.text[..range.start]
            .trim_end()
            .ends_with("<<<JS")
            .then(|| holes::php_variables(self.text, range.clone()));
        let outer = variables.map(|variables| std::mem::replace(&mut self.holes, variables));
        let statements = self.script_content(range, Dialect::JavaScript);
        self.statements.extend(statements);
        if let Some(outer) = outer {
            self.holes = outer;
        }
    }

    fn script_content(&mut self, range: Range<usize>, dialect: Dialect) -> Vec<Stmt> {
        let is_templated = !holes::inside(&self.holes, range.clone()).is_empty();
        if is_templated
            && let Some(code) = templated_script(self.lowerer, self.text, range.clone(), &self.holes, dialect)
        {
            return code;
        }
        let earlier_errors = self.lowerer.errors.len();
        let source = self.text.get(range.clone()).unwrap_or_default();
        let statements = self.lowerer.script(source, self.lowerer.placement.shifted(range.start), dialect);
        // What the server sends may well be valid.
        if is_templated || self.is_php {
            self.lowerer.errors[earlier_errors..].iter_mut().for_each(|error| error.obstacle = Obstacle::Template);
        }
        statements
    }

    /// Astro's `define:vars={{ a: b }}`, as declarations.
    fn defined_variables(&mut self, element: &Element) -> Vec<Stmt> {
        let Some(attribute) = element.attribute("define:vars") else { return Vec::new() };
        let Expr { kind: ExprKind::Object(members), .. } = self.attribute_value(attribute) else { return Vec::new() };
        let renamed = members.into_iter().filter_map(|member| match member {
            // The script's block already sees a name of the front matter.
            Member::Value(Key::Fixed(name, _), Expr { kind: ExprKind::Name(same), .. }) if name == same => None,
            Member::Value(Key::Fixed(name, span), value) => {
                Some(Stmt::declare(span, DeclarationKind::Let, Pattern::Name(name, span), Some(value)))
            }
            _ => None,
        });
        renamed.collect()
    }
}
