//! Files as people save them, and what else a folder may hold, give the findings and places of clean ones.

mod common;

use common::{Site, list, script, text};

#[test]
fn a_column_far_along_a_line_counts_characters() {
    let column = |comment: &str| {
        let site = Site::of(&script(&format!("/* é */\n/*{comment}*/ name: 'a b',")));
        site.run(&["--format", "json"]).json()["findings"][0]["location"]["column"].as_u64()
    };
    assert_eq!((column(""), column(&"é📚a".repeat(300))), (Some(12), Some(912)));
}

#[test]
fn a_span_that_is_cut_short_keeps_its_last_character_whole() {
    let site = Site::of(&format!(
        "document.modelContext.registerTool(\n{{description:'a{}',execute(){{}}}});",
        "é".repeat(99)
    ));
    let report = site.run(&["--format", "json"]).json();
    // The cut after 200 bytes falls in the 93rd `é`, which 15 characters come before.
    assert_eq!(report["findings"][0]["location"]["endColumn"], 15 + 93 + 1);
}

#[test]
fn files_as_people_save_them_give_the_same_findings() {
    let code = script(&format!("description: `{}\n{}`,", "a".repeat(250), "b".repeat(250)));
    let utf16: Vec<u8> = format!("\u{feff}{code}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let site = Site::new([
        ("a.js", code.clone().into_bytes()),
        ("bom.js", format!("\u{feff}{code}").into_bytes()),
        ("crlf.js", code.replace('\n', "\r\n").into_bytes()),
        ("utf16.js", utf16),
        ("shebang.js", format!("#!/usr/bin/env node\n{code}").into_bytes()),
        ("jsx.js", format!("{code}export default <p />;").into_bytes()),
        ("[id] (old)/A.JS", code.into_bytes()),
    ]);
    let report = site.report(&[]);
    let messages: Vec<&str> = list(&report["findings"]).iter().map(|finding| text(&finding["message"])).collect();
    assert_eq!(messages, ["the description of `get_hours` is 501 characters, over the budget of 500"; 7]);
}

#[cfg(unix)]
#[test]
fn pipes_and_link_loops_are_passed_over_unless_named() {
    let site = Site::of(&format!("import './pipe.js'; import '@/a';\n{}", script("")));
    let pipes = ["pipe.js", ".gitignore", "package.json", "tsconfig.json"].map(|name| site.path().join(name));
    assert!(std::process::Command::new("mkfifo").args(pipes).status().expect("mkfifo").success());
    std::os::unix::fs::symlink(".", site.path().join("here")).expect("a link");
    std::os::unix::fs::symlink("loop.js", site.path().join("loop.js")).expect("a link");
    assert_eq!((site.run(&[]).status, site.run(&["pipe.js"]).status, site.run(&["loop.js"]).status), (0, 2, 2));
}

#[test]
fn settings_in_utf16_resolve_imports() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let site = Site::of(&format!("import {{ NAME }} from 'names';\n{}", script("name: NAME")));
    site.write("shared/all.js", "export const NAME = 'a b';");
    site.write(
        "tsconfig.json",
        utf16(r#"{ "compilerOptions": { "allowJs": true, "paths": { "names": ["./shared/all.js"] } } }"#),
    );
    assert_eq!(Vec::from_iter(site.rules(&[])), ["invalid-name"]);
}

#[test]
fn copies_of_an_ignore_file_each_apply_below_their_own_folder() {
    let names = ["a/made.js", "a/deep/made.js", "shop/b/made.js", "shop/made.js"];
    let site = Site::new(names.map(|name| (name, script("name: 'a b',"))));
    ["a/.gitignore", "shop/b/.gitignore"].iter().for_each(|name| site.write(name, "\u{feff}/made.js\r\n"));
    let report = site.run(&["--format", "json"]).json();
    let paths: Vec<&str> = list(&report["findings"]).iter().map(|it| text(&it["location"]["path"])).collect();
    assert_eq!(paths, ["a/deep/made.js", "shop/made.js"]);
}

#[test]
fn every_kind_of_line_end_counts_as_one_line() {
    for line_end in ["\n", "\r\n", "\r"] {
        let report = Site::new([("a.js", script("name: 'a b',").replace('\n', line_end))]).report(&[]);
        assert_eq!(report["findings"][0]["location"]["line"], 6, "{line_end:?}");
    }
}

#[test]
fn a_fix_writes_the_line_end_that_the_file_has() {
    let lines = [
        "document.modelContext.registerTool({",
        "  name: 'get_hours',",
        "  description: 'Tells the hours.', execute: () => 1 });",
    ];
    for line_end in ["\n", "\r\n", "\r"] {
        let site = Site::new([("a.js", lines.join(line_end))]);
        site.run(&["--fix", "--unsafe-fixes"]);
        let fixed = [lines[0], lines[1], "  annotations: { readOnlyHint: true },", lines[2]];
        assert_eq!(site.read("a.js"), fixed.join(line_end));
    }
}

#[test]
fn a_named_file_of_declarations_parses() {
    let site = Site::new([("agent.d.ts", "export const modelContext: ModelContext;")]);
    assert!(site.rules(&["agent.d.ts"]).is_empty());
}
