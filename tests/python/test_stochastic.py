"""`--rounding stochastic`, for Python subjects. `tests/all/stochastic.rs` has the closures and the compiled code."""

import ml_dtypes
import numpy as np
import pytest

import ulpsweep

torch = pytest.importorskip("torch")

TO_BF16 = {"to": "bf16", "rounding": "stochastic", "range": (1, 1.5), "layouts": "whole,1021+3", "framework": "torch"}
TO_E4M3 = {"to": "e4m3", "rounding": "stochastic", "range": (0.0625, 0.124), "layouts": "whole", "framework": "numpy"}


def statuses(report):
    """The status of the results, and then that of the frequencies."""
    return report.summary.column("status").to_pylist()


def to_bf16(x, mask=0xFFFF, generator=None):
    noise = torch.randint(1 << 16, x.shape, dtype=torch.int32, generator=generator) & mask
    return ((x.view(torch.int32) + noise) & -65536).view(torch.float32).bfloat16()


def test_a_sound_cast_passes_alike_on_each_night():
    first, second = (ulpsweep.verify(to_bf16, "convert", "f32", **TO_BF16) for _ in range(2))
    assert statuses(first) == ["pass", "pass"]
    assert ulpsweep.diff(first, second).sweeps == []


@pytest.mark.parametrize(
    ("subject", "cause"),
    [
        (lambda x: to_bf16(x, 0), "always rounds toward zero"),
        (lambda x: x.bfloat16(), "not random"),
        (lambda x: to_bf16(x, 0xFC00), "would pass with --random-bits"),
        (lambda x: to_bf16(x, generator=torch.Generator().manual_seed(0)), "the same seed in every call"),
    ],
)
def test_a_bias_fails_and_is_named(subject, cause):
    report = ulpsweep.verify(subject, "convert", "f32", **TO_BF16)
    assert statuses(report) == ["pass", "fail"]
    with pytest.raises(AssertionError, match=cause):
        report.assert_ok()
    assert report.mismatches["detail"][0].as_py() in report.plot().axes[0].texts[0].get_text()


def test_the_preset_excuses_the_tail_of_gelu_but_not_a_bias():
    def verify(mask):
        def gelu(x):
            return to_bf16(torch.nn.functional.gelu(x.float(), approximate="tanh"), mask)

        return ulpsweep.verify(gelu, "gelu_tanh", "bf16", rounding="stochastic", preset="ml", layouts="whole")

    first, second = verify(0xFFFF), verify(0xFFFF)
    first.assert_ok()
    assert ulpsweep.diff(first, second).sweeps == []
    assert statuses(verify(0x7FFF))[1] == "fail"


@pytest.mark.parametrize("unwritten", [False, True])
def test_a_byte_that_equals_the_fill_by_chance_is_told_from_an_unwritten_one(unwritten):
    generator = np.random.default_rng(0)

    def cast(x, out):
        bits = x.view(np.uint16) + generator.integers(16, size=x.shape, dtype=np.uint16)
        codes = ((bits - ((127 - 7) << 7)) >> 4).astype(np.uint8).view(ml_dtypes.float8_e4m3fn)
        is_written = (x != 0.1015625) | (not unwritten)
        out[is_written] = codes[is_written]

    results, _ = ulpsweep.verify(cast, "convert", "bf16", **TO_E4M3).summary.to_pylist()
    assert (results["status"], results["unwritten"] > 0) == (("fail", True) if unwritten else ("pass", False))
