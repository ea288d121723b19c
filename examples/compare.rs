//! Runs two builds on each project in a folder, and prints how their findings and tools differ.
//!
//! `cargo run --example compare -- OLD NEW FOLDER`. The status is 1 if anything differs.

#[path = "../tests/common/outline.rs"]
mod outline;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use serde_json::Value;

#[derive(Default)]
struct Totals {
    findings: usize,
    tools: usize,
    partly_unknown: usize,
    time: Duration,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let args: Vec<PathBuf> = std::env::args_os().skip(1).map(std::path::absolute).collect::<Result<_, _>>()?;
    let [old, new, folder] = &args[..] else { return Err("usage: compare OLD NEW FOLDER".into()) };
    let mut projects: Vec<PathBuf> =
        folder.read_dir()?.flatten().map(|it| it.path()).filter(|it| it.is_dir()).collect();
    projects.sort();
    let (mut totals, mut differing) = ([Totals::default(), Totals::default()], 0);
    for project in &projects {
        let (before, after) = (read(old, project, &mut totals[0])?, read(new, project, &mut totals[1])?);
        if before != after {
            differing += 1;
            println!("=== {}", project.file_name().unwrap_or_default().display());
            let changes = similar::capture_diff_slices(similar::Algorithm::Patience, &before, &after);
            let changes = changes.iter().flat_map(|it| it.iter_changes(&before, &after));
            changes
                .filter(|it| it.tag() != similar::ChangeTag::Equal)
                .for_each(|it| println!("{} {}", it.tag(), it.value()));
        }
    }
    println!("{differing} of {} projects differ", projects.len());
    for (name, Totals { findings, tools, partly_unknown, time }) in ["old", "new"].iter().zip(totals) {
        println!(
            "{name}: {findings} findings, {tools} tools, {partly_unknown} with an unknown field, {} ms",
            time.as_millis()
        );
    }
    Ok(ExitCode::from(u8::from(differing > 0)))
}

fn read(binary: &Path, project: &Path, totals: &mut Totals) -> Result<Vec<String>, Box<dyn Error>> {
    let run = |args: &[&str]| -> Result<Value, Box<dyn Error>> {
        let output = Command::new(binary).current_dir(project).args(args).args(["--format", "json"]).output()?;
        let failure = || {
            format!("{} failed in {}: {}", binary.display(), project.display(), String::from_utf8_lossy(&output.stderr))
        };
        Ok(serde_json::from_slice(&output.stdout).map_err(|_| failure())?)
    };
    let start = Instant::now();
    let report = run(&[])?;
    totals.time += start.elapsed();
    let listing = run(&["tools"])?;
    let tools = listing["tools"].as_array().map_or(&[][..], Vec::as_slice);
    totals.findings += report["findings"].as_array().map_or(0, Vec::len);
    totals.tools += tools.len();
    totals.partly_unknown += tools.iter().filter(|tool| tool["unknown"].get(0).is_some()).count();
    Ok(outline::outline(&report, &listing))
}
