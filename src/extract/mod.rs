//! Runs one entry file, and reads the tools that it registers. This is where WebMCP and the frameworks are known. It
//! records facts, which `rules` judges, and `discover` decides which files it runs.

mod behaviour;
pub mod forms;
mod host;
mod libraries;
mod manifest;
mod run;
mod schemas;
mod taint;

pub use host::{api, embedded, run};
pub use libraries::{AUTO_IMPORTS, Libraries, Library, POLYFILLS};
pub use manifest::Claim;
pub use run::{Inputs, Plan, Providers, Registration, RemovedUse, Run};
