//! The conversions that CUDA has, as the `cuda` and `cuda-packed` subjects spell them.

use super::microscaling;
use crate::float::{Direction, F16, F32, F64, Format, Rounding};
use crate::reference::Function;
use crate::subject::expression::{Expression, Operands, is_in_cuda};

fn is_fp8(format: Format) -> bool {
    format.bits == 8
}

pub(super) fn saturation(rounding: Rounding) -> &'static str {
    if rounding.saturate { "__NV_SATFINITE" } else { "__NV_NOSAT" }
}

/// How the names of the intrinsics end, as in `__float2half_rn`.
fn suffix(direction: Direction) -> Option<&'static str> {
    Some(match direction {
        Direction::Nearest => "rn",
        Direction::Zero => "rz",
        Direction::Up => "ru",
        Direction::Down => "rd",
        Direction::Stochastic => return None,
    })
}

pub fn scalar(function: Function) -> Option<Expression> {
    let Function { format: from, to, rounding, .. } = function;
    let source = from.names.in_cuda;
    let target = to.names.in_cuda;
    let mode = suffix(rounding.direction)?;
    let is_nearest = rounding.direction == Direction::Nearest;
    let is_plain = rounding == Rounding::default();
    let text = if !is_in_cuda(from) || !is_in_cuda(to) {
        return None;
    } else if microscaling::has(function) {
        microscaling::scalar(function)?
    } else if is_fp8(to) {
        let rest = format!("{}, {target}", saturation(rounding));
        match from.bits {
            _ if !is_nearest || !from.is_float() => return None,
            8 => format!("__nv_cvt_float_to_fp8(float(a), {rest})"),
            16 => format!("__nv_cvt_{source}raw_to_fp8(a, {rest})"),
            _ => format!("__nv_cvt_{source}_to_fp8(a, {rest})"),
        }
    } else if to == F32 {
        is_plain.then(|| "float(a)".into())?
    } else if rounding.saturate {
        let exists = from == F32 && matches!(rounding.direction, Direction::Nearest | Direction::Zero);
        exists.then(|| format!("ulpsweep::{}_satfinite_{mode}(a)", to.name))?
    } else if from == F64 {
        is_nearest.then(|| format!("__double2{target}(a)"))?
    } else if is_fp8(from) {
        (is_plain && to.is_float()).then(|| format!("{}(a)", to.names.c_type))?
    } else if !from.is_float() || !to.is_float() {
        format!("__{source}2{target}_{mode}(a)")
    } else {
        // Where CUDA has nothing direct, widening to float is exact.
        format!("__float2{target}_{mode}(float(a))")
    };
    Some(Expression { function, operands: Operands::Native, text })
}

/// But for the microscaling formats, the two-lane forms round only to nearest.
pub fn packed(function: Function) -> Option<Expression> {
    let Function { format: from, to, rounding, .. } = function;
    let source = from.names.in_cuda;
    let target = to.names.in_cuda;
    let text = match () {
        _ if !is_in_cuda(from) || !is_in_cuda(to) => return None,
        _ if microscaling::has(function) => microscaling::packed(function)?,
        _ if rounding.direction != Direction::Nearest || !from.is_float() => return None,
        _ if is_fp8(to) && !is_fp8(from) => {
            let raw = if from.bits == 16 { "raw" } else { "" };
            format!("__nv_cvt_{source}{raw}2_to_fp8x2(a, {}, {target})", saturation(rounding))
        }
        _ if rounding.saturate => return None,
        _ if from == F32 => format!("__float22{target}2_rn(a)"),
        _ if is_fp8(from) && to == F16 => format!("__nv_cvt_fp8x2_to_halfraw2(a.__x, {source})"),
        _ if is_fp8(from) && to == F32 => "float2(a)".into(),
        _ if to == F32 => format!("__{source}22float2(a)"),
        _ => return None,
    };
    Some(Expression { function, operands: Operands::Packed, text })
}
