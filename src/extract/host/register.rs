//! Calls that register or remove tools: the browser's own and the libraries'.

use crate::eval::{Condition, Evaluator, Invocation, Item, Kind, Origin, Reason, Slot, Unknown, Value, Work};
use crate::extract::api::is_tool_shaped;
use crate::extract::behaviour::{Body, Registered};
use crate::extract::host::api::{self, Context};
use crate::extract::host::reader::{Read, Reader};
use crate::extract::host::{Discovery, is_guarded, removed_context};
use crate::extract::libraries::{BROWSER, Library, Shape, UNSEEN, frameworks, signal_form};
use crate::extract::{Registration, RemovedUse};
use crate::model::{Clash, FileId, Guess, RemovedApi, Source, Span, Tool, UnsupportedUse};

/// How a tool reaches the browser.
pub struct Route<'a> {
    pub library: &'a Library,
    /// The package, for a library.
    pub module: Option<String>,
    pub source: Source,
    pub call: Span,
    pub options: Item<'a>,
    pub obstacles: Vec<RemovedUse>,
    /// The project calls the browser's `registerTool` itself, and so must clean up after it.
    pub is_register_tool: bool,
    /// As [`api::document_of`] gives it.
    pub document: String,
    pub guess: Option<Guess>,
}

impl<'a> Route<'a> {
    pub fn new(library: &'a Library, source: Source, call: Span, options: Item<'a>) -> Self {
        let (module, obstacles, document, guess) = Default::default();
        Self { library, module, source, call, options, obstacles, is_register_tool: false, document, guess }
    }

    fn of_library(library: &'a Library, module: String, call: Span, options: Item<'a>) -> Self {
        Self { module: Some(module), ..Self::new(library, Source::Script, call, options) }
    }
}

impl<'a> Discovery<'a> {
    pub fn register(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>> {
        if let Some((library, module)) = self.plan.libraries().of(call.callee) {
            return self.register_with(evaluator, call, library, module);
        }
        if let Some(package) = call.callee.package()
            && (api::is_named_for_it(package) && self.plan.libraries().imported_as(package).next().is_none()
                || call.arguments.iter().any(|it| api::context_of(&it.value).is_some()))
            && let Some(tools) = given_tools(evaluator, call)
        {
            let options = Item::one(Value::Undefined, call.span);
            self.record_all(evaluator, &Route::of_library(&UNSEEN, package.to_owned(), call.span, options), &tools);
            return Some(call.result());
        }
        let (receiver, method) = call.callee.member()?;
        if let Some((api @ RemovedApi::UnregisterHandle, span)) = api::removed_api(call.callee) {
            self.note_removed(evaluator, api, span, call.is_optional);
        }
        if matches!(method, "abort" | "unregister" | "unregisterTool" | "clearContext") {
            self.state.borrow_mut().holders.clear();
        }
        let removed_method = api::removed_method(method);
        if method != "registerTool" && removed_method.is_none() {
            return None;
        }
        let Some(context) = api::context_of(receiver).or_else(|| self.likely_context(evaluator, call)) else {
            // An MCP server's method takes the name first.
            let may_be_tool = evaluator.type_of(&call.argument(0).value).is_none_or(|it| it == "object");
            let is_untraced =
                api::REGISTERING.contains(&method) && may_be_tool && call.arguments.len() <= 2 && !is_other_api(call);
            self.state.borrow_mut().run.untraced.extend(is_untraced.then_some(call.span));
            return None;
        };
        let is_guarded = call.is_optional || is_guarded(evaluator);
        let used = removed_method.map(|api| UnsupportedUse { span: call.callee.span(), api });
        let tools = match method {
            "registerTool" => vec![call.argument(0)],
            "provideContext" => listed_tools(evaluator, &call.argument(0)),
            _ => {
                self.state.borrow_mut().run.removed_uses.extend(used.map(|used| RemovedUse { used, is_guarded }));
                return Some(Value::Undefined);
            }
        };
        // A call that needs both a removed object and a removed method is one mistake.
        let used = used.or(removed_context(context));
        let mut obstacles: Vec<RemovedUse> = used.into_iter().map(|used| RemovedUse { used, is_guarded }).collect();
        if obstacles.is_empty() {
            obstacles = failed_tests(evaluator);
        }
        let route = Route {
            obstacles,
            is_register_tool: method == "registerTool",
            document: api::document_of(receiver),
            guess: matches!(context, Context::Named(_)).then_some(Guess::Receiver(call.span)),
            ..Route::new(&BROWSER, Source::Script, call.span, call.argument(1))
        };
        self.record_all(evaluator, &route, &tools);
        Some(evaluator.arena.unknown(Origin::Supplied(api::REGISTRATION), call.span))
    }

    /// A receiver whose way from `modelContext` was lost, such as through component state, but that is given a tool in
    /// a file about `modelContext`.
    fn likely_context(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Context> {
        let argument = call.argument(0).value;
        let has_execute = argument.object().is_some_and(|id| evaluator.object(id).properties.contains_key("execute"));
        let has_tools = argument.object().is_some_and(|id| evaluator.object(id).properties.contains_key("tools"));
        let is_named = call.callee.parent()?.name().is_some_and(|name| name.to_lowercase().contains("modelcontext"));
        let is_about_it = !is_other_api(call) && api::mentions_context(&self.plan.project().file(call.span.file));
        (is_about_it && (has_execute || has_tools || is_named)).then_some(Context::Named(call.span))
    }

    fn register_with(
        &self,
        evaluator: &mut Evaluator<'a>,
        call: &Invocation<'_, 'a>,
        library: &'a Library,
        module: String,
    ) -> Option<Value<'a>> {
        let (first, span) = (call.argument(0), call.span);
        let project = self.plan.project();
        if call.callee.global().is_some() && !project.is_configured_with(&project.file(span.file).path, &module) {
            return None;
        }
        let is_list = matches!(evaluator.kind(&first.value), Some(Kind::Array(_)));
        let tools = match library.shape {
            Shape::Tool => vec![first],
            Shape::ToolOrTools if !is_list => vec![first],
            Shape::Tools | Shape::ToolOrTools | Shape::Context => listed_tools(evaluator, &first),
            Shape::Remote => vec![first.with(call.result())],
            Shape::Positional => {
                let fields = ["name", "description", "execute"].into_iter().enumerate();
                let slots =
                    fields.map(|(index, key)| Slot::new(key, call.argument(index).value, call.argument(index).span));
                vec![Item::one(evaluator.record(slots.collect::<Vec<_>>(), span), span)]
            }
            Shape::FormOptions => vec![signal_form::tool(evaluator, call)?],
        };
        let tools: Vec<Item> = tools.iter().map(|tool| frameworks::with_plain_fields(evaluator, tool)).collect();
        let route = Route::of_library(library, module, span, call.argument(1));
        // `defineTool` gives the tool back, to be registered later.
        if call.callee.name().is_some_and(|name| name.starts_with("define")) {
            evaluator.within(Some(Condition::Open(*call.callee)), |it| self.record_all(it, &route, &tools));
            return Some(first.value);
        }
        self.record_all(evaluator, &route, &tools);
        Some(call.result())
    }

    pub fn record_all(&self, evaluator: &mut Evaluator<'a>, route: &Route<'a>, tools: &[Item<'a>]) {
        for given in tools {
            if evaluator.is_exhausted() {
                let rest = given.with(evaluator.arena.opaque(Reason::Limit, given.span));
                return self.record_given(evaluator, route, &rest);
            }
            self.record_given(evaluator, route, given);
        }
    }

    fn record_given(&self, evaluator: &mut Evaluator<'a>, route: &Route<'a>, given: &Item<'a>) {
        evaluator.as_often_as(&given.presence, |evaluator| {
            let options = route.options;
            let reads = Reader { evaluator, library: route.library, source: route.source, options }.read(given);
            let is_certain = reads.len() == 1;
            reads.into_iter().for_each(|read| self.record(evaluator, route, read, is_certain));
        });
    }

    fn record(&self, evaluator: &mut Evaluator<'a>, route: &Route<'a>, read: Read<'a>, is_certain: bool) {
        let Read { mut tool, object, body, default_in } = read;
        tool.registrations.push(route.call);
        tool.wrapper.library = route.module.clone();
        tool.guess = route.guess.or_else(|| self.guessed_import(&tool));
        self.compare_with_definition(evaluator, &mut tool, &object);
        let has_signal = !evaluator.get(&route.options.value, "signal", route.call).is_nullish();
        if route.is_register_tool {
            tool.unhandled_call = evaluator.drops_result_of(route.call).then_some(route.call);
            tool.leak = self.leaking_hook(evaluator, route.call).filter(|_| !has_signal).map(|hook| (hook, route.call));
        }
        let is_disabled = evaluator.get(&object, "enabled", route.call).truthiness() != Some(true)
            && object.object().is_some_and(|id| evaluator.object(id).properties.contains_key("enabled"));
        let formats = !evaluator.get(&object, "formatOutput", route.call).is_nullish();
        let (obstacles, body) =
            (route.obstacles.clone(), Body { function: body, object, wraps: route.library.wraps, formats });
        let document = (is_certain && !is_disabled && obstacles.is_empty()).then_some(route.document.as_str());
        self.record_plain(evaluator, tool, document, default_in);
        let state = &mut *self.state.borrow_mut();
        let index = state.run.registrations.len() - 1;
        let registration = &mut state.run.registrations[index];
        let (tool, name) = (&registration.tool, registration.tool.exact_name().map(str::to_owned));
        state.bodies.push(Registered { registration: index, identity: (tool.anchor, tool.definition, name), body });
        (registration.obstacles, registration.has_signal) = (obstacles, has_signal);
    }

    /// The import that joins parts of a tool, if its file is only a guess.
    fn guessed_import(&self, tool: &Tool) -> Option<Guess> {
        let guessed = &self.state.borrow().guessed_files;
        let origins = tool.exposures().iter().map(|it| it.origin.span);
        let files: Vec<FileId> = tool.spans().into_iter().chain(origins).map(|it| it.file).collect();
        let import = files.iter().find_map(|file| guessed.get(file))?;
        files.iter().any(|&it| it != files[0]).then_some(Guess::Import(*import))
    }

    /// Adds a tool. If it is certain to be registered in a `document` when this code runs, it takes its name or clashes.
    pub fn record_plain(
        &self,
        evaluator: &mut Evaluator<'a>,
        mut tool: Tool,
        document: Option<&str>,
        default_in: Option<Span>,
    ) {
        evaluator.charge(Work::Tool);
        let state = &mut *self.state.borrow_mut();
        let index = state.run.registrations.len();
        if state.found.insert((tool.anchor, tool.exact_name().map(str::to_owned))) {
            evaluator.note_progress();
        }
        if let Some((document, name)) = document.zip(tool.exact_name()).filter(|_| !tool.is_refused()) {
            let (key, branch) =
                ((document.to_owned(), name.to_owned()), evaluator.path().next_back().map(|branch| branch.id));
            match state.holders.get(&key).filter(|(_, held_in)| *held_in == branch) {
                Some(&(holder, _)) => {
                    let holder = &state.run.registrations[holder].tool;
                    tool.clash = Some(Clash {
                        holder: holder.anchor,
                        first: holder.registrations[0],
                        second: tool.registrations[0],
                    });
                }
                None => _ = state.holders.insert(key, (index, branch)),
            }
        }
        let is_tentative = evaluator.is_in_try() || evaluator.path().next().is_some();
        let (obstacles, activation) = (Vec::new(), evaluator.activation());
        state.run.registrations.push(Registration {
            tool: tool.into(),
            obstacles,
            has_signal: false,
            is_tentative,
            is_in_try: evaluator.is_in_try(),
            activation,
            default_in,
            entered: evaluator.entered_function(),
            writer: evaluator.running_writer(),
            waiting_call: evaluator.waiting_call(),
        });
    }

    /// The running effect or mount hook, unless its file removes tools in some way or a flag lets it register only once.
    fn leaking_hook(&self, evaluator: &Evaluator<'a>, call: Span) -> Option<Span> {
        let hook = evaluator.running_hook()?;
        let cleans_up = |span: Span| {
            let file = self.plan.project().file(span.file);
            ["unregister", "unregisterTool", "clearContext", "dispose"]
                .iter()
                .any(|name| file.module().outline.mentions(name))
        };
        let is_flag = |source: &Unknown| {
            matches!(source.origin(), Origin::Opaque(Reason::Changes | Reason::Written(_))).then_some(())
        };
        let runs_once = evaluator.path().any(|branch| branch.guard.cause().find(&mut |it| is_flag(it)).is_some());
        // The root component lives as long as the page. React mounts even that one twice in development.
        let host = self.plan.project().file(hook.file);
        let is_root =
            ["App.vue", "app.vue", "App.svelte", "routes/+layout.svelte"].iter().any(|it| host.path.ends_with(it));
        (!cleans_up(hook) && !cleans_up(call) && !runs_once && !is_root).then_some(hook)
    }
}

fn is_other_api(call: &Invocation) -> bool {
    call.callee
        .package()
        .is_some_and(|it| it.starts_with("@modelcontextprotocol") || it.contains("mcp") || it == "vscode")
}

/// The tests of removed features that the running code is behind.
fn failed_tests(evaluator: &Evaluator) -> Vec<RemovedUse> {
    let features = evaluator.path().filter_map(|branch| match &branch.guard {
        Condition::Unexpected(feature) => api::removed_api(feature),
        _ => None,
    });
    features.take(1).map(|(api, span)| RemovedUse { used: UnsupportedUse { span, api }, is_guarded: true }).collect()
}

/// The tools among the arguments of a call.
fn given_tools<'a>(evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Vec<Item<'a>>> {
    let mut tools = call.arguments.to_vec();
    for list in call.arguments.iter().filter(|argument| argument.value.object().is_some()) {
        tools.extend(listed_tools(evaluator, list));
    }
    tools.retain(|it| it.value.object().is_some_and(|id| is_tool_shaped(evaluator.object(id).properties.keys())));
    (!tools.is_empty()).then_some(tools)
}

/// The items of `[...]` or of `{ tools: [...] }`.
fn listed_tools<'a>(evaluator: &mut Evaluator<'a>, given: &Item<'a>) -> Vec<Item<'a>> {
    let list = given.value.map(|option| match evaluator.kind(option) {
        Some(Kind::Plain) => evaluator.get(option, "tools", given.span),
        _ => *option,
    });
    evaluator.items(&list, given.span)
}
