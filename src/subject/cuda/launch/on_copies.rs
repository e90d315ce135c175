//! A launcher whose signature is not simple. The host fills its arrays, and checks their guards.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::launcher::Launcher;
use super::runner::in_layout;
use super::stream_check::{Watched, check_stream};
use crate::backend::cuda::Cuda;
use crate::reference::Function;
use crate::subject::cuda::copies::DeviceRoom;
use crate::sweep::Source;
use crate::sweep::arrays::{Arguments, Layout, Native};

pub fn source(cuda: &'static Cuda, function: Function, launcher: Launcher, layouts: Vec<Layout>) -> Box<dyn Source> {
    let signature = function.signature();
    let code_hash = launcher.code_hash();
    let room = DeviceRoom::default();
    let needs_stream_check = AtomicBool::new(launcher.takes_stream);
    let call = move |arguments: &mut Arguments, layout: &str| {
        let gpu = cuda.gpu()?;
        let length = arguments.length;
        let called = room.with_copies(gpu, arguments, |copies| {
            // SAFETY: each array has this length, and lasts until the whole GPU has been waited for.
            unsafe { launcher.call(&copies.addresses, length, &copies.stream)? };
            if !needs_stream_check.swap(false, Relaxed) {
                return Ok(());
            }
            // The check makes the same call again, from the same contents.
            gpu.wait()?;
            copies.upload()?;
            let watched = signature.results().into_iter().zip(signature.result_arrays()).map(|(result, place)| {
                let start = copies.addresses[place];
                Watched { name: result.name, addresses: start..start + (length * result.bytes()) as u64 }
            });
            let watched: Vec<Watched> = watched.collect();
            // SAFETY: as above, and the watched arrays are among those.
            unsafe {
                check_stream(gpu, &copies.stream, &watched, || launcher.call(&copies.addresses, length, &copies.stream))
            }
        });
        called.map_err(|error| in_layout(error, length, layout))
    };
    Native::fallible(function, code_hash, call).into_source(Some(layouts))
}
