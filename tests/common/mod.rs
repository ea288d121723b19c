//! Runs the binary on a project that is written to a temporary folder.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

pub mod outline;
pub mod projects;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub struct Site(TempDir);

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Site {
    pub fn new<P: AsRef<Path>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, C)>) -> Self {
        let site = Site(TempDir::new().expect("a temporary folder"));
        fs::create_dir(site.path().join(".git")).expect("a .git folder");
        files.into_iter().for_each(|(path, contents)| site.write(path, contents));
        site
    }

    /// Several files in one string, each after a line `--- path`. Text before the first such line is `main.js`.
    pub fn of(text: &str) -> Self {
        let text = if text.starts_with("--- ") { format!("\n{text}") } else { format!("\n--- main.js\n{text}") };
        Site::new(text.split("\n--- ").skip(1).map(|file| file.split_once('\n').unwrap_or((file, ""))))
    }

    pub fn copy_of(folder: &Path) -> Self {
        let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        Site::new(files.map(|it| {
            (it.path().strip_prefix(folder).expect("a prefix").to_owned(), fs::read(it.path()).expect("a file"))
        }))
    }

    pub fn git(&self, args: &[&str]) {
        let output = Command::new("git").current_dir(self.path()).args(args).output().expect("git runs");
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a folder");
        fs::write(path, contents).expect("a file");
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path().join(path)).expect("a file")
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path().join(path)).expect("a file")
    }

    /// Runs with `input` as standard input.
    pub fn pipe(&self, args: &[&str], input: &[u8]) -> Output {
        self.write(".git/input", input);
        let input = fs::File::open(self.path().join(".git/input")).expect("a file");
        self.command(args).stdin(input).output().expect("the binary runs")
    }

    pub fn reported_paths(&self, args: &[&str]) -> Vec<String> {
        list(&self.report(args)["findings"]).iter().map(|it| text(&it["location"]["path"]).to_owned()).collect()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        command_in(self.path(), args)
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.command(args).output().expect("the binary runs").into()
    }

    pub fn report(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--format", "json"]].concat()).json()
    }

    pub fn rules(&self, args: &[&str]) -> BTreeSet<String> {
        rules_of(&self.report(args))
    }

    pub fn tools(&self) -> Vec<Value> {
        list(&self.report(&["tools"])["tools"]).to_vec()
    }
}

impl Run {
    pub fn json(&self) -> Value {
        assert!(!self.stderr.contains("internal error"), "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {}{}", self.stdout, self.stderr))
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        Run {
            status: output.status.code().expect("no signal"),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

pub fn command_in(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_webmcp-lint"));
    command.current_dir(folder).args(args).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command
}

pub fn repository() -> PathBuf {
    env!("CARGO_MANIFEST_DIR").into()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn rules_of(report: &Value) -> BTreeSet<String> {
    list(&report["findings"]).iter().map(|finding| text(&finding["rule"]).to_owned()).collect()
}

/// A script that registers one tool. `fields` come last, and so replace the usual ones.
pub fn script(fields: &str) -> String {
    format!(
        "await document.modelContext.registerTool({{\n  name: 'get_hours',\n  description: 'Tells when the bakery is open.',\n  \
         annotations: {{ readOnlyHint: true }},\n  execute: () => '8 to 16',\n  {fields}\n}});\n"
    )
}

/// A field that makes the description this long.
pub fn description_of(length: usize) -> String {
    format!("description: '{}',", "a".repeat(length))
}

/// Fails with every fault, so that one run shows them all.
pub fn assert_no_faults(faults: impl Iterator<Item = Option<String>>) {
    let outcomes: Vec<Option<String>> = faults.collect();
    assert!(!outcomes.is_empty(), "no case was run");
    let faults: Vec<String> = outcomes.into_iter().flatten().collect();
    assert!(faults.is_empty(), "{} cases failed:\n{}", faults.len(), faults.join("\n"));
}

/// Says that a test cannot run here. In CI, where everything is installed, that is a failure.
pub fn left_out(what: &str) {
    assert!(std::env::var_os("CI").is_none(), "CI lacks something: {what}");
    // Written directly, since the test runner hides what `eprintln!` prints in a test that passes.
    std::io::Write::write_all(&mut std::io::stderr(), format!("left out: {what}\n").as_bytes())
        .expect("standard error");
}
