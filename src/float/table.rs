//! Every format, one row each. All other code takes what it knows of a format from here.

use super::Specials::{self, AllFinite, Ieee, NanForMinusZero, OneNanEachSign, PowersOfTwo};
use super::format::{Encoding, Format, Names};

const fn float(mantissa_bits: u32, bias: i32, specials: Specials) -> Encoding {
    Encoding::Float { mantissa_bits, bias, specials }
}

const fn ieee(mantissa_bits: u32, bias: i32) -> Encoding {
    float(mantissa_bits, bias, Ieee)
}

const SIGNED: Encoding = Encoding::Integer { signed: true };
const UNSIGNED: Encoding = Encoding::Integer { signed: false };

/// The columns are the name, the bits and the encoding, and then the fields of [`Names`] in order.
macro_rules! format {
    ($name:literal, $bits:literal, $encoding:expr, $dtype:literal, $c:literal, $c_pair:literal, $cuda:literal, $aliases:expr) => {
        Format {
            name: $name,
            bits: $bits,
            encoding: $encoding,
            names: &Names { dtype: $dtype, c_type: $c, c_pair: $c_pair, in_cuda: $cuda, aliases: &$aliases },
        }
    };
}

#[rustfmt::skip]
pub const FORMATS: &[Format] = &[
    format!("f16",      16, ieee(10, 15),                  "float16",         "__half",              "__half2",         "half",      ["half", "fp16", "binary16"]),
    format!("bf16",     16, ieee(7, 127),                  "bfloat16",        "__nv_bfloat16",       "__nv_bfloat162",  "bfloat16",  []),
    // ml_dtypes' `float8_e4m3` is no alias: it has infinities.
    format!("e4m3",      8, float(3, 7, OneNanEachSign),   "float8_e4m3fn",   "__nv_fp8_e4m3",       "__nv_fp8x2_e4m3", "__NV_E4M3", ["e4m3fn", "fp8_e4m3"]),
    format!("e5m2",      8, ieee(2, 15),                   "float8_e5m2",     "__nv_fp8_e5m2",       "__nv_fp8x2_e5m2", "__NV_E5M2", ["fp8_e5m2"]),
    format!("e4m3fnuz",  8, float(3, 8, NanForMinusZero),  "float8_e4m3fnuz", "__hip_fp8_e4m3_fnuz", "uchar2",          "",          ["e4m3_fnuz"]),
    format!("e5m2fnuz",  8, float(2, 16, NanForMinusZero), "float8_e5m2fnuz", "__hip_fp8_e5m2_fnuz", "uchar2",          "",          ["e5m2_fnuz"]),
    format!("e8m0",      8, float(0, 127, PowersOfTwo),    "float8_e8m0fnu",  "__nv_fp8_e8m0",       "__nv_fp8x2_e8m0", "",          ["e8m0fnu", "ue8m0"]),
    format!("e2m3",      6, float(3, 1, AllFinite),        "float6_e2m3fn",   "__nv_fp6_e2m3",       "__nv_fp6x2_e2m3", "__NV_E2M3", ["e2m3fn", "fp6_e2m3"]),
    format!("e3m2",      6, float(2, 3, AllFinite),        "float6_e3m2fn",   "__nv_fp6_e3m2",       "__nv_fp6x2_e3m2", "__NV_E3M2", ["e3m2fn", "fp6_e3m2"]),
    format!("e2m1",      4, float(1, 1, AllFinite),        "float4_e2m1fn",   "__nv_fp4_e2m1",       "__nv_fp4x2_e2m1", "__NV_E2M1", ["e2m1fn", "fp4_e2m1", "fp4"]),
    format!("f32",      32, ieee(23, 127),                 "float32",         "float",               "float2",          "float",     ["float", "fp32", "single"]),
    format!("f64",      64, ieee(52, 1023),                "float64",         "double",              "double2",         "double",    ["double", "fp64"]),
    format!("i8",        8, SIGNED,                        "int8",            "signed char",         "char2",           "",          []),
    format!("u8",        8, UNSIGNED,                      "uint8",           "unsigned char",       "uchar2",          "",          []),
    format!("i16",      16, SIGNED,                        "int16",           "short",               "short2",          "short",     []),
    format!("u16",      16, UNSIGNED,                      "uint16",          "unsigned short",      "ushort2",         "ushort",    []),
    format!("i32",      32, SIGNED,                        "int32",           "int",                 "int2",            "int",       []),
    format!("u32",      32, UNSIGNED,                      "uint32",          "unsigned",            "uint2",           "uint",      []),
];

/// The result of a predicate, which is 0 or 1. No option names it.
pub const BOOL: Format = format!("bool", 16, UNSIGNED, "bool", "bool", "", "", []);

pub const F16: Format = row("f16");
pub const BF16: Format = row("bf16");
pub const F32: Format = row("f32");
pub const F64: Format = row("f64");

/// The default formats, and the ones that have vector references.
pub const HALVES: [Format; 2] = [F16, BF16];

/// The row of this name. A name that is not there stops the build.
pub const fn row(name: &str) -> Format {
    let mut index = 0;
    while !FORMATS[index].name.eq_ignore_ascii_case(name) {
        index += 1;
    }
    FORMATS[index]
}
