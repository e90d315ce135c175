//! Fits an expression into `kernels/subject.h`, for NVRTC or the host's compiler.

use crate::reference::{F64_ROTATION, Function};

/// A C++ expression in `a`, `b` and `c`.
pub struct Expression {
    pub function: Function,
    pub operands: Operands,
    pub text: String,
}

/// The type that the operands have in an expression.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operands {
    /// The format's own, such as `__half`.
    Native,
    /// `float`. The result is rounded to nearest.
    Float,
    /// Two of the format's own, such as `__half2`.
    Packed,
}

/// The statement that returns an expression. Errors name the expression's own lines.
pub fn returning(text: &str) -> String {
    format!("return (\n#line 1 \"expression\"\n{}\n);\n", text.trim_end().trim_end_matches(';'))
}

impl Expression {
    /// The name and the text of each header that holds the expression. `includes` go before it.
    pub fn headers(&self, includes: String) -> Vec<(String, String)> {
        let headers = [
            ("subject.h", include_str!("../../kernels/subject.h").into()),
            ("subject_includes.h", includes),
            ("subject_expression.h", returning(&self.text)),
        ];
        headers.map(|(name, text)| (format!("ulpsweep/{name}"), text)).into()
    }

    /// The macros that `kernels/subject.h` reads.
    pub fn definitions(&self) -> Vec<String> {
        let Function { op, format, to, rounding, shifts } = self.function;
        let is_packed = self.operands == Operands::Packed;
        let operand = match self.operands {
            Operands::Native => format.names.c_type,
            Operands::Float => "float",
            Operands::Packed => format.names.c_pair,
        };
        let result = match self.operands {
            Operands::Packed if op.predicate => format.names.c_pair,
            Operands::Packed => to.names.c_pair,
            _ => to.names.c_type,
        };
        let define = |name: &str, value: &dyn std::fmt::Display| format!("-DULPSWEEP_{name}={value}");
        let mut definitions = vec![
            define("SCALAR", &format.names.c_type),
            define("OPERAND", &operand),
            define("RESULT", &result),
            define("ARITY", &op.arity()),
            define("RESULT_BITS", &to.bits),
            define("PREDICATE", &u8::from(op.predicate)),
            define("PACKED", &u8::from(is_packed)),
            define("SATURATE", &u8::from(rounding.saturate)),
            define("F64_ROTATION", &F64_ROTATION),
            define("SHIFT_A", &shifts[0]),
            define("SHIFT_B", &shifts[1]),
            define("SHIFT_C", &shifts[2]),
        ];
        definitions.extend((to.bits == 8 && !is_packed).then(|| define("FP8", &to.names.in_cuda)));
        definitions
    }
}
