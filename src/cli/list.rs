//! `ulpsweep list`

use serde_json::{Value, json};

use super::Output;
use crate::ops::{CATALOGUE, Op};
use crate::plan::{MODULES, suite};
use crate::{Exit, Result, subject};

pub fn run(output: Output) -> Result<Exit> {
    output.print(as_text, as_json).map(|()| Exit::Clean)
}

fn subjects(op: &Op) -> Vec<&'static str> {
    let has = [true, true, op.packed.is_some() || op.converts(), op.approx.is_some()];
    subject::BUILT_IN.iter().zip(has).filter_map(|((name, _), has)| has.then_some(*name)).collect()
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
    lines.extend(subject::BUILT_IN.map(|(name, about)| format!("  {name:<13}{about}")));
    lines.push("\nsuites".into());
    lines.extend(suite::BUILT_IN.iter().map(|(name, about, _)| format!("  {name:<13}{about}")));
    lines.join("\n")
}

fn as_json() -> Value {
    let op = |op: &Op| json!({"name": op.name, "arity": op.arity(), "tolerance": op.tolerance, "quick": op.quick, "subjects": subjects(op)});
    let modules =
        MODULES.iter().map(|m| json!({"name": m.name, "about": m.about, "ops": (m.ops)(), "formats": (m.formats)()}));
    json!({
        "ops": CATALOGUE.iter().map(op).collect::<Value>(),
        "formats": (MODULES[0].formats)(),
        "subjects": subject::BUILT_IN.map(|(name, about)| json!({"name": name, "about": about})),
        "modules": modules.collect::<Value>(),
        "suites": suite::BUILT_IN.iter().map(|(name, about, _)| json!({"name": name, "about": about})).collect::<Value>(),
    })
}
