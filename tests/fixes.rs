mod common;

use common::{Site, script};

const ALL: &[&str] = &["--fix", "--unsafe-fixes"];

/// Also checks that a second run changes nothing.
fn fixed(path: &str, code: &str, args: &[&str]) -> String {
    let site = Site::new([(path, code)]);
    site.run(args);
    let once = site.read(path);
    site.run(args);
    assert_eq!(site.read(path), once);
    once
}

fn call(fields: &str, options: &str) -> String {
    format!("document.modelContext.registerTool({{ name: 'get_hours', {fields}, execute() {{}} }}{options});")
}

#[test]
fn only_edits_that_change_nothing_are_safe() {
    let code = script("annotations: { readOnlyHint: 'true', consequentialHint: 'false', untrustedContentHint: 0 },");
    let safe = code.replace("'true'", "true").replace(": 0", ": false");
    assert_eq!(fixed("a.js", &code, &["--fix"]), safe);
    assert_eq!(fixed("a.js", &code, ALL), safe.replace("'false'", "false"));
}

#[test]
fn hints_origins_and_the_api_are_corrected() {
    const READS: &str = "annotations: { readOnlyHint: true }, description: 'Tells.'";
    let origin = |entry: &str| format!(", {{ exposedTo: ['{entry}'] }}");
    let old_api =
        |owner: &str| format!("if ('modelContext' in {owner}) {}", call(READS, "").replace("document", owner));
    for (before, after) in [
        (call("description: 'Tells.'", ""), call(READS, "")),
        (call(&READS.replace("Only", "only"), ""), call(READS, "")),
        (call("description: 'Tells.', readOnlyHint: true", ""), call(READS, "")),
        (call(READS, &origin("http://a.example")), call(READS, &origin("https://a.example"))),
        (call(&format!("{READS}, exposedTo: ['https://a.example']"), ""), call(READS, &origin("https://a.example"))),
        (old_api("navigator"), old_api("document")),
    ] {
        assert_eq!(fixed("a.js", &before, ALL), after);
    }
}

#[test]
fn the_files_layout_and_encoding_are_kept() {
    let manifest = |hints: &str| {
        format!("\u{feff}[{{\r\n\t\"name\": \"get_hours\",\r\n\t{hints}\"description\": \"Tells é.\"\r\n}}]")
    };
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let site = Site::new([("webmcp.json", utf16(manifest("")))]);
    site.run(ALL);
    let expected = utf16(manifest("\"annotations\": { \"readOnlyHint\": true },\r\n\t"));
    assert_eq!(std::fs::read(site.path().join("webmcp.json")).expect("the file"), expected);
}

#[test]
fn a_file_whose_bytes_would_be_lost_is_left_alone() {
    let bytes = [b"// caf\xe9\n", script("annotations: { readOnlyHint: 1 },").as_bytes()].concat();
    let site = Site::new([("a.js", &bytes)]);
    assert_eq!(site.run(&["--fix"]).status, 2);
    assert_eq!(std::fs::read(site.path().join("a.js")).expect("the file"), bytes);
}

#[test]
fn what_other_tools_share_is_not_edited() {
    let factory = "const add = (name, description) => document.modelContext.registerTool({ name, description, annotations: {}, execute() {} });\n\
                   add('get_hours', 'Tells the hours.');\nadd('set_hours', 'Sets the hours.');";
    assert_eq!(fixed("a.js", factory, ALL), factory);
    let shared = |value: &str| {
        format!(
            "const BASE = {{ debugging: true }};\n{}",
            call(&format!("description: 'Tells.', annotations: {value}"), "")
        )
    };
    assert_eq!(fixed("a.js", &shared("BASE"), ALL), shared("{ ...BASE, readOnlyHint: true }"));
}

#[test]
fn a_diff_changes_no_file() {
    let code = script("annotations: { readOnlyHint: 1 },");
    let site = Site::of(&code);
    let run = site.run(&["--diff"]);
    assert!(
        run.stdout.contains("-  annotations: { readOnlyHint: 1 },\n+  annotations: { readOnlyHint: true },\n"),
        "{}",
        run.stdout
    );
    assert_eq!((run.status, site.read("main.js")), (1, code));
}
