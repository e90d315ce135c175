//! One f16 or bf16 atomic on every pair of a cell and an operand, through the numeric engine.

use std::ops::Range;
use std::sync::Arc;

use super::kernels::{Code, Instance, KernelSet, Part, SourceFile};
use super::{Site, Sweeps};
use crate::Result;
use crate::backend::cuda::{Cuda, Feature, Unit};
use crate::backend::{Backend, DeviceCode, Needs};
use crate::float::{F16, Format, HALVES};
use crate::gpu_judge::Plan;
use crate::modules::waiver::waivers_for;
use crate::modules::{Matrix, Sweep};
use crate::reference::Function;
use crate::report::{Findings, Label};
use crate::subject::Options;
use crate::subject::cuda::{KernelSource, residence};
use crate::sweep::{Class, Domain, Engine, Judge, Mismatch, PerSubject, Progress, Rule};

/// An atomic whose values are swept.
struct Form {
    /// The name that `--op` takes.
    op: &'static str,
    /// The catalogue's op that gives the right results.
    reference: &'static str,
    /// The name of its `Form` in `values.cu`.
    in_kernel: &'static str,
}

const FORMS: [Form; 4] = [
    Form { op: "add_values", reference: "add", in_kernel: "Add" },
    Form { op: "packed_add_values", reference: "add", in_kernel: "PackedAdd" },
    Form { op: "min_values", reference: "fmin", in_kernel: "Min" },
    Form { op: "max_values", reference: "fmax", in_kernel: "Max" },
];

/// A marker's mantissa has this bit, then three that number a fault from 1, then two that number a place.
/// It is a subnormal where the right result is a NaN, and a NaN elsewhere, so its class is always `nan`.
const MARKER: u64 = 0x20;
pub const CONSTANTS: [(&str, u64); 1] = [("MARKER", MARKER)];
const FAULTS: [&str; 4] = [
    "the returned old value is wrong",
    "the neighbouring half-word changed",
    "the result is not that of the low half in global memory",
    "compare-and-swap failed with no rival",
];
const PLACES: [&str; 4] =
    ["global memory, low half", "global memory, high half", "shared memory, low half", "shared memory, high half"];

pub fn ops() -> impl Iterator<Item = String> {
    FORMS.iter().map(|form| form.op.into())
}

/// The format's name in `values.cuh`.
pub fn type_name(format: Format) -> &'static str {
    if format == F16 { "F16" } else { "Bf16" }
}

fn instance(form: &str, format: Format) -> Instance {
    let features = if format == F16 { Vec::new() } else { vec![Feature::Bf16Intrinsics] };
    Instance { arguments: format!("{form}, {}", type_name(format)), features }
}

pub fn unit(options: &Options) -> Arc<Unit<KernelSet>> {
    let file = SourceFile {
        name: "values.cu",
        text: include_str!("../../../kernels/atomics/values.cu"),
        constants: CONSTANTS.into(),
        features: Vec::new(),
    };
    let instances = FORMS.iter().flat_map(|form| HALVES.map(|format| instance(form.in_kernel, format)));
    Unit::new(KernelSet::new(file, instances.collect(), options))
}

pub fn plan(site: &Site, matrix: &Matrix) -> Result<Sweeps> {
    let Site::Cuda(options) = site else { return Ok(Vec::new()) };
    let unit = unit(options);
    let range = matrix.range.clone().map(String::from);
    let mut sweeps = Sweeps::new();
    for Form { op, reference, in_kernel } in FORMS {
        for format in matrix.halves() {
            let label = site.label(op, format.name, range.as_deref().unwrap_or_default(), 0, matrix.range_option());
            let code = Arc::new(Part::new(&unit, instance(in_kernel, format)));
            let kernel = format!("values_{in_kernel}_{}", type_name(format));
            sweeps.push(Values::sweep(label, Function::named(reference, format.name)?, matrix, options, code, kernel)?);
        }
    }
    Ok(sweeps)
}

pub struct Values {
    label: Label,
    judge: Judge,
    domain: Domain,
    code: Arc<dyn Code>,
    kernel: String,
    /// It is `None` if the CPU judges.
    gpu_judge: Option<Plan>,
    /// Why the GPU cannot judge it.
    judge_note: Option<String>,
}

impl Values {
    /// The sweep that holds a kernel of `values.cuh` to `function`.
    pub fn sweep(
        label: Label,
        function: Function,
        matrix: &Matrix,
        options: &Options,
        code: Arc<dyn Code>,
        kernel: String,
    ) -> Result<Box<dyn Sweep>> {
        let domain = Domain::new(function, matrix.range.as_ref())?.not_empty()?;
        let label = Label {
            signature: Some(function.signature()),
            source: matrix.source.clone(),
            planned: domain.count(),
            domain: function.numbering().inputs(),
            tiles: domain.tiles(),
            ..label
        };
        let waivers = waivers_for(matrix, &label, function.numbering(), options)?;
        // PTX promises round to nearest even, so the tolerance is 0.
        let judge = Judge { function, rule: Rule::default(), waivers };
        let residence = PerSubject::alone(residence(false, options));
        let gpu_judge = matrix.judge.plan(&judge, &domain, residence, options.gpu.arch.clone());
        let judge_note = matrix.judge.note(&judge, &domain, residence);
        Ok(Box::new(Self { label, judge, domain, code, kernel, gpu_judge, judge_note }))
    }

    /// The kernel folds its four places into one result, so that there is only one to store and to judge.
    fn subject(&self, cuda: &'static Cuda) -> Result<KernelSource> {
        let code_hash = self.code.prepare(cuda)?;
        let kernel = self.code.kernel(cuda, &self.kernel)?;
        Ok(KernelSource { cuda, kernel, lanes: 1, width: self.judge.function.width(), code_hash })
    }
}

impl Sweep for Values {
    fn label(&self) -> &Label {
        &self.label
    }

    fn needs(&self) -> Needs {
        Needs::CUDA_GPU
    }

    fn builds(&self, backend: &'static Backend) -> Result<Vec<DeviceCode>> {
        let judge = self.gpu_judge.iter().map(|gpu_judge| gpu_judge.build(&backend.cuda).map(DeviceCode::Cuda));
        [self.code.build(&backend.cuda).map(DeviceCode::Cuda)].into_iter().chain(judge).collect()
    }

    fn prepare(&self, backend: &'static Backend) -> Result<String> {
        let subject = self.subject(&backend.cuda)?;
        self.gpu_judge
            .iter()
            .try_for_each(|gpu_judge| gpu_judge.prepare(&backend.cuda, PerSubject::alone(&subject)))?;
        Ok(subject.code_hash)
    }

    fn run(&self, backend: &'static Backend, tiles: Range<u64>, progress: Progress) -> Result<Findings> {
        let cuda = &backend.cuda;
        let subject = self.subject(cuda)?;
        let engine = Engine::new(&self.judge, &self.domain, &subject);
        let mut findings = match &self.gpu_judge {
            Some(gpu_judge) => gpu_judge.run(cuda, &engine, PerSubject::alone(&subject), tiles, progress)?,
            None => engine.run(tiles, progress)?.into(),
        };
        findings.add_note(self.judge_note.clone());
        for row in &mut findings.tally.rows {
            row.detail = marked(self.judge.function.format, row).unwrap_or_default();
        }
        Ok(findings)
    }
}

/// What the row's result says, if it is a marker.
fn marked(format: Format, row: &Mismatch) -> Option<String> {
    let code = if format.is_nan(row.want) { row.got } else { row.got ^ format.infinity() } ^ MARKER;
    let fault = FAULTS.get((code as usize >> 2).checked_sub(1)?).filter(|_| row.verdict.class == Class::Nan)?;
    Some(format!("{}: {fault}", PLACES[code as usize & 3]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sweep::Verdict;

    #[test]
    fn every_marker_fails_and_is_read_back() {
        for format in HALVES {
            let read = |got, want| {
                let verdict = Verdict::unmeasured(Rule::default().classify(format, got, want).unwrap());
                let row = Mismatch { input: 0, operands: [0; _], got, want, verdict, uneven: false, detail: "".into() };
                marked(format, &row)
            };
            for code in 4..20 {
                let marker = MARKER | code as u64;
                let text = format!("{}: {}", PLACES[code % 4], FAULTS[code / 4 - 1]);
                assert_eq!(read(marker, format.nan()).as_ref(), Some(&text));
                assert_eq!(read(marker | format.infinity(), marker), Some(text));
            }
            assert_eq!([read(0x7fff, 0), read(0, format.nan()), read(0x28, 0x29)], [None, None, None]);
        }
    }
}
