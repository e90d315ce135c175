//! Subjects that are a CUDA expression: the built-in ones, `--cuda` and `--cuda-packed`. `launch` has `--cuda-launch`.

mod atomic;
mod conversions;
mod copies;
pub(super) mod features;
mod launch;
mod microscaling;
mod on_arrays;
mod resident;
mod source;
mod spellings;
mod tensor_cores;
pub mod users_code;

pub use atomic::Atomic;
pub use launch::CudaLaunch;
pub use source::KernelSource;
pub use tensor_cores::CudaMma;
use tensor_cores::Instructions;

use super::expression::{Expression, Operands, with_signature};
use super::{Kind, MatrixInstruction, OpenedShaped, Opening, OptionGroup, Options, Usage};
use crate::backend::cuda::{Build, Feature};
use crate::backend::{DeviceCode, Launch, Needs};
use crate::float::HALVES;
use crate::gpu_judge::{Residence, Resident};
use crate::reference::{Function, ShapedFunction, Signature};
use crate::sweep::Source;
use crate::{Error, Result};

/// Each header of CUDA's that has a small format, after the start of the names of its types.
const HEADERS: [(&str, &str); 3] =
    [("__half", "cuda_fp16.h"), ("__nv_bfloat16", "cuda_bf16.h"), ("__nv_fp8", "cuda_fp8.h")];
/// Older toolkits lack these, so a kernel gets them only if its function is in such a format.
const NEWER_HEADERS: [(&str, &str); 2] = [("__nv_fp6", "cuda_fp6.h"), ("__nv_fp4", "cuda_fp4.h")];

const USE_NVCC: &str = "--cuda compiles with NVRTC, which takes little host code and only part of the standard library. \
                        For a file that needs nvcc, use --cuda-launch with a call of its launcher.";

#[derive(Clone, Copy, PartialEq)]
pub enum BuiltIn {
    Scalar,
    Packed,
    Approximate,
}

/// A kind of subject that is compiled into `kernels/numeric.cu`.
#[derive(Clone, Copy, PartialEq)]
pub enum CudaExpression {
    BuiltIn(BuiltIn),
    UsersScalar,
    UsersPacked,
}

impl BuiltIn {
    fn expression(self, function: Function) -> Option<Expression> {
        match self {
            Self::Scalar if function.op.converts() => conversions::scalar(function),
            Self::Packed if function.op.converts() => conversions::packed(function),
            _ if function.is_single() => spellings::in_f32(self, function),
            _ if HALVES.contains(&function.format) => spellings::of(self, function),
            _ => None,
        }
    }
}

impl CudaExpression {
    fn is_packed(self) -> bool {
        matches!(self, Self::BuiltIn(BuiltIn::Packed) | Self::UsersPacked)
    }

    fn kernel_build(self, opening: Opening) -> Result<Build> {
        let function = opening.function;
        if let Self::BuiltIn(built_in) = self {
            let missing = || Error::Usage(format!("there is no {}", opening.name()));
            let expression = built_in.expression(function).ok_or_else(missing)?;
            let includes = include_lines(function.signature(), false) + "#include \"ulpsweep/functions.cuh\"\n";
            return build_of(&expression, includes, Some(features::of_built_in(built_in, &expression)), opening);
        }
        let operands = if self.is_packed() { Operands::Packed } else { Operands::Native };
        let expression = Expression { function, operands, text: opening.argument.into() };
        let feature = opening.libcudacxx_feature().filter(|_| self == Self::UsersScalar);
        let compiler = &opening.options.compiler;
        let files = if feature.is_some() { compiler.include_lines() } else { users_code::include_lines(compiler) };
        let includes = include_lines(function.signature(), true) + &files?;
        let mut build = build_of(&expression, includes, feature.map(|feature| vec![feature]), opening)?;
        if !function.signature().is_simple() {
            build.source = on_arrays::SOURCE.into();
            build.headers.push(expression.element_header());
        }
        Ok(build)
    }

    fn load(self, opening: Opening) -> Result<KernelSource> {
        let cuda = &opening.backend.cuda;
        let build = self.kernel_build(opening)?;
        // The user's code may read files, whose changes the cache would not see.
        let image = if matches!(self, Self::BuiltIn(_)) { cuda.compile_cached(&build) } else { cuda.compile(&build) };
        let image = image.map_err(|error| with_signature(error, opening.function.signature()));
        let has_files = !opening.options.compiler.includes.is_empty();
        let image = image.map_err(|error| if has_files { error.with_advice(USE_NVCC) } else { error })?;
        let kernel = cuda.gpu()?.load(&image).and_then(|program| program.kernel("ulpsweep_sweep"));
        let kernel =
            kernel.map_err(|cause| Error::Unfinished(format!("this GPU cannot run the compiled kernel: {cause}")))?;
        let lanes = if self.is_packed() { 2 } else { 1 };
        Ok(KernelSource { cuda, kernel, lanes, width: opening.function.width(), code_hash: image.hash() })
    }
}

impl Kind for CudaExpression {
    fn usage(&self) -> Usage {
        let (name, about) = match self {
            Self::BuiltIn(BuiltIn::Scalar) => {
                ("cuda", "CUDA's scalar intrinsics, through float where it has none; for matmul, the tensor cores")
            }
            Self::BuiltIn(BuiltIn::Packed) => ("cuda-packed", "CUDA's two-lane intrinsics; each lane sees every input"),
            Self::BuiltIn(BuiltIn::Approximate) => ("cuda-approx", "the GPU's approximate instructions"),
            Self::UsersScalar => ("cuda", "A CUDA expression in a, b and c"),
            Self::UsersPacked => ("cuda-packed", "A CUDA expression in a, b and c, which have two lanes each"),
        };
        Usage { name, argument: (!matches!(self, Self::BuiltIn(_))).then_some("EXPR"), about }
    }

    fn reads(&self, _: &str) -> &'static [OptionGroup] {
        use OptionGroup::{Arch, Flags, Include, Launch, Preprocessor};
        match self {
            Self::BuiltIn(_) => &[Flags, Preprocessor, Arch, Launch],
            _ => &[Flags, Preprocessor, Include, Arch, Launch],
        }
    }

    fn needs(&self) -> Needs {
        Needs::CUDA_GPU
    }

    fn takes_any_signature(&self) -> bool {
        *self == Self::UsersScalar
    }

    fn implements(&self, function: Function) -> bool {
        if let Self::BuiltIn(built_in) = self { built_in.expression(function).is_some() } else { true }
    }

    fn note(&self, opening: Opening) -> Result<Option<String>> {
        Ok(microscaling::software_note(opening.function, &target(opening)?))
    }

    fn build(&self, opening: Opening) -> Result<Option<DeviceCode>> {
        Ok(Some(DeviceCode::Cuda(self.kernel_build(opening)?)))
    }

    fn open(&self, opening: Opening) -> Result<Box<dyn Source>> {
        let source = self.load(opening)?;
        if !opening.function.signature().is_simple() {
            return Ok(on_arrays::source(opening.function, source));
        }
        source::Buffers::reserve(source.cuda, opening.function)?;
        Ok(Box::new(source))
    }

    fn residence(&self, options: &Options) -> Residence {
        residence(self.is_packed(), options)
    }

    fn open_resident(&self, opening: Opening) -> Result<Box<dyn Resident>> {
        Ok(Box::new(self.load(opening)?))
    }

    fn matrix_instructions(&self) -> &'static [MatrixInstruction] {
        if *self == Self::BuiltIn(BuiltIn::Scalar) { tensor_cores::INSTRUCTIONS } else { &[] }
    }

    fn open_shaped(&self, opening: Opening<&ShapedFunction>) -> Result<OpenedShaped> {
        Instructions::Newest.open(opening)
    }

    fn build_shaped(&self, opening: Opening<&ShapedFunction>) -> Result<Option<DeviceCode>> {
        Ok(Some(DeviceCode::Cuda(Instructions::Newest.build(opening)?)))
    }
}

/// Puts an expression into `kernels/numeric.cu`. If the code is ours, `needs` has what it uses that some toolkits or
/// GPUs lack.
fn build_of(expression: &Expression, includes: String, needs: Option<Vec<Feature>>, opening: Opening) -> Result<Build> {
    let options = opening.options;
    let mut headers = expression.headers(includes, &options.parameters);
    headers.push(("ulpsweep/functions.cuh".into(), include_str!("../../../kernels/functions.cuh").into()));
    headers.push(("ulpsweep/special.cuh".into(), include_str!("../../../kernels/special.cuh").into()));
    let build = Build {
        name: opening.name(),
        source: include_str!("../../../kernels/numeric.cu").into(),
        headers,
        options: expression.definitions(),
        flags: options.compiler.arguments(),
        arch: target(opening)?,
        launch: options.gpu.launch,
        link_arch: None,
        built_in: needs.is_some(),
        features: needs.unwrap_or_default(),
    };
    Ok(if build.built_in { build } else { users_code::with_standard_headers(build) })
}

/// The architecture that a subject is built for. By default, the user's code gets the GPU's specific instructions too.
fn target<F>(Opening { subject, options, backend, .. }: Opening<F>) -> Result<String> {
    let chosen = options.gpu.arch.as_deref();
    if subject.is_custom() { backend.cuda.arch_or_specific(chosen) } else { backend.cuda.arch_or_own(chosen) }
}

pub fn residence(is_packed: bool, options: &Options) -> Residence {
    match options.gpu.launch {
        Launch::Graph => {
            Residence::Unreachable("each replay of a graph has results of its own, which the GPU cannot join")
        }
        _ => Residence::Gpu { lanes: 1 + usize::from(is_packed) },
    }
}

/// Includes the headers of a function's formats and, if asked, all those that every toolkit has. Headers are most of a
/// kernel's compile time, so one of ours gets only those that it needs.
fn include_lines(signature: Signature, with_usual: bool) -> String {
    let is_used = |prefix: &str| signature.arrays().iter().any(|own| own.format.names.c_type.starts_with(prefix));
    let usual = HEADERS.iter().filter(|(prefix, _)| with_usual || is_used(prefix));
    let newer = NEWER_HEADERS.iter().filter(|(prefix, _)| is_used(prefix));
    usual.chain(newer).map(|(_, header)| format!("#include <{header}>\n")).collect()
}
