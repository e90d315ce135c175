//! The GPU that the user chose, which the machine may or may not have.

use super::{Gpu, driver_api};
use crate::backend::Lazy;
use crate::{Error, Result};

pub(super) struct ChosenGpu {
    /// The driver's number for the GPU, counted from 0.
    pub ordinal: u32,
    gpu: Lazy<Gpu>,
}

impl ChosenGpu {
    pub fn new(ordinal: u32) -> Self {
        Self { ordinal, gpu: Lazy::default() }
    }

    /// Opens the GPU on the first call.
    pub fn gpu(&self) -> Result<&Gpu> {
        driver_api::require()?;
        let ordinal = self.ordinal;
        let unavailable = |cause| Error::Unavailable(format!("the NVIDIA driver cannot open GPU {ordinal}: {cause}"));
        self.gpu.get(|| Gpu::open(ordinal).map_err(unavailable))
    }
}
