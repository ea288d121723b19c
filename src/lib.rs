//! A linter for WebMCP tools. `docs/architecture.md` is the map of these modules.

mod bloom;
mod browser;
mod cache;
mod cli;
mod config;
mod discover;
mod error;
mod eval;
mod extract;
mod files;
mod fix;
#[cfg(fuzzing)]
pub mod fuzz;
mod lint;
mod lsp;
mod model;
mod panics;
mod paths;
mod project;
mod report;
mod rules;
mod syntax;

pub use cli::main;
