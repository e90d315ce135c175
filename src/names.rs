//! Names as people type them: in any case, with spaces around them, and by their usual aliases.

/// What a name names, which decides its aliases.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Op,
    /// A type that only scenarios have. A format has its aliases in its own row.
    ScenarioType,
    Subject,
    Device,
    Framework,
}

/// One of our names, and what else people type for it.
struct KnownName {
    own: &'static str,
    aliases: &'static [&'static str],
}

const fn known(own: &'static str, aliases: &'static [&'static str]) -> KnownName {
    KnownName { own, aliases }
}

const OPS: &[KnownName] = &[
    known("neg", &["negative", "negate"]),
    known("abs", &["absolute", "fabs"]),
    known("rcp", &["reciprocal", "recip"]),
    known("rint", &["nearbyint", "roundeven"]),
    known("log", &["ln"]),
    known("lgamma", &["gammaln"]),
    known("tgamma", &["gamma"]),
    known("asin", &["arcsin"]),
    known("acos", &["arccos"]),
    known("atan", &["arctan"]),
    known("atan2", &["arctan2"]),
    known("asinh", &["arcsinh"]),
    known("acosh", &["arccosh"]),
    known("atanh", &["arctanh"]),
    known("sigmoid", &["expit", "logistic"]),
    known("silu", &["swish"]),
    known("digamma", &["psi"]),
    known("erfinv", &["erf_inv"]),
    known("ndtr", &["normcdf"]),
    known("ndtri", &["normcdfinv", "probit"]),
    known("i0", &["cyl_bessel_i0", "modified_bessel_i0"]),
    known("sinc", &["sincpi"]),
    known("sign", &["sgn"]),
    known("leaky_relu", &["leakyrelu"]),
    known("hardsigmoid", &["hard_sigmoid"]),
    known("hardswish", &["hard_swish", "hard_silu"]),
    known("logsigmoid", &["log_sigmoid", "log_expit"]),
    known("softsign", &["soft_sign"]),
    known("quick_gelu", &["quickgelu"]),
    known("swiglu", &["silu_and_mul"]),
    known("geglu", &["gelu_and_mul"]),
    known("log1p", &["logp1"]),
    known("sub", &["subtract"]),
    known("mul", &["multiply"]),
    known("div", &["divide", "true_divide"]),
    known("pow", &["power"]),
    known("eq", &["equal"]),
    known("ne", &["not_equal"]),
    known("lt", &["less"]),
    known("le", &["less_equal"]),
    known("gt", &["greater"]),
    known("ge", &["greater_equal"]),
    known("convert", &["cast"]),
    known("var", &["variance"]),
    known("rms_norm", &["rmsnorm"]),
    known("layer_norm", &["layernorm"]),
    known("log_softmax", &["logsoftmax"]),
];

/// Functions that are not ops of ours, though each is only a letter or two from one.
const LOOKALIKES: [&str; 5] = ["cotpi", "erfcinv", "glu", "reglu", "rrelu"];

const SCENARIO_TYPES: &[KnownName] =
    &[known("i8", &["int8"]), known("u8", &["uint8"]), known("i64", &["int64"]), known("u64", &["uint64"])];

const SUBJECTS: &[KnownName] = &[
    known("exact", &[]),
    known("cpu", &["host"]),
    known("cuda", &["gpu"]),
    known("cuda-packed", &["cuda_packed"]),
    known("cuda-approx", &["cuda_approx"]),
];

const DEVICES: &[KnownName] = &[known("cuda", &["gpu"])];

const FRAMEWORKS: &[KnownName] = &[known("torch", &["pytorch"]), known("numpy", &["np"])];

impl Kind {
    fn known_names(self) -> &'static [KnownName] {
        match self {
            Self::Op => OPS,
            Self::ScenarioType => SCENARIO_TYPES,
            Self::Subject => SUBJECTS,
            Self::Device => DEVICES,
            Self::Framework => FRAMEWORKS,
        }
    }

    /// Our name for what was typed. A name that is not known is only tidied.
    pub fn canonical(self, typed: &str) -> String {
        let name = &*tidy(typed);
        match self.known_names().iter().find(|known| known.own == name || known.aliases.contains(&name)) {
            Some(known) => known.own.into(),
            // Any other subject is a path or an expression, whose case counts.
            None if self == Self::Subject => typed.trim().into(),
            None => name.into(),
        }
    }
}

/// A name in lower case, without the spaces around it.
pub fn tidy(typed: &str) -> String {
    typed.trim().to_lowercase()
}

/// The known name that `typed` is a slip of the fingers for. It errs toward none: sending someone who asked for `sind`
/// to `sin`, or for `e3m4` to `e4m3`, would have them check the wrong thing.
pub fn slip_for<'a>(typed: &str, known: &'a [String]) -> Option<&'a String> {
    let typed = tidy(typed);
    if LOOKALIKES.contains(&&*typed) {
        return None;
    }
    let mut candidates = known.iter().filter(|name| is_slip(&typed, &name.to_lowercase()));
    let first = candidates.next()?;
    candidates.all(|other| other == first).then_some(first)
}

fn is_slip(typed: &str, name: &str) -> bool {
    let letters = |text: &str| text.chars().filter(|c| !"-_".contains(*c)).collect::<Vec<_>>();
    let mut undoubled = letters(typed);
    undoubled.dedup();
    let is_repunctuated = letters(typed) == letters(name);
    let has_doubled_letters = undoubled == letters(name);
    let is_plural = typed.strip_suffix('s') == Some(name);
    if is_repunctuated || has_doubled_letters || is_plural {
        return true;
    }
    // Other digits, a prefix and a suffix all make another thing, as in e3m4, prelu and erfi.
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    if digits(typed) != digits(name) || typed.contains(name) || name.contains(typed) {
        return false;
    }
    match strsim::damerau_levenshtein(typed, name) {
        // Among short names, one other letter is too often another thing, as in cot and cos. So only a letter left
        // out counts, or a swap of two, which is two edits to Levenshtein.
        1 if typed.len() <= 4 => name.len() > typed.len() || strsim::levenshtein(typed, name) == 2,
        1 => true,
        2 => typed.len() >= 8,
        _ => false,
    }
}

/// A count with commas between its thousands.
pub fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}
