//! Values that only a running program has. Each remembers how it was made, so that it can be recognised and explained.

use std::rc::Rc;

use super::{Item, Value};
use crate::model::{Gap, Need, Span, quote};
use crate::syntax::ir::Name;

/// Longer histories are cut, which bounds the cost of walking and of dropping one.
const LONGEST_HISTORY: u8 = 96;
/// The key of a member that stands for any element of a list.
pub const ANY_ELEMENT: &str = "[…]";

#[derive(Clone, Debug)]
pub struct Unknown(Rc<Node>);

#[derive(Debug)]
struct Node {
    origin: Origin,
    span: Span,
    history: u8,
}

#[derive(Debug)]
pub enum Origin {
    Global(Name),
    /// The namespace of a package outside the project.
    Package(Name),
    /// A parameter of a function that was entered without a caller.
    Parameter {
        function: Span,
        name: Name,
    },
    /// A value that the host made up, such as the argument of a callback that it calls.
    Supplied(&'static str),
    Member {
        base: Value,
        key: Name,
    },
    Call {
        callee: Value,
        arguments: Vec<Item>,
    },
    /// Computed from these by an operator or a built-in.
    Derived(Vec<Value>),
    TypeOf(Value),
    /// Whether `subject` is there.
    Test {
        subject: Value,
        negated: bool,
    },
    Opaque(Reason),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    TemplateHole,
    MissingImport(Name),
    MissingExport(Name),
    Unparsed,
    Changes,
    Cycle,
    Limit,
    /// The result of a call that was skipped, because many like it had found nothing new.
    Repetition,
    NotModelled,
}

impl Unknown {
    pub fn new(origin: Origin, span: Span) -> Self {
        let mut history = 0;
        origin.each_source(&mut |source| history = history.max(source.0.history + 1));
        let origin = if history > LONGEST_HISTORY { Origin::Opaque(Reason::Limit) } else { origin };
        Self(Rc::new(Node { origin, span, history: history % (LONGEST_HISTORY + 1) }))
    }

    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    pub fn derived(&self) -> Value {
        Value::derived([self.clone().into()], self.span())
    }

    pub fn is_same(&self, other: &Unknown) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
            || matches!((self.origin(), other.origin()), (Origin::Opaque(a), Origin::Opaque(b)) if a == b)
    }

    pub fn member(&self) -> Option<(&Value, &str)> {
        if let Origin::Member { base, key } = self.origin() { Some((base, key)) } else { None }
    }

    pub fn global(&self) -> Option<&str> {
        if let Origin::Global(name) = self.origin() { Some(name) } else { None }
    }

    /// The name that it was last reached by: a global's, a member's or a parameter's.
    pub fn name(&self) -> Option<&str> {
        match self.origin() {
            Origin::Global(name) | Origin::Member { key: name, .. } | Origin::Parameter { name, .. } => Some(name),
            _ => None,
        }
    }

    /// The previous link in a chain of members and calls.
    pub fn parent(&self) -> Option<&Unknown> {
        match self.origin() {
            Origin::Member { base: parent, .. } | Origin::Call { callee: parent, .. } => {
                parent.options().iter().find_map(Value::unknown)
            }
            _ => None,
        }
    }

    /// This value, then each earlier link of its chain.
    pub fn chain(&self) -> impl Iterator<Item = &Unknown> {
        std::iter::successors(Some(self), |link| link.parent())
    }

    pub fn root(&self) -> &Unknown {
        self.chain().last().unwrap_or(self)
    }

    /// The package that the chain starts from.
    pub fn package(&self) -> Option<&str> {
        if let Origin::Package(name) = self.root().origin() { Some(name) } else { None }
    }

    /// The first of this value's sources, itself included, for which `pick` gives something.
    pub fn find<T>(&self, pick: &mut impl FnMut(&Unknown) -> Option<T>) -> Option<T> {
        const MOST_VISITS: usize = 256;
        let mut queue = vec![self.clone()];
        for index in 0..MOST_VISITS {
            let next = queue.get(index)?.clone();
            if let Some(found) = pick(&next) {
                return Some(found);
            }
            next.origin().each_source(&mut |source| queue.push(source.clone()));
        }
        None
    }

    /// The chain as code, such as `fetch(…).json(…)`.
    pub fn path(&self) -> String {
        let parent = self.parent().map(Unknown::path).unwrap_or_default();
        match self.origin() {
            Origin::Global(name) | Origin::Parameter { name, .. } => name.to_string(),
            Origin::Supplied(name) => (*name).to_owned(),
            Origin::Member { key, .. } if parent.is_empty() || key == ANY_ELEMENT => parent + key,
            Origin::Member { key, .. } => format!("{parent}.{key}"),
            Origin::Call { .. } => parent + "(…)",
            _ => String::new(),
        }
    }

    pub fn explain(&self) -> Gap {
        let need = self.find(&mut |source| match source.origin() {
            Origin::Parameter { function, .. } => Some(Need::Callers(*function)),
            _ => None,
        });
        let source = self.find(&mut |source| {
            let is_step =
                matches!(source.root().origin(), Origin::Derived(_) | Origin::TypeOf(_) | Origin::Test { .. });
            (!is_step).then(|| source.clone())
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
            Origin::Opaque(Reason::Limit | Reason::Repetition) => "takes more steps or space than the limit".to_owned(),
            _ => "is computed in a way that is not followed".to_owned(),
        };
        let need = need.or_else(|| root.global().map(|name| Need::Global(name.to_owned())));
        let is_named_here = matches!(root.origin(), Origin::Parameter { .. } | Origin::Opaque(_));
        Gap {
            reason,
            span: if is_named_here { root.span() } else { source.span() },
            need,
            is_minor: matches!(root.origin(), Origin::Opaque(Reason::Repetition)),
        }
    }
}

impl Origin {
    fn each_source(&self, visit: &mut impl FnMut(&Unknown)) {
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

impl Value {
    pub fn from_origin(origin: Origin, span: Span) -> Value {
        Unknown::new(origin, span).into()
    }

    pub fn opaque(reason: Reason, span: Span) -> Value {
        Value::from_origin(Origin::Opaque(reason), span)
    }

    pub fn derived(sources: impl IntoIterator<Item = Value>, span: Span) -> Value {
        Value::from_origin(Origin::Derived(sources.into_iter().collect()), span)
    }

    /// The value itself if it is unknown, or else an unknown that is made from it.
    pub fn as_cause(&self, span: Span) -> Unknown {
        self.unknown().cloned().unwrap_or_else(|| Unknown::new(Origin::Derived(vec![self.clone()]), span))
    }

    /// Visits the unknowns that the value is made of, without looking into objects.
    pub fn each_unknown(&self, visit: &mut impl FnMut(&Unknown)) {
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

impl From<Unknown> for Value {
    fn from(unknown: Unknown) -> Self {
        Value::Unknown(unknown)
    }
}
