//! A Python callable.

use super::Options;
use crate::ops::Function;
use crate::sweep::Source;
use crate::{Error, Result};

pub fn open(
    _module: &std::path::Path,
    _name: &str,
    _function: Function,
    _options: &Options,
) -> Result<Box<dyn Source>> {
    Err(Error::Usage("not built".into()))
}
