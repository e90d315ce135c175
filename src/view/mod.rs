//! Reports as people and dashboards read them.

pub mod text;
