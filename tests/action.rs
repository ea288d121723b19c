//! The GitHub Action's script, run by the machine's own Bash.
#![cfg(unix)]

mod common;

use std::path::Path;
use std::process::Command;

use common::{Run, Site, description_of, repository, script};

fn run(site: &Site, paths: &str, args: &str) -> Run {
    let binaries = Path::new(env!("CARGO_BIN_EXE_webmcp-lint")).parent().expect("a folder");
    let variables = [
        ("LINT_PATHS", paths),
        ("LINT_ARGS", args),
        ("LINT_SARIF_FILE", "out.sarif"),
        ("GITHUB_STEP_SUMMARY", "summary"),
    ];
    let mut command = Command::new("/bin/bash");
    command.arg(repository().join("packaging/action")).current_dir(site.path()).envs(variables);
    command.env("PATH", format!("{}:/usr/bin:/bin", binaries.display())).output().expect("Bash runs").into()
}

#[test]
fn paths_are_lines_and_args_are_words_with_quotes() {
    let site = Site::new(["old code/a.js", "new code/a.js"].map(|path| (path, script(&description_of(501)))));
    let count = |paths, args| run(&site, paths, args).stdout.matches("::error file=").count();
    assert_eq!((count(".", ""), count("new code\n\nold code\n", "")), (2, 2));
    assert_eq!(count(".", "--fail-on warning\n--exclude 'old code/**' --exclude \"$(touch ran)\""), 1);
    assert!(!site.path().join("ran").exists() && site.read("summary").contains("get\\_hours"));
    assert!(site.read("out.sarif").contains("new%20code/a.js"));
    assert_eq!((run(&site, ".", "").status, run(&site, ".", "--exclude 'old").status), (1, 2));
}
