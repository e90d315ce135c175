//! Checks that a launcher keeps to the stream that it is given.
//!
//! The launcher is called while that stream is held up. Its outputs must not change before the stream moves on, nor after
//! the stream has passed the launcher's work.

use std::ops::Range;

use crate::backend::cuda::{Gpu, Stream};
use crate::{Error, Result};

/// How much of each output's end is looked at.
const WATCHED_BYTES: u64 = 8192;

/// An array on the GPU that the launcher writes.
pub struct Watched {
    pub name: &'static str,
    pub addresses: Range<u64>,
}

/// The times at which the outputs are copied.
#[derive(Clone, Copy)]
enum Moment {
    Filled,
    Stalled,
    Passed,
    Settled,
}

/// `call` runs the launcher on `stream`. The outputs must first be filled, on that stream, with other bytes than it
/// writes. This must not be the launcher's first call, which may wait for the GPU as it loads its kernels.
///
/// # Safety
/// The outputs, and all that `call` touches, must stay allocated until this returns.
pub unsafe fn check_stream(
    gpu: &'static Gpu,
    stream: &Stream,
    outputs: &[Watched],
    call: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let place = |output: usize, moment: Moment| (output * 4 + moment as usize) * WATCHED_BYTES as usize;
    let length = |Watched { addresses, .. }: &Watched| (addresses.end - addresses.start).min(WATCHED_BYTES);
    let copies = gpu.pinned_buffer::<u8>(place(outputs.len(), Moment::Filled))?;
    let copy_at = |moment| {
        outputs.iter().enumerate().try_for_each(|(index, output)| {
            let to = copies.address() + place(index, moment) as u64;
            // SAFETY: the bytes lie in the output, and the copy has room for them. It is read or freed only after the
            // GPU has been waited for, even if a step has failed.
            unsafe { stream.copy(to, output.addresses.end - length(output), length(output) as usize) }
        })
    };
    let watch = || {
        copy_at(Moment::Filled)?;
        stream.wait()?;
        stream.stall()?;
        copy_at(Moment::Stalled)?;
        call()?;
        copy_at(Moment::Passed)?;
        gpu.wait()?;
        copy_at(Moment::Settled)
    };
    watch().and(gpu.wait())?;

    for (index, output) in outputs.iter().enumerate() {
        let at = |moment| &copies.as_slice()[place(index, moment)..][..length(output) as usize];
        let fault = if at(Moment::Stalled) != at(Moment::Filled) {
            "without waiting for the earlier work on `stream`"
        } else if at(Moment::Passed) != at(Moment::Settled) {
            "after `stream` had gone on to later work"
        } else {
            continue;
        };
        return Err(Error::Unfinished(format!(
            "the launcher wrote to `{}` {fault}, so it uses another stream; if that is meant, leave `stream` out of the statement",
            output.name
        )));
    }
    Ok(())
}
