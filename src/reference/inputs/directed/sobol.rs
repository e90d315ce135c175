//! Sobol's sequence in two dimensions, which covers a square far more evenly than random points do.
//!
//! Cut the square into 2^m equal rectangles, by halving it in either direction. Each then holds exactly one of the
//! first 2^m points. That stays so when the same bits are flipped in every point.

/// A point of the unit square. Each coordinate is a fraction of 32 bits.
#[derive(Clone, Copy)]
pub struct Point {
    pub a: u32,
    pub b: u32,
}

impl Point {
    /// The point at this place in the sequence, with each coordinate XORed with one half of `flips`.
    pub fn nth(place: u32, flips: u64) -> Self {
        let mut a = 0;
        let mut direction = 1 << 31;
        for bit in 0..u32::BITS - place.leading_zeros() {
            a ^= direction * (place >> bit & 1);
            direction ^= direction >> 1;
        }
        Self { a: a ^ (flips >> 32) as u32, b: place.reverse_bits() ^ flips as u32 }
    }
}

/// Which of `parts` equal parts of the unit interval holds a coordinate.
pub fn part_of(coordinate: u32, parts: u64) -> u64 {
    (u64::from(coordinate) * parts) >> 32
}
