//! Writes the functions of one operand that a formula calls, from their rows of the catalogue.

use super::Lacking;
use super::constants::{constant, number};
use super::statements::Statements;
use crate::float::{F32, Format, power_of_two};
use crate::reference::formula::arithmetic::{Enclosure, QUICK};
use crate::reference::formula::graph::{
    Formula, Graph, HandCoded, Id, LocalFormula, Method, Node, Subdomain, UnaryFunction, reach,
};
use crate::reference::formula::vector::{enclosure_at, tightest};

/// The functions that CUDA's library has under the same name, and whose relative error it bounds at every argument.
const IN_LIBRARY: [&str; 28] = [
    "cbrt", "ceil", "floor", "trunc", "rint", "round", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p",
    "sin", "cos", "asin", "acos", "atan", "sinh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "erfinv",
    "erfcinv", "erfcx",
];

/// What must be defined before a formula.
#[derive(Default)]
pub struct Definitions {
    pub formats: Vec<Format>,
    library: Vec<&'static str>,
    /// Each comes after those that it calls.
    functions: Vec<Definition>,
    /// The functions whose bodies are being written.
    unfinished: Vec<&'static UnaryFunction>,
}

/// It is named after its place, since a function's own name may be a pattern such as `1 + erf(x)`.
struct Definition {
    function: &'static UnaryFunction,
    is_inner: bool,
    body: String,
    calls: usize,
}

impl Definitions {
    /// The expression that calls a function on `argument`.
    ///
    /// A local formula may call the function that it belongs to, as that of `erfc` does for a negative argument. That call
    /// goes to a version without local formulas, so nothing recurses.
    pub fn call(&mut self, function: &'static UnaryFunction, argument: &str) -> Result<String, Lacking> {
        match function.hand_coded {
            Some(HandCoded::Abs) => return Ok(format!("{argument}.abs()")),
            Some(HandCoded::Sqrt) => return Ok(format!("{argument}.root()")),
            Some(HandCoded::Exp) => return Ok(format!("exponential({argument})")),
            _ => {}
        }
        let is_inner = self.unfinished.contains(&function);
        let known = self.functions.iter().position(|own| own.function == function && own.is_inner == is_inner);
        let place = match known {
            Some(place) => place,
            None => {
                self.unfinished.push(function);
                let body = self.body(function, if is_inner { &[] } else { function.local_formulas() })?;
                self.unfinished.pop();
                self.functions.push(Definition { function, is_inner, body, calls: 0 });
                self.functions.len() - 1
            }
        };
        self.functions[place].calls += 1;
        Ok(format!("function_{place}({argument})"))
    }

    /// A function that is called from several places is compiled only once.
    pub fn text(&self) -> String {
        let library = self.library.iter().map(|name| format!("JUDGE_LIBRARY({name})\n"));
        let functions = self.functions.iter().enumerate().map(|(place, Definition { function, body, calls, .. })| {
            let linkage = if *calls == 1 { "JUDGE_INLINE" } else { "JUDGE_OUTLINE" };
            format!("// {}\ntemplate <class V>\n{linkage} V function_{place}(V x) {{\n{body}}}\n", function.name)
        });
        library.chain(functions).collect()
    }

    fn body(&mut self, function: &'static UnaryFunction, local: &[LocalFormula]) -> Result<String, Lacking> {
        let special = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY].map(|x| constant(value_at(function, x)));
        let mut body = "const auto span = x.span();\n".to_owned();
        body += &format!("if (!span.is_ordinary()) return at_special(x, {});\n", special.join(", "));
        // A monotone function may have a zero or a pole there, which its library function cannot show to be exact.
        let has_exact_value = |&x: &f64| function.exactly(x).is_some_and(|y| y == 0.0 || y.is_infinite());
        for x in [1.0, -1.0, 2.0].into_iter().filter(has_exact_value) {
            body += &format!("if (span.is({x})) return V::of({});\n", constant(value_at(function, x)));
        }
        for LocalFormula { subdomain, formula } in local {
            let (first, last, centre) = match *subdomain {
                Subdomain::Near(centre) => (centre - reach(QUICK), centre + reach(QUICK), centre),
                Subdomain::Above(edge) => (edge, f64::INFINITY, 0.0),
                Subdomain::Below(edge) => (f64::NEG_INFINITY, edge, 0.0),
            };
            let shift = if centre == 0.0 { String::new() } else { format!("x = x + V::exact({:?});\n", -centre) };
            let mut value = self.returning(formula)?;
            if matches!(subdomain, Subdomain::Near(0.0)) {
                value = self.in_f32_near_zero(formula)?.unwrap_or_default() + &value;
            }
            body += &format!("if (lies_in(span, {}, {})) {{\n{shift}{value}}}\n", number(first), number(last));
        }
        Ok(body + &self.direct(function)?)
    }

    /// A shorter form of a series, if some of its steps hardly change near zero. Each of those becomes a number.
    fn in_f32_near_zero(&mut self, Formula { graph, root }: &Formula) -> Result<Option<String>, Lacking> {
        let is_series = graph.nodes().any(|node| *node == Node::Unit);
        if !is_series || graph.nodes().any(|node| matches!(node, Node::Call(_, x) if !graph.uses(*x).is_constant())) {
            return Ok(None);
        }
        let mut numbers = String::new();
        let mut statements = Statements { graph, operands: &["x"], parts: &[], product: None, definitions: self };
        let rest = statements.write(&[*root], &mut |id| {
            let flat = flat_near_zero(graph, id);
            numbers.extend(flat.map(|own| format!("V v{id} = V::of({});\n", constant(own))));
            flat.is_some()
        })?;
        let shorter = format!("if (V::IS_SINGLE && span.is_signed()) {{\n{numbers}{rest}return v{root};\n}}\n");
        Ok((!numbers.is_empty()).then_some(shorter))
    }

    /// The statements that give a function's value at any ordinary argument.
    fn direct(&mut self, function: &'static UnaryFunction) -> Result<String, Lacking> {
        let name = function.name;
        let (method, domain) = match function.method {
            _ if !IN_LIBRARY.contains(&name) && function.text.is_empty() => return Err(Lacking(name.into())),
            Method::Monotone(own) if IN_LIBRARY.contains(&name) => {
                ("monotone", format!(", {}", own.domain.map(number).join(", ")))
            }
            Method::Sinusoid { .. } => ("sinusoid", String::new()),
            Method::Step(_) => ("step", String::new()),
            _ => return self.returning(function.formula()),
        };
        if !self.library.contains(&name) {
            self.library.push(name);
        }
        Ok(format!("return V::of({method}<library_{name}>(span{domain}));\n"))
    }

    /// The statements that return a formula of `x`.
    fn returning(&mut self, Formula { graph, root }: &Formula) -> Result<String, Lacking> {
        let mut statements = Statements { graph, operands: &["x"], parts: &[], product: None, definitions: self };
        let body = statements.write(&[*root], &mut |_| false)?;
        Ok(format!("{body}return {};\n", statements.value(*root)))
    }
}

fn value_at(function: &'static UnaryFunction, x: f64) -> Enclosure {
    let mut graph = Graph::new(F32);
    let operand = graph.push(Node::Operand(0));
    let call = graph.push(Node::Call(function, operand));
    tightest(&graph, call, &[x.into()])
}

/// Encloses a node at all arguments near zero but zero itself, if it changes there by no more than a few steps of f32.
fn flat_near_zero(graph: &Graph, id: Id) -> Option<Enclosure> {
    let above_zero = Enclosure::between(0.0, reach(QUICK));
    let [x, y] = [above_zero, above_zero.neg()].map(|argument| enclosure_at(graph, id, argument));
    let both = Enclosure { head: x.head, low: x.low.min(y.low), high: x.high.max(y.high) };
    (x.is_signed() && y.is_signed() && x.head == y.head && both.high - both.low < power_of_two(-22)).then_some(both)
}
