//! Fits an expression into `kernels/subject.h`, for NVRTC or the host's compiler.

use crate::float::{FORMATS, Format};
use crate::reference::{Function, Parameters, Signature};

/// The template that [`own_type`] uses. A source may hold this text more than once.
pub const SMALL_FLOAT: &str = include_str!("../../kernels/small_float.h");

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
    pub fn headers(&self, includes: String, parameters: &Parameters) -> Vec<(String, String)> {
        let headers = [
            ("subject.h", include_str!("../../kernels/subject.h").into()),
            ("subject_types.h", self.types()),
            ("subject_includes.h", includes),
            ("subject_expression.h", parameters.constants() + &returning(&self.text)),
        ];
        headers.map(|(name, text)| (format!("ulpsweep/{name}"), text)).into()
    }

    /// Declares the types that CUDA's headers lack, and the one that rounds a value to a result of one byte.
    fn types(&self) -> String {
        let mut text = byte_types(self.function.signature());
        if self.has_byte_result() {
            text += "#define ULPSWEEP_BYTE_RESULT\n";
            text += &own_type("ulpsweep_byte_result", self.function.to);
        }
        text
    }

    fn has_byte_result(&self) -> bool {
        self.function.to.storage_bits() == 8 && self.operands != Operands::Packed
    }

    /// The macros that `kernels/subject.h` reads.
    pub fn definitions(&self) -> Vec<String> {
        let Function { op, format, to, rounding, fit } = self.function;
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
        let own = vec![
            define("SCALAR", &format.names.c_type),
            define("OPERAND", &operand),
            define("RESULT", &result),
            define("ARITY", &op.arity()),
            define("OPERAND_CODE_BITS", &format.bits),
            define("RESULT_BITS", &to.storage_bits()),
            define("PREDICATE", &u8::from(op.predicate)),
            define("PACKED", &u8::from(is_packed)),
            define("SATURATE", &u8::from(rounding.saturate)),
        ];
        [own, fit.definitions()].concat()
    }
}

/// For a function that has a format of one byte, [`SMALL_FLOAT`] and the types that CUDA's headers lack.
pub fn byte_types(Signature { operand, result, .. }: Signature) -> String {
    if operand.storage_bits() > 8 && result.storage_bits() > 8 {
        return String::new();
    }
    let lacking = FORMATS.iter().filter(|&&own| !is_in_cuda(own));
    lacking.fold(SMALL_FLOAT.into(), |text, &own| text + &own_type(own.names.c_type, own))
}

/// Whether CUDA's headers have a type for it. The others have HIP's names.
pub fn is_in_cuda(format: Format) -> bool {
    !format.names.c_type.starts_with("__hip")
}

/// Declares `name` as the type of `kernels/small_float.h` that holds a small format.
pub fn own_type(name: &str, format: Format) -> String {
    let holder = if format.bits > 8 { "unsigned short" } else { "unsigned char" };
    let specials = format.specials().expect("a small format is a float");
    let layout = format!("{}, {}, {}", format.bits, format.mantissa_bits(), format.min_exponent());
    format!("using {name} = ulpsweep::Small<{holder}, {layout}, ulpsweep::Specials::{specials:?}>;\n")
}
