//! Mentions in text that is not parsed as a script: other languages, and the parts of a page around its scripts.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::extract::embedded;
use crate::model::words_of;
use crate::project::{File, Project};
use crate::syntax::Language;

/// A template's tag that starts with the name of a WebMCP library, or a server's import of one.
static PACKAGE_USE: LazyLock<Regex> = LazyLock::new(|| {
    let tag = r"(?:\{%-?|\{\{[-<]?|<%[=-]?|^\s*@|<x-)\s*(web_?mcp)(?:[_.:-][\w.:-]*)?(?:\s*[(%]|\s+[\w\x22'])";
    let import = r#"^\s*(?:import|from|require|use|using|gem)\s+["']?[\w./@\\-]*(web[_-]?mcp)"#;
    Regex::new(&format!("(?mi-u:{tag}|{import})")).expect("the pattern is valid")
});
static FORM_ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^tool(name|description)["']?\s*(=|:|\(|,)"#).expect("the pattern is valid"));

pub fn uses_of_packages(project: &Project, file: &File) -> Vec<Range<usize>> {
    let uses =
        PACKAGE_USE.captures_iter(if matches!(file.language, Language::Script(_)) { "" } else { &file.source.text });
    let in_markup =
        |it: regex::Captures| it.get(1).or(it.get(2).filter(|_| file.language == Language::Other)).map(|it| it.range());
    // A component's own variable may have such a name.
    let is_own = |range: &Range<usize>| {
        matches!(file.language, Language::Markup(_))
            && file.module().outline.mentions.iter().any(|it| it.at as usize == range.start)
    };
    let is_own_module = |range: &Range<usize>| {
        let mut words = file.source.text[range.start..].split(|c: char| !c.is_alphanumeric() && c != '_');
        let name = words.next().unwrap_or_default();
        let is_part =
            |path: &std::path::Path| project.path_in_package(path).with_extension("").iter().any(|part| part == name);
        file.language == Language::Other
            && project.listed.iter().any(|it| it.path.extension() == file.path.extension() && is_part(&it.path))
    };
    uses.filter_map(in_markup).filter(|it| !is_own(it) && !is_own_module(it)).collect()
}

const THROUGH_PACKAGE: &str = "tools that a server's library declares are not read";

fn names_package(text: &str, mention: &Range<usize>) -> bool {
    text[mention.clone()].to_ascii_lowercase().replace(['_', '-'], "") == "webmcp"
}

/// Whether the mention is the start of a form's attribute, or lies just before a call that registers.
fn makes_tool(text: &str, mention: &Range<usize>) -> bool {
    const NEAR: usize = 2_000;
    let near =
        &text[text.floor_char_boundary(mention.start.saturating_sub(1))..text.floor_char_boundary(mention.end + NEAR)];
    FORM_ATTRIBUTE.is_match(&text[mention.start..]) && text.contains("toolname") && text.contains("tooldescription")
        || near.starts_with("modelContext") && embedded::is_code(near)
}

/// Why a mention in a language that is not read is harmless, or else why it is not.
pub fn in_other_language(file: &File, mention: Range<usize>) -> Result<&'static str, String> {
    let (text, extension) =
        (file.source.text.as_str(), file.path.extension().unwrap_or_default().to_string_lossy().to_lowercase());
    let lines = || text[..mention.start].rsplit(['\n', '\r']);
    let line = lines().next().unwrap_or_default().trim_start();
    let is_test = || {
        words_of(&file.path.file_stem().unwrap_or_default().to_string_lossy())
            .any(|it| matches!(it.as_str(), "test" | "tests" | "spec" | "conftest"))
    };
    if matches!(&*extension, "md" | "mdx") {
        // Markdown may hold a page's own HTML, which starts a line and is outside the fences.
        let is_fenced =
            lines().filter(|it| ["```", "~~~"].iter().any(|fence| it.trim_start().starts_with(fence))).count() % 2 == 1;
        let is_open = |tag: &str| {
            let (start, end) = (format!("<{tag}"), format!("</{tag}"));
            lines().take_while(|line| !line.contains(&end)).any(|line| line.starts_with(&start))
        };
        if is_fenced || !(is_open("form") || is_open("script")) || names_package(text, &mention) {
            return Ok("documentation");
        }
    }
    match () {
        () if ["#", "//", "/*", "*", "--", "-#", ";"].iter().any(|mark| line.starts_with(mark)) => Ok("a comment"),
        () if is_test() => Ok("a test"),
        () if names_package(text, &mention) => Err(THROUGH_PACKAGE.to_owned()),
        () if makes_tool(text, &mention) => Err(format!("`.{extension}` files are not read")),
        () => Ok("text, or code that registers nothing"),
    }
}

/// The same for a mention in a page that is in none of its parsed scripts and forms.
pub fn in_markup(file: &File, mention: Range<usize>) -> Result<&'static str, String> {
    let text = file.source.text.as_str();
    let before = &text[..mention.start];
    let is_open = |start: &str, end: &str| before.rfind(start) > before.rfind(end);
    let tag =
        before.rfind('<').map(|at| &before[at..]).filter(|it| !it.replace("=>", "").replace("->", "").contains('>'));
    let is_in_handler = tag.is_some_and(|tag| {
        tag.split_whitespace().any(|it| {
            ["on", "x-", "@", "hx-on", "srcdoc"].iter().any(|start| it.starts_with(start)) && it.contains('=')
        })
    });
    let is_data = || {
        before.rfind("<script").is_some_and(|at| before[at..].split('>').next().is_some_and(|tag| tag.contains("json")))
    };
    match () {
        () if is_open("<pre", "</pre") || is_open("<code", "</code") || is_open("<textarea", "</textarea") => {
            Ok("a code sample")
        }
        () if names_package(text, &mention) => Err(THROUGH_PACKAGE.to_owned()),
        () if !makes_tool(text, &mention) => Ok("text"),
        () if is_in_handler => Err("code in an attribute is not read".to_owned()),
        () if is_open("<?", "?>")
            || is_open("<%", "%>")
            || is_open("{%", "%}")
            || is_open("{{", "}}")
            || is_open("@using (", ")") =>
        {
            Err("code that the server runs is not read".to_owned())
        }
        () if is_open("<script", "</script") && !is_data() => Err("a script of this type is not read".to_owned()),
        () => Ok("documentation"),
    }
}
