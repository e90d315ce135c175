//! Fits an expression into `kernels/subject.h`, for NVRTC or the host's compiler.

use super::conversions::fp8_name;
use crate::ops::{F64_ROTATION, Function, Spelling};

pub struct Expression {
    pub function: Function,
    pub spelling: Spelling<String>,
}

impl Expression {
    /// The headers that hold the expression, and `includes` before it.
    pub fn headers(&self, includes: String) -> Vec<(String, String)> {
        let (Spelling::Native(text) | Spelling::Float(text) | Spelling::Packed(text)) = &self.spelling;
        let text = text.trim_end().trim_end_matches(';');
        let headers = [
            ("subject.h", include_str!("../../kernels/subject.h").into()),
            ("subject_includes.h", includes),
            ("subject_expression.h", format!("return (\n#line 1 \"expression\"\n{text}\n);\n")),
        ];
        headers.map(|(name, text)| (format!("ulpsweep/{name}"), text)).into()
    }

    pub fn definitions(&self) -> Vec<String> {
        let Function { op, format, to, rounding } = self.function;
        let ([scalar, pair], packed) = (format.c_types, matches!(self.spelling, Spelling::Packed(_)));
        let (operand, result) = match self.spelling {
            Spelling::Native(_) => (scalar, to.c_types[0]),
            Spelling::Float(_) => ("float", to.c_types[0]),
            Spelling::Packed(_) => (pair, if op.predicate { pair } else { to.c_types[1] }),
        };
        let types = [("SCALAR", scalar), ("OPERAND", operand), ("RESULT", result)];
        let fp8 = fp8_name(to).filter(|_| !packed).map(|name| ("FP8", name));
        let numbers = [
            ("ARITY", op.arity()),
            ("RESULT_BITS", to.bits),
            ("PREDICATE", op.predicate.into()),
            ("PACKED", packed.into()),
            ("SATURATE", rounding.saturate.into()),
            ("F64_ROTATION", F64_ROTATION),
        ];
        let types = types.into_iter().chain(fp8).map(|(name, value)| format!("-DULPSWEEP_{name}={value}"));
        types.chain(numbers.map(|(name, value)| format!("-DULPSWEEP_{name}={value}"))).collect()
    }
}
