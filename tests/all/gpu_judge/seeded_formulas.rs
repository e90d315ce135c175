//! Seeded formulas of one to three operands.

use ulpsweep::hash::mix;

/// The forms of one operand and of two. Their operands are `X` and `Y`.
const UNARY: [&str; 28] = [
    "log(1 + exp(-abs(X)))",
    "(1 + erf(X))",
    "bf16(X)",
    "(-X)",
    "abs(X)",
    "sqrt(abs(X))",
    "rsqrt(X)",
    "exp(-abs(X))",
    "expm1(-abs(X))",
    "log(X)",
    "log1p(X)",
    "log2(X)",
    "atan(X)",
    "tanh(X)",
    "erf(X)",
    "sigmoid(X)",
    "silu(X)",
    "gelu(X)",
    "softplus(X)",
    "relu(X)",
    "square(X)",
    "cos(clamp(X, -9, 9))",
    "floor(clamp(X, -99, 99))",
    "(1.702 * X)",
    "(X / 3)",
    "(1 - X)",
    "(X + 0.5)",
    "pow(abs(X), 0.3)",
];
const BINARY: [&str; 9] = [
    "(X + Y)",
    "(X - Y)",
    "(X * Y)",
    "(Y * X)",
    "(X / Y)",
    "(X * Y + X)",
    "maximum(X, Y)",
    "min(X, Y)",
    "where(X > 1, Y, X / 8)",
];

struct Draws(u64);

impl Draws {
    fn below(&mut self, count: usize) -> usize {
        self.0 = mix(self.0 + 1) >> 1;
        self.0 as usize % count
    }

    /// A term that has each of these operands.
    fn term(&mut self, operands: &[&str]) -> String {
        let mut text = match operands {
            [only] => (*only).to_owned(),
            _ => {
                let (left, right) = operands.split_at(1 + self.below(operands.len() - 1));
                BINARY[self.below(BINARY.len())].replace('X', &self.term(left)).replace('Y', &self.term(right))
            }
        };
        if self.below(3) != 0 {
            text = UNARY[self.below(UNARY.len())].replace('X', &text);
        }
        text
    }
}

/// A formula of one, two or three operands.
pub fn seeded_formula(seed: u64, arity: usize) -> String {
    let operands: &[&str] = [&["a", "(a + 2)"][..], &["a", "b"], &["a", "b", "c"]][arity - 1];
    Draws(seed).term(operands)
}
