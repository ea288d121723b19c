//! Values that only a running program has. Each remembers how it was made, so that it can be recognised and explained.

use smallvec::{SmallVec, smallvec};

use crate::eval::budget::LONGEST_HISTORY;
use crate::eval::{Arena, Item, Value};
use crate::model::{Gap, Need, Span, quote};

/// The key of a member that stands for any element of a list.
pub const ANY_ELEMENT: &str = "[…]";

#[derive(Clone, Copy)]
pub struct Unknown<'a>(&'a Node<'a>);

#[derive(Clone, Copy)]
struct Node<'a> {
    origin: Origin<'a>,
    span: Span,
    history: u8,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Global(&'a str),
    /// The namespace of a package outside the project.
    Package(&'a str),
    /// A parameter of a function that was entered without a caller.
    Parameter {
        function: Span,
        name: &'a str,
        type_name: Option<&'a str>,
    },
    /// A value that the host made up, such as the argument of a callback that it calls.
    Supplied(&'static str),
    Member {
        base: Value<'a>,
        key: &'a str,
    },
    Call {
        callee: Value<'a>,
        arguments: &'a [Item<'a>],
    },
    /// Computed from these by an operator or a built-in.
    Derived(&'a [Value<'a>]),
    TypeOf(Value<'a>),
    /// Whether `subject` is there.
    Test {
        subject: Value<'a>,
        negated: bool,
    },
    Opaque(Reason<'a>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason<'a> {
    TemplateHole,
    MissingImport(&'a str),
    MissingExport(&'a str),
    Unparsed,
    Changes,
    Cycle,
    Limit,
    /// Code that was not run may have made this write.
    Written(&'a crate::syntax::Write),
    /// Earlier code may have thrown, or may still be waiting.
    Interrupted,
    NotModelled,
}

impl<'a> Unknown<'a> {
    #[inline(always)]
    pub(in crate::eval) fn new(arena: &'a Arena, origin: Origin<'a>, span: Span) -> Self {
        match origin.history() {
            before @ ..=LONGEST_HISTORY => Self(arena.keep(Node { origin, span, history: before + 1 })),
            _ => Self(arena.keep(Node { origin: Origin::Opaque(Reason::Limit), span, history: 1 })),
        }
    }

    pub fn made_from(
        arena: &'a Arena,
        sources: impl IntoIterator<Item = Value<'a>, IntoIter: ExactSizeIterator>,
        span: Span,
    ) -> Self {
        Self::new(arena, Origin::Derived(arena.keep_each(sources.into_iter())), span)
    }

    /// The number of links in the longest chain of unknowns that ends in this one.
    pub(in crate::eval) fn history(&self) -> u8 {
        self.0.history
    }

    /// Equal for unknowns that are the same.
    pub(in crate::eval) fn fingerprint(&self) -> u64 {
        if let Origin::Opaque(_) = self.origin() {
            0
        } else {
            (std::ptr::from_ref(self.0).addr() / size_of::<Node>()) as u64
        }
    }

    pub fn origin(&self) -> &'a Origin<'a> {
        &self.0.origin
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    pub fn derived(&self, arena: &'a Arena) -> Value<'a> {
        arena.derived([(*self).into()], self.span())
    }

    pub fn is_same(&self, other: &Unknown<'a>) -> bool {
        std::ptr::eq(self.0, other.0)
            || matches!((self.origin(), other.origin()), (Origin::Opaque(a), Origin::Opaque(b)) if a == b)
    }

    pub fn member(&self) -> Option<(&'a Value<'a>, &'a str)> {
        if let Origin::Member { base, key } = self.origin() { Some((base, key)) } else { None }
    }

    pub fn global(&self) -> Option<&'a str> {
        if let Origin::Global(name) = self.origin() { Some(name) } else { None }
    }

    /// The name that it was last reached by: a global's, a member's or a parameter's.
    pub fn name(&self) -> Option<&'a str> {
        match self.origin() {
            Origin::Global(name) | Origin::Member { key: name, .. } | Origin::Parameter { name, .. } => Some(name),
            _ => None,
        }
    }

    /// The previous link in a chain of members and calls.
    pub fn parent(&self) -> Option<&'a Unknown<'a>> {
        match self.origin() {
            Origin::Member { base: parent, .. } | Origin::Call { callee: parent, .. } => {
                parent.options().iter().find_map(Value::unknown)
            }
            _ => None,
        }
    }

    /// This value, then each earlier link of its chain.
    pub fn chain(&self) -> impl Iterator<Item = &Unknown<'a>> {
        std::iter::successors(Some(self), |link| link.parent())
    }

    pub fn root(&self) -> &Unknown<'a> {
        self.chain().last().unwrap_or(self)
    }

    /// The package that the chain starts from.
    pub fn package(&self) -> Option<&'a str> {
        if let Origin::Package(name) = self.root().origin() { Some(name) } else { None }
    }

    /// The first of this value's sources, itself included, for which `pick` gives something.
    pub fn find<T>(&self, pick: &mut impl FnMut(&Unknown<'a>) -> Option<T>) -> Option<T> {
        const MOST_VISITS: usize = 256;
        let mut queue: SmallVec<[Unknown; 32]> = smallvec![*self];
        for index in 0..MOST_VISITS {
            let next = *queue.get(index)?;
            if let Some(found) = pick(&next) {
                return Some(found);
            }
            next.origin().each_source(&mut |source| queue.push(*source));
        }
        None
    }

    /// The chain as code, such as `fetch(…).json(…)`.
    pub fn path(&self) -> String {
        let parent = self.parent().map(Unknown::path).unwrap_or_default();
        match self.origin() {
            Origin::Global(name) | Origin::Parameter { name, .. } => name.to_string(),
            Origin::Supplied(name) => (*name).to_owned(),
            Origin::Member { key, .. } if parent.is_empty() || *key == ANY_ELEMENT => parent + key,
            Origin::Member { key, .. } => format!("{parent}.{key}"),
            Origin::Call { .. } => parent + "(…)",
            _ => String::new(),
        }
    }

    pub fn explain(&self) -> Gap {
        let mut needs = Vec::new();
        self.find(&mut |source| {
            let need = match source.origin() {
                Origin::Parameter { function, .. } => Need::Callers(*function),
                _ => return None::<()>,
            };
            needs.extend((!needs.contains(&need)).then_some(need));
            None
        });
        let source = self.find(&mut |source| {
            let is_step =
                matches!(source.root().origin(), Origin::Derived(_) | Origin::TypeOf(_) | Origin::Test { .. });
            (!is_step).then_some(*source)
        });
        let source = source.as_ref().unwrap_or(self);
        let (root, path) = (source.root(), quote(&source.path()));
        let reason = match root.origin() {
            Origin::Global(_) | Origin::Supplied(_) => format!("comes from {path}, which is known only at run time"),
            Origin::Package(package) => format!("comes from the package {}, which is not read", quote(package)),
            Origin::Parameter { name, .. } => {
                format!("comes from the parameter {}, and no caller was found", quote(name.trim_start_matches("$$")))
            }
            Origin::Opaque(Reason::TemplateHole) => "is filled in by the template".to_owned(),
            Origin::Opaque(Reason::MissingImport(from)) => format!("comes from {}, which was not found", quote(from)),
            Origin::Opaque(Reason::MissingExport(name)) => {
                format!("is the export {}, which was not found", quote(name))
            }
            Origin::Opaque(Reason::Unparsed) => "comes from a file that does not parse".to_owned(),
            Origin::Opaque(Reason::Changes) => "changes while the page runs".to_owned(),
            Origin::Opaque(Reason::Cycle) => "depends on itself".to_owned(),
            Origin::Opaque(Reason::Written(_)) => "may be changed by code that was not followed".to_owned(),
            Origin::Opaque(Reason::Interrupted) => "depends on whether earlier code throws or has finished".to_owned(),
            Origin::Opaque(Reason::Limit) => "takes more steps or space than the limit".to_owned(),
            _ => "is computed in a way that is not followed".to_owned(),
        };
        // Following a write is of no use while the value is unknown for another reason too.
        if let Origin::Opaque(Reason::Written(write)) = root.origin()
            && write.kind != crate::syntax::WriteKind::Binds
        {
            let key = write.path.first().and_then(|key| Some(key.as_ref()?.to_string()));
            needs.push(Need::Writers { file: write.owner, root: write.root.to_string(), key });
        }
        needs.extend(root.global().map(|name| Need::Global(name.to_owned())));
        let is_named_here = matches!(root.origin(), Origin::Parameter { .. } | Origin::Opaque(_));
        Gap { reason, span: if is_named_here { root.span() } else { source.span() }, needs }
    }
}

impl<'a> Origin<'a> {
    #[inline(always)]
    fn history(&self) -> u8 {
        match self {
            Origin::Member { base: value, .. } | Origin::TypeOf(value) | Origin::Test { subject: value, .. } => {
                value.history()
            }
            Origin::Call { callee, arguments } => {
                arguments.iter().map(|it| it.value.history()).fold(callee.history(), u8::max)
            }
            Origin::Derived(values) => values.iter().map(Value::history).fold(0, u8::max),
            _ => 0,
        }
    }

    fn each_source(&self, visit: &mut impl FnMut(&Unknown<'a>)) {
        match self {
            Origin::Member { base: value, .. } | Origin::TypeOf(value) | Origin::Test { subject: value, .. } => {
                value.each_unknown(visit);
            }
            Origin::Call { callee, arguments } => {
                callee.each_unknown(visit);
                arguments.iter().for_each(|argument| argument.value.each_unknown(visit));
            }
            Origin::Derived(values) => values.iter().for_each(|value| value.each_unknown(visit)),
            _ => {}
        }
    }
}

impl Arena {
    #[inline(always)]
    pub fn unknown<'a>(&'a self, origin: Origin<'a>, span: Span) -> Value<'a> {
        Unknown::new(self, origin, span).into()
    }

    pub fn opaque<'a>(&'a self, reason: Reason<'a>, span: Span) -> Value<'a> {
        self.unknown(Origin::Opaque(reason), span)
    }

    pub fn cause<'a>(&'a self, reason: Reason<'a>, span: Span) -> Unknown<'a> {
        Unknown::new(self, Origin::Opaque(reason), span)
    }

    /// The gap of a value that is not read because of a limit.
    pub fn limit_gap(&self, span: Span) -> Gap {
        Unknown::new(self, Origin::Opaque(Reason::Limit), span).explain()
    }

    pub fn derived<'a>(
        &'a self,
        sources: impl IntoIterator<Item = Value<'a>, IntoIter: ExactSizeIterator>,
        span: Span,
    ) -> Value<'a> {
        Unknown::made_from(self, sources, span).into()
    }
}

impl<'a> Value<'a> {
    /// The value itself if it is unknown, or else an unknown that is made from it.
    pub fn as_cause(&self, arena: &'a Arena, span: Span) -> Unknown<'a> {
        self.unknown().copied().unwrap_or_else(|| Unknown::made_from(arena, [*self], span))
    }

    /// The longest history of the unknowns that it is made of.
    pub(in crate::eval) fn history(&self) -> u8 {
        match self {
            Value::Unknown(unknown) => unknown.history(),
            Value::String(string) => string.history(),
            Value::Union(union) => union.history,
            _ => 0,
        }
    }

    /// Visits the unknowns that the value is made of, without looking into objects.
    pub fn each_unknown(&self, visit: &mut impl FnMut(&Unknown<'a>)) {
        for option in self.options() {
            match option {
                Value::Unknown(unknown) => visit(unknown),
                Value::String(string) => string.holes().for_each(&mut *visit),
                _ => {}
            }
        }
        self.condition().into_iter().for_each(visit);
    }
}

impl<'a> From<Unknown<'a>> for Value<'a> {
    fn from(unknown: Unknown<'a>) -> Self {
        Value::Unknown(unknown)
    }
}
