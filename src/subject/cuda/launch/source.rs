//! Gives a launcher's results to the engine and to the GPU's judge.

use std::ops::Range;

use super::arrays::{Job, MAX_CALLS, MAX_RUNS, Narrowing};
use super::runner::LaunchRunner;
use crate::Result;
use crate::gpu_judge::{Axes, Batch, Resident};
use crate::reference::Width;
use crate::reference::directed::TILE_INPUTS;
use crate::subject::cuda::source::{BLOCK_BYTES, Buffers, MAX_THREADS, Transfer};
use crate::sweep::arrays::{ArrayFunction, Called, Geometry, Huge, LaidOut, Overrun};
use crate::sweep::{Domain, Results, Slot, Source};

impl Resident for LaidOut<LaunchRunner> {
    /// The whole batch is one call.
    fn compute(&self, batch: &Batch) -> Result<Vec<u64>> {
        let Batch { stream, domain, tiles, .. } = *batch;
        let starts: Vec<u64> = tiles.iter().map(|&tile| domain.tile(tile).start).collect();
        let length = tiles.len() * TILE_INPUTS as usize;
        let spans = [domain.spans(tiles[0]), domain.spans(tiles[tiles.len() - 1])].concat();
        let inputs = spans[0].start..spans[spans.len() - 1].end;
        let job = Job {
            starts: &starts,
            run_length: TILE_INPUTS as usize,
            geometry: Geometry::contiguous(length),
            narrowing: batch.is_ranged.then(|| Narrowing { range: Axes::of(domain), stand_in: inputs.start }),
            cells: batch.out.address(),
            fill: batch.fill,
        };
        assert!(length * self.subject.function.width().bytes() <= batch.out.elements() * size_of::<u32>());
        // SAFETY: it has been checked that the results fit.
        let overruns = unsafe { self.subject.run(&job, "whole", stream)? };
        Ok(overruns[0].inputs(&inputs).collect())
    }
}

impl ArrayFunction for LaunchRunner {
    fn call(&self, inputs: &[u64], geometry: Geometry, layout: &str, fill: u32) -> Result<Vec<Called>> {
        let gpu = self.cuda.gpu()?;
        let stream = gpu.stream()?;
        let mut called = Called { results: Vec::with_capacity(inputs.len()), overruns: Vec::new() };
        for starts in inputs.chunks(geometry.length * (MAX_RUNS / geometry.length).clamp(1, MAX_CALLS)) {
            let cells = gpu.device_buffer::<u32>(starts.len())?;
            let job = Job { starts, run_length: 1, geometry, narrowing: None, cells: cells.address(), fill };
            // SAFETY: there is a cell of the widest kind for each input.
            called.overruns.extend(unsafe { self.run(&job, layout, &stream)? });
            let cells = stream.download(&cells)?;
            match self.function.width() {
                Width::U16 => {
                    let narrow: &[u16] = bytemuck::cast_slice(&cells);
                    called.results.extend(narrow[..starts.len()].iter().map(|&bits| u32::from(bits)));
                }
                Width::U32 => called.results.extend(cells),
            }
        }
        Ok(vec![called])
    }

    fn call_huge(&self, inputs: &[u64], huge: Huge, fill: u32) -> Result<Called> {
        Ok(Called { results: self.run_huge(inputs, huge, fill)?, overruns: vec![Overrun::default(); Huge::EXTREMES] })
    }
}

impl Source for LaunchRunner {
    fn code_hash(&self) -> String {
        self.launcher.code_hash()
    }

    fn block_len(&self) -> usize {
        BLOCK_BYTES / self.function.width().bytes()
    }

    fn threads(&self) -> usize {
        MAX_THREADS
    }

    /// The GPU can tell what is in range only if each operand has at most two runs.
    fn slot<'a>(&'a self, domain: &'a Domain) -> Result<Box<dyn Slot + 'a>> {
        let domain = domain.patterns().iter().all(|runs| runs.len() <= 2).then_some(domain);
        let transfer = Transfer::new(self.cuda)?;
        Ok(Box::new(LaunchSlot { runner: self, domain, transfer, held: None, overran: Vec::new() }))
    }
}

/// A range cuts a tile into many short runs, and a call for each would be slow. So a slot that knows its domain
/// computes the whole aligned block around what it is asked for, and keeps that for the next runs.
struct LaunchSlot<'a> {
    runner: &'a LaunchRunner,
    domain: Option<&'a Domain>,
    transfer: Transfer,
    held: Option<Held>,
    overran: Vec<u64>,
}

/// The call whose results a slot has.
#[derive(PartialEq)]
struct Held {
    inputs: Range<u64>,
    fill: u32,
}

impl LaunchSlot<'_> {
    /// The inputs of the call that answers the request.
    fn call_for(&self, asked: &Range<u64>) -> Range<u64> {
        let block_len = self.runner.block_len() as u64;
        let start = asked.start / block_len * block_len;
        if self.domain.is_some() && asked.end - start <= block_len { start..start + block_len } else { asked.clone() }
    }

    /// From the first to the last of a call's inputs that are in range.
    fn in_range(&self, asked: &Range<u64>, inputs: &Range<u64>) -> Range<u64> {
        let spans = self.domain.and_then(|domain| Some(domain.spans(domain.tile_of(asked.start)?)));
        let clipped = spans.into_iter().flatten().map(|span| span.start.max(inputs.start)..span.end.min(inputs.end));
        clipped.filter(|span| !span.is_empty()).reduce(|first, last| first.start..last.end).unwrap_or(asked.clone())
    }
}

impl Slot for LaunchSlot<'_> {
    fn start(&mut self, asked: &Range<u64>, fill: u32) -> Result<()> {
        let wanted = Held { inputs: self.call_for(asked), fill };
        if self.held.as_ref() == Some(&wanted) {
            return Ok(());
        }
        let length = (wanted.inputs.end - wanted.inputs.start) as usize;
        let bytes = length * self.runner.function.width().bytes();
        assert!(bytes <= BLOCK_BYTES);
        let in_range = self.in_range(asked, &wanted.inputs);
        let Buffers { device, host } = self.transfer.buffers();
        let job = Job {
            starts: &[wanted.inputs.start],
            run_length: length.next_power_of_two(),
            geometry: Geometry::contiguous(length),
            narrowing: self.domain.map(|domain| Narrowing { range: Axes::of(domain), stand_in: in_range.start }),
            cells: device.address(),
            fill,
        };
        // SAFETY: the results fit, as checked. The host buffer is read after a wait, and dropping a `Transfer` waits.
        let overruns = unsafe {
            let overruns = self.runner.run(&job, "whole", &self.transfer.stream)?;
            self.transfer.stream.copy(host.address(), device.address(), bytes)?;
            overruns
        };
        self.overran = overruns[0].inputs(&in_range).collect();
        self.held = Some(wanted);
        Ok(())
    }

    fn finish(&mut self, asked: &Range<u64>, _: u32) -> Result<Results<'_>> {
        self.transfer.stream.wait()?;
        let first = self.held.as_ref().expect("a slot is started before it is finished").inputs.start;
        let offset = |input: u64| (input - first) as usize * self.runner.function.width().bytes();
        let held: &[u8] = bytemuck::cast_slice(self.transfer.buffers().host.as_slice());
        Ok(Results { bytes: &held[offset(asked.start)..offset(asked.end)], overran: &self.overran })
    }
}
