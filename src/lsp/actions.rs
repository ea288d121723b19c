//! What the editor offers at the cursor: fixes, suppressions, and a tool's use of its budgets.

use std::path::Path;

use gen_lsp_types::{
    CodeAction, CodeActionKind, Contents, Hover, MarkupContent, MarkupKind, Position, Range, TextEdit, WorkspaceEdit,
};

use super::convert::{self, Uris};
use crate::config::Rule;
use crate::fix::{self, Edit, Fix};
use crate::lint::{Analysis, MARKER};
use crate::model::{Finding, Hint, Span, Tool, escape_controls, grouped};
use crate::project::File;
use crate::rules::{Measure, Policy, Usage};
use crate::syntax::Language;

pub fn quick_fixes(
    analysis: &Analysis,
    findings: &[Finding],
    uris: &Uris,
    path: &Path,
    range: Range,
) -> Vec<CodeAction> {
    let (project, file) = (&analysis.project, analysis.project.open(path));
    let (start, end) = (convert::offset(&file.source, range.start), convert::offset(&file.source, range.end));
    let is_here =
        |it: &&Finding| it.span.file == file.id && it.span.start as usize <= end && start <= it.span.end as usize;
    let mut actions = Vec::new();
    for finding in findings.iter().filter(is_here) {
        let remedy = finding.remedy.as_ref().and_then(|remedy| fix::spell(project, remedy));
        for fix in remedy.into_iter().chain(suppression(analysis, finding)) {
            let target = project.file(fix.file);
            let edit = |it: &Edit| TextEdit {
                range: convert::range(&target.source, it.range.clone()),
                new_text: it.text.clone(),
            };
            let changes = Some([(uris.of(&target.path), fix.edits.iter().map(edit).collect())].into());
            actions.push(CodeAction {
                title: fix.title,
                kind: Some(CodeActionKind::QuickFix),
                is_preferred: Some(fix.is_safe),
                diagnostics: Some(vec![convert::diagnostic(project, uris, finding)]),
                edit: Some(WorkspaceEdit { changes, ..WorkspaceEdit::default() }),
                ..CodeAction::default()
            });
        }
    }
    actions
}

/// A comment above the finding. It goes above the tool where the finding is in a wrapper, and above a form, since no
/// comment can stand inside a tag.
fn suppression(analysis: &Analysis, finding: &Finding) -> Option<Fix> {
    let is_own = |tool: &&Tool| tool.exact_name().is_some_and(|name| finding.tools.iter().any(|it| it == name));
    let form =
        analysis.tools().filter(is_own).find(|tool| tool.form.is_some() && tool.definition.file == finding.span.file);
    let rule: Rule = finding.rule.parse().ok()?;
    let wrapped = analysis.tools().filter(is_own).find(|tool| !analysis.is_suppressible_at(finding.span, rule, tool));
    let place = form.map(|it| it.definition).or(wrapped.map(|it| it.anchor)).unwrap_or(finding.span);
    let file = &analysis.project.file(place.file);
    let line = file.source.line_range(file.source.line_at(place.start as usize));
    let (open, close) = comment_marks(file, line.start, form.is_some()).filter(|_| rule != Rule::UnusedIgnore)?;
    let written = file.source.slice(line.clone());
    let indent = &written[..written.len() - written.trim_start().len()];
    let line_end = file.source.line_break(file.source.line_at(line.start));
    let text = format!("{indent}{open} {MARKER} ignore[{}]{close}{line_end}", finding.rule);
    let edits = vec![Edit { range: line.start..line.start, text }];
    Some(Fix { file: file.id, title: format!("Ignore {} here", finding.rule), edits, is_safe: false })
}

/// How to write a comment at the start of a line. Nothing where it would become part of a string, a tag or strict JSON.
fn comment_marks(file: &File, at: usize, is_form: bool) -> Option<(&'static str, &'static str)> {
    const SCRIPT: (&str, &str) = ("//", "");
    const MARKUP: (&str, &str) = ("<!--", " -->");
    let before = file.source.slice(0..at);
    let in_frontmatter = before.starts_with("---") && !before.contains("\n---");
    let script = match file.language {
        Language::Json => return None,
        Language::Markup(_) if !in_frontmatter => match before.rfind("<script") {
            Some(start) if !before[start..].contains("</script") => &before[start..],
            _ => return (before.rfind('<') <= before.rfind('>')).then_some(MARKUP),
        },
        _ => before,
    };
    let in_template = (script.matches('`').count() - script.matches("\\`").count()) % 2 == 1;
    let is_child = script.trim_end().ends_with(['>', '}']) && !script.trim_end().ends_with("=>");
    match (in_template, is_form) {
        (true, _) => is_form.then_some(MARKUP),
        (false, true) if is_child && file.source.slice(at..file.source.text.len()).trim_start().starts_with('<') => {
            Some(("{/*", " */}"))
        }
        (false, _) => Some(SCRIPT),
    }
}

pub fn hover(analysis: &Analysis, path: &Path, position: Position) -> Option<Hover> {
    let file = analysis.project.open(path);
    let at = convert::offset(&file.source, position);
    let cursor = Span::new(file.id, at..at);
    let is_here = |tool: &&Tool| {
        let description = tool.description.known().map(|text| text.span);
        description.into_iter().chain([tool.anchor, tool.definition.opening()]).any(|span| span.contains(cursor))
    };
    let cards: Vec<String> = analysis.tools().filter(is_here).map(|tool| card(analysis, tool)).collect();
    // Plain text, so that nothing in a tool's name is read as Markdown.
    let contents = Contents::MarkupContent(MarkupContent { kind: MarkupKind::PlainText, value: cards.join("\n\n") });
    (!cards.is_empty()).then_some(Hover { contents, range: None })
}

fn card(analysis: &Analysis, tool: &Tool) -> String {
    let budgets = analysis.settings(tool.anchor, tool.exact_name()).budgets;
    let usage = Usage::of(tool, budgets.count);
    let mut lines = vec![format!("WebMCP tool {}", escape_controls(tool.exact_name().unwrap_or_default()))];
    for (label, measure, budget) in [
        ("name", usage.name, budgets.name),
        ("description", usage.description, budgets.description),
        ("longest parameter name", usage.param_name, budgets.param_name),
        ("longest parameter description", usage.param_description, budgets.param_description),
        ("output", usage.output, budgets.output),
    ] {
        lines.extend(measure.map(|Measure { length, is_exact }| {
            let (least, over) =
                (if is_exact { "" } else { "at least " }, if length > budget { ", over budget" } else { "" });
            format!("{label}: {least}{} of {}{over}", grouped(length), grouped(budget))
        }));
    }
    let stated = |hint: Hint| Some(format!("{}: {}", hint.key(), tool.hints.get(hint).known()?.value));
    lines.extend(Hint::GUIDED.into_iter().filter_map(stated));
    lines.join("\n")
}
