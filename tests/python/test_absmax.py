"""Quantisers with f32 scales, and `--block` and `least` in every recipe."""

import importlib.util
import shutil

import pytest
from conftest import ROOT, command, run, write
from test_quantisers import options, replay, statuses, sweeps

import ulpsweep

ABSMAX = {"op": "absmax", "range": "a=2..2.5,b=0.01..3"}
I8 = {"to": "i8"}
F16 = {"format": "f16", "range": "a=-2.05..-2,b=0.1..3"}
# Blocks on both sides of the floor 1e-4.
SMALL = {"range": "a=9e-5..1.1e-4,b=4e-5..5e-5"}
ZEROS = {"range": "a=0"}
PASSING = {"pass", "within"}


@pytest.fixture(autouse=True)
def subjects(scratch):
    shutil.copy(ROOT / "tests/cases/subjects/quantisers.py", "q.py")


def absmax(entries, code):
    return sweeps([(name, {**ABSMAX, **keys}) for name, keys in entries], code)


def test_each_sound_way_to_divide_passes_in_every_format():
    places = [
        {},
        F16,
        # Zeros and subnormal scales; the first normal scales of e4m3 and i8; infinities and NaNs.
        {"range": "a=0x8000..0x8002"},
        {"range": "a=0x03fc..0x0401"},
        {"range": "a=0x04de..0x04e1"},
        {"range": "a=0x7f7e..0x7f81,b=0x7e00..0x7f81"},
    ]
    formats = ["e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "i8"]
    ways = ["dividing", "by_reciprocals", "by_multiplier"]
    entries = [(f"{way}_{to}", {"to": to, **keys}) for way in ways for to in formats for keys in places]
    for (name, keys), (scales, codes) in zip(entries, absmax(entries, 3), strict=True):
        is_tiny = keys.get("range", "").startswith(("a=0x0", "a=0x8"))
        assert scales["status"] in PASSING, (name, keys)
        assert codes["status"] in PASSING or (is_tiny and codes["status"] == "inconclusive"), (name, keys)


FAULTY_SCALES = [
    ("fp8_by_240", {}, "divides by 240, and not by 448"),
    ("i8_by_128", I8, "divides by 128, and not by 127"),
    ("scale_through_bf16", {}, "rounds its scale twice, first to bf16"),
    ("scale_is_a_power_of_two", {}, "rounds its scale up to a power of two, as mx_rceil does"),
    ("scale_five_steps_up", {}, ""),
    ("fp8_misses_last", {}, "leaves a block's last element out of its greatest magnitude"),
    ("fp8_takes_the_next_scale", {}, ""),
    ("fp8_skips_zeros", ZEROS, ""),
    ("zeros_get_infinity", ZEROS, ""),
    ("i8_loses_nans", {**I8, "range": "a=0x7fc0,b=1"}, ""),
    ("floored_but_for_zeros", {"param": "least=1e-4", "range": "a=0..1e-39"}, ""),
    # The padding has more of the right scale, which must not pass for the missing one in another place.
    (
        "misses_last_of_128",
        {"range": "a=3,b=1", "shape": 1280},
        "leaves a block's last element out of its greatest magnitude",
    ),
    # No tolerance of the codes hides a wrong scale.
    ("fp8_by_240", {"atol": 1, "max_ulp": 1e9, "range": "a=2..3,b=1"}, "divides by 240, and not by 448"),
]
NAN_ZEROS = "turns a block of zeros into NaNs, as dividing by a scale of zero does"
FAULTY_CODES = [
    ("fp8_truncates", {}, "rounds toward zero"),
    ("i8_truncates", I8, "rounds toward zero"),
    ("fp8_codes_through_f16", F16, ""),
    ("i8_codes_through_f16", {**I8, **F16}, ""),
    ("i8_ties_away", {**I8, "range": "a=127", "ulp": 0}, "rounds ties away from zero"),
    ("divides_zeros", ZEROS, NAN_ZEROS),
    ("overflows_for_zeros", ZEROS, NAN_ZEROS),
]


@pytest.mark.parametrize(("faults", "part"), [(FAULTY_SCALES, 0), (FAULTY_CODES, 1)])
def test_a_fault_is_caught_in_its_own_part(faults, part):
    for (name, _, diagnosis), pair in zip(faults, absmax([fault[:2] for fault in faults], 1), strict=True):
        assert (pair[part]["status"], pair[part]["diagnosis"]) == ("fail", diagnosis), name
        assert pair[1 - part]["status"] != "fail", name


def test_the_sound_twins_pass():
    twins = [
        ("fp8", ZEROS),
        ("fp8", {"ulp": 0, "range": "a=3.5"}),
        ("floored", {"param": "least=1e-4", "range": "a=0..1e-39"}),
        ("i8_ties_away", {**I8, "range": "a=127"}),
        ("i8_truncates", {**I8, "ulp": 1}),
        ("by_multiplier_e4m3", {"ulp": 1}),
        ("scale_through_bf16", {"rtol": 0.004}),
    ]
    assert {sweep["status"] for pair in absmax(twins, 0) for sweep in pair} <= PASSING


def test_the_diagnosis_names_a_floor_that_then_passes():
    floors = [
        ("floored", {**ABSMAX, **SMALL}, "1e-4"),
        ("floored", {**ABSMAX, "range": "a=9e-5..1.2e-4,b=0", "param": "least=1e-3"}, "1e-4"),
        ("floored_as_vllm", {**ABSMAX, "range": "a=1.9e-3..2e-3,b=0"}, "1.953125e-3"),
        ("mx_floored", {"op": "mx_rceil", "range": "a=2e-5..2e-4,b=0"}, "1e-4"),
        ("nvfp4_floored", {"op": "nvfp4", "to": "e2m1", "range": "a=0.25..2,b=0.25"}, "1e0"),
    ]
    given = [(name, {**keys, "param": f"least={least}"}) for name, keys, least in floors]
    unfloored = ("fp8", {**ABSMAX, **SMALL, "param": "least=1e-4"})
    *found, (lacking, _) = sweeps([*(floor[:2] for floor in floors), *given, unfloored], 1)
    assert [scales["diagnosis"] for scales, _ in found[: len(floors)]] == [
        f"has a floor on its scale, which --param least={least} gives" for *_, least in floors
    ]
    assert {sweep["status"] for pair in found[len(floors) :] for sweep in pair} <= PASSING
    assert lacking["diagnosis"].startswith("has no floor")


def test_each_value_of_least_is_a_sweep_and_a_keyword():
    found = run(options("takes_least", "absmax", range="a=0.125,b=0") + " --param least=1e-3,1", 0).sweeps
    assert [sweep["variant"] for sweep in found[::2]] == [
        f"scales,to-e4m3,least={least},a=0.125,b=0" for least in ["0.001", "1"]
    ]
    assert "match" in command(replay(found[0], {"a_bits": 0}), 0).stdout


def test_the_diagnosis_tells_of_swizzled_and_of_inverted_scales():
    entries = [
        ("fp8_swizzled", ABSMAX),
        ("fp8_swizzled", {**ABSMAX, "shape": 512}),
        ("mx_swizzled", {}),
        ("nvfp4_swizzled", {"op": "nvfp4", "to": "e2m1"}),
    ]
    *swizzled, (inverted, _) = sweeps([*entries, ("gives_multipliers", ABSMAX)], 1)
    assert all("another order" in scales["diagnosis"] for scales, _ in swizzled)
    assert inverted["diagnosis"] == "gives the reciprocal of its scale"


def test_any_recipe_takes_any_length_of_block():
    narrow = {"range": "a=3,b=1..3"}
    entries = [
        ("mx_in_128s", {"op": "mx_rceil", "block": 128}),
        ("mx_in_1000s", {"to": "e2m1", "block": "row", "shape": 1000}),
        ("fp8_in_64s", {**ABSMAX, "block": 64, "shape": 192}),
        ("takes_rows_of_4096", {**ABSMAX, **narrow, "block": "row"}),
        *[("fp8", {**ABSMAX, "block": length}) for length in [8, 9, 129, 777]],
        ("fp8", {**ABSMAX, "block": 65536, "range": "a=0x0000"}),
    ]
    assert {status for pair in statuses(entries, 0) for status in pair} <= PASSING


def test_every_position_of_a_long_block_is_tried_with_each_sign():
    rows = {"block": "row", "shape": 1000, "range": "a=1.98..2.02,b=1"}
    entries = [
        ("fp8_misses_777", rows),
        ("fp8_misses_last", rows),
        ("fp8_forgets_abs_at_777", {**rows, "range": "a=-3"}),
    ]
    missed, last, signed, sound = absmax([*entries, ("fp8", rows)], 1)
    assert "element 777 out" in missed[0]["diagnosis"] and "last element" in last[0]["diagnosis"]
    assert (signed[0]["status"], sound[0]["status"]) == ("fail", "pass")


def test_a_long_blocks_failure_is_replayed_and_waived_and_its_shards_merge():
    own = options("fp8_misses_777", "absmax", range="a=1.98..2.02,b=1") + " --block row --shape 1000"
    for shard in [1, 2]:
        run(f"{own} --shard {shard}/2 --out part{shard} --waive ulp", 0)
    command("merge part1 part2 --out merged", 0)
    merged = ulpsweep.load("merged")
    scales = merged.summary.to_pylist()[0]
    (row,) = (row for row in merged.mismatches.to_pylist() if row["waived"])
    assert scales["status"] == "waived" and "position 777 only" in command(replay(scales, row), 1).stdout


def test_eval_and_verify_take_a_block_and_a_floor(monkeypatch):
    asked = "eval --module quantise --op absmax --to i8 --format f16 --block row --param least=127"
    assert command(asked, 0, "254\n3 -2.5\n").stdout.splitlines() == [
        "scale f16 to f32 at a = 0x5bf0 (254.0): want 0x40000000 (2.0)",
        "code f16 to i8 at a = 0x4200 (3.0), b = 0xc100 (-2.5): want 0xfe (-2)",
    ]
    monkeypatch.syspath_prepend(".")
    subject = __import__("q").floored
    keys = {"module": "quantise", "to": "e4m3", "range": "a=5e-5..6e-5,b=0", "isolate": False}
    assert ulpsweep.verify(subject, "absmax", "bf16", block=64, param={"least": 1e-4}, **keys).ok
    assert not ulpsweep.verify(subject, "absmax", "bf16", block="row", shape=200, **keys).ok


def test_a_wrong_count_of_scales_is_explained():
    ran = command(f"eval {options('fp8_in_64s', 'absmax')} 3", 3)
    assert "--block 64 would fit; if they are swizzled or padded" in ran.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--op absmax", "with --to: e4m3, e5m2, e4m3fnuz, e5m2fnuz, i8"),
        ("--op absmax --to i8 --tensor-scale 2", "absmax has none"),
        *[(f"--op nvfp4 --block={bad}", "`row`, or a length from 8 to 65536") for bad in ["0", "-8", "65538", "rows"]],
        ("--op nvfp4 --block row --shape 0", "--block row takes a --shape from 8"),
        ("--op nvfp4 --block 9", "needs an even length"),
        ("--op absmax --to i8 --shape 64", "a multiple of 128"),
        ("--op nvfp4 --param least=-1", "cannot be negative"),
    ],
)
def test_what_cannot_be_swept_is_refused(arguments, cause):
    assert cause in command(f"run --module quantise {arguments} --python q.py:fp8", 2).stderr


def test_only_a_quantiser_has_blocks():
    assert "--block does not apply" in command("run --op exp --block 32", 2).stderr


IN_FRAMEWORKS = {
    "torch": """
        import torch
        def fp8(x, least=0):
            most = x.float().abs().amax(1, keepdim=True).clamp(min=least)
            return (x.float() * (448 / most)).to(torch.float8_e4m3fn), most / 448
        def i8(x, least=0, last=None):
            scales = x[:, :last].float().abs().amax(1, keepdim=True).clamp(min=least) / 127
            return (x.float() / scales).round().clamp(-128, 127).to(torch.int8), scales
        def misses_last(x, least=0): return i8(x, least, -1)
    """,
    "jax": """
        import jax, jax.numpy as jnp
        def scales_of(x, least, most): return jnp.maximum(jnp.abs(x.astype("f4")).max(1, keepdims=True), least) / most
        def to_i8(x, scales): return jnp.clip(jnp.rint(x / scales), -128, 127).astype("i1"), scales
        @jax.jit
        def fp8(x, least=0):
            scales = scales_of(x, least, 448)
            return (x / scales).astype(jnp.float8_e4m3fn), scales
        i8 = jax.jit(lambda x, least=0: to_i8(x, scales_of(x, least, 127)))
        misses_last = jax.jit(lambda x, least=0: to_i8(x, scales_of(x[:, :-1], least, 127)))
    """,
}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("framework", IN_FRAMEWORKS)
def test_a_frameworks_quantisers_pass_for_groups_and_for_rows(framework, device):
    if device == "cpu" and not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}")
    write("q.py", IN_FRAMEWORKS[framework])
    keys = {"format": "f16", "device": device, "param": "least=1e-4"}
    keys["range"] = "a=-4..-3.99" if device == "cpu" else "finite"
    rows = {**keys, **I8, "block": "row", **({"shape": 1024} if device == "cpu" else {})}
    # JAX compiles anew for each shape, which is slow.
    groups = [] if (framework, device) == ("jax", "cpu") else [("fp8", keys)]
    *sound, (missed, _) = absmax([*groups, ("i8", rows), ("misses_last", rows)], 1)
    assert {sweep["status"] for pair in sound for sweep in pair} <= PASSING
    assert "last element" in missed["diagnosis"]
