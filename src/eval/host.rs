//! What the evaluator asks of its user, who alone knows what the program's surroundings mean.

use std::sync::Arc;

use super::{Evaluator, Invocation, Item, ObjectId, Rendered, Slice, Slot, Unknown, Value};
use crate::model::{FileId, Literal, Span};
use crate::syntax::ir::{Function, Import, ImportKind, Module};

/// Loads modules, and sees what the code in the slice does.
pub trait Host<'a> {
    fn resolve(&self, from: FileId, specifier: &str, kind: ImportKind) -> Resolution;
    /// The module that an import leads to, if it is one of these. No other is read.
    fn resolve_among(&self, import: &Import, files: &[FileId]) -> Option<Arc<Module>>;
    fn slice(&self, module: &Module) -> Arc<Slice>;
    /// The module that defines a global which no loaded script has defined.
    fn provider(&self, global: &str, user: FileId) -> Option<Arc<Module>>;
    /// Whether an unknown value is there in the environment that the host cares about.
    fn expects(&self, value: &Unknown<'a>) -> Option<bool>;
    /// Sees each call of an unknown function, and may give its result.
    fn call(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>>;
    /// Sees each write of a property, and says whether to store it.
    fn assign(&self, evaluator: &mut Evaluator<'a>, base: &Value<'a>, slot: &Slot<'a>) -> bool;
    /// Sees each object and array that a literal makes.
    fn object(&self, evaluator: &mut Evaluator<'a>, object: ObjectId);
    /// Sees each element in the slice.
    fn element(&self, evaluator: &mut Evaluator<'a>, element: &Rendered<'a>);
    /// Runs the component that an element names, as its framework would.
    fn component(&self, evaluator: &mut Evaluator<'a>, element: &Rendered<'a>);
}

/// Takes the place of the [`Host`] while one function is followed through everything that it does.
pub trait Probe<'a> {
    /// Sees each call of an unknown function, and may give its result.
    fn call(&self, evaluator: &mut Evaluator<'a>, call: &Invocation<'_, 'a>) -> Option<Value<'a>>;
    /// Sees each write of a property.
    fn assign(&self, base: &Value<'a>, slot: &Slot<'a>);
    /// Sees each change to a variable, property or list that outlives the function.
    fn change(&self, name: String, span: Span);
    /// Sees each read of a member of a value that it supplied.
    fn read(&self, supplied: &'static str, key: &str, span: Span);
    /// Whether to enter a function that the probed one calls.
    fn follows(&self, evaluator: &Evaluator<'a>, function: &Function, arguments: &[Item<'a>], call: Span) -> bool;
}

pub enum Resolution {
    Module(Arc<Module>),
    Text(Arc<Literal>),
    /// A name for the global object.
    Globals,
    Package,
    Missing,
}
