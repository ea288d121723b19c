//! What was found in a project: its tools, and the faults that belong to no one tool.

use super::{FileId, Span, Tool};

/// Everything that was found in a project.
#[derive(Debug, Default)]
pub struct Inventory {
    /// Tools in source order, with the registrations whose name is unknown.
    pub tools: Vec<Tool>,
    /// Indexes into `tools` that are registered on one page.
    pub pages: Vec<Vec<usize>>,
    pub unsupported: Vec<UnsupportedUse>,
    pub unreadable: Vec<Unreadable>,
    /// `allow` attributes that let a frame of any origin use tools.
    pub open_frames: Vec<Span>,
    /// The comments of the scripts and markup that are held in strings.
    pub comments: Vec<Span>,
    /// Generated files whose tools are left out, since they repeat the source's.
    pub bundles: Vec<FileId>,
    /// What became of each mention of WebMCP.
    pub account: Vec<(Span, Accounted)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Accounted {
    Tool,
    Finding,
    /// With the reason, such as "a comment".
    Dismissed(&'static str),
}

/// Code that depends on something that Chrome does not have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnsupportedUse {
    pub span: Span,
    pub api: RemovedApi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RemovedApi {
    NavigatorContext,
    WindowContext,
    ProvideContext,
    UnregisterTool,
    UnregisterHandle,
    ClearContext,
    RequestUserInteraction,
}

/// A file, or a place in one, that could not be checked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unreadable {
    pub span: Span,
    pub message: String,
    pub obstacle: Obstacle,
    /// The script that has the fault: the whole file, or one of the scripts in a page.
    pub script: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Syntax,
    Limit,
    /// The script is not JavaScript until a server fills it in.
    Template,
    /// A mention of WebMCP that is neither a tool nor harmless.
    Unfollowed,
}
