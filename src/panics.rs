//! A panic is a bug here. It must cost only the work that met it, and never look like a clean result.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::Error;
use crate::model::escape_controls;

/// Nothing if the work panics.
pub fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// For a whole run, of which a panic leaves nothing.
pub fn contain_run<T>(run: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    contain(run).unwrap_or_else(|| Err(not_checked("the project")))
}

pub fn not_checked(what: &str) -> Error {
    Error::new(format!("internal error: {what} was not checked")).with_help(Some("please report this as a bug".into()))
}

/// A panic's message may quote a file.
pub fn print_as_text() {
    std::panic::set_hook(Box::new(|panic| _ = writeln!(std::io::stderr(), "{}", escape_controls(&panic.to_string()))));
}
