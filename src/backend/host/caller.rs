//! The Python process that has started this program through `ulpsweep.verify`, and that runs some subjects itself.
//!
//! Its side is `src/python/ulpsweep/_caller.py`.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, RawFd};

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde::Deserialize;

/// The environment variable that holds a [`Caller`] as JSON.
pub(super) const VARIABLE: &str = "ULPSWEEP_CALLER";

#[derive(Deserialize)]
pub struct Caller {
    /// A socket of the caller's, which this process has inherited.
    socket: RawFd,
    /// The names of the homes whose subjects it runs.
    pub(super) homes: Vec<String>,
    /// What an earlier run of the caller recorded of the same GPU. Opening it again takes longer than a small sweep.
    pub known_gpu: Option<KnownGpu>,
}

#[derive(Deserialize)]
pub struct KnownGpu {
    pub gpu: String,
    pub gpu_arch: String,
    pub driver: String,
}

impl Caller {
    pub fn of_this_process() -> Option<Self> {
        serde_json::from_str(&std::env::var(VARIABLE).ok()?).ok()
    }

    /// Gives the caller an interpreter's socket and shared memory, so that it answers in that interpreter's place.
    pub(super) fn hand_over(&self, descriptors: &[BorrowedFd; 2]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(descriptors));
        // SAFETY: the caller has left this descriptor open in the program, and nothing in the program closes it.
        let socket = unsafe { BorrowedFd::borrow_raw(self.socket) };
        sendmsg(socket, &[IoSlice::new(b"\0")], &mut attached, SendFlags::NOSIGNAL)?;
        Ok(())
    }
}
