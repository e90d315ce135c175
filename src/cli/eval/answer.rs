//! What `eval` prints for one input.

use serde_json::{Value, json};

use crate::float::Format;
use crate::modules::Question;
use crate::reference::OPERAND_NAMES;
use crate::sweep::{Evaluation, describe_operands};

pub struct Evaluated {
    pub question: Question,
    pub operands: Vec<u64>,
    pub evaluation: Evaluation,
}

impl Evaluated {
    pub fn fails(&self) -> bool {
        self.evaluation.mismatch.as_ref().is_some_and(|row| row.verdict.fails())
    }

    pub fn as_text(&self) -> String {
        let Question { signature, title, input, also_right, .. } = &self.question;
        let operands = input.clone().unwrap_or_else(|| describe_operands(Some(*signature), &self.operands));
        let want = signature.result.show(self.evaluation.want);
        let also_right = also_right.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
        let got = self.subject_text().map(|got| format!(", got {got}")).unwrap_or_default();
        format!("{title} at {operands}: want {want}{also_right}{got}")
    }

    /// The subject's result and its verdict, if there is a subject.
    fn subject_text(&self) -> Option<String> {
        let to = self.question.signature.result;
        let Some(row) = &self.evaluation.mismatch else {
            return self.evaluation.got.map(|got| format!("{}: match", to.show(got)));
        };
        let got = row.describe_got(Some(self.question.signature));
        let place = if row.detail.is_empty() { String::new() } else { format!(" in {}", row.detail) };
        let verdict = if row.verdict.fails() { "fails" } else { "passes" };
        let size = if row.verdict.ulp.is_finite() { format!(", {:.3} ULP", row.verdict.ulp) } else { String::new() };
        Some(format!("{got}{place}: {verdict} ({}{size})", row.verdict.class))
    }

    pub fn as_json(&self) -> Value {
        let signature = self.question.signature;
        let to = signature.result;
        let mut object = json!({"op": self.question.op, "format": signature.operand.name});
        if let Some(name) = signature.interface.result_name() {
            object["result"] = name.into();
        }
        if let Some(input) = &self.question.input {
            object["input"] = input.as_str().into();
        }
        // As in a report's columns, the keys go by place, so that no operand's name can clash with another key.
        for (place, &bits) in self.operands.iter().enumerate().filter(|_| self.question.input.is_none()) {
            insert_number(&mut object, OPERAND_NAMES[place], signature.format(place), bits);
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
