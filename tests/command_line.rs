//! Paths, configuration and exit statuses.

mod common;

use std::process::Stdio;

use common::{Run, Site, description_of, script};

fn long() -> String {
    script(&description_of(501))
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
fn naming_any_file_of_a_tool_gives_its_findings() {
    let site = Site::of(
        "import { tools } from './tools.js';\ntools.forEach((tool) => document.modelContext.registerTool(tool));\n\
         --- tools.js\nimport { TEXT } from './text.js';\nexport const tools = [{ name: 'a', description: TEXT, execute() {} }];\n\
         --- text.js\nexport const TEXT = 'a'.repeat(501);\n--- other.js\n",
    );
    for named in ["main.js", "tools.js", "text.js"] {
        assert_eq!(site.reported_paths(&["--force-exclude", named]), ["text.js"], "{named}");
    }
    assert!(site.reported_paths(&["other.js"]).is_empty());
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
    assert_eq!(site.reported_paths(&[]), ["a.js", "web/a.js"]);
    assert_eq!(site.reported_paths(&["--no-config"]).len(), 5);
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
fn an_origin_that_is_not_known_cannot_pass_a_list() {
    for options in [
        "{ exposedTo: [window.A] }",
        "{ exposedTo: window.A }",
        "window.A",
        "{ ...window.A }",
        "{ exposedTo: [`https://${window.A}`] }",
    ] {
        let site = Site::of(&script("").replace("});", &format!("}}, {options});")));
        site.write("webmcp-lint.toml", "[origins]\nread = ['https://a.example']");
        assert_eq!((site.run(&[]).status, site.rules(&[])), (1, ["unlisted-origin".to_owned()].into()), "{options}");
        assert_eq!(site.rules(&["--rule", "unlisted-origin=off"]), ["unresolved-tool".to_owned()].into(), "{options}");
    }
}

#[test]
fn standard_input_stands_for_a_file_and_sees_its_imports() {
    let site = Site::of("--- src/text.js\nexport const TEXT = 'a'.repeat(501);");
    let code = format!("import {{ TEXT }} from './text.js';\n{}", script("description: TEXT"));
    let run = Run::from(site.pipe(&["-", "--stdin-filename", "src/../src/new.js"], code.as_bytes()));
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

#[test]
fn verbose_accounts_for_each_mention() {
    let tool = common::script("");
    let site = Site::of(&format!(
        "// modelContext is new\nif (document.modelContext) {{}}\n--- tools.js\n{tool}\n--- README.md\n`modelContext`\n\
         --- page.pug\nform(toolname='a' tooldescription='b')"
    ));
    let stderr = site.run(&["--verbose"]).stderr;
    assert_eq!(
        Vec::from_iter(stderr.lines()),
        [
            "mention README.md:1: dismissed as documentation",
            "mention main.js:1: dismissed as a comment",
            "mention main.js:2: dismissed as a feature test, or other code that registers nothing",
            "mention page.pug:1: has a finding",
            "mention tools.js:1: part of a tool",
        ]
    );
}

#[test]
fn a_guess_is_only_a_warning_and_is_counted_as_unresolved() {
    let long = common::description_of(501);
    let by_shape = format!(
        "export const it = {{ name: 'get_a', {long} execute() {{}} }}; document.modelContext.registerTool(other);"
    );
    let by_name = format!(
        "export const add = (modelContext) => modelContext.registerTool({{ name: 'get_a', {long} execute() {{}} }});"
    );
    let by_ending = format!(
        "import {{ it }} from '@copy/shop/it'; document.modelContext.registerTool(it);\n--- far/copy/shop/it.js\nexport const it = {{ name: 'get_a', {long} execute() {{}} }};"
    );
    for (project, is_listed_as_guess) in [(by_shape, true), (by_name, false), (by_ending, false)] {
        let site = Site::of(&project);
        let report = site.report(&[]);
        assert!(common::rules_of(&report).contains("long-description"), "{report}");
        assert_eq!([&report["summary"]["errors"], &report["summary"]["unresolved"]], [0, 1], "{report}");
        assert_eq!(site.tools()[0]["guessed"] == true, is_listed_as_guess);
    }
}
