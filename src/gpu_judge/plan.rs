//! Which sweeps are judged on the GPU.

use std::fmt::Display;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::wire::MAX_WAIVERS;
use super::{Basis, GpuJudge, Kernels, Residence, Resident, digests, formula};
use crate::backend::Lazy;
use crate::backend::cuda::{Build, Cuda, Image};
use crate::reference::Function;
use crate::reference::directed::TILE_INPUTS;
use crate::report::{Findings, JudgedOn};
use crate::sweep::{Domain, Engine, Judge, PerSubject, Progress};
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
    basis: Basis,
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
    pub fn plan(
        self,
        judge: &Judge,
        domain: &Domain,
        residences: PerSubject<Residence>,
        arch: Option<String>,
    ) -> Option<Plan> {
        let Residence::Gpu { lanes } = residences.subject else { return None };
        let basis = if judge.rule.against_subject { Basis::Subject } else { Basis::exact(judge.function) };
        let is_wanted = match self {
            Self::Auto => is_quicker(basis, judge.function, domain),
            Self::Cpu => false,
            Self::Gpu => true,
        };
        (is_wanted && are_on_gpu(residences) && obstacle(judge, residences).is_none()).then(|| Plan {
            basis,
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
    pub fn note(self, judge: &Judge, domain: &Domain, residences: PerSubject<Residence>) -> Option<String> {
        let would_gain = domain.count() >= LEAST_TILES * TILE_INPUTS && are_on_gpu(residences);
        (self != Self::Cpu && would_gain).then(|| obstacle(judge, residences))?.map(cpu_note)
    }
}

fn are_on_gpu(residences: PerSubject<Residence>) -> bool {
    residences.iter().all(|residence| !matches!(residence, Residence::Host))
}

/// Why the GPU's kernels cannot judge results that are there, if they cannot.
fn obstacle(judge: &Judge, residences: PerSubject<Residence>) -> Option<String> {
    let Judge { function, rule, waivers } = judge;
    let Function { op, format, to, .. } = *function;
    let has_usual_operands =
        (format.is_float() || op.converts()) && !function.signature().is_mixed() && op.arity() <= 3;
    let reason = match (residences.subject, residences.against) {
        (Residence::Unreachable(reason), _) | (_, Some(Residence::Unreachable(reason))) => reason.into(),
        (Residence::Gpu { lanes }, _) if lanes * function.width().bytes() > size_of::<u32>() => {
            "the GPU takes at most 32 bits of results for each input".into()
        }
        (_, Some(Residence::Gpu { lanes: 2.. })) => "the GPU takes no packed subject as the reference".into(),
        _ if rule.compute_type.is_some() || function.is_stochastic() => {
            "the GPU takes neither --compute-type nor --rounding stochastic".into()
        }
        _ if waivers.len() > MAX_WAIVERS => format!("the GPU takes at most {MAX_WAIVERS} waivers"),
        (_, None) if Kernels::predict(*function) => return None,
        _ if !has_usual_operands => "the GPU takes at most three operands, which must share a float format".into(),
        _ if function.numbering().inputs() < 1 << 32 || !function.signature().is_simple() => {
            "the GPU takes only a function that has one unnamed result, and 2^32 inputs or more".into()
        }
        _ if function.has_open_cases() || !to.is_float() && to.bits > 16 => {
            format!("the GPU takes results in {} only from a built-in conversion", to.name)
        }
        (_, None) => return formula::obstacle(*function),
        _ if rule.ftz || function.has_leeway() => {
            "with --against, the GPU takes no --ftz, no gradient, and no formula that gives integers".into()
        }
        _ => return None,
    };
    Some(reason)
}

pub(super) fn cpu_note(reason: impl Display) -> String {
    format!("judged on the CPU: {reason}")
}

/// Whether the GPU is quicker. It predicts whole tiles, so if the CPU must first compute their digests, at least half
/// of the inputs must be in range. Any other basis has no digests, and needs only enough inputs.
fn is_quicker(basis: Basis, function: Function, domain: &Domain) -> bool {
    let is_dense = || domain.count() >= domain.tiles() * TILE_INPUTS / 2;
    let has_digests = || {
        let stored = digests::stored(function).unwrap_or_default();
        (0..domain.tiles()).all(|tile| stored.contains_key(&domain.tile(tile).start))
    };
    if basis != Basis::Prediction {
        return domain.count() >= LEAST_TILES * TILE_INPUTS;
    }
    domain.tiles() >= LEAST_TILES && (is_dense() || has_digests())
}

type Residents<'a> = PerSubject<&'a dyn Resident>;

fn check_reach(cuda: &'static Cuda, residents: Residents) -> Result<()> {
    residents.iter().try_for_each(|resident| resident.process().check_reach(cuda))
}

impl Plan {
    pub fn build(&self, cuda: &'static Cuda) -> Result<Build> {
        Ok(Kernels::build(self.basis, self.function, self.lanes, cuda.arch_or_own(self.arch.as_deref())?))
    }

    /// Compiles the judge. That needs no GPU memory.
    pub fn image(&self, cuda: &'static Cuda) -> Result<&Image> {
        self.image.get(|| cuda.compile_slow(&self.build(cuda)?))
    }

    /// Makes this process's context on the GPU, unless the subject's results cannot reach it.
    pub fn make_context(cuda: &'static Cuda, residents: Residents) -> Result<()> {
        check_reach(cuda, residents)?;
        cuda.gpu()?.bind()
    }

    /// Loads the judge, unless the subject's results cannot reach it.
    pub fn open(&self, cuda: &'static Cuda, residents: Residents) -> Result<&GpuJudge> {
        check_reach(cuda, residents)?;
        self.judge.get(|| GpuJudge::open(cuda, self.basis, self.function, self.lanes, self.image(cuda)?))
    }

    /// Opens the judge ahead of its sweep. A failure counts only if the user has asked for the GPU.
    pub fn prepare(&self, cuda: &'static Cuda, residents: Residents) -> Result<()> {
        self.open(cuda, residents).map(drop).or_else(|error| if self.is_optional { Ok(()) } else { Err(error) })
    }

    /// Judges these tiles. The engine's sources must be `residents`.
    pub fn run(
        &self,
        cuda: &'static Cuda,
        engine: &Engine,
        residents: Residents,
        tiles: Range<u64>,
        progress: Progress,
    ) -> Result<Findings> {
        let on_cpu = |why: Error| Ok(Findings { note: cpu_note(why), ..engine.run(tiles.clone(), progress)?.into() });
        let judge = match self.open(cuda, residents) {
            Err(why) if self.is_optional => return on_cpu(why),
            opened => opened?,
        };
        match judge.run(engine, residents, tiles.clone(), progress) {
            // The subject's process cannot reach the GPU's memory on this machine.
            Err(why @ Error::Unavailable(_)) if self.is_optional => on_cpu(why),
            judged => Ok(Findings { judged_on: JudgedOn::Gpu, ..judged?.tally.into() }),
        }
    }
}
