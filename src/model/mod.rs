//! What the linter talks about: places in files, tools and findings. Depends on no other module.

mod behaviour;
mod finding;
mod form;
mod inventory;
mod json;
mod origin;
mod remedy;
mod schema;
mod span;
mod text;
mod tool;

pub use behaviour::*;
pub use finding::{Finding, Label, Severity, Subject};
pub use form::{Form, Loss};
pub use inventory::{Accounted, Inventory, Obstacle, RemovedApi, Unreadable, UnsupportedUse};
pub use json::{Entry, Json, JsonKind};
pub use origin::{Refusal, is_loopback, origin_of, parse_origin};
pub use remedy::{HintSite, Remedy};
pub use schema::{Subschema, is_valid_pattern, subschemas};
pub use span::{FileId, Span};
pub use text::{Anchors, Gap, Literal, Need, Piece, Text, Unit, escape_controls, grouped, quote, steers, words_of};
pub use tool::*;
