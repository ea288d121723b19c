//! Loading modules on demand, and their exports.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::budget::{DEEPEST_EAGER_ENTRY, Work};
use crate::eval::interpret::scope::{ScopeId, Variable};
use crate::eval::{Cell, Condition, Evaluator, Kind, Origin, Reason, Resolution, Slice, Slot, Value};
use crate::model::{FileId, Span};
use crate::syntax::GLOBAL_OBJECT;
use crate::syntax::ir::{Export, Import, ImportKind, Imported, Module, Name};

/// How a module comes to be run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Entry,
    Import,
    Script,
}

#[derive(Default)]
pub(in crate::eval) struct Modules<'a> {
    pub loaded: Vec<Instance<'a>>,
    /// Indexes into `loaded`.
    pub by_file: FxHashMap<FileId, usize>,
    /// The entry and the modules that are run for their writes, whoever loads them first.
    entries: Vec<FileId>,
    pub follows_writes: bool,
    /// How many modules are waiting for an import that nothing reads.
    eager_depth: usize,
}

pub(in crate::eval) struct Instance<'a> {
    pub module: &'a Module,
    pub slice: &'a Slice,
    pub(super) scope: ScopeId,
    /// When its top level ended, if it is not the entry.
    pub loaded_at: u32,
    /// What each specifier gave: a namespace, or an unknown.
    namespaces: FxHashMap<&'a str, Value<'a>>,
    /// Indexes of the imports that lead to a module which is run for its writes.
    writer_imports: Vec<usize>,
    /// CommonJS's `module`.
    pub(super) common: Option<Value<'a>>,
    pub is_classic: bool,
    pub uses_arguments: bool,
    pub is_entry: bool,
    /// One of its functions has been called.
    pub is_used: bool,
    /// Names that are being sought, or were sought in vain, behind its `export *`.
    sought: FxHashSet<&'a str>,
    /// The module behind each `export *` that has been looked into, if it is one of the project's.
    starred: Vec<Option<&'a Module>>,
}

impl<'a> Evaluator<'a> {
    /// Runs the top level of a module that the host is interested in. The `writers` change state that it depends on.
    /// A page may have loaded any of them before it.
    pub fn run_entry(&mut self, entry: &Arc<Module>, writers: &[Arc<Module>]) {
        self.modules.entries = writers.iter().chain([entry]).map(|it| it.file).collect();
        self.modules.follows_writes = !writers.is_empty();
        // Those that the entry imports are certain to run, and do so in their place.
        let (mut certain, mut others) = (Vec::new(), Vec::new());
        self.in_import_order(entry, &mut FxHashSet::default(), &mut certain);
        let mut seen = certain.iter().map(|it| it.file).collect();
        let is_imported = |module: &Arc<Module>| {
            writers.iter().any(|it| self.imported_entries(it).iter().any(|it| it.1.file == module.file))
        };
        let (inner, roots): (Vec<_>, Vec<_>) = writers.iter().partition(|it| is_imported(it));
        roots.into_iter().chain(inner).for_each(|root| self.in_import_order(root, &mut seen, &mut others));
        for (module, is_certain) in others.iter().map(|it| (it, false)).chain([(entry, true)]) {
            if let Entry::Vacant(place) = self.modules.by_file.entry(module.file) {
                place.insert(self.modules.loaded.len());
                let guard = (!is_certain)
                    .then(|| Condition::Open(self.arena.cause(Reason::Changes, Span::new(module.file, 0..0))));
                self.schedule.task.activation = if is_certain { 0 } else { self.next_time() };
                self.schedule.task.writer = (!is_certain).then_some(module.file);
                self.within(guard, |this| this.instantiate(module.clone(), this.host.slice(module), Role::Entry));
            }
        }
    }

    fn in_import_order(&self, module: &Arc<Module>, seen: &mut FxHashSet<FileId>, order: &mut Vec<Arc<Module>>) {
        if seen.insert(module.file) {
            self.imported_entries(module).iter().for_each(|(_, imported)| self.in_import_order(imported, seen, order));
            order.push(module.clone());
        }
    }

    /// The writers that a module is certain to load, or the entry, each with the index of its import.
    fn imported_entries(&self, module: &Module) -> Vec<(usize, Arc<Module>)> {
        let is_certain = |kind| self.modules.follows_writes && kind != ImportKind::Dynamic;
        let imports = module.imports.iter().enumerate().filter(|(_, it)| is_certain(it.kind));
        imports
            .filter_map(|(position, it)| Some((position, self.host.resolve_among(it, &self.modules.entries)?)))
            .collect()
    }

    /// For each loaded module, the variables at its top level that hold data which another module could change.
    pub fn shared_variables(&self) -> impl Iterator<Item = (FileId, &'a str)> {
        self.modules.loaded.iter().flat_map(move |instance| {
            let is_data = move |value: Value<'a>| match self.kind(&value) {
                Some(kind) => {
                    !matches!(kind, Kind::Function(..) | Kind::Bound(_) | Kind::RegExp(_) | Kind::Namespace(_))
                }
                None => instance.is_classic || value.options().len() > 1,
            };
            let variables = self.scope(instance.scope).variables.iter();
            let shared = variables.filter(move |(_, it)| matches!(it, Variable::Set(cell) if is_data(cell.value)));
            shared.map(|(name, _)| (instance.module.file, name))
        })
    }

    /// Runs a script that the program holds in a string, as the page will.
    pub fn run_embedded(&mut self, module: Module) {
        self.instantiate(Arc::new(module), Arc::new(Slice::everything()), Role::Entry);
    }

    /// The index of a module, which is run if it has not been.
    pub(super) fn load(&mut self, module: &Arc<Module>, role: Role) -> usize {
        if let Some(&index) = self.modules.by_file.get(&module.file) {
            return index;
        }
        let index = self.modules.loaded.len();
        self.modules.by_file.insert(module.file, index);

        let writer = self.schedule.task.writer;
        self.schedule.task.writer = writer.filter(|_| self.modules.entries.last() != Some(&module.file));
        self.with_own_steps(|this| {
            this.as_if_at(0, |this| this.instantiate(module.clone(), this.host.slice(module), role))
        });
        self.schedule.task.writer = writer;
        self.modules.loaded[index].loaded_at = self.next_time();
        index
    }

    fn instantiate(&mut self, module: Arc<Module>, slice: Arc<Slice>, role: Role) {
        let module = self.arena.keep_module(module);
        let (is_entry, slice) =
            (role == Role::Entry || self.modules.entries.contains(&module.file), self.arena.keep_slice(slice));
        let has_exports = module.outline.mentions("exports") && (role == Role::Import || !module.outline.is_universal);
        let (index, span) = (self.modules.loaded.len(), Span::new(module.file, 0..0));
        let scope = self.new_scope(None, index);
        let common = (module.is_classic() && has_exports).then(|| {
            let exports = self.record([], span);
            let common = self.record([Slot::new("exports", exports, span)], span);
            self.put(scope, "exports", Variable::Set(Cell::new(exports)));
            self.put(scope, "module", Variable::Set(Cell::new(common)));
            common
        });
        self.modules.loaded.push(Instance {
            module,
            slice,
            loaded_at: 0,
            scope,
            namespaces: FxHashMap::default(),
            writer_imports: Vec::new(),
            common,
            is_classic: module.is_classic(),
            uses_arguments: module.outline.mentions("arguments"),
            is_entry,
            is_used: false,
            sought: FxHashSet::default(),
            starred: Vec::new(),
        });
        self.budget.allow_for_module(module.outline.size, module.imports.len());
        self.watch(index, GLOBAL_OBJECT, &Value::Object(self.heap.globals), None);
        for (position, import) in module.imports.iter().enumerate() {
            for (binding, (local, _)) in import.bindings.iter().enumerate() {
                self.put(scope, local, Variable::Import(position, binding));
            }
        }
        self.hoist(&module.body, scope);
        let writers = if is_entry { self.imported_entries(module) } else { Vec::new() };
        self.modules.loaded[index].writer_imports = writers.iter().map(|it| it.0).collect();
        for (position, import) in module.imports.iter().enumerate().filter(|(_, it)| it.kind != ImportKind::ScriptTag) {
            if self.modules.loaded[index].writer_imports.contains(&position) {
                self.load_eagerly(index, import);
            } else if import.kind != ImportKind::Static {
                continue;
            } else if import.bindings.is_empty()
                && (slice.is_wanted || role == Role::Import && module.body.statements.is_empty())
                || slice.eager_imports.contains(&position)
            {
                self.load_eagerly(index, import);
            }
        }
        let frames = std::mem::take(&mut self.stack.frames);
        self.run_hoisted(&module.body, scope);
        self.stack.frames = frames;
        if !self.has_steps() {
            self.abandon_top_level(scope, span);
            if is_entry || slice.is_wanted {
                self.note_stop(span);
            }
        }
    }

    /// The statements that were not reached may have changed any of the module's variables.
    fn abandon_top_level(&mut self, scope: ScopeId, span: Span) {
        let cause = self.arena.cause(Reason::Limit, span);
        for (name, variable) in self.scope(scope).variables.clone().iter() {
            if let Variable::Set(Cell { value, .. }) = *variable
                && !self.is_callable(&value)
            {
                self.hand_over(&value, cause);
                self.put(scope, name, Variable::Set(Cell::new(self.arena.union([value, cause.into()], None))));
            }
        }
    }

    fn load_eagerly(&mut self, from: usize, import: &'a Import) {
        if self.modules.eager_depth >= DEEPEST_EAGER_ENTRY
            && let Resolution::Module(module) = self.host.resolve(import.span.file, &import.specifier, import.kind)
            && self.host.slice(&module).is_wanted
        {
            return;
        }
        self.modules.eager_depth += 1;
        if self.descend(|this| this.namespace(from, &import.specifier, import.kind, import.span)).is_none() {
            self.note_stop(import.span);
        }
        self.modules.eager_depth -= 1;
    }

    pub(in crate::eval) fn instance_of(&self, scope: ScopeId) -> &Instance<'a> {
        &self.modules.loaded[self.scope(scope).module]
    }

    pub(in crate::eval) fn module_of(&self, scope: ScopeId) -> &'a Module {
        self.instance_of(scope).module
    }

    pub(in crate::eval) fn is_relevant(&self, span: Span, scope: ScopeId) -> bool {
        self.instance_of(scope).slice.covers(span)
    }

    pub(in crate::eval) fn load_script(&mut self, module: usize, position: usize) {
        let Instance { module: page, slice, writer_imports, .. } = &self.modules.loaded[module];
        if slice.eager_imports.contains(&position) || writer_imports.contains(&position) {
            let import = &page.imports[position];
            self.namespace(module, &import.specifier, ImportKind::ScriptTag, import.span);
        }
    }

    fn namespace(&mut self, from: usize, specifier: &'a str, kind: ImportKind, span: Span) -> Value<'a> {
        if let Some(namespace) = self.modules.loaded[from].namespaces.get(specifier) {
            return *namespace;
        }
        if !self.afford(Work::Import) {
            return self.arena.opaque(Reason::Limit, span);
        }
        let namespace = match self.host.resolve(self.modules.loaded[from].module.file, specifier, kind) {
            Resolution::Module(module) if kind == ImportKind::ScriptTag => {
                self.load(&module, Role::Script);
                Value::Undefined
            }
            Resolution::Module(module) => self.namespace_of(&module, span),
            Resolution::Text(text) => {
                self.record([Slot::new("default", self.arena.literal(self.arena.keep_literal(text)), span)], span)
            }
            Resolution::Globals => self.global("globalThis", span),
            Resolution::Package => self.arena.unknown(Origin::Package(specifier), span),
            Resolution::Missing => self.arena.opaque(Reason::MissingImport(specifier), span),
        };
        self.modules.loaded[from].namespaces.insert(specifier, namespace);
        namespace
    }

    pub fn namespace_of(&mut self, module: &Arc<Module>, span: Span) -> Value<'a> {
        let index = self.load(module, Role::Import);
        Value::Object(self.allocate(Kind::Namespace(index), span))
    }

    pub(in crate::eval) fn imported(
        &mut self,
        module: usize,
        position: usize,
        imported: &'a Imported,
        span: Span,
    ) -> Value<'a> {
        let importer = self.modules.loaded[module].module;
        let import = &importer.imports[position];
        let namespace = self.namespace(module, &import.specifier, import.kind, import.span);
        match (imported, self.kind(&namespace)) {
            (Imported::Namespace, _) => namespace,
            (Imported::Named(name), Some(&Kind::Namespace(exporter))) => {
                let export = self.descend(|this| this.export(exporter, name, span)).flatten();
                export.unwrap_or_else(|| match self.modules.loaded[exporter].module.errors.first() {
                    Some(error) => self.arena.opaque(Reason::Unparsed, error.span),
                    None => self.arena.opaque(Reason::MissingExport(name), import.span),
                })
            }
            (Imported::Named(name), _) => self.get(&namespace, name, span),
        }
    }

    pub(in crate::eval) fn import_dynamically(
        &mut self,
        specifier: &Value<'a>,
        scope: ScopeId,
        span: Span,
    ) -> Value<'a> {
        specifier.map(|option| match option.exact() {
            Some(specifier) => {
                self.namespace(self.scope(scope).module, self.arena.keep_text(specifier), ImportKind::Dynamic, span)
            }
            None => self.arena.derived([*option], span),
        })
    }

    pub(in crate::eval) fn require(&mut self, specifier: &Value<'a>, scope: ScopeId, span: Span) -> Value<'a> {
        let namespace = self.import_dynamically(specifier, scope, span);
        match self.kind(&namespace) {
            Some(&Kind::Namespace(module)) if self.modules.loaded[module].common.is_some() || self.is_data(module) => {
                self.get(&namespace, "default", span)
            }
            _ => namespace,
        }
    }

    fn is_data(&self, module: usize) -> bool {
        self.modules.loaded[module].module.outline.mentions.is_empty()
    }

    pub(in crate::eval) fn export(&mut self, index: usize, name: &'a str, span: Span) -> Option<Value<'a>> {
        let Instance { module, scope, common, .. } = &self.modules.loaded[index];
        let (module, scope) = (*module, *scope);
        if let Some(common) = *common {
            let exports = self.get(&common, "exports", span);
            let named = self.get(&exports, name, span);
            return Some(if name == "default" && named.object().is_none() { exports } else { named });
        }
        match module.exports.get(name) {
            Some(Export::Local(local)) => return Some(self.lookup(scope, local, span)),
            Some(Export::From(position, imported)) => return Some(self.imported(index, *position, imported, span)),
            None if self.is_data(index) && module.exports.contains_key("default") => {
                let data = self.export(index, "default", span)?;
                return Some(self.get(&data, name, span));
            }
            None if !self.modules.loaded[index].sought.insert(name) => return None,
            None => {}
        }
        let mut outside = None;
        let found = self.re_exported(index, Some(name)).into_iter().find_map(|namespace| match self.kind(&namespace) {
            Some(&Kind::Namespace(inner)) => self.descend(|this| this.export(inner, name, span)).flatten(),
            _ => {
                outside.get_or_insert(namespace);
                None
            }
        });
        let found = found.or_else(|| outside.map(|package| self.get(&package, name, span)));
        if found.is_some() || !self.has_steps() {
            self.modules.loaded[index].sought.remove(name);
        }
        found
    }

    /// The namespaces behind `export *`. A module that cannot have the name `wanted` is not run.
    fn re_exported(&mut self, index: usize, wanted: Option<&str>) -> Vec<Value<'a>> {
        let module = self.modules.loaded[index].module;
        let mut namespaces = Vec::new();
        for (nth, import) in module.imports.iter().filter(|import| import.kind == ImportKind::ReExportAll).enumerate() {
            if self.modules.loaded[index].starred.len() == nth {
                let inner = match self.host.resolve(module.file, &import.specifier, import.kind) {
                    Resolution::Module(inner) => Some(self.arena.keep_module(inner)),
                    _ => None,
                };
                self.modules.loaded[index].starred.push(inner);
            }
            if let Some((name, inner)) = wanted.zip(self.modules.loaded[index].starred[nth]) {
                if inner.exports.contains_key(name) {
                    return vec![self.namespace(index, &import.specifier, import.kind, import.span)];
                }
                if inner.imports.iter().all(|import| import.kind != ImportKind::ReExportAll) {
                    continue;
                }
            }
            namespaces.push(self.namespace(index, &import.specifier, import.kind, import.span));
        }
        namespaces
    }

    pub(in crate::eval) fn export_names(&mut self, index: usize) -> Vec<&'a str> {
        let mut names: Vec<&'a str> = self.modules.loaded[index].module.exports.keys().map(Name::as_str).collect();
        let (mut waiting, mut seen) = (vec![index], FxHashSet::from_iter([index]));
        while let Some(outer) = waiting.pop() {
            for namespace in self.re_exported(outer, None) {
                if let Some(&Kind::Namespace(inner)) = self.kind(&namespace)
                    && seen.insert(inner)
                {
                    names.extend(
                        self.modules.loaded[inner]
                            .module
                            .exports
                            .keys()
                            .filter(|name| *name != "default")
                            .map(Name::as_str),
                    );
                    waiting.push(inner);
                }
            }
        }
        names.sort_unstable();
        names.dedup();
        names
    }
}
