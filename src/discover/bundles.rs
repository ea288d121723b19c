//! Committed build output, which would report each of the source's tools a second time.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{FileId, Source, Tool};
use crate::project::{File, Project};

/// Removes the tools of generated files that only repeat the source. Gives the files that have no other tool.
pub fn drop_repeats(project: &Project, tools: &mut Vec<Tool>) -> FxHashSet<FileId> {
    let files: FxHashSet<FileId> = tools.iter().map(|tool| tool.anchor.file).collect();
    let is_bundle = |file: &File| !project.is_requested(&file.path) && looks_generated(file);
    let bundles: FxHashSet<FileId> = files.into_iter().filter(|&id| is_bundle(&project.file(id))).collect();
    if bundles.is_empty() {
        return bundles;
    }
    let mut originals: FxHashMap<&str, Vec<&Tool>> = FxHashMap::default();
    for tool in tools.iter().filter(|it| it.source != Source::Manifest && !bundles.contains(&it.anchor.file)) {
        tool.exact_name().into_iter().for_each(|name| originals.entry(name).or_default().push(tool));
    }
    let is_repeat = |tool: &Tool| {
        let same_name = tool.exact_name().and_then(|name| originals.get(name));
        bundles.contains(&tool.anchor.file) && same_name.is_some_and(|all| all.iter().any(|it| repeats(tool, it)))
    };
    let verdicts: Vec<bool> = tools.iter().map(is_repeat).collect();
    let mut verdicts = verdicts.into_iter();
    let repeated = tools.extract_if(.., |_| verdicts.next() == Some(true));
    let mut repeating: FxHashSet<FileId> = repeated.map(|tool| tool.anchor.file).collect();
    tools.iter().filter(|tool| !tool.is_unresolved()).for_each(|tool| _ = repeating.remove(&tool.anchor.file));
    tools.retain(|tool| !repeating.contains(&tool.anchor.file));
    repeating
}

/// A stale build differs from its source, and is what the site serves, so it is still checked.
fn repeats(built: &Tool, source: &Tool) -> bool {
    let (built, source) = (built.face(), source.face());
    // A bundle holds its own copy of a schema library, which cannot be told from the rest of its code.
    (built.texts, built.hints) == (source.texts, source.hints)
        && (built.unknown.contains(&"inputSchema") || built.schema == source.schema)
        && built.origins.is_subset(&source.origins)
}

fn looks_generated(file: &File) -> bool {
    const MINIFIED_LINE: usize = 500;
    let name = file.path.file_stem().unwrap_or_default().to_string_lossy();
    let is_hash =
        |part: &str| part.len() >= 8 && part.chars().skip(1).any(|c| c.is_ascii_digit() || c.is_ascii_uppercase());
    let text = &file.source.text;
    name.split(['-', '.']).any(|part| part == "bundle")
        || name.split_once(['-', '.']).is_some_and(|(_, rest)| is_hash(rest))
        || text.trim_end().lines().next_back().is_some_and(|line| line.starts_with("//# sourceMappingURL="))
        || text.len() / file.source.line_at(text.trim_end().len()) > MINIFIED_LINE
}
