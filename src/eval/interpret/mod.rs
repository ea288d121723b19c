//! The meaning of each form of the IR.

pub(super) mod call;
mod class;
pub(super) mod convert;
pub(super) mod element;
mod expression;
pub(super) mod function;
mod globals;
pub(super) mod list;
pub(super) mod module;
mod narrowing;
pub(super) mod object;
pub(super) mod operator;
pub(super) mod path;
pub(super) mod scope;
mod skipping;
pub(super) mod snapshot;
mod statement;

use function::{Frame, Return};
use path::PathCondition;

/// The state of the running code, each list with the innermost last.
use smallvec::SmallVec;

#[derive(Default)]
pub(super) struct Stack<'a> {
    pub frames: Vec<Frame<'a>>,
    /// What each running function may return.
    returns: Vec<Return<'a>>,
    /// What must hold for the running code to run.
    pub path: Vec<PathCondition<'a>>,
    pub open_tries: usize,
    /// The variables that the running side of an `if` or a `try` has assigned.
    assigned: Option<SmallVec<[(scope::ScopeId, &'a str); 4]>>,
    /// The code after the running expression waits for the promise that it gives.
    pub is_awaited: bool,
}
