//! CUDA's conversions to and from the microscaling formats: fp4, fp6 and their scale, e8m0.

use super::conversions::saturation;
use crate::backend::cuda::is_specific_target;
use crate::float::{BF16, Direction, F16, F32, F64, Format, Rounding};
use crate::reference::Function;

/// Whether a function takes or gives one of these formats.
pub fn has(function: Function) -> bool {
    is_one(function.format) || is_one(function.to)
}

fn is_one(format: Format) -> bool {
    format.bits < 8 || format.is_scale()
}

/// Says so if the headers use plain code for such a function, where they might have used an instruction.
///
/// The instructions came with Blackwell, and only a build for one family or one GPU has them, such as `sm_100a`.
/// Those for fp4 and fp6 take no f64, and round only to nearest.
pub fn software_note(function: Function, arch: &str) -> Option<String> {
    let has_instructions = is_specific_target(arch) && !arch.ends_with("_90a");
    let is_rounded_by_code = function.format == F64 || function.rounding.direction != Direction::Nearest;
    let is_software = has(function) && (!has_instructions || function.to.bits < 8 && is_rounded_by_code);
    is_software.then(|| format!("on {arch}, CUDA's headers do this conversion in software"))
}

/// The format's part of the names of its conversions.
fn stem(format: Format) -> String {
    if format.is_scale() { format.name.into() } else { format!("fp{}", format.bits) }
}

/// The arguments that follow the value, if CUDA has this rounding.
fn options(to: Format, rounding: Rounding) -> Option<String> {
    let mode = match rounding.direction {
        Direction::Zero => "cudaRoundZero",
        Direction::Up if to.is_scale() => "cudaRoundPosInf",
        Direction::Nearest if !to.is_scale() => "cudaRoundNearest",
        _ => return None,
    };
    Some(format!("{}, {mode}", if to.is_scale() { saturation(rounding) } else { to.names.in_cuda }))
}

/// The operand as a float. It passes through the one 16-bit type that CUDA widens its format to, which is exact.
fn as_float(from: Format) -> String {
    match () {
        _ if from.is_scale() => "float(__nv_bfloat16(__nv_cvt_e8m0_to_bf16raw(a.__x)))".into(),
        _ if is_one(from) => format!("float(__half({}))", as_half(from)),
        _ => "float(a)".into(),
    }
}

fn as_half(from: Format) -> String {
    format!("__nv_cvt_{}_to_halfraw(a.__x, {})", stem(from), from.names.in_cuda)
}

pub fn scalar(Function { format: from, to, rounding, .. }: Function) -> Option<String> {
    if !from.is_float() || !to.is_float() {
        return None;
    }
    let source = from.names.in_cuda;
    let float = as_float(from);
    if is_one(to) {
        let (target, options) = (stem(to), options(to, rounding)?);
        return Some(match from.bits {
            16 if from == BF16 || !to.is_scale() => format!("__nv_cvt_{source}raw_to_{target}(a, {options})"),
            64 => format!("__nv_cvt_double_to_{target}(a, {options})"),
            _ => format!("__nv_cvt_float_to_{target}({float}, {options})"),
        });
    }
    Some(match () {
        _ if rounding.direction != Direction::Nearest => return None,
        _ if to.bits == 8 => format!("__nv_cvt_float_to_fp8({float}, {}, {})", saturation(rounding), to.names.in_cuda),
        _ if rounding.saturate => return None,
        _ if to == F32 => float,
        _ if to == BF16 && from.is_scale() => "__nv_cvt_e8m0_to_bf16raw(a.__x)".into(),
        _ if to == F16 && !from.is_scale() => as_half(from),
        _ => format!("__float2{}_rn({float})", to.names.in_cuda),
    })
}

pub fn packed(Function { format: from, to, rounding, .. }: Function) -> Option<String> {
    if !from.is_float() {
        return None;
    }
    let source = from.names.in_cuda;
    if is_one(to) {
        let (target, options) = (stem(to), options(to, rounding)?);
        return Some(match from.bits {
            16 if !to.is_scale() => format!("__nv_cvt_{source}raw2_to_{target}x2(a, {options})"),
            16 if from == BF16 => format!("__nv_cvt_bfloat162raw_to_e8m0x2(a, {options})"),
            32 | 64 => format!("__nv_cvt_{source}2_to_{target}x2(a, {options})"),
            _ => return None,
        });
    }
    match () {
        _ if rounding != Rounding::default() => None,
        _ if from.is_scale() => (to == BF16).then(|| "__nv_cvt_e8m0x2_to_bf162raw(a.__x)".into()),
        _ => (to == F16).then(|| format!("__nv_cvt_{}x2_to_halfraw2(a.__x, {source})", stem(from))),
    }
}
