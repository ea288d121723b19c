//! Times the linter beside ripgrep, oxlint and ESLint. A rival that is not on `PATH` is left out.
//!
//! `cargo bench -- PATH...` times each folder or file; a file is timed as the commit hook names it.
//! `cargo bench` alone times made-up projects of two sizes, in every output format.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const LINTER: &str = env!("CARGO_BIN_EXE_webmcp-lint");
const FILE_TYPES: &str = "*.{js,mjs,cjs,jsx,ts,mts,cts,tsx,html,htm,vue,svelte,astro,php,erb,liquid,njk,twig,hbs}";
const RUNS: usize = 15;

fn main() {
    let paths: Vec<PathBuf> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).map(Into::into).collect();
    if paths.is_empty() {
        return growth();
    }
    println!("| Path | webmcp-lint | rg -l | oxlint | ESLint |\n|---|---|---|---|---|");
    for path in paths {
        let (folder, name) =
            if path.is_dir() { (&*path, Path::new(".")) } else { (path.parent().unwrap_or(&path), &*path) };
        let name = name.file_name().and_then(|name| name.to_str()).unwrap_or(".");
        let times = [
            median(folder, LINTER, &["--force-exclude", name]),
            median(folder, "rg", &["-l", "modelContext", "-g", FILE_TYPES, name]),
            median(folder, "oxlint", &["-A", "all", "-D", "no-debugger", "--disable-nested-config", name]),
            path.is_file()
                .then(|| median(folder, "eslint", &["--no-config-lookup", "--rule", "no-debugger: 2", name]))
                .flatten(),
        ];
        println!("| {} | {} |", path.file_name().unwrap_or_default().display(), times.map(milliseconds).join(" | "));
    }
}

/// How the time grows with ten times the tools, files and findings.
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
        let times = sizes.each_ref().map(|project| milliseconds(median(project.path(), LINTER, &args)));
        println!("| `{}` | {} |", args.join(" "), times.join(" | "));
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

/// Nothing if the program is not installed. The first run only warms the cache.
fn median(folder: &Path, program: &str, args: &[&str]) -> Option<Duration> {
    let run = |_| {
        let start = Instant::now();
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .ok()?;
        Some(start.elapsed())
    };
    let mut times = (0..=RUNS).map(run).collect::<Option<Vec<_>>>()?.split_off(1);
    times.sort();
    Some(times[RUNS / 2])
}

fn milliseconds(time: Option<Duration>) -> String {
    time.map_or("-".to_owned(), |time| format!("{:.1} ms", time.as_secs_f64() * 1000.0))
}
