//! The GPU, and code that is loaded on it.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys;

use super::{Attribute, Image, Launch, c_string, driver, driver_api};
use crate::Result;
use crate::backend::Lazy;

/// The one GPU that this process uses. Its context lives until the process ends.
pub struct Gpu {
    pub name: String,
    /// The GPU's architecture, such as `sm_90`.
    pub arch: String,
    /// The number in `arch`.
    pub(super) arch_number: u32,
    /// The kernel module's version, and the newest CUDA that it supports.
    pub driver: String,
    device: sys::CUdevice,
    /// A `CUcontext`, made on first use: compiling can begin while another thread waits for it.
    context: Lazy<usize>,
}

impl Gpu {
    pub(super) fn open(ordinal: u32) -> Result<Self> {
        let mut device = 0;
        let mut name = [0u8; 256];
        // SAFETY: the driver library is present, and each pointer is to a live local of the size given.
        unsafe {
            driver!(cuInit(0))?;
            driver!(cuDeviceGet(&mut device, ordinal as c_int))?;
            driver!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        let driver = format!("{} (CUDA {})", kernel_module_version(), driver_api::version().unwrap_or_default());
        let mut gpu = Self { name, arch: String::new(), arch_number: 0, driver, device, context: Lazy::default() };
        let major = gpu.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = gpu.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        gpu.arch = format!("sm_{major}{minor}");
        gpu.arch_number = (10 * major + minor) as u32;
        Ok(gpu)
    }

    pub fn attribute(&self, attribute: Attribute) -> Result<i32> {
        let mut value = 0;
        // SAFETY: the device is valid, and the pointer is to a live local.
        unsafe { driver!(cuDeviceGetAttribute(&mut value, attribute, self.device))? };
        Ok(value)
    }

    pub fn memory_bytes(&self) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the device is valid, and the pointer is to a live local.
        unsafe { driver!(cuDeviceTotalMem_v2(&mut bytes, self.device))? };
        Ok(bytes)
    }

    /// Makes the context current on this thread. Whatever makes a stream, buffer or program calls it.
    pub fn bind(&self) -> Result<()> {
        let context = *self.context.get(|| {
            let mut context = null_mut();
            // SAFETY: the device is valid, and the pointer is to a live local.
            unsafe { driver!(cuDevicePrimaryCtxRetain(&mut context, self.device))? };
            Ok(context as usize)
        })?;
        // SAFETY: the context was retained above, and is never released.
        unsafe { driver!(cuCtxSetCurrent(context as sys::CUcontext)) }
    }

    /// Waits for the work of every stream of this process.
    pub fn wait(&self) -> Result<()> {
        self.bind()?;
        // SAFETY: the context is current.
        unsafe { driver!(cuCtxSynchronize()) }
    }

    pub fn load(&'static self, image: &Image) -> Result<Program> {
        self.bind()?;
        let mut module = null_mut();
        // SAFETY: the driver is given no length. An `Image` is always a whole cubin, whose header tells its length, or
        // PTX that ends in a NUL. The driver copies it.
        unsafe { driver!(cuModuleLoadData(&mut module, image.code().as_ptr().cast()))? };
        Ok(Program { module: Arc::new(Module { gpu: self, handle: module as usize, launch: image.launch() }) })
    }
}

fn kernel_module_version() -> String {
    let banner = std::fs::read_to_string("/proc/driver/nvidia/version").unwrap_or_default();
    let is_version = |word: &&str| word.contains('.') && word.chars().all(|c| c == '.' || c.is_ascii_digit());
    banner.split_whitespace().find(is_version).unwrap_or("unknown").to_owned()
}

/// A `CUmodule`. The driver's handles may be used from any thread.
struct Module {
    gpu: &'static Gpu,
    handle: usize,
    launch: Launch,
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: no `Kernel` of it is left. A failure means a dead context, which has freed it anyway.
        self.gpu.bind().and_then(|()| unsafe { driver!(cuModuleUnload(self.handle as sys::CUmodule)) }).ok();
    }
}

/// An [`Image`] on the GPU.
#[derive(Clone)]
pub struct Program {
    module: Arc<Module>,
}

/// A kernel that was declared with `ULPSWEEP_KERNEL`.
#[derive(Clone)]
pub struct Kernel {
    /// The `CUfunction` that the host launches: under [`Launch::Device`], the kernel's parent.
    pub(super) function: usize,
    program: Program,
}

impl Kernel {
    pub fn launch_mode(&self) -> Launch {
        self.program.module.launch
    }
}

impl Program {
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.module.gpu.bind()?;
        let name =
            c_string(&if self.module.launch == Launch::Device { format!("{name}_parent") } else { name.to_owned() })?;
        let mut function = null_mut();
        // SAFETY: the module is loaded, and the pointers are to live locals.
        unsafe { driver!(cuModuleGetFunction(&mut function, self.module.handle as sys::CUmodule, name.as_ptr()))? };
        Ok(Kernel { function: function as usize, program: self.clone() })
    }

    /// The address of a `__device__` or `__managed__` variable, valid while the program lives.
    pub fn address_of(&self, name: &str) -> Result<u64> {
        self.module.gpu.bind()?;
        let name = c_string(name)?;
        let mut address = 0;
        let mut size = 0;
        // SAFETY: the module is loaded, and the pointers are to live locals.
        unsafe {
            driver!(cuModuleGetGlobal_v2(&mut address, &mut size, self.module.handle as sys::CUmodule, name.as_ptr()))?
        };
        Ok(address)
    }
}
