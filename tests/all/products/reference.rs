//! The reference against plain arithmetic on the very arrays that a subject gets, and the inputs that are tried.

use std::collections::HashSet;
use std::sync::Mutex;

use half::{bf16, f16};
use ulpsweep::hash::mix;
use ulpsweep::{AttentionShape, Check, ProductShape, verify};

/// The terms of each element in turn.
fn for_each<A: Copy, R>(
    shape: ProductShape,
    a: &[A],
    b: &[A],
    out: &mut [R],
    sum: impl Fn(&mut dyn Iterator<Item = [A; 2]>) -> R,
) {
    let ProductShape { n, k, .. } = shape;
    for (at, out) in out.iter_mut().enumerate() {
        *out = sum(&mut (0..k).map(|place| [a[at / n * k + place], b[place * n + at % n]]));
    }
}

/// Every finite f16 is a multiple of 2^-24, so integers hold a sum of their products exactly.
fn exact_sum(terms: &mut dyn Iterator<Item = [f16; 2]>) -> f64 {
    let (mut finite, mut others) = (0i128, 0.0);
    for term in terms {
        match term.map(f16::to_f64) {
            [x, y] if (x * y).is_finite() => {
                finite += i128::from((x * 16_777_216.0) as i64) * i128::from((y * 16_777_216.0) as i64)
            }
            [x, y] => others += x * y,
        }
    }
    finite as f64 / 2f64.powi(48) + others
}

#[test]
fn a_product_agrees_with_exact_arithmetic_on_its_expanded_matrices() {
    // The range leaves `b` whole, and the long lengths have no grid.
    let check =
        |lengths: &str, range: &str| Check::op("matmul").lengths(lengths).range(range).compute_type("f64").ulp(0);
    let scaled = |factor: f64| {
        move |shape: ProductShape, a: &[f16], b: &[f16], out: &mut [f32]| {
            for_each(shape, a, b, out, |terms| (factor * exact_sum(terms)) as f32)
        }
    };
    for (lengths, range) in [("1..26", "a=0x3bf8..0x3c07"), ("1025", "0x0..")] {
        let outcome = verify(check(lengths, range), scaled(1.0));
        assert!(outcome.is_ok() && outcome.differing() == 0 && outcome.unconstrained() == 0, "{outcome}");
    }
    let outcome = verify(check("3", "a=0x3bf8..0x3c07"), scaled(1.0 + 2.0 * f64::from(f32::EPSILON)));
    assert!(outcome.failing() > outcome.inputs() / 10 * 8, "{outcome}");
}

#[test]
fn sums_in_f32_pass_in_any_order_even_if_they_truncate() {
    let truncated = |value: f64, bits: u32| f64::from_bits(value.to_bits() & u64::MAX << (52 - bits));
    let adding_with = |bits: u32| {
        move |shape: ProductShape, a: &[bf16], b: &[bf16], out: &mut [f32]| {
            for_each(shape, a, b, out, |terms| {
                let mut sums = [0.0; 3];
                for (place, [x, y]) in (0..).zip(terms) {
                    let sum = &mut sums[(mix(place) % 5).saturating_sub(2) as usize];
                    *sum = truncated(*sum + x.to_f64() * y.to_f64(), bits);
                }
                sums.into_iter().fold(0.0, |all, own| truncated(all + own, bits)) as f32
            })
        }
    };
    let check = || Check::op("matmul").lengths("3,9").range("a=-8..-0.01,b=0.01..8").ulp(0);
    verify(check(), adding_with(23)).assert_ok();
    let outcome = verify(check(), adding_with(19)).to_string();
    assert!(outcome.contains("with 19 fraction bits, and truncates; --compute-type 20 passes all"), "{outcome}");
}

#[test]
fn every_pair_is_a_single_product_and_a_constant_row() {
    let seen = Mutex::new(HashSet::new());
    let record = |ProductShape { n, k, .. }: ProductShape, a: &[u8], b: &[u8], _: &mut [i32]| {
        for (row, column) in a.chunks(k).flat_map(|row| (0..n).map(move |column| (row, column))).filter(|_| n == 256) {
            let terms: Vec<[u8; 2]> =
                (0..k).map(|at| [row[at], b[at * n + column]]).filter(|&own| own != [0, 0]).collect();
            if !terms.is_empty() && terms.iter().all(|own| *own == terms[0]) {
                seen.lock().unwrap().insert((terms[0], terms.len()));
            }
        }
    };
    assert!(!verify(Check::op("matmul").lengths("8,24"), record).is_ok());
    let seen = seen.into_inner().unwrap();
    assert!((1..=u16::MAX).all(|pair| [1, 24].iter().all(|&count| seen.contains(&(pair.to_le_bytes(), count)))));
}

/// Attention in f64, whose results are then multiplied by `factor`.
fn attention(is_causal: bool, factor: f64) -> impl Fn(AttentionShape, &[f32], &[f32], &[f32], &mut [f32]) {
    move |AttentionShape { queries, keys, dim, .. }, q, k, v, out| {
        for (index, (query, out)) in q.chunks(dim).zip(out.chunks_mut(dim)).enumerate() {
            let seen = if is_causal { index % queries + 1 } else { keys };
            let [k, v] = [k, v].map(|all| &all[index / queries * keys * dim..][..seen * dim]);
            let score =
                |key: &[f32]| key.iter().zip(query).map(|(&x, &y)| f64::from(x) * f64::from(y)).sum::<f64>() / 8.0;
            let scores: Vec<f64> = k.chunks(dim).map(score).collect();
            let greatest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let weights: Vec<f64> = scores.iter().map(|own| (own - greatest).exp()).collect();
            for (column, out) in out.iter_mut().enumerate() {
                let sum: f64 =
                    weights.iter().zip(v.chunks(dim)).map(|(weight, own)| weight * f64::from(own[column])).sum();
                *out = (factor * sum / weights.iter().sum::<f64>()) as f32;
            }
        }
    }
}

#[test]
fn attention_agrees_with_f64_on_its_expanded_arrays() {
    for (op, is_causal) in [("attention", false), ("self_attention", false), ("causal_attention", true)] {
        let check = |range: &str| Check::op(op).lengths("1,20").range(range).compute_type("f64").ulp(0);
        let outcome = verify(check("0x0.."), attention(is_causal, 1.0));
        assert!(outcome.is_ok() && outcome.differing() == 0, "{outcome}");
        let outcome = verify(check("q=1..1.0001"), attention(is_causal, 1.000_001));
        assert!(outcome.failing() > outcome.inputs() / 10 * 9, "{outcome}");
    }
}

#[test]
fn every_value_is_a_score() {
    let seen = Mutex::new(HashSet::new());
    let record =
        |AttentionShape { queries, keys, dim, .. }: AttentionShape, q: &[f16], k: &[f16], _: &[f16], _: &mut [f16]| {
            for (index, query) in q.chunks(dim).enumerate() {
                let mut keys = k[index / queries * keys * dim..].chunks(dim).take(keys);
                if let [at] = (0..dim).filter(|&at| query[at].to_bits() != 0).collect::<Vec<_>>()[..]
                    && keys.all(|key| key[at].to_f32() == 8.0)
                {
                    seen.lock().unwrap().insert(query[at].to_bits());
                }
            }
        };
    assert!(!verify(Check::op("attention").lengths("5"), record).is_ok());
    assert_eq!(seen.into_inner().unwrap().len(), usize::from(u16::MAX));
}
