//! Which sweeps are judged on the GPU.

use std::fmt::Display;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::wire::MAX_WAIVERS;
use super::{GpuJudge, Kernels, Residence, Resident, digests, formula};
use crate::backend::Lazy;
use crate::backend::cuda::{Build, Cuda, Image};
use crate::reference::Function;
use crate::reference::directed::TILE_INPUTS;
use crate::report::{Findings, JudgedOn};
use crate::sweep::{Domain, Engine, Judge, Progress};
use crate::{Error, Result};

/// The CPU judges fewer tiles than this in less time than the GPU's judge takes to load.
pub(super) const LEAST_TILES: u64 = 64;

/// What `--judge` takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    /// The GPU, where it can judge and is quicker
    #[default]
    Auto,
    /// The CPU, so that every result is copied to the host
    Cpu,
    /// The GPU, wherever it can judge; `card` means the same
    #[value(alias = "card")]
    #[serde(alias = "card")]
    Gpu,
}

/// A sweep's judge on the GPU, which is opened when it is first needed.
pub struct Plan {
    function: Function,
    pub lanes: usize,
    /// The architecture that the user chose for the subject. The toolkit may not know the GPU's own.
    arch: Option<String>,
    /// Whether the CPU may take over on a machine where the GPU's judge cannot be set up.
    is_optional: bool,
    image: Lazy<Image>,
    judge: Lazy<GpuJudge>,
}

impl Choice {
    /// Plans the GPU's judge of a sweep. It is `None` if the CPU is to judge.
    pub fn plan(self, judge: &Judge, domain: &Domain, residence: Residence, arch: Option<String>) -> Option<Plan> {
        let Residence::Gpu { lanes } = residence else { return None };
        // This writes the code of a formula, so it is asked last.
        let applies = || !judge.rule.against_subject && obstacle(judge, lanes).is_none();
        let is_chosen = match self {
            Self::Auto => is_quicker(judge.function, domain) && applies(),
            Self::Cpu => false,
            Self::Gpu => applies(),
        };
        is_chosen.then(|| Plan {
            function: judge.function,
            lanes,
            arch,
            is_optional: self == Self::Auto,
            image: Lazy::default(),
            judge: Lazy::default(),
        })
    }

    /// Says why the GPU cannot judge a sweep that it would speed up. A small sweep would gain nothing, and neither would
    /// one whose subject or reference gives its results to the host.
    pub fn note(self, judge: &Judge, domain: &Domain, residence: Residence) -> Option<String> {
        let would_gain = domain.count() >= LEAST_TILES * TILE_INPUTS && !judge.rule.against_subject;
        let reason = match residence {
            _ if self == Self::Cpu || !would_gain => return None,
            Residence::Host => return None,
            Residence::Gpu { lanes } => obstacle(judge, lanes)?,
            Residence::Unreachable(reason) => reason.into(),
        };
        Some(cpu_note(reason))
    }
}

/// Why the GPU's kernels cannot judge these results, if they cannot.
fn obstacle(judge: &Judge, lanes: usize) -> Option<String> {
    if judge.rule.compute_type.is_some() || judge.function.is_stochastic() {
        Some("the GPU takes neither --compute-type nor --rounding stochastic".into())
    } else if lanes * judge.function.width().bytes() > size_of::<u32>() {
        Some("the GPU takes at most 32 bits of results for each input".into())
    } else if judge.waivers.len() > MAX_WAIVERS {
        Some(format!("the GPU takes at most {MAX_WAIVERS} waivers"))
    } else if Kernels::predict(judge.function) {
        None
    } else {
        formula::obstacle(judge.function)
    }
}

pub(super) fn cpu_note(reason: impl Display) -> String {
    format!("judged on the CPU: {reason}")
}

/// Whether the GPU is quicker. It predicts whole tiles, so if the CPU must first compute their digests, at least half
/// of the inputs must be in range. A formula has no digests, and needs only enough inputs.
fn is_quicker(function: Function, domain: &Domain) -> bool {
    let is_dense = || domain.count() >= domain.tiles() * TILE_INPUTS / 2;
    let has_digests = || {
        let stored = digests::stored(function).unwrap_or_default();
        (0..domain.tiles()).all(|tile| stored.contains_key(&domain.tile(tile).start))
    };
    if !Kernels::predict(function) {
        return domain.count() >= LEAST_TILES * TILE_INPUTS;
    }
    domain.tiles() >= LEAST_TILES && (is_dense() || has_digests())
}

impl Plan {
    pub fn build(&self, cuda: &'static Cuda) -> Result<Build> {
        Ok(Kernels::build(self.function, self.lanes, cuda.arch_or_own(self.arch.as_deref())?))
    }

    /// Compiles the judge. That needs no GPU memory.
    pub fn image(&self, cuda: &'static Cuda) -> Result<&Image> {
        self.image.get(|| cuda.compile_cached(&self.build(cuda)?))
    }

    /// Makes this process's context on the GPU, unless the subject's results cannot reach it.
    pub fn make_context(cuda: &'static Cuda, resident: &dyn Resident) -> Result<()> {
        resident.process().check_reach(cuda)?;
        cuda.gpu()?.bind()
    }

    /// Loads the judge, unless the subject's results cannot reach it.
    pub fn open(&self, cuda: &'static Cuda, resident: &dyn Resident) -> Result<&GpuJudge> {
        resident.process().check_reach(cuda)?;
        self.judge.get(|| GpuJudge::open(cuda, self.function, self.lanes, self.image(cuda)?))
    }

    /// Opens the judge ahead of its sweep. A failure counts only if the user has asked for the GPU.
    pub fn prepare(&self, cuda: &'static Cuda, resident: &dyn Resident) -> Result<()> {
        self.open(cuda, resident).map(drop).or_else(|error| if self.is_optional { Ok(()) } else { Err(error) })
    }

    /// Judges these tiles. The engine's subject must be `resident`.
    pub fn run(
        &self,
        cuda: &'static Cuda,
        engine: &Engine,
        resident: &dyn Resident,
        tiles: Range<u64>,
        progress: Progress,
    ) -> Result<Findings> {
        let on_cpu = |why: Error| Ok(Findings { note: cpu_note(why), ..engine.run(tiles.clone(), progress)?.into() });
        let judge = match self.open(cuda, resident) {
            Err(why) if self.is_optional => return on_cpu(why),
            opened => opened?,
        };
        match judge.run(engine, resident, tiles.clone(), progress) {
            // The subject's process cannot reach the GPU's memory on this machine.
            Err(why @ Error::Unavailable(_)) if self.is_optional => on_cpu(why),
            judged => Ok(Findings { judged_on: JudgedOn::Gpu, ..judged?.tally.into() }),
        }
    }
}
