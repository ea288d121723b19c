//! Accounts for every mention of WebMCP. Each is part of a tool or a finding, or is dismissed for a named reason. What
//! is left over becomes a finding, which covers the languages, libraries and patterns that nothing else knows.

mod packages;
mod unparsed;

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::search::Search;
use super::{MCP_SERVER, NAME, WEBMCP};
use crate::extract::{Registration, Run, api, embedded};
use crate::model::{Accounted, FileId, Obstacle, Span, Tool, Unreadable, words_of};
use crate::project::{File, Listed, searcher};
use crate::syntax::Language;

/// A place that could not be followed, and why.
type Leftover = (Span, String);

/// Words in a file's path, or in the name of a string, which say that its code is there to be read.
const SAMPLE_WORDS: &[&str] = &[
    "example", "examples", "sample", "samples", "snippet", "snippets", "doc", "docs", "guide", "guides", "blog",
    "posts", "tutorial", "prompt", "prompts",
];

/// In bytes.
const NEAR_STRINGS: u32 = 1_000;

/// The places where the runs met something that may register tools, and that they could not follow.
pub fn unfollowed(search: &Search, runs: &[&Run], registrations: &[&Registration]) -> Vec<Unreadable> {
    let project = search.project;
    let registered: FxHashSet<Span> = registrations.iter().flat_map(|it| it.tool.registrations.clone()).collect();
    let mut leftovers: Vec<Leftover> = runs.iter().flat_map(|run| run.unfollowed.clone()).collect();
    let is_traced = |call: &Span| runs.iter().any(|run| run.reached.contains(call) && !run.untraced.contains(call));
    let serves_mcp = |call: &Span| project.mentions_of(call.file).has(MCP_SERVER);
    // Editors have a `registerTool` too.
    let uses_webmcp =
        !registered.is_empty() || search.interests.keys().any(|&it| api::mentions_context(&project.file(it)));
    let untraced: FxHashSet<Span> = runs.iter().flat_map(|run| &run.untraced).copied().collect();
    let untraced = untraced.into_iter().filter(|call| uses_webmcp && !is_traced(call) && !serves_mcp(call));
    leftovers.extend(
        untraced.map(|call| (call, "the receiver of this call could not be traced to `modelContext`".to_owned())),
    );
    leftovers.extend(packages::unknown(search, &registered));
    leftovers.retain(|(span, _)| !registered.contains(span) && project.exclusion(span.file).is_none());
    leftovers.into_iter().map(finding).collect()
}

fn finding((span, message): Leftover) -> Unreadable {
    Unreadable { span, message, obstacle: Obstacle::Unfollowed, script: span }
}

/// What is known of one file.
#[derive(Default)]
struct Facts {
    tools: Vec<Span>,
    findings: Vec<Span>,
    shown: Vec<Span>,
    is_polyfill: bool,
    /// A run that registered a tool loaded it.
    leads_to_tool: bool,
}

/// The account of the mentions of `words`. Those that nothing explains are added to `findings`.
pub fn settle(
    search: &Search,
    runs: &[&Run],
    tools: &[Tool],
    words: &[&str],
    findings: &mut Vec<Unreadable>,
) -> Vec<(Span, Accounted)> {
    let project = search.project;
    let mut facts: FxHashMap<FileId, Facts> = FxHashMap::default();
    for tool in tools {
        for &span in tool.registrations.iter().chain([&tool.definition]) {
            let facts = facts.entry(span.file).or_default();
            if tool.is_unresolved() { &mut facts.findings } else { &mut facts.tools }.push(span);
        }
    }
    findings.iter().for_each(|it| facts.entry(it.span.file).or_default().findings.push(it.script));
    for run in runs {
        run.embedded.iter().for_each(|&it| facts.entry(it.file).or_default().tools.push(it));
        run.open_frames.iter().for_each(|&it| facts.entry(it.file).or_default().findings.push(it));
        run.shown.iter().for_each(|&it| facts.entry(it.file).or_default().shown.push(it));
        run.polyfills.iter().for_each(|&(_, file)| facts.entry(file).or_default().is_polyfill = true);
        let files = run.inputs.files.iter().filter(|_| !run.registrations.is_empty());
        files.for_each(|&file| facts.entry(file).or_default().leads_to_tool = true);
    }
    let (searcher, nothing) = (searcher(words, aho_corasick::MatchKind::LeftmostLongest), Facts::default());
    let is_concerned = |it: &&Listed| {
        !it.is_excluded
            && (it.mentions.has(WEBMCP) || it.mentions.has(NAME) && !matches!(it.language, Language::Script(_)))
    };
    let of_file = |listed: &Listed| {
        let file = project.open(&listed.path);
        let facts = facts.get(&file.id).unwrap_or(&nothing);
        let mentions = searcher
            .find_iter(&file.source.text)
            .map(|it| it.range())
            .chain(unparsed::uses_of_packages(project, &file));
        let is_sample = || {
            project
                .path_in_package(&file.path)
                .iter()
                .flat_map(|it| words_of(&it.to_string_lossy()))
                .any(|it| SAMPLE_WORDS.contains(&it.as_str()))
        };
        let (mut account, mut leftovers) = (Vec::new(), Vec::<Leftover>::new());
        for mention in mentions {
            let span = Span::new(file.id, mention.clone());
            account.push((
                span,
                explain(&file, facts, mention, &is_sample).unwrap_or_else(|reason| {
                    // One finding for a file says enough.
                    leftovers.extend(leftovers.is_empty().then(|| (whole_word(&file, span), reason)));
                    Accounted::Finding
                }),
            ));
        }
        (account, leftovers)
    };
    let (accounts, leftovers): (Vec<_>, Vec<_>) = project.listed.par_iter().filter(is_concerned).map(of_file).unzip();
    let mut account = accounts.concat();
    account.extend(
        findings.iter().filter(|it| it.obstacle == Obstacle::Unfollowed).map(|it| (it.span, Accounted::Finding)),
    );
    findings.extend(leftovers.into_iter().flatten().map(finding));
    account
}

fn whole_word(file: &File, span: Span) -> Span {
    let before = file.source.text[..span.start as usize].trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    Span { start: before.len() as u32, ..span }
}

/// What a mention is, or else why it could not be checked.
fn explain(
    file: &File,
    facts: &Facts,
    mention: Range<usize>,
    is_sample: &dyn Fn() -> bool,
) -> Result<Accounted, String> {
    let (text, module) = (file.source.text.as_str(), file.module());
    let within = |spans: &[Span]| spans.iter().any(|it| it.range().contains(&mention.start));
    let word = whole_word(file, Span::new(file.id, mention.clone()));
    let string = module.outline.code_strings.iter().rfind(|(start, end)| (start.at..*end).contains(&word.start));
    Ok(Accounted::Dismissed(match string {
        _ if text[mention.end..].starts_with("Protocol") => "an MCP server",
        _ if file.language == Language::Other => unparsed::in_other_language(file, mention)?,
        _ if module.is_in_comment(mention.start) => "a comment",
        _ if within(&facts.tools) => return Ok(Accounted::Tool),
        _ if within(&facts.findings) => return Ok(Accounted::Finding),
        _ if module.outline.mentions.iter().any(|it| it.at == word.start) => match facts {
            Facts { is_polyfill: true, .. } => "a polyfill",
            Facts { leads_to_tool: true, .. } => "code on the way to a tool, or a feature test",
            _ => "a feature test, or other code that registers nothing",
        },
        Some((start, _)) if within(&module.outline.scripts) => {
            // A script is often joined from several strings, or has holes.
            let parts = module
                .outline
                .code_strings
                .iter()
                .filter(|it| it.0.owner == start.owner && it.0.at.abs_diff(start.at) < NEAR_STRINGS);
            let string: String =
                parts.map(|(start, end)| file.source.slice(start.at as usize..*end as usize)).collect();
            let owner = start.owner.map(|it| module.outline.definitions[it as usize].name.as_str());
            let is_named_sample = || words_of(owner.unwrap_or_default()).any(|it| SAMPLE_WORDS.contains(&it.as_str()));
            // How a component runs a string is known, so it shows any other.
            let is_component = file
                .path
                .extension()
                .is_some_and(|it| ["jsx", "tsx", "vue", "svelte", "astro"].iter().any(|known| it == *known));
            match embedded::is_code(&string) {
                false => "text",
                true if within(&facts.shown)
                    || is_component
                    || string.contains("`\\`\\`")
                    || is_named_sample()
                    || is_sample() =>
                {
                    "a code sample"
                }
                true => {
                    return Err(
                        "this string holds code that makes a tool, and where it is run was not found".to_owned()
                    );
                }
            }
        }
        _ if matches!(file.language, Language::Markup(_)) && !within(&module.outline.scripts) => {
            unparsed::in_markup(file, mention)?
        }
        _ => "a type, an import or text",
    }))
}
