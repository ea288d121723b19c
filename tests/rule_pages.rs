//! Each rule's page is true: its bad example gives the finding, and its good example gives none at all.

mod common;

use std::fs;

use common::{Site, assert_no_faults, repository};

/// Each rule's name, group, level and summary, as `rules` lists them.
fn rules() -> Vec<[String; 4]> {
    let (mut rules, mut group) = (Vec::new(), "");
    let listing = Site::of("").run(&["rules"]).stdout;
    for line in listing.lines() {
        match line
            .strip_prefix("  ")
            .map(|row| row.split("  ").map(str::trim).filter(|it| !it.is_empty()).collect::<Vec<_>>())
        {
            Some(row) => rules.push([row[0], group, row[1], row[2]].map(str::to_owned)),
            None => group = line,
        }
    }
    rules
}

fn example(page: &str, heading: &str) -> Site {
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).expect("the section");
    Site::new(section.split("```").skip(1).step_by(2).map(|block| {
        let (language, code) = block.split_once('\n').expect("a code block");
        (if language == "toml" { "webmcp-lint.toml".to_owned() } else { format!("main.{language}") }, code)
    }))
}

#[test]
fn examples_do_what_their_pages_say() {
    assert_no_faults(rules().into_iter().map(|[rule, ..]| {
        let page = Site::of("").run(&["explain", &rule]).stdout;
        let level = format!("{rule}=error");
        let [bad, good] = ["Bad", "Good"].map(|heading| example(&page, heading).rules(&["--rule", &level]));
        let has_sections = ["Why", "Options"].iter().all(|heading| page.contains(&format!("\n## {heading}\n")));
        let holds = page.starts_with(&format!("# {rule}\n")) && has_sections && bad.contains(&rule) && good.is_empty();
        (!holds).then(|| format!("{rule}: bad gives {bad:?}, good gives {good:?}"))
    }));
}

#[test]
fn every_page_has_a_rule() {
    let pages = fs::read_dir(repository().join("rules")).expect("the pages").flatten();
    assert_eq!(pages.filter(|page| page.path().extension().is_some_and(|it| it == "md")).count(), rules().len());
}

#[test]
fn the_table_of_rules_is_current() {
    let mut table = "# Rules\n\n`webmcp-lint explain RULE` prints a rule's page. A rule fires only on what is known: an unknown value is never\n\"missing\", and a partly known string is measured by its known part.\n".to_owned();
    for group in rules().chunk_by(|a, b| a[1] == b[1]) {
        table += &format!("\n## {}\n\n| Rule | Default | Fires when |\n|---|---|---|\n", group[0][1]);
        for [rule, _, level, summary] in group {
            table += &format!("| [`{rule}`](../rules/{rule}.md) | {level} | {summary} |\n");
        }
    }
    let path = repository().join("docs/rules.md");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&path, &table).expect("the table is written");
    }
    assert_eq!(fs::read_to_string(path).expect("the table"), table, "run `UPDATE_GENERATED=1 cargo test`");
}
