//! Keeps the Python interpreters that were used last.
//!
//! The sweeps of one *home*, a file or a top-level package, share an interpreter, since importing a framework takes
//! seconds. Others do not: what one import does to a process, such as turning flushing on, must not reach them.

use std::sync::{Arc, Mutex};

use super::{Home, Interpreter, PythonLoaded};
use crate::Result;
use crate::backend::locked;

/// Each interpreter may hold a framework and a GPU context. One that was let go starts again when it is needed.
const MOST_KEPT: usize = 4;

#[derive(Default)]
pub struct InterpreterPool {
    /// The one that was used last comes first.
    kept: Mutex<Vec<Arc<Interpreter>>>,
}

impl InterpreterPool {
    pub fn of(&self, home: &Home) -> Result<Arc<Interpreter>> {
        let mut kept = locked(&self.kept);
        kept.retain(|interpreter| interpreter.is_alive());
        let interpreter = match kept.iter().position(|interpreter| interpreter.home == *home) {
            Some(at) => kept.remove(at),
            None => Arc::new(Interpreter::start(home)?),
        };
        kept.insert(0, interpreter.clone());
        kept.truncate(MOST_KEPT);
        Ok(interpreter)
    }

    pub fn newly_loaded(&self) -> Vec<Result<PythonLoaded>> {
        // The lock is not held while Python answers.
        let kept = locked(&self.kept).clone();
        kept.iter().filter_map(|interpreter| interpreter.newly_loaded()).collect()
    }
}
