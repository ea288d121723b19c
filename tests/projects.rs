//! Small projects from `tests/projects/*.txt`, each with the tools and the findings that it must give.
//!
//! A case starts with `=== what it shows`, then `tools:` and `rules:` lines, then its files as [`Site::of`] takes them.
//! A tool is `name`, or `name=description`; `?` after the name says that a field is unknown. A missing line is not
//! checked, and `rules:` lists every rule that fires. `TOOL(name)` stands for a clean read-only tool, and `REGISTER` for
//! `document.modelContext.registerTool`.

mod common;

use common::{Site, assert_no_faults, list, text};

fn expand(files: &str) -> String {
    let mut parts = files.split("TOOL(");
    let start = parts.next().unwrap_or_default().to_owned();
    let expanded = parts.fold(start, |done, part| {
        let (name, rest) = part.split_once(')').expect("a closing bracket");
        format!("{done}{{ name: '{name}', description: 'Tells of {name}.', annotations: {{ readOnlyHint: true }}, execute: () => 1 }}{rest}")
    });
    expanded.replace("REGISTER", "document.modelContext.registerTool")
}

fn fault(case: &str) -> Option<String> {
    let (title, mut rest) = case.split_once('\n').expect("a title");
    let mut header = |key: &str| {
        let (line, after) = rest.strip_prefix(key)?.split_once('\n')?;
        rest = after;
        Some(line.split(" | ").map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect::<Vec<_>>())
    };
    let (tools, rules) = (header("tools:"), header("rules:"));
    assert!(tools.is_some() || rules.is_some(), "{title} checks nothing");
    let site = Site::of(&expand(rest));
    let with_descriptions = tools.iter().flatten().any(|tool| tool.contains('='));
    let shown = |tool: &serde_json::Value| {
        let mark = if list(&tool["unknown"]).is_empty() { "" } else { "?" };
        let description =
            if with_descriptions { format!("={}", text(&tool["description"]).escape_default()) } else { String::new() };
        format!("{}{mark}{description}", text(&tool["name"]))
    };
    let mut found: Vec<String> = site.tools().iter().map(shown).collect();
    found.sort();
    let fired: Vec<String> = site.rules(&[]).into_iter().collect();
    let holds = tools.is_none_or(|tools| tools == found) && rules.is_none_or(|rules| rules == fired);
    (!holds).then(|| format!("{title}: tools {found:?}, rules {fired:?}"))
}

fn check(cases: &str) {
    assert_no_faults(format!("\n{cases}").split("\n=== ").skip(1).map(fault));
}

#[test]
fn values() {
    check(include_str!("projects/values.txt"));
}

#[test]
fn routes_to_the_browser() {
    check(include_str!("projects/routes.txt"));
}

#[test]
fn libraries() {
    check(include_str!("projects/libraries.txt"));
}

#[test]
fn markup() {
    check(include_str!("projects/markup.txt"));
}

#[test]
fn findings() {
    check(include_str!("projects/findings.txt"));
}

#[test]
fn hints() {
    check(include_str!("projects/hints.txt"));
}
