//! Small projects from `tests/projects/*.txt`, each with the tools and the findings that it must give.

mod common;

use common::projects::{Project, projects};
use common::{assert_no_faults, list, text};

fn fault(Project { title, tools, rules, site }: Project) -> Option<String> {
    assert!(tools.is_some() || rules.is_some(), "{title} checks nothing");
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

fn check(name: &str) {
    assert_no_faults(projects(name).into_iter().map(fault));
}

#[test]
fn values() {
    check("values");
}

#[test]
fn state_that_changes() {
    check("changes");
}

#[test]
fn mentions_that_are_not_tools() {
    check("mentions");
}

#[test]
fn routes_to_the_browser() {
    check("routes");
}

#[test]
fn libraries() {
    check("libraries");
}

#[test]
fn markup() {
    check("markup");
}

#[test]
fn findings() {
    check("findings");
}

#[test]
fn hints() {
    check("hints");
}
