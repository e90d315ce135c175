//! Evaluates the nodes of a graph, keeping the head and the tail of each value apart.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::functions::call;
use super::limit::limit;
use super::operations::{exact_power, small_integer};
use crate::reference::formula::arithmetic::Arithmetic::{Add, Div, Mul};
use crate::reference::formula::arithmetic::Endpoint::Small;
use crate::reference::formula::arithmetic::{HeadTail, Interval, MAX_POWER, PRECISIONS, QUICK, precise};
use crate::reference::formula::graph::{
    Binary, Discrete, Formula, Graph, HandCoded, Id, Method, Node, Subdomain, UnaryFunction, reach,
};

/// The values of a graph's nodes, each of which is worked out when it is first needed.
struct ScalarEvaluator<'a> {
    graph: &'a Graph,
    operands: &'a [HeadTail],
    bits: usize,
    /// The place of `bits` in [`PRECISIONS`].
    pass: Option<usize>,
    values: Vec<OnceCell<Option<HeadTail>>>,
}

impl Graph {
    /// Encloses the value of a node at these operands, in a pass of `bits` bits.
    pub fn value(&self, id: Id, operands: &[HeadTail], bits: usize) -> Option<HeadTail> {
        let pass = PRECISIONS.iter().position(|&own| own == bits);
        let values = (0..self.size()).map(|_| OnceCell::new()).collect();
        ScalarEvaluator { graph: self, operands, bits, pass, values }.value(id)
    }
}

impl ScalarEvaluator<'_> {
    /// The IEEE value, or the limit where a node depends on one operand and that makes it an indeterminate form.
    fn value(&self, id: Id) -> Option<HeadTail> {
        self.ieee(id).cloned().or_else(|| {
            let is_negative = self.infinite_operand(id)? < 0.0;
            let work_out = || limit(self.graph, id, is_negative, self.bits).map(HeadTail::from);
            match self.pass {
                Some(pass) => self.graph.limits(id)[pass][usize::from(is_negative)].get_or_init(work_out).clone(),
                None => work_out(),
            }
        })
    }

    /// The value of the only operand that a node depends on, if that is infinite.
    fn infinite_operand(&self, id: Id) -> Option<f64> {
        self.operands[self.graph.uses(id).only()?].exact().filter(|x| x.is_infinite())
    }

    /// The value by IEEE 754's rules, except that an indeterminate form at an infinite operand gives `None`.
    fn ieee(&self, id: Id) -> Option<&HeadTail> {
        let shared = self.graph.constant(id).zip(self.pass).map(|(constant, pass)| &constant.in_pass[pass]);
        if let Some(known) = shared.map_or(self.values[id].get(), |cell| cell.get()) {
            return known.as_ref();
        }
        // The children are worked out from here, so that a long chain recurses only through this small frame.
        let node = self.graph.node(id);
        let always_needed = if matches!(node, Node::Where { .. }) { 1 } else { 2 };
        node.children().take(always_needed).for_each(|child| _ = self.ieee(child));
        self.remember(id, shared)
    }

    #[inline(never)]
    fn remember<'b>(&'b self, id: Id, shared: Option<&'b OnceLock<Option<HeadTail>>>) -> Option<&'b HeadTail> {
        match shared {
            Some(cell) => cell.get_or_init(|| self.step(id)).as_ref(),
            None => self.values[id].get_or_init(|| self.step(id)).as_ref(),
        }
    }

    fn step(&self, id: Id) -> Option<HeadTail> {
        let bits = self.bits;
        match *self.graph.node(id) {
            Node::Operand(place) => Some(self.operands[place].clone()),
            Node::Pi => Some(precise::pi(bits).into()),
            Node::Number(ref number) => Some(Interval::point(number.clone()).into()),
            Node::Unit => Some(Interval::within(Small(1.0)).into()),
            Node::Unknown => None,
            Node::Neg(a) => Some(self.ieee(a)?.neg()),
            Node::Call(function, a) => match self.ieee(a) {
                Some(x) => function.apply_head_tail(x, bits),
                // An argument whose limit lies outside the domain gives NaN. Any other value is left to the limit.
                None => function.apply_head_tail(&self.value(a)?, bits).filter(HeadTail::is_nan),
            },
            Node::Discrete(op @ (Discrete::IsNan | Discrete::Round(_)), a) => {
                op.apply(&self.value(a)?.whole(bits)?).map(HeadTail::from)
            }
            Node::Discrete(op, a) => op.apply(&self.ieee(a)?.whole(bits)?).map(HeadTail::from),
            Node::Binary(op, a, b) if self.graph.uses(id).is_mixed() => {
                let [x, y] = [self.value(a)?, self.value(b)?];
                let is_inexact = x.exact().is_none();
                if is_inexact && let Some(exact) = self.of_identical(op, a, b) {
                    return Some(exact.into());
                }
                op.apply_head_tail(&x, &y, bits)
            }
            Node::Binary(op, a, b) => {
                let [a, b] = [self.ieee(a)?, self.ieee(b)?];
                let y = op.apply_head_tail(a, b, bits)?;
                (self.infinite_operand(id).is_none() || !is_indeterminate(op, a, b, &y)).then_some(y)
            }
            Node::Where { test, yes, no } => {
                let test = self.value(test)?.whole(bits)?;
                self.value(if test.is_nan() || test.order(&0.0.into())?.is_ne() { yes } else { no })
            }
        }
    }

    /// A difference or a comparison of two identical finite values, such as `log(a) - log(b)` where `a` is `b`. No
    /// enclosure shows that an inexact value equals itself.
    fn of_identical(&self, op: Binary, a: Id, b: Id) -> Option<f64> {
        let (a, b, result) = match (op, self.graph.node(a), self.graph.node(b)) {
            (Binary::Arithmetic(Add), _, &Node::Neg(b)) => (a, b, 0.0),
            (Binary::Arithmetic(Add), &Node::Neg(a), _) => (a, b, 0.0),
            (Binary::Compare(comparison), ..) => (a, b, comparison.holds(Ordering::Equal).into()),
            _ => return None,
        };
        self.are_identical(a, b).then_some(result)
    }

    /// Whether two nodes take the same steps from operands that have the same bits.
    fn are_identical(&self, a: Id, b: Id) -> bool {
        let operand = |place: usize| self.operands[place].exact().map(f64::to_bits);
        let mut seen = BTreeSet::new();
        let mut pending = vec![(a, b)];
        while let Some((a, b)) = pending.pop() {
            if a == b || !seen.insert((a, b)) {
                continue;
            }
            let [a, b] = [a, b].map(|id| self.graph.node(id));
            let are_alike = match (a, b) {
                (&Node::Operand(a), &Node::Operand(b)) => operand(a).is_some() && operand(a) == operand(b),
                _ => a.with_children(|_| 0) == b.with_children(|_| 0),
            };
            if !are_alike {
                return false;
            }
            pending.extend(a.children().zip(b.children()));
        }
        true
    }
}

/// Whether IEEE 754's result `y` of an operation may not be its limit.
fn is_indeterminate(op: Binary, a: &HeadTail, b: &HeadTail, y: &HeadTail) -> bool {
    let is_doubtful = match op {
        // IEEE gives 1 for 1^inf, 0^0 and inf^0, but (1 + 1/x)^x tends to e.
        Binary::Pow => b.is_special() && (a.is_special() || b.exact() != Some(0.0)) && y.exact() == Some(1.0),
        Binary::Arithmetic(_) => y.is_nan(),
        _ => false,
    };
    is_doubtful && !a.is_nan() && !b.is_nan()
}

impl Binary {
    fn apply_head_tail(self, a: &HeadTail, b: &HeadTail, bits: usize) -> Option<HeadTail> {
        let on_wholes = || self.apply(&a.whole(bits)?, &b.whole(bits)?, bits).map(HeadTail::from);
        let order = || a.apply(Add, &b.neg(), bits)?.whole(bits)?.order(&0.0.into());
        let is_plain = |x: &HeadTail| x.exact().is_some_and(|x| !x.is_finite());
        match self {
            Self::Arithmetic(op) => a.apply(op, b, bits),
            _ if is_plain(a) || is_plain(b) => on_wholes(),
            Self::Pow => pow(a, b, bits).or_else(on_wholes),
            _ if a.exact().is_some() && b.exact().is_some() => on_wholes(),
            Self::Compare(comparison) => Some(f64::from(comparison.holds(order()?)).into()),
            Self::Extreme { least, .. } => match order() {
                Some(order) => Some(if (order == Ordering::Less) == least { a } else { b }.clone()),
                None => on_wholes(),
            },
            Self::Fmod | Self::Nextafter(_) => on_wholes(),
        }
    }
}

/// A power of finite operands, unless it is special or may be exact by way of square roots.
fn pow(base: &HeadTail, power: &HeadTail, bits: usize) -> Option<HeadTail> {
    if let Some(n) = power.exact().and_then(|power| small_integer(&power.into())) {
        return base.powi(n, bits);
    }
    if let Some(exact) = base.exact().and_then(|base| exact_power(base, &power.whole(bits)?, bits)) {
        return Some(exact.into());
    }
    let may_be_exact = |power: f64| {
        let has_exact_root = || call("sqrt", &base.whole(bits)?, bits).filter(Interval::is_exact);
        (16.0 * power).fract() == 0.0 || (MAX_POWER * power).fract() == 0.0 && has_exact_root().is_some()
    };
    let is_large = |power: f64| power.abs() > MAX_POWER;
    let is_for_roots = power.exact().is_some_and(|power| !is_large(power) && may_be_exact(power));
    if is_for_roots || base.is_special() || base.whole(bits)?.is_negative()? {
        return None;
    }
    let logarithm = UnaryFunction::named("log")?.apply_head_tail(base, bits)?;
    UnaryFunction::named("exp")?.apply_head_tail(&logarithm.apply(Mul, power, bits)?, bits)
}

impl Formula {
    pub fn head_tail(&self, operands: &[HeadTail], bits: usize) -> Option<HeadTail> {
        self.graph.value(self.root, operands, bits)
    }

    /// Encloses a formula of one operand at every point of `x`.
    pub fn enclose(&self, x: &Interval, bits: usize) -> Option<Interval> {
        self.head_tail(&[x.clone().into()], bits)?.whole(bits)
    }
}

impl UnaryFunction {
    pub fn apply_head_tail(&self, x: &HeadTail, bits: usize) -> Option<HeadTail> {
        if let Some(y) = x.exact().and_then(|x| if x.is_nan() { Some(x) } else { self.exactly(x) }) {
            return Some(y.into());
        }
        if self.hand_coded == Some(HandCoded::Log)
            && let Some(y) = x.far_logarithm(|factor| self.apply(factor, bits), bits)
        {
            return Some(y);
        }
        let whole = x.whole(bits)?;
        if !whole.is_special()
            && let Some(y) = self.by_local_formula(x, &whole, bits).or_else(|| self.beyond_range(&whole, bits))
        {
            return Some(y);
        }
        match self.method {
            Method::Defined => self.formula().head_tail(std::slice::from_ref(x), bits),
            _ => self.apply(&whole, bits).map(HeadTail::from),
        }
    }

    /// The value by the local formula whose subdomain holds all of `x`, if there is one.
    fn by_local_formula(&self, x: &HeadTail, whole: &Interval, bits: usize) -> Option<HeadTail> {
        self.local_formulas().iter().find_map(|local| {
            let argument = match local.subdomain {
                Subdomain::Above(edge) => (whole.low > Small(edge)).then(|| x.clone()),
                Subdomain::Below(edge) => (whole.high < Small(edge)).then(|| x.clone()),
                Subdomain::Near(centre) if whole.low > Small(centre - 0.5) && whole.high < Small(centre + 0.5) => {
                    let offset = x.apply(Add, &(-centre).into(), bits)?;
                    let is_near = !offset.is_special() && offset.whole(bits)?.magnitude() < Small(reach(bits));
                    is_near.then_some(offset)
                }
                Subdomain::Near(_) => None,
            };
            local.formula.head_tail(&[argument?], bits)
        })
    }

    /// The values of `exp` and `erfc` that are too far out for an interval, or would cost it too much.
    fn beyond_range(&self, x: &Interval, bits: usize) -> Option<HeadTail> {
        let far: f64 = if bits == QUICK { 625.0 } else { 65536.0 };
        // Some formulas are decided only with a scaled value, as `1 - exp(x) / (1 + exp(x))` is, and some only without.
        // So the passes take turns to scale early and late.
        let edge = match PRECISIONS.iter().position(|&own| own == bits) {
            Some(0 | 2) => 625.0,
            Some(3) => 16.0 * far,
            _ => far,
        };
        match self.hand_coded? {
            HandCoded::Exp if x.low > Small(edge) || x.high < Small(-edge) => {
                Some(HeadTail::scaled(1.0.into(), x.clone()))
            }
            // erfc(x) x sqrt(pi) exp(x^2) lies between 1 - 1 / (2 x^2) and 1 (Abramowitz and Stegun, 7.1.23).
            HandCoded::Erfc if x.low > Small(far.sqrt()) => {
                let shortfall = Small(0.5).apply(Div, &x.low.apply(Mul, &x.low, false, QUICK)?, true, QUICK)?;
                let series = Interval::between(Small(1.0).apply(Add, &shortfall.neg(), false, QUICK)?, Small(1.0));
                let divisor = x.mul(&call("sqrt", &precise::pi(QUICK), QUICK)?, QUICK)?;
                Some(HeadTail::scaled(series.div(&divisor, QUICK)?, x.mul(x, bits)?.neg()))
            }
            _ => None,
        }
    }
}
