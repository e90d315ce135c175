//! The operands of one call of a product, and their arrays.
//!
//! The places along the inner dimension fall into a few *groups*. A row of the left matrix has one value in each group,
//! and so has a column of the right one. So an element is a short sum, however long the inner dimension is.

use std::sync::Arc;

use crate::float::Bits;
use crate::reference::{Extent, OperandBits, ProductFunction};
use crate::sweep::arrays::with_element;
use crate::sweep::shaped::{Shape, ShapedArrays};

/// The inner dimension.
pub struct Inner {
    /// The group of each place.
    pub group_of: Vec<u32>,
    /// How many places each group has.
    pub counts: Vec<f64>,
}

/// One place of a row that has a value of its own.
#[derive(Clone, Copy)]
pub struct Spike {
    pub place: usize,
    pub bits: u64,
}

#[derive(Clone)]
pub struct Factors {
    pub inner: Arc<Inner>,
    /// The value of each group, row after row.
    pub left: Vec<u64>,
    /// The same, column after column.
    pub right: Vec<u64>,
    /// There is one for each row.
    pub spikes: Vec<Option<Spike>>,
    /// The elements of each operand that is not a factor. One that is given for each column has only one row.
    pub further: Vec<Vec<u64>>,
}

impl Inner {
    pub fn new(group_of: Vec<u32>, groups: usize) -> Arc<Self> {
        let mut counts = vec![0; groups];
        group_of.iter().for_each(|&group| counts[group as usize] += 1u32);
        Arc::new(Self { group_of, counts: counts.into_iter().map(f64::from).collect() })
    }
}

pub fn shape_of(function: &ProductFunction, rows: usize, columns: usize, length: usize) -> Shape {
    let dimensions = |array: usize| match array {
        0 => vec![rows, length],
        1 => vec![length, columns],
        _ if function.extents.get(array) == Some(&Extent::PerColumn) => vec![columns],
        _ => vec![rows, columns],
    };
    let arrays = (0..function.shaped.signature.arrays().len()).map(dimensions).collect();
    Shape { counts: vec![rows, columns, length], arrays }
}

impl Factors {
    pub fn length(&self) -> usize {
        self.inner.group_of.len()
    }

    pub fn groups(&self) -> usize {
        self.inner.counts.len()
    }

    pub fn rows(&self) -> usize {
        self.spikes.len()
    }

    pub fn columns(&self) -> usize {
        self.right.len() / self.groups()
    }

    pub fn shape(&self, function: &ProductFunction) -> Shape {
        shape_of(function, self.rows(), self.columns(), self.length())
    }

    /// The value that a row is made from.
    pub fn value_of_row(&self, row: usize) -> u64 {
        self.spikes[row].map_or(self.left[row * self.groups()], |spike| spike.bits)
    }

    pub fn value_of_column(&self, column: usize) -> u64 {
        self.right[column * self.groups()]
    }

    /// The bits of each operand that is not a factor, in its own place.
    #[inline(always)]
    pub fn further_at(&self, row: usize, column: usize) -> OperandBits {
        let mut bits = OperandBits::default();
        for (bits, elements) in bits[ProductFunction::FIRST_FURTHER..].iter_mut().zip(&self.further) {
            *bits = *elements.get(row * self.columns() + column).unwrap_or(&elements[column]);
        }
        bits
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = u64> {
        let (values, spike) = (&self.left[row * self.groups()..], self.spikes[row]);
        let at = move |(place, &group): (usize, &u32)| {
            spike.filter(|own| own.place == place).map_or(values[group as usize], |own| own.bits)
        };
        self.inner.group_of.iter().enumerate().map(at)
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = u64> {
        let values = &self.right[column * self.groups()..];
        self.inner.group_of.iter().map(|&group| values[group as usize])
    }

    pub fn write(&self, ShapedArrays { variables, arguments, .. }: &mut ShapedArrays) {
        let [left, right, further @ ..] = &mut arguments.arrays[..] else { unreachable!("a product has two factors") };
        with_element!(variables[0].bytes(), |Element| self.write_left::<Element>(left.elements_mut()));
        with_element!(variables[1].bytes(), |Element| self.write_right::<Element>(right.elements_mut()));
        let variables = &variables[ProductFunction::FIRST_FURTHER..];
        for ((array, variable), values) in further.iter_mut().zip(variables).zip(&self.further) {
            with_element!(variable.bytes(), |Element| {
                array.elements_mut().iter_mut().zip(values).for_each(|(own, &bits)| *own = Element::truncate(bits))
            });
        }
    }

    fn write_left<Element: Bits>(&self, matrix: &mut [Element]) {
        let rows = matrix.chunks_exact_mut(self.length()).zip(self.left.chunks_exact(self.groups()));
        for ((row, values), spike) in rows.zip(&self.spikes) {
            for (element, &group) in row.iter_mut().zip(&self.inner.group_of) {
                *element = Element::truncate(values[group as usize]);
            }
            if let Some(Spike { place, bits }) = *spike {
                row[place] = Element::truncate(bits);
            }
        }
    }

    fn write_right<Element: Bits>(&self, matrix: &mut [Element]) {
        let row_of = |group: usize| -> Vec<Element> {
            self.right[group..].iter().step_by(self.groups()).map(|&bits| Element::truncate(bits)).collect()
        };
        let rows: Vec<Vec<Element>> = (0..self.groups()).map(row_of).collect();
        for (row, &group) in matrix.chunks_exact_mut(self.columns()).zip(&self.inner.group_of) {
            row.copy_from_slice(&rows[group as usize]);
        }
    }
}
