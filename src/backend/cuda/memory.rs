//! Device, pinned and managed memory.

use std::marker::PhantomData;
use std::ptr::null_mut;

use bytemuck::Pod;
use cudarc::driver::sys;

use super::{Gpu, driver};
use crate::{Error, Result};

/// Oversubscribed managed memory can hang a GPU, so it is only for small objects under test.
const MAX_MANAGED_BYTES: usize = 1 << 20;

/// Uninitialised global memory, aligned to at least 256 bytes.
pub struct DeviceBuffer<T> {
    gpu: &'static Gpu,
    address: u64,
    len: usize,
    element: PhantomData<T>,
}

/// Zeroed memory that has one address on the host and on the device: pinned, or managed.
pub struct HostBuffer<T> {
    gpu: &'static Gpu,
    address: u64,
    len: usize,
    managed: bool,
    element: PhantomData<T>,
}

impl Gpu {
    pub fn device_buffer<T: Pod>(&'static self, len: usize) -> Result<DeviceBuffer<T>> {
        self.bind()?;
        let mut address = 0;
        // SAFETY: the context is current, and the pointer is to a live local.
        unsafe { driver!(cuMemAlloc_v2(&mut address, (len * size_of::<T>()).max(1)))? };
        Ok(DeviceBuffer { gpu: self, address, len, element: PhantomData })
    }

    pub fn pinned_buffer<T: Pod>(&'static self, len: usize) -> Result<HostBuffer<T>> {
        self.bind()?;
        let mut pointer = null_mut();
        // SAFETY: the context is current, and the pointer is to a live local. No flags are set, since
        // write-combined memory is very slow to read.
        unsafe { driver!(cuMemHostAlloc(&mut pointer, (len * size_of::<T>()).max(1), 0))? };
        Ok(HostBuffer { gpu: self, address: pointer as u64, len, managed: false, element: PhantomData }.zeroed())
    }

    pub fn managed_buffer<T: Pod>(&'static self, len: usize) -> Result<HostBuffer<T>> {
        let bytes = (len * size_of::<T>()).max(1);
        if bytes > MAX_MANAGED_BYTES {
            return Err(Error::Unfinished(format!(
                "{bytes} bytes of managed memory is over the limit of {MAX_MANAGED_BYTES}"
            )));
        }
        self.bind()?;
        let mut address = 0;
        // SAFETY: the context is current, and the pointer is to a live local.
        unsafe {
            driver!(cuMemAllocManaged(&mut address, bytes, sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32))?
        };
        Ok(HostBuffer { gpu: self, address, len, managed: true, element: PhantomData }.zeroed())
    }
}

impl<T> DeviceBuffer<T> {
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn elements(&self) -> usize {
        self.len
    }

    /// What another process opens the buffer by. The buffer must live as long as that process has it open.
    pub fn handle(&self) -> Result<[u8; 64]> {
        self.gpu.bind()?;
        let mut handle = sys::CUipcMemHandle { reserved: [0; _] };
        // SAFETY: the address is the start of a live allocation, and the pointer is to a live local.
        let shared = unsafe { driver!(cuIpcGetMemHandle(&mut handle, self.address)) };
        shared.map_err(|cause| Error::Unavailable(format!("processes cannot share the GPU's memory: {cause}")))?;
        Ok(bytemuck::cast(handle.reserved))
    }
}

impl<T: Pod> HostBuffer<T> {
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Whoever starts GPU work on the buffer vouches that no such borrow is live while it runs.
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: the allocation holds `len` initialised elements, and any bits are a valid `T`.
        unsafe { std::slice::from_raw_parts(self.address as *const T, self.len) }
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: the allocation holds `len` initialised elements, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.address as *mut T, self.len) }
    }

    fn zeroed(self) -> Self {
        // SAFETY: the allocation is new, and has room for `len` elements.
        unsafe { (self.address as *mut T).write_bytes(0, self.len) };
        self
    }
}

impl<T> Drop for DeviceBuffer<T> {
    fn drop(&mut self) {
        // SAFETY: it is freed once, and the driver first waits for work that uses it.
        self.gpu.bind().and_then(|()| unsafe { driver!(cuMemFree_v2(self.address)) }).ok();
    }
}

impl<T> Drop for HostBuffer<T> {
    fn drop(&mut self) {
        // SAFETY: it is freed once, by the call that matches its allocation.
        let free = |()| unsafe {
            match self.managed {
                true => driver!(cuMemFree_v2(self.address)),
                false => driver!(cuMemFreeHost(self.address as *mut _)),
            }
        };
        self.gpu.bind().and_then(free).ok();
    }
}
