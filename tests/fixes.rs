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
fn every_byte_survives_a_fix_in_a_file_on_standard_input_and_in_a_patch() {
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |code| [b"// caf\xe9 \xef\xbf\xbd\n", code.as_bytes(), b"// \xe2\x82 \xff"].concat(),
        |code| format!("\u{feff}{}", code.replace('\n', " ")).into_bytes(),
        |code| code.replace('\n', "\r\n").into_bytes(),
        |code| code.replace('\n', "\r").into_bytes(),
        |code| format!("\u{feff}{code}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (index, encode) in encodings.into_iter().enumerate() {
        let [before, after] =
            ["1", "true"].map(|it| encode(&script(&format!("annotations: {{ readOnlyHint: {it} }},"))));
        let site = Site::new([("a b.js", &before)]);
        assert_eq!(site.pipe(&["--fix", "-", "--stdin-filename", "a b.js"], &before).stdout, after, "{index}");
        site.write("patch", site.pipe(&["--diff"], b"").stdout);
        site.git(&["-c", "core.autocrlf=false", "apply", "patch"]);
        assert_eq!(site.bytes("a b.js"), after, "{index}");
        site.write("a b.js", &before);
        assert_eq!((site.run(&["--fix"]).status, site.bytes("a b.js")), (0, after), "{index}");
    }
}

#[test]
fn a_read_only_file_is_left_alone_and_its_findings_are_reported() {
    let code = script("annotations: { readOnlyHint: 1 },");
    let site = Site::new([("a.js", &code), ("b.js", &code)]);
    let mut permissions = site.path().join("a.js").metadata().expect("the file").permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(site.path().join("a.js"), permissions).expect("the file");
    let run = site.run(&["--fix", "--format", "concise"]);
    assert!(
        run.stderr.contains("a.js was not fixed: it is read-only") && run.stderr.contains("Made 1 change in 1 file")
    );
    assert!(run.stdout.starts_with("a.js:6:") && run.stdout.contains("1 error"), "{}", run.stdout);
    assert_eq!((run.status, site.read("a.js")), (2, code));
}

#[test]
#[cfg(unix)]
fn a_fix_keeps_the_owner_the_mode_and_hard_links() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let site = Site::new(["a.js", "b.js"].map(|path| (path, script("annotations: { readOnlyHint: 1 },"))));
    let path = site.path().join("a.js");
    // Only root may give a file away.
    let _ = chown(&path, Some(1234), Some(1234));
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o750)).expect("the file");
    std::fs::hard_link(site.path().join("b.js"), site.path().join("twin")).expect("a link");
    let identity = || path.metadata().map(|it| (it.uid(), it.gid(), it.mode())).expect("the file");
    let before = identity();
    assert_eq!((site.run(&["--fix"]).status, identity()), (0, before));
    assert_eq!(site.read("twin"), site.read("a.js"));
}

#[test]
fn a_hint_for_a_librarys_tool_goes_into_annotations_once() {
    let code = |hints: &str| {
        format!(
            "import {{ useWebMCP }} from 'usewebmcp';\nuseWebMCP({{ name: 'get_hours', {hints}description: window.TEXT, execute: () => 1 }});"
        )
    };
    assert_eq!(fixed("a.js", &code(""), ALL), code("annotations: { readOnlyHint: true }, "));
}

#[test]
fn a_fix_that_adds_an_error_is_taken_back_alone() {
    let insecure =
        call("annotations: { readOnlyHint: 1 }, description: 'Tells.'", ", { exposedTo: ['http://a.example'] }");
    let unhinted = call("description: 'Tells.'", "").replace("get_hours", "get_days");
    let site = Site::new([("a.js", &*insecure), ("b.js", &unhinted), ("webmcp-lint.toml", "[origins]")]);
    site.run(ALL);
    assert_eq!(site.read("a.js"), insecure.replace(": 1", ": true"));
    assert!(site.read("b.js").contains("readOnlyHint"));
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
