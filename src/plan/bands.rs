//! A tolerance that grows with the operand, which a suite asks for with `ulp_per_unit`.
//!
//! A sweep has one tolerance, so the range is cut into bands, in each of which the tolerance is constant.

use std::ops::RangeInclusive;

use crate::float::Format;
use crate::modules::Matrix;
use crate::reference::runs::first_where;
use crate::reference::{Function, Op, Signature};
use crate::sweep::Domain;
use crate::{Error, Result};

/// The most steps that the tolerance may grow by. Each is a sweep for each sign.
const MOST_GROWTH: f64 = 1000.0;

/// Consecutive bit patterns that have one tolerance.
struct Band {
    patterns: RangeInclusive<u64>,
    /// The steps that are added to the entry's `ulp`.
    growth: u32,
}

/// The matrix once for each band, with the tolerance `ulp + floor(abs(ulp_per_unit * a))`. `signatures` are those of
/// the sweeps that it has without bands.
pub fn banded<'a>(matrix: &Matrix<'a>, ulp_per_unit: f64, signatures: &[Option<Signature>]) -> Result<Vec<Matrix<'a>>> {
    let refusal = |need: &str| Error::Usage(format!("`ulp_per_unit` needs {need}"));
    let ulp = matrix.rule.tolerance.filter(|_| matrix.rule.of_ops.is_empty());
    let ulp = ulp.ok_or_else(|| refusal("`ulp`, which is the tolerance at zero, and no `tolerance`"))?;
    if !(ulp_per_unit > 0.0 && ulp_per_unit.is_finite()) {
        return Err(refusal("a positive number"));
    }
    let mut formats = Vec::new();
    for signature in signatures {
        let signature = signature.filter(|own| own.arity == 1 && own.operand.is_float());
        let format = signature.ok_or_else(|| refusal("ops of one float operand"))?.operand;
        if !formats.contains(&format) {
            formats.push(format);
        }
    }
    let mut matrices = Vec::new();
    for format in formats {
        for Band { patterns, growth } in bands(matrix, format, ulp_per_unit)? {
            let mut band = matrix.clone();
            band.formats = vec![format.name.into()];
            band.range = Some(format!("{}..{}", format.hex(*patterns.start()), format.hex(*patterns.end())).parse()?);
            band.rule.tolerance = Some(ulp.saturating_add(growth));
            matrices.push(band);
        }
    }
    Ok(matrices)
}

fn bands(matrix: &Matrix, format: Format, ulp_per_unit: f64) -> Result<Vec<Band>> {
    let growth_at = |bits| (ulp_per_unit * format.decode(bits)).abs().floor();
    let any_op = Function::new(Op::named("abs")?, format);
    let mut bands = Vec::new();
    for run in Domain::new(any_op, matrix.range.as_ref())?.axis(0) {
        let mut start = run.start;
        while start < run.end {
            let growth = growth_at(start);
            if growth.is_nan() || growth > MOST_GROWTH {
                let most = MOST_GROWTH / ulp_per_unit;
                return Err(Error::Usage(format!("`ulp_per_unit` needs a range within -{most:.1}..{most:.1} here")));
            }
            // The magnitude rises with the pattern, until the sign changes.
            let has_left = |bits| growth_at(bits) != growth || (bits ^ start) & format.sign_bit() != 0;
            let end = first_where(start..run.end, has_left);
            bands.push(Band { patterns: start..=end - 1, growth: growth as u32 });
            start = end;
        }
    }
    Ok(bands)
}
