//! The cases in `fixtures/`: what Chromium was recorded to do, the ways that projects define tools, and whole projects.

mod common;

use std::fs;

use common::projects::cases;
use common::{Site, assert_no_faults, command_in, list, repository, rules_of, text};
use serde_json::{Map, Value, json};

const REFUSALS: &[&str] = &["invalid-name", "missing-field", "invalid-field", "duplicate-name", "insecure-origin"];
const MAY_MEAN_REFUSAL: &[&str] = &["wildcard-origin", "malformed-origin", "unsupported-api"];

/// The tools that the browser would list, in the form of a recording.
fn as_listed(tools: &[Value]) -> Vec<Value> {
    let view = |tool: &Value| {
        let hints = tool["annotations"].as_object().into_iter().flatten().filter(|(_, value)| **value == true);
        let mut hints: Vec<&String> = hints.map(|(key, _)| key).collect();
        hints.sort();
        json!([tool["name"], text(&tool["title"]), tool["description"], tool["inputSchema"], hints])
    };
    let mut listed: Vec<Value> = tools.iter().filter(|tool| tool["refused"] != true).map(view).collect();
    listed.sort_by_key(|tool| tool[0].to_string());
    listed
}

fn differs_from_browser(site: &Site, case: &Value) -> Option<String> {
    let (found, recorded) = (as_listed(&site.tools()), as_listed(list(&case["tools"])));
    (found != recorded).then(|| format!("{}: found {found:?}, the browser has {recorded:?}", case["id"]))
}

#[test]
fn scripts_are_refused_and_read_as_in_chromium() {
    assert_no_faults(cases("conformance/register.jsonl").iter().map(|case| {
        let site = Site::new([("main.js", text(&case["source"]))]);
        let rules = site.rules(&[]);
        let has_any = |names: &[&str]| names.iter().any(|name| rules.contains(*name));
        match case["accepted"] == true {
            false => (!has_any(REFUSALS) && !has_any(MAY_MEAN_REFUSAL)).then(|| format!("{}: no refusal", case["id"])),
            true if has_any(REFUSALS) => Some(format!("{}: accepted, yet {rules:?}", case["id"])),
            true => differs_from_browser(&site, case),
        }
    }));
}

#[test]
fn forms_have_the_schema_that_chromium_makes() {
    let all = [cases("conformance/forms.jsonl"), cases("conformance/forms-edges.jsonl")].concat();
    assert_no_faults(all.iter().map(|case| {
        differs_from_browser(&Site::new([("index.html", format!("<!doctype html>{}", text(&case["html"])))]), case)
    }));
}

#[test]
fn projects_give_the_findings_that_they_must() {
    assert_no_faults(cases("cases.jsonl").iter().map(|case| {
        let site = Site::new(case["files"].as_object().expect("files").iter().map(|(path, it)| (path, text(it))));
        let args: Vec<&str> = list(&case["args"]).iter().map(text).chain(["--format", "json"]).collect();
        let run = site.run(&args);
        let (report, rules) = (run.json(), rules_of(&run.json()));
        let holds = list(&case["expect"]).iter().all(|either| text(either).split('|').any(|rule| rules.contains(rule)))
            && list(&case["forbid"]).iter().all(|rule| !rules.contains(text(rule)))
            && (case["status"].is_null() || case["status"] == run.status)
            && (case["tools"].is_null() || case["tools"] == report["summary"]["tools"]);
        (!holds).then(|| format!("{}: status {}, {rules:?}, {}", case["id"], run.status, report["summary"]))
    }));
}

#[test]
fn every_pattern_of_definition_is_read() {
    let projects = fs::read_dir(repository().join("fixtures/patterns")).expect("the patterns");
    assert_no_faults(projects.map(|entry| {
        let project = entry.expect("an entry").path();
        let files = walkdir::WalkDir::new(&project).into_iter().flatten().filter(|it| it.file_type().is_file());
        let site = Site::new(files.map(|it| {
            (it.path().strip_prefix(&project).expect("inside").to_owned(), fs::read(it.path()).expect("a file"))
        }));
        let (tools, expected) =
            (site.tools(), serde_json::from_str::<Value>(&site.read("expected.json")).expect("JSON"));
        let is_found = |wanted: &Value| tools.iter().any(|tool| matches_pattern(tool, wanted));
        let holds = tools.len() == list(&expected["tools"]).len() && list(&expected["tools"]).iter().all(is_found);
        (!holds).then(|| format!("{}: {tools:?}", project.display()))
    }));
}

fn matches_pattern(tool: &Value, wanted: &Value) -> bool {
    let properties = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
    let params: Map<_, _> = properties.map(|(name, schema)| (name.clone(), schema["description"].clone())).collect();
    ["name", "annotations", "exposedTo"].iter().all(|key| tool[key] == wanted[key])
        && (wanted["description"].is_null() || tool["description"] == wanted["description"])
        && (wanted["params"].is_null() || Value::Object(params) == wanted["params"])
}

#[test]
fn the_readme_shows_the_real_report_of_the_shop() {
    let output =
        command_in(&repository(), &["fixtures/shop", "--format", "concise"]).output().expect("the binary runs");
    let (report, readme) = (String::from_utf8_lossy(&output.stdout), include_str!("../README.md"));
    assert_eq!(output.status.code(), Some(1));
    assert!(readme.contains(report.lines().last().expect("a summary")), "{report}");
    let pretty = command_in(&repository(), &["fixtures/shop"]).output().expect("the binary runs").stdout;
    let first = String::from_utf8_lossy(&pretty).split("\n\n").next().expect("a finding").to_owned();
    assert!(readme.contains(&first), "{first}");
}
