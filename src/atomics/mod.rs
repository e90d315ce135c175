//! The atomics module.

use crate::plan::Module;

pub const MODULE: Module =
    Module { name: "atomics", about: "", ops: Vec::new, formats: Vec::new, options: &[], plan: |_, _| Ok(Vec::new()) };
