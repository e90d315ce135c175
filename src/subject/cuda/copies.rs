//! Copies on the GPU of arrays that the host has filled, for code that is shaped or whose signature is not simple.

use std::sync::Mutex;

use crate::Result;
use crate::backend::cuda::{DeviceBuffer, Gpu, Stream};
use crate::backend::locked;
use crate::gpu_judge::ResidentResult;
use crate::sweep::arrays::{ALIGNMENT, Arguments};

/// Spare memory around each copy, so that an overrun that goes on past the guards harms nothing else.
const SLACK_BYTES: usize = 1 << 20;

/// The memory of the copies, which grows with the calls. Its lock also keeps the subject to one thread at a time.
#[derive(Default)]
pub struct DeviceRoom(Mutex<Option<DeviceBuffer<u8>>>);

/// The arrays of one call, with their guards.
pub struct Copies<'a> {
    arguments: &'a mut Arguments,
    pub stream: Stream,
    /// The address of each array on the GPU. It is as far from an aligned address as the array on the host is.
    pub addresses: Vec<u64>,
    /// The bytes of the last array that are only on the GPU.
    resident_bytes: u64,
}

impl DeviceRoom {
    /// Copies the arrays to the GPU, runs `call`, waits for the whole GPU, and copies them back.
    ///
    /// If there is a `resident` result, that is the last array. The host has only its guards.
    pub fn with_copies(
        &self,
        gpu: &'static Gpu,
        arguments: &mut Arguments,
        resident: Option<&ResidentResult>,
        call: impl FnOnce(&mut Copies) -> Result<()>,
    ) -> Result<()> {
        let mut offsets = Vec::new();
        let mut bytes = SLACK_BYTES;
        for array in &mut arguments.arrays {
            offsets.push((bytes + array.pointer().addr() % ALIGNMENT) as u64);
            bytes += (array.with_guards().len() + SLACK_BYTES).next_multiple_of(ALIGNMENT);
        }
        let mut kept = locked(&self.0);
        let room = kept.take().filter(|room| room.elements() >= bytes);
        let room = kept.insert(room.map_or_else(|| gpu.device_buffer(bytes), Ok)?);
        let addresses = offsets.into_iter().map(|offset| room.address() + offset).collect();

        let mut copies = Copies { arguments, stream: gpu.stream()?, addresses, resident_bytes: 0 };
        if let Some(ResidentResult { buffer, bytes, fill }) = resident {
            copies.addresses.pop();
            copies.addresses.push(buffer.address() + bytes.start as u64);
            copies.resident_bytes = bytes.len() as u64;
            copies.stream.fill(buffer, bytes.end.div_ceil(size_of::<u32>()), *fill)?;
        }
        copies.upload()?;
        call(&mut copies).and(gpu.wait())?;
        copies.transfer(|on_host, on_gpu| [on_host, on_gpu])
    }
}

impl Copies<'_> {
    /// Gives the copies the contents of the arrays, and waits.
    pub fn upload(&mut self) -> Result<()> {
        self.transfer(|on_host, on_gpu| [on_gpu, on_host])
    }

    /// `order` gives the destination and then the source, of an array's address on the host and that on the GPU.
    fn transfer(&mut self, order: impl Fn(u64, u64) -> [u64; 2]) -> Result<()> {
        let Self { arguments, stream, addresses, resident_bytes } = self;
        let last = addresses.len() - 1;
        let copied =
            arguments.arrays.iter_mut().zip(&*addresses).enumerate().try_for_each(|(place, (array, &address))| {
                let first_element = array.pointer().addr() as u64;
                let guarded = array.with_guards();
                let on_host = guarded.as_mut_ptr().expose_provenance() as u64;
                let guard = first_element - on_host;
                let copy = |on_host: u64, on_gpu: u64, bytes: usize| {
                    let [to, from] = order(on_host, on_gpu);
                    // SAFETY: the GPU's memory holds the array and its guards, and both sides are borrowed until the wait
                    // below, which comes even after a failure.
                    unsafe { stream.copy(to, from, bytes) }
                };
                if place < last || *resident_bytes == 0 {
                    return copy(on_host, address - guard, guarded.len());
                }
                copy(on_host, address - guard, guard as usize)?;
                copy(first_element, address + *resident_bytes, guard as usize)
            });
        copied.and(self.stream.wait())
    }
}
