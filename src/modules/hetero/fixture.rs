//! An object's memory, and the threads and kernels that make steps on it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytemuck::{Pod, Zeroable};

use super::code::{Code, entry_name};
use super::memory::Memory;
use super::script::{Flow, MAX_RANKS, MAX_STEPS, Step};
use super::sides::Side;
use crate::backend::Backend;
use crate::backend::cuda::{Cuda, Gpu, Grid, HostBuffer, Kernel, Stream};
use crate::{Error, Result};

/// How long a kernel lets its steps take. A step takes milliseconds.
pub const DEVICE_LIMIT: Duration = Duration::from_secs(10);
/// How long a wait is left alone, to give it the chance to return early.
const HOLD: Duration = Duration::from_millis(2);
const POLL: Duration = Duration::from_micros(20);

const OBJECT_BYTES: usize = 128;
/// Constants for the C++ side, which asserts that its structs have these sizes.
pub const SIZES: [(&str, usize); 4] = [
    ("OBJECT_BYTES", OBJECT_BYTES),
    ("STAGE_BYTES", size_of::<Stage>()),
    ("CALL_BYTES", size_of::<Call>()),
    ("TASK_BYTES", size_of::<Task>()),
];
/// What the object's bytes hold before its constructor runs.
const POISON: u8 = 0xa5;

/// This and the next four are the structs of `step.h` and `device.cuh`.
#[repr(C, align(64))]
struct Stage {
    words: [u64; 8],
    marks: [u32; MAX_RANKS],
    object: [u8; OBJECT_BYTES],
}

#[derive(Default)]
#[repr(C)]
struct Call {
    words: [AtomicU64; 7],
    threads: AtomicU64,
}

#[derive(Default)]
#[repr(C)]
struct Lane {
    entered: AtomicU64,
    result: AtomicU64,
    done: AtomicU64,
}

#[derive(Default)]
#[repr(C)]
struct Task {
    call: Call,
    go: AtomicU64,
    gave_up: AtomicU64,
    lanes: [Lane; MAX_RANKS],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Params {
    tasks: u64,
    limit_ns: u64,
}

/// What one step did.
pub struct StepResults {
    pub results: Vec<u64>,
    /// How many of its threads had returned before the round's last step began.
    pub early: u64,
}

/// Every thread that touches its memory holds it, so a stuck thread keeps that memory allocated.
/// Nothing is allocated, loaded or freed between steps: each of those can wait for a running kernel.
pub struct Fixture {
    stage: StageMemory,
    on_host: unsafe extern "C" fn(&Call, u32) -> u64,
    host_tasks: [Task; MAX_STEPS],
    device: Option<Device>,
}

/// The memory of a [`Stage`].
struct StageMemory {
    address: u64,
    /// Dropping this frees the memory. A `__managed__` variable has no owner: the fixture's kernel keeps it loaded.
    _owner: Option<Box<dyn Send + Sync>>,
}

impl StageMemory {
    fn new(cuda: &'static Cuda, code: &Code, memory: Memory) -> Result<Self> {
        let owning = |buffer: HostBuffer<u8>| Self { address: buffer.address(), _owner: Some(Box::new(buffer)) };
        Ok(match memory {
            Memory::Heap => {
                let mut map = memmap2::MmapMut::map_anon(size_of::<Stage>())?;
                Self { address: map.as_mut_ptr() as u64, _owner: Some(Box::new(map)) }
            }
            Memory::Pinned => owning(cuda.gpu()?.pinned_buffer(size_of::<Stage>())?),
            Memory::Managed => owning(cuda.gpu()?.managed_buffer(size_of::<Stage>())?),
            Memory::Variable => {
                Self { address: code.device.program(cuda)?.address_of("hetero_variable")?, _owner: None }
            }
        })
    }
}

/// What a fixture needs to make steps on the GPU.
struct Device {
    gpu: &'static Gpu,
    kernel: Kernel,
    tasks: HostBuffer<u8>,
}

impl Device {
    fn tasks(&self) -> &[Task; MAX_STEPS] {
        // SAFETY: the buffer has this size and is page-aligned, and all of a task is atomic words.
        unsafe { &*(self.tasks.address() as *const _) }
    }

    /// Makes the first `count` tasks, and waits.
    fn launch(&self, stream: &Stream, count: usize) -> Result<()> {
        let params = Params { tasks: self.tasks.address(), limit_ns: DEVICE_LIMIT.as_nanos() as u64 };
        // SAFETY: `Params` is the kernel's. The fixture, which owns the tasks and the stage, outlives the wait.
        unsafe { stream.launch(&self.kernel, Grid { blocks: count as u32, threads: 64 }, &params)? };
        stream.wait().map_err(|error| match self.tasks().iter().any(|task| task.gave_up.load(Acquire) != 0) {
            true => Error::Unfinished(format!("the limit of {} s ran out", DEVICE_LIMIT.as_secs())),
            false => error,
        })
    }
}

impl Task {
    fn lanes(&self) -> &[Lane] {
        &self.lanes[..self.call.threads.load(Acquire) as usize]
    }

    fn count(&self, word: fn(&Lane) -> &AtomicU64) -> usize {
        self.lanes().iter().filter(|lane| word(lane).load(Acquire) != 0).count()
    }
}

impl Fixture {
    pub fn new(backend: &'static Backend, code: &Code, object: &str, memory: Memory) -> Result<Arc<Self>> {
        let cuda = &backend.cuda;
        let entry = entry_name(object);
        let address = code.library(backend)?.symbol(&entry)?;
        // SAFETY: this is the signature that `host.h` gives it, and the library is never unloaded.
        let on_host = unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(&Call, u32) -> u64>(address) };
        let stage = StageMemory::new(cuda, code, memory)?;
        let device = || -> Result<Device> {
            let gpu = cuda.gpu()?;
            let kernel = code.device.program(cuda)?.kernel(&entry)?;
            Ok(Device { gpu, kernel, tasks: gpu.pinned_buffer(size_of::<[Task; MAX_STEPS]>())? })
        };
        let device = (memory != Memory::Heap).then(device).transpose()?;
        Ok(Arc::new(Self { stage, on_host, host_tasks: Default::default(), device }))
    }

    /// Makes a stream for the thread that calls [`Fixture::perform`].
    pub fn stream(&self) -> Result<Option<Stream>> {
        self.device.as_ref().map(|device| device.gpu.stream()).transpose()
    }

    /// Wipes out the last object.
    pub fn reset(&self) {
        let fresh = Stage { words: [0; 8], marks: [0; MAX_RANKS], object: [POISON; OBJECT_BYTES] };
        // SAFETY: the stage has this layout, and no step is under way between calls of `perform`.
        unsafe { (self.stage.address as *mut Stage).write(fresh) }
    }

    /// How many bytes after the first `footprint` have been written since the reset.
    pub fn bytes_overrun(&self, footprint: u64) -> u64 {
        // SAFETY: the stage has this layout, and no step is under way between calls of `perform`.
        let stage = unsafe { (self.stage.address as *const Stage).read() };
        stage.object.iter().skip(footprint as usize).filter(|&&byte| byte != POISON).count() as u64
    }

    /// Makes the steps up to a fence. It never returns if one hangs on the host, so the caller must be watched.
    /// After an error, steps may still be under way, and the fixture must not be used again.
    pub fn perform(
        self: &Arc<Self>,
        stream: Option<&Stream>,
        steps: &[Step],
        sides: &[Side],
    ) -> Result<Vec<StepResults>> {
        let tasks = self.post(steps, sides);
        let mut early = vec![0; steps.len()];
        match (steps, sides, self.device.as_ref().zip(stream)) {
            ([Step { threads: 1, .. }], [Side::Host], _) => self.work(0, 0),
            ([_], [Side::Device], Some((device, stream))) => {
                tasks[0].go.store(1, Release);
                device.launch(stream, 1)?;
            }
            _ => {
                let performed = self.perform_together(steps, sides, &tasks);
                early = performed.map_err(|error| naming_the_stuck(&error, steps, sides, &tasks))?;
            }
        }
        let results = |task: &Task| task.lanes().iter().map(|lane| lane.result.load(Acquire)).collect();
        Ok(tasks.into_iter().zip(early).map(|(task, early)| StepResults { results: results(task), early }).collect())
    }

    /// Fills in a task for each step. The device's are the first of its array, in order.
    fn post(&self, steps: &[Step], sides: &[Side]) -> Vec<&Task> {
        let mut on_device = self.device.iter().flat_map(Device::tasks);
        let mut rank = 0;
        let ranks = steps.iter().map(|step| step.threads as u64).sum();
        let post = |(at, (step, side)): (usize, (&Step, &Side))| {
            let task = match side {
                Side::Host => &self.host_tasks[at],
                Side::Device => on_device.next().expect("only a fixture with a device is given steps for it"),
            };
            let [a, b] = step.arguments;
            let call = [self.stage.address, step.verb as u64, a, b, step.message, rank, ranks];
            task.call.words.iter().zip(call).for_each(|(word, value)| word.store(value, Release));
            task.call.threads.store(step.threads as u64, Release);
            task.go.store(0, Release);
            for lane in task.lanes() {
                lane.entered.store(0, Release);
                lane.done.store(0, Release);
                // A step that is never made must not pass on the last one's answer.
                lane.result.store(!step.want, Release);
            }
            rank += step.threads as u64;
            task
        };
        steps.iter().zip(sides).enumerate().map(post).collect()
    }

    /// One host thread's part of a step.
    fn work(&self, step: usize, thread: usize) {
        let task = &self.host_tasks[step];
        let lane = &task.lanes[thread];
        lane.entered.store(1, Release);
        // SAFETY: the call's stage is alive. The rest is the code under test, in a worker process that may crash.
        lane.result.store(unsafe { (self.on_host)(&task.call, thread as u32) }, Release);
        lane.done.store(1, Release);
    }

    /// Gives [`StepResults::early`] for each step.
    fn perform_together(self: &Arc<Self>, steps: &[Step], sides: &[Side], tasks: &[&Task]) -> Result<Vec<u64>> {
        let fixture = self.clone();
        let blocks = sides.iter().filter(|&&side| side == Side::Device).count();
        // The launch gets a thread of its own, since under CUDA_LAUNCH_BLOCKING or a profiler a launch waits for its kernel.
        let launch = move || fixture.device.iter().try_for_each(|device| device.launch(&device.gpu.stream()?, blocks));
        let mut kernel = (blocks > 0).then(|| thread::Builder::new().spawn(launch)).transpose()?;
        let mut until_all = |task: &Task, word: fn(&Lane) -> &AtomicU64| -> Result<()> {
            while task.count(word) < task.lanes().len() {
                kernel.take_if(|kernel| kernel.is_finished()).map_or(Ok(()), join)?;
                thread::sleep(POLL);
            }
            Ok(())
        };

        let mut early = Vec::new();
        for (at, (step, task)) in steps.iter().zip(tasks).enumerate() {
            if at + 1 == steps.len() {
                if steps.iter().any(|step| step.flow == Flow::Blocks) {
                    thread::sleep(HOLD);
                }
                early = tasks.iter().map(|task| task.count(|lane| &lane.done) as u64).collect();
            }
            task.go.store(1, Release);
            for thread in (0..step.threads).filter(|_| sides[at] == Side::Host) {
                let fixture = self.clone();
                thread::Builder::new().spawn(move || fixture.work(at, thread))?;
            }
            until_all(task, if step.flow == Flow::Ends { |lane| &lane.done } else { |lane| &lane.entered })?;
        }
        tasks.iter().try_for_each(|task| until_all(task, |lane| &lane.done))?;
        kernel.map_or(Ok(()), join).map(|()| early)
    }
}

/// A kernel also runs out of time if it waits behind a step that is stuck on the host.
fn naming_the_stuck(error: &Error, steps: &[Step], sides: &[Side], tasks: &[&Task]) -> Error {
    let under_way = |&at: &usize| tasks[at].count(|lane| &lane.entered) > tasks[at].count(|lane| &lane.done);
    let stuck: Vec<_> =
        (0..steps.len()).filter(under_way).map(|at| format!("{} on the {}", steps[at], sides[at])).collect();
    let stuck = if stuck.is_empty() { "no step".into() } else { stuck.join(" and ") };
    Error::Unfinished(format!("{error}, with {stuck} under way"))
}

fn join(kernel: JoinHandle<Result<()>>) -> Result<()> {
    kernel.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use super::super::script::{Verb, call};
    use super::*;

    #[test]
    fn a_device_that_waits_behind_a_stuck_host_step_is_not_blamed() {
        let tasks = <[Task; 2]>::default();
        tasks.iter().for_each(|task| task.call.threads.store(1, Release));
        tasks[0].lanes[0].entered.store(1, Release);
        let steps = [call(Verb::Arrive, []), call(Verb::Wait, [])];
        let late = Error::Unfinished("late".into());
        let error = naming_the_stuck(&late, &steps, &[Side::Host, Side::Device], &tasks.each_ref());
        assert_eq!(error.to_string(), "late, with arrive on the host under way");
    }
}
