//! The layers of `docs/architecture.md`.

mod common;

use regex::Regex;

/// A module may use only those before it, so there is no cycle.
const LAYERS: &[&str] = &[
    "bloom", "cache", "paths", "files", "model", "error", "panics", "config", "syntax", "project", "eval", "extract",
    "discover", "rules", "browser", "lint", "fix", "report", "lsp", "cli", "fuzz", "lib", "main",
];

/// The top-level module and the text of each source file.
fn sources() -> Vec<(String, String)> {
    let root = common::repository().join("src");
    let files = walkdir::WalkDir::new(&root)
        .into_iter()
        .flatten()
        .filter(|it| it.path().extension().is_some_and(|it| it == "rs"));
    let module = |path: &std::path::Path| {
        path.iter().nth(root.iter().count()).expect("a name").to_string_lossy().replace(".rs", "")
    };
    files.map(|it| (module(it.path()), std::fs::read_to_string(it.path()).expect("a file"))).collect()
}

#[test]
fn each_module_uses_only_the_layers_below_it() {
    let layer = |name: &str| LAYERS.iter().position(|it| *it == name).unwrap_or_else(|| panic!("{name} has no layer"));
    let uses = Regex::new(r"crate::(\w+|\{[\w, ]+\})").expect("a pattern");
    for (module, text) in sources() {
        for used in uses.captures_iter(&text).flat_map(|it| it.extract::<1>().1[0].trim_matches(['{', '}']).split(", "))
        {
            assert!(layer(used) <= layer(&module), "{module} uses {used}");
        }
    }
}

#[test]
fn the_evaluator_knows_neither_files_nor_webmcp_nor_frameworks() {
    for (_, text) in sources().iter().filter(|(module, _)| module == "eval") {
        for word in [
            "crate::project",
            "std::fs",
            "modelContext",
            "registerTool",
            "\"execute\"",
            "\"props\"",
            "React",
            "Angular",
        ] {
            assert!(!text.contains(word), "eval mentions {word}");
        }
    }
}
