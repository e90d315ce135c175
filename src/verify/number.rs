//! The Rust types that a closure may take and return.

use half::{bf16, f16};

use crate::float::Bits;

/// A type that holds one value of a format.
///
/// It is implemented for `half`'s `f16` and `bf16`, for `f32` and `f64`, for the integers of 8 to 32 bits, and for `bool` as
/// the result of a predicate. Implement it for a type of your own, such as an fp8:
///
/// ```
/// #[derive(Clone, Copy)]
/// struct E4m3(u8);
///
/// impl ulpsweep::Number for E4m3 {
///     const FORMAT: &str = "e4m3";
///     type Bits = u8;
///
///     fn from_bits(bits: u8) -> Self {
///         Self(bits)
///     }
///
///     fn to_bits(self) -> u8 {
///         self.0
///     }
/// }
///
/// ulpsweep::verify("neg", |x: E4m3| E4m3(x.0 ^ 0x80)).assert_ok();
/// ```
pub trait Number: Copy + 'static {
    /// The format's name, as `ulpsweep list` shows them.
    const FORMAT: &str;
    /// The unsigned integer type of the format's size.
    type Bits: Bits;

    /// The value that has this bit pattern.
    fn from_bits(bits: Self::Bits) -> Self;

    /// The bit pattern of the value.
    fn to_bits(self) -> Self::Bits;
}

macro_rules! numbers {
    ($($type:ident: $bits:ty),+) => {$(
        impl Number for $type {
            const FORMAT: &str = stringify!($type);
            type Bits = $bits;

            #[inline]
            fn from_bits(bits: $bits) -> Self {
                bytemuck::cast(bits)
            }

            #[inline]
            fn to_bits(self) -> $bits {
                bytemuck::cast(self)
            }
        }
    )+};
}
numbers!(f16: u16, bf16: u16, f32: u32, f64: u64, i8: u8, u8: u8, i16: u16, u16: u16, i32: u32, u32: u32);

impl Number for bool {
    const FORMAT: &str = "bool";
    type Bits = u16;

    #[inline]
    fn from_bits(bits: u16) -> Self {
        bits != 0
    }

    #[inline]
    fn to_bits(self) -> u16 {
        self.into()
    }
}
