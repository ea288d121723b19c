//! Notes what each function may change outside itself, so that code which is not run still has its effect.

use oxc_ast::ast::{self, Expression};
use smallvec::SmallVec;

use super::Lowerer;
use crate::model::Span;
use crate::syntax::ir::{Call, Expr, ExprKind, Name, Pattern, Stmt};
use crate::syntax::outline::{GLOBAL_OBJECT, RESULT, Write, WriteKind};

const MUTATING_METHODS: &[&str] = &[
    "push",
    "unshift",
    "pop",
    "shift",
    "splice",
    "set",
    "add",
    "delete",
    "clear",
    "sort",
    "reverse",
    "fill",
    "copyWithin",
];
/// These change their first argument, whoever's they are, and their result is often used too.
const MUTATING_FUNCTIONS: &[&str] = &[
    "assign",
    "defineProperty",
    "defineProperties",
    "setPrototypeOf",
    "deleteProperty",
    "merge",
    "extend",
    "defaults",
];
/// Their results are, or hold, parts of their receiver.
const SELECTING_METHODS: &[&str] = &["find", "findLast", "at", "get", "filter", "slice", "values", "entries"];
/// A write further down counts as one that may change anything from there on.
const LONGEST_PATH: usize = 4;

/// A variable or `this`, and the keys that lead on from it. A key that is not known stands for any.
#[derive(Clone)]
pub(super) struct Place {
    root: Name,
    path: SmallVec<[Option<Name>; 2]>,
    /// The index of the function that declares the root, as far as has been seen.
    home: Option<usize>,
}

impl Place {
    fn child(mut self, key: Option<&Name>) -> Self {
        self.path.extend((self.path.len() <= LONGEST_PATH).then(|| key.cloned()));
        self
    }
}

impl Lowerer {
    /// The place that an expression reads, seen through the local names that stand for it.
    pub(super) fn place_read_by(&self, expr: &Expr) -> Option<Place> {
        match &expr.kind {
            ExprKind::Name(name) => {
                let home = self.functions.iter().rposition(|function| function.declared.contains(name));
                let alias = home.filter(|&at| at > 0).and_then(|at| self.functions[at].aliases.get(name)).cloned();
                alias.or_else(|| Some(Place { root: name.clone(), path: SmallVec::new(), home }))
            }
            ExprKind::This => Some(Place { root: "this".into(), path: SmallVec::new(), home: None }),
            ExprKind::Access(access) => Some(self.place_read_by(&access.object)?.child(access.key.fixed())),
            ExprKind::Logical(_, operands) => self.place_read_by(&operands[0]),
            ExprKind::Call(call) if let ExprKind::Access(access) = &call.callee.kind => {
                let method = access.key.fixed().filter(|it| SELECTING_METHODS.contains(&it.as_str()))?;
                match (method.as_str(), call.arguments.first()) {
                    ("values" | "entries", Some(object)) => self.place_read_by(&object.value),
                    ("find" | "findLast" | "at" | "get", _) => Some(self.place_read_by(&access.object)?.child(None)),
                    _ => self.place_read_by(&access.object),
                }
            }
            ExprKind::Call(call)
                if matches!(call.callee.kind, ExprKind::Name(_)) && call.arguments.is_empty() && !call.is_new =>
            {
                Some(self.place_read_by(&call.callee)?.child(Some(&RESULT.into())))
            }
            _ => None,
        }
    }

    pub(super) fn returning(&mut self, value: Expr) -> Stmt {
        let name = self
            .owner
            .filter(|_| self.functions.len() == 2)
            .map(|it| self.outline.definitions[it as usize].name.clone());
        let place = name.as_ref().and_then(|_| self.place_read_by(&value)).filter(|it| it.home == Some(0));
        self.outline.getters.extend(name.zip(place).map(|(name, place)| (name, (place.root, place.path))));
        Stmt::Return(value)
    }

    /// Notes that a template changes the place that `names` spell.
    pub(in crate::syntax) fn note_binding<'n>(&mut self, mut names: impl Iterator<Item = &'n str>, span: Span) {
        let Some(root) = names.next() else { return };
        let (path, mention) = (names.map(|it| Some(it.into())).collect(), self.place_of(span));
        let write = Write {
            owner: self.file,
            root: root.into(),
            path,
            kind: WriteKind::Binds,
            span,
            mention,
            function: None,
            is_local: true,
        };
        self.outline.writes.push(write);
    }

    /// Notes that the names in `pattern` stand for `place`, or for its elements.
    pub(super) fn note_alias(&mut self, pattern: &Pattern, place: Option<Place>, is_element: bool) {
        let Some(place) = place.map(|it| if is_element { it.child(None) } else { it }) else { return };
        match pattern {
            Pattern::Name(name, _) => _ = self.scope().aliases.insert(name.clone(), place),
            Pattern::Object(entries, _) => entries
                .iter()
                .for_each(|(key, inner)| self.note_alias(inner, Some(place.clone().child(key.fixed())), false)),
            // The pairs of `entries()` are not on the path.
            Pattern::Array(items, _) => {
                items.iter().for_each(|it| self.note_alias(it, Some(place.clone()), !is_element))
            }
            Pattern::Default(inner, _) => self.note_alias(inner, Some(place), false),
            Pattern::Access(_) | Pattern::Ignore => {}
        }
    }

    pub(super) fn note_assignment(&mut self, name: &Name, span: Span) {
        let home = self.functions.iter().rposition(|function| function.declared.contains(name));
        self.note_write(Some(Place { root: name.clone(), path: SmallVec::new(), home }), WriteKind::Assigns, span);
    }

    pub(super) fn note_property_write(&mut self, access: &crate::syntax::ir::Access, span: Span) {
        match (self.place_read_by(&access.object), access.key.fixed().filter(|key| *key != "length")) {
            (object, None) => self.note_write(object, WriteKind::Mutates, span),
            (object, key) => self.note_write(object.map(|it| it.child(key)), WriteKind::Assigns, span),
        }
    }

    pub(super) fn note_call_writes(&mut self, call: &Call, span: Span) {
        let (receiver, name) = match &call.callee.kind {
            ExprKind::Access(access) => (Some(&access.object), access.key.fixed().map_or("", Name::as_str)),
            ExprKind::Name(name) => (None, name.as_str()),
            _ => (None, ""),
        };
        let is_on = |global: &str| matches!(&call.callee.root().kind, ExprKind::Name(name) if name == global);
        self.outline.statement_calls.extend(self.dropped_call.filter(|it| *it == span));
        let changed = if MUTATING_FUNCTIONS.contains(&name) || is_on("Reflect") && name == "set" {
            &call.arguments[..call.arguments.len().min(1)]
        } else if let Some(receiver) = receiver.filter(|_| MUTATING_METHODS.contains(&name) && !is_on("_")) {
            return self.note_write(self.place_read_by(receiver), WriteKind::Mutates, span);
        } else if self.dropped_call == Some(span) && !is_on("console") {
            &call.arguments[..]
        } else {
            return;
        };
        for argument in changed.iter().filter(|it| !matches!(it.value.kind, ExprKind::This)) {
            self.note_write(self.place_read_by(&argument.value), WriteKind::HandsOver, span);
        }
    }

    /// Notes the call that a statement is made of, which is there for what it does to its arguments.
    pub(super) fn note_dropped_call(&mut self, expression: &Expression) {
        match expression.get_inner_expression() {
            Expression::AwaitExpression(inner) => self.note_dropped_call(&inner.argument),
            Expression::UnaryExpression(inner) => self.note_dropped_call(&inner.argument),
            Expression::LogicalExpression(inner) => self.note_dropped_call(&inner.right),
            Expression::CallExpression(call) => self.dropped_call = Some(self.span(call.span)),
            Expression::ChainExpression(chain) if let ast::ChainElement::CallExpression(call) = &chain.expression => {
                self.dropped_call = Some(self.span(call.span))
            }
            _ => {}
        }
    }

    pub(super) fn note_write(&mut self, place: Option<Place>, kind: WriteKind, span: Span) {
        let Some(Place { root, mut path, home }) = place else { return };
        // A name at the top level may stand for a part of what another module or script owns.
        let alias =
            self.functions[0].aliases.get(&root).filter(|it| home == Some(0) && it.home.is_none() && it.root != "this");
        if let Some(alias) = alias.filter(|_| kind != WriteKind::Assigns || !path.is_empty()) {
            self.note_write(Some(path.iter().fold(alias.clone(), |place, key| place.child(key.as_ref()))), kind, span);
        }
        let kind = if path.len() > LONGEST_PATH { WriteKind::HandsOver } else { kind };
        path.truncate(LONGEST_PATH);
        let innermost = self.functions.len() - 1;
        let changes_contents = kind != WriteKind::Assigns || !path.is_empty();
        if let Some(function) =
            home.map(|at| &mut self.functions[at]).filter(|it| changes_contents && it.parameters.contains(&root))
        {
            function.changes_arguments = true;
        }
        // What a function does to its own variables happens if and when it is run.
        let is_result = path.first().is_some_and(|key| key.as_deref() == Some(RESULT));
        if home == Some(innermost) && !(is_result && innermost == 0) || root == "this" && self.scope().is_constructor {
            return;
        }
        let function = (innermost > 0).then(|| {
            Span::new(
                self.file,
                self.functions[innermost].range.start as usize..self.functions[innermost].range.end as usize,
            )
        });
        let (mention, is_local) = (self.place_of(span), home.is_some_and(|at| at > 0));
        self.outline.writes.push(Write { owner: self.file, root, path, kind, span, mention, function, is_local });
    }
}

/// Spells `globalThis.a`, `self.a` and an undeclared `a` alike.
pub(super) fn name_globals(writes: &mut [Write], is_declared: impl Fn(&Name) -> bool) {
    for write in writes.iter_mut().filter(|it| !it.is_local && it.root != "this" && !is_declared(&it.root)) {
        let name = std::mem::replace(&mut write.root, GLOBAL_OBJECT.into());
        if !matches!(name.as_str(), "window" | "globalThis" | "self") {
            write.path.insert(0, Some(name));
        }
    }
}
