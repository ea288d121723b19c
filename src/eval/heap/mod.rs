//! Where the objects and scopes of one evaluation live.

pub(super) mod names;

use super::interpret::scope::{Scope, Variable};
use super::{Object, ObjectId};
use names::NameMap;

#[derive(Default)]
pub(super) struct Heap<'a> {
    pub objects: Vec<Object<'a>>,
    pub scopes: Vec<Scope<'a>>,
    /// The emptied maps of scopes that have ended.
    pub spare_variables: Vec<NameMap<'a, Variable<'a>>>,
    /// The global object, which is the first.
    pub globals: ObjectId,
    /// Orders the making of scopes, objects and path conditions.
    pub clock: u32,
}
