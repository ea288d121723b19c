//! Decides which files to run, and gathers what the runs found into one inventory.

mod account;
mod bundles;
mod cache;
mod callers;
mod compatibility;
mod fallback;
mod globals;
mod inventory;
mod manifests;
mod pool;
mod search;
mod versions;
mod writers;

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::extract::{Claim, Libraries, POLYFILLS, Run, api, forms};
use crate::model::{Inventory, Tool, Unreadable};
use crate::project::{File, Listed, Project};
use crate::syntax::Language;
pub use cache::RunCache;
use search::Search;

/// Groups of words that the scan looks for. A word in an earlier group hides a shorter one that it starts with.
const MCP_SERVER: usize = 0;
pub const WEBMCP: usize = 1;
/// MCP servers and editors have a `registerTool` too, so these count only in a project that uses WebMCP.
const METHOD: usize = 2;
const POLYFILL: usize = 3;
/// The word that the caller asks to have noted, since the scan is the only pass over every file.
pub const EXTRA: usize = 4;

/// WebMCP's own name, which is mostly prose. It counts in the name of a package or of a template's tag.
const NAME: usize = 5;

/// Parts of those words that other code seldom holds. They only speed the scan.
const CLUES: &[&str] =
    &["lContext", "bmcp", "-mcp", "@mcp", "McpT", "bMCP", "olname", "oldesc", "olDesc", "ls *", "rTool", "deContext"];

/// Builds what [`scan`] needs of no particular project.
pub fn prepare() {
    Libraries::new(&[]);
}

/// Prepares a project for [`find_tools`], and says whether it mentions WebMCP at all.
pub fn scan(project: &mut Project, extra_word: &str) -> bool {
    let configs = project.configs.clone();
    let libraries = Libraries::new(&configs);
    let groups = [
        vec!["odelContextProtocol", "@modelcontextprotocol/s"],
        webmcp_words(&libraries),
        vec![".registerTool", ".provideContext"],
        POLYFILLS.to_vec(),
        vec![extra_word],
        vec!["webmcp", "web-mcp", "@mcp-b/", "WebMcp", "WebMCP", "web_mcp"],
    ];
    project.scan(&groups, CLUES, WEBMCP);
    project.listed.iter().any(|file| file.mentions.has(WEBMCP) && file.language.is_parsed_code())
}

fn webmcp_words(libraries: &Libraries) -> Vec<&str> {
    [libraries.mentions(), vec![api::MENTION], forms::MENTIONS.to_vec()].concat()
}

pub fn find_tools(project: &Project, cache: &RunCache) -> Inventory {
    let libraries = Libraries::new(&project.configs);
    let paths = |keep: &dyn Fn(&Listed) -> bool| {
        project
            .listed
            .iter()
            .filter(|it| it.language.is_parsed_code() && keep(it))
            .map(|it| it.path.as_path())
            .collect::<Vec<&Path>>()
    };
    let words = webmcp_words(&libraries);
    // A comment must not decide what is run.
    let has_in_code = |listed: &Listed, words: &[&str]| {
        let file = project.open(&listed.path);
        !file.module().errors.is_empty() || words.iter().any(|word| file.has_outside_comments(word))
    };
    let code = paths(&|file| file.mentions.has(WEBMCP) && has_in_code(file, &words));
    let helpers = paths(&|it| {
        !code.is_empty()
            && it.mentions.has(METHOD)
            && !it.mentions.has(MCP_SERVER)
            && code.binary_search_by(|path| path.as_os_str().cmp(it.path.as_os_str())).is_err()
            && has_in_code(it, api::REGISTERING)
    });
    let seeds: Vec<Arc<File>> = code.par_iter().chain(&helpers).map(|path| project.open(path)).collect();
    let code_folders = code.iter().filter_map(|path| path.parent()).collect();
    let claimed = |file: &Listed| {
        manifests::claim(project, file, &code_folders).map(|claim| (project.open(&file.path).id, claim))
    };

    let mut search = Search::new(project, &libraries, project.listed.iter().filter_map(claimed).collect(), cache);
    let runs = search.run_all(&seeds);
    let runs: Vec<&Run> = runs.values().map(Arc::as_ref).collect();
    let mut registrations = versions::real_registrations(&runs);
    // A file that was left out counts only as far as the others use it.
    registrations.retain(|it| it.entered.is_none_or(|function| project.exclusion(function.file).is_none()));
    let polyfilled = paths(&|it| it.mentions.has(POLYFILL) && has_in_code(it, POLYFILLS));
    let mut unsupported = compatibility::dependencies(project, &runs, &registrations, &polyfilled);
    let mut tools = inventory::distinct_tools(&registrations);
    tools.extend(inventory::unreached(&search, &runs, &tools));
    inventory::drop_insides_of_libraries(project, &mut tools);
    tools.retain(|tool| inventory::is_own(project, tool));
    let unfollowed = account::unfollowed(&search, &runs, &registrations);
    tools.extend(fallback::guesses(&search, &tools, &unfollowed));
    let mut tools = versions::merge(project, tools);
    let bundles = bundles::drop_repeats(project, &mut tools);
    let registering: FxHashSet<_> = tools.iter().flat_map(|tool| &tool.registrations).map(|it| it.file).collect();
    let is_own = |file| !bundles.contains(&file) && (registering.contains(&file) || project.exclusion(file).is_none());
    unsupported.retain(|used| is_own(used.span.file));
    compatibility::note_blocked_hint(project, &polyfilled, &mut tools);
    let mut unreadable = [unreadable(&search, &seeds[..code.len()], &runs, &tools, &words), unfollowed].concat();
    let account = account::settle(&search, &runs, &tools, &words, &mut unreadable);
    unreadable.retain(|it| is_own(it.span.file));
    unreadable.sort();
    unreadable.dedup();
    let open_frames = runs.iter().flat_map(|run| run.open_frames.clone()).collect();
    let comments = runs.iter().flat_map(|run| run.comments.clone()).collect();
    let (pages, bundles) = (inventory::pages(&runs, &tools), bundles.into_iter().collect());
    Inventory { pages, tools, open_frames, unsupported, unreadable, comments, bundles, account }
}

/// What does not parse in the files that mention WebMCP, in manifests, and in the files that a tool depends on.
fn unreadable(search: &Search, code: &[Arc<File>], runs: &[&Run], tools: &[Tool], words: &[&str]) -> Vec<Unreadable> {
    let project = search.project;
    let mut found: Vec<Unreadable> = runs.iter().flat_map(|run| run.unreadable.clone()).collect();
    for file in code {
        let is_about_tools = |error: &&Unreadable| {
            !matches!(file.language, Language::Markup(_))
                || error.script.range().is_empty()
                || words.iter().any(|word| file.source.slice(error.script.range()).contains(word))
        };
        found.extend(file.module().errors.iter().filter(is_about_tools).cloned());
    }
    let is_manifest = |file: &File, claim| {
        claim == Claim::Declared || ["\"tools\"", "\"inputSchema\""].iter().any(|key| file.source.holds(key))
    };
    let manifests = search
        .manifests
        .iter()
        .map(|(&id, &claim)| (project.file(id), claim))
        .filter(|(file, claim)| is_manifest(file, *claim));
    let gaps = tools.iter().flat_map(Tool::gaps).map(|(_, gap)| gap.span);
    let used: FxHashSet<_> = tools.iter().flat_map(Tool::spans).chain(gaps).map(|span| span.file).collect();
    // A file that is imported as text is not code.
    let loaded: FxHashSet<_> = runs.iter().flat_map(|run| &run.inputs.slices).map(|it| it.0).collect();
    let needed = used.into_iter().filter(|id| loaded.contains(id)).map(|id| project.file(id));
    let needed = needed.filter(|file| !matches!(file.language, Language::Markup(_)));
    found.extend(manifests.map(|(file, _)| file).chain(needed).flat_map(|file| file.module().errors.clone()));
    found
}
