//! Which of the built-in CUDA subjects use a [`Feature`] that some toolkit or card lacks.

use std::path::Path;

use crate::cuda::{Feature, Version};
use crate::float::{BF16, Format};
use crate::ops::{Function, Spelling};
use crate::subject::{Options, Subject};

/// The features that a subject uses, or `None` if it is the user's own code.
pub fn built_in_features(subject: &Subject, function: Function, options: &Options) -> Option<Vec<Feature>> {
    match subject {
        Subject::Cuda | Subject::CudaPacked | Subject::CudaApprox if function.op.converts() => {
            Some(of_conversion(subject, function))
        }
        Subject::Cuda | Subject::CudaPacked | Subject::CudaApprox => Some(of_op(subject, function)),
        // Earlier releases give the host's compiler few of these overloads, or none.
        Subject::Cpp(text) if is_libcudacxx(text, function, options) => {
            Some(vec![Feature::HalfMath(Version::new(3, 0))])
        }
        Subject::CudaExpression(text) if is_libcudacxx(text, function, options) => {
            Some(vec![Feature::HalfMath(first_cccl_with(function.op.name))])
        }
        _ => None,
    }
}

fn of_op(subject: &Subject, function: Function) -> Vec<Feature> {
    let is_bf16 = function.format == BF16;
    let is_approx = *subject == Subject::CudaApprox;
    let through_float = matches!(subject.spelling(function), Some(Spelling::Float(_)));
    match function.op.name {
        "tanh" => vec![Feature::Tanh],
        "fma" if is_bf16 => vec![Feature::Bf16Fma],
        "relu" | "minimum" | "maximum" => vec![Feature::NanMinMax],
        // These are written in `kernels/functions.cuh`, with no bf16 intrinsic.
        "signbit" | "copysign" => Vec::new(),
        "exp2" if is_approx && is_bf16 => Vec::new(),
        "exp2" if is_approx => vec![Feature::F16Exp2],
        _ if is_bf16 && !through_float => vec![Feature::Bf16Intrinsics],
        _ => Vec::new(),
    }
}

fn of_conversion(subject: &Subject, Function { format: from, to, rounding, .. }: Function) -> Vec<Feature> {
    let is_bf16_with = |other: fn(Format) -> bool| from == BF16 && other(to) || to == BF16 && other(from);
    let is_packed = *subject == Subject::CudaPacked;
    if to == BF16 && rounding.saturate {
        vec![Feature::Bf16Saturation]
    } else if is_bf16_with(|other| !other.is_float()) || is_packed && is_bf16_with(|other| other.bits == 32) {
        vec![Feature::Bf16Intrinsics]
    } else {
        Vec::new()
    }
}

/// Whether it is one of the expressions of the `libcudacxx` suite: a bare call of the op's namesake.
fn is_libcudacxx(text: &str, function: Function, options: &Options) -> bool {
    let operands = ["a", "b", "c"][..function.op.arity() as usize].join(", ");
    options.includes == [Path::new("cuda/std/cmath")]
        && function.format.bits == 16
        && text == format!("cuda::std::{}({operands})", function.op.name)
}

/// The first CCCL whose function of this name takes f16 and bf16 on the device.
fn first_cccl_with(op: &str) -> Version {
    match op {
        "sqrt" | "ceil" | "exp" | "log" | "hypot" | "atan2" => Version::new(2, 3),
        "sin" | "cos" | "tan" | "asin" | "acos" | "atan" => Version::new(2, 3),
        "sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh" => Version::new(2, 3),
        "abs" | "isnan" | "isinf" | "signbit" | "copysign" => Version::new(2, 5),
        "log2" | "log10" | "log1p" | "fmin" | "fmax" => Version::new(2, 8),
        _ => Version::new(3, 0),
    }
}
