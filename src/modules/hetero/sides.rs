//! Which side makes each step of a scenario.

use std::fmt;
use std::ops::Not;

use super::script::Scenario;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    Host,
    Device,
}

impl Side {
    fn of_bit(bits: usize, bit: usize) -> Self {
        if bits >> bit & 1 == 1 { Self::Device } else { Self::Host }
    }
}

impl Not for Side {
    type Output = Self;

    fn not(self) -> Self {
        if self == Self::Host { Self::Device } else { Self::Host }
    }
}

/// One way to share a scenario between the sides.
#[derive(Clone, Copy, Debug)]
pub enum Assignment {
    HostAlone,
    /// One round is on the device. The host makes the others, and all checks.
    Visit(usize),
    /// One side makes every step between the constructor and the destructor, and the other every check.
    Roles {
        constructs: Side,
        acts: Side,
        destroys: Side,
    },
    /// Bit i says where step i of each round is. The destructor follows bit 1, so that it varies apart from
    /// the constructor. The checks are across from a round's last step.
    Mixed {
        bits: usize,
        width: usize,
    },
}

/// Where one round is played.
pub struct RoundSides {
    /// The side of each step.
    pub steps: Vec<Side>,
    /// The side that makes the checks after the steps.
    pub checker: Side,
}

impl Assignment {
    pub fn all(scenario: &Scenario) -> Vec<Self> {
        let roles = |bits| {
            let [constructs, acts, destroys] = [0, 1, 2].map(|bit| Side::of_bit(bits, bit));
            Self::Roles { constructs, acts, destroys }
        };
        match scenario.width() {
            1 => (0..scenario.rounds.len()).map(Self::Visit).chain((0..8).map(roles)).collect(),
            width => (0..1 << width).map(|bits| Self::Mixed { bits, width }).collect(),
        }
    }

    pub fn sides(self, scenario: &Scenario, round: usize) -> RoundSides {
        let count = scenario.rounds[round].steps.len();
        let is_last = round + 1 == scenario.rounds.len();
        let steps = match self {
            Self::HostAlone => vec![Side::Host; count],
            Self::Visit(visited) => vec![if round == visited { Side::Device } else { Side::Host }],
            Self::Roles { constructs, .. } if round == 0 => vec![constructs],
            Self::Roles { acts, destroys, .. } => vec![if is_last { destroys } else { acts }],
            Self::Mixed { bits, .. } => {
                (0..count).map(|step| Side::of_bit(bits, step + usize::from(is_last))).collect()
            }
        };
        let checker = match self {
            Self::HostAlone | Self::Visit(_) => Side::Host,
            Self::Roles { acts, .. } => !acts,
            Self::Mixed { .. } => !steps[count - 1],
        };
        RoundSides { steps, checker }
    }
}

impl fmt::Display for Assignment {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::HostAlone => write!(out, "host alone"),
            Self::Visit(round) => write!(out, "round {round} on the device"),
            Self::Roles { constructs, acts, destroys } => {
                write!(out, "{constructs} constructs, {acts} acts, {destroys} destroys")
            }
            Self::Mixed { bits, width } => {
                let sides: Vec<String> = (0..width).map(|step| Side::of_bit(bits, step).to_string()).collect();
                write!(out, "steps on {}", sides.join("+"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_scenario_has_each_round_in_every_assignment_and_both_ends_on_either_side() {
        for scenario in super::super::scenarios::all() {
            let assignments = Assignment::all(&scenario);
            let distinct = |of: &dyn Fn(Assignment) -> String| {
                assignments.iter().map(|&assignment| of(assignment)).collect::<HashSet<_>>().len()
            };
            for (at, round) in scenario.rounds.iter().enumerate() {
                let crossed = |assignment: Assignment| match assignment.sides(&scenario, at) {
                    RoundSides { steps: sides, checker } if sides.last() == Some(&!checker) => {
                        Some(format!("{sides:?}"))
                    }
                    _ => None,
                };
                assert_eq!(
                    assignments.iter().flat_map(|&a| crossed(a)).collect::<HashSet<_>>().len(),
                    1 << round.steps.len()
                );
            }
            let ends = [0, scenario.rounds.len() - 1];
            assert_eq!(distinct(&|a| format!("{:?}", ends.map(|at| a.sides(&scenario, at).steps))), 4);
            assert_eq!(distinct(&|a| a.to_string()), assignments.len());
        }
    }
}
