//! Gives raw [`Arguments`] their meaning: our names for those that were typed, parsed subjects, and checked options.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::arguments::{Given, Nan, Zero};
use super::filter::Filter;
use super::{Arguments, MODULES};
use crate::float::Format;
use crate::modules::{Matrix, Module, OwnWaivers, RuleChoice, WaiverEntry, atomics};
use crate::names::{Kind, tidy};
use crate::reference::{Declared, Parameters};
use crate::subject::{CompilerOptions, GpuOptions, Options, Subject};
use crate::sweep::Rule;
use crate::{Error, Result};

/// In a subject, this stands for each op's name.
const OP_PLACE: &str = "{op}";

/// The options of a command line, or one `[[sweep]]` of a suite.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub arguments: Arguments,
    /// The folder that its paths start from, which is empty for the working folder.
    pub folder: PathBuf,
    /// The suite file and the line that it came from.
    pub origin: Option<String>,
}

impl From<Arguments> for Entry {
    fn from(arguments: Arguments) -> Self {
        Self { arguments, ..Self::default() }
    }
}

impl Entry {
    /// Those that were named, or else those that its ops and options imply.
    pub fn modules(&self) -> Result<Vec<&'static Module>> {
        let find = |name: &String| {
            let found = MODULES.iter().find(|module| module.name == name);
            found.ok_or_else(|| Error::unknown("module", name, MODULES.iter().map(|module| module.name)))
        };
        let names = list(&self.arguments.what.module, tidy);
        if !names.is_empty() {
            return names.iter().map(find).collect();
        }
        let implied = |matrix| MODULES.iter().find(|module| (module.is_implied)(matrix)).unwrap_or(&MODULES[0]).name;
        let matrices = self.unchecked_matrices()?;
        let implied: Vec<&str> = matrices.iter().map(implied).collect();
        Ok(MODULES.iter().filter(|module| implied.contains(&module.name)).collect())
    }

    /// One matrix for each combination of the parameters, and for each op where a subject holds `{op}`. Their names
    /// and options have been checked.
    pub fn matrices<'a>(&self) -> Result<Vec<Matrix<'a>>> {
        let matrices = self.unchecked_matrices()?;
        let modules = self.modules()?;
        for matrix in &matrices {
            let has_atomic = matrix.named_subjects.iter().chain(&matrix.against).any(|own| own.atomic().is_some());
            if has_atomic && modules.iter().any(|module| module.name != atomics::MODULE.name) {
                return Err(Subject::misplaced_atomic());
            }
            Filter::of(matrix, Vec::new()).check_names(&modules)?;
            self.arguments.given().iter().try_for_each(|given| self.check_is_read(given, matrix, &modules))?;
        }
        Ok(matrices)
    }

    pub(super) fn unchecked_matrices<'a>(&self) -> Result<Vec<Matrix<'a>>> {
        let Arguments { what, judging, .. } = &self.arguments;
        // A formula's name is the user's own.
        let typed_ops = if what.define.is_some() { what.op.clone() } else { list(&what.op, tidy) };
        let is_templated = self.subject_texts().iter().chain(&judging.against).any(|text| text.contains(OP_PLACE));
        let mut matrices = Vec::new();
        for parameters in Parameters::combinations(&what.param)? {
            if is_templated && !typed_ops.is_empty() {
                for op in &typed_ops {
                    matrices.push(self.matrix(std::slice::from_ref(op), op, parameters.clone())?);
                }
            } else {
                matrices.push(self.matrix(&typed_ops, OP_PLACE, parameters)?);
            }
        }
        Ok(matrices)
    }

    /// `filling` takes the place of `{op}`. It is the name that was typed, which the user's library may know better
    /// than ours.
    fn matrix<'a>(&self, typed_ops: &[String], filling: &str, parameters: Parameters) -> Result<Matrix<'a>> {
        let Arguments { what, subjects, python, compiling, judging, in_suite, .. } = &self.arguments;
        let op_name = |typed: &String| if what.define.is_some() { typed.clone() } else { Kind::Op.canonical(typed) };
        let subject = |text: &String| -> Result<Subject> {
            Ok(text.replace(OP_PLACE, filling).parse::<Subject>()?.with_path(|path| self.folder.join(path)))
        };
        let against =
            judging.against.as_deref().map(|text| Kind::Subject.canonical(text)).filter(|text| text != "exact");
        let compiler = CompilerOptions {
            flags: compiling.flag.clone(),
            includes: compiling.include.iter().map(|path| self.header(path)).collect(),
            include_dirs: compiling.include_dir.iter().map(|path| self.folder.join(path)).collect(),
            macros: compiling.macros.clone(),
        };
        let rule = Rule {
            tolerance: 0,
            max_ulp: judging.max_ulp,
            atol: judging.atol,
            rtol: judging.rtol,
            compute_type: judging.compute_type.as_deref().map(str::parse).transpose()?,
            random_bits: judging.random_bits,
            zero_any: judging.zero == Some(Zero::Any) || what.grad.is_some(),
            nan_bits: judging.nan == Some(Nan::Bits),
            ftz: judging.ftz,
            against_subject: against.is_some(),
        };
        rule.refuse_both(judging.ulp.is_some_and(|steps| steps > 0) || !in_suite.tolerance.is_empty())?;
        if what.grad.is_some() && judging.zero == Some(Zero::Sign) {
            return Err(Error::Usage(
                "the sign of a zero gradient never counts, so --grad takes no --zero sign".into(),
            ));
        }
        Ok(Matrix {
            ops: typed_ops.iter().map(op_name).collect(),
            formats: list(&what.format, Format::canonical_name),
            targets: list(&what.to, Format::canonical_name)
                .iter()
                .map(|name| Format::named(name))
                .collect::<Result<_>>()?,
            directions: what.rounding.clone(),
            saturate: what.saturate,
            exhaustive: what.exhaustive,
            formula: what.define.clone(),
            operands: declared("--operands", &what.operands)?,
            results: declared("--results", &what.results)?,
            gradient: what.grad.clone(),
            arity: what.arity,
            lengths: what.lengths.clone(),
            multiple_of: what.multiple_of,
            per_column: list(&what.per_column, |name| name.trim().into()),
            tensor_scale: what.tensor_scale,
            block: what.block.clone(),
            range: what.range.clone(),
            sizes: what.sizes.clone(),
            named_subjects: self.subject_texts().iter().map(subject).collect::<Result<_>>()?,
            against: against.as_ref().map(subject).transpose()?,
            options: Options {
                compiler,
                gpu: GpuOptions { arch: compiling.arch.clone(), ..GpuOptions::default() },
                python: python.resolved(self.origin.is_some().then_some(&self.folder)),
                layouts: subjects.layouts.as_deref().map(str::to_lowercase),
                parameters,
            },
            cuda_flags: Vec::new(),
            launches: compiling.launch.clone(),
            rule: RuleChoice {
                rest: rule,
                tolerance: judging.ulp,
                of_ops: in_suite.tolerance.iter().map(|(op, &steps)| (op_name(op), steps)).collect(),
                keeps_zero_sign: judging.zero == Some(Zero::Sign),
            },
            preset: judging.preset,
            judge: judging.judge.unwrap_or_default(),
            source: in_suite.source.clone(),
            waivers: &[],
            own_waivers: OwnWaivers { first_index: 0, entries: self.own_waivers()? },
        })
    }

    /// What `--waive` gives.
    pub(super) fn own_waivers(&self) -> Result<Vec<WaiverEntry>> {
        self.arguments.judging.waive.iter().map(|text| WaiverEntry::of_option(text)).collect()
    }

    /// The subjects that were named in any way, spelled as `--on` takes them.
    fn subject_texts(&self) -> Vec<String> {
        let own = self.arguments.own_subjects.given().map(|(kind, argument)| format!("{kind}:{argument}"));
        list(&self.arguments.subjects.on, |text| Kind::Subject.canonical(text)).into_iter().chain(own).collect()
    }

    /// A header that is not in the entry's folder is left to the include path.
    fn header(&self, path: &Path) -> PathBuf {
        Some(self.folder.join(path)).filter(|beside| beside.is_file()).unwrap_or_else(|| path.into())
    }

    /// An option that nothing reads would let a run pass without testing what was meant.
    fn check_is_read(&self, Given { flag, setting }: &Given, matrix: &Matrix, modules: &[&Module]) -> Result<()> {
        if !modules.iter().any(|module| module.reads.contains(setting)) {
            return Err(Error::Usage(format!("{flag} does not apply to the {} module", modules[0].name)));
        }
        let is_read = modules.iter().any(|module| module.reads_for_any_subject.contains(setting))
            || matrix.subjects().iter().chain(&matrix.against).any(|subject| subject.reads(*setting));
        match setting.reader() {
            Some(reader) if !is_read => Err(Error::Usage(format!("{flag} needs a subject that {reader}"))),
            _ => Ok(()),
        }
    }

    /// Says where in a suite file an error arose.
    pub(super) fn locate(&self, error: Error) -> Error {
        match &self.origin {
            Some(origin) => Error::BadFile { path: origin.clone(), cause: error.to_string() },
            None => error,
        }
    }
}

fn declared(option: &str, typed: &[String]) -> Result<Vec<Declared>> {
    if typed.is_empty() { Ok(Vec::new()) } else { Declared::list(option, &typed.join(",")) }
}

/// The names in a list. In a suite, one string may hold several, unless it is a subject with an argument.
pub(super) fn list(typed: &[String], name: impl Fn(&str) -> String) -> Vec<String> {
    let parts =
        typed.iter().flat_map(|text| if text.contains(':') { vec![&**text] } else { text.split(',').collect() });
    parts.map(name).collect()
}
