//! Loads the driver's library, and calls it.
//!
//! cudarc supplies only the types and signatures. Its own loader prefers `libcuda.so`, which may be the toolkit's
//! stub. Each function is looked up as it is called, so a driver need have only those that are used.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use cudarc::driver::sys::CUresult;
use libloading::Library;

use super::Version;
use crate::{Error, Result};

/// A `CUresult` as a number, since a newer driver may give one that the enum lacks.
type Status = u32;

/// The driver installs the first. The second is for linking, and is only a last resort.
const NAMES: [&str; 2] = ["libcuda.so.1", "libcuda.so"];

/// Calls the driver, and names the call if it fails. Needs an `unsafe` block.
macro_rules! driver {
    (@inferred $argument:expr) => { _ };
    ($call:ident($($argument:expr),* $(,)?)) => {{
        let signature: unsafe fn($(driver!(@inferred $argument)),*) -> _ = cudarc::driver::sys::$call;
        match $crate::backend::cuda::driver_api::function(stringify!($call), signature) {
            Ok(function) => $crate::backend::cuda::driver_api::checked(stringify!($call), function($($argument),*)),
            Err(error) => Err(error),
        }
    }};
}
pub(super) use driver;

/// Gives the C function's type from that of cudarc's wrapper.
pub(super) trait Signature {
    type C: Copy;
}

macro_rules! signatures {
    () => {
        impl Signature for unsafe fn() -> CUresult {
            type C = unsafe extern "C" fn() -> Status;
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> Signature for unsafe fn($first, $($rest),*) -> CUresult {
            type C = unsafe extern "C" fn($first, $($rest),*) -> Status;
        }
        signatures!($($rest)*);
    };
}
// `cuLaunchKernel` has the most arguments, eleven.
signatures!(A B C D E F G H I J K);

struct Driver {
    library: Library,
    /// The newest CUDA that it supports.
    version: Version,
}

/// The dynamic loader gives a process one copy of the driver's library however often it is opened, and it is never
/// unloaded. So the handle belongs to the process, and not to a backend.
fn get() -> Result<&'static Driver> {
    static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
    DRIVER.get_or_init(open).as_ref().map_err(Error::clone)
}

fn open() -> Result<Driver> {
    let mut aside = "";
    for name in NAMES {
        // SAFETY: the driver's initialisers have no preconditions.
        let Ok(library) = (unsafe { Library::new(name) }) else { continue };
        let mut number: c_int = 0;
        // SAFETY: the type is the signature in cuda.h, and the pointer is to a live local. It needs no `cuInit`.
        let status = unsafe {
            let get_version = library.get::<unsafe extern "C" fn(*mut c_int) -> Status>("cuDriverGetVersion");
            get_version.map(|get_version| get_version(&mut number)).ok()
        };
        if status != Some(CUresult::CUDA_ERROR_STUB_LIBRARY as Status) {
            return Ok(Driver { library, version: Version::of_cuda(number as u32) });
        }
        aside = ", only the toolkit's stub, which must not hide it in LD_LIBRARY_PATH";
    }
    Err(Error::Unavailable(format!("no NVIDIA driver (libcuda.so.1) was found{aside}")))
}

/// Fails if the machine has no driver library. One that is there may still be broken.
pub(super) fn require() -> Result<()> {
    get().map(drop)
}

/// The newest CUDA that the driver supports, if there is a driver and it tells.
pub(super) fn version() -> Option<Version> {
    get().ok().map(|driver| driver.version).filter(|version| version.major > 0)
}

/// # Safety
/// `_wrapper` must be cudarc's function of this name.
pub(super) unsafe fn function<S: Signature>(name: &str, _wrapper: S) -> Result<S::C> {
    // SAFETY: cudarc's wrapper has the C function's parameters, and the library is never unloaded.
    let found = unsafe { get()?.library.get::<S::C>(name) };
    let missing = |_| Error::Cuda { call: name.into(), cause: "the driver is too old to have it".into() };
    found.map(|symbol| *symbol).map_err(missing)
}

pub(super) fn checked(call: &str, status: Status) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS as Status {
        return Ok(());
    }
    let name = describe("cuGetErrorName", status).unwrap_or_else(|| format!("error {status}"));
    let text = describe("cuGetErrorString", status).unwrap_or_else(|| "unknown".into());
    Err(Error::Cuda { call: call.into(), cause: format!("{name} ({text})") })
}

/// What `cuGetErrorName` or `cuGetErrorString` says of a status.
fn describe(getter: &str, status: Status) -> Option<String> {
    let mut text = std::ptr::null();
    // SAFETY: both functions have this signature. They set the pointer to null or to a static C string.
    unsafe {
        let getter = get().ok()?.library.get::<unsafe extern "C" fn(Status, *mut *const c_char) -> Status>(getter);
        getter.ok()?(status, &mut text);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    }
}
