//! What a sweep cannot run without.

use serde::{Deserialize, Serialize};

/// How much of one GPU API is needed. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Need {
    Nothing,
    /// The API's compiler and headers.
    Toolkit,
    Gpu,
}

/// Each API has a field, since a subject and its reference may use different ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    pub cuda: Need,
}

impl Needs {
    pub const NOTHING: Self = Self { cuda: Need::Nothing };
    pub const CUDA_TOOLKIT: Self = Self { cuda: Need::Toolkit };
    pub const CUDA_GPU: Self = Self { cuda: Need::Gpu };

    pub fn union(self, other: Self) -> Self {
        Self { cuda: self.cuda.max(other.cuda) }
    }

    /// Whether a GPU is needed, through any API.
    pub fn includes_gpu(self) -> bool {
        self.cuda == Need::Gpu
    }
}
