//! The attention module. `sweep::attention` has its inputs and its oracle.

use super::{Matrix, Module, shaped};
use crate::sweep::attention::FAMILY;

pub const MODULE: Module = Module {
    name: FAMILY.name,
    about: "your attention, with every value as a score and many numbers of keys",
    ops: FAMILY.ops,
    formats: shaped::formats,
    reads: shaped::READS,
    reads_for_any_subject: &[],
    is_implied,
    plan: |matrix| shaped::plan(&FAMILY, matrix, is_implied(matrix)),
    diagnose: |label, findings| shaped::diagnose(&FAMILY, label, findings),
    evaluator: Some(|matrices| shaped::evaluator(&FAMILY, matrices)),
};

fn is_implied(matrix: &Matrix) -> bool {
    matrix.formula.is_none() && shaped::names_an_op(&FAMILY, matrix)
}
