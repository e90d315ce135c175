//! Which sweeps of a matrix product are judged on the GPU, and the source of that judge.

use std::ops::Range;

use super::kernels::{LIST_HEADERS, RULE_HEADERS, assert_sizes, format_type, headers};
use super::plan::{LEAST_TILES, cpu_note};
use super::product::ProductJudge;
use super::product_wire::*;
use super::wire::{CLASSES, MAX_WAIVERS};
use super::{Choice, ResidentProduct};
use crate::backend::Lazy;
use crate::backend::cuda::{Build, Cuda, Kernel};
use crate::float::{BF16, F16, F32};
use crate::reference::directed::TILE_INPUTS;
use crate::reference::poison;
use crate::report::{Findings, JudgedOn};
use crate::sweep::Progress;
use crate::sweep::products::{BLOCK_SIDE, ProductCheck};
use crate::sweep::shaped::{ShapedCheck, Trial, Verdicts};
use crate::{Error, Result};

/// A product's judge on the GPU, which is opened when it is first needed.
pub struct ProductPlan {
    verdicts: Verdicts,
    /// The architecture that the user chose for the subject. The toolkit may not know the GPU's own.
    arch: Option<String>,
    /// Whether the CPU may take over on a machine where the GPU's judge cannot be set up.
    is_optional: bool,
    kernel: Lazy<Kernel>,
}

impl ProductPlan {
    /// It is `None` if the CPU is to judge.
    pub fn new(choice: Choice, check: &ProductCheck, arch: Option<String>) -> Option<Self> {
        let least = match choice {
            Choice::Auto => LEAST_TILES * TILE_INPUTS,
            Choice::Cpu => return None,
            Choice::Gpu => 1,
        };
        let applies = check.remote_inputs() >= least && [F16, BF16, F32].contains(&check.verdicts.to);
        applies.then(|| Self {
            verdicts: check.verdicts,
            arch,
            is_optional: choice == Choice::Auto,
            kernel: Lazy::default(),
        })
    }

    pub fn build(&self, cuda: &'static Cuda) -> Result<Build> {
        Ok(Self::build_for(self.verdicts, cuda.arch_or_own(self.arch.as_deref())?))
    }

    /// It takes none of the user's flags.
    pub fn build_for(Verdicts { to, rounding, .. }: Verdicts, arch: String) -> Build {
        let numbers = [
            ("SATURATE", rounding.saturate.into()),
            ("POISON", poison(to) as usize),
            ("MAX_WAIVERS", MAX_WAIVERS),
            ("BLOCK_SIDE", BLOCK_SIDE),
            ("CLASSES", CLASSES.len()),
            ("STEP_BUCKETS", STEP_BUCKETS),
            ("MOST_SORTS", MOST_SORTS),
        ];
        let numbers = numbers.map(|(name, value)| format!("constexpr u32 {name} = {value};\n")).concat();
        let constants = format!("{numbers}using Cell = u{};\n{}", to.bits, format_type("To", to));
        let sizes = [
            ("ProductParams", size_of::<ProductParams>()),
            ("BlockSums", size_of::<BlockSums>()),
            ("SortSums", size_of::<SortSums>()),
        ];
        let headers = LIST_HEADERS.into_iter().chain(RULE_HEADERS).chain(headers!("product_rule.cuh"));
        let headers = headers.map(|(name, text)| (name.into(), text.into()));
        Build {
            name: format!("the GPU's judge of a product to {}", to.name),
            source: include_str!("../../kernels/judge/product.cu").to_owned() + &assert_sizes(&sizes),
            headers: headers.chain([("ulpsweep/judge/function.h".into(), constants)]).collect(),
            // A fused multiply-add would round otherwise than the CPU does.
            options: vec!["--fmad=false".into()],
            arch,
            built_in: true,
            ..Build::default()
        }
    }

    /// Loads the judge, unless the subject's results cannot reach it.
    fn open<'a>(&'a self, cuda: &'static Cuda, subject: &'a dyn ResidentProduct) -> Result<ProductJudge<'a>> {
        subject.process().check_reach(cuda)?;
        let load = || cuda.gpu()?.load(&cuda.compile_cached(&self.build(cuda)?)?)?.kernel("ulpsweep_judge_product");
        ProductJudge::new(cuda, self.kernel.get(load)?, subject, self.verdicts)
    }

    /// Opens the judge ahead of its sweep. A failure counts only if the user has asked for the GPU.
    pub fn prepare(&self, cuda: &'static Cuda, subject: &dyn ResidentProduct) -> Result<()> {
        self.open(cuda, subject).map(drop).or_else(|error| if self.is_optional { Ok(()) } else { Err(error) })
    }

    /// Judges these tiles. The trial's subject must be `subject`.
    pub fn run(
        &self,
        cuda: &'static Cuda,
        check: &ProductCheck,
        subject: &dyn ResidentProduct,
        trial: Trial,
        tiles: Range<u64>,
        progress: Progress,
    ) -> Result<Findings> {
        let on_cpu =
            |why: Error| Ok(Findings { note: cpu_note(why), ..check.run(trial, tiles.clone(), progress)?.into() });
        let judge = match self.open(cuda, subject) {
            Err(why) if self.is_optional => return on_cpu(why),
            opened => opened?,
        };
        match check.run_with(trial, Some(&judge), tiles.clone(), progress) {
            // The subject's process cannot reach the GPU's memory on this machine.
            Err(why @ Error::Unavailable(_)) if self.is_optional => on_cpu(why),
            judged => Ok(Findings { judged_on: JudgedOn::Gpu, ..judged?.into() }),
        }
    }
}
