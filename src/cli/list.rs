//! `ulpsweep list`

use serde_json::{Value, json};

use super::Output;
use crate::float::{F16, F32};
use crate::modules::MODULES;
use crate::plan::suite;
use crate::reference::{CATALOGUE, Function, Op};
use crate::subject::{Subject, Usage};
use crate::{Exit, Result};

pub fn run(output: Output) -> Result<Exit> {
    output.print(as_text, as_json).map(|()| Exit::Clean)
}

fn subjects(op: &'static Op) -> Vec<&'static str> {
    let usual = Function::new(op, F16);
    let function = if op.converts() { Function { to: F32, ..usual } } else { usual };
    let kinds = Subject::built_in().map(|subject| subject.kind);
    kinds.filter(|kind| kind.implements(function)).map(|kind| kind.usage().name).collect()
}

fn built_in_subjects() -> impl Iterator<Item = Usage> {
    Subject::built_in().map(|subject| subject.kind.usage())
}

fn as_text() -> String {
    let mut lines = vec![format!("{:<14}{:<10}{:<11}{:<7}subjects", "op", "operands", "tolerance", "quick")];
    lines.extend(CATALOGUE.iter().map(|op| {
        let quick = if op.quick { "yes" } else { "" };
        format!("{:<14}{:<10}{:<11}{quick:<7}{}", op.name, op.arity(), op.tolerance, subjects(op).join(" "))
    }));
    lines.push("\nmodules".into());
    for module in MODULES {
        lines.push(format!("  {:<13}{}", module.name, module.about));
        let ops = if module.name == "numeric" { Vec::new() } else { (module.ops)() };
        for (kind, names) in [("ops", ops), ("formats", (module.formats)())] {
            lines.extend((!names.is_empty()).then(|| format!("  {:<13}{kind}: {}", "", names.join(" "))));
        }
    }
    lines.push("\nsubjects".into());
    lines.extend(built_in_subjects().map(|Usage { name, about, .. }| format!("  {name:<13}{about}")));
    lines.push("\nsuites".into());
    lines.extend(suite::BUILT_IN.iter().map(|suite::BuiltIn { name, about, .. }| format!("  {name:<13}{about}")));
    lines.join("\n")
}

fn as_json() -> Value {
    let op = |op: &'static Op| json!({"name": op.name, "arity": op.arity(), "tolerance": op.tolerance, "quick": op.quick, "subjects": subjects(op)});
    let modules =
        MODULES.iter().map(|m| json!({"name": m.name, "about": m.about, "ops": (m.ops)(), "formats": (m.formats)()}));
    json!({
        "ops": CATALOGUE.iter().map(op).collect::<Value>(),
        "formats": (MODULES[0].formats)(),
        "subjects": built_in_subjects().map(|own| json!({"name": own.name, "about": own.about})).collect::<Value>(),
        "modules": modules.collect::<Value>(),
        "suites": suite::BUILT_IN.iter().map(|own| json!({"name": own.name, "about": own.about})).collect::<Value>(),
    })
}
