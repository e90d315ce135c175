//! What `eval` prints for one input.

use serde_json::{Value, json};

use crate::float::Format;
use crate::reference::{Function, Leeway, Op, OperandBits};
use crate::sweep::Evaluation;

pub struct Answer {
    pub function: Function,
    pub operands: Vec<u64>,
    pub evaluation: Evaluation,
}

impl Answer {
    pub fn fails(&self) -> bool {
        self.evaluation.mismatch.as_ref().is_some_and(|row| row.verdict.fails())
    }

    pub fn as_text(&self) -> String {
        let Function { op, format, to, .. } = self.function;
        let named = Op::OPERANDS.iter().zip(&self.operands);
        let operands: Vec<String> = named.map(|(name, &bits)| format!("{name} = {}", format.show(bits))).collect();
        let target = if self.function.has_target() { format!(" to {}", to.name) } else { String::new() };
        let gradient = op.differentiated_by().map(|by| format!("d/d{} ", Op::OPERANDS[by])).unwrap_or_default();
        let want = self.want_text();
        let got = self.subject_text().map(|got| format!(", got {got}")).unwrap_or_default();
        format!("{gradient}{} {}{target} at {}: want {want}{got}", op.name, format.name, operands.join(", "))
    }

    /// The reference's result, and the others that are right too.
    fn want_text(&self) -> String {
        let Function { to, rounding, .. } = self.function;
        let mut operands = OperandBits::default();
        operands[..self.operands.len()].copy_from_slice(&self.operands);
        let want = to.show(self.evaluation.want);
        match self.function.leeway(&operands) {
            Some(Leeway::Any) => format!("{want} (there is no derivative, so anything matches the exact reference)"),
            Some(Leeway::Between { low, high }) => {
                let [low, high] = [low, high].map(|end| to.show(to.round_by(rounding, end)));
                format!("{want} (at this kink, {low} to {high} match)")
            }
            None => want,
        }
    }

    /// The subject's result and its verdict, if there is a subject.
    fn subject_text(&self) -> Option<String> {
        let to = self.function.to;
        let Some(row) = &self.evaluation.mismatch else {
            return self.evaluation.got.map(|got| format!("{}: match", to.show(got)));
        };
        let got = row.describe_got(Some(self.function.signature()));
        let place = if row.detail.is_empty() { String::new() } else { format!(" in {}", row.detail) };
        let verdict = if row.verdict.fails() { "fails" } else { "passes" };
        let size = if row.verdict.ulp.is_finite() { format!(", {:.3} ULP", row.verdict.ulp) } else { String::new() };
        Some(format!("{got}{place}: {verdict} ({}{size})", row.verdict.class))
    }

    pub fn as_json(&self) -> Value {
        let Function { op, format, to, .. } = self.function;
        let mut object = json!({"op": op.name, "format": format.name});
        for (name, &bits) in Op::OPERANDS.iter().zip(&self.operands) {
            insert_number(&mut object, name, format, bits);
        }
        insert_number(&mut object, "want", to, self.evaluation.want);
        if let Some(got) = self.evaluation.got {
            insert_number(&mut object, "got", to, got);
            let verdict = self.evaluation.mismatch.as_ref().map(|row| row.verdict);
            object["class"] = verdict.map_or("match".into(), |verdict| verdict.class.to_string()).into();
            object["fails"] = self.fails().into();
            object["steps"] = verdict.map_or(0, |verdict| verdict.steps).into();
            object["ulp"] = verdict.map(|verdict| verdict.ulp).into();
        }
        object
    }
}

/// JSON has no NaN or infinity, so such a value is null. Its bits are always given too.
fn insert_number(object: &mut Value, name: &str, format: Format, bits: u64) {
    object[format!("{name}_bits")] = bits.into();
    object[name] = format.decode(bits).into();
}
