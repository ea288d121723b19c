//! A pass is true: properties of generated programs, and programs that were recorded in Node.js.
//!
//! The seed is fixed. `PROGRAMS=5000` makes the run longer, and `SKIP=1000` starts further on.

#[path = "../common/mod.rs"]
mod common;
mod generator;

use std::collections::BTreeSet;
use std::process::Command;

use common::projects::{cases, site_of};
use common::{Run, Site, assert_no_faults, list, repository, rules_of, text};
use generator::{FLAGS, Program};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use rayon::prelude::*;
use serde_json::{Value, json};

const UNRESOLVED: &str = "unresolved-tool";

fn programs() -> Vec<Program> {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().expect("a number"));
    let (mut runner, strategy) = (TestRunner::deterministic(), generator::program());
    let all = std::iter::repeat_with(|| strategy.new_tree(&mut runner).expect("a program").current());
    all.skip(number("SKIP", 0)).take(number("PROGRAMS", 120)).collect()
}

fn shown(program: &Program, fault: String) -> String {
    let own = program
        .iter()
        .take(3)
        .map(|(path, text)| format!("--- {path}\n{}", text.split_once("origins: [] };").map_or("", |it| it.1)));
    format!("{fault}\n{}\n", own.collect::<Vec<_>>().join("\n"))
}

/// Whether a listed version has the value that was registered, or says that it does not know it.
fn admits(listed: &Value, field: &str, real: &Value) -> bool {
    let is_empty = |value: &Value| value.is_null() || *value == json!({});
    let bare = |schema: &Value| {
        let entries = schema
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !["$schema", "additionalProperties"].contains(&key.as_str()));
        entries.map(|(key, value)| (key.clone(), value.clone())).collect::<Value>()
    };
    list(&listed["unknown"]).contains(&json!(field))
        || match field {
            "exposedTo" => list(&real[field]).iter().all(|origin| list(&listed[field]).contains(origin)),
            "inputSchema" => bare(&listed[field]) == bare(&real[field]),
            _ => listed[field] == real[field] || is_empty(&listed[field]) && is_empty(&real[field]),
        }
}

/// The first of the `real` tools that the list neither holds nor has to leave out.
fn missed(tools: &[Value], real: &[Value], fields: &[&str], is_resolved: bool) -> Option<String> {
    real.iter().find_map(|real| {
        let versions = || tools.iter().filter(|it| it["name"] == real["name"]);
        let wrong = fields.iter().find(|field| !versions().any(|it| admits(it, field, real)))?;
        is_resolved.then(|| format!("the {wrong} of {} is not listed: {:.80}", real["name"], real[wrong].to_string()))
    })
}

fn registered_in_node(programs: &[Program]) -> Option<Vec<Value>> {
    let input = Site::new([("programs.json", json!({ "flags": FLAGS, "programs": programs }).to_string())]);
    let mut node = Command::new("node");
    node.args(["--experimental-vm-modules", "--no-warnings"]).arg(repository().join("tests/programs/run.mjs"));
    let output = node.arg(input.path().join("programs.json")).output().ok()?;
    Some(list(&Run::from(output).json()).to_vec())
}

#[test]
fn whatever_node_registers_is_listed_or_unresolved() {
    let programs = programs();
    // Node.js never frees a module, and slows as they mount up.
    let Some(registered) = programs.par_chunks(40).map(registered_in_node).collect::<Option<Vec<_>>>() else {
        return common::left_out("the comparison with Node.js, which is not installed");
    };
    let registered = registered.concat();
    let check = |(program, real): (&Program, &Value)| {
        let site = Site::new(program.iter().cloned());
        let report = site.report(&[]);
        // A warning about one field excuses only that field, which `tools` then calls unknown.
        let is_on_whole_tool = |it: &Value| it["rule"] == UNRESOLVED && it["tool"].is_null();
        let knows_names = !list(&report["findings"]).iter().any(is_on_whole_tool);
        let fault = missed(&site.tools(), list(real), &["name", "description", "exposedTo"], knows_names);
        (!rules_of(&report).contains(UNRESOLVED), fault.map(|fault| shown(program, fault)))
    };
    let (resolved, faults): (Vec<bool>, Vec<_>) = programs.par_iter().zip(&registered).map(check).unzip();
    let resolved = resolved.iter().filter(|it| **it).count();
    println!("{resolved} of {} programs have no {UNRESOLVED}", programs.len());
    assert_no_faults(faults.into_iter());
    assert!(resolved * 3 > programs.len(), "saying that nothing is known is no answer");
}

#[test]
#[cfg(debug_assertions)]
fn under_a_smaller_budget_a_finding_never_gives_way_to_silence() {
    let check = |program: &Program| {
        let site = Site::new(program.iter().cloned());
        let full = site.rules(&[]);
        ["20", "300", "5000", "100000"].into_iter().find_map(|divisor| {
            let output = site.command(&["--format", "json"]).env("WEBMCP_LINT_BUDGET_DIVISOR", divisor).output();
            let rules = rules_of(&Run::from(output.expect("the binary runs")).json());
            let lost = ["long-description", "insecure-origin"]
                .into_iter()
                .find(|it| full.contains(*it) && !rules.contains(*it))?;
            (!rules.contains(UNRESOLVED))
                .then(|| shown(program, format!("{lost} is lost at 1/{divisor} of the budget")))
        })
    };
    assert_no_faults(programs().par_iter().map(check).collect::<Vec<_>>().into_iter());
}

#[test]
fn layout_comments_and_file_names_change_no_finding() {
    let findings = |program: Program| -> BTreeSet<String> {
        let report = Site::new(program).report(&[]);
        let tools =
            |it: &Value| if it["tools"].is_null() { vec![it["tool"].clone()] } else { list(&it["tools"]).to_vec() };
        let each = |it: &Value| tools(it).iter().map(|tool| format!("{} {tool}", it["rule"])).collect::<Vec<_>>();
        // Of two tools with one description, this rule names the later in the list.
        list(&report["findings"]).iter().filter(|it| it["rule"] != "weak-description").flat_map(each).collect()
    };
    let changes: [(&str, &[(&str, &str)]); 4] = [
        ("comments", &[(" ", " /* unregister modelContext.registerTool( @mcp-b/global */ ")]),
        ("fewer spaces", &[("from '", "from'"), (" { ", "{"), (" } ", "}"), (" = ", "="), (", ", ",")]),
        (
            "more lines",
            &[("; ", ";\r\n\t"), (", ", ",\n"), ("from '", "from\n'"), (".modelContext.", "\n.modelContext\n.")],
        ),
        ("other names", &[("main.js", "a.js"), ("one.js", "z.js"), ("two.js", "b.js"), ("state.js", "0.js")]),
    ];
    let check = |program: &Program| {
        let before = findings(program.clone());
        changes.iter().find_map(|(change, replacements)| {
            let changed =
                |text: &String| replacements.iter().fold(text.clone(), |text, (old, new)| text.replace(old, new));
            let after = findings(program.iter().map(|(path, text)| (changed(path), changed(text))).collect());
            (after != before).then(|| {
                shown(program, format!("with {change}: {:?}", Vec::from_iter(after.symmetric_difference(&before))))
            })
        })
    };
    assert_no_faults(programs().par_iter().map(check).collect::<Vec<_>>().into_iter());
}

#[test]
fn recorded_programs_get_no_wrong_or_silent_answer() {
    let check = |case: &Value| {
        let site = site_of(case);
        let (rules, fields) = (site.rules(&[]), ["name", "description", "inputSchema", "annotations", "exposedTo"]);
        let is_resolved = !rules.contains(UNRESOLVED);
        let silent = list(&case["rules"]).iter().find(|rule| is_resolved && !rules.contains(text(rule)));
        let fault = silent
            .map(|rule| format!("silent on {rule}"))
            .or_else(|| missed(&site.tools(), list(&case["tools"]), &fields, is_resolved));
        (is_resolved, fault.map(|fault| format!("{}: {fault}", case["id"])))
    };
    let (resolved, faults): (Vec<bool>, Vec<_>) = cases("programs.jsonl").par_iter().map(check).unzip();
    assert_no_faults(faults.into_iter());
    assert!(resolved.iter().filter(|it| **it).count() * 4 >= resolved.len() * 3);
}
