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

impl Kind {
    /// Each of our names that has aliases, and then those aliases.
    #[rustfmt::skip]
    fn aliases(self) -> &'static [(&'static str, &'static [&'static str])] {
        match self {
            Self::Op => &[
                ("neg", &["negative", "negate"]), ("abs", &["absolute", "fabs"]), ("rcp", &["reciprocal", "recip"]),
                ("rint", &["nearbyint", "roundeven"]), ("log", &["ln"]), ("lgamma", &["gammaln"]), ("tgamma", &["gamma"]),
                ("asin", &["arcsin"]), ("acos", &["arccos"]), ("atan", &["arctan"]), ("atan2", &["arctan2"]),
                ("asinh", &["arcsinh"]), ("acosh", &["arccosh"]), ("atanh", &["arctanh"]),
                ("sigmoid", &["expit", "logistic"]), ("silu", &["swish"]),
                ("sub", &["subtract"]), ("mul", &["multiply"]), ("div", &["divide", "true_divide"]), ("pow", &["power"]),
                ("eq", &["equal"]), ("ne", &["not_equal"]), ("lt", &["less"]), ("le", &["less_equal"]),
                ("gt", &["greater"]), ("ge", &["greater_equal"]), ("convert", &["cast"]),
            ],
            Self::ScenarioType => &[("i8", &["int8"]), ("u8", &["uint8"]), ("i64", &["int64"]), ("u64", &["uint64"])],
            Self::Subject => &[
                ("exact", &[]), ("cpu", &["host"]), ("cuda", &["gpu"]),
                ("cuda-packed", &["cuda_packed"]), ("cuda-approx", &["cuda_approx"]),
            ],
            Self::Device => &[("cuda", &["gpu"])],
            Self::Framework => &[("torch", &["pytorch"]), ("numpy", &["np"])],
        }
    }

    /// Our name for what was typed. A name that is not known is only tidied.
    pub fn canonical(self, typed: &str) -> String {
        let name = &*tidy(typed);
        match self.aliases().iter().find(|(own, aliases)| *own == name || aliases.contains(&name)) {
            Some((own, _)) => (*own).into(),
            // Any other subject is a path or an expression, whose case counts.
            None if self == Self::Subject => typed.trim().into(),
            None => name.into(),
        }
    }
}

pub fn tidy(typed: &str) -> String {
    typed.trim().to_lowercase()
}

/// The known name that `typed` is a slip of the fingers for. It errs toward none: sending someone who asked for `sinc`
/// to `sin`, or for `e4m3fnuz` to `e4m3`, would have them check the wrong thing.
pub fn slip_for<'a>(typed: &str, known: &'a [String]) -> Option<&'a String> {
    let typed = tidy(typed);
    let mut candidates = known.iter().filter(|name| is_slip(&typed, &name.to_lowercase()));
    let first = candidates.next()?;
    candidates.all(|other| other == first).then_some(first)
}

fn is_slip(typed: &str, name: &str) -> bool {
    let letters = |text: &str| text.chars().filter(|c| !"-_".contains(*c)).collect::<Vec<_>>();
    let mut undoubled = letters(typed);
    undoubled.dedup();
    if letters(typed) == letters(name) || undoubled == letters(name) || typed.strip_suffix('s') == Some(name) {
        return true;
    }
    // Other digits, a prefix and a suffix all make another thing, as in e2m3, acospi and erfcx.
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    if digits(typed) != digits(name) || typed.contains(name) || name.contains(typed) {
        return false;
    }
    match strsim::damerau_levenshtein(typed, name) {
        // Among short names, one other letter is too often another thing, as in cot and cos.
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
