//! Values as people write and read them.

use std::cmp::Ordering;

use super::{BOOL, Format};
use crate::{Error, Result};

impl Format {
    /// Reads hex bits (`0x3c00`), or a decimal value, which is rounded once to nearest.
    pub fn parse(self, text: &str) -> Result<u64> {
        let bad = |cause: &str| Error::Usage(format!("`{text}` {cause}"));
        if let Some(digits) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
            return match u64::from_str_radix(digits, 16) {
                Ok(bits) if bits < self.patterns() => Ok(bits),
                _ => Err(bad(&format!("is not a bit pattern of {}, which has {} bits", self.name, self.bits))),
            };
        }
        let value: f64 = text.parse().map_err(|_| bad("is neither hex bits (0x3c00) nor a decimal value"))?;
        if !self.is_float() {
            let bits = Some(self.round(value)).filter(|&bits| self.decode(bits) == value);
            return bits.ok_or_else(|| bad(&format!("is not a value of {}", self.name)));
        }
        if value.is_nan() {
            return Ok(self.nan() | if text.starts_with('-') { self.sign_bit() } else { 0 });
        }
        // Parsing has rounded already. If that made a tie, the digits say which side of it they were on.
        let magnitude = value.abs();
        let magnitude = match digits(text).cmp(&digits(&format!("{magnitude:.200e}"))) {
            _ if self.bits == 64 || magnitude == 0.0 || magnitude.is_infinite() => magnitude,
            Ordering::Less => magnitude.next_down(),
            Ordering::Equal => magnitude,
            Ordering::Greater => magnitude.next_up(),
        };
        Ok(self.round(magnitude.copysign(value)))
    }

    pub fn hex(self, bits: u64) -> String {
        format!("0x{bits:0width$x}", width = self.bits as usize / 4)
    }

    /// The bits in hex, then the shortest decimal of at least five digits that reads back as them.
    pub fn show(self, bits: u64) -> String {
        if self == BOOL {
            return bits.to_string();
        }
        if !self.is_float() {
            return format!("{} ({})", self.hex(bits), self.decode(bits));
        }
        let value = self.decode(bits);
        let mut shortened = (4..17).filter_map(|places| format!("{value:.places$e}").parse::<f64>().ok());
        let short = shortened.find(|&short| self.round(short) == bits).unwrap_or(value);
        format!("{} ({short:?})", self.hex(bits))
    }
}

/// The significant digits of a decimal number.
fn digits(text: &str) -> String {
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['.', '-', '+'], "").trim_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    use crate::float::{BF16, F16};

    #[test]
    fn decimals_are_rounded_once() {
        let cases = [
            ("1.00048828125", 0x3c00),
            ("1.00048828125000000000001", 0x3c01),
            ("-1.00146484374999999999999", 0xbc01),
            ("0.99999999999999999999999", 0x3c00),
            ("-0", 0x8000),
            ("-inf", 0xfc00),
            ("-nan", 0xfe00),
            ("1e9", 0x7c00),
            ("0X3C00", 0x3c00),
        ];
        for (text, want) in cases {
            assert_eq!(F16.parse(text).unwrap(), want, "{text}");
        }
        for text in ["0x10000", "0x", "one", "1,5", ""] {
            assert!(F16.parse(text).is_err(), "{text}");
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
