//! Each format says the same thing, and a tool's text stays text in all of them.

mod common;

use common::{Site, description_of, list, script, text};
use serde_json::json;

const FORMATS: [&str; 6] = ["pretty", "concise", "json", "sarif", "github", "gitlab"];

#[test]
fn json_points_at_the_text_to_change() {
    let site = Site::of(&script(&format!("/* é */ {}", description_of(501))));
    let report = site.report(&[]);
    assert_eq!(
        report["findings"][0]["location"],
        json!({ "path": "main.js", "line": 6, "column": 24, "endLine": 6, "endColumn": 527 })
    );
    assert_eq!(report["findings"][0]["tool"], "get_hours");
    assert_eq!(report["summary"], json!({ "files": 1, "tools": 1, "unresolved": 0, "errors": 1, "warnings": 0 }));
}

#[test]
fn a_fault_in_a_shared_constant_is_one_finding_that_names_each_tool() {
    let site = Site::of(
        "const annotations = { readOnlyHint: 'true' };\n\
         for (const name of ['a', 'b']) document.modelContext.registerTool({ name, description: `Tells of ${name}.`, annotations, execute() {} });",
    );
    let report = site.report(&[]);
    assert_eq!((list(&report["findings"]).len(), &report["findings"][0]["tools"]), (1, &json!(["a", "b"])));
}

#[test]
fn the_readable_report_marks_the_part_that_is_over() {
    let site = Site::of(&script(r"description: 'Fits\u0021 ' + 'this is over',"));
    site.write("webmcp-lint.toml", "[budgets]\ndescription = 11");
    let marked =
        " 6 │ description: 'Fits\\u0021 ' + 'this is over',\n   ·                                    ───┬───\n";
    assert!(site.run(&[]).stdout.contains(marked), "{}", site.run(&[]).stdout);
}

#[test]
fn the_status_is_the_same_in_every_format_and_output_keeps_the_terminal_readable() {
    let site = Site::of(&script(&description_of(501)));
    for format in FORMATS {
        let run = site.run(&["--format", format, "--output", "report"]);
        assert_eq!((run.status, site.run(&["--format", format]).stdout), (1, site.read("report")), "{format}");
        assert!(run.stdout.starts_with("error[long-description]") && site.read("report").contains("long-description"));
    }
}

#[test]
fn output_replaces_only_a_report_or_an_empty_file() {
    let site = Site::new([("a.js", script("")), ("b.js", script("annotations: { readOnlyHint: 1 },"))]);
    site.run(&["--write-baseline", "baseline.json"]);
    site.write("notes.md", format!("Last week:\n{}", site.run(&[]).stdout));
    site.write("webmcp.json", site.run(&["tools", "--format", "json"]).stdout);
    site.write("other.sarif", r#"{"runs": [{"tool": {"driver": {"name": "other"}}}]}"#);
    for path in ["a.js", "baseline.json", "notes.md", "webmcp.json", "other.sarif"] {
        let before = (site.read(path), site.read("b.js"));
        let run = site.run(&["--fix", "--output", path, "b.js"]);
        assert!(run.status == 2 && run.stderr.contains("not a report"), "{path}: {}", run.stderr);
        assert_eq!((site.read(path), site.read("b.js")), before);
    }
    site.write("report", "");
    for (format, path) in FORMATS.iter().flat_map(|format| ["a.js", "b.js", "notes.md"].map(|path| (format, path))) {
        assert_ne!(site.run(&["--format", format, "--output", "report", path]).status, 2, "before {format} on {path}");
    }
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_leaves_no_cut_file() {
    let site = Site::new((0..40).map(|index| (format!("{index}.js"), script(&description_of(501)))));
    site.run(&["--write-baseline", "old.json", "0.js"]);
    let before = site.read("old.json");
    for args in ["--write-baseline old.json", "--write-baseline new.json", "--output new.json"] {
        let limited = format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {args}");
        let mut shell = std::process::Command::new("sh");
        let output = shell.args(["-c", &limited, env!("CARGO_BIN_EXE_webmcp-lint")]).current_dir(site.path()).output();
        assert_eq!(output.expect("the shell runs").status.code(), Some(2), "{args}");
        assert_eq!((site.read("old.json"), site.path().read_dir().expect("a folder").count()), (before.clone(), 42));
    }
}

#[test]
fn code_hosts_get_paths_from_the_top_of_the_repository() {
    let site = Site::new([("web/src/a.js", script(&description_of(501)))]);
    let inside = |format| {
        common::Run::from(
            common::command_in(&site.path().join("web"), &["--format", format]).output().expect("it runs"),
        )
    };
    for format in ["github", "gitlab", "sarif"] {
        assert_eq!(inside(format).stdout, site.run(&["--format", format]).stdout);
        assert!(inside(format).stdout.contains("web/src/a.js"), "{format}");
    }
    assert_eq!(inside("json").json()["findings"][0]["location"]["path"], "src/a.js");
}

#[test]
#[cfg_attr(windows, ignore = "the file's name is not allowed there")]
fn a_tools_text_cannot_steer_what_shows_it() {
    let name = "a\u{1b}[31m\u{202e}\\n::error::x ##[error] [link](https://x.example) <img> | %0A";
    let site = Site::new([("a,b::c\u{1b}.js", script(&format!("name: '{name}',")))]);
    let outputs = ["pretty", "concise", "github"].map(|format| site.run(&["--format", format]).stdout);
    let markdown = site.run(&["tools", "--format", "markdown"]).stdout;
    for output in outputs.iter().chain([&site.run(&["tools"]).stdout, &markdown]) {
        assert!(!output.contains(['\u{1b}', '\u{202e}']) && !output.contains("\n::error::x"), "{output}");
    }
    assert!(outputs[2].starts_with("::error file=a%2Cb%3A%3Ac") && !outputs[2].contains("##["), "{}", outputs[2]);
    assert!(!markdown.contains("](") && !markdown.contains(" <img"), "{markdown}");
    assert!(site.run(&["--format", "sarif"]).stdout.contains(r"\\[link\\]"));
}

#[test]
fn json_spells_out_every_control_and_keeps_its_value() {
    let hidden = "\u{7f}\u{9b}\u{202e}\u{e0041}";
    let site = Site::new([(format!("a{hidden}.js"), script(&format!("description: 'Tells é{hidden}'")))]);
    for args in ["json", "sarif", "gitlab"].map(|format| ["--format", format]) {
        assert!(!site.run(&args).stdout.contains(|c| hidden.contains(c)), "{args:?}");
    }
    let listing = site.run(&["tools", "--format", "json"]);
    assert!(listing.stdout.contains(r"Tells é\u007f\u009b\u202e\udb40\udc41"));
    assert_eq!(listing.json()["tools"][0]["description"], format!("Tells é{hidden}"));
}

#[test]
fn sarif_has_help_fixes_and_fingerprints_that_survive_moved_lines() {
    let code = script("annotations: { readOnlyHint: 'true' },");
    let site = Site::new([("a b.js", &code)]);
    let run = || site.run(&["--format", "sarif"]).json()["runs"][0].clone();
    let (before, result) = (run(), run()["results"][0].clone());
    let rule = &before["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().expect("an index") as usize];
    assert!(text(&rule["help"]["markdown"]).starts_with("# non-boolean-hint"));
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "a%20b.js");
    assert!(
        list(&before["tool"]["driver"]["rules"])
            .iter()
            .all(|it| text(&it["fullDescription"]["text"]).len() > text(&it["shortDescription"]["text"]).len() + 1)
    );
    assert!(text(&result["partialFingerprints"]["primaryLocationLineHash"]).ends_with(":1"));
    assert_eq!(result["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"], "true");
    site.write("a b.js", format!("\n\n{code}"));
    assert_eq!(run()["results"][0]["partialFingerprints"], result["partialFingerprints"]);
    assert_eq!(site.run(&["--format", "gitlab"]).json()[0]["location"]["lines"]["begin"], 8);
}

#[test]
fn the_list_of_tools_is_itself_a_manifest() {
    let site = Site::of(&script("inputSchema: { type: 'object', properties: { day: { type: 'string' } } },"));
    let copy = Site::new([("webmcp.json", site.run(&["tools", "--format", "json"]).stdout)]);
    for key in ["name", "description", "inputSchema", "annotations"] {
        assert_eq!(copy.tools()[0][key], site.tools()[0][key]);
    }
    assert_eq!(copy.rules(&[]), site.rules(&[]));
}

#[test]
fn colours_follow_the_flag_and_the_environment() {
    let site = Site::of(&script(&description_of(501)));
    let is_coloured = |args: &[&str], variables: &[(&str, &str)]| {
        site.command(args).envs(variables.iter().copied()).output().expect("the binary runs").stdout.contains(&0x1b)
    };
    assert!(is_coloured(&["--color", "always"], &[]) && is_coloured(&[], &[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[], &[]) && !is_coloured(&[], &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}
