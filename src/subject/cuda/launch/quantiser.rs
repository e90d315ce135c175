//! Hands whole blocks to a launcher that is a quantiser.
//!
//! The arrays of a call lie in one piece of memory, which is made on the host and copied to the card. So each thread
//! builds and judges its own blocks, and only the launcher's calls take turns.

use std::ops::Range;
use std::sync::Mutex;

use super::launcher::{Array, Launcher, names};
use crate::backend::cuda::{Cuda, DeviceBuffer, HostBuffer};
use crate::backend::locked;
use crate::hash::mix;
use crate::reference::quantise::Scheme;
use crate::subject::Opening;
use crate::subject::quantiser::{Blocks, MAX_CALL_ELEMENTS, Quantised, Quantiser};
use crate::{Error, Result};

/// The least guard on each side of an output, in bytes. Each array starts at a multiple of it.
const GUARD: usize = 1 << 16;
/// The elements come first, and have two bytes each. Then come the codes and the scales, each between its own guards.
const CODES_AT: usize = 2 * MAX_CALL_ELEMENTS + GUARD;
const SCALES_AT: usize = CODES_AT + MAX_CALL_ELEMENTS + 2 * GUARD;
const ROOM_BYTES: usize = SCALES_AT + MAX_CALL_ELEMENTS / 16 + GUARD;

pub struct LaunchQuantiser {
    cuda: &'static Cuda,
    /// The lock keeps it to one thread at a time.
    launcher: Mutex<Launcher>,
    block_len: usize,
    is_packed: bool,
    spare_rooms: Mutex<Vec<Room>>,
}

/// The same bytes on the host and on the card.
struct Room {
    host: HostBuffer<u8>,
    device: DeviceBuffer<u8>,
}

/// One of the arrays that the launcher writes.
struct Output {
    name: &'static str,
    bytes: Range<usize>,
}

impl Output {
    fn with_guards(&self) -> Range<usize> {
        self.bytes.start - GUARD..self.bytes.end + GUARD
    }

    fn is_overrun(&self, room: &[u8], fill: u8) -> bool {
        let guards = [self.bytes.start - GUARD, self.bytes.end];
        guards.into_iter().any(|start| room[start..start + GUARD].iter().fold(0, |all, byte| all | (byte ^ fill)) != 0)
    }
}

/// The other recipes' length of a block, if the launcher wrote all codes and just the scales that such blocks have.
fn other_block_len(room: &[u8], [codes, scales]: &[Output; 2], block_len: usize, fill: u8) -> Option<usize> {
    let written = |bytes: &[u8]| bytes.iter().rposition(|&byte| byte != fill).map_or(0, |last| last + 1);
    let (other, end) = if block_len == 16 { (32, scales.bytes.end) } else { (16, scales.with_guards().end) };
    let visible = &room[scales.bytes.start..end];
    let of_other = (scales.bytes.len() * block_len / other).min(visible.len());
    // For a sound launcher, one of these two tests fails at once.
    let fits = visible[of_other - 1] != fill && written(visible).abs_diff(of_other) <= 1;
    (fits && written(&room[codes.bytes.clone()]) > codes.bytes.len() * 3 / 4).then_some(other)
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
        Ok(Self {
            cuda: &opening.backend.cuda,
            launcher: Mutex::new(Launcher::build(opening, &arrays)?),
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

    /// Copies the arrays to the card, calls the launcher on `count` elements, and copies the outputs back.
    fn call(&self, Room { host, device }: &mut Room, count: usize, outputs: &[Output; 2]) -> Result<()> {
        let gpu = self.cuda.gpu()?;
        let stream = gpu.stream()?;
        let copy = |to: u64, from: u64, bytes: Range<usize>| {
            // SAFETY: the bytes lie in both buffers. Those are borrowed until the stream is dropped, which waits.
            unsafe { stream.copy(to + bytes.start as u64, from + bytes.start as u64, bytes.len()) }
        };
        copy(device.address(), host.address(), 0..2 * count)?;
        outputs.iter().try_for_each(|output| copy(device.address(), host.address(), output.with_guards()))?;
        stream.wait()?;

        let addresses = [0, CODES_AT, SCALES_AT].map(|offset| device.address() + offset as u64);
        let launcher = locked(&self.launcher);
        // SAFETY: each array has room for this many elements, and the card is waited for whether or not the call fails.
        let called = unsafe { launcher.call(&addresses, count, &stream) }.and(gpu.wait());
        drop(launcher);
        called.map_err(|error| Error::Unfinished(format!("with n = {count}: {error}")))?;

        outputs.iter().try_for_each(|output| copy(host.address(), device.address(), output.with_guards()))?;
        stream.wait()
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
        let outputs = [
            Output { name: codes_name(self.is_packed), bytes: CODES_AT..CODES_AT + code_bytes },
            Output { name: "scales", bytes: SCALES_AT..SCALES_AT + count / self.block_len },
        ];
        // Any byte is some right result, so each call has another fill. An unwritten result then shows as a wrong one.
        let fill = mix(u64::from(blocks.greatest[0]) + 1) as u8;

        let mut room = self.room()?;
        let bytes = room.host.as_mut_slice();
        blocks.expand(bytemuck::cast_slice_mut(&mut bytes[..2 * count]));
        outputs.iter().for_each(|output| bytes[output.with_guards()].fill(fill));
        self.call(&mut room, count, &outputs)?;

        let bytes = room.host.as_slice();
        let overran = outputs.iter().find(|output| output.is_overrun(bytes, fill)).map(|output| output.name);
        let other_block_len = other_block_len(bytes, &outputs, self.block_len, fill);
        let [codes, scales] = outputs.map(|output| &bytes[output.bytes]);
        read(Quantised { len: count, scales, codes, is_packed: self.is_packed, overran, other_block_len });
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
            let outputs =
                [0..1024, 1024 + GUARD..1024 + GUARD + 1024 / block_len].map(|bytes| Output { name: "", bytes });
            let mut room = vec![7; 3 * GUARD];
            room[..codes].fill(1);
            room[1024 + GUARD..][..scales].fill(1);
            other_block_len(&room, &outputs, block_len, 7)
        };
        assert_eq!([hint(32, 1024, 64), hint(16, 1024, 32)], [Some(16), Some(32)]);
        // These are two sound launchers, an overrun by one, and a launcher that stops half way.
        assert_eq!([hint(32, 1024, 32), hint(16, 1024, 64), hint(32, 1024, 33), hint(16, 512, 32)], [None; 4]);
    }
}
