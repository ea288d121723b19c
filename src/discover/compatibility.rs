//! Which uses of removed APIs the code depends on, as opposed to fallbacks and what a polyfill supplies.

use std::path::Path;

use rustc_hash::FxHashSet;

use crate::extract::{POLYFILLS, Registration, RemovedUse, Run};
use crate::model::{FileId, Hint, RemovedApi, Source, Tool, UnsupportedUse};
use crate::project::Project;

/// `polyfilled` lists the files that name a polyfill.
pub fn dependencies(
    project: &Project,
    runs: &[&Run],
    registrations: &[&Registration],
    polyfilled: &[&Path],
) -> Vec<UnsupportedUse> {
    let working = || registrations.iter().filter(|it| it.obstacles.is_empty());
    let working_tools: FxHashSet<_> = working().map(|it| it.tool.anchor).collect();
    let working_files: FxHashSet<FileId> = working().map(|it| it.tool.registrations[0].file).collect();
    let files_with_signal: FxHashSet<FileId> =
        registrations.iter().filter(|it| it.has_signal).map(|it| it.tool.registrations[0].file).collect();
    let is_provided = |it: &RemovedUse| it.used.api == RemovedApi::ProvideContext;
    let registered_singly: FxHashSet<_> =
        registrations.iter().filter(|it| !it.obstacles.iter().any(is_provided)).map(|it| it.tool.anchor).collect();
    let mut uses = Vec::new();
    for Registration { tool, obstacles, .. } in registrations {
        let has_other_way = working_tools.contains(&tool.anchor)
            || tool.is_unresolved() && working_files.contains(&tool.registrations[0].file);
        let is_fallback =
            |it: &RemovedUse| has_other_way || is_provided(it) && registered_singly.contains(&tool.anchor);
        uses.extend(obstacles.iter().filter(|it| !(it.is_guarded && is_fallback(it))).map(|it| it.used.clone()));
    }
    let others = runs.iter().flat_map(|run| &run.removed_uses);
    let is_fallback = |used: &UnsupportedUse| {
        used.api == RemovedApi::RequestUserInteraction || files_with_signal.contains(&used.span.file)
    };
    uses.extend(others.filter(|it| !(it.is_guarded && is_fallback(&it.used))).map(|it| it.used.clone()));
    uses.sort();
    uses.dedup();
    uses.retain(|used| !is_supplied(project, runs, polyfilled, used));
    uses
}

fn is_supplied(project: &Project, runs: &[&Run], polyfilled: &[&Path], used: &UnsupportedUse) -> bool {
    let file = project.file(used.span.file);
    let package = project.package_folder(&file.path);
    let mut own = runs.iter().flat_map(|run| &run.polyfills);
    if own.any(|&(api, supplier)| api == used.api && project.package_folder(&project.file(supplier).path) == package) {
        return true;
    }
    if !polyfilled.iter().any(|path| project.package_folder(path) == package) {
        return false;
    }
    // `@mcp-b/global` dropped these in version 3. A version that cannot be read gets the benefit of the doubt.
    let major = POLYFILLS.iter().find_map(|name| major_version(project, &file.path, name));
    match used.api {
        RemovedApi::ProvideContext | RemovedApi::ClearContext => major.is_none_or(|major| major < 3),
        RemovedApi::WindowContext => false,
        _ => true,
    }
}

/// From version 5, `@mcp-b/global` stands in front of the browser and does not pass `consequentialHint` on.
pub fn note_blocked_hint(project: &Project, polyfilled: &[&Path], tools: &mut [Tool]) {
    const GLOBAL: &str = "@mcp-b/global";
    let is_user = |path: &&&Path| {
        major_version(project, path, GLOBAL).is_some_and(|major| major >= 5)
            && project.open(path).has_outside_comments(GLOBAL)
    };
    let packages: FxHashSet<&Path> =
        polyfilled.iter().filter(is_user).map(|path| project.package_folder(path)).collect();
    let is_under_it = |tool: &&mut Tool| {
        !packages.is_empty()
            && tool.source == Source::Script
            && packages.contains(project.package_folder(&project.file(tool.registrations[0].file).path))
    };
    for tool in tools.iter_mut().filter(is_under_it) {
        tool.wrapper.blocked_hints.push(Hint::Consequential);
        tool.wrapper.blocking_polyfill = Some(GLOBAL);
    }
}

fn major_version(project: &Project, path: &Path, package: &str) -> Option<u32> {
    project.dependency_version(path, package)?.trim_start_matches(['^', '~']).split('.').next()?.parse().ok()
}
