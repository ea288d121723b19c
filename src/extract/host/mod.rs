//! Plays the browser for one entry file, and notes what its code does with WebMCP.

pub mod api;
mod definition;
pub mod embedded;
mod origins;
pub mod reader;
pub mod register;
mod unread;

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::Work;
use crate::extract::behaviour::Prober;
use crate::extract::host::reader::{Read, Reader};
use crate::extract::libraries::UNSEEN;
use crate::extract::{Inputs, POLYFILLS, Plan, Registration, RemovedUse, Run, behaviour, libraries};
use api::Context;

use crate::eval::{
    self, Arena, Condition, Evaluator, Invocation, Item, ObjectId, Origin, Rendered, Resolution, Slice, Slot, Unknown,
    Value,
};
use crate::extract::libraries::frameworks;
use crate::model::{FileId, Guess, Literal, RemovedApi, Source, Span, Tool, Unreadable, UnsupportedUse};
use crate::project::{File, Target};
use crate::syntax::Language;
use crate::syntax::ir::{Import, ImportKind, Module};

pub struct Discovery<'a> {
    pub plan: &'a dyn Plan,
    wants_shapes: bool,
    pub state: RefCell<State<'a>>,
}

#[derive(Default)]
pub struct State<'a> {
    pub run: Run,

    pub bodies: Vec<behaviour::Registered<'a>>,
    pub forms: crate::extract::forms::Forms<'a>,
    /// By document and name: the registration that holds the name, and the branch in which it took it.
    pub holders: FxHashMap<(String, String), (usize, Option<u32>)>,
    /// The files that were reached by a guess, each with the import that led there.
    pub guessed_files: FxHashMap<FileId, Span>,
    /// The first object that each description was written in.
    pub definitions: FxHashMap<Span, ObjectId>,
    /// Each tool that has been registered, by where its name is written.
    pub found: FxHashSet<(Span, Option<String>)>,
    shapes: Vec<ObjectId>,
    /// The strings that have been run as scripts.
    embedded: FxHashSet<Vec<Span>>,
}

/// Which files a run loads shows only as it goes, so it is repeated until it has the writers of them all.
pub fn run(plan: &dyn Plan, file: &File, wants_shapes: bool) -> Run {
    let mut files = vec![file.id];
    loop {
        let writers = plan.writers(&files);
        let mut run = run_with(plan, file, &writers, wants_shapes);
        files.extend(&run.inputs.files);
        if plan.writers(&files) == writers {
            (run.inputs.files, run.inputs.writers) = (files, writers);
            return run;
        }
    }
}

fn run_with(plan: &dyn Plan, file: &File, writers: &[FileId], wants_shapes: bool) -> Run {
    let arena = Arena::default();
    let (host, prober) = (Discovery { plan, wants_shapes, state: RefCell::default() }, Prober::new(plan.project()));
    host.state.borrow_mut().run.inputs =
        Inputs { files: writers.to_vec(), providers: plan.providers(), ..Inputs::default() };
    let mut evaluator = Evaluator::new(&host, &arena, file.id);
    if cfg!(debug_assertions)
        && let Some(divisor) = std::env::var("WEBMCP_LINT_BUDGET_DIVISOR").ok().and_then(|it| it.parse().ok())
    {
        evaluator.divide_budget(divisor);
    }
    if file.language == Language::Json {
        crate::extract::manifest::read(&host, &mut evaluator, file);
    } else {
        let writers: Vec<_> = writers.iter().map(|&id| plan.project().file(id).module().clone()).collect();
        evaluator.run_entry(file.module(), &writers);
        evaluator.run_queue();
        host.read_scripted_forms(&mut evaluator);
    }
    if wants_shapes {
        let shapes = std::mem::take(&mut host.state.borrow_mut().shapes);
        let shapes = shapes.into_iter().flat_map(|id| read_shape(&prober, &mut evaluator, id)).collect();
        return Run { shapes, inputs: host.state.take().run.inputs, ..Run::default() };
    }
    let shared = evaluator.shared_variables().map(|(file, name)| (file, name.into())).collect();
    let bodies = std::mem::take(&mut host.state.borrow_mut().bodies);
    let behaviours = prober.probe_all(&mut evaluator, &bodies);
    let globals = evaluator.assigned_globals().map(|(name, span)| (name.into(), span)).collect();
    let eval::Coverage { mut called, reached, stopped_at, abandoned, replayed, .. } = evaluator.finish();
    called.retain(|function| !abandoned.contains(function));
    let stopped_at = stopped_at.or(arena.is_full().then(|| Span::new(file.id, 0..0)));
    let mut run = host.state.take().run;
    for (body, behaviour) in bodies.iter().zip(behaviours) {
        Arc::make_mut(&mut run.registrations[body.registration].tool).behaviour = behaviour;
    }
    run.removed_uses.extend(prober.removed_uses.take());
    drop_outdated(&mut run.registrations, &replayed);
    Run { called, reached, globals, shared, stopped_at, ..run }
}

/// Drops what a call registered before it was run again with the state that it had waited for.
fn drop_outdated(registrations: &mut Vec<Registration>, replayed: &FxHashSet<usize>) {
    let is_replayed = |it: &Registration| it.waiting_call.is_some_and(|call| replayed.contains(&call));
    let place = |it: &Registration| (it.tool.anchor, it.tool.registrations[0]);
    let latest = registrations.iter().filter(|it| !replayed.is_empty() && !is_replayed(it));
    let latest: FxHashSet<_> = latest.map(place).collect();
    registrations.retain(|it| !is_replayed(it) || !latest.contains(&place(it)));
}

fn read_shape<'a>(prober: &'a Prober<'a>, evaluator: &mut Evaluator<'a>, id: ObjectId) -> Vec<Tool> {
    let object = Item::one(Value::Object(id), evaluator.object(id).span);
    let options = object.with(Value::Undefined);
    let reads = Reader { evaluator, library: &UNSEEN, source: Source::Script, options }.read(&object);
    let named = reads.into_iter().filter(|read| read.tool.exact_name().is_some() && read.default_in.is_none());
    let probed = |Read { tool, object, body, .. }| {
        let body = behaviour::Body { function: body, object, wraps: false, formats: false };
        Tool { behaviour: prober.probe(evaluator, &body), guess: Some(Guess::Shape), ..tool }
    };
    named.map(probed).collect()
}

impl<'a> Discovery<'a> {
    /// Notes that the run depends on this file.
    fn read_file(&self, file: Arc<File>) -> Arc<File> {
        self.state.borrow_mut().run.inputs.files.push(file.id);
        file
    }

    fn run_embedded(&self, evaluator: &mut Evaluator<'a>, candidates: Vec<embedded::Candidate<'a>>, span: Span) {
        for (value, language) in candidates {
            for option in value.options() {
                let Value::String(text) = option else { continue };
                let pieces = || text.fragments().map(|it| it.span());
                if embedded::makes_tools(text, language) && self.state.borrow_mut().embedded.insert(pieces().collect())
                {
                    let module = embedded::parse(text, language, span);
                    self.state.borrow_mut().run.embedded.extend(pieces());
                    let errors = module
                        .errors
                        .iter()
                        .map(|it| Unreadable { obstacle: crate::model::Obstacle::Template, ..it.clone() });
                    self.state.borrow_mut().run.unreadable.extend(errors);
                    self.state.borrow_mut().run.comments.extend(&module.comments);
                    // It may be another page, or may never be shown.
                    let guard = Condition::Open(option.as_cause(evaluator.arena, span));
                    evaluator.within(Some(guard), |it| it.run_embedded(module));
                }
            }
        }
    }

    /// `fetch` of a JSON file that the project serves, as the value that it holds.
    fn fetched_json(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
        let (response, "json") = call.callee.member()? else { return None };
        let Origin::Call { callee, arguments } = response.unknown()?.origin() else { return None };
        let url = arguments.first().filter(|_| callee.unknown().and_then(Unknown::global) == Some("fetch"))?;
        let Value::String(url) = &url.value else { return None };
        let url = url.with_holes_as(" ");
        let project = self.plan.project();
        let path = project.served_file(&project.file(call.span.file).path, url.trim_start())?;
        let file = Some(self.read_file(project.open(&path))).filter(|file| file.language == Language::Json)?;
        let namespace = evaluator.namespace_of(file.module(), call.span);
        Some(evaluator.get(&namespace, "default", call.span))
    }

    /// Vite's `import.meta.glob`, as an object of modules or of functions that load them.
    fn globbed(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
        const MOST_MODULES: usize = 200;
        let (meta, "glob") = call.callee.member()? else { return None };
        let pattern = call.argument(0).value;
        let pattern = pattern.exact().filter(|_| meta.unknown().and_then(Unknown::global) == Some("import.meta"))?;
        let (project, span, options) = (self.plan.project(), call.span, call.argument(1).value);
        let (is_eager, export) =
            (evaluator.get(&options, "eager", span).truthiness()?, evaluator.get(&options, "import", span));
        let from = project.file(span.file);
        let paths = project.glob(&from.path, &pattern);
        if !(1..=MOST_MODULES).contains(&paths.len()) {
            evaluator.charge(Work::Comparisons(project.listed.len()));
            return None;
        }
        let slots = paths.into_iter().map(|path| {
            let namespace = evaluator.namespace_of(self.read_file(project.open(path)).module(), span);
            let module = export
                .exact()
                .map_or(namespace, |name| evaluator.get(&namespace, evaluator.arena.keep_text(name), span));
            let value = if is_eager { module } else { evaluator.constant_function(module, span) };
            let key = format!("./{}", crate::paths::relative_path(from.folder(), path));
            Slot::new(evaluator.arena.keep_text(key), value, span)
        });
        let slots: Vec<Slot> = slots.collect();
        Some(evaluator.record(slots, span))
    }

    pub fn note_removed(&self, evaluator: &Evaluator<'a>, api: RemovedApi, span: Span, is_optional: bool) {
        let is_guarded = is_optional || is_guarded(evaluator);
        self.state.borrow_mut().run.removed_uses.push(RemovedUse { used: UnsupportedUse { span, api }, is_guarded });
    }
}

/// Whether a throw here is caught, or this code is behind a test that Chrome fails.
pub fn is_guarded(evaluator: &Evaluator) -> bool {
    evaluator.is_in_try() || evaluator.path().any(|branch| matches!(branch.guard, Condition::Unexpected(_)))
}

impl<'a> eval::Host<'a> for Discovery<'a> {
    fn resolve(&self, from: FileId, specifier: &str, kind: ImportKind) -> Resolution {
        let project = self.plan.project();
        if self.plan.libraries().imported_as(specifier).next().is_some() || POLYFILLS.contains(&specifier) {
            return Resolution::Package;
        }
        match project.resolve(&project.file(from).path, specifier, kind) {
            Target::File(path, is_guess) => {
                let file = self.read_file(project.open(&path));
                let importer = project.file(from);
                let import = importer.module().imports.iter().find(|it| is_guess && it.specifier == specifier);
                self.state.borrow_mut().guessed_files.extend(import.map(|it| (file.id, it.span)));
                Resolution::Module(file.module().clone())
            }
            Target::Text(path) => {
                let file = self.read_file(project.open(&path));
                let (text, span) = (file.source.text.as_str(), Span::new(file.id, 0..file.source.text.len()));
                Resolution::Text(Arc::new(Literal { text: text.into(), span, anchors: vec![(0, 0)].into() }))
            }
            _ if specifier == crate::extract::AUTO_IMPORTS => Resolution::Globals,
            Target::Package => Resolution::Package,
            Target::Missing => Resolution::Missing,
        }
    }

    fn resolve_among(&self, import: &Import, files: &[FileId]) -> Option<Arc<Module>> {
        let project = self.plan.project();
        let path = project.resolve(&project.file(import.span.file).path, &import.specifier, import.kind).file()?;
        files.iter().map(|&id| project.file(id)).find(|file| file.path == path).map(|file| file.module().clone())
    }

    fn slice(&self, module: &Module) -> Arc<Slice> {
        let slice = self.plan.slice(module.file);
        self.state.borrow_mut().run.inputs.slices.push((module.file, slice.clone()));
        slice
    }

    fn provider(&self, global: &str, user: FileId) -> Option<Arc<Module>> {
        self.plan.provider(global, user).map(|file| self.read_file(file).module().clone())
    }

    fn expects(&self, value: &Unknown<'a>) -> Option<bool> {
        api::is_in_chrome(value)
    }

    fn call(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
        let own = self.register(evaluator, call);
        own.or_else(|| self.fetched_json(evaluator, call)).or_else(|| self.globbed(evaluator, call)).or_else(|| {
            self.note_scripted_attribute(evaluator, call);
            let candidates = embedded::in_call(evaluator, call);
            self.run_embedded(evaluator, candidates, call.span);
            libraries::call(evaluator, call).or_else(|| {
                self.note_unread_call(evaluator, call);
                None
            })
        })
    }

    fn assign(&self, evaluator: &mut Evaluator<'a>, base: &Value<'a>, slot: &Slot<'a>) -> bool {
        let supplied = match (slot.key, base.unknown().and_then(Unknown::name)) {
            ("modelContext", Some("navigator")) => Some(RemovedApi::NavigatorContext),
            ("modelContext", Some("window" | "globalThis" | "self")) => Some(RemovedApi::WindowContext),
            (key, _) => api::removed_method(key).filter(|_| api::context_of(base).is_some()),
        };
        if let Some(api) = supplied {
            let is_complete = |key: &&'a str| evaluator.get(&slot.value, key, slot.span).truthiness() == Some(true);
            let methods = api::NAMES.iter().copied().filter(is_complete).filter_map(api::removed_method);
            let supplied: Vec<_> = methods.chain([api]).map(|api| (api, slot.span.file)).collect();
            self.state.borrow_mut().run.polyfills.extend(supplied);
        }

        self.run_embedded(evaluator, embedded::in_assignment(base, slot).into_iter().collect(), slot.span);
        // A polyfill must not hide the registrations that go through it.
        supplied.is_none()
    }

    fn object(&self, evaluator: &mut Evaluator<'a>, id: ObjectId) {
        let candidates = embedded::in_object(evaluator, id);
        self.run_embedded(evaluator, candidates, evaluator.object(id).span);
        frameworks::join_vue_options(evaluator, id);
        let object = evaluator.object(id);
        if !object.properties.contains_key("description") || object.properties.contains_key("type") {
            return;
        }
        if self.wants_shapes && crate::extract::api::is_tool_shaped(object.properties.keys()) {
            self.state.borrow_mut().shapes.push(id);
        }
        if let Value::String(text) = evaluator.slot(id, "description", object.span).value
            && let Some(first) = text.fragments().find(|known| !known.text.is_empty())
        {
            self.state.borrow_mut().definitions.entry(first.span()).or_insert(id);
        }
    }

    fn component(&self, evaluator: &mut Evaluator<'a>, element: &Rendered<'a>) {
        frameworks::render(evaluator, element);
    }

    fn element(&self, evaluator: &mut Evaluator<'a>, element: &Rendered<'a>) {
        frameworks::provide(evaluator, element);
        let is_markup = matches!(self.plan.project().file(element.span.file).language, Language::Markup(_));
        self.read_markup(evaluator, element, is_markup);
        let candidates = embedded::in_element(evaluator, element, is_markup);
        self.run_embedded(evaluator, candidates, element.span);
        let shown = embedded::shown_in(evaluator, element);
        self.state.borrow_mut().run.shown.extend(shown);
        if let Some(callee) = element.tag.unknown() {
            let arguments = &[Item::one(element.attributes, element.span)];
            self.register(
                evaluator,
                &Invocation {
                    arena: evaluator.arena,
                    callee,
                    arguments,
                    span: element.span,
                    callee_name: None,
                    is_new: false,
                    is_optional: false,
                },
            );
        }
    }
}

pub fn removed_context(context: Context) -> Option<UnsupportedUse> {
    if let Context::Removed(api, span) = context { Some(UnsupportedUse { span, api }) } else { None }
}
