//! Turns scripts, markup and JSON into one owned IR with spans. Knows nothing of WebMCP.

pub mod ir;
mod json;
mod limits;
mod literal;
mod markup;
mod outline;
mod script;

use std::path::Path;

use crate::model::{FileId, Obstacle, Span, Text};
use ir::Module;
pub use limits::LARGEST_FILE;
pub use outline::{Definition, GLOBAL_OBJECT, Mention, Outline, Write, WriteKind, name_hash};
use script::{Lowerer, Placement};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Script(Dialect),
    Markup(Flavour),
    Json,
    /// Source that is only searched for mentions, such as a server's.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// With JSX, which many projects write in `.js` files.
    JavaScript,
    TypeScript,
    Tsx,
    /// A `.d.ts` file, in which a constant needs no value.
    Declarations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    /// Plain HTML or a server template.
    Html,
    Razor,
    /// A component's template, in which `{{ }}` prints only text.
    Angular,
    Vue,
    Svelte,
    Astro,
}

impl Language {
    pub fn is_parsed_code(self) -> bool {
        matches!(self, Language::Script(_) | Language::Markup(_))
    }

    pub fn of(path: &Path) -> Option<Language> {
        Self::of_name(path.file_name()?.as_encoded_bytes())
    }

    pub fn of_name(name: &[u8]) -> Option<Language> {
        let (stem, extension) = name.split_at(name.iter().rposition(|&byte| byte == b'.').filter(|&dot| dot > 0)?);
        let extension = ir::Name::from_utf8(&extension[1..]).ok()?.to_ascii_lowercase();
        let is_templated_script = stem.ends_with(b".js");
        Some(match extension.as_str() {
            "erb" | "liquid" | "njk" | "twig" | "j2" | "php" if is_templated_script => {
                Language::Script(Dialect::JavaScript)
            }
            "js" | "mjs" | "cjs" | "jsx" => Language::Script(Dialect::JavaScript),
            "ts" | "mts" | "cts" if stem.ends_with(b".d") => Language::Script(Dialect::Declarations),
            "ts" | "mts" | "cts" => Language::Script(Dialect::TypeScript),
            "tsx" => Language::Script(Dialect::Tsx),
            "json" | "jsonc" => Language::Json,
            "html" if stem.ends_with(b".component") => Language::Markup(Flavour::Angular),
            "vue" => Language::Markup(Flavour::Vue),
            "svelte" => Language::Markup(Flavour::Svelte),
            "astro" => Language::Markup(Flavour::Astro),
            "cshtml" | "razor" => Language::Markup(Flavour::Razor),
            "html" | "htm" | "xhtml" | "php" | "phtml" | "erb" | "ejs" | "eex" | "heex" | "jinja" | "jinja2" | "j2"
            | "liquid" | "njk" | "nunjucks" | "twig" | "hbs" | "handlebars" | "mustache" | "gohtml" | "tmpl"
            | "jsp" => Language::Markup(Flavour::Html),
            "py" | "rb" | "go" | "rs" | "java" | "kt" | "scala" | "cs" | "fs" | "ex" | "exs" | "erl" | "clj"
            | "cljs" | "dart" | "elm" | "gleam" | "hs" | "lua" | "pl" | "swift" | "coffee" | "res" | "pug" | "jade"
            | "haml" | "slim" | "templ" | "tpl" | "ftl" | "vm" | "latte" | "edge" | "eta" | "marko" | "riot"
            | "gjs" | "gts" | "aspx" | "ascx" | "cfm" | "leex" | "tera" | "webc" | "vto" | "md" | "mdx" => {
                Language::Other
            }
            _ => return None,
        })
    }
}

/// Never fails: what does not parse is listed in the module's `errors`.
pub fn parse(file: FileId, text: &str, language: Language) -> Module {
    let mut lowerer = Lowerer::new(file);
    let body = if let Some(message) = limits::check_size(text).filter(|_| language != Language::Other) {
        lowerer.error(Span::new(file, 0..0), &message, Obstacle::Limit);
        Vec::new()
    } else {
        match language {
            Language::Script(dialect) => markup::lower_script_file(&mut lowerer, text, dialect),
            Language::Markup(flavour) => markup::lower(&mut lowerer, text, Placement::at(file, 0), flavour),
            Language::Json => json::lower(&mut lowerer, text),
            Language::Other => Vec::new(),
        }
    };
    lowerer.finish(body)
}

/// Parses code or markup that a program holds in a string. Spans point at the string's own pieces.
pub fn parse_embedded(text: &Text, language: Language) -> Module {
    let mut lowerer = Lowerer::new(text.span.file);
    lowerer.has_holes = true;
    let placement = Placement::within(text);
    let body = match language {
        Language::Script(dialect) => lowerer.script(&text.value, placement, dialect),
        _ => markup::lower(&mut lowerer, &text.value, placement, Flavour::Html),
    };
    lowerer.finish(body)
}

/// Stands for a value that a template fills in. It is legal both in a name and in a string.
pub const HOLE: &str = "$_$";
