//! Fits an expression into `kernels/subject.h`, for NVRTC or the host's compiler.

use crate::Error;
use crate::float::{FORMATS, Format};
use crate::reference::{Function, Interface, Parameters, Signature, Variable};

/// The template that [`own_type`] uses. A source may hold this text more than once.
pub const SMALL_FLOAT: &str = include_str!("../../kernels/small_float.h");

const RESULT_BITS: &str = include_str!("../../kernels/result_bits.h");

/// A C++ expression in the function's operands.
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
    returning_from("", text)
}

/// The statement that returns a call of `function` on the expression, or on the list of expressions.
fn returning_from(function: &str, text: &str) -> String {
    format!("return {function}(\n#line 1 \"expression\"\n{}\n);\n", text.trim_end().trim_end_matches(';'))
}

impl Expression {
    /// The name and the text of each header that holds the expression. `includes` go before it.
    pub fn headers(&self, includes: String, parameters: &Parameters) -> Vec<(String, String)> {
        let has_several = self.function.op.interface.results.len() > 1;
        let statement = returning_from(if has_several { "ulpsweep_results" } else { "" }, &self.text);
        let headers = [
            ("subject.h", [include_str!("../../kernels/subject.h"), RESULT_BITS].concat()),
            ("subject_types.h", self.types()),
            ("subject_includes.h", includes),
            ("subject_expression.h", parameters.constants() + &statement),
        ];
        headers.map(|(name, text)| (format!("ulpsweep/{name}"), text)).into()
    }

    /// Declares the types that CUDA's headers lack, and whatever else `kernels/subject.h` needs of the signature.
    fn types(&self) -> String {
        let signature = self.function.signature();
        let mut text = byte_types(signature);
        if self.operands != Operands::Packed {
            text += &byte_result(signature.result);
        }
        if !signature.interface.operands.is_empty() {
            let c_type =
                |own: Variable| if signature.is_mixed() { own.format.names.c_type } else { "ULPSWEEP_OPERAND" };
            let operands = joined(signature.operands().map(|own| format!("{} {}", c_type(own), own.name)));
            text += &format!("#define ULPSWEEP_NAMED_OPERANDS {operands}\n");
        }
        if signature.interface.results.len() > 1 {
            text += &results_function(signature.interface.results.len());
        }
        text
    }

    /// The header that defines `ulpsweep_element`, which evaluates the expression at one index of
    /// [`Signature::arrays`].
    pub fn element_header(&self) -> (String, String) {
        let signature = self.function.signature();
        let arrays = signature.arrays();
        let element = |place: usize| {
            format!("static_cast<ulpsweep_unsigned<{}>::type*>(arrays[{place}])[at]", arrays[place].bytes())
        };
        let mut text = format!("#define ULPSWEEP_ARRAYS {}\n", arrays.len());
        let mut stores = String::new();
        let result_arrays = signature.result_arrays();
        for (result, &place) in result_arrays.iter().enumerate() {
            let format = arrays[place].format;
            text += "#undef ULPSWEEP_RESULT\n#undef ULPSWEEP_BYTE_RESULT\n";
            text += &format!("#define ULPSWEEP_RESULT {}\n", format.names.c_type);
            text += &format!("namespace ulpsweep_result{result} {{\n{}{RESULT_BITS}}}\n", byte_result(format));
            stores += &format!("{} = ulpsweep_result{result}::ulpsweep_bits(result{result});\n", element(place));
        }
        let load = |place: usize| format!("ulpsweep_cast<{}>({})", arrays[place].format.names.c_type, element(place));
        let operands = joined(signature.places().map(load));
        let results = joined((0..result_arrays.len()).map(|result| format!("result{result}")));
        let results = if result_arrays.len() > 1 { format!("[{results}]") } else { results };
        text += "ULPSWEEP_FUNCTION void ulpsweep_element(void* const* arrays, unsigned long long at) {\n";
        text += &format!("auto {results} = ulpsweep_subject({operands});\n{stores}}}\n");
        ("ulpsweep/subject_element.h".into(), text)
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

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// If a result is a float of one byte, this declares the type that rounds a value to it.
fn byte_result(format: Format) -> String {
    match format.is_float() && format.storage_bits() == 8 {
        true => format!("#define ULPSWEEP_BYTE_RESULT\n{}", own_type("ulpsweep_byte_result", format)),
        false => String::new(),
    }
}

/// Declares `ulpsweep_results`, which takes so many results, or one struct, pair or tuple that holds them.
fn results_function(count: usize) -> String {
    let each = |text: &str| joined((0..count).map(|place| text.replace('#', &place.to_string())));
    let (template, holder) = (format!("template <{}>", each("class R#")), format!("ulpsweep_tuple<{}>", each("R#")));
    [
        format!("{template} struct ulpsweep_tuple {{ {}; }};\n", each("R# r#").replace(',', ";")),
        format!(
            "{template} ULPSWEEP_FUNCTION {holder} ulpsweep_results({}) {{ return {{{}}}; }}\n",
            each("R# r#"),
            each("r#")
        ),
        "template <class All> ULPSWEEP_FUNCTION All ulpsweep_results(All all) { return all; }\n".into(),
    ]
    .concat()
}

/// Adds to a compiler's messages what the user's code is given and must give, if it has names of its own for those.
pub fn with_signature(error: Error, signature: Signature) -> Error {
    match signature.interface == Interface::UNNAMED {
        true => error,
        false => error.with_advice(&format!("The code is compiled for {signature}.")),
    }
}

/// For a function that has a format of one byte, [`SMALL_FLOAT`] and the types that CUDA's headers lack.
pub fn byte_types(signature: Signature) -> String {
    if signature.arrays().iter().all(|array| array.bytes() > 1) {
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
