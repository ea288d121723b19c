use super::{Label, Span};

/// What `execute` was seen to do, through every call that could be followed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Behaviour {
    /// The body was read to its end.
    pub is_complete: bool,
    /// It calls a package or a global of the site's, which may do anything.
    pub calls_outside: bool,
    /// The function, unless it is a wrapper's that other tools share.
    pub own_body: Option<Span>,
    pub effects: Vec<Effect>,
    pub outputs: Vec<Output>,
    pub knows_every_output: bool,
    /// The requests that its result is made from.
    pub sources: Vec<Effect>,
    /// Each use of a key of the input, labelled with the key.
    pub input_reads: Vec<Label>,
    /// Pairs of those reads of which the second is used only if the first gives nothing.
    pub fallback_reads: Vec<(Span, Span)>,
    /// Each place where the input is run as code or markup, labelled with how.
    pub code_sinks: Vec<Label>,
    pub reads_signal: bool,
}

/// The part of one result that the agent is certain to receive.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub span: Span,
    pub text: String,
    pub is_complete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    pub kind: EffectKind,
    /// What it acts on: a URL, a table, a storage key, or the name of a variable or function.
    pub subject: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    Request(Method),
    /// A request to whatever address the input gives.
    OpenRequest,
    /// A write through GraphQL, tRPC or a database client.
    Mutation,
    ServerAction,
    Storage,
    /// A call of a setter or a dispatch, after which the page is drawn again.
    State,
    /// A write to one of the program's own variables.
    Variable,
    Submit,
    Payment,
    Navigation,
    Display,
    /// A call of a function that could not be followed.
    Call,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
    Unknown,
}

impl Method {
    pub fn named(name: &str) -> Option<Method> {
        let methods = [Method::Get, Method::Post, Method::Put, Method::Patch, Method::Delete];
        methods.into_iter().find(|method| method.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Method::Get => "GET",
            Method::Post => "POST",
            Method::Put => "PUT",
            Method::Patch => "PATCH",
            Method::Delete => "DELETE",
            Method::Unknown => "a request",
        }
    }
}
