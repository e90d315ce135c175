//! A matrix of sweeps. The flags of `run` and an entry of a suite file are this one struct.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_with::{OneOrMany, serde_as};

use super::typed::{AnyCase, choice};
use super::{Label, MODULES, Module, Needs};
use crate::cuda::Launch;
use crate::float::{Direction, Format};
use crate::names::{Kind, tidy};
use crate::subject::{Options, Subject};
use crate::sweep::InputRange;
use crate::{Error, Result};

#[serde_as]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    /// Families of sweeps [default: numeric]
    #[arg(long, value_delimiter = ',', help_heading = "What to sweep")]
    #[serde_as(as = "OneOrMany<_>")]
    pub module: Vec<String>,
    /// Operations; see `ulpsweep list` [default: the quick suite's]
    #[arg(long, value_delimiter = ',', help_heading = "What to sweep")]
    #[serde_as(as = "OneOrMany<_>")]
    pub op: Vec<String>,
    /// Number formats [default: f16,bf16]
    #[arg(long, value_delimiter = ',', help_heading = "What to sweep")]
    #[serde_as(as = "OneOrMany<_>")]
    pub format: Vec<String>,
    /// For convert: the formats to convert to [default: all]
    #[arg(long, value_delimiter = ',', value_name = "FORMAT", help_heading = "What to sweep")]
    #[serde_as(as = "OneOrMany<_>")]
    pub to: Vec<String>,
    /// For convert: the directions of rounding [default: nearest]
    #[arg(long, value_delimiter = ',', value_parser = choice::<Direction>(), help_heading = "What to sweep")]
    #[serde_as(as = "OneOrMany<AnyCase>")]
    pub rounding: Vec<Direction>,
    /// For convert and fp8: clamp to the largest finite value, as PTX's satfinite does
    #[arg(long, help_heading = "What to sweep")]
    pub saturate: bool,
    /// For fma: all 2^48 triples in place of the directed set; needs a CUDA subject
    #[arg(long, help_heading = "What to sweep")]
    pub exhaustive: bool,
    /// An op of your own, as a formula in x: 'x * sigmoid(1.702 * x)'; --op then only names it
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, help_heading = "What to sweep")]
    pub define: Option<String>,
    /// Only these inputs: LOW..HIGH, in decimal or hex bits, or a=LOW..HIGH,b=LOW..HIGH
    #[arg(long, allow_hyphen_values = true, help_heading = "What to sweep")]
    pub range: Option<InputRange>,
    /// Item sizes in bytes for the vsmem module, such as 1,8,380..390
    #[arg(long, help_heading = "What to sweep")]
    pub sizes: Option<String>,

    /// Built-in subjects: cpu, cuda, cuda-packed, cuda-approx [default: cpu, and cuda if there is a driver]
    #[arg(long, value_delimiter = ',', value_name = "SUBJECT", help_heading = "Subject")]
    #[serde_as(as = "OneOrMany<_>")]
    pub on: Vec<String>,
    /// Recorded results, as .npy or raw little-endian: element i is the result for input i
    #[arg(long, value_name = "FILE", help_heading = "Subject")]
    pub table: Option<PathBuf>,
    /// A CUDA expression in a, b and c
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, help_heading = "Subject")]
    pub cuda: Option<String>,
    /// A CUDA expression in a, b and c, which have two lanes each
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, help_heading = "Subject")]
    pub cuda_packed: Option<String>,
    /// A C++ expression in a, b and c, compiled for the host
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, help_heading = "Subject")]
    pub cpp: Option<String>,
    /// A Python callable: MODULE:FUNCTION or FILE.py:FUNCTION
    #[arg(long, value_name = "MODULE:FUNCTION", help_heading = "Subject")]
    pub python: Option<String>,
    /// Where a Python subject's arrays are: cpu, cuda or cuda:N [default: cpu]
    #[arg(long, help_heading = "Subject")]
    pub device: Option<String>,
    /// The arrays that a Python subject takes: torch, jax or numpy [default: the one that it imports]
    #[arg(long, help_heading = "Subject")]
    pub framework: Option<String>,
    /// The arrays that a Python or batch subject is tried on: whole, reversed, shuffled, ragged, strided or LENGTH, each with an
    /// optional +OFFSET [default: whole,reversed,whole+1,1021+3,15,1,shuffled,ragged]
    #[arg(long, value_name = "LIST", help_heading = "Subject")]
    pub layouts: Option<String>,
    /// Give a Python subject arrays of two dimensions, with rows of this many elements
    #[arg(long, value_name = "N", help_heading = "Subject")]
    pub shape: Option<u32>,
    /// A C function on raw bits; add :batch if it takes arrays
    #[arg(long, value_name = "FILE:SYMBOL", help_heading = "Subject")]
    pub lib: Option<String>,

    /// A compiler flag, passed as given: --flag=--use_fast_math
    #[arg(long, allow_hyphen_values = true, help_heading = "Compiling")]
    #[serde_as(as = "OneOrMany<_>")]
    pub flag: Vec<String>,
    /// In a suite: each sweep runs once with each of these lists of flags.
    #[arg(skip)]
    pub flag_sets: Vec<Vec<String>>,
    /// A header to include before the expression
    #[arg(long, value_name = "FILE", help_heading = "Compiling")]
    #[serde_as(as = "OneOrMany<_>")]
    pub include: Vec<PathBuf>,
    /// A folder to search for headers
    #[arg(short = 'I', long, value_name = "DIR", help_heading = "Compiling")]
    #[serde_as(as = "OneOrMany<_>")]
    pub include_dir: Vec<PathBuf>,
    /// A preprocessor definition
    #[arg(short = 'D', long = "macro", value_name = "NAME[=VALUE]", help_heading = "Compiling")]
    #[serde_as(as = "OneOrMany<_>")]
    #[serde(rename = "macro")]
    pub macros: Vec<String>,
    /// The GPU architecture, such as sm_90 or compute_80 [default: the card's]
    #[arg(long, help_heading = "Compiling")]
    pub arch: Option<String>,
    /// How kernels are started [default: host; for vsmem, all three]
    #[arg(long, value_delimiter = ',', value_parser = choice::<Launch>(), help_heading = "Compiling")]
    #[serde_as(as = "OneOrMany<AnyCase>")]
    pub launch: Vec<Launch>,

    /// The reference: exact, a built-in subject, or KIND:ARGUMENT such as table:FILE [default: exact]
    #[arg(long, value_name = "SUBJECT", help_heading = "Rule")]
    pub against: Option<String>,
    /// The tolerance, in representable values [default: 1, or 0 for ops that select or round]
    #[arg(long, value_name = "N", help_heading = "Rule")]
    pub ulp: Option<u32>,
    /// In a suite: the tolerance of single ops, which overrides `ulp`.
    #[arg(skip)]
    pub tolerance: BTreeMap<String, u32>,
    /// An absolute tolerance: finite results this close to the reference pass too
    #[arg(long, value_name = "DISTANCE", help_heading = "Rule")]
    pub atol: Option<f64>,
    /// Which NaNs match [default: any]
    #[arg(long, value_parser = choice::<Nan>(), help_heading = "Rule")]
    #[serde_as(as = "Option<AnyCase>")]
    pub nan: Option<Nan>,
    /// Accept subnormal inputs read as zero, and subnormal results flushed
    #[arg(long, help_heading = "Rule")]
    pub ftz: bool,

    /// In a suite: who promises the tolerance.
    #[arg(skip)]
    pub source: String,
    /// In a suite: skip these sweeps on a machine that has no GPU.
    #[arg(skip)]
    pub optional: bool,
    /// The suite file and line that it came from.
    #[arg(skip)]
    #[serde(skip)]
    pub origin: Option<String>,
    /// How many of the last flags were given beside a suite, and so are not for the host's compiler.
    #[arg(skip)]
    #[serde(skip)]
    pub cuda_flags: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Nan {
    /// Any two
    Any,
    /// Only those with the same sign and payload; needs --against
    Bits,
}

/// A list of names that narrows the sweeps: its kind, the names, and a label's own name of that kind.
type Axis = (&'static str, Vec<String>, fn(&Label) -> &String);

/// The keys that mean the same in every module.
const COMMON_KEYS: [&str; 6] = ["module", "op", "format", "on", "source", "optional"];

/// Keys that only some subjects read: the keys, a test for such a subject, and what to call one.
type SubjectKeys = (&'static [&'static str], fn(&Subject) -> bool, &'static str);
const SUBJECT_KEYS: [SubjectKeys; 5] = [
    (&["flag", "flag_sets", "include_dir", "macro"], Subject::is_compiled, "is compiled, such as `--on cuda`"),
    (&["include"], |subject| subject.is_compiled() && subject.is_custom(), "is an expression: --cuda or --cpp"),
    (&["arch", "launch"], |subject| subject.needs() == Needs::Gpu, "is a CUDA kernel"),
    (&["device", "framework", "shape"], Subject::is_python, "is a Python callable"),
    (&["layouts"], Subject::takes_arrays, "takes arrays: --python, or --lib with :batch"),
];

impl Selection {
    /// The same selection, with our names for those that were typed.
    pub fn with_canonical_names(mut self) -> Self {
        let list = |typed: &[String], name: &dyn Fn(&str) -> String| {
            let parts = typed
                .iter()
                .flat_map(|text| if text.contains(':') { vec![&**text] } else { text.split(',').collect() });
            parts.map(name).collect::<Vec<_>>()
        };
        self.module = list(&self.module, &tidy);
        self.format = list(&self.format, &|name| Kind::Format.canonical(name));
        self.to = list(&self.to, &|name| Kind::Format.canonical(name));
        self.on = list(&self.on, &|name| Kind::Subject.canonical(name));
        self.against = self.against.map(|name| Kind::Subject.canonical(&name));
        self.device = self.device.map(|name| Kind::Device.canonical(&name));
        self.framework = self.framework.map(|name| Kind::Framework.canonical(&name));
        self.layouts = self.layouts.map(|names| names.to_lowercase());
        // A formula's name is the user's own. `{op}` stands for an op as it was typed, so that alias is kept for now.
        if self.define.is_none() {
            let is_templated = self.is_templated();
            self.op = list(&self.op, &|name| if is_templated { tidy(name) } else { Kind::Op.canonical(name) });
            self.tolerance = self.tolerance.into_iter().map(|(op, steps)| (Kind::Op.canonical(&op), steps)).collect();
        }
        self
    }

    fn is_templated(&self) -> bool {
        let subjects = self.subjects().unwrap_or_default();
        subjects.iter().map(Subject::to_string).chain(self.against.clone()).any(|text| text.contains("{op}"))
    }

    pub fn modules(&self) -> Result<Vec<&'static Module>> {
        let find = |name: &String| {
            let found = MODULES.iter().find(|module| module.name == name);
            found.ok_or_else(|| Error::unknown("module", name, MODULES.iter().map(|module| module.name)))
        };
        if self.module.is_empty() { Ok(vec![&MODULES[0]]) } else { self.module.iter().map(find).collect() }
    }

    /// The subjects that were named, in any way.
    pub fn subjects(&self) -> Result<Vec<Subject>> {
        let table = self.table.as_ref().map(|path| path.display().to_string());
        let own = [
            ("table", &table),
            ("cuda", &self.cuda),
            ("cuda-packed", &self.cuda_packed),
            ("cpp", &self.cpp),
            ("python", &self.python),
            ("lib", &self.lib),
        ];
        let own = own.into_iter().filter_map(|(kind, argument)| Some(format!("{kind}:{}", argument.as_ref()?)));
        self.on.iter().cloned().chain(own).map(|text| text.parse()).collect()
    }

    /// The subjects that were named, or else `cpu` and `cuda`, less one that would only be compared with itself.
    pub fn subjects_or_default(&self) -> Result<Vec<Subject>> {
        let named = self.subjects()?;
        let flagged = !self.flag.is_empty() || !self.flag_sets.is_empty();
        let itself = self.reference()?.filter(|reference| !(flagged && reference.is_compiled()));
        let defaults = [Subject::Cpu, Subject::Cuda].into_iter().filter(|subject| Some(subject) != itself.as_ref());
        Ok(if named.is_empty() { defaults.collect() } else { named })
    }

    /// The reference, unless it is the exact one.
    pub fn reference(&self) -> Result<Option<Subject>> {
        self.against.as_deref().filter(|&text| text != "exact").map(str::parse).transpose()
    }

    /// Whether any of its subjects, or its reference, passes `test`.
    fn has_side(&self, test: fn(&Subject) -> bool) -> Result<bool> {
        Ok(self.subjects_or_default()?.iter().chain(&self.reference()?).any(test))
    }

    pub fn launches_or(&self, default: &[Launch]) -> Vec<Launch> {
        if self.launch.is_empty() { default.to_vec() } else { self.launch.clone() }
    }

    pub fn options(&self, launch: Launch) -> Options {
        Options {
            flags: self.flag.clone(),
            includes: self.include.clone(),
            include_dirs: self.include_dir.clone(),
            macros: self.macros.clone(),
            arch: self.arch.clone(),
            launch,
            device: self.device.clone(),
            framework: self.framework.clone(),
            layouts: self.layouts.clone(),
            shape: self.shape,
        }
    }

    /// The same selection, with the files that it names taken from `folder`.
    pub fn relative_to(mut self, folder: &Path) -> Result<Self> {
        let moved = |subject: Subject| subject.with_path(|path| folder.join(path)).to_string();
        self.against = self.reference()?.map(moved);
        self = self.with_subjects(self.subjects()?.into_iter().map(moved).collect());
        self.include_dir.iter_mut().for_each(|path| *path = folder.join(&*path));
        // A header that is not beside the suite is left to the include path.
        self.include.iter_mut().filter(|path| folder.join(path).is_file()).for_each(|path| *path = folder.join(&*path));
        Ok(self)
    }

    /// The same selection, with what the command line gives to a suite's CUDA sweeps.
    pub(super) fn overridden_by(&self, command_line: &Self) -> Result<Self> {
        let mut selection = self.clone();
        if self.has_side(|subject| subject.needs() == Needs::Gpu)? {
            selection.flag.extend_from_slice(&command_line.flag);
            selection.cuda_flags = command_line.flag.len();
            selection.arch = command_line.arch.clone().or(selection.arch);
            selection.launch = command_line.launches_or(&self.launch);
        }
        Ok(selection)
    }

    /// The keys that differ from their defaults.
    pub fn keys_given(&self) -> Vec<String> {
        let fields = |selection: &Self| serde_json::to_value(selection).unwrap_or_default();
        let (own, default) = (fields(self), fields(&Self::default()));
        own.as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| default[key] != **value)
            .map(|(key, _)| key.clone())
            .collect()
    }

    /// Where a subject holds `{op}`: one selection for each op, with its name in that place. Otherwise, just this one.
    pub fn for_each_op(&self) -> Vec<Self> {
        let texts: Vec<String> = self.subjects().unwrap_or_default().iter().map(Subject::to_string).collect();
        let one = |op: &String| {
            let filled = |text: &String| text.replace("{op}", op);
            let (on, against) = (texts.iter().map(filled).collect(), self.against.as_ref().map(filled));
            Self { op: vec![op.clone()], against, ..self.with_subjects(on) }.with_canonical_names()
        };
        let named = !self.op.is_empty() && self.op.iter().all(|op| !op.contains('{'));
        if self.is_templated() && named { self.op.iter().map(one).collect() } else { vec![self.clone()] }
    }

    /// The same selection with just these subjects, spelled as `--on` takes them.
    fn with_subjects(&self, on: Vec<String>) -> Self {
        Self { on, table: None, cuda: None, cuda_packed: None, cpp: None, python: None, lib: None, ..self.clone() }
    }

    pub(super) fn flag_variants(&self) -> Vec<Self> {
        let with = |set: &Vec<String>| Self { flag: [&set[..], &self.flag].concat(), ..self.clone() };
        if self.flag_sets.is_empty() { vec![self.clone()] } else { self.flag_sets.iter().map(with).collect() }
    }

    /// An option that nothing reads would let a run pass without testing what was meant.
    pub fn check_options(&self, modules: &[&Module]) -> Result<()> {
        self.check_names(modules)?;
        for key in self.keys_given() {
            let flag = key.replace('_', "-");
            if !COMMON_KEYS.contains(&&*key) && !modules.iter().any(|module| module.options.contains(&&*key)) {
                return Err(Error::Usage(format!("--{flag} does not apply to the {} module", modules[0].name)));
            }
            // There even `cpu` is compiled, and reads these.
            if ["include_dir", "macro"].contains(&&*key) && modules.iter().any(|module| module.name == "hetero") {
                continue;
            }
            for (_, reads, kind) in SUBJECT_KEYS.iter().filter(|(keys, ..)| keys.contains(&&*key)) {
                if !self.has_side(*reads)? {
                    return Err(Error::Usage(format!("--{flag} needs a subject that {kind}")));
                }
            }
        }
        Ok(())
    }

    fn check_names(&self, modules: &[&Module]) -> Result<()> {
        let check =
            |kind, names: Vec<&String>, known: Vec<String>| match names.iter().find(|name| !known.contains(name)) {
                Some(name) => Err(Error::unknown(kind, name, known)),
                None => Ok(()),
            };
        check(
            "op",
            self.op.iter().chain(self.tolerance.keys()).filter(|_| self.define.is_none()).collect(),
            modules.iter().flat_map(|m| (m.ops)()).collect(),
        )
        .map_err(|error| {
            Error::Usage(format!("{error}\nAn op of your own can be given as a formula, with --define."))
        })?;
        self.to.iter().try_for_each(|name| Format::named(name).map(drop))?;
        check("format", self.format.iter().collect(), modules.iter().flat_map(|m| (m.formats)()).collect())
    }

    fn axes(&self) -> [Axis; 4] {
        let subjects = self.subjects().unwrap_or_default().iter().map(Subject::name).collect();
        [
            ("op", self.op.clone(), |label| &label.op),
            ("format", self.format.clone(), |label| &label.format),
            ("subject", subjects, |label| &label.subject),
            ("module", self.module.clone(), |label| &label.module),
        ]
    }

    pub(super) fn admits(&self, label: &Label) -> bool {
        self.axes().iter().all(|(_, names, of)| names.is_empty() || names.contains(of(label)))
    }

    /// Every name that was given must have led to a sweep.
    pub(super) fn check_matched(&self, labels: &[&Label]) -> Result<()> {
        if !self.module.is_empty() {
            self.modules()?;
        }
        let conversions: [Axis; 2] = [
            ("target", self.to.clone(), |label| &label.result_format),
            ("rounding", self.rounding.iter().map(Direction::to_string).collect(), |label| &label.rounding),
        ];
        for (kind, names, of) in conversions.into_iter().chain(self.axes()) {
            if let Some(name) = names.iter().find(|&name| !labels.iter().any(|label| of(label) == name)) {
                self.check_names(&MODULES.iter().collect::<Vec<_>>())?;
                let cause = format!(
                    "no sweep of this selection has the {kind} `{name}`; `ulpsweep list` shows what each subject has"
                );
                return Err(Error::Usage(cause));
            }
        }
        if labels.is_empty() { Err(Error::Usage("the selection matches no sweep".into())) } else { Ok(()) }
    }

    /// Says where in a suite file an error arose.
    pub(super) fn locate(&self, error: Error) -> Error {
        match &self.origin {
            Some(origin) => Error::BadFile { path: origin.clone(), cause: error.to_string() },
            None => error,
        }
    }
}
