//! The small projects in `tests/projects/*.txt` and `fixtures/*.jsonl`.
//!
//! A case in a text file starts with `=== what it shows`, then `tools:` and `rules:` lines, then its files as
//! [`Site::of`] takes them. A tool is `name`, or `name=description`; `?` after the name says that a field is unknown. A
//! missing line is not checked, and `rules:` lists every rule that fires. `TOOL(name)` stands for a clean read-only tool,
//! `REGISTER` for `document.modelContext.registerTool`, and `LONG` for a text that is over every budget but the output's.

use std::fs;

use serde_json::Value;

use super::{Site, repository, text};

pub struct Project {
    pub title: String,
    pub tools: Option<Vec<String>>,
    pub rules: Option<Vec<String>>,
    pub site: Site,
}

pub fn projects(name: &str) -> Vec<Project> {
    let cases = fs::read_to_string(repository().join(format!("tests/projects/{name}.txt"))).expect("the cases");
    format!("\n{cases}").split("\n=== ").skip(1).map(project).collect()
}

fn project(case: &str) -> Project {
    let (title, mut rest) = case.split_once('\n').expect("a title");
    let mut header = |key: &str| {
        let (line, after) = rest.strip_prefix(key)?.split_once('\n')?;
        rest = after;
        Some(line.split(" | ").map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect())
    };
    let (tools, rules) = (header("tools:"), header("rules:"));
    Project { title: title.to_owned(), tools, rules, site: Site::of(&expand(rest)) }
}

fn expand(files: &str) -> String {
    let mut parts = files.split("TOOL(");
    let start = parts.next().unwrap_or_default().to_owned();
    let expanded = parts.fold(start, |done, part| {
        let (name, rest) = part.split_once(')').expect("a closing bracket");
        format!("{done}{{ name: '{name}', description: 'Tells of {name}.', annotations: {{ readOnlyHint: true }}, execute: () => 1 }}{rest}")
    });
    expanded
        .replace("REGISTER", "document.modelContext.registerTool")
        .replace(" LONG", " 'x'.repeat(600)")
        .replace("(LONG", "('x'.repeat(600)")
}

/// The lines of a `.jsonl` file in `fixtures/`.
pub fn cases(name: &str) -> Vec<Value> {
    let lines = fs::read_to_string(repository().join("fixtures").join(name)).expect("the fixture");
    lines.lines().map(|line| serde_json::from_str(line).expect("a case")).collect()
}

/// The project in a case's `files`.
pub fn site_of(case: &Value) -> Site {
    Site::new(case["files"].as_object().into_iter().flatten().map(|(path, contents)| (path, text(contents))))
}
