//! A translation unit that several sweeps share.

use std::sync::Arc;

use super::{Build, Cuda, Image, Program};
use crate::Result;
use crate::backend::Lazy;

/// Describes a translation unit at planning time, when neither the GPU nor the toolkit may be opened.
pub trait Recipe {
    /// Completes the description with what depends on the machine, such as the GPU's architecture.
    fn build(&self, cuda: &'static Cuda) -> Result<Build>;
}

/// Compiles its recipe at most once, through the cache on disk, and loads the code at most once.
///
/// Each sweep that needs the code holds an `Arc` of the unit, and nothing else does. So the image is freed, and the
/// program unloaded, when the last of those sweeps is dropped.
pub struct Unit<R> {
    pub recipe: R,
    image: Lazy<Image>,
    program: Lazy<Program>,
}

impl<R: Recipe> Unit<R> {
    pub fn new(recipe: R) -> Arc<Self> {
        Arc::new(Self { recipe, image: Lazy::default(), program: Lazy::default() })
    }

    pub fn image(&self, cuda: &'static Cuda) -> Result<&Image> {
        self.image.get(|| cuda.compile_slow(&self.recipe.build(cuda)?))
    }

    pub fn program(&self, cuda: &'static Cuda) -> Result<&Program> {
        self.program.get(|| cuda.gpu()?.load(self.image(cuda)?))
    }
}
