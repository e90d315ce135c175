//! A launcher whose arrays the host fills and checks: one of a shaped function, or whose signature is not simple.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::launcher::Launcher;
use super::runner::in_layout;
use super::stream_check::{Watched, check_stream};
use crate::backend::cuda::Cuda;
use crate::gpu_judge::{ResidentProduct, ResidentResult};
use crate::reference::{Function, Signature};
use crate::subject::cuda::copies::DeviceRoom;
use crate::sweep::Source;
use crate::sweep::arrays::{Arguments, Layout, Native};
use crate::sweep::shaped::{Shape, ShapedSubject};
use crate::{Error, Result};

pub struct OnCopies {
    cuda: &'static Cuda,
    signature: Signature,
    launcher: Launcher,
    room: DeviceRoom,
    needs_stream_check: AtomicBool,
}

impl OnCopies {
    pub fn new(cuda: &'static Cuda, signature: Signature, launcher: Launcher) -> Self {
        let needs_stream_check = AtomicBool::new(launcher.takes_stream);
        Self { cuda, signature, launcher, room: DeviceRoom::default(), needs_stream_check }
    }

    pub fn into_source(self, function: Function, layouts: Vec<Layout>) -> Box<dyn Source> {
        let code_hash = self.launcher.code_hash();
        let call = move |arguments: &mut Arguments, layout: &str| {
            self.launch(arguments, &[], None).map_err(|error| in_layout(error, arguments.length, layout))
        };
        Native::fallible(function, code_hash, call).into_source(Some(layouts))
    }

    /// `counts` are those that the launcher was built to take.
    fn launch(&self, arguments: &mut Arguments, counts: &[usize], resident: Option<&ResidentResult>) -> Result<()> {
        let Self { cuda, signature, launcher, room, needs_stream_check } = self;
        let gpu = cuda.gpu()?;
        let length = arguments.length;
        let sizes: Vec<u64> = arguments.arrays.iter().map(|array| array.elements::<u8>().len() as u64).collect();
        room.with_copies(gpu, arguments, resident, |copies| {
            let words: Vec<u64> =
                copies.addresses.iter().copied().chain(counts.iter().map(|&own| own as u64)).collect();
            // SAFETY: each array has the size that the signature gives it, and lasts until the whole GPU has been waited for.
            unsafe { launcher.call(&words, length, &copies.stream)? };
            if resident.is_some() || !needs_stream_check.swap(false, Relaxed) {
                return Ok(());
            }
            // The check makes the same call again, from the same contents.
            gpu.wait()?;
            copies.upload()?;
            let watched = signature.results().into_iter().zip(signature.result_arrays()).map(|(result, place)| {
                let start = copies.addresses[place];
                Watched { name: result.name, addresses: start..start + sizes[place] }
            });
            let watched: Vec<Watched> = watched.collect();
            // SAFETY: as above, and the watched arrays are among those.
            unsafe { check_stream(gpu, &copies.stream, &watched, || launcher.call(&words, length, &copies.stream)) }
        })
    }
}

impl ShapedSubject for OnCopies {
    fn call(&self, arguments: &mut Arguments, shape: &Shape) -> Result<()> {
        self.launch(arguments, &shape.counts, None).map_err(|error| with_shape(error, shape))
    }

    fn code_hash(&self) -> String {
        self.launcher.code_hash()
    }
}

impl ResidentProduct for OnCopies {
    fn call_resident(&self, arguments: &mut Arguments, shape: &Shape, result: &ResidentResult) -> Result<()> {
        self.launch(arguments, &shape.counts, Some(result)).map_err(|error| with_shape(error, shape))
    }
}

fn with_shape(error: Error, shape: &Shape) -> Error {
    let Error::Cuda { call, cause } = error else { return error };
    Error::Cuda { call, cause: format!("{cause}, on arrays of the shapes {:?}", shape.arrays) }
}
