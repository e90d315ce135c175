//! Which of the built-in CUDA subjects use a [`Feature`] that some toolkit or GPU lacks.

use std::path::Path;

use super::{BuiltIn, microscaling};
use crate::backend::cuda::{Feature, Version};
use crate::float::{BF16, Format};
use crate::reference::Function;
use crate::reference::OPERAND_NAMES;
use crate::subject::Opening;
use crate::subject::expression::{Expression, Operands};

pub(super) fn of_built_in(subject: BuiltIn, expression: &Expression) -> Vec<Feature> {
    let function = expression.function;
    if function.op.converts() { of_conversion(subject, function) } else { of_op(subject, expression) }
}

fn of_op(subject: BuiltIn, expression: &Expression) -> Vec<Feature> {
    let function = expression.function;
    let is_bf16 = function.format == BF16;
    let is_approx = subject == BuiltIn::Approximate;
    let through_float = expression.operands == Operands::Float;
    match function.op.name {
        "tanh" if function.is_single() && is_approx => vec![Feature::F32Tanh],
        _ if function.is_single() => Vec::new(),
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

fn of_conversion(subject: BuiltIn, function: Function) -> Vec<Feature> {
    let Function { format: from, to, rounding, .. } = function;
    let is_bf16_with = |other: fn(Format) -> bool| from == BF16 && other(to) || to == BF16 && other(from);
    let is_packed = subject == BuiltIn::Packed;
    if microscaling::has(function) {
        vec![Feature::Microscaling]
    } else if to == BF16 && rounding.saturate {
        vec![Feature::Bf16Saturation]
    } else if is_bf16_with(|other| !other.is_float()) || is_packed && is_bf16_with(|other| other.bits == 32) {
        vec![Feature::Bf16Intrinsics]
    } else {
        Vec::new()
    }
}

impl Opening<'_> {
    /// What an expression of the `libcudacxx` suite needs. Such an expression is a bare call of the op's namesake, and counts as ours.
    pub fn libcudacxx_feature(self) -> Option<Feature> {
        let Opening { argument, function, options, .. } = self;
        let operands = OPERAND_NAMES[..function.op.arity() as usize].join(", ");
        let is_ours = options.compiler.includes == [Path::new("cuda/std/cmath")]
            && function.format.bits == 16
            && argument == format!("cuda::std::{}({operands})", function.op.name);
        is_ours.then(|| Feature::HalfMath(first_cccl_with(function.op.name)))
    }
}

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
