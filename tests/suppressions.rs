//! Which comments suppress which findings.

mod common;

use common::{Site, description_of, script};

const IGNORE: &str = "webmcp-lint: ignore[long-description] legal wording";
const IGNORE_FILE: &str = "webmcp-lint: ignore-file[long-description]";

fn long() -> String {
    script(&description_of(501))
}

fn form(start: &str) -> String {
    format!("<form toolname='a' tooldescription='{start}{}' toolautosubmit></form>", "a".repeat(501))
}

fn tool() -> String {
    format!("{{ name: 'open_a', {} execute() {{}} }}", description_of(501))
}

#[test]
fn comments_suppress_a_line_a_tool_or_a_file() {
    let (form, tool) = (form(""), tool());
    let in_template = |path, comment: String| (path, format!("{comment}\n{form}"));
    for (path, code) in [
        ("same-line.js", script(&format!("{} // {IGNORE}", description_of(501)))),
        ("above.js", script(&format!("/* {IGNORE} */\n  {}", description_of(501)))),
        ("tool.js", format!("// {IGNORE}\n// which runs on (see the law),\n{}", long())),
        ("documented.js", format!("/**\n * {IGNORE}\n * @example run();\n */\n{}", long())),
        ("call.js", format!("const tool = {tool};\n// {IGNORE}\ndocument.modelContext.registerTool(tool);")),
        (
            "caller.js",
            format!("const add = (it) => document.modelContext.registerTool(it);\n// {IGNORE}\nadd({tool});"),
        ),
        ("file.js", format!("{}// webmcp-lint: ignore-file[budgets]", long())),
        ("view.jsx", format!("export default () => <>\n{{/* {IGNORE} */}}\n{form}</>;")),
        ("string.js", format!("document.body.innerHTML = `\n<!-- {IGNORE} -->\n{form}`;")),
        ("webmcp.json", format!("[\n// {IGNORE}\n{{\"name\": \"open_a\", \"description\": \"{}\"}}]", "a".repeat(501))),
        ("script.html", format!("<script type=module>\n// {IGNORE}\n{}</script>", long())),
        in_template("a.html", format!("<!-- {IGNORE} -->")),
        in_template("a.vue", format!("<!-- {IGNORE} -->")),
        in_template("a.astro", format!("{{/* {IGNORE} */}}")),
        in_template("a.twig", format!("{{# {IGNORE} #}}")),
        in_template("a.hbs", format!("{{{{!-- {IGNORE} --}}}}")),
        in_template("a.erb", format!("<%# {IGNORE} %>")),
        in_template("a.cshtml", format!("@* {IGNORE} *@")),
        in_template("a.php", format!("<?php // {IGNORE} ?>")),
        in_template("b.php", format!("<?php\n$a = 'b';\n# {IGNORE_FILE}\n?>")),
        in_template("a.liquid", format!("{{% comment %}} {IGNORE} {{% endcomment %}}")),
    ] {
        let shown = Site::new([(path, code)]).run(&[]).stdout;
        assert!(shown.ends_with("no findings (1 suppressed or in the baseline)\n"), "{path}: {shown}");
    }
}

#[test]
fn a_comment_covers_only_what_it_is_written_at() {
    const CALL: &str = "document.modelContext.registerTool";
    let (tool, long_text) = (tool(), "a".repeat(501));
    let caller = format!("\n--- caller.js\nimport {{ add }} from './main.js';\nadd({tool});");
    let disabled = long().lines().map(|line| format!("// {line}\n")).collect::<String>();
    for files in [
        format!("// {IGNORE}\nconst other = 1;\n{}", long()),
        format!("// {IGNORE_FILE}\nexport const add = (it) => {CALL}(it);{caller}"),
        format!("export function add(it) {{\n// {IGNORE}\n{CALL}(it);\n}}{caller}"),
        format!(
            "export function add(it) {{\n// {IGNORE}\n{CALL}({{ ...it, description: `Shop: ${{it.description}}` }});\n}}{caller}"
        ),
        format!("function add(it) {{\n// {IGNORE}\n{CALL}(it);\n}}\nadd({tool});"),
        format!("const all = [{tool}];\nfor (const it of all)\n// {IGNORE}\n{CALL}(it);"),
        format!("// {IGNORE}\n{disabled}\n{}", long()),
        format!("// {IGNORE}\n/* {CALL}(old); */\n{}", long()),
        format!("// {CALL}(old); // {IGNORE}\n{}", long()),
        format!("--- a.html\n<!-- {IGNORE} -->\n<!-- {0} -->\n{0}", form("")),
        script(&format!("description: `Tells.\n// {IGNORE_FILE}\n{long_text}`,")),
        script(&format!("description: 'Tells. <!-- {IGNORE_FILE} --> {long_text}',")),
        format!("--- a.html\n{}", form(&format!("\n<!-- {IGNORE_FILE} -->\n"))),
        format!("--- a.html\n<p>\n// {IGNORE_FILE}\n</p>{}", form("")),
        format!("--- webmcp.json\n[{{\"name\": \"open_a\", \"description\": \"a // {IGNORE_FILE} {long_text}\"}}]"),
    ] {
        assert!(Site::of(&files).rules(&[]).contains("long-description"), "{files}");
    }
}

#[test]
fn a_wrappers_own_faults_are_suppressed_in_it() {
    let site = Site::of(
        "// webmcp-lint: ignore[unresolved-tool] a library\nexport const add = (it) => document.modelContext.registerTool(it);",
    );
    assert!(site.run(&[]).stdout.ends_with("no findings (1 suppressed or in the baseline)\n"));
}

#[test]
fn a_comment_that_does_nothing_is_reported() {
    let site = Site::of(
        "// webmcp-lint: ignore[long-nam]\n// webmcp-lint: ignore\nconst sample = '// webmcp-lint: ignore[x]';",
    );
    assert_eq!(site.report(&[])["summary"]["warnings"], 2);
}
