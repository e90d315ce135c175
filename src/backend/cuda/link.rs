//! Links relocatable device code to the device runtime, with nvJitLink. It needs no GPU.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

use super::nvrtc::{Getter, Handle, open, symbol, text};
use super::{Build, DeviceRuntime, c_string};
use crate::{Error, Result};

/// Values of `nvJitLinkInputType`.
const CUBIN: c_int = 1;
const PTX: c_int = 2;
const LIBRARY: c_int = 6;

/// Makes a cubin for `build` from its compiled `code`.
pub fn with_device_runtime(build: &Build, code: &[u8], runtime: &DeviceRuntime) -> Result<Vec<u8>> {
    let arch = build.link_arch.as_ref().unwrap_or(&build.arch);
    let library = open(&runtime.linker)?;
    let option = c_string(&format!("-arch={}", arch.replace("compute_", "sm_")))?;
    let archive = c_string(&runtime.archive.to_string_lossy())?;
    let kind = if build.gives_ptx() { PTX } else { CUBIN };
    // SAFETY: each type is the signature in nvJitLink.h. The inputs outlive the calls, and the handle is
    // used only while it is live; nvJitLinkCreate makes one even when it rejects an option.
    unsafe {
        let create: unsafe extern "C" fn(*mut Handle, u32, *const *const c_char) -> c_int =
            symbol(library, "nvJitLinkCreate")?;
        let add_data: unsafe extern "C" fn(Handle, c_int, *const u8, usize, *const c_char) -> c_int =
            symbol(library, "nvJitLinkAddData")?;
        let add_file: unsafe extern "C" fn(Handle, c_int, *const c_char) -> c_int =
            symbol(library, "nvJitLinkAddFile")?;
        let complete: unsafe extern "C" fn(Handle) -> c_int = symbol(library, "nvJitLinkComplete")?;
        let destroy: unsafe extern "C" fn(*mut Handle) -> c_int = symbol(library, "nvJitLinkDestroy")?;
        let cubin = Getter::named(library, "nvJitLinkGetLinkedCubin")?;
        let log = Getter::named(library, "nvJitLinkGetErrorLog")?;

        let mut handle = null_mut();
        let linked = create(&mut handle, 1, &option.as_ptr()) == 0
            && add_data(handle, kind, code.as_ptr(), code.len(), c"kernel".as_ptr()) == 0
            && add_file(handle, LIBRARY, archive.as_ptr()) == 0
            && complete(handle) == 0;
        if handle.is_null() {
            return Err(Error::Cuda { call: "nvJitLinkCreate".into(), cause: "it made no linker".into() });
        }
        let output = if linked { cubin.fetch(handle) } else { log.fetch(handle) };
        destroy(&mut handle);
        if linked { Ok(output) } else { Err(Error::Compile { what: build.name.clone(), log: text(&output) }) }
    }
}
