//! The cases of one algorithm and item size, and the checks of each.

use super::model::LINE;
use super::trial::{BlockReport, Fixture, Placement, Trial};
use super::{Algorithm, Decision};
use crate::Result;
use crate::backend::Launch;
use crate::backend::cuda::{Cuda, Image};
use crate::hash::mix;
use crate::modules::Checks;

const LARGE_BYTES: usize = 10_000_000;
/// With two poisons, a byte that is never written cannot be right by chance.
const PLACEMENTS: [Placement; 2] = [Placement { offset: 0, poison: 0xa5 }, Placement { offset: 1, poison: 0x5a }];
const CUDA_ERROR_INVALID_VALUE: u64 = 1;

/// The numbers of items to try: none, one, those around a whole tile, and many tiles.
fn counts(size: usize, decision: Decision) -> [usize; 6] {
    let tile = decision.tile as usize;
    [0, 1, tile - 1, tile, tile + 1, LARGE_BYTES.div_ceil(size)]
}

/// The number of checks that [`check`] makes. Each count below is that of the method of its name.
pub fn planned(algorithm: Algorithm, size: usize, launch: Launch) -> u64 {
    let decision = algorithm.decide(size);
    let dispatch = 8;
    let guards = 4;
    let blocks = 3 + Decision::FIELDS.len();
    let slices = 2;
    let output = 1;
    let launched = blocks + output + if decision.is_virtual() { slices } else { 0 };
    let cases = counts(size, decision).map(|count| dispatch + guards + if count > 0 { launched } else { 0 });
    (launch.runs() * PLACEMENTS.len() * cases.iter().sum::<usize>()) as u64
}

/// `image` is that of `kernels/vsmem/tiles.cu`, for this algorithm and size.
pub fn check(cuda: &'static Cuda, algorithm: Algorithm, size: usize, image: &Image, checks: &mut Checks) -> Result<()> {
    let decision = algorithm.decide(size);
    let tile_bytes = decision.tile as usize * size;
    let fixture = Fixture::new(cuda.gpu()?, image, tile_bytes)?;
    for count in counts(size, decision) {
        let input = random_bytes(count * size);
        let on_device = fixture.input(&input)?;
        let want = algorithm.output(size, &input);
        for placement in PLACEMENTS {
            for (replay, trial) in (1..).zip(&fixture.run(&on_device, count, placement)?) {
                let replay = if image.launch() == Launch::Graph { format!("replay {replay}, ") } else { String::new() };
                let name = format!("{replay}item count {count}, storage offset {}", placement.offset);
                let mut case = TrialChecks { checks, name, trial, decision, count, placement };
                case.dispatch();
                case.guards();
                if count > 0 {
                    case.blocks();
                    if decision.is_virtual() {
                        case.slices(input.chunks(tile_bytes));
                    }
                    let got = &trial.output.bytes[trial.output.inside.clone()];
                    case.same_bytes(got, &want, |at| format!("byte {} of output item {}", at % size, at / size));
                }
            }
        }
    }
    Ok(())
}

/// Seeded by the length, so that no case can pass on what another left behind.
fn random_bytes(len: usize) -> Vec<u8> {
    let words: Vec<u64> = (0..len.div_ceil(8) as u64).map(|i| mix((len as u64) << 32 | i)).collect();
    bytemuck::cast_slice(&words)[..len].to_vec()
}

/// The checks of one trial. No check holds an address, so a failure is the same in every run.
struct TrialChecks<'a> {
    checks: &'a mut Checks,
    name: String,
    trial: &'a Trial,
    decision: Decision,
    count: usize,
    placement: Placement,
}

impl TrialChecks<'_> {
    fn dispatch(&mut self) {
        let Trial { asked, short, enough, slices_fit, .. } = self.trial;
        let decision = self.decision;
        let count = self.count;
        self.equal(asked.status, 0, "the status of asking for the size");
        self.equal(asked.storage_bytes, decision.temporary_bytes(count) as u64, "bytes of temporary storage asked for");
        self.equal(short.status, CUDA_ERROR_INVALID_VALUE, "the status with one byte too little storage");
        self.equal(enough.status, 0, "the status with enough storage");
        self.equal(enough.threads, decision.threads.into(), "the host's threads per block");
        self.equal(enough.blocks, decision.blocks(count) as u64, "the host's number of blocks");
        self.equal((*slices_fit).into(), 1, "whether the slices lie in the temporary storage");
        self.equal(enough.slices % LINE as u64, 0, "the slices' distance from the start of a cache line");
    }

    /// The slack that alignment leaves in the temporary storage counts as guard.
    fn guards(&mut self) {
        for (name, guarded) in [("the slices", &self.trial.storage), ("the output", &self.trial.output)] {
            let before = &guarded.bytes[..guarded.inside.start];
            let after = &guarded.bytes[guarded.inside.end..];
            let poison = vec![self.placement.poison; before.len().max(after.len())];
            self.same_bytes(before, &poison[..before.len()], |at| {
                format!("guard byte {} before {name}", before.len() - at)
            });
            self.same_bytes(after, &poison[..after.len()], |at| format!("guard byte {} after {name}", at + 1));
        }
    }

    fn blocks(&mut self) {
        let decision = self.decision;
        let blocks = self.decision.blocks(self.count) as u64;
        for (i, field) in Decision::FIELDS.iter().enumerate() {
            self.each_block(field, |_, report| (report.decision.values()[i], decision.values()[i]));
        }
        self.each_block("threads launched", |_, report| (report.threads.into(), decision.threads.into()));
        self.each_block("blocks launched", |_, report| (report.blocks.into(), blocks));
        let shared = u64::from(!decision.is_virtual());
        self.each_block("whether its storage is shared memory", |_, report| (report.in_shared.into(), shared));
    }

    fn slices<'t>(&mut self, tiles: impl Iterator<Item = &'t [u8]>) {
        let start = self.trial.enough.slices;
        let stride = u64::from(self.decision.slice_bytes);
        self.each_block("the offset of its slice", |block, report| {
            (report.storage.checked_sub(start).unwrap_or(u64::MAX), block as u64 * stride)
        });
        let sums: Vec<u32> = tiles.map(|tile| tile.iter().map(|&byte| u32::from(byte)).sum()).collect();
        self.each_block("the sum of the tile in its slice", |block, report| {
            (report.staged_sum.into(), sums[block].into())
        });
    }

    /// One check, of the first block for which `pair` gives two values that differ.
    fn each_block(&mut self, what: &str, pair: impl Fn(usize, BlockReport) -> (u64, u64)) {
        let mut pairs = (0..self.decision.blocks(self.count))
            .map(|block| (block, pair(block, self.trial.reports.get(block).copied().unwrap_or_default())));
        let (block, (got, want)) = pairs.find(|(_, (got, want))| got != want).unwrap_or_default();
        self.equal(got, want, &format!("block {block}, {what}"));
    }

    /// One check, of the first byte that differs.
    fn same_bytes(&mut self, got: &[u8], want: &[u8], what: impl FnOnce(usize) -> String) {
        // Comparing whole slices is far quicker than searching them.
        match (got != want).then(|| got.iter().zip(want).take_while(|(got, want)| got == want).count()) {
            Some(at) => self.equal(got[at].into(), want[at].into(), &what(at)),
            None => self.equal(0, 0, ""),
        }
    }

    fn equal(&mut self, got: u64, want: u64, what: &str) {
        self.checks.equal(got, want, || format!("{}, {what}", self.name));
    }
}
