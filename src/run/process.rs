//! The worker as a process: its socket, its deadline, and the group that ends with it.
//!
//! A subject may start processes, which inherit the run's output and the worker's socket. So the worker runs in a
//! process group, and all of that group is killed when the worker is let go. The group's leader is a guard, which
//! kills it too if the supervisor dies first.

use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::worker::{Role, send};

/// How often a silent worker is checked for life. Its socket stays open for as long as a child of it holds it.
const PULSE: Duration = Duration::from_millis(200);

/// This program, started in a [`Role`].
struct Helper {
    process: Child,
    socket: UnixStream,
}

impl Helper {
    /// A `group` of 0 makes it the leader of a new one.
    fn start(role: &Role, group: i32) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        // The link is to this very program, even if its file has been replaced since it started.
        let mut command = Command::new("/proc/self/exe");
        command.arg("worker").stdin(OwnedFd::from(theirs)).process_group(group);
        match role {
            // What a subject prints goes to standard error, and never among the results.
            Role::Worker { .. } => command.stdout(io::stderr()),
            Role::Guard => command.stdout(Stdio::null()).stderr(Stdio::null()),
        };
        let helper = Self { process: command.spawn()?, socket };
        drop(command);
        send(&helper.socket, role)?;
        Ok(helper)
    }

    fn end(&mut self) -> io::Result<ExitStatus> {
        self.process.kill().ok();
        self.process.wait()
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.end().ok();
    }
}

/// Reading it gives the worker's replies, and fails after the deadline.
pub struct WorkerProcess {
    worker: Helper,
    guard: Helper,
    pub deadline: Instant,
}

impl WorkerProcess {
    pub fn start(role: &Role) -> io::Result<Self> {
        let guard = Helper::start(&Role::Guard, 0)?;
        let worker = Helper::start(role, guard.process.id() as i32)?;
        Ok(Self { worker, guard, deadline: Instant::now() })
    }

    pub fn socket(&self) -> &UnixStream {
        &self.worker.socket
    }

    /// Kills the worker's group, and does not wait for it to end.
    pub fn kill(&self) {
        // The guard has not been waited for yet, so the group's number cannot have gone to another.
        kill_process_group(Pid::from_child(&self.guard.process), Signal::KILL).ok();
    }

    /// Ends the worker if it still runs, and tells how it ended.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
        self.worker.end()
    }
}

impl Read for WorkerProcess {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let left = self.deadline.saturating_duration_since(Instant::now());
            // A timeout of zero is an error, which is just what is wanted.
            self.worker.socket.set_read_timeout(Some(left.min(PULSE)))?;
            match self.worker.socket.read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock && self.worker.process.try_wait()?.is_none() => {}
                result => return result,
            }
        }
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        self.kill();
    }
}
