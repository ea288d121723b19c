//! The owned form of a program. Types are gone, and sugar is reduced to the few forms that the evaluator runs.

use std::sync::Arc;

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Outline;
use crate::model::{FileId, Literal, Span, Unreadable};

pub type Name = CompactString;
/// What a declaration binds, which is nearly always one name.
pub type Names = SmallVec<[Name; 1]>;

/// The local name that `export default` binds.
pub const DEFAULT_BINDING: &str = "*default";

#[derive(Debug)]
pub struct Module {
    pub file: FileId,
    pub body: Block,
    /// The names that its top level declares.
    pub declared: FxHashSet<Name>,
    pub imports: Vec<Import>,
    pub exports: FxHashMap<Name, Export>,
    /// The entries of a page's `<script type="importmap">`.
    pub import_map: Vec<(String, String)>,
    pub outline: Outline,
    pub errors: Vec<Unreadable>,
    /// With their marks. One may be listed twice, or lie in another.
    pub comments: Vec<Span>,
}

impl Module {
    /// A script with no `import` or `export`, whose top-level names are globals.
    pub fn is_classic(&self) -> bool {
        self.exports.is_empty() && self.imports.iter().all(|import| import.kind != ImportKind::Static)
    }

    pub fn is_in_comment(&self, offset: usize) -> bool {
        self.comments.iter().any(|comment| comment.range().contains(&offset))
    }
}

#[derive(Debug)]
pub struct Import {
    pub specifier: Name,
    pub span: Span,
    pub kind: ImportKind,
    /// Local names, each with the export that it stands for.
    pub bindings: Vec<(Name, Imported)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportKind {
    Static,
    /// `export { a } from` and `export * as a from`.
    ReExport,
    /// `export * from`.
    ReExportAll,
    /// `import()` or `require()` with a literal.
    Dynamic,
    /// `<script src>`.
    ScriptTag,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Imported {
    Named(Name),
    Namespace,
}

#[derive(Debug)]
pub enum Export {
    Local(Name),
    /// An index into the module's imports.
    From(usize, Imported),
}

#[derive(Debug, Default)]
pub struct Block {
    pub statements: Box<[Stmt]>,
    /// `var` names, on the block that is a function's or module's body.
    pub hoisted: Box<[Name]>,
}

#[derive(Debug)]
pub enum Stmt {
    Expr(Expr),
    Declare(Box<Declaration>),
    Function(Name, Box<Function>),
    Block(Block),
    If(Box<(Expr, Block, Block)>),
    Loop(Box<Loop>),
    Each(Box<Each>),
    Switch(Box<Expr>, Vec<(Option<Expr>, Block)>),
    Try(Box<Try>),
    Return(Expr),
    Throw,
    Break,
    Continue,
    /// Code whose jumps are not modelled, such as a labelled loop.
    Irregular(Block),
    /// `<script src>`: an index into the module's imports.
    Load(usize),
}

#[derive(Debug)]
pub struct Declaration {
    pub span: Span,
    pub kind: DeclarationKind,
    pub target: Pattern,
    pub value: Option<Expr>,
    pub names: Names,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeclarationKind {
    Const,
    Let,
    Var,
}

#[derive(Debug)]
pub struct Loop {
    pub test: Expr,
    pub update: Option<Expr>,
    pub body: Block,
    pub tests_first: bool,
    /// Whether the block around it declares its counter with `let`, which makes a new variable for each turn.
    pub renews_counter: bool,
}

/// `for ... of`, or `for ... in` when `over_keys`.
#[derive(Debug)]
pub struct Each {
    pub target: Pattern,
    pub declares: bool,
    pub over_keys: bool,
    pub source: Expr,
    pub body: Block,
}

#[derive(Debug)]
pub struct Try {
    pub body: Block,
    pub handler: Option<(Option<Pattern>, Block)>,
    /// Of the handler, or else of the whole statement.
    pub handler_span: Span,
    pub finalizer: Block,
}

#[derive(Debug)]
pub struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

/// Only a name takes more than two words, which keeps an expression at five.
#[derive(Debug)]
pub enum ExprKind {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    BigInt(Box<Name>),
    String(Arc<Literal>),
    RegExp(Box<RegExp>),
    /// The parts converted to strings and joined.
    Template(Box<[Expr]>),
    /// A chain of `+`, flat so that its length does not cost stack.
    Sum(Box<[Expr]>),
    Name(Name),
    This,
    Super,
    Array(Box<[Argument]>),
    Object(Box<[Member]>),
    Function(Box<Function>),
    Class(Box<Class>),
    Access(Box<Access>),
    Call(Box<Call>),
    Import(Box<Expr>),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<[Expr; 2]>),
    Logical(Logical, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    Assign(Box<Assign>),
    Sequence(Box<[Expr]>),
    Await(Box<Expr>),
    Yield(Box<Argument>),
    Element(Box<Element>),
    /// A value that a template fills in.
    Hole,
    /// Syntax that is not modelled.
    Opaque,
}

#[derive(Debug)]
pub struct RegExp {
    pub source: Name,
    pub flags: Name,
}

#[derive(Debug)]
pub struct Argument {
    pub value: Expr,
    pub is_spread: bool,
}

#[derive(Debug)]
pub enum Key {
    Fixed(Name, Span),
    Computed(Box<Expr>),
}

#[derive(Debug)]
pub enum Member {
    Value(Key, Expr),
    Getter(Key, Box<Function>),
    Setter(Key, Box<Function>),
    /// A class's `static { }`.
    Block(Block),
    Spread(Expr),
}

#[derive(Debug)]
pub struct Access {
    pub object: Expr,
    pub key: Key,
    /// True for every link after a `?.`.
    pub optional: bool,
}

#[derive(Debug)]
pub struct Call {
    pub callee: Expr,
    pub arguments: Box<[Argument]>,
    pub is_new: bool,
    /// Written `f?.()`.
    pub optional: bool,
}

#[derive(Debug)]
pub struct Assign {
    pub target: Pattern,
    pub operator: AssignOperator,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug)]
pub enum AssignOperator {
    Plain,
    Binary(Binary),
    Logical(Logical),
    /// `++` or `--` after its operand; the value is the step.
    Postfix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Not,
    Negate,
    Plus,
    TypeOf,
    Void,
    Delete,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Equal { strict: bool, negated: bool },
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    InstanceOf,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logical {
    And,
    Or,
    Coalesce,
}

#[derive(Debug)]
pub enum Pattern {
    Name(Name, Span),
    Access(Box<Access>),
    Object(Vec<(Key, Pattern)>, Option<Box<Pattern>>),
    Array(Vec<Pattern>, Option<Box<Pattern>>),
    Default(Box<Pattern>, Box<Expr>),
    Ignore,
}

#[derive(Debug)]
pub struct Function {
    pub span: Span,
    /// Its own name, or that of the variable or key that it is given to.
    pub name: Option<Name>,
    pub parameters: Box<[Parameter]>,
    pub rest: Option<Box<Pattern>>,
    pub body: Block,
    pub is_arrow: bool,
    pub is_generator: bool,
    pub is_async: bool,
    /// It writes to something that it is given, or hands that on.
    pub changes_arguments: bool,
    /// A named function expression, which sees its own name.
    pub binds_name: bool,
}

#[derive(Debug)]
pub struct Parameter {
    pub span: Span,
    pub pattern: Pattern,
    /// The name in its type annotation.
    pub type_name: Option<Name>,
    /// TypeScript's `constructor(private x)`.
    pub is_field: bool,
}

#[derive(Debug)]
pub struct Class {
    pub span: Span,
    pub name: Option<Name>,
    pub decorators: Vec<Expr>,
    pub parent: Option<Expr>,
    pub constructor: Option<Box<Function>>,
    pub methods: Vec<Member>,
    pub fields: Vec<Member>,
    pub statics: Vec<Member>,
}

/// A JSX or markup element.
#[derive(Debug)]
pub struct Element {
    pub tag: Tag,
    pub tag_span: Span,
    pub attributes: Vec<Member>,
    pub children: Vec<Expr>,
}

#[derive(Debug)]
pub enum Tag {
    Native(Name),
    Component(Expr),
    Fragment,
}

impl Expr {
    pub fn new(span: Span, kind: ExprKind) -> Self {
        Self { span, kind }
    }

    /// The variable at the start of a chain such as `await a.b().c`.
    pub fn root(&self) -> &Expr {
        match &self.kind {
            ExprKind::Access(access) => access.object.root(),
            ExprKind::Call(call) => call.callee.root(),
            ExprKind::Await(inner) | ExprKind::Unary(Unary::Void, inner) => inner.root(),
            _ => self,
        }
    }
}

impl Access {
    /// The names in the chain, such as `cart items` for `cart.items[index]`.
    pub fn words(&self) -> String {
        let before = match &self.object.kind {
            ExprKind::Access(inner) => inner.words(),
            ExprKind::Name(name) => name.to_string(),
            _ => String::new(),
        };
        format!("{before} {}", self.key.fixed().map_or("", Name::as_str))
    }
}

impl Key {
    pub fn fixed(&self) -> Option<&Name> {
        if let Key::Fixed(name, _) = self { Some(name) } else { None }
    }

    pub fn span(&self) -> Span {
        match self {
            Key::Fixed(_, span) => *span,
            Key::Computed(expr) => expr.span,
        }
    }
}

impl Pattern {
    /// The variable, when the pattern is just one, with or without a default.
    pub fn name(&self) -> Option<&Name> {
        match self {
            Pattern::Name(name, _) => Some(name),
            Pattern::Default(inner, _) => inner.name(),
            _ => None,
        }
    }

    pub fn collect_names(&self, names: &mut Names) {
        match self {
            Pattern::Name(name, _) => names.push(name.clone()),
            Pattern::Object(entries, rest) => {
                entries.iter().map(|(_, inner)| inner).chain(rest.as_deref()).for_each(|p| p.collect_names(names));
            }
            Pattern::Array(items, rest) => items.iter().chain(rest.as_deref()).for_each(|p| p.collect_names(names)),
            Pattern::Default(inner, _) => inner.collect_names(names),
            Pattern::Access(_) | Pattern::Ignore => {}
        }
    }
}

impl Stmt {
    pub fn declared_names(&self) -> &[Name] {
        match self {
            Stmt::Declare(declaration) => &declaration.names,
            Stmt::Function(name, _) => std::slice::from_ref(name),
            _ => &[],
        }
    }

    pub fn constant(name: Name, value: Expr) -> Self {
        let span = value.span;
        Stmt::declare(span, DeclarationKind::Const, Pattern::Name(name, span), Some(value))
    }

    pub fn declare(span: Span, kind: DeclarationKind, target: Pattern, value: Option<Expr>) -> Self {
        let mut names = Names::new();
        target.collect_names(&mut names);
        Stmt::Declare(Box::new(Declaration { span, kind, target, value, names }))
    }
}

impl From<Vec<Stmt>> for Block {
    fn from(statements: Vec<Stmt>) -> Self {
        Self { statements: statements.into(), hoisted: Box::default() }
    }
}

impl From<Expr> for Argument {
    fn from(value: Expr) -> Self {
        Self { value, is_spread: false }
    }
}
