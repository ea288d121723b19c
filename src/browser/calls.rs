//! `--run`: which tools may be called, with what input, and what comes back.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::screen::{Blocked, Screen};
use super::tab::{AFTERMATH, Context, Tab, text};
use super::{Call, Snapshot};
use crate::config::Inputs;
use crate::model::quote;

const LONGEST_CALL: Duration = Duration::from_secs(10);

/// What is to be done with one tool of a page.
pub struct Plan {
    /// An index into the page's snapshots.
    pub frame: usize,
    url: Url,
    pub name: String,
    /// Nothing for a tool that may not be called.
    pub screen: Option<Screen>,
    /// The error is why there is none.
    input: Result<Value, String>,
}

/// What `probe.js` says of a call.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Answer {
    Output(Option<String>),
    /// The browser did not run the tool.
    Refusal(String),
}

/// In the order of their calls. The least trusted go first, so that no other's late request is blamed on them.
pub fn plan(snapshots: &[(Context, Snapshot)], inputs: &Inputs) -> Vec<Plan> {
    let mut plans = Vec::new();
    for (frame, (_, snapshot)) in snapshots.iter().enumerate() {
        for tool in &snapshot.tools {
            let name = text(&tool["name"]).to_owned();
            let (screen, input) = match inputs.get(&name) {
                Some(input) => {
                    (Some(if is_read_only(tool) { Screen::Writes } else { Screen::Open }), Ok(input.clone().into()))
                }
                None if is_read_only(tool) && tool["annotations"]["consequentialHint"] != true => {
                    (Some(Screen::Strict), input_for(tool))
                }
                None => (None, Err("it may change data, and `[page.inputs]` does not name it".to_owned())),
            };
            plans.push(Plan { frame, url: snapshot.url.clone(), name, screen, input });
        }
    }
    plans.sort_by_key(|plan| (plan.is_named(), plan.screen == Some(Screen::Open)));
    plans
}

impl Plan {
    /// By `[page.inputs]`.
    pub fn is_named(&self) -> bool {
        self.screen.is_some_and(|screen| screen != Screen::Strict)
    }

    /// `snapshots` may be those of a later load of the page.
    pub fn run(&self, tab: &mut Tab, snapshots: &[(Context, Snapshot)]) -> Call {
        let has_it = |(_, it): &&(Context, Snapshot)| it.tools.iter().any(|tool| tool["name"] == self.name);
        let same_place = snapshots.get(self.frame).filter(|(_, it)| it.url == self.url);
        let context = same_place.into_iter().chain(snapshots).find(has_it).map(|(context, _)| context);
        let skipped = |reason: &str| Call { output: Err(reason.to_owned()), writes: Vec::new(), has_run: false };
        let call = match (&self.input, self.screen.zip(context)) {
            (Ok(input), Some((screen, context))) => {
                tab.traffic.screen = screen;
                call(tab, context, &self.name, input)
            }
            (Err(reason), _) => skipped(reason),
            _ => skipped("it is no longer registered"),
        };
        if let Err(reason) = &call.output {
            tab.remarks.push(format!("the output of {} is unmeasured: {reason}", quote(&self.name)));
        }
        call
    }
}

fn call(tab: &mut Tab, context: &Context, name: &str, input: &Value) -> Call {
    let answer =
        tab.probe(context, &format!("call({}, {input})", Value::from(name)), LONGEST_CALL.min(tab.options.timeout));
    let has_run = !matches!(answer, Ok(Answer::Refusal(_)));
    let output = match answer {
        Ok(Answer::Output(output)) => output.ok_or_else(|| "it left the page".to_owned()),
        Ok(Answer::Refusal(cause)) => Err(format!("the browser did not call it ({cause})")),
        Err(error) => Err(format!("the call failed ({})", error.message)),
    };
    let _ = tab.listen(AFTERMATH);
    let blocked = std::mem::take(&mut tab.traffic.blocked);
    let writes = blocked.iter().filter_map(|it| Some((it.write?, it.path.clone()))).collect();
    Call { output: if blocked.is_empty() { output } else { Err(advice(&blocked)) }, writes, has_run }
}

/// Names what was blocked, with the line of configuration that would allow it.
pub fn advice(blocked: &[Blocked]) -> String {
    let names: Vec<&str> = blocked.iter().map(|it| it.name.as_str()).collect();
    let line: Vec<String> = names.iter().map(|name| Value::from(globset::escape(name)).to_string()).collect();
    format!(
        "{} was blocked. If that changes nothing, add `allow = [{}]` under `[page]` in webmcp-lint.toml",
        names.join(", "),
        line.join(", ")
    )
}

fn is_read_only(tool: &Value) -> bool {
    tool["annotations"]["readOnlyHint"] == true
}

fn input_for(tool: &Value) -> Result<Value, String> {
    let schema = &tool["inputSchema"];
    suggested(schema).filter(Value::is_object).map_or_else(|| object(schema), Ok).map_err(|key| {
        format!("its parameter {} has no example, default or enum; give its input in `[page.inputs]`", quote(key))
    })
}

fn suggested(schema: &Value) -> Option<Value> {
    schema["examples"].get(0).or(schema.get("default")).cloned()
}

/// The error is a required key for which the schema offers no value.
fn object(schema: &Value) -> Result<Value, &str> {
    let optional = schema["properties"].as_object().into_iter().flatten();
    let mut input: Map<_, _> = optional.filter_map(|(key, it)| Some((key.clone(), suggested(it)?))).collect();
    for key in schema["required"].as_array().into_iter().flatten().map(text) {
        input.insert(key.to_owned(), sample(&schema["properties"][key]).ok_or(key)?);
    }
    Ok(input.into())
}

fn sample(schema: &Value) -> Option<Value> {
    let branches = ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let by_type = || match text(&schema["type"]) {
        "object" => object(schema).ok(),
        "array" => sample(&schema["items"]).map(|item| vec![item].into()),
        _ => branches.into_iter().find_map(sample),
    };
    suggested(schema).or_else(|| schema.get("const").or(schema["enum"].get(0)).cloned()).or_else(by_type)
}
