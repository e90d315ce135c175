//! Writes a formula as C++, so that the GPU can enclose its value. `kernels/judge/formula/` has what the text calls.
//!
//! The text takes the same steps as `vector` does. It is a template, which the GPU compiles for each of its kinds of
//! enclosure. Every number in it has been enclosed by the plain reference.
//!
//! | file | job |
//! | --- | --- |
//! | this one | writes a whole formula, apart from what does not change with its last operand |
//! | `statements` | writes the nodes of a graph |
//! | `calls` | writes the functions that they call |
//! | `constants` | writes numbers |

mod calls;
mod constants;
mod statements;

use self::calls::Definitions;
use self::statements::Statements;
use super::graph::{Formula, Id};
use super::vector::Rounded;
use crate::float::Format;

/// What a formula has that the GPU cannot enclose.
#[derive(Debug, PartialEq)]
pub struct Lacking(pub String);

/// The C++ of some formulas that share their functions.
#[derive(Default)]
pub struct Generated {
    definitions: Definitions,
    structs: String,
}

impl Generated {
    /// Adds a formula of `arity` operands as the struct `name`. `kernels/judge/formula/op.cuh` says how that is used.
    pub fn add(&mut self, name: &str, rounded: &Rounded, arity: usize) -> Result<(), Lacking> {
        let Formula { graph, root } = &rounded.formula;
        let last = arity - 1;
        let parts: Vec<Id> = (0..arity).flat_map(|place| graph.parts(*root, place)).collect();
        let is_fixed = |id: Id| !graph.uses(id).has(last);
        let operands = ["a", "b"].into_iter().take(last).chain(["last"]).collect::<Vec<_>>();
        let mut statements = Statements {
            graph,
            operands: &operands,
            parts: &parts,
            product: rounded.product,
            definitions: &mut self.definitions,
        };

        let mut members = Vec::new();
        let body = statements.write(&[*root], &mut |id| {
            members.extend(Some(id).filter(|&id| is_fixed(id)));
            is_fixed(id)
        })?;
        let result = statements.value(*root);
        let start = statements.write(&members, &mut |_| false)?;
        let seen: String =
            members.iter().filter(|id| parts.contains(id)).map(|id| format!("factors.see_part(v{id});\n")).collect();
        let declared: String = members.iter().map(|id| format!("    V v{id};\n")).collect();
        let stored: String = members.iter().map(|id| format!("this->v{id} = v{id};\n")).collect();
        self.structs += &format!(
            "template <class V>\nstruct {name} {{\n{declared}\
             JUDGE_INLINE {name}([[maybe_unused]] V a, [[maybe_unused]] V b) {{\n[[maybe_unused]] IgnoredFactors factors;\n{start}{stored}}}\n\
             template <class Factors = IgnoredFactors>\n\
             JUDGE_INLINE V at([[maybe_unused]] V last, [[maybe_unused]] Factors&& factors = {{}}) const {{\n{seen}{body}return {result};\n}}\n}};\n"
        );
        Ok(())
    }

    /// The formats that the text rounds to. It needs a type for each, which has the name that [`type_of`] gives.
    pub fn formats(&self) -> &[Format] {
        &self.definitions.formats
    }

    pub fn text(&self) -> String {
        self.definitions.text() + &self.structs
    }
}

/// The name of a format's type in the text.
pub fn type_of(format: Format) -> String {
    format!("Format_{}", format.name)
}
