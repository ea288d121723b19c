//! Paths, configuration, suppressions, baselines and exit statuses.

mod common;

use std::io::Write;
use std::process::Stdio;

use common::{Run, Site, description_of, list, script, text};

fn long() -> String {
    script(&description_of(501))
}

fn reported_paths(site: &Site, args: &[&str]) -> Vec<String> {
    list(&site.report(args)["findings"]).iter().map(|it| text(&it["location"]["path"]).to_owned()).collect()
}

#[test]
fn a_run_that_cannot_be_done_is_status_2_with_the_cause() {
    let site = Site::of(&script(""));
    for (args, cause) in [
        (&["nowhere"][..], "cannot read nowhere"),
        (&["--rule", "long-descripton=off"], "did you mean `long-description`?"),
        (&["--config", "none.toml"], "cannot read none.toml"),
        (&["--baseline", "main.js"], "main.js is not a baseline"),
        (&["--write-baseline", "main.js"], "main.js is not a baseline"),
        (&["-"], "--stdin-filename"),
        (&["explain", "nothing"], "unknown rule `nothing`"),
    ] {
        let run = site.run(args);
        assert!(run.status == 2 && run.stderr.contains(cause), "{args:?}: {}", run.stderr);
    }
}

#[test]
fn bad_configuration_is_shown_in_place_with_a_suggestion() {
    for (file, contents, place, help) in [
        ("webmcp-lint.toml", "[budgets]\ndescripton = 9", "webmcp-lint.toml:2:1", "did you mean `description`?"),
        ("webmcp-lint.toml", "[rules]\nlong-nam = 'off'", "webmcp-lint.toml:2:1", "did you mean `long-name`?"),
        ("webmcp-lint.toml", "[rules]\nhints = 'warn'", "webmcp-lint.toml:2:9", "did you mean `warning`?"),
        ("webmcp-lint.toml", "[origins]\nread = ['*']", "webmcp-lint.toml:2:", "not one secure origin"),
        ("package.json", "{\"webmcp-lint\": {\n\"exclud\": []}}", "package.json:2:1", "did you mean `exclude`?"),
    ] {
        let run = Site::new([(file, contents)]).run(&[]);
        assert!(run.status == 2 && run.stderr.contains(place) && run.stderr.contains(help), "{}", run.stderr);
    }
}

#[test]
fn finding_no_tools_says_so() {
    let site = Site::of("console.log(1)");
    assert_eq!((site.run(&[]).status, site.run(&[]).stdout.as_str()), (0, "No WebMCP tools found in 1 file.\n"));
    assert_eq!(site.run(&["--require-tools"]).status, 1);
}

#[test]
fn the_walk_leaves_out_what_is_not_the_sites_own() {
    let left_out = [
        "node_modules/a/a.js",
        "dist/a.js",
        "tests/a.js",
        "a.test.js",
        "a.min.js",
        "made/a.js",
        "legacy/a.js",
        "e2e/a.js",
    ];
    let site = Site::new(left_out.iter().chain(&["e2e/site/a.js", "routes/build/a.js"]).map(|path| (path, long())));
    site.write(".gitignore", "made/");
    site.write("webmcp-lint.toml", "exclude = ['legacy/**']\ninclude = ['e2e/site/**']");
    assert_eq!(reported_paths(&site, &[]), ["e2e/site/a.js", "routes/build/a.js"]);
    assert_eq!(reported_paths(&site, &["dist", "made"]), ["dist/a.js", "made/a.js"]);
    assert_eq!(reported_paths(&site, &["--exclude", "routes"]), ["e2e/site/a.js"]);
    assert!(reported_paths(&site, &[&["--force-exclude"], &left_out[..]].concat()).is_empty());
    assert!(site.run(&["--verbose"]).stderr.contains("left out made: ignored by git"));
}

#[test]
fn naming_any_file_of_a_tool_gives_its_findings() {
    let site = Site::of(
        "import { tools } from './tools.js';\ntools.forEach((tool) => document.modelContext.registerTool(tool));\n\
         --- tools.js\nimport { TEXT } from './text.js';\nexport const tools = [{ name: 'a', description: TEXT, execute() {} }];\n\
         --- text.js\nexport const TEXT = 'a'.repeat(501);\n--- other.js\n",
    );
    for named in ["main.js", "tools.js", "text.js"] {
        assert_eq!(reported_paths(&site, &["--force-exclude", named]), ["text.js"], "{named}");
    }
    assert!(reported_paths(&site, &["other.js"]).is_empty());
}

#[test]
fn the_nearest_configuration_and_its_overrides_govern_a_tool() {
    let site = Site::new(["a.js", "admin/a.js", "app/a.js", "web/a.js"].map(|path| (path, long())));
    site.write("export.js", script(&format!("name: 'export_all', {}", description_of(501))));
    site.write("app/package.json", r#"{"webmcp-lint": {"rules": {"budgets": "off"}}}"#);
    site.write("web/package.json", r#"{"devDependencies": {"webmcp-lint": "1"}}"#);
    site.write(
        "webmcp-lint.toml",
        "[[overrides]]\npaths = ['admin/**']\nbudgets = { description = 501 }\n\
         [[overrides]]\ntools = ['export_*']\nrules = { long-description = 'off' }",
    );
    assert_eq!(reported_paths(&site, &[]), ["a.js", "web/a.js"]);
    assert_eq!(reported_paths(&site, &["--no-config"]).len(), 5);
    assert_eq!(site.run(&["--rule", "all=warning", "--rule", "hints=off"]).status, 0);
    assert_eq!(site.run(&["--fail-on", "never"]).status, 0);
}

#[test]
fn budgets_count_what_the_configuration_says() {
    let site = Site::of(&script("description: 'e\\u0301📚',"));
    for (count, length) in [("graphemes", 2), ("code-points", 3), ("utf16", 4)] {
        site.write("webmcp-lint.toml", format!("[budgets]\ndescription = 1\ncount = '{count}'"));
        assert!(site.run(&[]).stdout.contains(&format!("is {length} characters")), "{count}");
    }
}

#[test]
fn comments_suppress_a_line_a_tool_or_a_file() {
    const IGNORE: &str = "webmcp-lint: ignore[long-description] legal wording";
    let form = format!("<form toolname='a' tooldescription='{}' toolautosubmit></form>", "a".repeat(501));
    let site = Site::new([
        ("same-line.js", script(&format!("{} // {IGNORE}", description_of(501)))),
        ("above.js", script(&format!("/* {IGNORE} */\n  {}", description_of(501)))),
        ("tool.js", format!("// {IGNORE}\n// which runs on\n{}", long())),
        ("file.js", format!("{}// webmcp-lint: ignore-file[budgets]", long())),
        ("page.html", format!("<!-- {IGNORE} -->\n{form}")),
        ("view.jsx", format!("export default () => <>\n{{/* {IGNORE} */}}\n{form}</>;")),
    ]);
    assert!(
        site.run(&[]).stdout.ends_with("no findings (6 suppressed or in the baseline)\n"),
        "{}",
        site.run(&[]).stdout
    );
    site.write("tool.js", format!("// {IGNORE}\nconst other = 1;\n{}", long()));
    site.write(
        "plain.js",
        "// webmcp-lint: ignore[long-nam]\n// webmcp-lint: ignore\nconst sample = '// webmcp-lint: ignore[x]';",
    );
    assert_eq!(reported_paths(&site, &[]), ["plain.js", "plain.js", "tool.js", "tool.js"]);
}

#[test]
fn a_baseline_holds_until_a_finding_is_new_or_grows() {
    let site = Site::new([("a.js", script(&description_of(510))), ("b.js", long())]);
    let status = || site.run(&["--baseline", "baseline.json"]).status;
    assert_eq!(site.run(&["--write-baseline", "baseline.json"]).status, 0);
    site.write("a.js", format!("\n\n{}", script(&description_of(505))));
    assert_eq!(status(), 0);
    site.write("a.js", script(&description_of(511)));
    assert_eq!(status(), 1);
    site.run(&["a.js", "--write-baseline", "baseline.json"]);
    assert_eq!(status(), 0, "what it held about b.js is kept");
    site.write("c.js", long());
    assert_eq!(status(), 1);
}

#[test]
fn a_baseline_of_version_1_opens_and_a_later_one_is_refused() {
    let stored = r#"{"version": 1, "findings": [{"path":"../main.js","rule":"long-description","tool":"get_hours","length":501}]}"#;
    let site = Site::new([
        ("main.js", long()),
        ("ci/v1.json", stored.to_owned()),
        ("v2.json", r#"{"version": 2}"#.to_owned()),
    ]);
    assert_eq!(site.run(&["--baseline", "ci/v1.json"]).status, 0);
    assert!(site.run(&["--baseline", "v2.json"]).stderr.contains("format version 2"));
}

#[test]
fn standard_input_stands_for_a_file_and_sees_its_imports() {
    let site = Site::of("--- src/text.js\nexport const TEXT = 'a'.repeat(501);");
    let mut command = site.command(&["-", "--stdin-filename", "src/new.js"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the binary runs");
    let code = format!("import {{ TEXT }} from './text.js';\n{}", script("description: TEXT"));
    child.stdin.take().expect("a pipe").write_all(code.as_bytes()).expect("it reads");
    let run = Run::from(child.wait_with_output().expect("it ends"));
    assert!(run.status == 1 && run.stdout.contains("long-description"), "{}", run.stdout);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let site = Site::new((0..400).map(|index| (format!("{index}.js"), long())));
    let mut child = site.command(&[]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("the binary runs");
    drop(child.stdout.take());
    let run = Run::from(child.wait_with_output().expect("it ends"));
    assert_eq!((run.status, run.stderr.as_str()), (1, ""));
}

#[test]
fn completions_name_the_flags() {
    assert!(Site::of("").run(&["completions", "bash"]).stdout.contains("--force-exclude"));
}

#[test]
fn a_flag_of_a_lint_run_is_refused_before_a_command() {
    let site = Site::new([("tools/a.js", script("name: 'a b',"))]);
    let run = site.run(&["--format", "json", "tools"]);
    assert!(run.status == 2 && run.stderr.contains("`./tools`"), "{}", run.stderr);
    assert_eq!((site.run(&["--quiet", "./tools"]).status, site.run(&["--fail-on", "warning", "tools"]).status), (1, 0));
}

#[test]
fn the_list_of_tools_lints_like_their_source() {
    let form = "<form toolname=pay_bill tooldescription='Pays the bill.'><button>Pay</button></form>";
    let site = Site::new([("a.html", form), ("b.html", form), ("c.js", &script("description: window.TEXT,"))]);
    let listed = Site::new([("list.json", site.run(&["tools", "--format", "json"]).stdout)]);
    assert_eq!(listed.rules(&["list.json"]), ["unresolved-tool".to_owned()].into());
}
