//! Tools of running pages. Each frame is written out as a plain HTML page, its replica, in which every value is a
//! literal. The usual readers and rules check that, and `Places` then moves each span to the served source.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::Analysis;
use super::places::{Places, Replica};
use crate::browser::{Call, Frame};
use crate::config::{Configs, Level, Selector};
use crate::model::{Behaviour, Effect, EffectKind, Output, Source, Span, Tool};
use crate::project::{Overlays, Project};

/// Scripts, and comments, which may quote one. The browser escapes `<` in text and attributes when it writes them out.
static SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)<!--.*?-->|<script[\s>].*?</script>").expect("the pattern is valid"));

pub struct Live {
    pub places: Places,
    /// Each tool once, with its spans in the served source.
    pub tools: Vec<Tool>,
    pub files: usize,
    /// Nothing unless tools were run.
    pub unmeasured: Option<usize>,
}

impl Analysis {
    pub fn of_frames(
        frames: &[Frame],
        were_run: bool,
        cwd: &Path,
        configs: Arc<Configs>,
        flags: Vec<(Selector, Level)>,
    ) -> Self {
        let mut texts: Overlays = frames
            .iter()
            .flat_map(|it| &it.sources)
            .rev()
            .map(|it| (cwd.join(&it.path), it.source.text.clone()))
            .collect();
        let files = texts.len();
        let paths: Vec<PathBuf> = (0..frames.len()).map(|at| cwd.join(format!("<frame {at:04}>.html"))).collect();
        let (pages, starts): (Vec<String>, Vec<Vec<usize>>) = frames.iter().map(replica).unzip();
        texts.extend(paths.iter().cloned().zip(pages));
        let project = Project::of_texts(cwd, texts, &paths);

        let replicas = frames.iter().zip(&paths).zip(starts).map(|((frame, path), starts)| {
            let sources: Vec<_> = frame.sources.iter().map(|source| project.open(&cwd.join(&source.path))).collect();
            let stacks = frame.registrations.iter().map(|it| it.stack.clone());
            Replica { file: project.open(path), sources, stacks: starts.into_iter().zip(stacks).collect() }
        });
        let replicas: Vec<Replica> = replicas.collect();
        let mut analysis = Self::of(project, configs, flags);
        let inventory = &mut analysis.inventory;
        for tool in &mut inventory.tools {
            let frame = replicas.iter().position(|replica| replica.file.id == tool.anchor.file).map(|at| &frames[at]);
            let call = frame.and_then(|frame| frame.calls.get(tool.exact_name()?)).filter(|_| !tool.is_refused());
            tool.behaviour = call.map(|call| behaviour(call, tool.anchor)).unwrap_or_default();
        }
        let places = Places::new(replicas, &inventory.tools);
        let mut tools: Vec<Tool> = Vec::new();
        for tool in &inventory.tools {
            let tool = Tool { source: Source::Page, ..places.of_tool(tool) };
            let is_same = |it: &Tool| (it.anchor, it.exact_name()) == (tool.anchor, tool.exact_name());
            if !tools.iter().any(is_same) {
                tools.push(tool);
            }
        }
        let unmeasured = tools.iter().filter(|tool| !tool.is_refused() && tool.behaviour.outputs.is_empty()).count();
        let live = Live { places, tools, files, unmeasured: were_run.then_some(unmeasured) };
        Self { live: Some(live), ..analysis }
    }
}

/// The page, and where each registration starts in it.
fn replica(frame: &Frame) -> (String, Vec<usize>) {
    let mut page = format!("<!doctype html>{}\n<script type=\"module\">\n", SCRIPT.replace_all(&frame.html, ""));
    let mut starts = Vec::new();
    for registration in &frame.registrations {
        starts.push(page.len());
        // These can only be inside strings, where they would end the script or look like a server's template.
        let escapes = [("<", "\\u003c"), ("{{", "{\\u007b"), ("{%", "{\\u0025"), ("{#", "{\\u0023")];
        let code = escapes.iter().fold(registration.code.clone(), |code, (mark, escape)| code.replace(mark, escape));
        page += &format!("await document.modelContext.registerTool({code});\n");
    }
    (page + "</script>\n", starts)
}

fn behaviour(call: &Call, span: Span) -> Behaviour {
    let request =
        |(method, path): &(_, String)| Effect { kind: EffectKind::Request(*method), subject: path.clone(), span };
    Behaviour {
        effects: call.writes.iter().map(request).collect(),
        outputs: call.output.iter().map(|text| Output { span, text: text.clone(), is_complete: true }).collect(),
        ..Behaviour::default()
    }
}
