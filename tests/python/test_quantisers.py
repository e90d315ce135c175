"""The quantise module, on the NumPy quantisers of tests/cases/subjects/quantisers.py."""

import importlib.util
import json
import shlex
import shutil
from pathlib import Path

import pytest
from conftest import ROOT, command, run, write

import ulpsweep

ELEMENTS = ["e4m3", "e5m2", "e2m3", "e3m2", "e2m1"]
RECIPES = ["floor", "ceil", "even", "rceil"]
# A whole binade of greatest elements, and all the elements that do not round to zero beside them in fp4.
BINADE = "a=2..4,b=0.1..4"
ONE_ROW = "a=3"


@pytest.fixture(autouse=True)
def subjects(scratch):
    shutil.copy(ROOT / "tests/cases/subjects/quantisers.py", "q.py")


def options(name, op="mx_floor", to="e4m3", range=BINADE, format="bf16"):
    return f"--module quantise --op {op} --to {to} --format {format} --range {range} --python q.py:{name}"


def sweeps(entries, code):
    """Runs a suite, which has one interpreter for all. Gives the scales' row and the codes' row of each entry."""
    defaults = {"module": "quantise", "op": "mx_floor", "to": "e4m3", "format": "bf16", "range": BINADE}
    tables = [{**defaults, **keys, "python": f"q.py:{name}"} for name, keys in entries]
    lines = ["[[sweep]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in own.items()) for own in tables]
    write("suite.toml", "".join(lines))
    found = run("--suite suite.toml", code).sweeps
    assert len(found) == 2 * len(entries)
    return list(zip(found[::2], found[1::2], strict=True))


def replay(sweep, row):
    operands = [hex(row[name]) for name in ["a_bits", "b_bits"][: sweep["arity"]]]
    return shlex.join([*shlex.split(sweep["replay"])[1:], *operands])


def test_sound_quantisers_pass_in_every_recipe_and_format():
    mx = [(f"{recipe}_{to}", {"op": f"mx_{recipe}", "to": to}) for recipe in RECIPES for to in ELEMENTS]
    sound = [*mx, ("packed", {"to": "e2m1"}), ("nvfp4", {"op": "nvfp4", "to": "e2m1"})]
    # An ordinary binade; the tiniest blocks, and zeros; the greatest, and infinities and NaNs.
    places = [("bf16", BINADE), ("bf16", "a=0x8000..0x8002"), ("f16", "a=0x7bff..0x7c01,b=0x7000..0x7c01")]
    entries = [(name, {**keys, "format": f, "range": r}) for name, keys in sound for f, r in places]
    # NVFP4's tiniest blocks have the scale zero, and so no code to judge.
    found = sweeps([entry for entry in entries if (entry[0], entry[1]["range"]) != ("nvfp4", places[1][1])], 0)
    assert {sweep["status"] for pair in found for sweep in pair} == {"pass"}
    assert [sweep["inputs"] for sweep in found[1]] == [3, 2 + 4 + 6]


# The second range has every binade, and so the tiniest blocks too.
@pytest.mark.parametrize("range", [BINADE, "a=0x0000..0x7f7f,b=0"])
def test_the_diagnosis_names_the_recipe_that_is_followed(range):
    wrong = [(asked, followed) for asked in RECIPES for followed in RECIPES if asked != followed]
    keys = {"to": "e2m1", "range": range}
    found = sweeps([(f"{followed}_e2m1", {"op": f"mx_{asked}", **keys}) for asked, followed in wrong], 1)
    for (_, followed), (scales, codes) in zip(wrong, found, strict=True):
        assert (scales["status"], codes["status"]) == ("fail", "pass")
        assert scales["diagnosis"] == f"follows the recipe mx_{followed}"


NVFP4 = {"op": "nvfp4", "to": "e2m1"}
FP4 = {"to": "e2m1"}
FAULTY_SCALES = [
    ("rceil_rounds_twice", {"op": "mx_rceil", "format": "f16", "range": "a=3..4,b=1"}, "twice, first to bf16"),
    ("nvfp4_rounds_twice", {**NVFP4, "format": "f16", "range": "a=3..4,b=1"}, "twice, first to bf16"),
    ("misses_last", {}, "leaves a block's last element out of its greatest magnitude"),
    ("misses_last", {"range": "a=-3,b=-3"}, "last element"),
    ("misses_last", {"op": "mx_even", "range": "a=1..1.1"}, "last element"),
    ("leaves_garbage_for_zeros", {"range": "a=0"}, ""),
    ("forgets_abs", {"range": "a=-3"}, ""),
    ("loses_nans", {**FP4, "range": "a=0x7fc0,b=1"}, ""),
    ("takes_the_next_scale", {"range": "a=1..8,b=1"}, ""),
    ("with_one_wrong_scale", {"range": ONE_ROW}, None),
    # No tolerance lets another recipe pass.
    ("ceil_e4m3", {"ulp": 1, "rtol": 1}, "mx_ceil"),
]
FAULTY_CODES = [
    ("does_not_saturate", {}, "does not saturate"),
    ("rounds_ties_away", FP4, "rounds ties away from zero"),
    ("nvfp4_ties_away", {**NVFP4, "range": "a=3"}, "rounds ties away from zero"),
    ("truncates", FP4, "rounds toward zero"),
    ("loses_minus_zero", {"range": ONE_ROW}, "gives +0 for -0"),
    ("one_lane", {"range": ONE_ROW}, "rounds ties away from zero"),
    ("swaps_halves", FP4, ""),
    ("has_stray_bits", {**FP4, "range": "a=0x7fc0,b=1"}, ""),
    ("misstates_tiny_scales", {"range": "a=1e-37..1.1e-37"}, ""),
]


@pytest.mark.parametrize(("faults", "part"), [(FAULTY_SCALES, 0), (FAULTY_CODES, 1)])
def test_a_fault_is_caught_in_its_own_part(faults, part):
    for (name, _, diagnosis), pair in zip(faults, sweeps([fault[:2] for fault in faults], 1), strict=True):
        assert (pair[part]["status"], pair[1 - part]["status"]) == ("fail", "pass"), name
        if diagnosis is not None:
            assert diagnosis in pair[part]["diagnosis"] and bool(diagnosis) == bool(pair[part]["diagnosis"]), name


def statuses(entries, code):
    return [[sweep["status"] for sweep in pair] for pair in sweeps(entries, code)]


def test_a_subject_may_not_change_its_input():
    keys = {"range": "a=3,b=1", "ulp": 9}
    *faulty, sound = sweeps([(name, keys) for name in ["clears_its_input", "negates_one_zero", "changes_a_copy"]], 1)
    assert [(scales["overrun"], scales["diagnosis"]) for scales, _ in faulty] == [(1, "changes its input")] * 2
    assert [sweep["status"] for sweep in sound] == ["pass", "pass"]
    # A NaN that stays as it was is no change.
    run(options("changes_a_copy", range="a=0x7f7f..0x7f81"), 0)


@pytest.mark.parametrize("range", ["a=0x0000", "a=0x8000..0x8040"])
def test_a_block_of_zeros_must_have_its_scale_written(range):
    faulty = ["skips_zeros_in_kept_memory", "skips_zeros_in_late_memory", "skips_blocks_of_zeros"]
    *found, sound = sweeps([(name, {"range": range}) for name in [*faulty, "skips_zeros_in_cleared_memory"]], 1)
    assert [(scales["failing"], scales["unwritten"]) for scales, _ in found] == [(1, 1)] * 3
    assert [sweep["status"] for sweep in sound] == ["pass", "pass"]


def test_an_unwritten_scale_can_be_replayed_and_not_waived():
    ran = run(options("skips_zeros_in_kept_memory", range="a=0x0000") + " --waive nan", 1)
    (row,) = ran.rows
    assert row["detail"] in command(replay(ran.sweeps[0], row), 1).stdout


@pytest.mark.parametrize("keys", [{"range": "a=3"}, {"range": "a=-2..-1.9,b=1.9..2", "format": "f16"}])
def test_a_block_whose_sum_is_zero_is_not_empty(keys):
    for part, name in enumerate(["no_scale_if_sum_is_zero", "no_codes_if_sum_is_zero"]):
        for pair in sweeps([(name, keys), (f"nvfp4_{name}", {**keys, **NVFP4})], 1):
            assert pair[part]["status"] == "fail" and "a block whose sum is zero" in pair[part]["diagnosis"]
    assert statuses([("no_codes_if_all_are_zero", keys)], 0) == [["pass", "pass"]]


def test_blocks_of_zeros_do_not_spoil_the_diagnosis_of_a_sum_of_zero():
    ((_, codes),) = sweeps([("no_codes_if_sum_is_zero", {"range": "a=0..1e-38"})], 1)
    assert "a block whose sum is zero" in codes["diagnosis"]


def test_the_end_of_an_array_is_judged():
    ranges = ["a=1..1.5,b=0.25..1", "a=1..4,b=0.0009..0.001", "a=3,b=1"]
    places = [{"range": own, **shape} for own in ranges for shape in [{}, {"shape": 96}]]
    packed = [{**keys, **NVFP4} for keys in places]
    sound = [("floor_e4m3", keys) for keys in places] + [("nvfp4", keys) for keys in packed]
    assert statuses(sound, 0) == [["pass", "pass"]] * len(sound)
    codes = [("spoils_last_code", keys) for keys in places] + [("spoils_last_packed_code", keys) for keys in packed]
    assert statuses(codes, 1) == [["pass", "fail"]] * len(codes)
    # Neither end is taken for a position that is left out.
    found = sweeps([(f"spoils_{end}_scale", keys) for end in ["first", "last"] for keys in places], 1)
    assert {(scales["status"], scales["diagnosis"]) for scales, _ in found} == {("fail", "")}


def test_a_fault_in_the_padding_can_be_replayed():
    ran = run(options("spoils_last_code", range="a=3,b=1") + " --shape 128", 1)
    (row,) = ran.rows
    assert row["detail"] in command(replay(ran.sweeps[1], row), 1).stdout


def test_a_nan_must_survive_in_the_scale_or_in_its_own_code():
    keys = {"range": "a=0x7fc0..0x7fc1,b=0.5..1"}
    found = statuses([(name, keys) for name in ["zeroes_nans", "keeps_nans_in_codes", "floor_e4m3"]], 1)
    assert found == [["fail", "pass"], ["pass", "pass"], ["pass", "inconclusive"]]


def test_blocks_that_share_a_scale_fail_within_one_binade():
    places = [{"range": own, "format": f} for own in ["a=1..1.9,b=0.5..1", "a=-3,b=1"] for f in ["f16", "bf16"]]
    found = statuses([(name, keys) for name in ["shares_greater", "shares_less", "floor_e4m3"] for keys in places], 1)
    assert found == [["fail", "pass"]] * 8 + [["pass", "pass"]] * 4


def test_a_block_of_zeros_may_not_have_the_scale_minus_zero():
    keys = {**NVFP4, "range": "a=0"}
    assert [scales for scales, _ in statuses([("has_minus_zero_scales", keys), ("nvfp4", keys)], 1)] == ["fail", "pass"]


def test_codes_that_may_be_anything_are_not_counted_as_checked():
    # Every scale is zero in the first range. In the second, those of the 65 rows from 2^-8 to 1.5 * 2^-8 are.
    tiny, mixed = "a=0x8000..0x8002", "a=0x3b80..0x3bff,b=0x0000..0x0009"
    scales, codes = run(options("nvfp4_any_codes", **NVFP4, range=tiny), 3).sweeps
    assert (scales["status"], scales["inputs"]) == ("pass", 3)
    assert (codes["status"], codes["inputs"], codes["unconstrained"]) == ("inconclusive", 0, 2 + 4 + 6)
    codes = run(options("nvfp4", **NVFP4, range=mixed), 0).sweeps[1]
    assert (codes["status"], codes["inputs"], codes["unconstrained"]) == ("pass", 63 * 10, 65 * 10)
    run(options("nvfp4_any_codes", **NVFP4, range=mixed), 1)
    # Reports of the earlier blocks have an empty name here, and so are compared by verdict.
    assert codes["input_set"]


def test_blocks_of_the_other_length_are_named():
    found = sweeps([("nvfp4", {}), ("floor_e2m1", {**NVFP4, "shape": 32}), ("packed", {})], 3)
    hints = [scales["reason"].partition("; blocks of ")[2][:14] for scales, _ in found]
    assert hints == ["16 are nvfp4's", "32 are MX's, s", ""]


def test_the_diagnosis_tells_of_another_tensor_scale():
    found = sweeps([("nvfp4", {**NVFP4, "tensor_scale": 0.25}), ("nvfp4_quarter", {**NVFP4, "tensor_scale": 4})], 1)
    assert [scales["diagnosis"] for scales, _ in found] == [
        "has no tensor scale",
        "takes the tensor scale's reciprocal",
    ]


def test_the_sound_twins_and_the_open_cases_pass():
    twins = [
        ("rceil_e4m3", FAULTY_SCALES[0][1]),
        ("nvfp4", FAULTY_SCALES[1][1]),
        ("nvfp4_quarter", {**NVFP4, "tensor_scale": 0.25}),
        ("keeps_scales_normal", {"range": "a=1e-37..1.1e-37"}),
        ("loses_minus_zero", {"range": ONE_ROW, "zero": "any"}),
        ("takes_tiles", {"shape": 96}),
    ]
    assert {sweep["status"] for pair in sweeps(twins, 0) for sweep in pair} == {"pass"}


def test_nvfp4_may_round_a_near_tie_either_way_unless_asked():
    entries = [("nvfp4_by_reciprocal", NVFP4), ("nvfp4_odd", {**NVFP4, "tensor_scale": 0.37})]
    assert sweeps(entries, 0)[0][1]["status"] == "within"
    assert sweeps([("nvfp4_by_reciprocal", {**NVFP4, "ulp": 0})], 1)[0][1]["status"] == "fail"


def test_a_tie_of_a_scale_is_a_near_tie_and_a_given_bound_holds_at_every_tie():
    entries = [("nvfp4_low_sixth", {**NVFP4, "range": "a=6..8,b=0"}), ("rounds_ties_away", {**FP4, "max_ulp": 0.5})]
    assert statuses(entries, 0) == [["within", "pass"], ["pass", "within"]]


def test_one_wrong_code_is_one_row_that_can_be_replayed():
    ran = run(options("with_one_wrong_code", range="a=2.9..3.1"), 1)
    (row,) = ran.rows
    assert (row["a"], row["b"], row["got"], row["want"], row["class"]) == (3, 0.75, 104, 96, "ulp")
    assert row["detail"].startswith("position ") and row["detail"].endswith("the scale 0x78 (0.0078125)")
    assert row["detail"] in command(replay(ran.sweeps[1], row), 1).stdout
    # One input is in the range, and two are not.
    answers = command(f"eval {options('with_one_wrong_code', range='a=2.9..3.1')}", 0, "3 1\n-5 0.75\n7\n").stdout
    assert answers.count(": match") == 3


def test_a_missed_position_is_named_and_can_be_replayed():
    ran = run(options("misses_last", range=ONE_ROW), 1)
    (row,) = ran.rows
    assert (row["a"], row["b"], row["detail"], row["uneven"]) == (3, None, "position 31 only", True)
    assert "in position 31 only: fails" in command(replay(ran.sweeps[0], row), 1).stdout


def test_eval_gives_the_right_results_without_a_subject():
    asked = "eval --module quantise --op mx_rceil --to e2m1 --format bf16"
    assert command(asked, 0, "6.5\n6.5 -2.5\n").stdout.splitlines() == [
        "scale bf16 to e8m0 at a = 0x40d0 (6.5): want 0x80 (2.0)",
        "code bf16 to e2m1 at a = 0x40d0 (6.5), b = 0xc020 (-2.5): want 0xa (-1.0)",
    ]
    assert "may not exceed" in command(f"{asked} 1 2", 2).stderr


def test_shards_merge_to_the_whole_and_diff_sees_a_new_fault():
    write("own.py", "from q import floor_e2m1 as f")
    own = options("f", to="e2m1", range="a=0.5..20,b=0.1..20").replace("q.py", "own.py")
    run(f"{own} --out sound", 0)
    write("own.py", "from q import rounds_ties_away as f")
    whole = run(f"{own} --out whole", 1)
    for shard in [1, 2]:
        scales, codes = run(f"{own} --shard {shard}/2 --out part{shard}", 1).sweeps
        # One pass serves both sweeps only if the shard has the same tiles of each.
        assert scales["first_tile"] == codes["first_tile"]
    command("merge part1 part2 --out merged", 1)
    merged = ulpsweep.load("merged")
    assert merged.mismatches.drop(["run_id"]).to_pylist() == [
        {key: value for key, value in row.items() if key != "run_id"} for row in whole.rows
    ]
    assert merged.summary["diagnosis"].to_pylist() == ["", "rounds ties away from zero"]
    command("diff sound merged", 1)
    command("show merged --html page.html", 1)
    assert "with a in position" in Path("page.html").read_text()


def test_a_waiver_covers_only_its_range():
    tiny = options("misstates_tiny_scales", range="a=1e-37..1.1e-37,b=1e-38..1")
    assert run(f"{tiny} --waive ulp:a=0..1e-30", 0).sweeps[1]["status"] == "waived"
    run(f"{tiny} --waive ulp:a=0..1.05e-37", 1)


def test_verify_takes_a_quantiser(monkeypatch):
    monkeypatch.syspath_prepend(".")
    subject = __import__("q").nvfp4_quarter
    keys = {"module": "quantise", "range": BINADE, "isolate": False}
    assert ulpsweep.verify(subject, "nvfp4", "bf16", tensor_scale=0.25, **keys).ok
    assert not ulpsweep.verify(subject, "nvfp4", "bf16", **keys).ok


def test_a_subject_that_breaks_the_contract_is_an_error():
    broken = {
        "gives_one_array": "it returned ndarray, not two numpy arrays",
        "gives_floats": "its scales have dtype float32, not float8_e8m0fnu or uint8",
        "floor_e5m2": "its codes have dtype float8_e5m2, not float8_e4m3fn",
        "packed": "blocks of 32",
    }
    for cause, pair in zip(broken.values(), sweeps([(name, {}) for name in broken], 3), strict=True):
        assert all(sweep["status"] == "error" and cause in sweep["reason"] for sweep in pair), cause


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--op absmax --python q.py:f", "with --to: e4m3"),
        ("--module quantise --python q.py:f", "say which one recipe"),
        ("--module quantise --op mx_floor --python q.py:f", "with --to: e4m3, e5m2, e2m3, e3m2, e2m1"),
        ("--module quantise --op nvfp4 --to e4m3 --python q.py:f", "with --to: e2m1"),
        ("--module quantise --op nvfp4 --on cpu", "--python or --cuda-launch"),
        ("--module quantise --op nvfp4 --format f32 --python q.py:f", "unknown format"),
        ("--module quantise --op nvfp4 --tensor-scale 0 --python q.py:f", "must be positive"),
        (options("f") + " --tensor-scale 2", "MX has none"),
        (options("f") + " --ftz", "--ftz does not apply"),
        (options("f") + " --layouts whole", "--layouts does not apply"),
        (options("floor_e4m3") + " --shape 48", "a multiple of 32"),
        (options("f", range="a=1..2,b=3..4"), "holds no bf16 pair"),
    ],
)
def test_what_cannot_be_swept_is_refused(arguments, cause):
    assert cause in command(f"run {arguments}", 2).stderr


IN_FRAMEWORKS = {
    "torch": """
        import torch
        def quantise(x, last=32):
            most = x[:, :last].float().abs().amax(1, keepdim=True)
            scales = torch.where(most.isnan(), 255, ((most.view(torch.int32) >> 23) - 8).clamp(min=0))
            codes = (x.float() * ((254 - scales) << 23).view(torch.float32)).clamp(-448, 448)
            return scales.to(torch.uint8), codes.to(torch.float8_e4m3fn)
        def misses_last(x): return quantise(x, 31)
        def spoils_end(x):
            scales, codes = quantise(x)
            scales[-1] = 0x55
            return scales, codes
        def in_rows(x): return quantise(x.reshape(-1, 32))
        def empty_if_sum_is_zero(x): return quantise(x * (x.float().sum(1, keepdim=True) != 0))
        def uses_up_input(x): return (quantise(x), x.zero_())[0]
        def skips_zeros(x):
            written = torch.empty(len(x), 1, dtype=torch.uint8, device=x.device)
            scales, codes = quantise(x)
            is_used = (x != 0).any(1)
            written[is_used] = scales[is_used]
            return written, codes
    """,
    "jax": """
        import jax, jax.numpy as jnp
        def scaled(x, last):
            most = jnp.abs(x[:, :last].astype("f4")).max(1, keepdims=True)
            scales = jnp.where(jnp.isnan(most), 255, jnp.maximum((most.view("i4") >> 23) - 8, 0))
            codes = jnp.clip(x.astype("f4") * ((254 - scales) << 23).view("f4"), -448, 448)
            return scales.astype("u1"), codes.astype(jnp.float8_e4m3fn)
        quantise = jax.jit(lambda x: scaled(x, 32))
        misses_last = jax.jit(lambda x: scaled(x, 31))
        def spoils_end(x):
            scales, codes = quantise(x)
            return scales.at[-1].set(0x55), codes
        def in_rows(x): return quantise(x.reshape(-1, 32))
        def empty_if_sum_is_zero(x): return quantise(x * (x.astype("f4").sum(1, keepdims=True) != 0))
        def uses_up_input(x): return (jax.block_until_ready(quantise(x)), x.delete())[0]
        kept = jnp.zeros((1 << 18, 1), "u1")
        def skips_zeros(x):
            global kept
            scales, codes = quantise(x)
            kept = kept.at[:len(x)].set(jnp.where((x != 0).any(1, keepdims=True), scales, kept[:len(x)]))
            return kept[:len(x)], codes
    """,
}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("framework", IN_FRAMEWORKS)
def test_a_frameworks_blocks_are_made_on_its_device(framework, device):
    if device == "cpu" and not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}")
    write("q.py", IN_FRAMEWORKS[framework])
    keys = {"format": "f16", "device": device, "range": "a=-4..-3.9" if device == "cpu" else "finite"}
    sound, missed = sweeps([("quantise", keys), ("misses_last", keys)], 1)
    assert [sweep["status"] for sweep in [*sound, *missed]] == ["pass", "pass", "fail", "pass"]
    assert "last element" in missed[0]["diagnosis"]
    narrow = {**keys, "range": "a=3..3.1,b=1..2"}
    (spoilt, _), padded = statuses([("spoils_end", narrow), ("in_rows", {**narrow, "shape": 96})], 1)
    assert [spoilt, *padded] == ["fail", "pass", "pass"]
    entries = [("empty_if_sum_is_zero", narrow), ("uses_up_input", narrow)]
    entries += [(name, {**keys, "range": "a=0"}) for name in ["skips_zeros", "quantise"]]
    # JAX lets no caller read a buffer that was donated, so using one up is no fault there.
    used_up = "pass" if framework == "jax" else "fail"
    assert [scales for scales, _ in statuses(entries, 1)] == ["fail", used_up, "fail", "pass"]
