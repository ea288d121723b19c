//! The door that the targets in `fuzz/` come through.

use std::path::Path;
use std::sync::LazyLock;

use crate::config::{Config, Configs, Globs};
use crate::lint::Analysis;
use crate::project::Request;
use crate::report::{Palette, Report, pretty};

/// One thread, with the stack that the limits are set for.
static WORKER: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(crate::cli::STACK_SIZE).build().expect("a thread")
});

/// Lints one file of this name and draws its findings. Panics on an internal error, or on a span that splits a character.
pub fn lint(name: &str, text: String) {
    WORKER.install(|| lint_here(name, text));
}

fn lint_here(name: &str, text: String) {
    let path = Path::new("/webmcp-lint-fuzz").join(name);
    let (configs, overlays) =
        (Configs::fixed(Config::default()).into(), [(path.clone(), text.clone())].into_iter().collect());
    let request = Request {
        cwd: Path::new("/"),
        paths: &[path],
        configs: &configs,
        exclude: &Globs::default(),
        force_exclude: false,
        overlays: &overlays,
    };
    let analysis = Analysis::new(&request, Vec::new()).expect("an overlay can be read");
    let outcome = analysis.check();
    assert!(analysis.project.errors().is_empty());
    for finding in &outcome.findings {
        assert!(text.get(finding.span.range()).is_some(), "{finding:?}");
    }
    let report =
        Report { project: &analysis.project, findings: &outcome.findings, summary: &analysis.summary(&outcome) };
    pretty::write(&mut Vec::new(), &report, Palette { is_coloured: false }).expect("a vector takes everything");
}
