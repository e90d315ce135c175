//! `--cuda-launch`: a statement of host code that launches the user's own kernels on device arrays.
//!
//! | file | job |
//! | --- | --- |
//! | `launcher` | builds the statement with nvcc, and calls it |
//! | `arrays` | lays out operands and guards on the GPU, and reads the results back |
//! | `huge` | does the same for the layout `huge` |
//! | `runner` | calls the launcher on those arrays |
//! | `stream_check` | checks that a launcher keeps to its stream |
//! | `source` | serves the layouts, the engine and the GPU's judge |
//! | `on_copies` | serves shaped functions, and the signatures whose arrays the host fills |
//! | `blocks` | serves the sweeps whose arrays are of whole blocks |

mod arrays;
mod blocks;
mod huge;
mod launcher;
mod on_copies;
mod runner;
mod source;
mod stream_check;

use std::fmt::Display;

use arrays::GuardedArrays;
use blocks::LaunchBlocks;
use launcher::{Array, Launcher, launcher_target};
use on_copies::OnCopies;
use runner::LaunchRunner;

use super::microscaling::software_note;
use crate::backend::Needs;
use crate::backend::cuda::Gpu;
use crate::gpu_judge::{Residence, Resident};
use crate::reference::{ShapedFunction, Signature, Variable};
use crate::subject::blocks::{BlockFunction, BlockSubject};
use crate::subject::expression::with_signature;
use crate::subject::{Kind, OpenedShaped, Opening, OptionGroup, Options, Usage};
use crate::sweep::Source;
use crate::sweep::arrays::{Huge, LaidOut, Layout};
use crate::{Result, shell};

pub struct CudaLaunch;

impl Kind for CudaLaunch {
    fn usage(&self) -> Usage {
        let about = "Host code, built by nvcc, that fills `out` from device arrays a, b and c of length n on `stream`";
        Usage { name: "cuda-launch", argument: Some("STATEMENT"), about }
    }

    fn reads(&self, _: &str) -> &'static [OptionGroup] {
        &[OptionGroup::Flags, OptionGroup::Preprocessor, OptionGroup::Include, OptionGroup::Arch, OptionGroup::Layouts]
    }

    fn needs(&self) -> Needs {
        Needs::CUDA_GPU
    }

    /// A flag can name a library, and the key gives such a subject a worker of its own.
    fn linkage(&self, _: &str, options: &Options) -> Option<String> {
        (!options.compiler.flags.is_empty()).then(|| format!("nvcc {}", shell::join(options.command_words())))
    }

    fn takes_any_signature(&self) -> bool {
        true
    }

    fn open(&self, opening: Opening) -> Result<Box<dyn Source>> {
        if opening.function.signature().is_simple() {
            return Ok(Box::new(load(opening)?));
        }
        let layouts = Layout::for_pointers(opening.options.layouts.as_deref(), "a launcher", &[])?;
        Huge::refuse_among(&layouts)?;
        let signature = opening.function.signature();
        let subject = OnCopies::new(&opening.backend.cuda, signature, launcher(opening, signature, &[])?);
        Ok(subject.into_source(opening.function, layouts))
    }

    fn takes_shapes(&self, _: &str) -> bool {
        true
    }

    fn open_shaped(&self, opening: Opening<&ShapedFunction>) -> Result<OpenedShaped> {
        let ShapedFunction { signature, counts, .. } = *opening.function;
        let launcher = launcher(opening, signature, counts)?;
        Ok(OpenedShaped::OnGpu(Box::new(OnCopies::new(&opening.backend.cuda, signature, launcher))))
    }

    fn note(&self, opening: Opening) -> Result<Option<String>> {
        Ok(launcher_target(opening)?.and_then(|arch| software_note(opening.function, &arch)))
    }

    fn takes_blocks(&self) -> bool {
        true
    }

    fn open_blocks(&self, opening: Opening<&BlockFunction>) -> Result<Box<dyn BlockSubject>> {
        Ok(Box::new(LaunchBlocks::open(opening)?))
    }

    fn residence(&self, _: &Options) -> Residence {
        Residence::Gpu { lanes: 1 }
    }

    fn open_resident(&self, opening: Opening) -> Result<Box<dyn Resident>> {
        Ok(Box::new(load(opening)?))
    }
}

fn load(opening: Opening) -> Result<LaidOut<LaunchRunner>> {
    let Opening { function, options, backend, .. } = opening;
    let has_room = backend.cuda.gpu().and_then(Gpu::memory_bytes).is_ok_and(|bytes| Huge::of(function, 1).fits(bytes));
    let added_by_all: &[&str] = if has_room { &["huge"] } else { &[] };
    let layouts = Layout::for_pointers(options.layouts.as_deref(), "a launcher", added_by_all)?;
    let image = backend.cuda.compile_cached(&GuardedArrays::build(opening)?)?;
    let subject =
        Box::new(LaunchRunner::new(&backend.cuda, function, launcher(opening, function.signature(), &[])?, image));
    Ok(LaidOut::new(subject, function, layouts, 1))
}

fn launcher<F: Copy + Display>(opening: Opening<F>, signature: Signature, counts: &[&str]) -> Result<Launcher> {
    let array = |own: &Variable| Array { name: own.name, element_type: own.format.names.c_type };
    let arrays: Vec<Array> = signature.arrays().iter().map(array).collect();
    Launcher::build_with_counts(opening, signature, &arrays, counts).map_err(|error| with_signature(error, signature))
}
