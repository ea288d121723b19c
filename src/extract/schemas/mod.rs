//! Schema libraries, read as the JSON Schema that they give.

pub mod zod;
