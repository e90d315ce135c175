//! Copies on the GPU of arrays that the host has filled, for code whose signature is not simple.

use std::sync::Mutex;

use crate::Result;
use crate::backend::cuda::{DeviceBuffer, Gpu, Stream};
use crate::backend::locked;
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
}

impl DeviceRoom {
    /// Copies the arrays to the GPU, runs `call`, waits for the whole GPU, and copies them back.
    pub fn with_copies(
        &self,
        gpu: &'static Gpu,
        arguments: &mut Arguments,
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

        let mut copies = Copies { arguments, stream: gpu.stream()?, addresses };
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
        let copied = self.arguments.arrays.iter_mut().zip(&self.addresses).try_for_each(|(array, &address)| {
            let first_element = array.pointer().addr() as u64;
            let guarded = array.with_guards();
            let on_host = guarded.as_mut_ptr().expose_provenance() as u64;
            let [to, from] = order(on_host, address - (first_element - on_host));
            // SAFETY: the room holds the array and its guards, and both are borrowed until the wait below, which comes
            // even after a failure.
            unsafe { self.stream.copy(to, from, guarded.len()) }
        });
        copied.and(self.stream.wait())
    }
}
