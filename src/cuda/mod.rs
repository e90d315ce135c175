//! Everything that touches CUDA. The driver, NVRTC and the headers are all found at run time.
//!
//! - To compile, fill in a [`Build`]. That needs the [`Toolkit`] and no GPU.
//! - To run, take the [`Gpu`], load the [`Image`], and [`Stream::submit`] work in one of the [`Launch`] modes.

mod cache;
mod children;
mod compile;
mod device;
mod link;
mod memory;
mod nvrtc;
mod stream;
mod toolkit;

pub(crate) use cache::cached;
pub use children::Compiler;
pub use compile::{Build, Image};
pub use cudarc::driver::sys::CUdevice_attribute as Attribute;
pub use device::{Gpu, Kernel, Program};
pub use memory::{DeviceBuffer, HostBuffer};
pub use stream::{Grid, Launch, Stream};
pub use toolkit::{INSTALL_HINT, Toolkit};

/// Calls the driver, and names the call if it fails. Needs an `unsafe` block.
macro_rules! driver {
    ($call:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::checked(stringify!($call), cudarc::driver::sys::$call($($argument),*))
    };
}
use driver;

fn checked(call: &str, status: cudarc::driver::sys::CUresult) -> crate::Result<()> {
    status.result().map_err(|error| {
        let text = error.error_string().map(|text| text.to_string_lossy().into_owned()).unwrap_or_default();
        crate::Error::Cuda { call: call.to_owned(), cause: format!("{:?} ({text})", error.0) }
    })
}

fn c_string(text: &str) -> crate::Result<std::ffi::CString> {
    std::ffi::CString::new(text).map_err(|_| crate::Error::Usage(format!("{text:?} holds a NUL character")))
}
