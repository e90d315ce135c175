//! The constants and the structs that the host shares with `kernels/judge/`, where the C++ definitions describe the
//! fields.

use bytemuck::{Pod, Zeroable};

use crate::reference::directed::TILE_INPUTS;
use crate::sweep::{self, Answer, Answered, Class, Corner, Domain, Judge};

/// The tiles that a subject computes, and that the judge takes, at once.
pub const BATCH_TILES: usize = 16;
pub const BATCH_INPUTS: usize = BATCH_TILES * TILE_INPUTS as usize;
/// The inputs or the suspects that one warp takes.
pub const PIECE_INPUTS: usize = 2048;
pub const BLOCK_THREADS: u32 = 128;
/// The GPU stores a waiver's number in four bits, and 0 stands for none.
pub const MAX_WAIVERS: usize = 15;
/// The size of the histogram's hash table. Random results for a bf16 op of three operands fill a little over half.
pub const BINS: usize = 1 << 18;
pub const BUCKETS: usize = 2 * Class::COUNT;
/// The candidates that one launch can hand back.
pub const POOL_CANDIDATES: usize = 1 << 17;
/// The GPU leaves up to this many inputs of a tile to the CPU, if it cannot decide a formula there. More cost less as a tile.
pub const MOST_UNDECIDED: usize = 8192;
/// A certificate's `seal` is its digest plus its counts times these odd weights, so a changed count breaks it.
pub const SWEPT_WEIGHT: u64 = 0x9fb2_1c65_1e98_df25;
pub const SUSPECT_WEIGHT: u64 = 0x2545_f491_4f6c_dd1d;
pub const POISONED_WEIGHT: u64 = 0xd6e8_feb8_6659_fd93;
pub const UNJUDGED_WEIGHT: u64 = 0xff51_afd7_ed55_8ccd;

/// The classes by their numbers on the GPU. The next number stands for a suspect that matches after all.
pub const CLASSES: [Class; 8] =
    [Class::Within, Class::Ulp, Class::Flush, Class::Sign, Class::Value, Class::Inf, Class::Nan, Class::Unwritten];

macro_rules! shared {
    ($($(#[$doc:meta])* struct $name:ident { $($field:ident: $type:ty,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C)]
        pub struct $name { $(pub $field: $type,)+ }
    )+};
}
pub(super) use shared;

shared! {
    /// `ulpsweep_range` in `kernels/range.h`. Each run is its first and its last pattern.
    struct Axes {
        runs: [[[u64; 2]; 2]; 3],
    }

    struct SuspectList {
        entries: u64,
        extras: u64,
    }

    struct Certificate {
        seal: u64,
        suspects: u64,
        poisoned: u64,
        unconstrained: u64,
        undecided: u64,
        checksum: u64,
        spot_checks: [u64; 2],
    }

    struct Suspect {
        offset: u32,
        want: u32,
        got: [u32; 2],
        unwritten: u32,
    }

    struct ScreenParams {
        first_inputs: [u64; BATCH_TILES],
        results: u64,
        again: u64,
        against: u64,
        list: SuspectList,
        piece_counts: u64,
        certificates: u64,
        range: Axes,
        is_ranged: u16,
        nan_bits: u16,
        zero_any: u16,
        is_screened: u16,
        seed: u64,
        undecided: u64,
    }

    struct GatherParams {
        results: u64,
        places: u64,
        count: u64,
    }

    struct FusedSums {
        compared: u64,
        suspects: u64,
        checksum: u64,
    }

    struct FusedParams {
        list: SuspectList,
        sums: u64,
        capacity: u32,
        a: u32,
        first_b: u32,
        end_b: u32,
        b_per_block: u64,
    }

    struct Waiver {
        inputs: Axes,
        class: u32,
        max_steps: u32,
    }

    struct Rule {
        max_ulp: f64,
        atol: f64,
        rtol: f64,
        has_distance: u32,
        tolerance: u32,
        zero_any: u32,
        ftz: u32,
        nan_bits: u32,
        waiver_count: u32,
        waivers: [Waiver; MAX_WAIVERS],
    }

    struct TileSums {
        seen: u64,
        checksum: u64,
        referred: u64,
        differing: u64,
        failing: u64,
        uneven: u64,
        digest: u64,
        failing_digest: u64,
        above: u64,
        below: u64,
        max_rel: f64,
    }

    /// What one launch of the tally writes, beside its candidates and its counters.
    struct BatchSums {
        sums: [TileSums; BATCH_TILES],
        candidate_count: u64,
    }

    struct Rank {
        steps: i64,
        ulp: f64,
        input: u64,
    }

    struct Threshold {
        worst: Rank,
        sample_key: u64,
    }

    struct Thresholds {
        of_buckets: [Threshold; BUCKETS],
        loosest: Rank,
    }

    struct Candidate {
        input: u64,
        least_ulp: f64,
        most_ulp: f64,
        steps: i64,
        want: u32,
        got: [u32; 2],
        unwritten: u16,
        bucket: u16,
    }

    struct TallyParams {
        first_inputs: [u64; BATCH_TILES],
        tiles: u64,
        list: SuspectList,
        piece_counts: u64,
        gapless_count: u64,
        counters: u64,
        sums: u64,
        candidate_count: u64,
        candidates: u64,
        first_number: u32,
        last_number: u32,
        ranks_as_cpu: u64,
        thresholds: Thresholds,
        rule: Rule,
    }

    struct Bin {
        key: u32,
        max_steps_plus_one: u32,
        count: u64,
        inverted_first_bits: u64,
        last_bits: u64,
        max_abs: f64,
    }

    struct WaiverCounts {
        count: u64,
        steps: i64,
    }

    struct RegionCounts {
        differing: u64,
        failing: u64,
    }

    struct Counters {
        waivers: [WaiverCounts; MAX_WAIVERS],
        regions: [RegionCounts; Corner::COUNT],
        bins: [Bin; BINS],
    }
}

impl Axes {
    /// The operands of a domain. A range leaves at most one run in each half of an operand's patterns.
    pub fn of(domain: &Domain) -> Self {
        const UNUSED: [u64; 2] = [1, 0];
        let mut runs = [[[0, 0], UNUSED]; 3];
        for (operand, own) in runs.iter_mut().enumerate().take(domain.numbering().signature.arity as usize) {
            *own = [UNUSED; 2];
            for (place, run) in domain.patterns()[operand].iter().enumerate() {
                own[place] = [run.start, run.end - 1];
            }
        }
        Self { runs }
    }
}

impl Rule {
    pub fn of(judge: &Judge) -> Self {
        Self::new(judge.rule, &judge.waivers)
    }

    pub fn new(rule: sweep::Rule, given: &[sweep::Waiver]) -> Self {
        let mut waivers = [Waiver::zeroed(); MAX_WAIVERS];
        for (place, waiver) in given.iter().enumerate() {
            let max_steps = waiver.max_steps.map_or(u32::MAX, |most| most.min(u64::from(u32::MAX - 1)) as u32);
            waivers[place] = Waiver { inputs: Axes::of(&waiver.inputs), class: waiver.class as u32, max_steps };
        }
        Self {
            max_ulp: rule.max_ulp.unwrap_or(-1.0),
            atol: rule.atol.unwrap_or(0.0),
            rtol: rule.rtol.unwrap_or(0.0),
            has_distance: (rule.atol.is_some() || rule.rtol.is_some()).into(),
            tolerance: rule.tolerance,
            zero_any: rule.zero_any.into(),
            ftz: rule.ftz.into(),
            nan_bits: rule.nan_bits.into(),
            waiver_count: given.len() as u32,
            waivers,
        }
    }
}

impl Certificate {
    /// Whether exactly `inputs` inputs were screened, and their results have this digest once each suspect is replaced
    /// by its prediction. Only a prediction has a digest, and any other is 0.
    pub fn proves(&self, inputs: u64, digest: u64) -> bool {
        let weighted = [
            inputs.wrapping_mul(SWEPT_WEIGHT),
            self.suspects.wrapping_mul(SUSPECT_WEIGHT),
            self.poisoned.wrapping_mul(POISONED_WEIGHT),
            (self.undecided << 32 | self.unconstrained).wrapping_mul(UNJUDGED_WEIGHT),
        ];
        self.undecided <= MOST_UNDECIDED as u64 && self.seal == weighted.into_iter().fold(digest, u64::wrapping_add)
    }
}

impl Suspect {
    pub fn answered(&self, input: u64, lanes: usize) -> Answered {
        let answer = |lane: usize| match self.unwritten >> lane & 1 {
            0 => Answer::Written(self.got[lane]),
            _ => Answer::Unwritten,
        };
        Answered { input, of_other_subject: self.want, answers: (0..lanes).map(answer).collect() }
    }
}

impl Bin {
    pub fn operand(&self) -> u8 {
        (self.key >> 24 & 3) as u8
    }

    pub fn sort(&self) -> crate::sweep::Sort {
        crate::sweep::Sort {
            class: CLASSES[self.key as usize & 7],
            waived: self.key & 8 != 0,
            finite: self.key & 16 != 0,
            steps: crate::sweep::StepBucket::of(self.max_steps()),
        }
    }

    pub fn max_steps(&self) -> i64 {
        i64::from(self.max_steps_plus_one) - 1
    }
}
