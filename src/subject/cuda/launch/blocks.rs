//! Hands whole blocks to a launcher.
//!
//! The arrays of a call lie in one piece of memory, which is made on the host and copied to the GPU. So each thread
//! builds and judges its own blocks, and only the launcher's calls take turns.

use std::sync::Mutex;

use super::launcher::{Array, Launcher, names};
use super::stream_check::{Watched, check_stream};
use crate::backend::cuda::{Cuda, DeviceBuffer, HostBuffer, Stream};
use crate::backend::locked;
use crate::subject::Opening;
use crate::subject::blocks::{
    BLOCK_LENS, BlockFunction, BlockResults, BlockSubject, Blocks, MAX_CALL_ELEMENTS, Output, StrayWrite, bytes_of,
};
use crate::sweep::arrays::{Guards, Overrun};
use crate::{Error, Result};

/// The guard on each side of an array, in bytes. Each array starts at a multiple of it.
const GUARD: usize = 1 << 16;
/// A statement that has this name in place of the elements' output writes two results to a byte.
const PACKED: &str = "packed";
/// The macro that tells the user's code how many elements a block has.
const BLOCK_LEN_MACRO: &str = "ULPSWEEP_BLOCK_LEN";

pub struct LaunchBlocks {
    cuda: &'static Cuda,
    /// The lock keeps it to one thread at a time.
    launcher: Mutex<Launcher>,
    function: BlockFunction,
    is_packed: bool,
    spare_mirrors: Mutex<Vec<Mirror>>,
    /// Whether its use of the stream is still to be checked. The thread that checks it keeps the others off the GPU.
    is_unchecked: Mutex<bool>,
}

/// One of the launcher's arrays.
struct CallArray {
    name: &'static str,
    guards: Guards<u8, GUARD>,
    /// What it holds before the call, if it is an output.
    fill: u8,
}

/// The arrays of one call. An output that the function lacks is empty, and the launcher does not get it.
struct CallArrays {
    input: CallArray,
    per_element: CallArray,
    per_block: CallArray,
    /// The size of the memory that they lie in, which is the same for every call.
    bytes: usize,
}

/// The same bytes on the host and on the GPU.
struct Mirror {
    host: HostBuffer<u8>,
    device: DeviceBuffer<u8>,
}

impl Mirror {
    /// Makes the elements, fills the outputs and all guards, and copies them to the GPU.
    fn upload(&mut self, stream: &Stream, blocks: &Blocks, arrays: &CallArrays) -> Result<()> {
        let memory = self.host.as_mut_slice();
        blocks.expand(bytemuck::cast_slice_mut(&mut memory[arrays.input.guards.array.clone()]));
        arrays.outputs().for_each(|output| memory[output.guards.array.clone()].fill(output.fill));
        arrays.all().for_each(|array| array.guards.set(memory));
        self.copy(stream, self.device.address(), self.host.address(), arrays)
    }

    fn download(&mut self, stream: &Stream, arrays: &CallArrays) -> Result<()> {
        self.copy(stream, self.host.address(), self.device.address(), arrays)
    }

    /// `to` and `from` are the addresses of its two buffers.
    fn copy(&mut self, stream: &Stream, to: u64, from: u64, arrays: &CallArrays) -> Result<()> {
        let copy = |array: &CallArray| {
            let span = array.guards.span();
            // SAFETY: the bytes lie in both buffers. Those are borrowed until the wait, which comes even if a copy fails.
            unsafe { stream.copy(to + span.start as u64, from + span.start as u64, span.len()) }
        };
        arrays.all().try_for_each(copy).and(stream.wait())
    }

    /// Where an array lies on the GPU.
    fn addresses(&self, CallArray { guards, .. }: &CallArray) -> std::ops::Range<u64> {
        self.device.address() + guards.array.start as u64..self.device.address() + guards.array.end as u64
    }
}

impl CallArray {
    /// `offset` counts from its start, and may reach into the guard after it.
    fn is_written(&self, memory: &[u8], offset: usize) -> bool {
        let in_guard = offset.checked_sub(self.guards.array.len());
        memory[self.guards.array.start + offset] != in_guard.map_or(self.fill, |at| self.guards.element(at))
    }

    /// How many of its first `count` bytes there are up to the last that was written.
    fn written(&self, memory: &[u8], count: usize) -> usize {
        (0..count).rfind(|&offset| self.is_written(memory, offset)).map_or(0, |last| last + 1)
    }
}

impl CallArrays {
    /// Lays out the arrays for a call. Each has room for the longest call of a launcher that does not pack its results
    /// and has the shortest blocks, so that those mistakes spoil only a guard.
    fn new(function: &BlockFunction, is_packed: bool, blocks: &Blocks) -> Self {
        let BlockFunction { block_len, per_block, per_element, .. } = *function;
        let most_blocks = MAX_CALL_ELEMENTS / BLOCK_LENS.start();
        let mut end = 0;
        let mut place = |name, bytes: usize, room: usize, fill| {
            let start = end + GUARD;
            end = (start + room + GUARD).next_multiple_of(GUARD);
            // This fill changes from call to call, so no stray byte can always hide in a guard.
            CallArray { name, guards: Guards { array: start..start + bytes, fill: blocks.per_element_fill }, fill }
        };
        let count = blocks.count();
        let input = place("a", count * size_of::<u16>(), MAX_CALL_ELEMENTS * size_of::<u16>(), 0);
        let mut output = |output: Option<Output>, results, most, fill| {
            place(output.map_or("", |own| own.array), bytes_of(output, results), bytes_of(output, most), fill)
        };
        let stored = if is_packed { count / 2 } else { count };
        let per_element = output(per_element, stored, MAX_CALL_ELEMENTS, blocks.per_element_fill);
        let per_block = output(per_block, count / block_len, most_blocks, blocks.per_block_fill);
        Self { input, per_element, per_block, bytes: end }
    }

    fn outputs(&self) -> impl Iterator<Item = &CallArray> {
        [&self.per_element, &self.per_block].into_iter().filter(|output| !output.guards.array.is_empty())
    }

    /// They come in the order that the launcher takes them in.
    fn all(&self) -> impl Iterator<Item = &CallArray> {
        [&self.input, &self.per_element, &self.per_block].into_iter().filter(|array| !array.guards.array.is_empty())
    }

    fn stray_write(&self, memory: &[u8], blocks: &Blocks) -> Option<StrayWrite> {
        let mut arrays = self.outputs().chain([&self.input]);
        let overrun = arrays.find(|array| array.guards.overrun(memory) != Overrun::default());
        let elements = bytemuck::cast_slice(&memory[self.input.guards.array.clone()]);
        let outside = overrun.map(|array| StrayWrite::Outside(array.name));
        outside.or_else(|| (!blocks.is_intact(elements)).then_some(StrayWrite::Input))
    }

    /// Whether the launcher wrote the elements' results, and just the results that blocks of the `other` length have.
    fn fit_other_length(&self, memory: &[u8], block_len: usize, other: usize) -> bool {
        let Self { per_element, per_block, .. } = self;
        let [element_bytes, block_bytes] = [per_element, per_block].map(|output| output.guards.array.len());
        let visible = if other > block_len { block_bytes } else { block_bytes + GUARD };
        let of_other = (block_bytes * block_len / other).min(visible);
        // For a sound launcher, one of the first two tests fails at once.
        per_block.is_written(memory, of_other - 1)
            && per_block.written(memory, visible).abs_diff(of_other) <= 1
            && per_element.written(memory, element_bytes) > element_bytes * 3 / 4
    }
}

impl LaunchBlocks {
    pub fn open(opening: Opening<&BlockFunction>) -> Result<Self> {
        let mut function = opening.function.clone();
        let packed = function.per_element.as_mut().filter(|_| names(opening.argument, PACKED));
        let is_packed = packed.is_some();
        if let Some(Output { plural, array, format }) = packed {
            if format.bits != 4 {
                let remedy = format!("write {plural} of {} to `{array}`", format.name);
                return Err(Error::Usage(format!("`{PACKED}` is for fp4; {remedy}")));
            }
            *array = PACKED;
        }
        let of_output = |Output { array, format, .. }| Array {
            name: array,
            element_type: if format.bits <= 8 && format.is_float() { "uint8_t" } else { format.names.c_type },
        };
        let mut arrays = vec![Array { name: "a", element_type: function.format.names.c_type }];
        arrays.extend(function.per_element.into_iter().chain(function.per_block).map(of_output));
        let mut options = opening.options.clone();
        options.compiler.macros.push(format!("{BLOCK_LEN_MACRO}={}", function.block_len));
        let launcher = Launcher::build(Opening { options: &options, ..opening }, function.signature(), &arrays)?;
        Ok(Self {
            cuda: &opening.backend.cuda,
            is_unchecked: Mutex::new(launcher.takes_stream),
            launcher: Mutex::new(launcher),
            function,
            is_packed,
            spare_mirrors: Mutex::default(),
        })
    }

    fn mirror(&self, bytes: usize) -> Result<Mirror> {
        if let Some(spare) = locked(&self.spare_mirrors).pop() {
            return Ok(spare);
        }
        let gpu = self.cuda.gpu()?;
        Ok(Mirror { host: gpu.pinned_buffer(bytes)?, device: gpu.device_buffer(bytes)? })
    }
}

impl BlockSubject for LaunchBlocks {
    fn code_hash(&self) -> String {
        locked(&self.launcher).code_hash()
    }

    fn call(&self, blocks: &Blocks, read: &mut dyn FnMut(BlockResults)) -> Result<()> {
        let count = blocks.count();
        assert!(count <= MAX_CALL_ELEMENTS);
        let arrays = CallArrays::new(&self.function, self.is_packed, blocks);
        let unchecked = Some(locked(&self.is_unchecked)).filter(|is_unchecked| **is_unchecked);
        let mut mirror = self.mirror(arrays.bytes)?;
        let addresses: Vec<u64> = arrays.all().map(|array| mirror.addresses(array).start).collect();
        let gpu = self.cuda.gpu()?;
        let stream = gpu.stream()?;

        mirror.upload(&stream, blocks, &arrays)?;
        let launcher = locked(&self.launcher);
        // SAFETY: each array has room for this many elements, and the GPU is waited for whether or not the call fails.
        let called = unsafe { launcher.call(&addresses, count, &stream) }.and(gpu.wait());
        drop(launcher);
        called.map_err(|error| Error::Unfinished(format!("with n = {count}: {error}")))?;
        mirror.download(&stream, &arrays)?;

        let memory = mirror.host.as_slice();
        let fits = |&other: &usize| arrays.fit_other_length(memory, self.function.block_len, other);
        read(BlockResults {
            len: count,
            per_block: &memory[arrays.per_block.guards.array.clone()],
            per_element: &memory[arrays.per_element.guards.array.clone()],
            is_packed: self.is_packed,
            stray_write: arrays.stray_write(memory, blocks),
            other_block_len: self.function.mistaken.map(|own| own.block_len).filter(fits),
        });

        if let Some(mut is_unchecked) = unchecked {
            mirror.upload(&stream, blocks, &arrays)?;
            let watch = |output: &CallArray| Watched { name: output.name, addresses: mirror.addresses(output) };
            let watched: Vec<Watched> = arrays.outputs().map(watch).collect();
            let launcher = locked(&self.launcher);
            // SAFETY: each array has room for this many elements, and the mirror is kept until the check has returned.
            unsafe { check_stream(gpu, &stream, &watched, || launcher.call(&addresses, count, &stream))? };
            *is_unchecked = false;
        }
        locked(&self.spare_mirrors).push(mirror);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::{F16, row};
    use crate::subject::blocks::MistakenLength;

    #[test]
    fn a_launcher_that_does_not_pack_or_has_shorter_blocks_stays_in_its_room() {
        let output = Some(Output { plural: "", array: "", format: row("e2m1") });
        let mistaken = Some(MistakenLength { block_len: 16, hint: "" });
        let function = BlockFunction {
            name: "".into(),
            format: F16,
            block_len: 32,
            per_block: output,
            per_element: output,
            mistaken,
        };
        let CallArrays { per_element, per_block, bytes, .. } = CallArrays::new(&function, true, &Blocks::default());
        assert!(per_element.guards.array.start + MAX_CALL_ELEMENTS <= per_block.guards.span().start);
        assert!(per_block.guards.array.start + MAX_CALL_ELEMENTS / 16 <= bytes);
    }

    #[test]
    fn the_written_results_tell_of_another_block_length() {
        let fits = |block_len: usize, of_elements: usize, of_blocks: usize| {
            let array =
                |start, len| CallArray { name: "", guards: Guards { array: start..start + len, fill: 7 }, fill: 7 };
            let per_block = array(4 * GUARD, 1024 / block_len);
            let arrays =
                CallArrays { input: array(GUARD, 0), per_element: array(GUARD, 1024), per_block, bytes: 6 * GUARD };
            let mut memory = vec![7; arrays.bytes];
            arrays.all().for_each(|array| array.guards.set(&mut memory));
            memory[GUARD..][..of_elements].fill(1);
            memory[4 * GUARD..][..of_blocks].fill(1);
            arrays.fit_other_length(&memory, block_len, 48 - block_len)
        };
        assert_eq!([fits(32, 1024, 64), fits(16, 1024, 32)], [true; 2]);
        // These are two sound launchers, an overrun by one, and a launcher that stops half way.
        assert_eq!([fits(32, 1024, 32), fits(16, 1024, 64), fits(32, 1024, 33), fits(16, 512, 32)], [false; 4]);
    }
}
