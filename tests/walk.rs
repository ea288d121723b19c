//! Which files a run reads, also as a commit hook calls it.

mod common;

use common::{Site, description_of, script};

fn long() -> String {
    script(&description_of(501))
}

#[test]
fn the_walk_leaves_out_what_is_not_the_sites_own() {
    let left_out = [
        "node_modules/a/a.js",
        "vendor/a.js",
        "app/assets/vendor/a.js",
        "dist/a.js",
        "tests/a.js",
        "test-fixtures/a.js",
        "src/__fixtures__/a.js",
        "app/tests/helper.js",
        "app/__tests__/page.js",
        "a.test.js",
        "a.min.js",
        "made/a.js",
        "legacy/a.js",
        "e2e/a.js",
    ];
    let routes = [
        "app/test/page.js",
        "app/vendor/[id]/page.js",
        "e2e/site/a.js",
        "routes/build/a.js",
        "speed-test/a.js",
        "src/routes/fixtures/a.js",
    ];
    let site = Site::new(left_out.iter().chain(&routes).map(|path| (path, long())));
    site.write(".gitignore", "made/");
    site.write("webmcp-lint.toml", "exclude = ['legacy/**']\ninclude = ['e2e/site/**']");
    assert_eq!(site.reported_paths(&[]), routes);
    assert_eq!(site.reported_paths(&[&["--force-exclude"], &routes[..]].concat()), routes);
    assert_eq!(site.reported_paths(&["dist", "made"]), ["dist/a.js", "made/a.js"]);
    assert_eq!(site.reported_paths(&["--exclude", "routes", "--exclude", "app"]), ["e2e/site/a.js", "speed-test/a.js"]);
    assert!(site.reported_paths(&[&["--force-exclude"], &left_out[..]].concat()).is_empty());
    assert!(site.run(&["--verbose"]).stderr.contains("left out made: ignored by git"));
}

#[test]
fn a_tracked_file_is_never_ignored() {
    for format in ["sha1", "sha256"] {
        let site = Site::new(["src/lib/tools.js", "src/lib/made.js", "lib/a.js", "one.js"].map(|path| (path, long())));
        site.write(".gitignore", "lib/\none.js");
        site.git(&["init", "--object-format", format]);
        site.git(&["add", "--force", "src/lib/tools.js", "one.js"]);
        assert_eq!(site.reported_paths(&[]), ["one.js", "src/lib/tools.js"]);
        assert_eq!(site.reported_paths(&["--force-exclude", "src/lib/tools.js", "lib/a.js"]), ["src/lib/tools.js"]);
        site.write(".git/index", "not an index, though it is as long as the header and the checksum of one");
        assert_eq!(site.run(&[]).status, 2);
    }
}

#[test]
fn a_bundle_is_left_out_only_where_it_repeats_the_source() {
    let site = Site::new([("src/a.js", long()), ("docs/index-Bq7xK2mZ.js", long())]);
    assert_eq!(site.reported_paths(&[]), ["src/a.js"]);
    assert!(site.run(&["--verbose"]).stderr.contains("left out docs/index-Bq7xK2mZ.js: a bundle"));
    assert_eq!(site.reported_paths(&["docs/index-Bq7xK2mZ.js"]).len(), 1);
    site.write("src/a.js", script(""));
    assert_eq!(site.reported_paths(&[]), ["docs/index-Bq7xK2mZ.js"]);
}

#[test]
fn finding_no_tools_names_what_was_left_out_and_mentions_them() {
    let site =
        Site::new([("dist/assets/a.js", long()), ("node_modules/a/a.js", long()), ("tests/a.js", String::new())]);
    for args in [&[][..], &["tools"], &["--format", "json"]] {
        let notes = site.run(args).stderr;
        assert!(notes.starts_with("note: dist/assets/a.js mentions WebMCP") && notes.lines().count() == 1, "{notes}");
    }
    site.write("a.js", script(""));
    assert_eq!(site.run(&[]).stderr, "");
}

#[test]
fn a_staged_file_may_be_named_like_a_command_or_a_flag() {
    for name in ["tools", "rules", "help", "server", "--help", "--no-config"] {
        let site = Site::new([(name, "#!/bin/sh"), ("a.js", &long())]);
        let run = site.run(&["--force-exclude", name, "a.js"]);
        assert!(run.status == 1 && run.stdout.contains("long-description"), "{name}: {}", run.stderr);
    }
    assert_eq!(Site::new([("tools/a.js", long())]).run(&["--force-exclude", "tools"]).status, 0);
}

#[test]
fn a_staged_configuration_or_baseline_stands_for_what_it_governs() {
    let fixable = script("annotations: { readOnlyHint: 1 },");
    let site = Site::new([("web/a.js", &fixable), ("api/a.js", &fixable), ("api/package.json", &"{}".to_owned())]);
    site.write("web/webmcp-lint.toml", "");
    site.write("b.json", r#"{"version": 2, "findings": []}"#);
    let staged = |args: &[&str]| site.reported_paths(&[&["--force-exclude"], args].concat());
    assert_eq!(staged(&["web/webmcp-lint.toml"]), ["web/a.js"]);
    assert!(staged(&["api/package.json"]).is_empty());
    site.write("api/package.json", r#"{"webmcp-lint": {}}"#);
    assert_eq!(staged(&["api/package.json"]), ["api/a.js"]);
    assert_eq!(staged(&["--baseline", "b.json", "b.json"]), ["api/a.js", "web/a.js"]);
    assert_eq!(staged(&["--fix", "web/webmcp-lint.toml"]), ["web/a.js"], "a file that is not named is not edited");
}

#[test]
#[cfg(unix)]
fn a_dangling_link_does_not_stop_the_other_files() {
    let site = Site::new([("a.js", long())]);
    std::os::unix::fs::symlink("gone", site.path().join("link.js")).expect("a link");
    for (args, status) in [(&["--force-exclude", "link.js", "a.js"][..], 1), (&["link.js", "a.js"], 2), (&[], 1)] {
        let run = site.run(args);
        assert!(run.status == status && run.stdout.contains("long-description"), "{args:?}: {}", run.stderr);
    }
}
