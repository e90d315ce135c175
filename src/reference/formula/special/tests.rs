use crate::reference::formula::arithmetic::{Interval, QUICK};
use crate::reference::formula::evaluation::call;
use crate::reference::formula::syntax::parse;

/// Each is a function, its argument, and MPFR's value to 60 digits.
const VALUES: [(&str, f64, &str); 20] = [
    ("lgamma", -2.75, "4.48789753595577331146161063794197027209622993236425981141489e-03"),
    ("lgamma", 1000000.0, "1.28155045691476116599769717850171131536879751962148513616327e+07"),
    ("tgamma", -3.25, "5.36250727916385431030853274634017051066525209428489019615232e-01"),
    ("digamma", -7.125, "9.61662242959449720872005694237780473088598967144433133211970e+00"),
    ("digamma", 1.5, "3.64899739785765205590236670012444328068403953395658929528727e-02"),
    ("digamma", 9.5367431640625e-07, "-1.04857657721409617125438921731313859515062229103381343294104e+06"),
    ("erfcx", -3.0, "1.62059888539995866254695740840502063090357241902991200707847e+04"),
    ("erfcx", 5.5, "1.00962218399499088232798495295548555455589773504601270175562e-01"),
    ("erfcx", 12.0, "4.68542210148937626195884133993966590432393191571880331592170e-02"),
    ("erfcx", 1048576.0, "5.38053115413188670377315256103273793220168522585566661784793e-07"),
    ("erfcinv", 7.888609052210118e-31, "8.16304891921745198872028916605298838748109476983899530841481e+00"),
    ("erfcinv", 1.75, "-8.13419847597618541690289359893421085324724835957501548147510e-01"),
    ("erfinv", 9.313225746154785e-10, "8.25363141906222341442781983607571958304661985051760830481859e-10"),
    ("log_ndtr", -40.0, "-8.04608442013753788166606832918609936200149631998777923179648e+02"),
    ("log_ndtr", 0.75, "-2.56994266838365236690637136775117852379070523030025177128153e-01"),
    ("log_ndtr", 30.0, "-4.90671392714818705953380925658019047199698494139251059006323e-198"),
    ("i0", -0.5, "1.06348337074132351926318441544535652932952317482110498916957e+00"),
    ("i0", 60.0, "5.89407705560980116827881744033390473797898302031621394965957e+24"),
    ("i1", -0.5, "-2.57894305390896316362479659523209634187743149640794572730945e-01"),
    ("i1", 60.0, "5.84475158839046828133517287252083704489777978998393205298051e+24"),
];

/// Panics unless the formula's enclosure at `x` is within `tolerance` of zero.
#[track_caller]
fn enclosed_near_zero(text: &str, x: f64, bits: usize, tolerance: f64) -> Interval {
    let enclosure = parse(text).unwrap().enclose(&x.into(), bits).unwrap();
    let size = enclosure.magnitude().to_f64(true);
    assert!(size < tolerance, "{text} at {x} may be {size:e}");
    enclosure
}

#[test]
fn each_function_has_mpfrs_value() {
    for (name, x, value) in VALUES {
        enclosed_near_zero(&format!("{name}(x) / {value} - 1"), x, 384, 1e-59);
    }
}

/// An enclosure that left out too much of its series would miss zero. X is a third, so that it is no f64.
#[test]
fn identities_hold_to_nearly_the_precision_of_each_pass() {
    let identities = [
        "tgamma(2 * X) * sqrt(pi) - 2 ^ (2 * X - 1) * tgamma(X) * tgamma(X + 1/2)",
        "lgamma(2 * X) + log(pi) / 2 - (2 * X - 1) * log(2) - lgamma(X) - lgamma(X + 1/2)",
        "2 * digamma(2 * X) - digamma(X) - digamma(X + 1/2) - log(4)",
        "4 * trigamma(2 * X) - trigamma(X) - trigamma(X + 1/2)",
        "erfcinv(erfc(X)) - X",
        "exp(log_ndtr(X)) + exp(log_ndtr(-X)) - 1",
    ];
    for identity in identities {
        for (bits, tolerance) in [(QUICK, 1e-9), (128, 1e-31), (384, 1e-108)] {
            for x in [1.0, -1.0, 5.0] {
                let enclosure = enclosed_near_zero(&identity.replace('X', "(x / 3)"), x, bits, tolerance);
                assert_eq!(enclosure.is_negative(), None, "{identity} at {x} / 3, in {bits} bits");
            }
        }
    }
}

/// `pxfm` has given NaNs near the ends of f64's range.
#[test]
fn the_first_pass_agrees_with_the_second_at_extreme_arguments() {
    for name in ["erfcx", "erfcinv", "log_ndtr", "digamma", "trigamma", "i0", "i1"] {
        for x in [-1e305, -713.5, -26.5, -1e-200, 1e-250, 1e-20, 1.999, 26.5, 713.5, 1500.0, 1e25, 1e305] {
            let [quick, precise] = [QUICK, 128].map(|bits| call(name, &x.into(), bits).expect(name));
            let overlap = quick.low <= precise.high && precise.low <= quick.high;
            assert!(overlap || quick.is_nan() && precise.is_nan(), "{name} at {x:e}");
        }
    }
}
