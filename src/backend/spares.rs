//! Buffers that are slow to make, and that one sweep hands on to the next.

use std::any::Any;
use std::sync::Mutex;

use super::locked;
use crate::Result;

/// It holds buffers of any type, and each user finds its own by their type.
#[derive(Default)]
pub struct Spares {
    kept: Mutex<Vec<Box<dyn Any + Send>>>,
    /// Held while spares are made ahead of time, so that only one thread makes them.
    reserving: Mutex<()>,
}

impl Spares {
    pub fn take<T: Any>(&self) -> Option<T> {
        let mut kept = locked(&self.kept);
        let position = kept.iter().rposition(|spare| spare.is::<T>())?;
        kept.swap_remove(position).downcast().ok().map(|spare| *spare)
    }

    pub fn give<T: Any + Send>(&self, spare: T) {
        locked(&self.kept).push(Box::new(spare));
    }

    /// Makes spares until there are `count` of them, unless another thread is doing that.
    pub fn reserve<T: Any + Send>(&self, count: usize, make: impl Fn() -> Result<T>) -> Result<()> {
        let Ok(_reserving) = self.reserving.try_lock() else { return Ok(()) };
        let present = locked(&self.kept).iter().filter(|spare| spare.is::<T>()).count();
        (present..count).try_for_each(|_| make().map(|spare| self.give(spare)))
    }
}
