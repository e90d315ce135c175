//! Fits an expression into `kernels/subject.h`, for NVRTC or the host's compiler.

use crate::float::F16;
use crate::ops::{Function, Spelling};

pub struct Expression<'a> {
    function: Function,
    spelling: Spelling<'a>,
    /// CUDA's header for the operands' type.
    pub header: &'static str,
    scalar: &'static str,
}

impl<'a> Expression<'a> {
    pub fn new(function: Function, spelling: Spelling<'a>) -> Self {
        let (header, scalar) =
            if function.format == F16 { ("cuda_fp16.h", "__half") } else { ("cuda_bf16.h", "__nv_bfloat16") };
        Self { function, spelling, header, scalar }
    }

    /// The headers that hold the expression, and `includes` before it.
    pub fn headers(&self, includes: String) -> Vec<(String, String)> {
        let (Spelling::Native(text) | Spelling::Float(text) | Spelling::Packed(text)) = self.spelling;
        let headers = [
            ("subject.h", include_str!("../../kernels/subject.h").into()),
            ("subject_includes.h", includes),
            (
                "subject_expression.h",
                format!(
                    "return (\n#line 1 \"expression\"\n{});\n",
                    text.trim_end().trim_end_matches(';').to_owned() + "\n"
                ),
            ),
        ];
        headers.map(|(name, text)| (format!("ulpsweep/{name}"), text)).into()
    }

    pub fn definitions(&self) -> Vec<String> {
        let (scalar, op) = (self.scalar, self.function.op);
        let single_result = if op.predicate { "bool" } else { scalar };
        let pair = format!("{scalar}2");
        let (operand, result) = match self.spelling {
            Spelling::Native(_) => (scalar, single_result),
            Spelling::Float(_) => ("float", single_result),
            Spelling::Packed(_) => (&*pair, &*pair),
        };
        vec![
            format!("-DULPSWEEP_SCALAR={scalar}"),
            format!("-DULPSWEEP_OPERAND={operand}"),
            format!("-DULPSWEEP_RESULT={result}"),
            format!("-DULPSWEEP_ARITY={}", op.arity()),
            format!("-DULPSWEEP_PREDICATE={}", u8::from(op.predicate)),
            format!("-DULPSWEEP_PACKED={}", u8::from(operand == pair)),
        ]
    }
}
