//! Times the linter beside ripgrep, oxlint and ESLint. A rival that is not on `PATH` is left out.
//!
//! `cargo bench -- PATH...` times each folder or file; a file is timed as the commit hook names it, and as it is
//! edited in the language server. `cargo bench` alone measures made-up projects of two sizes, in every output format.

use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lsp_server::{Message, Notification, Request};
use serde_json::json;

const LINTER: &str = env!("CARGO_BIN_EXE_webmcp-lint");
const FILE_TYPES: &str = "*.{js,mjs,cjs,jsx,ts,mts,cts,tsx,html,htm,vue,svelte,astro,php,erb,liquid,njk,twig,hbs}";
const RUNS: usize = 15;

fn main() {
    let paths: Vec<PathBuf> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).map(Into::into).collect();
    if paths.is_empty() {
        return growth();
    }
    println!("| Path | webmcp-lint | rg -l | oxlint | ESLint | Edit |\n|---|---|---|---|---|---|");
    for path in paths {
        let (folder, name) =
            if path.is_dir() { (&*path, Path::new(".")) } else { (path.parent().unwrap_or(&path), &*path) };
        let name = name.file_name().and_then(|name| name.to_str()).unwrap_or(".");
        let commands: [(&str, &[&str]); 4] = [
            (LINTER, &["--force-exclude", name]),
            ("rg", &["-l", "modelContext", "-g", FILE_TYPES, name]),
            ("oxlint", &["-A", "all", "-D", "no-debugger", "--disable-nested-config", name]),
            ("eslint", &["--no-config-lookup", "--rule", "no-debugger: 2", name]),
        ];
        // In turns, so that a busy spell of the machine slows them all alike.
        let turn = |_| {
            commands
                .map(|(program, args)| (program != "eslint" || path.is_file()).then(|| time(folder, program, args))?)
        };
        let turns: Vec<_> = (0..=RUNS).map(turn).collect();
        let times = (0..commands.len()).map(|column| median(turns.iter().map(|turn| turn[column])));
        let times: Vec<String> = times.chain([edit(&path)]).map(milliseconds).collect();
        println!("| {} | {} |", path.file_name().unwrap_or_default().display(), times.join(" | "));
    }
}

/// From a change of a file's buffer to the reply to the next request, which comes after the diagnostics.
fn edit(path: &Path) -> Option<Duration> {
    let (text, uri) = (fs::read_to_string(path).ok()?, url::Url::from_file_path(std::path::absolute(path).ok()?).ok()?);
    let mut server = Command::new(LINTER).arg("server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    let (mut input, mut output) = (server.stdin.take()?, BufReader::new(server.stdout.take()?));
    let mut exchange = |notice: Option<(&str, serde_json::Value)>, method: &str| {
        let start = Instant::now();
        let notice = notice.map(|(method, params)| Notification::new(method.to_owned(), params).into());
        let request = Request::new(1.into(), method.to_owned(), json!({ "capabilities": {} })).into();
        notice.iter().chain([&request]).try_for_each(|message: &Message| message.write(&mut input)).ok()?;
        while !matches!(Message::read(&mut output).ok()??, Message::Response(_)) {}
        Some(start.elapsed())
    };
    exchange(None, "initialize")?;
    exchange(Some(("initialized", json!({}))), "textDocument/hover")?;
    let change =
        |spaces| json!({ "textDocument": { "uri": uri }, "contentChanges": [{ "text": " ".repeat(spaces) + &text }] });
    let time =
        median((0..=RUNS).map(|run| exchange(Some(("textDocument/didChange", change(run))), "textDocument/hover")));
    drop(input);
    server.wait().ok().and(time)
}

/// How time and memory grow with ten times the tools, files and findings.
fn growth() {
    let sizes = [1_000, 10_000].map(made_up_project);
    println!("| Arguments | 1,000 tools | 10,000 tools |\n|---|---|---|");
    let formats = ["pretty", "concise", "json", "sarif", "github", "gitlab"].map(|format| vec!["--format", format]);
    let others = [
        vec!["tools"],
        vec!["--write-baseline", "b.json"],
        vec!["--baseline", "b.json"],
        vec!["--diff", "--unsafe-fixes"],
    ];
    for args in formats.into_iter().chain(others) {
        let costs = sizes.each_ref().map(|project| {
            let time = milliseconds(median((0..=RUNS).map(|_| time(project.path(), LINTER, &args))));
            peak_megabytes(project.path(), &args).map_or(time.clone(), |peak| format!("{time}, {peak} MB"))
        });
        println!("| `{}` | {} |", args.join(" "), costs.join(" | "));
    }
}

/// Half of the tools share one file, and the others are ten to a file. Each has two findings.
fn made_up_project(tools: usize) -> tempfile::TempDir {
    let project = tempfile::tempdir().expect("a temporary folder");
    let tool = |index: usize| {
        format!(
            "document.modelContext.registerTool({{\n  name: 'get_{index}',\n  description: 'Tells of shop {index}.',\n  \
             inputSchema: {{ type: 'object', properties: {{ day: {{ type: 'string' }} }} }},\n  execute: () => fetch('/shops/{index}'),\n}});\n"
        )
    };
    let ranges = (0..tools / 2).step_by(10).map(|first| first..first + 10).chain(std::iter::once(tools / 2..tools));
    for range in ranges {
        fs::write(project.path().join(format!("{}.js", range.start)), range.map(tool).collect::<String>())
            .expect("a file");
    }
    project
}

/// Nothing if the program is not installed.
fn time(folder: &Path, program: &str, args: &[&str]) -> Option<Duration> {
    let (start, mut command) = (Instant::now(), Command::new(program));
    command.args(args).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().ok().map(|_| start.elapsed())
}

/// Needs GNU time.
fn peak_megabytes(folder: &Path, args: &[&str]) -> Option<usize> {
    let run = Command::new("time").args(["-f", "%M", LINTER]).args(args).current_dir(folder).output().ok()?;
    Some(String::from_utf8_lossy(&run.stderr).lines().last()?.parse::<usize>().ok()? / 1024)
}

/// The first run only warms the cache.
fn median(runs: impl Iterator<Item = Option<Duration>>) -> Option<Duration> {
    let mut times = runs.collect::<Option<Vec<_>>>()?.split_off(1);
    times.sort();
    Some(times[RUNS / 2])
}

fn milliseconds(time: Option<Duration>) -> String {
    time.map_or("-".to_owned(), |time| format!("{:.1} ms", time.as_secs_f64() * 1000.0))
}
