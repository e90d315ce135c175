//! The rows module: a function that acts along a row, such as a softmax or a norm. `sweep::rows` has its inputs and its oracle.

use super::{Matrix, Module, shaped};
use crate::reference::formula::Formula;
use crate::sweep::rows::FAMILY;

pub const MODULE: Module = Module {
    name: FAMILY.name,
    about: "your softmax, norm, sum or scan, on every value in rows of many lengths",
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
    match &matrix.formula {
        Some(text) => Formula::is_of_rows(text) || matrix.lengths.is_some() || !matrix.per_column.is_empty(),
        None => shaped::names_an_op(&FAMILY, matrix),
    }
}
