//! Values as people write and read them.

use std::cmp::Ordering;

use dashu_float::round::mode::HalfEven;
use dashu_float::{DBig, FBig};

use super::{BOOL, Format};
use crate::{Error, Result};

impl Format {
    /// Reads hex bits (`0x3c00`), or a value: a decimal (`1.5`) or a hex float (`0x1.8p-3`). A value is rounded once,
    /// to nearest.
    pub fn parse(self, text: &str) -> Result<u64> {
        if without_hex_prefix(text).is_some_and(is_hex) {
            return self.parse_bits(text);
        }
        let refusal = |cause: &str| Error::Usage(format!("`{text}` {cause}"));
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let magnitude = Magnitude::from_hex_float(unsigned)
            .or_else(|| Magnitude::from_decimal(unsigned))
            .ok_or_else(|| refusal("is not hex bits (0x3c00), a decimal value (1.5) or a hex float (0x1.8p-3)"))?;
        let negative = text.starts_with('-');
        let signed = |magnitude: f64| if negative { -magnitude } else { magnitude };

        if !self.is_float() {
            let value = signed(magnitude.nearest);
            let bits = self.round(value);
            let is_exact = magnitude.side.is_eq() && self.decode(bits) == value;
            return if is_exact { Ok(bits) } else { Err(refusal(&format!("is not a value of {}", self.name))) };
        }
        if self.open_answers(super::Rounding::default(), signed(magnitude.nearest)).is_some() {
            return Err(refusal(&format!("is not a value of {}", self.name)));
        }
        if magnitude.nearest.is_nan() {
            return Ok(self.nan() | if negative { self.sign_bit() } else { 0 });
        }
        let unrounded = if self.bits == 64 { magnitude.nearest } else { magnitude.rounded_to_odd() };
        Ok(self.round(signed(unrounded)))
    }

    /// Reads a bit pattern in hex, with or without `0x`.
    pub fn parse_bits(self, text: &str) -> Result<u64> {
        let digits = without_hex_prefix(text).unwrap_or(text);
        match u64::from_str_radix(digits, 16) {
            Ok(bits) if is_hex(digits) && bits < self.patterns() => Ok(bits),
            _ => Err(Error::Usage(format!(
                "`{text}` is not a bit pattern of {}, which has {} bits",
                self.name, self.bits
            ))),
        }
    }

    /// How many hex digits a bit pattern is written with.
    pub fn hex_digits(self) -> usize {
        self.bits.div_ceil(4) as usize
    }

    /// A bit pattern in hex, with `0x` and leading zeros.
    pub fn hex(self, bits: u64) -> String {
        format!("0x{bits:0width$x}", width = self.hex_digits())
    }

    /// The bits in hex, and then their [decimal](Format::decimal).
    pub fn show(self, bits: u64) -> String {
        if self == BOOL { bits.to_string() } else { format!("{} ({})", self.hex(bits), self.decimal(bits)) }
    }

    /// The shortest decimal of at least five digits that reads back as these bits. Every digit of it is true.
    pub fn decimal(self, bits: u64) -> String {
        let value = self.decode(bits);
        if self.is_stray(bits) {
            return format!("no code of {}", self.name);
        }
        if !self.is_float() {
            return value.to_string();
        }
        let mut shortened = (4..17).filter_map(|places| format!("{value:.places$e}").parse::<f64>().ok());
        let short = shortened.find(|&short| self.round(short) == bits).unwrap_or(value);
        // Below 1e16 a number is written without an exponent, so a shortened whole one would be padded with false zeros.
        let is_padded = short.fract() == 0.0 && short.abs() < 1e16;
        format!("{:?}", if is_padded { value } else { short })
    }
}

fn without_hex_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

fn is_hex(digits: &str) -> bool {
    !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// A number that was written without a sign, and with any number of digits.
struct Magnitude {
    /// The f64 nearest to the written number.
    nearest: f64,
    /// How the written number compares with `nearest`.
    side: Ordering,
}

impl Magnitude {
    fn from_decimal(text: &str) -> Option<Self> {
        if text.starts_with(['-', '+']) {
            return None;
        }
        let nearest: f64 = text.parse().ok()?;
        if !nearest.is_normal() {
            // It is far from every tie of a narrower format, so the side does not matter.
            return Some(Self { nearest, side: Ordering::Equal });
        }
        let written: DBig = text.parse().ok()?;
        // No f64 has more than 767 significant digits, so this is exact.
        let nearest_in_decimal: DBig = format!("{nearest:.767e}").parse().ok()?;
        Some(Self { nearest, side: written.cmp(&nearest_in_decimal) })
    }

    /// Reads C's notation, in which the exponent cannot be left out.
    fn from_hex_float(text: &str) -> Option<Self> {
        let (significand, exponent) = without_hex_prefix(text)?.split_once(['p', 'P'])?;
        // The library would also take signs among the digits, and exponents that overflow its arithmetic.
        if !is_hex(&significand.replacen('.', "", 1)) || exponent.parse::<i32>().is_err() {
            return None;
        }
        let written: FBig<HalfEven> = text.parse().ok()?;
        // The library gives zero or infinity for all that lies outside f64's range, even within half a step of it.
        let underflow_tie: FBig<HalfEven> = "0x1p-1075".parse().ok()?;
        let overflow_tie: FBig<HalfEven> = "0x1.fffffffffffff8p1023".parse().ok()?;
        let nearest = match written.to_f64().value() {
            0.0 if written > underflow_tie => 0f64.next_up(),
            f64::INFINITY if written < overflow_tie => f64::MAX,
            nearest => nearest,
        };
        Some(Self { nearest, side: written.cmp(&FBig::try_from(nearest).ok()?) })
    }

    /// The number itself if it is an f64, or else the neighbour whose last bit is 1. No tie of a narrower format has
    /// that bit set, so rounding this gives what rounding the written number would.
    fn rounded_to_odd(&self) -> f64 {
        let is_odd = self.nearest.to_bits() & 1 == 1;
        match self.side {
            Ordering::Less if !is_odd => self.nearest.next_down(),
            Ordering::Greater if !is_odd => self.nearest.next_up(),
            _ => self.nearest,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::float::{BF16, F16, F64, Format};

    #[test]
    fn decimals_are_rounded_once() {
        let cases = [
            ("1.00048828125", 0x3c00),
            ("1.00048828125000000000001", 0x3c01),
            ("-1.00146484374999999999999", 0xbc01),
            // The nearest f64 is one step below a tie.
            ("1.0014648437499998", 0x3c01),
            ("0.99999999999999999999999", 0x3c00),
            ("+.5", 0x3800),
            ("2.", 0x4000),
            ("1E+1", 0x4900),
            ("-0", 0x8000),
            ("-inf", 0xfc00),
            ("-nan", 0xfe00),
            ("1e9", 0x7c00),
            ("0X3C00", 0x3c00),
        ];
        for (text, want) in cases {
            assert_eq!(F16.parse(text).unwrap(), want, "{text}");
        }
        // In e4m3, 100 is the tie between 96 and 104.
        let e4m3 = Format::named("e4m3").unwrap();
        assert_eq!(e4m3.decode(e4m3.parse("99.99999999999999999999").unwrap()), 96.0);
        assert_eq!(e4m3.decode(e4m3.parse("100.00000000000000000001").unwrap()), 104.0);
    }

    #[test]
    fn hex_floats_are_rounded_once() {
        let cases = [
            ("0x1.8p-3", 0x3200),
            ("-0X1.8P+0", 0xbe00),
            ("0x.8p1", 0x3c00),
            ("0x1.p0", 0x3c00),
            ("-0x0p0", 0x8000),
            ("0x1.002p0", 0x3c00),
            ("0x1.00200000000000000000001p0", 0x3c01),
            ("0x1.005ffffffffffffffffffffp0", 0x3c01),
            ("0x1p-25", 0x0000),
            ("0x1.00000000000000000001p-25", 0x0001),
            ("0x1p2000000000", 0x7c00),
            ("-0x1p-2000000000", 0x8000),
        ];
        for (text, want) in cases {
            assert_eq!(F16.parse(text).unwrap(), want, "{text}");
        }
        assert_eq!(F64.parse("0x1.00000000000008000001p0").unwrap(), 0x3ff0_0000_0000_0001);
        assert_eq!(F64.parse("0x1.7ffffffffffffffffp-1074").unwrap(), 1);
        assert_eq!(F64.parse("0x1.1p-1075").unwrap(), 1);
        assert_eq!(F64.parse("0x1p-1075").unwrap(), 0);
        assert_eq!(F64.parse("0x1.fffffffffffff7p1023").unwrap(), f64::MAX.to_bits());
        assert_eq!(F64.parse("0x1.fffffffffffff8p1023").unwrap(), f64::INFINITY.to_bits());
    }

    #[test]
    fn malformed_numbers_are_refused() {
        let bits = ["0x10000", "0x", "0x+1", "-0x3c00"];
        let decimals = ["one", "1,5", "", "--1", "1_0"];
        let hex_floats = ["0x1.8", "0x.p0", "0x1p", "0x1.+8p0", "0x1.8p-9223372036854775808", "0xé.8p0"];
        for text in [&bits[..], &decimals, &hex_floats].concat() {
            assert!(F16.parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_integer_format_takes_only_its_own_values() {
        let i16 = Format::named("i16").unwrap();
        assert_eq!(i16.parse("-0x1.8p1").unwrap(), 0xfffd);
        assert_eq!(i16.parse("1000.0").unwrap(), 1000);
        for text in ["1.5", "32768", "1.00000000000000000001", "nan"] {
            assert!(i16.parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn shown_decimals_read_back() {
        for format in [F16, BF16] {
            for bits in (0..0x10000).step_by(7).filter(|&bits| !format.is_nan(bits)) {
                let shown = format.show(bits);
                assert_eq!(format.parse(shown[8..].trim_end_matches(')')).unwrap(), bits, "{shown}");
            }
        }
    }
}
