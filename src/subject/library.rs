//! A C function on raw bits, from a shared library. `docs/subjects.md` has the signatures.

use std::mem::transmute;

use crate::Result;
use crate::ops::Function;
use crate::shared_library::SharedLibrary;
use crate::sweep::{Direct, Slot, Source};

/// It divides a row, so `a` is the same throughout a block.
const BLOCK_LEN: usize = 1 << 14;

pub struct Library {
    function: Function,
    library: SharedLibrary,
    address: usize,
    batch: bool,
}

impl Library {
    pub fn new(library: SharedLibrary, symbol: &str, batch: bool, function: Function) -> Result<Self> {
        Ok(Self { function, address: library.symbol(symbol)?, library, batch })
    }

    /// # Safety
    /// The function must have the documented signature. Only the user can vouch for that.
    unsafe fn call(&self, a: &[u16], b: &[u16], out: &mut [u16]) {
        type In = *const u16;
        // SAFETY: the caller vouches for the signature, and all three slices have one length.
        unsafe {
            match (self.function.op.arity(), self.batch) {
                (1, true) => transmute::<usize, extern "C" fn(In, *mut u16, usize)>(self.address)(
                    a.as_ptr(),
                    out.as_mut_ptr(),
                    a.len(),
                ),
                (_, true) => transmute::<usize, extern "C" fn(In, In, *mut u16, usize)>(self.address)(
                    a.as_ptr(),
                    b.as_ptr(),
                    out.as_mut_ptr(),
                    a.len(),
                ),
                (1, false) => {
                    let function = transmute::<usize, extern "C" fn(u16) -> u16>(self.address);
                    out.iter_mut().zip(a).for_each(|(out, &a)| *out = function(a));
                }
                (_, false) => {
                    let function = transmute::<usize, extern "C" fn(u16, u16) -> u16>(self.address);
                    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (&a, &b))| *out = function(a, b));
                }
            }
        }
    }
}

impl Source for Library {
    fn code_hash(&self) -> String {
        self.library.hash()
    }

    fn block_len(&self) -> usize {
        BLOCK_LEN
    }

    fn slot(&self) -> Result<Box<dyn Slot + '_>> {
        let (mut last, mut fixed) = (Vec::new(), Vec::new());
        Direct::slot(1, move |first, out| {
            last.clear();
            last.extend((0..out.len()).map(|i| (first as u16).wrapping_add(i as u16)));
            fixed.clear();
            fixed.resize(out.len(), (first >> 16) as u16);
            let (a, b) = if self.function.op.arity() == 1 { (&last, &fixed) } else { (&fixed, &last) };
            // SAFETY: the user named this function as one with the documented signature. If it has another,
            // it harms only this worker process, whose crash becomes an error row.
            self.library.enter(|| unsafe { self.call(a, b, out) });
            Ok(())
        })
    }
}
