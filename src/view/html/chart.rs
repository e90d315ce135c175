//! Cuts a sweep's results down to what a picture can show. The page has one allowance of points and one of
//! cells, which its charts share; what is thinned out always has something as bad beside it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Tone;
use super::axis::{Axis, shortened};
use crate::report::Label;
use crate::sweep::{Corner, REGION_BITS};

const POINTS_IN_CHART: usize = 3000;
const POINTS_IN_PAGE: usize = 30_000;
const CELLS_IN_PAGE: usize = 1 << 20;
/// An axis is cut into this many places.
const WIDTH: usize = 1024;

/// What a colour stands for. `charts.js` reads it as an array of the legend and the tone.
pub type Series = (&'static str, Tone);

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Chart {
    /// Error against `a`. A point is its place, its error (null if it has no size), its series and its input.
    /// The worst comes last.
    Scatter {
        series: &'static [Series],
        width: usize,
        ticks: Vec<(usize, String)>,
        points: Vec<(usize, f64, usize, String)>,
        caption: String,
    },
    /// `cells` has a letter for each, with `a` running fastest: `a` for a blank one, and on from `b` the series.
    Map {
        series: &'static [Series],
        width: usize,
        ticks: Vec<(usize, String)>,
        edges: Vec<String>,
        cells: String,
        caption: String,
    },
}

#[derive(Clone, Copy)]
pub struct Point {
    pub a: u64,
    pub ulp: f64,
    pub series: usize,
}

/// `sharers` is how many charts the page has. `points` must hold `worst`.
pub fn scatter(
    label: &Label,
    series: &'static [Series],
    mut points: Vec<Point>,
    worst: Point,
    sharers: usize,
    caption: &str,
) -> Option<Chart> {
    let mut axis = Axis::whole(label.signature?.format(0));
    if label.planned < label.domain {
        axis = axis.around(points.iter().map(|point| point.a));
    }
    let all = points.len();
    let allowed = (POINTS_IN_PAGE / sharers).min(POINTS_IN_CHART);
    let top = points.iter().map(|point| point.ulp).filter(|ulp| ulp.is_finite()).fold(1.0, f64::max).ln_1p();
    // Each pass keeps a series' greatest error in each cell of a coarser grid, on the chart's own scales.
    for columns in (0..=WIDTH.ilog2()).rev().map(|power| 1 << power) {
        if points.len() <= allowed {
            break;
        }
        let mut grid = BTreeMap::new();
        for point in points {
            let height = (point.ulp.ln_1p() / top * (columns / 8) as f64) as usize;
            let kept = grid.entry((axis.part(point.a, columns), height, point.series)).or_insert(point);
            if point.ulp > kept.ulp {
                *kept = point;
            }
        }
        points = grid.into_values().collect();
    }
    let mut caption = caption.to_owned();
    if let Some(first) = label.signature?.interface.operands.first() {
        caption += &format!(" The first operand, a, is `{}`.", first.name);
    }
    if points.len() < all {
        caption += " Of close points, only the worst is drawn.";
    }
    points.sort_by_key(|point| point.series);
    points.retain(|point| (point.a, point.ulp, point.series) != (worst.a, worst.ulp, worst.series));
    points.push(worst);
    let placed = |Point { a, ulp, series }| (axis.part(a, WIDTH), shortened(ulp), series, axis.format.show(a));
    let mut points: Vec<_> = points.into_iter().map(placed).collect();
    // A chart outlives its sweep's rows, and must not keep the room that they took.
    points.shrink_to_fit();
    Some(Chart::Scatter { series, width: WIDTH, ticks: axis.ticks(WIDTH), points, caption })
}

/// A square of cells over (a, b), each of whole regions.
pub struct Grid<T> {
    axis: Axis,
    side: usize,
    cells: Vec<T>,
}

impl<T: Clone + Default> Grid<T> {
    /// Only pairs of 16-bit operands are counted by region.
    pub fn new(label: &Label, sharers: usize) -> Option<Self> {
        let format = label.signature.filter(|&signature| Corner::are_counted(signature))?.operand;
        let side = (1 << (CELLS_IN_PAGE / sharers).max(64).isqrt().ilog2()).min(1 << (format.bits - REGION_BITS));
        Some(Self { axis: Axis::whole(format), side, cells: vec![T::default(); side * side] })
    }

    pub fn at(&mut self, a: u64, b: u64) -> &mut T {
        &mut self.cells[self.axis.part(b, self.side) * self.side + self.axis.part(a, self.side)]
    }

    /// The cells of every `b`, for the first operands of these inputs.
    pub fn columns(&mut self, inputs: &std::ops::RangeInclusive<u64>) -> impl Iterator<Item = &mut T> {
        let axis = self.axis;
        let side = self.side;
        let a_of = |input: &u64| (input >> axis.format.bits).min(axis.format.patterns() - 1);
        let mut hit = vec![false; side];
        for region in a_of(inputs.start()) >> REGION_BITS..=a_of(inputs.end()) >> REGION_BITS {
            hit[axis.part(region << REGION_BITS, side)] = true;
        }
        self.cells.iter_mut().enumerate().filter(move |(i, _)| hit[i % side]).map(|(_, cell)| cell)
    }

    pub fn inputs_in_cell(&self) -> u64 {
        (self.axis.format.patterns() / self.side as u64).pow(2)
    }

    pub fn chart(&self, series: &'static [Series], of: impl Fn(&T) -> Option<usize>, caption: String) -> Chart {
        let letter = |cell| char::from(b'a' + of(cell).map_or(0, |series| series as u8 + 1));
        Chart::Map {
            series,
            width: WIDTH,
            ticks: self.axis.ticks(WIDTH),
            edges: self.axis.edges(self.side).map(|bits| self.axis.label(bits)).collect(),
            cells: self.cells.iter().map(letter).collect(),
            caption,
        }
    }
}
