//! The raw options that say what to sweep. They are the flags of `run` and `eval` and the keys of a suite's entry.
//!
//! They hold no logic: [`Entry`](super::Entry) gives them their meaning. The comment on a field is its text in `--help`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_with::{OneOrMany, serde_as};

use super::own_subjects::OwnSubjects;
use crate::backend::Launch;
use crate::choice::{AnyCase, choice};
use crate::float::Direction;
use crate::gpu_judge::Choice;
use crate::modules::Preset;
use crate::subject::blocks::is_whole_row;
use crate::subject::{OptionGroup, PythonOptions};
use crate::sweep::InputRange;

#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    #[serde(flatten)]
    pub what: What,
    #[command(flatten)]
    #[serde(flatten)]
    pub subjects: Subjects,
    #[command(flatten)]
    #[serde(flatten)]
    pub python: PythonOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub compiling: Compiling,
    #[command(flatten)]
    #[serde(flatten)]
    pub judging: Judging,
    #[command(flatten)]
    #[serde(flatten)]
    pub in_suite: InSuite,
    /// This comes last, since it takes the keys that the others leave.
    #[command(flatten)]
    #[serde(flatten)]
    pub own_subjects: OwnSubjects,
}

#[serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "What to sweep")]
pub struct What {
    /// Families of sweeps [default: numeric, or that of the op]
    #[arg(long, value_delimiter = ',')]
    #[serde_as(as = "OneOrMany<_>")]
    pub module: Vec<String>,
    /// Operations; see `ulpsweep list` [default: the quick suite's]
    #[arg(long, value_delimiter = ',')]
    #[serde_as(as = "OneOrMany<_>")]
    pub op: Vec<String>,
    /// Number formats [default: f16,bf16]
    #[arg(long, value_delimiter = ',')]
    #[serde_as(as = "OneOrMany<_>")]
    pub format: Vec<String>,
    /// For convert, --define, --against, stochastic rounding and quantisers: the formats of the result [default: all for convert]
    #[arg(long, value_delimiter = ',', value_name = "FORMAT")]
    #[serde_as(as = "OneOrMany<_>")]
    pub to: Vec<String>,
    /// For convert: the directions of rounding. Any op or formula takes stochastic too [default: nearest]
    #[arg(long, value_delimiter = ',', value_parser = choice::<Direction>())]
    #[serde_as(as = "OneOrMany<AnyCase>")]
    pub rounding: Vec<Direction>,
    /// For --to and fp8: clamp to the largest finite value, as PTX's satfinite does
    #[arg(long)]
    pub saturate: bool,
    /// For fma: all 2^48 triples in place of the directed set; needs a CUDA subject. For a formula of a matrix product: every pair of factors
    #[arg(long)]
    pub exhaustive: bool,
    /// An op of your own, as a formula in a, b and c: 'silu(a) * b', or with several results 'a + b, a - b'; --op then only names it
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    pub define: Option<String>,
    /// Up to 8 names for the operands, in the order of the call, each with an optional format: q:i8,scale:f16
    #[arg(long, value_delimiter = ',', value_name = "NAME[:FORMAT]")]
    #[serde_as(as = "OneOrMany<_>")]
    pub operands: Vec<String>,
    /// The same for the results of a formula. One that has an operand's name is written over it [default: out0,out1,...]
    #[arg(long, value_delimiter = ',', value_name = "NAME[:FORMAT]")]
    #[serde_as(as = "OneOrMany<_>")]
    pub results: Vec<String>,
    /// A scalar of the formula or of the op, with one sweep for each value: cap=30,50; may be repeated
    #[arg(long, value_name = "NAME=VALUES")]
    #[serde(deserialize_with = "listed_parameters")]
    pub param: Vec<String>,
    /// The op's derivative by this operand; PyTorch and JAX subjects are differentiated, and any other is the derivative
    #[arg(long, value_name = "OPERAND")]
    pub grad: Option<String>,
    /// With --against: how many operands the op has, so that --op may be any name
    #[arg(long, value_name = "N")]
    pub arity: Option<u32>,
    /// The lengths of rows, the inner dimensions of a product, or the numbers of keys, such as 1..512,4096 [default: 1..512, those around each power of two, and model sizes]
    #[arg(long, value_name = "LIST")]
    #[serde(deserialize_with = "joined_text")]
    pub lengths: Option<String>,
    /// For rows, products and attention: each length, and each number of rows, columns or queries, is a multiple of this
    #[arg(long, value_name = "N")]
    pub multiple_of: Option<u32>,
    /// For rows and products: these operands have one value for each column, as a weight or a bias does
    #[arg(long, value_delimiter = ',', value_name = "OPERAND")]
    #[serde_as(as = "OneOrMany<_>")]
    pub per_column: Vec<String>,
    /// For the quantise module's nvfp4: the scale of the whole tensor, which multiplies each block's [default: 1]
    #[arg(long, value_name = "SCALE")]
    pub tensor_scale: Option<f64>,
    /// For quantisers: how many elements share a scale, or `row` for a whole row of --shape [default: the recipe's]
    #[arg(long, value_name = "N|row")]
    #[serde(deserialize_with = "joined_text")]
    pub block: Option<String>,
    /// Only these inputs: finite, LOW..HIGH, in decimal or hex bits, or a=LOW..HIGH,b=LOW..HIGH
    #[arg(long, allow_hyphen_values = true)]
    pub range: Option<InputRange>,
    /// Item sizes in bytes for the vsmem module, such as 1,8,380..390
    #[arg(long)]
    pub sizes: Option<String>,
}

#[serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Subject")]
pub struct Subjects {
    /// Built-in subjects: cpu, cuda, cuda-packed, cuda-approx [default: cpu, and cuda if there is a driver]
    #[arg(long, value_delimiter = ',', value_name = "SUBJECT")]
    #[serde_as(as = "OneOrMany<_>")]
    pub on: Vec<String>,
    /// The arrays that a Python, batch or --cuda-launch subject is tried on: whole, reversed, shuffled, ragged,
    /// strided, transposed or LENGTH, each with an optional +OFFSET, and huge; `sampled` is a quicker set, and `all` has
    /// all that the subject and its device can take
    /// [default: whole,reversed,whole+1,1021+3,15,1,shuffled,ragged]
    #[arg(long, value_name = "LIST")]
    #[serde(deserialize_with = "joined_text")]
    pub layouts: Option<String>,
}

/// A suite may give a number, or a list of names and numbers, which becomes the text that the option takes.
fn joined_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Option::deserialize(deserializer)?.map(joined))
}

/// A suite may give its parameters as the option's text, as a list of such texts, or as a table of values.
fn listed_parameters<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::Object(table) => table.into_iter().map(|(name, values)| format!("{name}={}", joined(values))).collect(),
        Value::Array(texts) => texts.into_iter().map(joined).collect(),
        text => vec![joined(text)],
    })
}

fn joined(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Array(items) => items.into_iter().map(joined).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

#[serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Compiling")]
pub struct Compiling {
    /// A compiler flag, passed as given: --flag=--use_fast_math
    #[arg(long, allow_hyphen_values = true)]
    #[serde_as(as = "OneOrMany<_>")]
    pub flag: Vec<String>,
    /// A header to include before the expression
    #[arg(long, value_name = "FILE")]
    #[serde_as(as = "OneOrMany<_>")]
    pub include: Vec<PathBuf>,
    /// A folder to search for headers
    #[arg(short = 'I', long, value_name = "DIR")]
    #[serde_as(as = "OneOrMany<_>")]
    pub include_dir: Vec<PathBuf>,
    /// A preprocessor definition
    #[arg(short = 'D', long = "macro", value_name = "NAME[=VALUE]")]
    #[serde_as(as = "OneOrMany<_>")]
    #[serde(rename = "macro")]
    pub macros: Vec<String>,
    /// The GPU architecture, such as sm_90 or compute_80 [default: the GPU's]
    #[arg(long)]
    pub arch: Option<String>,
    /// How kernels are started [default: host; for vsmem, all three]
    #[arg(long, value_delimiter = ',', value_parser = choice::<Launch>())]
    #[serde_as(as = "OneOrMany<AnyCase>")]
    pub launch: Vec<Launch>,
}

#[serde_as]
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Rule")]
pub struct Judging {
    /// A range, tolerances and layouts that suit the op and the format; any option beside it overrides its part
    #[arg(long, value_parser = choice::<Preset>())]
    #[serde_as(as = "Option<AnyCase>")]
    pub preset: Option<Preset>,
    /// The reference: exact, a built-in subject, or KIND:ARGUMENT such as table:FILE [default: exact]
    #[arg(long, value_name = "SUBJECT")]
    pub against: Option<String>,
    /// The tolerance, in representable values [default: 1, or 0 for ops that select, round or cast]
    #[arg(long, value_name = "N", overrides_with = "ulp")]
    pub ulp: Option<u32>,
    /// In place of --ulp: the greatest error against the true value, such as 0.51
    #[arg(long, value_name = "X", overrides_with = "max_ulp")]
    pub max_ulp: Option<f64>,
    /// An absolute tolerance: finite results this close to the reference pass too
    #[arg(long, value_name = "DISTANCE", overrides_with = "atol")]
    pub atol: Option<f64>,
    /// A relative tolerance: finite results within atol + rtol * |reference| pass too
    #[arg(long, value_name = "R")]
    pub rtol: Option<f64>,
    /// Results pass too if working the formula out in this type could give them: f32, f16, bf16, f64, or a number of
    /// significant bits
    #[arg(long, value_name = "TYPE")]
    #[serde(deserialize_with = "joined_text")]
    pub compute_type: Option<String>,
    /// For --rounding stochastic: each chance may be off by 2^-N, as it is with N random bits [default: 20]
    #[arg(long, value_name = "N")]
    pub random_bits: Option<u32>,
    /// Whether +0 and -0 differ [default: sign]
    #[arg(long, value_parser = choice::<Zero>())]
    #[serde_as(as = "Option<AnyCase>")]
    pub zero: Option<Zero>,
    /// Which NaNs match [default: any]
    #[arg(long, value_parser = choice::<Nan>())]
    #[serde_as(as = "Option<AnyCase>")]
    pub nan: Option<Nan>,
    /// Accept subnormal inputs read as zero, and subnormal results flushed
    #[arg(long)]
    pub ftz: bool,
    /// Count the failures of a class, and let them pass: nan, or inf:a=-inf..-89; may be repeated
    #[arg(long, value_name = "CLASS[:RANGE]")]
    #[serde_as(as = "OneOrMany<_>")]
    pub waive: Vec<String>,
    /// Where results are compared with the reference; the report is the same [default: auto]
    #[arg(long, value_parser = choice::<Choice>())]
    #[serde_as(as = "Option<AnyCase>")]
    pub judge: Option<Choice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Zero {
    /// They differ
    Sign,
    /// They are the same
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Nan {
    /// Any two
    Any,
    /// Only those with the same sign and payload; needs --against
    Bits,
}

/// The keys that only a suite has.
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct InSuite {
    /// Each sweep runs once with each of these lists of flags.
    #[arg(skip)]
    pub flag_sets: Vec<Vec<String>>,
    /// The tolerance of single ops, which overrides `ulp`.
    #[arg(skip)]
    pub tolerance: BTreeMap<String, u32>,
    /// The steps that the tolerance grows by for each unit of the operand's magnitude.
    #[arg(skip)]
    pub ulp_per_unit: Option<f64>,
    /// Who promises the tolerance.
    #[arg(skip)]
    pub source: String,
    /// Whether to skip these sweeps on a machine that lacks what they need.
    #[arg(skip)]
    pub optional: bool,
}

/// An option that was given, and the setting that it belongs to.
pub struct Given {
    pub flag: String,
    pub setting: OptionGroup,
}

impl Arguments {
    pub fn is_empty(&self) -> bool {
        let names = [&self.what.module, &self.what.op, &self.what.format, &self.subjects.on];
        names.iter().all(|names| names.is_empty()) && self.given().is_empty()
    }

    /// The options that were given, but for those that every module reads. Each field is named here, so that a new one
    /// cannot be forgotten.
    pub fn given(&self) -> Vec<Given> {
        let What {
            module: _,
            op: _,
            format: _,
            to,
            rounding,
            saturate,
            exhaustive,
            define,
            operands,
            results,
            param,
            grad,
            arity,
            lengths,
            multiple_of,
            per_column,
            tensor_scale,
            block,
            range,
            sizes,
        } = &self.what;
        let Subjects { on: _, layouts } = &self.subjects;
        let PythonOptions { device, framework, shape, import_from } = &self.python;
        let Compiling { flag, include, include_dir, macros, arch, launch } = &self.compiling;
        let Judging {
            preset,
            against,
            ulp,
            max_ulp,
            atol,
            rtol,
            compute_type,
            random_bits,
            zero,
            nan,
            ftz,
            waive,
            judge: _,
        } = &self.judging;
        let InSuite { flag_sets, tolerance, ulp_per_unit, source: _, optional: _ } = &self.in_suite;
        let options = [
            ("to", OptionGroup::Function, !to.is_empty()),
            ("rounding", OptionGroup::Function, !rounding.is_empty()),
            ("saturate", OptionGroup::Function, *saturate),
            ("exhaustive", OptionGroup::Function, *exhaustive),
            ("define", OptionGroup::Function, define.is_some()),
            ("operands", OptionGroup::Operands, !operands.is_empty()),
            ("results", OptionGroup::Operands, !results.is_empty()),
            ("param", OptionGroup::Parameters, !param.is_empty()),
            ("grad", OptionGroup::Function, grad.is_some()),
            ("arity", OptionGroup::Function, arity.is_some()),
            ("lengths", OptionGroup::Rows, lengths.is_some()),
            ("multiple-of", OptionGroup::Rows, multiple_of.is_some()),
            ("per-column", OptionGroup::Rows, !per_column.is_empty()),
            ("tensor-scale", OptionGroup::TensorScale, tensor_scale.is_some()),
            ("block", OptionGroup::Block, block.is_some()),
            ("range", OptionGroup::Range, range.is_some()),
            ("sizes", OptionGroup::Sizes, sizes.is_some()),
            ("device", OptionGroup::Python, device.is_some()),
            ("framework", OptionGroup::Python, framework.is_some()),
            // A block that is a row has that length whatever the subject is.
            (
                "shape",
                if block.as_deref().is_some_and(is_whole_row) { OptionGroup::Block } else { OptionGroup::Python },
                shape.is_some(),
            ),
            ("import-from", OptionGroup::Python, import_from.is_some()),
            ("layouts", OptionGroup::Layouts, layouts.is_some()),
            ("flag", OptionGroup::Flags, !flag.is_empty()),
            ("flag-sets", OptionGroup::Flags, !flag_sets.is_empty()),
            ("include", OptionGroup::Include, !include.is_empty()),
            ("include-dir", OptionGroup::Preprocessor, !include_dir.is_empty()),
            ("macro", OptionGroup::Preprocessor, !macros.is_empty()),
            ("arch", OptionGroup::Arch, arch.is_some()),
            ("launch", OptionGroup::Launch, !launch.is_empty()),
            ("preset", OptionGroup::Preset, preset.is_some()),
            ("against", OptionGroup::Rule, against.is_some()),
            ("ulp", OptionGroup::Rule, ulp.is_some()),
            ("tolerance", OptionGroup::Rule, !tolerance.is_empty()),
            ("ulp-per-unit", OptionGroup::Rule, ulp_per_unit.is_some()),
            ("atol", OptionGroup::Rule, atol.is_some()),
            ("max-ulp", OptionGroup::Rule, max_ulp.is_some()),
            ("rtol", OptionGroup::Rule, rtol.is_some()),
            ("compute-type", OptionGroup::ComputeType, compute_type.is_some()),
            ("random-bits", OptionGroup::ComputeType, random_bits.is_some()),
            ("zero", OptionGroup::Rule, zero.is_some()),
            ("waive", OptionGroup::Rule, !waive.is_empty()),
            ("nan", OptionGroup::Rule, nan.is_some()),
            ("ftz", OptionGroup::Rule, *ftz),
        ];
        let own = self.own_subjects.given().map(|(name, _)| (name, OptionGroup::OwnSubject, true));
        let given = own.chain(options).filter(|&(_, _, is_given)| is_given);
        given.map(|(name, setting, _)| Given { flag: format!("--{name}"), setting }).collect()
    }
}
