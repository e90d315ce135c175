//! The conversions that CUDA has, as the `cuda` and `cuda-packed` subjects spell them.

use crate::float::{Direction, Format, Rounding};
use crate::ops::{Function, Spelling};

/// A format's name in `cuda_fp8.h`, if it has one.
pub fn fp8_name(format: Format) -> Option<&'static str> {
    [("e4m3", "__NV_E4M3"), ("e5m2", "__NV_E5M2")].iter().find(|row| row.0 == format.name).map(|row| row.1)
}

/// A format's name inside those of the intrinsics, as in `__float2half_rn`.
fn word(format: Format) -> Option<&'static str> {
    let words = [
        ("f16", "half"),
        ("bf16", "bfloat16"),
        ("f32", "float"),
        ("f64", "double"),
        ("i16", "short"),
        ("u16", "ushort"),
        ("i32", "int"),
        ("u32", "uint"),
    ];
    words.iter().find(|row| row.0 == format.name).map(|row| row.1)
}

fn saturation(rounding: Rounding) -> &'static str {
    if rounding.saturate { "__NV_SATFINITE" } else { "__NV_NOSAT" }
}

pub fn scalar(Function { format: from, to, rounding, .. }: Function) -> Option<Spelling<String>> {
    let mode = ["rn", "rz", "ru", "rd"][rounding.direction as usize];
    let (nearest, plain) = (rounding.direction == Direction::Nearest, rounding == Rounding::default());
    // Where CUDA has nothing direct, widening to float is exact.
    let through_float = from.is_float() && from.bits <= 32;
    let text = match (word(from), word(to), fp8_name(to)) {
        (source, _, Some(fp8)) if nearest && from.is_float() => {
            let (source, operand) = match source {
                Some(half @ ("half" | "bfloat16")) => (format!("{half}raw"), "a"),
                Some(wide) => (wide.into(), "a"),
                None => ("float".into(), "float(a)"),
            };
            format!("__nv_cvt_{source}_to_fp8({operand}, {}, {fp8})", saturation(rounding))
        }
        (_, None, _) => return None,
        (_, Some("float"), _) if plain => "float(a)".into(),
        (_, Some("float"), _) => return None,
        (Some("float"), ..) if rounding.saturate && ["rn", "rz"].contains(&mode) => {
            format!("ulpsweep::{}_satfinite_{mode}(a)", to.name)
        }
        _ if rounding.saturate => return None,
        (Some("double"), Some(target), _) if nearest => format!("__double2{target}(a)"),
        (None, ..) if plain && to.is_float() => format!("{}(a)", to.c_types[0]),
        (Some(source), Some(target), _) if !from.is_float() || !to.is_float() => {
            format!("__{source}2{target}_{mode}(a)")
        }
        (Some(_), Some(target), _) if through_float => format!("__float2{target}_{mode}(float(a))"),
        _ => return None,
    };
    Some(Spelling::Native(text))
}

/// The two-lane forms round only to nearest.
pub fn packed(Function { format: from, to, rounding, .. }: Function) -> Option<Spelling<String>> {
    let text = match (word(from), word(to), fp8_name(to)) {
        _ if rounding.direction != Direction::Nearest || !from.is_float() => return None,
        (Some(source), _, Some(fp8)) => {
            let raw = if from.bits == 16 { "raw" } else { "" };
            format!("__nv_cvt_{source}{raw}2_to_fp8x2(a, {}, {fp8})", saturation(rounding))
        }
        _ if rounding.saturate => return None,
        (Some("float"), Some(target), _) => format!("__float22{target}2_rn(a)"),
        (Some(source), Some("float"), _) => format!("__{source}22float2(a)"),
        (None, Some("half"), _) => format!("__nv_cvt_fp8x2_to_halfraw2(a.__x, {})", fp8_name(from)?),
        (None, Some("float"), _) => "float2(a)".into(),
        _ => return None,
    };
    Some(Spelling::Packed(text))
}
