use super::Span;

/// What `execute` was seen to do.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    pub outputs: Vec<Output>,
    pub knows_every_output: bool,
}

/// The part of one result that the agent is certain to receive.
#[derive(Clone, Debug)]
pub struct Output {
    pub span: Span,
    pub text: String,
    pub is_complete: bool,
}
