//! The source of one function's judge, and its kernels on the GPU.

use super::formula;
use super::wire::*;
use crate::Result;
use crate::backend::cuda::{Build, Cuda, Image, Kernel};
use crate::float::Format;
use crate::reference::directed::TILE_INPUTS;
use crate::reference::{Function, Prediction, Width, poison};
use crate::sweep::{Corner, REGION_BITS};

macro_rules! headers {
    ($($name:literal),+) => {
        [$((concat!("ulpsweep/judge/", $name), include_str!(concat!("../../kernels/judge/", $name)))),+]
    };
}
pub(super) use headers;

const PREDICTIONS: [(&str, &str); 2] = headers!("ops.cuh", "unary.cuh");
/// The headers that a screen of another kind needs in order to list its suspects.
pub(super) const LIST_HEADERS: [(&str, &str); 2] = headers!("warp.cuh", "suspects.cuh");
/// The headers that any judge needs, beside `warp.cuh`, in order to classify a result.
pub(super) const RULE_HEADERS: [(&str, &str); 3] = headers!("format.cuh", "constants.cuh", "classify.cuh");
const OTHER_HEADERS: [(&str, &str); 9] = headers!(
    "input.cuh",
    "prediction.cuh",
    "op.cuh",
    "certificate.cuh",
    "screen.cuh",
    "gather.cuh",
    "rule.cuh",
    "counters.cuh",
    "tally.cuh"
);

/// Where the GPU gets the results that it compares with.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// The op has a hand-written prediction, which the CPU's digests certify.
    Prediction,
    /// The function is a formula, and code that is generated from it encloses each value.
    Enclosure,
    /// Another subject gives them.
    Subject,
}

impl Basis {
    /// That of the exact reference.
    pub fn exact(function: Function) -> Self {
        if Kernels::predict(function) { Self::Prediction } else { Self::Enclosure }
    }
}

pub struct Kernels {
    pub(super) basis: Basis,
    pub(super) screen: Kernel,
    /// It runs before and after the screen of a formula.
    pub(super) refine: Option<Kernel>,
    pub(super) gather: Kernel,
    pub(super) tally: Kernel,
}

impl Kernels {
    /// Whether the GPU can predict a function. Only those of 2^32 inputs or more are worth it.
    pub fn predict(function: Function) -> bool {
        let has_own_result = function.op.converts() || function.to == Function::new(function.op, function.format).to;
        let is_large = function.numbering().inputs() >= 1 << 32;
        function.op.prediction == Prediction::Gpu && has_own_result && is_large
    }

    /// The judge of a subject that has this many lanes. It takes none of the user's flags.
    pub fn build(basis: Basis, function: Function, lanes: usize, arch: String) -> Build {
        let headers = LIST_HEADERS.into_iter().chain(RULE_HEADERS).chain(PREDICTIONS).chain(OTHER_HEADERS);
        let mut headers: Vec<(String, String)> = headers.map(|(name, text)| (name.into(), text.into())).collect();
        headers.push(("ulpsweep/judge/function.h".into(), constants(basis, function, lanes)));
        // A fused multiply-add would round otherwise than the CPU does.
        let mut options = [vec!["--fmad=false".into()], function.fit.definitions()].concat();
        match basis {
            Basis::Prediction => options.push(format!("-DULPSWEEP_OP=op_{}", function.op.name)),
            Basis::Enclosure => headers.extend(formula::headers(function)),
            Basis::Subject => options.push("-DULPSWEEP_OP=no_prediction".into()),
        }
        Build {
            name: format!("the GPU's judge of {function}"),
            source: include_str!("../../kernels/judge/judge.cu").to_owned() + &size_checks(),
            headers,
            options,
            arch,
            built_in: true,
            ..Build::default()
        }
    }

    pub fn load(cuda: &'static Cuda, basis: Basis, image: &Image) -> Result<Self> {
        let program = cuda.gpu()?.load(image)?;
        Ok(Self {
            basis,
            screen: program.kernel("ulpsweep_screen")?,
            refine: (basis == Basis::Enclosure).then(|| program.kernel("ulpsweep_refine")).transpose()?,
            gather: program.kernel("ulpsweep_gather")?,
            tally: program.kernel("ulpsweep_tally")?,
        })
    }
}

/// The text of `function.h`.
fn constants(basis: Basis, function: Function, lanes: usize) -> String {
    let Function { op, format, to, rounding, .. } = function;
    let (cell, steps, poison) = match function.width() {
        Width::U16 => ("u16", "int", poison(to) & 0xffff),
        Width::U32 => ("u32", "long long", poison(to)),
    };
    let numbers = [
        ("ARITY", op.arity() as usize),
        ("MAY_SIGNAL", op.may_signal.into()),
        ("SATURATE", rounding.saturate.into()),
        ("IS_AGAINST", (basis == Basis::Subject).into()),
        ("LANES", lanes),
        ("POISON", poison as usize),
        ("TILE_INPUTS", TILE_INPUTS as usize),
        ("BATCH_TILES", BATCH_TILES),
        ("BATCH_INPUTS", BATCH_INPUTS),
        ("PIECE_INPUTS", PIECE_INPUTS),
        ("BLOCK_THREADS", BLOCK_THREADS as usize),
        ("MAX_WAIVERS", MAX_WAIVERS),
        ("REGION_BITS", REGION_BITS as usize),
        ("REGIONS", Corner::COUNT),
        ("BINS", BINS),
        ("BUCKETS", BUCKETS),
        ("POOL_CANDIDATES", POOL_CANDIDATES),
        ("MOST_UNDECIDED", MOST_UNDECIDED),
    ];
    let mut text: String = numbers.map(|(name, value)| format!("constexpr u32 {name} = {value};\n")).concat();
    let weights = [
        ("SWEPT", SWEPT_WEIGHT),
        ("SUSPECT", SUSPECT_WEIGHT),
        ("POISONED", POISONED_WEIGHT),
        ("UNJUDGED", UNJUDGED_WEIGHT),
    ];
    for (name, weight) in weights {
        text += &format!("constexpr u64 {name}_WEIGHT = {weight:#x};\n");
    }
    text += &format!("constexpr Direction DIRECTION = Direction::{:?};\n", rounding.direction);
    text += &format!("using Cell = {cell};\nusing Steps = {steps};\n");
    text + &format_type("From", format) + &format_type("To", to)
}

pub(super) fn format_type(name: &str, format: Format) -> String {
    let is_float = format.is_float();
    let is_signed = format.decode(format.sign_bit()).is_sign_negative();
    let nan = if is_float { format.nan() } else { 0 };
    let [infinity, max_number] = [format.infinity(), format.max_number()];
    let [min_exponent, max_exponent] = [format.min_exponent(), format.max_exponent()];
    let [bits, mantissa_bits] = [format.bits, format.mantissa_bits()];
    let [has_nan, has_negative_zero, is_scale] = [format.has_nan(), format.has_negative_zero(), format.is_scale()];
    let holder = bits.max(32);
    format!(
        "struct {name}Row {{
            using Bits = u{holder};
            static constexpr bool is_float = {is_float}, is_signed = {is_signed}, is_scale = {is_scale};
            static constexpr bool has_nan = {has_nan}, has_negative_zero = {has_negative_zero};
            static constexpr int bits = {bits}, mantissa_bits = {mantissa_bits};
            static constexpr int min_exponent = {min_exponent}, max_exponent = {max_exponent};
            static constexpr Bits infinity = {infinity:#x}, max_number = {max_number:#x}, nan = {nan:#x};
        }};
        using {name} = Format<{name}Row>;\n"
    )
}

/// Lines that stop the compile if a struct has another size than its twin in Rust.
fn size_checks() -> String {
    let sizes = [
        ("ScreenParams", size_of::<ScreenParams>()),
        ("Certificate", size_of::<Certificate>()),
        ("Suspect", size_of::<Suspect>()),
        ("GatherParams", size_of::<GatherParams>()),
        ("TallyParams", size_of::<TallyParams>()),
        ("TileSums", size_of::<TileSums>()),
        ("Candidate", size_of::<Candidate>()),
        ("Counters", size_of::<Counters>()),
    ];
    assert_sizes(&sizes)
}

pub(super) fn assert_sizes(sizes: &[(&str, usize)]) -> String {
    sizes.iter().map(|(name, size)| format!("static_assert(sizeof({name}) == {size});\n")).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::reference::CATALOGUE;

    /// The op that a line defines, as `struct op_NAME {` and `JUDGE_KIND(NAME, ...` do.
    fn op_defined_by(line: &str) -> Option<&str> {
        let (head, rest) = line.split_once('(').unwrap_or((line, ""));
        if head.starts_with("JUDGE_") && !head.contains(' ') {
            return rest.split(',').next();
        }
        line.strip_prefix("struct op_")?.split(' ').next()
    }

    #[test]
    fn the_rows_claim_just_the_predictions_that_the_kernels_have() {
        let defined: BTreeSet<_> =
            PREDICTIONS.iter().flat_map(|(_, text)| text.lines()).filter_map(op_defined_by).collect();
        let claimed = CATALOGUE.iter().filter(|op| op.prediction == Prediction::Gpu).map(|op| op.name).collect();
        let unmatched: Vec<_> = defined.symmetric_difference(&claimed).collect();
        assert!(unmatched.is_empty(), "the catalogue and kernels/judge/ disagree on {unmatched:?}");
    }
}
