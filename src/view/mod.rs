//! Reports and diffs as people and dashboards read them.

pub mod diff_text;
pub mod html;
pub mod junit;
pub mod listing;
mod preset;
pub mod text;
