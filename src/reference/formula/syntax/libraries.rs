//! Names as they are spelled in Python's libraries and in C, so that a formula can be copied from the code that it checks.

use super::Callee;
use crate::names::Kind;

/// A library whose prefix may stand before a name.
struct Library {
    prefixes: &'static [&'static str],
    /// Its functions that differ from our function of the same name, each with our name for it.
    differences: &'static [(&'static str, &'static str)],
}

/// A prefix comes before any shorter one that it begins with.
const LIBRARIES: &[Library] = &[
    Library {
        prefixes: &["torch.nn.functional.", "torch.special.", "torch.", "F."],
        // PyTorch's `var` divides by n - 1. It keeps a prefix, so that ours does not match.
        differences: &[
            ("round", "rint"),
            ("remainder", "mod"),
            ("min", "minimum"),
            ("max", "maximum"),
            ("var", "torch.var"),
        ],
    },
    Library {
        prefixes: &["numpy.", "np.", "jax.numpy.", "jnp."],
        // NumPy's `min` and `max` reduce along an axis. They keep a prefix, so that no function of ours matches.
        differences: &[("round", "rint"), ("remainder", "mod"), ("min", "np.min"), ("max", "np.max")],
    },
    Library { prefixes: &["jax.nn."], differences: &[("gelu", "gelu_tanh")] },
    Library { prefixes: &["tl.math.", "tl."], differences: &[("minimum", "min"), ("maximum", "max")] },
    Library { prefixes: &["math.", "scipy.special.", "libdevice.", "cuda::std::", "std::"], differences: &[] },
];

/// The constants of `math.h`, each as a formula.
const C_CONSTANTS: &[(&str, &str)] = &[
    ("M_PI", "pi"),
    ("M_PI_2", "pi / 2"),
    ("M_PI_4", "pi / 4"),
    ("M_1_PI", "1 / pi"),
    ("M_2_PI", "2 / pi"),
    ("M_2_SQRTPI", "2 / sqrt(pi)"),
    ("M_E", "e"),
    ("M_LN2", "log(2)"),
    ("M_LN10", "log(10)"),
    ("M_LOG2E", "1 / log(2)"),
    ("M_LOG10E", "1 / log(10)"),
    ("M_SQRT2", "sqrt(2)"),
    ("M_SQRT1_2", "1 / sqrt(2)"),
    ("INFINITY", "inf"),
    ("NAN", "nan"),
];

/// The name without its library's prefix, and changed to ours where the library means something else by it.
pub fn without_library(typed: &str) -> &str {
    let in_library = |library: &Library| {
        let name = library.prefixes.iter().find_map(|prefix| typed.strip_prefix(prefix))?;
        Some(library.differences.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours))
    };
    LIBRARIES.iter().find_map(in_library).unwrap_or(typed)
}

pub fn c_constant(name: &str) -> Option<&'static str> {
    C_CONSTANTS.iter().find(|(own, _)| *own == name).map(|&(_, formula)| formula)
}

/// What a name calls: our own function, an alias of one, or C's form for floats, such as `expf` and `__expf`.
pub fn callee(name: &str) -> Option<&'static Callee> {
    let by_alias =
        |name: &str| Callee::named(if name == "clip" { "clamp".into() } else { Kind::Op.canonical(name) }.as_str());
    // C's `modf` splits a number, and is not our `mod`.
    let for_floats = name.trim_start_matches("__").strip_suffix('f').filter(|&stem| stem != "mod");
    Callee::named(name).or_else(|| by_alias(name)).or_else(|| by_alias(for_floats?))
}
