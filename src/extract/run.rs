//! What goes into the run of one entry file, and what comes out.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Claim, Libraries};
use crate::eval::Slice;
use crate::model::{FileId, RemovedApi, Span, Tool, Unreadable, UnsupportedUse};
use crate::project::{File, Project};
use crate::syntax::ir::Name;

/// What has been decided about the project so far.
pub trait Plan {
    fn project(&self) -> &Project;
    fn libraries(&self) -> &Libraries;
    fn claim(&self, manifest: FileId) -> Option<Claim>;
    fn slice(&self, file: FileId) -> Arc<Slice>;
    fn providers(&self) -> Arc<Providers>;
    /// The files that must run beside these, since they change their state. The list is empty if none need to.
    fn writers(&self, files: &[FileId]) -> Vec<FileId>;
    /// The nearest script that defines a global.
    fn provider(&self, global: &str, user: FileId) -> Option<Arc<File>>;
}

/// The scripts that define each global that a tool was seen to need.
pub type Providers = FxHashMap<Name, BTreeSet<FileId>>;

/// All that a run learnt from outside. With the same inputs it would come out the same.
#[derive(Default)]
pub struct Inputs {
    /// The entry comes first.
    pub files: Vec<FileId>,
    pub writers: Vec<FileId>,
    pub slices: Vec<(FileId, Arc<Slice>)>,
    pub providers: Arc<Providers>,
}

/// What came of running one entry file.
#[derive(Default)]
pub struct Run {
    pub registrations: Vec<Registration>,
    /// Objects that have the shape of a tool, when those were asked for. Nothing else is then kept.
    pub shapes: Vec<Tool>,
    /// Uses of what Chrome does not have, other than to register.
    pub removed_uses: Vec<RemovedUse>,
    /// What the project's own code supplies of it.
    pub polyfills: Vec<(RemovedApi, FileId)>,
    pub called: FxHashSet<Span>,
    pub reached: FxHashSet<Span>,
    pub globals: Vec<(Name, Span)>,
    /// Top-level variables whose data another file could change.
    pub shared: Vec<(FileId, Name)>,
    /// What may register a tool and could not be followed, each with the reason.
    pub unfollowed: Vec<(Span, String)>,
    /// The strings that were run as scripts or markup.
    pub embedded: Vec<Span>,
    /// The strings with code that were put on the page as text.
    pub shown: Vec<Span>,
    /// Calls that look like registrations, on a receiver of which nothing is known.
    pub untraced: FxHashSet<Span>,
    pub stopped_at: Option<Span>,
    pub unreadable: Vec<Unreadable>,
    pub open_frames: Vec<Span>,
    pub comments: Vec<Span>,
    pub inputs: Inputs,
}

pub struct Registration {
    pub tool: Arc<Tool>,
    /// What keeps it from happening in Chrome.
    pub obstacles: Vec<RemovedUse>,
    pub has_signal: bool,
    /// In a `try` or a branch, so that it may be one of several attempts.
    pub is_tentative: bool,
    pub is_in_try: bool,
    pub activation: u32,
    /// The function without whose callers the name is only a default.
    pub default_in: Option<Span>,
    /// The function that was entered without a caller on the way to it.
    pub entered: Option<Span>,
    /// The file that made it, if that was run only for its writes. Its own run knows better in what state.
    pub writer: Option<FileId>,
    /// The call that made it after waiting, and that may be run again.
    pub waiting_call: Option<usize>,
}

#[derive(Clone)]
pub struct RemovedUse {
    pub used: UnsupportedUse,
    /// It cannot throw in Chrome.
    pub is_guarded: bool,
}
