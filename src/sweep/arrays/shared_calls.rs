//! Lets the sweeps of a formula's results share the calls of their subject.
//!
//! Each sweep asks for the same calls. The first to ask makes the call, and leaves the other results here.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use xxhash_rust::xxh3::xxh3_128;

use super::laid_out::first_fill;
use super::{ArrayFunction, Called, Geometry, LaidOut};
use crate::Result;
use crate::reference::Function;
use crate::sweep::{Domain, Slot, Source};

/// One result of one request.
#[derive(PartialEq, Eq, Hash)]
struct Request {
    inputs_hash: u128,
    geometry: Geometry,
    result: usize,
}

struct SharedCalls<'a, S: ?Sized> {
    subject: &'a S,
    /// Only the calls over this fill are shared. A second run has only the arrays that one result is in doubt about.
    fill: u32,
    /// The results that have been computed, and not yet taken.
    waiting: Arc<Mutex<HashMap<Request, Called>>>,
}

/// A source for each of these functions, which are the results of the one that `source` was opened for.
pub fn sources_of_results<'a, S: ArrayFunction + ?Sized>(
    source: &'a LaidOut<S>,
    functions: &[Function],
) -> Vec<Box<dyn Source + 'a>> {
    let waiting = Arc::default();
    let of_result = |&function: &Function| -> Box<dyn Source + 'a> {
        let shared =
            SharedCalls { subject: &*source.subject, fill: first_fill(function), waiting: Arc::clone(&waiting) };
        Box::new(LaidOut::<dyn ArrayFunction>::new(
            Box::new(shared),
            function,
            source.layouts.clone(),
            source.row_length,
        ))
    };
    functions.iter().map(of_result).collect()
}

impl<S: ArrayFunction + ?Sized> ArrayFunction for SharedCalls<'_, S> {
    fn call(&self, inputs: &[u64], geometry: Geometry, layout: &str, fill: u32) -> Result<Vec<Called>> {
        self.subject.call(inputs, geometry, layout, fill)
    }

    fn call_for(&self, result: usize, inputs: &[u64], geometry: Geometry, layout: &str, fill: u32) -> Result<Called> {
        if fill != self.fill {
            return self.subject.call_for(result, inputs, geometry, layout, fill);
        }
        let inputs_hash = xxh3_128(bytemuck::cast_slice(inputs));
        let request = |result| Request { inputs_hash, geometry, result };
        let waiting = || self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(called) = waiting().remove(&request(result)) {
            return Ok(called);
        }
        let mut all = self.call(inputs, geometry, layout, fill)?;
        let own = std::mem::take(&mut all[result]);
        let others = all.into_iter().enumerate().filter(|&(place, _)| place != result);
        waiting().extend(others.map(|(place, called)| (request(place), called)));
        Ok(own)
    }
}

impl<S: ArrayFunction + ?Sized> Source for SharedCalls<'_, S> {
    fn code_hash(&self) -> String {
        self.subject.code_hash()
    }

    fn block_len(&self) -> usize {
        self.subject.block_len()
    }

    fn threads(&self) -> usize {
        self.subject.threads()
    }

    fn slot<'a>(&'a self, domain: &'a Domain) -> Result<Box<dyn Slot + 'a>> {
        self.subject.slot(domain)
    }
}
