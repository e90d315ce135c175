//! Tells when `--compute-type f32` is the cure, which is where the terms of a formula cancel.

use super::AdviceContext;
use super::results::ordinary_operands;
use super::tolerance::MOST_RELATIVE_ERROR;
use crate::float::F32;
use crate::reference::{ComputeType, Op};
use crate::sweep::{Class, Judge, Mismatch, Rule};

pub const SUGGESTED: ComputeType = ComputeType::Format(F32);
/// At least this share of the ordinary inputs must stay well checked.
const LEAST_CHECKED_SHARE: f64 = 0.9;

/// Whether it passes every failure among these rows, and still checks the ordinary inputs.
pub fn cures(rows: &[Mismatch], context: AdviceContext) -> bool {
    // An op of the catalogue has a meaning of its own: `fma` must not round its product.
    let is_written_out = |op: &Op| op.has_parameters() || op.formula().is_some_and(|own| own.is_users());
    let function = context.function.filter(|own| is_written_out(own.op) && context.rule.compute_type.is_none());
    let Some(function) = function else { return false };
    let Ok(rule) = (Rule { compute_type: Some(SUGGESTED), ..context.rule }).fitting(function) else { return false };
    let judge = Judge { function, rule, waivers: Vec::new() };
    let Some(computation) = judge.computation() else { return false };

    let failures = || rows.iter().filter(|row| row.verdict.fails());
    let passes = |row: &Mismatch| judge.could_compute(computation, &row.operands, row.got);
    if !failures().any(|row| row.verdict.class <= Class::Value) || !failures().all(passes) {
        return false;
    }
    let ordinary = ordinary_operands(context);
    let intervals = ordinary.iter().map(|operands| computation.possible(operands));
    let checked = intervals.filter(|own| own.is_nan() || own.high - own.low <= MOST_RELATIVE_ERROR * own.low.abs());
    checked.count() as f64 >= LEAST_CHECKED_SHARE * ordinary.len() as f64
}
