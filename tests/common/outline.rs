//! A report and a list of tools as lines of text, which can be compared. `examples/compare.rs` uses this too.

use serde_json::Value;

/// One line for each finding and tool, and one for the counts.
pub fn outline(report: &Value, listing: &Value) -> Vec<String> {
    let findings = items(&report["findings"]).map(|finding| {
        let related: String = items(&finding["related"]).map(|it| format!(" +{}", span(&it["location"]))).collect();
        let [severity, rule, message] = ["severity", "rule", "message"].map(|key| text(&finding[key]));
        format!("{severity}[{rule}] {}{related}: {message}", span(&finding["location"]))
    });
    let tools = items(&listing["tools"]).map(|tool| {
        let fields =
            tool.as_object().into_iter().flatten().filter(|(key, _)| !["name", "location"].contains(&key.as_str()));
        let stated = fields.filter(|(_, it)| **it != false && it.as_array().is_none_or(|it| !it.is_empty()));
        let fields: String = stated.map(|(key, value)| format!(" {key}={}", abridged(value))).collect();
        format!("tool {} {}:{fields}", tool["name"], span(&tool["location"]))
    });
    findings.chain(tools).chain([format!("summary {}", report["summary"])]).collect()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn span(at: &Value) -> String {
    format!("{}:{}:{}-{}:{}", text(&at["path"]), at["line"], at["column"], at["endLine"], at["endColumn"])
}

/// A long value is shown by its start and a checksum.
fn abridged(value: &Value) -> String {
    const LONGEST: usize = 80;
    let whole = value.to_string();
    let checksum = whole.bytes().fold(0_u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    if whole.len() <= LONGEST {
        whole
    } else {
        format!("{}…{checksum:08x}", &whole[..whole.floor_char_boundary(LONGEST / 2)])
    }
}
