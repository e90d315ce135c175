//! A C++ expression.

use super::Options;
use crate::ops::Function;
use crate::sweep::Source;
use crate::{Error, Result};

pub fn open(_expression: &str, _function: Function, _options: &Options) -> Result<Box<dyn Source>> {
    Err(Error::Usage("not built".into()))
}
