//! JavaScript and TypeScript, parsed by oxc. Its tree is dropped as soon as the IR is built.

mod allocator;
mod expression;
mod function;
mod jsx;
mod pattern;
mod placement;
mod statement;
mod writes;

use std::ops::Range;
use std::sync::Arc;

use oxc_allocator::Allocator;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_span::SourceType;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::{Block, Export, Expr, ExprKind, Import, ImportKind, Imported, Module, Name, Stmt};
use super::literal::{Escapes, align};
use super::outline::{Definition, Mention, Outline, name_hash};
use super::{Dialect, HOLE, limits};
use crate::model::{FileId, Literal, Obstacle, Span, Unreadable};
use allocator::Lent;
pub use placement::Placement;

/// The parameter of a component file.
const PROPS: &str = "$$props";
const EVERYWHERE: Range<u32> = 0..u32::MAX;

/// Builds one module, from one script or from all the scripts in a page.
pub struct Lowerer {
    file: FileId,
    pub placement: Placement,
    pub imports: Vec<Import>,
    pub exports: FxHashMap<Name, Export>,
    pub errors: Vec<Unreadable>,
    comments: Vec<Span>,
    pub(super) import_map: Vec<(String, String)>,
    /// Whether [`HOLE`] in a name or a string stands for a value that a template fills in.
    pub has_holes: bool,
    is_component: bool,
    /// The script that is being lowered.
    script: Span,
    outline: Outline,
    owner: Option<u32>,
    /// The module, then each function that is being lowered.
    functions: Vec<FunctionScope>,
    reassigned: FxHashSet<Name>,
    /// The call that the latest expression statement is made of.
    dropped_call: Option<Span>,
    /// The list whose elements the next function is given, as in `list.forEach((it) => …)`.
    callback_list: Option<writes::Place>,
    /// Variables of functions that were written to above their declaration.
    late_names: FxHashSet<Name>,
    depth: usize,
}

#[derive(Default)]
struct FunctionScope {
    range: Range<u32>,
    declared: FxHashSet<Name>,
    hoisted: Vec<Name>,
    parameters: super::ir::Names,
    /// Its variables that are other names for something.
    aliases: FxHashMap<Name, writes::Place>,
    changes_arguments: bool,
    is_constructor: bool,
    /// The definition that it belongs to.
    owner: Option<u32>,
}

impl FunctionScope {
    fn new(range: Range<u32>, is_constructor: bool) -> Self {
        Self { range, is_constructor, ..Self::default() }
    }
}

impl Lowerer {
    pub fn new(file: FileId) -> Self {
        Self {
            file,
            placement: Placement::at(file, 0),
            imports: Vec::new(),
            exports: FxHashMap::default(),
            errors: Vec::new(),
            comments: Vec::new(),
            import_map: Vec::new(),
            has_holes: false,
            is_component: false,
            script: Span::new(file, 0..0),
            outline: Outline::default(),
            owner: None,
            functions: vec![FunctionScope::new(EVERYWHERE, false)],
            reassigned: FxHashSet::default(),
            dropped_call: None,
            callback_list: None,
            late_names: FxHashSet::default(),
            depth: 0,
        }
    }

    pub fn finish(mut self, statements: Vec<Stmt>) -> Module {
        self.outline.mentioned = self.outline.mentions.iter().map(|it| it.name).collect();
        let imported = self.imports.iter().flat_map(|import| &import.bindings).map(|(local, _)| local);
        self.outline.import_uses = self.outline.uses_of(imported);
        self.outline.unstable_uses = self.outline.uses_of(self.reassigned.iter());
        let is_imported = |name: &Name| self.imports.iter().flat_map(|it| &it.bindings).any(|(local, _)| local == name);
        let is_defined = |name: &Name| self.functions[0].declared.contains(name) || self.late_names.contains(name);
        for write in self.outline.writes.iter_mut().filter(|it| !it.is_local) {
            if let Some(direct) = self.outline.getters.get(&write.root).and_then(|getter| write.through(getter)) {
                *write = direct;
            }
        }
        writes::name_globals(&mut self.outline.writes, |name| is_defined(name) || is_imported(name));
        let declared = statements.iter().flat_map(Stmt::declared_names).cloned().collect();
        let body = Block { hoisted: std::mem::take(&mut self.scope().hoisted).into(), ..statements.into() };
        let Self { file, imports, exports, outline, errors, comments, import_map, .. } = self;
        Module { file, body, declared, imports, exports, outline, errors, comments, import_map }
    }

    /// The statements of one script. Only its first error is kept: the later ones tend to follow from it.
    pub fn script(&mut self, source: &str, placement: Placement, dialect: Dialect) -> Vec<Stmt> {
        self.placed(placement, |this| {
            this.script = this.place(0..source.len());
            if let Some((at, message)) = limits::check(source) {
                this.error(
                    this.place(source.floor_char_boundary(at)..source.ceil_char_boundary(at + 1)),
                    &message,
                    Obstacle::Limit,
                );
                return Vec::new();
            }
            let allocator = Lent::default();
            let parsed = parse(&allocator, source, dialect);
            if let Some(error) = parsed.diagnostics.errors().next() {
                let label = error.labels.first().map(|label| (label.offset() as usize, label.len() as usize));
                let (start, length) = label.unwrap_or_default();
                this.error(this.place(start..start + length), &error.message, Obstacle::Syntax);
            }
            this.program(&parsed.program)
        })
    }

    fn program(&mut self, program: &oxc_ast::ast::Program) -> Vec<Stmt> {
        program.comments.iter().for_each(|it| self.comment(it.span.start as usize..it.span.end as usize));
        self.outline.scripts.push(self.place(program.span.start as usize..program.span.end as usize));
        self.outline.directives.extend(program.directives.iter().map(|it| it.directive.as_str().into()));
        self.statements(&program.body)
    }

    pub fn comment(&mut self, range: Range<usize>) {
        self.comments.push(self.place(range));
    }

    /// Like [`Self::script`], but leaves no trace when the source does not parse.
    pub fn script_without_errors(&mut self, source: &str, placement: Placement, dialect: Dialect) -> Option<Vec<Stmt>> {
        let allocator = Lent::default();
        let parsed = limits::check(source).is_none().then(|| parse(&allocator, source, dialect))?;
        self.script = placement.span(0..source.len());
        (!parsed.diagnostics.has_errors()).then(|| self.placed(placement, |it| it.program(&parsed.program)))
    }

    /// An expression written in markup. One that does not parse is framework syntax, and so unknown.
    pub fn embedded_expression(&mut self, source: &str, placement: Placement) -> Expr {
        self.placed(placement, |this| {
            let allocator = Lent::default();
            let parsed = limits::check(source).is_none().then(|| parser(&allocator, source, Dialect::Tsx, false));
            match parsed.map(Parser::parse_expression) {
                Some(Ok(expression)) => this.expr(&expression),
                _ => Expr::new(this.place(0..source.len()), ExprKind::Hole),
            }
        })
    }

    pub fn placed<T>(&mut self, placement: Placement, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.placement, placement);
        let lowered = lower(self);
        self.placement = outer;
        lowered
    }

    pub fn place(&self, range: Range<usize>) -> Span {
        self.placement.span(range)
    }

    fn span(&self, span: oxc_span::Span) -> Span {
        self.place(span.start as usize..span.end as usize)
    }

    pub fn error(&mut self, span: Span, message: &str, obstacle: Obstacle) {
        self.errors.push(Unreadable { span, message: message.to_owned(), obstacle, script: self.script });
    }

    /// A string written at `range`. `spelling` is the offset and text of what stands between its quotes.
    pub fn string(&self, value: &str, range: Range<usize>, spelling: (usize, &str), escapes: Escapes) -> Expr {
        let span = self.place(range);
        let anchors = self.placement.anchors(&align(value, spelling.1, escapes), spelling.0, span);
        let literal = Literal { text: value.into(), span, anchors };
        if !(self.has_holes && value.contains(HOLE)) {
            return Expr::new(span, ExprKind::String(Arc::new(literal)));
        }
        let mut parts = Vec::new();
        let mut start = 0;
        while let Some(found) = value[start..].find(HOLE) {
            let before = &value[start..start + found];
            let end = start + before.strip_suffix("/*").unwrap_or(before).len();
            parts.push(Expr::new(span, ExprKind::String(Arc::new(literal.slice(start..end)))));
            parts.push(Expr::new(span, ExprKind::Hole));
            start += found + HOLE.len();
            while value[start..].starts_with('$') && !value[start..].starts_with(HOLE) {
                start += 1;
            }
            start += if value[start..].starts_with("*/") { 2 } else { 0 };
        }
        parts.push(Expr::new(span, ExprKind::String(Arc::new(literal.slice(start..value.len())))));
        Expr::new(span, ExprKind::Template(parts.into()))
    }

    pub fn import(&mut self, specifier: &str, span: Span, kind: ImportKind, bindings: Vec<(Name, Imported)>) -> usize {
        self.mention(specifier, span);
        self.imports.push(Import { specifier: specifier.into(), span, kind, bindings });
        self.imports.len() - 1
    }

    pub fn mention(&mut self, name: &str, span: Span) {
        self.outline.mentions.push(Mention { name: name_hash(name), ..self.place_of(span) });
    }

    /// A mention of no name.
    fn place_of(&self, span: Span) -> Mention {
        Mention { name: 0, at: span.start, owner: self.owner, is_on_this: false }
    }

    /// Lowers something that `name` refers to within `reach`.
    fn defining<T>(&mut self, name: &str, reach: Range<u32>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.owner.replace(self.outline.definitions.len() as u32);
        self.outline.definitions.push(Definition {
            name: name.into(),
            reach,
            takes_input: false,
            is_class_method: false,
            owner: outer,
        });
        let lowered = lower(self);
        self.owner = outer;
        lowered
    }

    fn defining_variable<T>(&mut self, name: &str, lower: impl FnOnce(&mut Self) -> T) -> T {
        let declaring = self.functions.iter().rfind(|function| function.declared.contains(name));
        self.defining(name, declaring.map_or(EVERYWHERE, |function| function.range.clone()), lower)
    }

    fn scope(&mut self) -> &mut FunctionScope {
        self.functions.last_mut().expect("the module's scope is never popped")
    }

    /// Lowers one level deeper, or reports that the code nests too deeply.
    fn nested<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= limits::DEEPEST_NESTING {
            if !self.errors.iter().any(|error| error.obstacle == Obstacle::Limit) {
                let message = format!("code nests more than {} deep", self.depth);
                self.error(Span { end: span.start, ..span }, &message, Obstacle::Limit);
            }
            return None;
        }
        self.outline.size += 1;
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        Some(lowered)
    }
}

fn parse<'a>(allocator: &'a Allocator, source: &'a str, dialect: Dialect) -> ParserReturn<'a> {
    let parsed = parser(allocator, source, dialect, false).parse();
    // Outside a module, `await (a).b()` would be a call of a function named `await`.
    let may_await = !parsed.program.source_type.is_module()
        && source
            .match_indices("await")
            .any(|(at, word)| source[at + word.len()..].trim_start().starts_with(['(', '[']));
    may_await
        .then(|| parser(allocator, source, dialect, true).parse())
        .filter(|it| !it.diagnostics.has_errors())
        .unwrap_or(parsed)
}

fn parser<'a>(allocator: &'a Allocator, source: &'a str, dialect: Dialect, is_module: bool) -> Parser<'a> {
    let source_type = match dialect {
        Dialect::JavaScript => SourceType::jsx(),
        Dialect::TypeScript => SourceType::ts(),
        Dialect::Tsx => SourceType::tsx(),
        Dialect::Declarations => SourceType::d_ts(),
    };
    let options = ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..Default::default() };
    Parser::new(
        allocator,
        source,
        if is_module { source_type.with_module(true) } else { source_type.with_unambiguous(true) },
    )
    .with_options(options)
}
