//! The whole report and the tools of every small project, with spans and counts. After a change that is meant, run
//! `UPDATE_GENERATED=1 cargo test`, and read the difference in `tests/snapshots/`.

mod common;

use std::fs;

use common::outline::outline;
use common::projects::{cases, projects, site_of};
use common::{Site, list, repository, text};

fn section(title: &str, site: &Site, args: &[&str]) -> String {
    format!("=== {title}\n{}\n", outline(&site.report(args), &site.report(&["tools"])).join("\n"))
}

fn check(name: &str, sections: impl Iterator<Item = String>) {
    let (path, now) = (repository().join(format!("tests/snapshots/{name}.txt")), sections.collect::<String>());
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&path, &now).expect("the snapshot is written");
    }
    let stored = fs::read_to_string(&path).expect("the snapshot");
    assert!(stored == now, "{name} differs:\n{}", similar::TextDiff::from_lines(&stored, &now).unified_diff());
}

#[test]
fn small_projects() {
    for entry in fs::read_dir(repository().join("tests/projects")).expect("the folder") {
        let name = entry.expect("an entry").file_name().to_string_lossy().replace(".txt", "");
        check(&name, projects(&name).iter().map(|it| section(&it.title, &it.site, &[])));
    }
}

#[test]
fn whole_cases() {
    let args = |case| list(&serde_json::Value::get(case, "args").cloned().unwrap_or_default()).to_vec();
    let all = cases("cases.jsonl");
    check(
        "cases",
        all.iter().map(|it| section(text(&it["id"]), &site_of(it), &args(it).iter().map(text).collect::<Vec<_>>())),
    );
}

#[test]
fn patterns_and_the_shop() {
    let folders =
        fs::read_dir(repository().join("fixtures/patterns")).expect("the folder").flatten().map(|it| it.path());
    let mut folders: Vec<_> = folders.filter(|it| it.is_dir()).chain([repository().join("fixtures/shop")]).collect();
    folders.sort();
    let name = |folder: &std::path::Path| folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    check("patterns", folders.iter().map(|folder| section(&name(folder), &Site::copy_of(folder), &[])));
}
