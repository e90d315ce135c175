//! A formula of a matrix product on given formats, and the values that its elements may have in a compute type.

use super::computation::least_normal;
use super::formula::graph::{Extent, Node};
use super::formula::{Allowed, DotBound, Factor, Formula, ProductSteps, Roundoff, Sums};
use super::shaped::{check_formats, refuse};
use super::{
    ComputeType, Declared, Interface, Level, MOST_OPERANDS, OperandBits, Possible, PossibleLanes, ShapedDefinition,
    ShapedFunction, Signature,
};
use crate::float::Format;
use crate::{Error, Result};

const COUNTS: &[&str] = &["m", "n", "k"];

/// Its first two operands are matrices of `[m, k]` and `[k, n]`.
pub struct ProductFunction {
    pub shaped: ShapedFunction,
    /// There is one for each operand. Those of the two matrices have no meaning.
    pub extents: Vec<Extent>,
    steps: ProductSteps,
}

impl ProductFunction {
    /// The name of the product itself.
    pub const OP: &str = "matmul";
    /// The place of the first operand that is not a factor.
    pub const FIRST_FURTHER: usize = 2;
    /// The steps of a formula are taken on so many elements at once.
    pub const LANES: usize = 64;

    pub fn new(definition: &ShapedDefinition) -> Result<Self> {
        let ShapedDefinition { format, parameters, .. } = definition;
        let text = text_of(definition)?;
        let names: Vec<&str> = definition.operands.iter().map(|own| own.name.as_str()).collect();
        // An error's column must count in the text that the user wrote.
        if Formula::of_product(&text, &names, &parameters.names())?.1.len() > 1 || definition.results.len() > 1 {
            return refuse("a matrix product has one result");
        }
        let (graph, roots) = Formula::of_product(&(parameters.steps() + &text), &names, &[])?;
        let uses = graph.uses(roots[0]);
        if !uses.has(MOST_OPERANDS) || (0..Self::FIRST_FURTHER).any(|place| uses.has(place)) {
            return refuse("the formula must use its first two operands in `dot`, and nowhere else");
        }
        if definition.gradient.is_some() {
            return refuse("the gradient of a matrix product is another product; sweep that one, with no --grad");
        }
        let is_named = |place: &usize| graph.nodes().any(|node| *node == Node::Operand(*place));
        let by_default = Declared::by_default((0..MOST_OPERANDS).rfind(is_named).unwrap_or(0) + 1);
        let listed = if names.is_empty() { &by_default } else { &definition.operands };
        let operands: Vec<Declared> = listed.iter().map(|own| own.or_format(*format)).collect();
        definition.check_names(&operands, COUNTS)?;
        if let Some(name) = COUNTS.iter().find(|name| parameters.has(name)) {
            return refuse(format!("`{name}` is a dimension of the product, so it cannot be a parameter"));
        }
        let extents = definition.extents_of(&operands)?;
        if extents[..Self::FIRST_FURTHER].contains(&Extent::PerColumn) {
            return refuse("--per-column is for an operand that follows the product, such as a bias");
        }

        let of_integers = operands.iter().all(|own| own.format.is_some_and(|own| !own.is_float()));
        let target = definition.target.or(of_integers.then(|| Format::named("i32")).transpose()?);
        let results = ShapedDefinition { target, ..definition.clone() }.results_of(&operands, 1)?;
        let to = results.first().and_then(|own| own.format).or(target).unwrap_or(*format);
        let interface = Interface::new(&operands, &results, 0)?;
        let signature = Signature { operand: *format, result: to, arity: operands.len() as u32, interface };
        check_formats(signature)?;
        let shaped = ShapedFunction::new(definition, signature, COUNTS);
        let array = shaped.result_array();
        if array < Self::FIRST_FURTHER || extents.get(array) == Some(&Extent::PerColumn) {
            return refuse(format!("the result `{}` has another shape than that operand", signature.name(array)));
        }
        let steps = ProductSteps::new(&Formula { graph, root: roots[0] }, operands.len());
        Ok(Self { shaped, extents, steps })
    }

    /// Whether its result is the product itself, and it has no further operand.
    pub fn is_plain(&self) -> bool {
        self.steps.are_none() && self.extents.len() == Self::FIRST_FURTHER
    }

    pub fn factor_formats(&self) -> [Format; 2] {
        [0, 1].map(|place| self.shaped.signature.format(place))
    }

    /// The places of the operands that are not factors.
    pub fn further(&self) -> std::ops::Range<usize> {
        Self::FIRST_FURTHER..self.extents.len()
    }
}

fn text_of(ShapedDefinition { name, formula, operands, .. }: &ShapedDefinition) -> Result<String> {
    match (formula, &operands[..]) {
        (Some(formula), _) => Ok(formula.clone()),
        _ if name != ProductFunction::OP => Err(Error::unknown("op", name, [ProductFunction::OP])),
        (None, []) => Ok("dot(a, b)".into()),
        (None, [left, right]) => Ok(format!("dot({}, {})", left.name, right.name)),
        _ => refuse("matmul has two operands; for a bias, give a formula, as in --define 'dot(a, b) + c'"),
    }
}

/// One element of a product, before the steps that follow it.
#[derive(Clone, Copy)]
struct Lane {
    product: Possible,
    terms: f64,
}

/// The values of a formula's steps, on `N` elements at once.
#[derive(Default)]
struct Room<const N: usize> {
    operands: Vec<PossibleLanes<N>>,
    steps: Vec<PossibleLanes<N>>,
}

/// One thread's room for working a product out.
pub struct ProductComputation<'a> {
    pub function: &'a ProductFunction,
    pub bound: DotBound,
    roundoff: Roundoff,
    is_plain: bool,
    level: Level,
    for_one: Room<1>,
    for_many: Room<{ ProductFunction::LANES }>,
}

impl<'a> ProductComputation<'a> {
    /// If it `flushes`, a subnormal operand, step or result may become zero.
    pub fn new(function: &'a ProductFunction, compute_type: ComputeType, flushes: bool) -> Self {
        let roundoff = Roundoff::new(compute_type, flushes);
        let bound = DotBound::new(roundoff, function.factor_formats());
        let (for_one, for_many) = Default::default();
        Self { function, bound, roundoff, is_plain: function.is_plain(), level: Level::best(), for_one, for_many }
    }

    /// An element of the matrix in this place.
    #[inline]
    pub fn factor(&self, place: usize, bits: u64) -> Factor {
        Factor::new(self.function.shaped.signature.format(place), bits, self.roundoff)
    }

    /// What a result may be, given the sums over its terms and the bits of its further operands.
    #[inline(always)]
    pub fn allowed(&mut self, sums: Sums, further: &OperandBits) -> Allowed {
        let mut allowed = self.bound.allowed(sums);
        if !self.is_plain {
            allowed.possible = self.after_product(allowed.possible, sums.terms, further);
        }
        self.as_result(allowed)
    }

    /// [`ProductComputation::allowed`] for several results at once, which is quicker for a formula.
    pub fn allowed_of_many(
        &mut self,
        sums: &[Sums; ProductFunction::LANES],
        further: &[OperandBits; ProductFunction::LANES],
    ) -> [Allowed; ProductFunction::LANES] {
        let mut all = sums.map(|own| self.bound.allowed(own));
        if !self.is_plain {
            let lanes = std::array::from_fn(|at| Lane { product: all[at].possible, terms: sums[at].terms });
            let mut room = std::mem::take(&mut self.for_many);
            let results = self.take_steps(&lanes, further, &mut room);
            all.iter_mut().enumerate().for_each(|(at, own)| own.possible = results.at(at));
            self.for_many = room;
        }
        all.map(|own| self.as_result(own))
    }

    /// The values of the formula, where the product of so many terms has these.
    pub fn after_product(&mut self, product: Possible, terms: f64, further: &OperandBits) -> Possible {
        let mut room = std::mem::take(&mut self.for_one);
        let result = self.take_steps(&[Lane { product, terms }], &[*further], &mut room).at(0);
        self.for_one = room;
        result
    }

    fn take_steps<'b, const N: usize>(
        &self,
        lanes: &[Lane; N],
        further: &[OperandBits; N],
        Room { operands, steps }: &'b mut Room<N>,
    ) -> &'b PossibleLanes<N> {
        let Self { function, bound, roundoff, level, .. } = *self;
        operands.resize(function.extents.len(), PossibleLanes::ZERO);
        operands[0].fill(|at| lanes[at].product);
        for place in function.further() {
            let format = function.shaped.signature.format(place);
            operands[place].fill(|at| {
                roundoff.flush.apply(Possible::only(format.decode(further[at][place])), least_normal(format))
            });
        }
        function.steps.take(level, roundoff, bound, &lanes.map(|own| own.terms), operands, steps)
    }

    #[inline(always)]
    fn as_result(&self, mut allowed: Allowed) -> Allowed {
        let to = self.function.shaped.signature.result;
        allowed.possible = self.roundoff.flush.apply(allowed.possible, least_normal(to));
        // A kernel wraps an integer that overflows, or clamps it.
        if !to.is_float() && to.bits == 32 {
            let range = to.integer_range();
            allowed.is_open |= !range.contains(&allowed.possible.low) || !range.contains(&allowed.possible.high);
        }
        allowed
    }
}
