//! The `rules` and `explain` commands.

use std::io::{self, Write};

use anstyle::Style;

use super::{BOLD, CYAN, DIM, Palette, style_of};
use crate::config::{GROUPS, Rule};

pub fn write_rules(out: &mut dyn Write, palette: Palette) -> io::Result<()> {
    let width = Rule::all().map(|rule| rule.name().len()).max().unwrap_or(0);
    for group in GROUPS {
        writeln!(out, "{}", palette.paint(BOLD, group))?;
        for rule in Rule::all().filter(|rule| rule.group() == *group) {
            let level = rule.default_level();
            let level = palette.paint(level.severity().map_or(DIM, style_of), &format!("{:7}", level.name()));
            writeln!(out, "  {:width$}  {level}  {}", rule.name(), rule.summary())?;
        }
        writeln!(out)?;
    }
    writeln!(out, "`webmcp-lint explain RULE` says why a rule exists and how to fix what it finds.")
}

pub fn write_page(out: &mut dyn Write, rule: Rule, palette: Palette) -> io::Result<()> {
    let mut is_code = false;
    for line in rule.page().lines() {
        let is_fence = line.starts_with("```");
        is_code ^= is_fence;
        let style = match () {
            () if is_fence => DIM,
            () if is_code => CYAN,
            () if line.starts_with('#') => BOLD,
            () => Style::new(),
        };
        writeln!(out, "{}", palette.paint(style, line))?;
    }
    writeln!(out, "\nGroup: {}. Default level: {}.", rule.group(), rule.default_level().name())
}
