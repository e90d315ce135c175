//! Queues of GPU work, and how each launch mode submits it.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::time::Duration;

use bytemuck::Pod;
use cudarc::driver::sys;

use super::{DeviceBuffer, Gpu, Kernel, driver};
use crate::Result;
use crate::backend::Launch;

/// This is far longer than a launch and its kernel take.
const STALL: Duration = Duration::from_millis(10);

/// A one-dimensional launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub blocks: u32,
    pub threads: u32,
}

/// It belongs to the thread that made it, and waits for its work when it is dropped.
pub struct Stream(sys::CUstream);

impl Gpu {
    pub fn stream(&self) -> Result<Stream> {
        self.bind()?;
        let mut stream = null_mut();
        // SAFETY: the context is current, and the pointer is to a live local.
        unsafe { driver!(cuStreamCreate(&mut stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))? };
        Ok(Stream(stream))
    }
}

impl Stream {
    /// Queues what `work` puts on this stream, and does not wait. Under [`Launch::Graph`] it runs more
    /// than once, so it must set up its own inputs, and may only fill, copy and launch.
    pub fn submit(&self, launch: Launch, work: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        self.submit_then(launch, work, || Ok(()))
    }

    /// As [`Stream::submit`], but after each run of the work it waits and calls `read`, so that a graph's
    /// first replay is seen too. Gives [`Launch::runs`] results.
    pub fn submit_and_read<T>(
        &self,
        launch: Launch,
        work: impl FnOnce(&Self) -> Result<()>,
        mut read: impl FnMut() -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        self.submit_then(launch, work, || self.wait().and_then(|()| read()).map(|result| results.push(result)))?;
        Ok(results)
    }

    fn submit_then(
        &self,
        launch: Launch,
        work: impl FnOnce(&Self) -> Result<()>,
        mut after_each: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        if launch != Launch::Graph {
            return work(self).and_then(|()| after_each());
        }
        let mut graph = null_mut();
        let mut executable = null_mut();
        // SAFETY: the stream is live. The graph and its executable are used only once made, and destroyed
        // once; the driver keeps an executable until the replays in flight have ended.
        unsafe {
            driver!(cuStreamBeginCapture_v2(self.0, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))?;
            let captured = work(self);
            let ended = driver!(cuStreamEndCapture(self.0, &mut graph));
            let made =
                captured.and(ended).and_then(|()| driver!(cuGraphInstantiateWithFlags(&mut executable, graph, 0)));
            if !graph.is_null() {
                driver!(cuGraphDestroy(graph))?;
            }
            made?;
            let replayed = (0..launch.runs())
                .try_for_each(|_| driver!(cuGraphLaunch(executable, self.0)).and_then(|()| after_each()));
            replayed.and(driver!(cuGraphExecDestroy(executable)))
        }
    }

    /// Launches `kernel`, through its parent if it was built for [`Launch::Device`].
    ///
    /// # Safety
    /// `P` must have the layout of the kernel's parameter struct. All memory that the kernel touches must
    /// stay allocated, and host memory that it writes unborrowed, until the stream has been waited for.
    pub unsafe fn launch<P: Pod>(&self, kernel: &Kernel, grid: Grid, params: &P) -> Result<()> {
        fn argument<T>(value: &T) -> *mut c_void {
            std::ptr::from_ref(value).cast_mut().cast()
        }
        // The driver reads as many as the function takes: only a parent takes the last two.
        let mut arguments = [argument(params), argument(&grid.blocks), argument(&grid.threads)];
        let Grid { blocks, threads } =
            if kernel.launch_mode() == Launch::Device { Grid { blocks: 1, threads: 1 } } else { grid };
        let arguments = arguments.as_mut_ptr();
        let function = kernel.function as sys::CUfunction;
        // SAFETY: the driver copies the arguments before it returns; the caller vouches for the rest.
        unsafe { driver!(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, self.0, arguments, null_mut())) }
    }

    /// Sets every byte of `buffer`.
    pub fn fill_bytes<T>(&self, buffer: &DeviceBuffer<T>, byte: u8) -> Result<()> {
        // SAFETY: the range is the buffer's own, and freeing it waits for this work.
        unsafe { driver!(cuMemsetD8Async(buffer.address(), byte, buffer.elements() * size_of::<T>(), self.0)) }
    }

    /// Sets the first `len` elements of `buffer`.
    pub fn fill(&self, buffer: &DeviceBuffer<u32>, len: usize, value: u32) -> Result<()> {
        assert!(len <= buffer.elements());
        // SAFETY: the range lies in the buffer, and freeing it waits for this work.
        unsafe { driver!(cuMemsetD32Async(buffer.address(), value, len, self.0)) }
    }

    /// Copies between any two of device, pinned and managed memory.
    ///
    /// # Safety
    /// Both ranges must stay allocated, and one on the host unborrowed, until the stream has been waited for.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe { driver!(cuMemcpyAsync(to, from, bytes, self.0)) }
    }

    /// Copies `data` to the start of `buffer`, and waits.
    pub fn upload<T: Pod>(&self, buffer: &DeviceBuffer<T>, data: &[T]) -> Result<()> {
        assert!(data.len() <= buffer.elements());
        // SAFETY: both ranges are valid, and `data` stays borrowed until the wait is over.
        unsafe { driver!(cuMemcpyHtoDAsync_v2(buffer.address(), data.as_ptr().cast(), size_of_val(data), self.0))? };
        self.wait()
    }

    /// Waits for the work so far, and gives the contents of `buffer`.
    pub fn download<T: Pod>(&self, buffer: &DeviceBuffer<T>) -> Result<Vec<T>> {
        let mut data = vec![T::zeroed(); buffer.elements()];
        // SAFETY: both ranges are valid, and `data` is not touched until the wait is over.
        unsafe {
            driver!(cuMemcpyDtoHAsync_v2(data.as_mut_ptr().cast(), buffer.address(), size_of_val(&*data), self.0))?
        };
        self.wait().map(|()| data)
    }

    /// Holds up the stream's later work for some milliseconds, and does not wait.
    pub fn stall(&self) -> Result<()> {
        extern "C" fn sleep(_: *mut c_void) {
            std::thread::sleep(STALL);
        }
        // SAFETY: the stream is live. The function reads no data, and makes no call to CUDA.
        unsafe { driver!(cuLaunchHostFunc(self.0, Some(sleep), null_mut())) }
    }

    /// The `cudaStream_t` that stands for it in code that uses CUDA's runtime.
    pub fn handle(&self) -> *mut c_void {
        self.0.cast()
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { driver!(cuStreamSynchronize(self.0)) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.wait().ok();
        // SAFETY: the stream is live, and is destroyed once.
        unsafe { driver!(cuStreamDestroy_v2(self.0)).ok() };
    }
}
