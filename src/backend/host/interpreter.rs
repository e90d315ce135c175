//! A Python process that answers requests in order, a line of JSON each, and writes results to shared memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, OnceLock};

use memmap2::MmapRaw;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};
use serde::Deserialize;
use serde_json::{Value, json};

use super::caller::{self, Caller};
use crate::backend::locked;
use crate::{Error, Result};

pub const REGION_BYTES: usize = 13 << 20;
/// The shared memory has this many regions. Only those that are used take memory.
pub const REGIONS: usize = 128;

/// The runner's modules, which the user's environment need not have.
const MODULES: &[(&str, &str)] = &[
    ("_arrays", include_str!("../../python/ulpsweep/_arrays.py")),
    ("_judge_memory", include_str!("../../python/ulpsweep/_judge_memory.py")),
    ("_code", include_str!("../../python/ulpsweep/_code.py")),
    ("_loaded", include_str!("../../python/ulpsweep/_loaded.py")),
    ("_project", include_str!("../../python/ulpsweep/_project.py")),
    ("_dynamo", include_str!("../../python/ulpsweep/_dynamo.py")),
    ("_gradient", include_str!("../../python/ulpsweep/_gradient.py")),
    ("_subject", include_str!("../../python/ulpsweep/_subject.py")),
    ("_signature", include_str!("../../python/ulpsweep/_signature.py")),
    ("_numbering", include_str!("../../python/ulpsweep/_numbering.py")),
    ("_sweep", include_str!("../../python/ulpsweep/_sweep.py")),
    ("_grid", include_str!("../../python/ulpsweep/_grid.py")),
    ("_huge", include_str!("../../python/ulpsweep/_huge.py")),
    ("_blocks", include_str!("../../python/ulpsweep/_blocks.py")),
    ("_shaped", include_str!("../../python/ulpsweep/_shaped.py")),
    ("_runner", include_str!("../../python/ulpsweep/_runner.py")),
];
const BOOTSTRAP: &str = include_str!("bootstrap.py");

type Reply = Result<Value>;

/// The code that one interpreter is for.
#[derive(Clone, PartialEq)]
pub struct Home {
    /// A file or a top-level package.
    pub name: String,
    /// The folder of the project whose modules come before any others of their names.
    pub project: Option<PathBuf>,
}

pub struct Interpreter {
    pub(super) home: Home,
    requests: Mutex<Requests>,
    /// Why it answers no more.
    death: Arc<OnceLock<Error>>,
    memory: MmapRaw,
    free_regions: Mutex<Vec<usize>>,
    /// Whether it has computed results since it last told what it has loaded.
    has_run: AtomicBool,
    /// When this closes, even by a kill of the worker, the runner's guard ends it and all that it started.
    /// It is `None` if the [`Caller`] answers.
    _lifeline: Option<ChildStdin>,
}

/// One lock covers both fields, so that waiters queue in the order of their requests.
struct Requests {
    socket: UnixStream,
    waiters: Sender<Sender<Reply>>,
}

/// A line that the runner writes.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    /// What it begins to do, in case it does not survive that. An answer is still to come.
    Doing(String),
    Done(Value),
    Usage(String),
    Unavailable(String),
    Failed(String),
}

impl Interpreter {
    pub(super) fn start(home: &Home) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let file = shared_file()?;
        let descriptors = [theirs.as_fd(), file.as_fd()];
        let mut process = match Caller::of_this_process().filter(|caller| caller.homes.contains(&home.name)) {
            Some(caller) => caller.hand_over(&descriptors).map(|()| None)?,
            None => Some(start_runner(home, &descriptors)?),
        };
        let lifeline = process.as_mut().and_then(|process| process.stdin.take());

        let (waiters, queue) = channel();
        let death = Arc::new(OnceLock::new());
        let replies = socket.try_clone()?;
        let cause = death.clone();
        std::thread::Builder::new().spawn(move || relay(replies, queue, process, &cause))?;
        Ok(Self {
            home: home.clone(),
            requests: Mutex::new(Requests { socket, waiters }),
            death,
            memory: MmapRaw::map_raw(&file)?,
            free_regions: Mutex::new((0..REGIONS).rev().collect()),
            has_run: AtomicBool::new(false),
            _lifeline: lifeline,
        })
    }

    pub fn ask(&self, request: &Value) -> Pending {
        let (waiter, answer) = channel();
        let line = format!("{request}\n");
        let Requests { socket, waiters } = &mut *locked(&self.requests);
        waiters.send(waiter).ok();
        // If this fails, the process is dead, and the reply will tell how.
        socket.write_all(line.as_bytes()).ok();
        Pending(answer)
    }

    pub(super) fn is_alive(&self) -> bool {
        self.death.get().is_none()
    }

    /// Asks what it has loaded, if it has computed results since the last call.
    pub(super) fn newly_loaded(&self) -> Option<Result<PythonLoaded>> {
        let ask = || {
            let reply = self.ask(&json!({"loaded": true})).wait()?;
            Ok(serde_json::from_value(reply).map_err(io::Error::other)?)
        };
        self.has_run.swap(false, Relaxed).then(ask)
    }

    pub fn region(self: Arc<Self>) -> Result<SharedBuffer> {
        let index = locked(&self.free_regions).pop();
        let index = index.ok_or_else(|| Error::Unfinished("too many blocks are in flight to Python".into()))?;
        Ok(SharedBuffer { interpreter: self, index, pending: None })
    }
}

/// What an interpreter has loaded. `_loaded.py` writes it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PythonLoaded {
    /// The modules and data that it has not told of before.
    pub files: Vec<PythonFile>,
    /// The text of its `/proc/self/maps`.
    pub maps: String,
    /// A description of any code that has no file to hash.
    pub unknown: Option<String>,
}

#[derive(Deserialize)]
pub struct PythonFile {
    pub path: PathBuf,
    /// The file's change time when Python first used it, in nanoseconds.
    pub changed: i64,
}

/// A request that has been sent, and whose reply has not been read.
pub struct Pending(Receiver<Reply>);

impl Pending {
    pub fn wait(self) -> Reply {
        self.0.recv().map_err(io::Error::other)?
    }
}

/// A part of the shared memory, which only its holder has Python write.
pub struct SharedBuffer {
    interpreter: Arc<Interpreter>,
    index: usize,
    pending: Option<Pending>,
}

impl SharedBuffer {
    /// Sends a request whose results come here. The runner finds `inputs` at the start of the region.
    pub fn fill(&mut self, mut request: Value, inputs: &[u8]) -> Result<()> {
        self.wait()?;
        assert!(inputs.len() <= REGION_BYTES);
        // SAFETY: the region lies inside the mapping and has room. No request of this holder is pending, and the
        // last holder waited for its own.
        unsafe { self.start().copy_from_nonoverlapping(inputs.as_ptr(), inputs.len()) };
        request["region"] = json!([self.index * REGION_BYTES, REGION_BYTES]);
        self.interpreter.has_run.store(true, Relaxed);
        self.pending = Some(self.interpreter.ask(&request));
        Ok(())
    }

    /// The region, for inputs that are put there before a request.
    pub fn bytes(&mut self) -> Result<&mut [u8]> {
        self.wait()?;
        // SAFETY: the region lies inside the mapping. No request of this holder is pending, and none can be sent while
        // the region is borrowed.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.start(), REGION_BYTES) })
    }

    fn start(&self) -> *mut u8 {
        self.interpreter.memory.as_mut_ptr().wrapping_add(self.index * REGION_BYTES)
    }

    /// The answer to the last request, and the region.
    pub fn wait(&mut self) -> Result<(Value, &[u8])> {
        let answer = self.pending.take().map(Pending::wait).transpose()?.unwrap_or_default();
        // SAFETY: the region lies inside the mapping, which `self` keeps alive. The runner writes it only between
        // a request and its answer, and the next request needs `self` back.
        Ok((answer, unsafe { std::slice::from_raw_parts(self.start(), REGION_BYTES) }))
    }
}

impl Drop for SharedBuffer {
    /// A request that is still pending would write over the next holder's inputs.
    fn drop(&mut self) {
        self.wait().ok();
        locked(&self.interpreter.free_regions).push(self.index);
    }
}

/// Starts Python on the embedded runner, which inherits its socket and its shared memory.
fn start_runner(home: &Home, descriptors: &[BorrowedFd; 2]) -> Result<Child> {
    let inherited = descriptors.map(|descriptor| descriptor.as_raw_fd());
    let program = program();
    let mut command = Command::new(&program);
    command.args(["-u", "-c", BOOTSTRAP, &home.name]).arg(home.project.clone().unwrap_or_default());
    command.args(inherited.map(|descriptor| descriptor.to_string()));
    command.stdin(Stdio::piped()).process_group(0).env_remove(caller::VARIABLE);
    if std::env::var_os("XLA_PYTHON_CLIENT_PREALLOCATE").is_none() {
        command.env("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
    }
    let keep_open = move || -> io::Result<()> {
        for descriptor in inherited {
            // SAFETY: the descriptors are borrowed until this function returns, which is after the fork.
            fcntl_setfd(unsafe { BorrowedFd::borrow_raw(descriptor) }, FdFlags::empty())?;
        }
        Ok(())
    };
    // SAFETY: `fcntl` may be called between fork and exec, and the closure neither allocates nor locks.
    unsafe { command.pre_exec(keep_open) };
    let mut process = command.spawn().map_err(|cause| {
        Error::Unavailable(format!("cannot start {}: {cause}; ULPSWEEP_PYTHON names another", program.display()))
    })?;
    let input = process.stdin.as_mut().expect("standard input is piped");
    // If this fails, the process is dead, and reading will tell how.
    input.write_all(format!("{}\n", json!(MODULES)).as_bytes()).ok();
    Ok(process)
}

/// Waits for the runner's process, and tells how it ended.
fn ending(process: &mut Option<Child>) -> String {
    let Some(process) = process else { return "in the process that called `verify`".into() };
    process.wait().map_or_else(|cause| cause.to_string(), |status| status.to_string())
}

/// Gives each waiter its answer, until the interpreter is dropped.
fn relay(socket: UnixStream, queue: Receiver<Sender<Reply>>, mut process: Option<Child>, death: &OnceLock<Error>) {
    let mut lines = BufReader::new(socket).lines().map_while(io::Result::ok);
    for waiter in queue {
        let mut doing = String::new();
        let mut last_words = String::new();
        let answer = loop {
            let Some(line) = lines.next() else {
                let cause = death.get_or_init(|| {
                    let status = ending(&mut process);
                    Error::Unfinished(format!("Python ended ({status}) {doing}{last_words}").trim_end().into())
                });
                break Err(cause.clone());
            };
            match serde_json::from_str(&line) {
                Ok(Line::Doing(what)) => doing = what,
                Ok(Line::Done(value)) => break Ok(value),
                Ok(Line::Usage(cause)) => break Err(Error::Usage(cause)),
                Ok(Line::Unavailable(cause)) => break Err(Error::Unavailable(cause)),
                Ok(Line::Failed(cause)) => break Err(Error::Unfinished(cause)),
                // Python's fault handler writes a traceback here. The runner's own frames would tell the user nothing.
                Err(_) if line.contains("File \"") && !line.contains("File \"<") => last_words += &format!("\n{line}"),
                Err(_) => {}
            }
        };
        waiter.send(answer).ok();
    }
    ending(&mut process);
}

fn shared_file() -> io::Result<File> {
    let file = File::from(memfd_create("ulpsweep", MemfdFlags::CLOEXEC)?);
    file.set_len((REGIONS * REGION_BYTES) as u64)?;
    Ok(file)
}

/// `ULPSWEEP_PYTHON`, or the interpreter that pip installed this program for, or the one on the path.
fn program() -> PathBuf {
    let installed_for = || {
        let program = std::env::current_exe().ok()?;
        let prefix = glob::Pattern::escape(program.parent().and_then(Path::parent)?.to_str()?);
        glob::glob(&format!("{prefix}/lib/python3*/site-packages/ulpsweep")).ok()?.next()?.ok()?;
        Some(program.with_file_name("python3")).filter(|python| python.exists())
    };
    let named = std::env::var_os("ULPSWEEP_PYTHON").filter(|name| !name.is_empty());
    named.map(PathBuf::from).or_else(installed_for).unwrap_or("python3".into())
}
