//! The products module: a matrix product, or a formula that follows one. `sweep::products` has its inputs and its oracle.

use super::{Matrix, Module, shaped};
use crate::reference::formula::Formula;
use crate::sweep::products::FAMILY;

pub const MODULE: Module = Module {
    name: FAMILY.name,
    about: "your matrix product or the GPU's tensor cores, on every pair of values and many shapes",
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
    matrix.formula.as_deref().map_or_else(|| shaped::names_an_op(&FAMILY, matrix), Formula::is_of_product)
}
