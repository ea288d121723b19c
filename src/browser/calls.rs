//! `--run`: which tools may be called, with what input, and what comes back.

use std::time::Duration;

use serde_json::{Map, Value};

use super::tab::{AFTERMATH, Context, Tab, text};
use super::{Call, Frame, Snapshot};
use crate::config::Inputs;
use crate::model::quote;

const LONGEST_CALL: Duration = Duration::from_secs(10);

pub fn run(tab: &mut Tab, snapshots: &[(Context, Snapshot)], frames: &mut [Frame], inputs: &Inputs) {
    let mut tools: Vec<(usize, &Value)> =
        snapshots.iter().enumerate().flat_map(|(at, (_, it))| it.tools.iter().map(move |tool| (at, tool))).collect();
    // Writers go last, so that no late request of theirs is laid at a reader's door.
    tools.sort_by_key(|(_, tool)| !is_read_only(tool));
    for (at, tool) in tools {
        let name = text(&tool["name"]);
        let call = match input_for(tool, inputs) {
            Ok(input) => call(tab, &snapshots[at].0, tool, &input),
            Err(reason) => Call { output: Err(reason), blocked: Vec::new() },
        };
        if let Err(reason) = &call.output {
            tab.remarks.push(format!("the output of {} is unmeasured: {reason}", quote(name)));
        }
        frames[at].calls.insert(name.to_owned(), call);
    }
}

fn call(tab: &mut Tab, context: &Context, tool: &Value, input: &Value) -> Call {
    tab.blocked = is_read_only(tool).then(Vec::new);
    let limit = LONGEST_CALL.min(tab.options.timeout);
    let output = match tab.probe::<Option<String>>(context, &format!("call({}, {input})", tool["name"]), limit) {
        Ok(output) => output.ok_or_else(|| "it left the page".to_owned()),
        Err(error) => Err(format!("the call failed ({})", error.message)),
    };
    let _ = tab.listen(AFTERMATH);
    let blocked = tab.blocked.as_mut().map(std::mem::take).unwrap_or_default();
    Call {
        output: if blocked.is_empty() { output } else { Err("a write that it sent was blocked".to_owned()) },
        blocked,
    }
}

fn is_read_only(tool: &Value) -> bool {
    tool["annotations"]["readOnlyHint"] == true
}

fn input_for(tool: &Value, inputs: &Inputs) -> Result<Value, String> {
    if let Some(input) = inputs.get(text(&tool["name"])) {
        return Ok(input.clone().into());
    }
    if !is_read_only(tool) || tool["annotations"]["consequentialHint"] == true {
        return Err("it may change data, and `[page.inputs]` does not name it".to_owned());
    }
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
