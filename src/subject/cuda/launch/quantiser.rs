//! Hands whole blocks to a launcher that is a quantiser.
//!
//! The arrays of a call lie in one piece of memory, which is made on the host and copied to the GPU. So each thread
//! builds and judges its own blocks, and only the launcher's calls take turns.

use std::ops::Range;
use std::sync::Mutex;

use super::launcher::{Array, Launcher, names};
use super::stream_check::{Watched, check_stream};
use crate::backend::cuda::{Cuda, DeviceBuffer, HostBuffer, Stream};
use crate::backend::locked;
use crate::reference::quantise::Scheme;
use crate::subject::Opening;
use crate::subject::quantiser::{Blocks, MAX_CALL_ELEMENTS, Quantised, Quantiser, StrayWrite};
use crate::{Error, Result};

/// The least guard on each side of an array, in bytes. Each array starts at a multiple of it.
const GUARD: usize = 1 << 16;
/// The elements come first, and have two bytes each. Then come the codes and the scales. Each has its own guards.
const ELEMENTS_AT: usize = GUARD;
const CODES_AT: usize = ELEMENTS_AT + 2 * MAX_CALL_ELEMENTS + 2 * GUARD;
const SCALES_AT: usize = CODES_AT + MAX_CALL_ELEMENTS + 2 * GUARD;
const ROOM_BYTES: usize = SCALES_AT + MAX_CALL_ELEMENTS / 16 + GUARD;

pub struct LaunchQuantiser {
    cuda: &'static Cuda,
    /// The lock keeps it to one thread at a time.
    launcher: Mutex<Launcher>,
    block_len: usize,
    is_packed: bool,
    spare_rooms: Mutex<Vec<Room>>,
    /// Whether its use of the stream is still to be checked. The thread that checks it keeps the others off the GPU.
    is_unchecked: Mutex<bool>,
}

/// The same bytes on the host and on the GPU.
struct Room {
    host: HostBuffer<u8>,
    device: DeviceBuffer<u8>,
}

impl Room {
    /// Those of the elements, the codes and the scales on the GPU.
    fn addresses(&self) -> [u64; 3] {
        [ELEMENTS_AT, CODES_AT, SCALES_AT].map(|offset| self.device.address() + offset as u64)
    }

    /// Makes the elements, fills the outputs and all guards, and copies them to the GPU.
    fn upload(&mut self, stream: &Stream, blocks: &Blocks, arrays: &Arrays) -> Result<()> {
        let bytes = self.host.as_mut_slice();
        blocks.expand(bytemuck::cast_slice_mut(&mut bytes[arrays.input.bytes.clone()]));
        arrays.input.fill_guards(bytes);
        arrays.outputs.iter().for_each(|output| output.fill(bytes));
        self.copy(stream, self.device.address(), self.host.address(), arrays.all().map(Guarded::with_guards))
    }

    fn download(&mut self, stream: &Stream, arrays: &Arrays) -> Result<()> {
        self.copy(stream, self.host.address(), self.device.address(), arrays.all().map(Guarded::with_guards))
    }

    /// `to` and `from` are the addresses of its two buffers.
    fn copy(
        &mut self,
        stream: &Stream,
        to: u64,
        from: u64,
        mut parts: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        // SAFETY: the bytes lie in both buffers. Those are borrowed until the wait, which comes even if a copy fails.
        let copy =
            |part: Range<usize>| unsafe { stream.copy(to + part.start as u64, from + part.start as u64, part.len()) };
        parts.try_for_each(copy).and(stream.wait())
    }
}

/// The arrays of one call.
struct Arrays {
    input: Guarded,
    /// The codes, and then the scales.
    outputs: [Guarded; 2],
}

impl Arrays {
    fn all(&self) -> impl Iterator<Item = &Guarded> {
        self.outputs.iter().chain([&self.input])
    }

    fn stray_write(&self, room: &[u8], blocks: &Blocks) -> Option<StrayWrite> {
        let outside = self.all().find(|array| array.is_overrun(room)).map(|array| StrayWrite::Outside(array.name));
        let elements = bytemuck::cast_slice(&room[self.input.bytes.clone()]);
        outside.or_else(|| (!blocks.is_intact(elements)).then_some(StrayWrite::Input))
    }
}

/// One of the launcher's arrays, between its guards.
struct Guarded {
    name: &'static str,
    bytes: Range<usize>,
    /// What an output holds before a call, and what the guards do.
    fill: u8,
    guard_fill: u8,
}

impl Guarded {
    fn with_guards(&self) -> Range<usize> {
        self.bytes.start - GUARD..self.bytes.end + GUARD
    }

    fn fill_guards(&self, room: &mut [u8]) {
        room[self.bytes.start - GUARD..][..GUARD].fill(self.guard_fill);
        room[self.bytes.end..][..GUARD].fill(self.guard_fill);
    }

    fn fill(&self, room: &mut [u8]) {
        self.fill_guards(room);
        room[self.bytes.clone()].fill(self.fill);
    }

    fn is_overrun(&self, room: &[u8]) -> bool {
        let changes =
            |start: usize| room[start..start + GUARD].iter().fold(0, |all, byte| all | (byte ^ self.guard_fill));
        changes(self.bytes.start - GUARD) | changes(self.bytes.end) != 0
    }

    /// `offset` counts from its start, and may reach into the guard after it.
    fn is_written(&self, room: &[u8], offset: usize) -> bool {
        room[self.bytes.start + offset] != if offset < self.bytes.len() { self.fill } else { self.guard_fill }
    }

    /// How many of its first `count` bytes there are up to the last that was written.
    fn written(&self, room: &[u8], count: usize) -> usize {
        (0..count).rfind(|&offset| self.is_written(room, offset)).map_or(0, |last| last + 1)
    }
}

/// The other recipes' length of a block, if the launcher wrote all codes and just the scales that such blocks have.
fn other_block_len(room: &[u8], [codes, scales]: &[Guarded; 2], block_len: usize) -> Option<usize> {
    let (other, visible) = if block_len == 16 { (32, scales.bytes.len()) } else { (16, scales.bytes.len() + GUARD) };
    let of_other = (scales.bytes.len() * block_len / other).min(visible);
    // For a sound launcher, one of these two tests fails at once.
    let fits = scales.is_written(room, of_other - 1) && scales.written(room, visible).abs_diff(of_other) <= 1;
    (fits && codes.written(room, codes.bytes.len()) > codes.bytes.len() * 3 / 4).then_some(other)
}

fn codes_name(is_packed: bool) -> &'static str {
    if is_packed { "packed" } else { "out" }
}

impl LaunchQuantiser {
    /// A statement that names `packed` in place of `out` writes two codes to a byte.
    pub fn open(opening: Opening, scheme: Scheme) -> Result<Self> {
        let is_packed = names(opening.argument, "packed");
        if is_packed && scheme.element.bits != 4 {
            return Err(Error::Usage(format!("`packed` is for fp4; write codes of {} to `out`", scheme.element.name)));
        }
        let arrays = [
            Array { name: "a", element_type: opening.function.format.names.c_type },
            Array { name: codes_name(is_packed), element_type: "uint8_t" },
            Array { name: "scales", element_type: "uint8_t" },
        ];
        let launcher = Launcher::build(opening, &arrays)?;
        Ok(Self {
            cuda: &opening.backend.cuda,
            is_unchecked: Mutex::new(launcher.takes_stream),
            launcher: Mutex::new(launcher),
            block_len: scheme.recipe.block_len(),
            is_packed,
            spare_rooms: Mutex::default(),
        })
    }

    fn room(&self) -> Result<Room> {
        let gpu = self.cuda.gpu()?;
        let spare = locked(&self.spare_rooms).pop();
        spare.map_or_else(
            || Ok(Room { host: gpu.pinned_buffer(ROOM_BYTES)?, device: gpu.device_buffer(ROOM_BYTES)? }),
            Ok,
        )
    }

    /// Calls the launcher on `count` elements, and waits for the whole GPU.
    fn call(&self, room: &Room, count: usize, stream: &Stream) -> Result<()> {
        let gpu = self.cuda.gpu()?;
        let launcher = locked(&self.launcher);
        // SAFETY: each array has room for this many elements, and the GPU is waited for whether or not the call fails.
        let called = unsafe { launcher.call(&room.addresses(), count, stream) }.and(gpu.wait());
        called.map_err(|error| Error::Unfinished(format!("with n = {count}: {error}")))
    }

    fn check_stream(&self, room: &Room, count: usize, outputs: &[Guarded; 2], stream: &Stream) -> Result<()> {
        let address = |offset: usize| room.device.address() + offset as u64;
        let watched = outputs
            .each_ref()
            .map(|Guarded { name, bytes, .. }| Watched { name, addresses: address(bytes.start)..address(bytes.end) });
        let launcher = locked(&self.launcher);
        // SAFETY: each array has room for this many elements, and the room is borrowed until the check has returned.
        unsafe { check_stream(self.cuda.gpu()?, stream, &watched, || launcher.call(&room.addresses(), count, stream)) }
    }
}

impl Quantiser for LaunchQuantiser {
    fn code_hash(&self) -> String {
        locked(&self.launcher).code_hash()
    }

    fn quantise(&self, blocks: &Blocks, read: &mut dyn FnMut(Quantised)) -> Result<()> {
        let count = blocks.count();
        assert!(count <= MAX_CALL_ELEMENTS);
        let code_bytes = if self.is_packed { count / 2 } else { count };
        // The fill of the codes changes from call to call, so no stray byte can always hide in a guard.
        let array =
            |name, start, len, fill| Guarded { name, bytes: start..start + len, fill, guard_fill: blocks.code_fill };
        let arrays = Arrays {
            input: array("a", ELEMENTS_AT, 2 * count, 0),
            outputs: [
                array(codes_name(self.is_packed), CODES_AT, code_bytes, blocks.code_fill),
                array("scales", SCALES_AT, count / self.block_len, blocks.scale_fill),
            ],
        };

        let unchecked = Some(locked(&self.is_unchecked)).filter(|is_unchecked| **is_unchecked);
        let mut room = self.room()?;
        let stream = self.cuda.gpu()?.stream()?;
        room.upload(&stream, blocks, &arrays)?;
        self.call(&room, count, &stream)?;
        room.download(&stream, &arrays)?;

        let bytes = room.host.as_slice();
        let stray_write = arrays.stray_write(bytes, blocks);
        let other_block_len = other_block_len(bytes, &arrays.outputs, self.block_len);
        let [codes, scales] = arrays.outputs.each_ref().map(|output| &bytes[output.bytes.clone()]);
        read(Quantised { len: count, scales, codes, is_packed: self.is_packed, stray_write, other_block_len });

        if let Some(mut is_unchecked) = unchecked {
            room.upload(&stream, blocks, &arrays)?;
            self.check_stream(&room, count, &arrays.outputs, &stream)?;
            *is_unchecked = false;
        }
        locked(&self.spare_rooms).push(room);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_written_scales_tell_of_another_block_length() {
        let hint = |block_len: usize, codes: usize, scales: usize| {
            let outputs = [0..1024, 1024 + GUARD..1024 + GUARD + 1024 / block_len].map(|bytes| Guarded {
                name: "",
                bytes,
                fill: 7,
                guard_fill: 7,
            });
            let mut room = vec![7; 3 * GUARD];
            room[..codes].fill(1);
            room[1024 + GUARD..][..scales].fill(1);
            other_block_len(&room, &outputs, block_len)
        };
        assert_eq!([hint(32, 1024, 64), hint(16, 1024, 32)], [Some(16), Some(32)]);
        // These are two sound launchers, an overrun by one, and a launcher that stops half way.
        assert_eq!([hint(32, 1024, 32), hint(16, 1024, 64), hint(32, 1024, 33), hint(16, 512, 32)], [None; 4]);
    }
}
