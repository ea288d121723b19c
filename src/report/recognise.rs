//! Tells this program's own reports from other files, which `--output` must never replace.

use regex::Regex;
use serde_json::Value;

use crate::config::Rule;

pub fn is_report(text: &str) -> bool {
    serde_json::from_str(text).map_or_else(|_| is_text_report(text), |json| is_json_report(&json))
}

fn is_json_report(json: &Value) -> bool {
    let is_own_issue = |issue: &Value| {
        issue["fingerprint"].is_string() && issue["check_name"].as_str().is_some_and(|it| it.parse::<Rule>().is_ok())
    };
    json["findings"].is_array() && json["summary"]["tools"].is_number()
        || json["runs"]
            .as_array()
            .is_some_and(|runs| matches!(&runs[..], [run] if run["tool"]["driver"]["name"] == "webmcp-lint"))
        || json.as_array().is_some_and(|issues| issues.iter().all(is_own_issue))
}

/// Findings, if there are any, and then the summary.
fn is_text_report(text: &str) -> bool {
    const FINDING: &str = r"(.*:\d+:\d+: )?(error|warning)\[[a-z-]+\]: |::(error|warning) file=";
    const SUMMARY: &str = r"No WebMCP tools found in [\d,]+ files?\.|[\d,]+ files?, [\d,]+ tools?, [\d,]+ unresolved\b";
    let opens_with = |line: Option<&str>, pattern: &str| {
        line.is_some_and(|line| Regex::new(&format!("^({pattern})")).is_ok_and(|it| it.is_match(line)))
    };
    let mut lines = text.lines();
    opens_with(lines.next_back(), SUMMARY) && (lines.clone().next().is_none() || opens_with(lines.next(), FINDING))
}
