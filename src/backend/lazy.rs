//! Something that is opened on first use, and that may fail to open.

use std::sync::OnceLock;

use crate::{Error, Result};

/// A failure is kept too, so every user meets the same error and none tries again.
pub struct Lazy<T>(OnceLock<Result<T>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Lazy<T> {
    pub fn get(&self, open: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.0.get_or_init(open).as_ref().map_err(Error::clone)
    }
}
