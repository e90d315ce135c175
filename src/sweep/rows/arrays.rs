//! Puts rows into a subject's arrays.

use crate::float::Bits;
use crate::reference::{Extent, Row, RowFunction};
use crate::sweep::arrays::with_element;
use crate::sweep::shaped::{Shape, ShapedArrays};

pub fn shape_of(function: &RowFunction, rows: usize, length: usize) -> Shape {
    let dimensions = |extent: &Extent| match extent {
        Extent::PerElement => vec![rows, length],
        Extent::PerRow => vec![rows],
        Extent::PerColumn => vec![length],
    };
    Shape { counts: vec![rows, length], arrays: function.extents.iter().map(dimensions).collect() }
}

/// Puts a row's operands in this place among the rows.
pub fn write(function: &RowFunction, arrays: &mut ShapedArrays, index: usize, row: &Row) {
    for place in function.signature.places() {
        let array = &mut arrays.arguments.arrays[place];
        with_element!(arrays.variables[place].bytes(), |Element| {
            let elements: &mut [Element] = array.elements_mut();
            let start = match function.extents[place] {
                Extent::PerElement => index * row.columns.length,
                Extent::PerColumn if index == 0 => 0,
                Extent::PerColumn => continue,
                Extent::PerRow => {
                    elements[index] = Element::truncate(row.values[0][place]);
                    continue;
                }
            };
            for run in &row.columns.runs {
                elements[start..][run.columns.clone()].fill(Element::truncate(row.values[run.group][place]));
            }
        });
    }
}
