//! Faults that are planted in the judge itself. None may pass a wrong subject.

use ulpsweep::Result;
use ulpsweep::backend::Backend;
use ulpsweep::backend::cuda::DeviceBuffer;
use ulpsweep::float::F16;
use ulpsweep::gpu_judge::{Basis, GpuJudge, Judged, Kernels, Resident, Workspace};
use ulpsweep::reference::{Function, Op};
use ulpsweep::subject::{Options, Subject};
use ulpsweep::sweep::{Domain, Engine, Judge, PerSubject, Rule, Tally};

use crate::support::backend;

/// One input, whose result is 3. In its place the subject gives 4.
const INPUT: u64 = 0x3c00_4000;
const ONE_WRONG: &str = "cuda:a == T(1) && b == T(2) ? T(4) : a + b";
/// This is wrong on about half of the inputs.
const MANY_WRONG: &str = "cuda:a - b";

struct Fixture {
    judge: Judge,
    domain: Domain,
    subject: Box<dyn Resident>,
}

impl Fixture {
    fn new(subject: &str) -> Self {
        Self::in_range(subject, "a=0x3b80..0x3c9f")
    }

    fn in_range(subject: &str, range: &str) -> Self {
        Self::of(Function::named("add", "f16").unwrap(), subject, range)
    }

    fn of(function: Function, subject: &str, range: &str) -> Self {
        let subject: Subject = subject.parse().unwrap();
        Self {
            judge: Judge { function, rule: Rule::default(), waivers: Vec::new() },
            domain: Domain::new(function, Some(&range.parse().unwrap())).unwrap(),
            subject: subject.kind.open_resident(subject.opening(function, &Options::default(), backend())).unwrap(),
        }
    }

    /// A judge whose source has `old` replaced by `new`.
    fn gpu_with(&self, old: &str, new: &str) -> GpuJudge {
        let cuda = &backend().cuda;
        let lanes = self.subject.placements().len();
        let mut build = Kernels::build(
            Basis::exact(self.judge.function),
            self.judge.function,
            lanes,
            cuda.arch_or_own(None).unwrap(),
        );
        let (_, text) = build.headers.iter_mut().find(|(_, text)| text.contains(old)).expect(old);
        *text = text.replacen(old, new, 1);
        GpuJudge::open(
            cuda,
            Basis::exact(self.judge.function),
            self.judge.function,
            lanes,
            &cuda.compile(&build).unwrap(),
        )
        .unwrap()
    }

    fn sound_gpu(&self) -> GpuJudge {
        self.gpu_with("", "")
    }

    fn engine(&self) -> Engine<'_> {
        Engine::new(&self.judge, &self.domain, &*self.subject)
    }

    fn on_gpu(&self, gpu_judge: &GpuJudge) -> Result<Judged> {
        gpu_judge.run(&self.engine(), PerSubject::alone(&*self.subject), 0..self.domain.tiles(), &|_| ())
    }

    fn on_cpu(&self) -> Tally {
        self.engine().run(0..self.domain.tiles(), &|_| ()).unwrap()
    }

    /// The fault must cost just so many tiles their certificates, and change nothing else.
    #[track_caller]
    fn assert_repaired(&self, gpu_judge: &GpuJudge, tiles: u64) {
        let judged = self.on_gpu(gpu_judge).unwrap();
        assert_eq!(judged.uncertified_tiles.len() as u64, tiles);
        assert!(judged.tally == self.on_cpu() && judged.tally.rows.iter().any(|row| row.input == INPUT));
    }

    #[track_caller]
    fn assert_refused(&self, old: &str, new: &str) {
        let error = self.on_gpu(&self.gpu_with(old, new)).err().expect(new).to_string();
        assert!(error.contains("cannot be trusted"), "{error}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_tile_whose_screen_or_digest_is_wrong_goes_to_the_cpu() {
    let fixture = Fixture::new(ONE_WRONG);
    fixture.assert_repaired(&fixture.sound_gpu(), 0);
    // The prediction is wrong in just the way that the subject is.
    let colluding = format!("want.flip(i, (first | i) == {INPUT} ? 0x4400 : Op::predict(");
    fixture.assert_repaired(&fixture.gpu_with("want.flip(i, Op::predict(", &colluding), 1);
    let skipping = format!("if (piece_first == {INPUT}) return; Screened own;");
    fixture.assert_repaired(&fixture.gpu_with("Screened own;", &skipping), 1);
    fixture.assert_repaired(&fixture.gpu_with("is_suspect = is_swept", "is_suspect = (i != 0) & is_swept"), 1);
    fixture.assert_repaired(&fixture.gpu_with("add_to(certificate.suspects, suspects);", ""), 1);

    let mut stale = fixture.sound_gpu();
    *stale.digests.get_mut(&0x3c00_0000).unwrap() ^= 1;
    fixture.assert_repaired(&stale, 1);
}

#[test]
#[ignore = "needs a GPU"]
fn a_screen_that_overlooks_a_row_in_range_or_a_lane_goes_to_the_cpu() {
    let narrow = Fixture::in_range(ONE_WRONG, "a=0x3b80..0x3c9f,b=1..2");
    narrow.assert_repaired(&narrow.sound_gpu(), 0);
    narrow.assert_repaired(
        &narrow.gpu_with("u32 swept = 0;\n    for", "if (x.a() == 0x3c00) return 0; u32 swept = 0; for"),
        1,
    );

    let packed = Fixture::new("cuda-packed:T(a.x + b.x, a.y == __half(1) && b.y == __half(2) ? __half(4) : a.y + b.y)");
    packed.assert_repaired(&packed.sound_gpu(), 0);
    packed.assert_repaired(&packed.gpu_with(" && shown[LANES - 1] == group.want", ""), 1);
    packed.assert_repaired(&packed.gpu_with("differences[0] | differences[LANES - 1]", "differences[0]"), 1);
}

#[test]
#[ignore = "needs a GPU"]
fn a_tally_that_skips_or_miscounts_gives_no_verdict() {
    let rare = Fixture::new(ONE_WRONG);
    rare.assert_refused("if (count == 0) return;", "if (count <= 1) return;");
    rare.assert_refused("failing += judged.verdict.fails();", "");
    rare.assert_refused("<= rule.tolerance) return Within;", "<= 1000) return Within;");
    rare.assert_refused("if (got == want ||", "if (true ||");

    let common = Fixture::new(MANY_WRONG);
    common.assert_refused("if (count == 0) return;", "if (count == 0 || piece == 5000) return;");
    common.assert_refused("differing += 1;", "differing += input != 0x3c104000;");
    common.assert_refused("digest += digest_term(input, judged.results);", "digest += judged.results;");
}

fn of_formula(text: &str, subject: &str) -> Fixture {
    Fixture::of(Function::new(Op::defined(Op::UNNAMED, text).unwrap(), F16), subject, "a=4..32")
}

/// Each subject is wrong in just the way that the planted reference is, so the screen finds next to nothing.
#[test]
#[ignore = "needs a GPU"]
fn a_fault_in_a_generated_reference_gives_no_verdict() {
    let other_function = of_formula("tanh(a * b)", "cuda:erf(double(a) * double(b))");
    other_function.assert_refused("JUDGE_LIBRARY(tanh)", "JUDGE_LIBRARY(erf) using library_tanh = library_erf;");

    // The true value is a hair below a sum that is large, and the subject rounds such a sum's ties upward.
    let above_ties =
        of_formula("gelu(a + b)", "cuda:(double(a) + double(b)) * normcdf(double(a) + double(b)) * (1 + 0x1p-40)");
    let rounding = "if (x.is_nan()) return {F::nan, true, false};";
    above_ties.assert_refused(rounding, &format!("{rounding} if (x.is_signed() && !x.is_exact() && x.least > 8 && x.most < 1e9) x.least = x.most = stepped(x.most, 1);"));

    // The library's own error is left out of the bound, and the subject has a library that is that far off.
    let too_tight = of_formula("exp(b / a)", "cuda:expf(float(b) / float(a)) * (1 + 0x1p-15f)");
    too_tight.assert_refused("return name##f(x);", "return name##f(x) * (1 + 0x1p-15f);");
}

#[test]
#[ignore = "needs a GPU"]
fn a_formulas_screen_that_skips_inputs_goes_to_the_cpu() {
    let fixture =
        Fixture::of(Function::new(Op::defined(Op::UNNAMED, "a + b").unwrap(), F16), ONE_WRONG, "a=0x3b80..0x3c9f");
    fixture.assert_repaired(&fixture.sound_gpu(), 0);
    let skipping = format!("if (piece.first == {INPUT}) return; u32 open = 0;");
    fixture.assert_repaired(&fixture.gpu_with("u32 open = 0;", &skipping), 1);
    fixture.assert_repaired(
        &fixture.gpu_with(
            "add_to(certificate.suspects, suspects);\n        add_to(certificate.poisoned",
            "add_to(certificate.poisoned",
        ),
        1,
    );
}

/// Another stream's subject may write at any moment, so these writes come from inside the judge's own kernels.
#[test]
#[ignore = "needs a GPU"]
fn writes_over_the_judges_buffers_never_pass_a_wrong_subject() {
    let fixture = Fixture::new(ONE_WRONG);
    let after_the_screen =
        |write: &str| format!("add_to(certificate.checksum, own.checksum); if (own.suspects) {write};");
    let screens_end = "add_to(certificate.checksum, own.checksum);";
    fixture.assert_repaired(&fixture.gpu_with(screens_end, &after_the_screen("certificate = {}")), 1);
    fixture.assert_refused(screens_end, &after_the_screen("p.piece_counts[piece] = 0"));
    fixture.assert_refused(screens_end, &after_the_screen("p.list.entries[piece * PIECE_INPUTS].y = 0x42004200"));

    let after_the_tally = |write: &str| format!("share.flush(p.sums[tile]); __syncwarp(); {write};");
    for write in [
        "p.sums[tile] = {}",
        "p.sums[tile].failing = 0",
        "*p.candidate_count = 0",
        "p.candidates[0].got[0] = 0x4200",
        "for (Bin& bin : p.counters->bins) bin.key = 0",
    ] {
        fixture.assert_refused("share.flush(p.sums[tile]);", &after_the_tally(write));
    }
}

/// A C++ statement by which the threads of a launch clear a buffer.
fn clearing<T>(buffer: &DeviceBuffer<T>) -> String {
    let words = buffer.elements() * size_of::<T>() / size_of::<u32>();
    format!("if (thread < {words}) reinterpret_cast<unsigned*>({}ull)[thread] = 0;", buffer.address())
}

#[test]
#[ignore = "needs a GPU"]
fn a_wrong_subject_that_clears_the_judges_buffers_does_not_pass() {
    // These workspaces must serve no other test.
    let own = Backend::new(Default::default());
    let Fixture { judge, domain, .. } = Fixture::new(ONE_WRONG);
    let build = Kernels::build(Basis::exact(judge.function), judge.function, 1, own.cuda.arch_or_own(None).unwrap());
    let gpu_judge =
        GpuJudge::open(&own.cuda, Basis::exact(judge.function), judge.function, 1, &own.cuda.compile(&build).unwrap())
            .unwrap();
    let targets: [fn(&Workspace) -> String; 5] = [
        |workspace| clearing(&workspace.certificates),
        |workspace| clearing(&workspace.piece_counts),
        |workspace| clearing(&workspace.batch_sums),
        |workspace| clearing(&workspace.candidates),
        |workspace| clearing(&workspace.counters[0]) + &clearing(&workspace.counters[1]),
    ];
    for target in targets {
        let workspaces: Vec<Workspace> = std::iter::from_fn(|| own.cuda.spares.take()).collect();
        let writes: String = workspaces.iter().map(target).collect();
        workspaces.into_iter().for_each(|workspace| own.cuda.spares.give(workspace));
        let scribbling = format!("[](unsigned thread) {{ {writes} }}(blockIdx.x * blockDim.x + threadIdx.x)");
        let subject: Subject = format!("cuda:{scribbling}, (b == T(2) ? T(4) : a + b)").parse().unwrap();
        let resident = subject.kind.open_resident(subject.opening(judge.function, &Options::default(), own)).unwrap();
        match gpu_judge.run(
            &Engine::new(&judge, &domain, &*resident),
            PerSubject::alone(&*resident),
            0..domain.tiles(),
            &|_| (),
        ) {
            Ok(judged) => assert!(judged.tally.rows.iter().any(|row| row.input == INPUT && row.verdict.fails())),
            Err(error) => assert!(error.to_string().contains("cannot be trusted"), "{error}"),
        }
    }
}
