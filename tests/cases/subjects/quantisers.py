"""Block quantisers in NumPy and ml_dtypes: sound ones, and twins that each have one fault.

They work in f32, as real ones do, and share no code or method with the reference.
"""

import ml_dtypes
import numpy as np

ELEMENTS = {
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
}


def greatest(blocks):
    return np.abs(blocks).max(axis=1, keepdims=True)


def cast(values, element):
    most = float(ml_dtypes.finfo(element).max)
    return np.clip(values, -most, most).astype(element)


def unchanged(values):
    return values


def through_bf16(values):
    return values.astype(ml_dtypes.bfloat16).astype("f4")


def mx(recipe, to, greatest=greatest, cast=cast, first=unchanged, least=-127, block=32):
    element = ELEMENTS[to]
    info = ml_dtypes.finfo(element)
    top = int(np.log2(float(info.max)))

    def quantise(x):
        blocks = x.reshape(-1, block).astype("f4")
        most = greatest(blocks).astype("f8")
        exponent = {
            "floor": lambda: np.floor(np.log2(most)) - top,
            "ceil": lambda: np.ceil(np.log2(most)) - top,
            "even": lambda: np.floor(np.log2(most + np.exp2(np.floor(np.log2(most)) - info.nmant - 1))) - top,
            "rceil": lambda: np.ceil(np.log2(first(most / float(info.max)))),
        }[recipe]()
        scales = np.exp2(np.clip(exponent, least, 127)).astype("f4")
        return scales.astype(ml_dtypes.float8_e8m0fnu), cast(blocks / scales, element)

    return quantise


def pack(codes):
    bits = codes.view("u1")
    return bits[:, ::2] | bits[:, 1::2] << 4


def nv(tensor_scale=1, first=unchanged, cast=cast, by_reciprocal=False, greatest=greatest):
    def quantise(x):
        blocks = x.reshape(-1, 16).astype("f4")
        scales = np.minimum(first(greatest(blocks) / np.float32(6 * tensor_scale)), 448).astype(ELEMENTS["e4m3"])
        divisors = scales.astype("f4") * np.float32(tensor_scale)
        return scales, pack(cast(blocks * (1 / divisors) if by_reciprocal else blocks / divisors, ELEMENTS["e2m1"]))

    return quantise


def changed(quantise, change):
    return lambda x: change(*quantise(x))


def ties_away(values, element):
    return cast(values * np.float32(1 + 2**-22), element)


def truncating(values, element):
    nearest = cast(values, element)
    return (nearest.view("u1") - (np.abs(nearest.astype("f4")) > np.abs(values))).view(element)


def with_one_wrong_code(x):
    scales, codes = floor_e4m3(x)
    is_planted = (x.astype("f4") == 0.75) & (greatest(x.astype("f4")) == 3)
    return scales, codes.view("u1") + is_planted


def with_one_wrong_scale(x):
    """It is wrong only beside one other element, and its codes agree with it."""
    return mx("floor", "e4m3", greatest=lambda b: greatest(b) * (1 + (b == 0.75).any(axis=1, keepdims=True)))(x)


def wrong_in_lane_7(values, element):
    return np.where(np.arange(32) == 7, ties_away(values, element).view("u1"), cast(values, element).view("u1"))


for recipe in ["floor", "ceil", "even", "rceil"]:
    globals().update({f"{recipe}_{to}": mx(recipe, to) for to in ELEMENTS})
floor_e4m3 = mx("floor", "e4m3")
floor_e2m1 = mx("floor", "e2m1")
packed = changed(floor_e2m1, lambda scales, codes: (pack(codes), scales))
keeps_scales_normal = mx("floor", "e4m3", least=-126)
nvfp4 = nv()
nvfp4_quarter = nv(0.25)
nvfp4_odd = nv(np.float32(0.37), by_reciprocal=True)
nvfp4_by_reciprocal = nv(by_reciprocal=True)
# Its reciprocal of 6 is a step too low.
nvfp4_low_sixth = nv(first=lambda scales: scales * np.float32(1 - 2**-24))

rceil_rounds_twice = mx("rceil", "e4m3", first=through_bf16)
nvfp4_rounds_twice = nv(first=through_bf16)
nvfp4_ties_away = nv(cast=ties_away)
misses_last = mx("floor", "e4m3", greatest=lambda blocks: greatest(blocks[:, :-1]))
forgets_abs = mx("floor", "e4m3", greatest=lambda blocks: np.abs(blocks.max(axis=1, keepdims=True)))
loses_nans = mx("floor", "e2m1", greatest=lambda blocks: greatest(np.nan_to_num(blocks, nan=0, posinf=np.inf)))
takes_the_next_scale = mx("floor", "e4m3", greatest=lambda blocks: np.roll(greatest(blocks), 1))
does_not_saturate = mx("floor", "e4m3", cast=lambda values, element: values.astype(element))
rounds_ties_away = mx("floor", "e2m1", cast=ties_away)
truncates = mx("floor", "e2m1", cast=truncating)
loses_minus_zero = mx("floor", "e4m3", cast=lambda values, element: cast(values + 0, element))
one_lane = mx("floor", "e4m3", cast=wrong_in_lane_7)
swaps_halves = changed(floor_e2m1, lambda scales, codes: (scales, pack(codes[:, np.arange(32) ^ 1])))
has_stray_bits = changed(floor_e2m1, lambda scales, codes: (scales, codes.view("u1") | 0x40))
misstates_tiny_scales = changed(keeps_scales_normal, lambda s, codes: (s.view("u1") * (s.view("u1") != 1), codes))


def spoilt(quantise, part, where):
    """It gives 0x55 for some of its scales (part 0) or of its codes (part 1)."""

    def spoil(x):
        results = [result.view("u1").flatten() for result in quantise(x)]
        results[part][where] = 0x55
        return results

    return spoil


spoils_first_scale = spoilt(floor_e4m3, 0, 0)
spoils_last_scale = spoilt(floor_e4m3, 0, -1)
spoils_last_code = spoilt(floor_e4m3, 1, -1)
spoils_last_packed_code = spoilt(nvfp4, 1, -1)
shares_greater = mx("floor", "e4m3", greatest=lambda b: np.maximum(greatest(b), np.roll(greatest(b), 1)))
shares_less = mx("floor", "e4m3", greatest=lambda b: np.minimum(greatest(b), np.roll(greatest(b), 1)))
keeps_nans_in_codes = mx("floor", "e4m3", greatest=lambda b: greatest(np.nan_to_num(b, nan=0, posinf=np.inf)))
nvfp4_any_codes = changed(nvfp4, lambda scales, codes: (scales, np.full_like(codes, 0x55)))
has_minus_zero_scales = changed(nvfp4, lambda s, codes: (np.where(s == 0, -s, s), codes))


def skips_blocks_of_zeros(x):
    written = np.empty((len(x), 1), "u1")
    scales, codes = floor_e4m3(x)
    np.copyto(written, scales.view("u1"), where=greatest(x.astype("f4")) != 0)
    return written, codes


KEPT_SCALES = np.zeros((1 << 18, 1), "u1")


def skips_zeros_in_kept_memory(x):
    """Its memory starts as zeros, as fresh pages do, and no other array ever lies there."""
    scales, codes = floor_e4m3(x)
    np.copyto(KEPT_SCALES[: len(x)], scales.view("u1"), where=greatest(x.astype("f4")) != 0)
    return KEPT_SCALES[: len(x)], codes


def skips_zeros_in_late_memory(x):
    """It allocates its scales where its temporaries were."""
    scales, codes = floor_e4m3(x)
    written = np.empty((len(x), 1), "u1")
    np.copyto(written, scales.view("u1"), where=greatest(x.astype("f4")) != 0)
    return written, codes


def skips_zeros_in_cleared_memory(x):
    """It is sound."""
    KEPT_SCALES[: len(x)] = 0
    return skips_zeros_in_kept_memory(x)


def skipping(quantise, is_empty, part):
    """It gives zeros for the scale (part 0) or the codes (part 1) of each block that it takes for empty."""

    def skip(x):
        results = [result.view("u1") for result in quantise(x)]
        results[part][is_empty(x.astype("f4"))] = 0
        return results

    return skip


def sum_is_zero(blocks):
    return blocks.sum(axis=1) == 0


no_scale_if_sum_is_zero = mx("floor", "e4m3", greatest=lambda b: greatest(b) * ~sum_is_zero(b)[:, None])
no_codes_if_sum_is_zero = skipping(floor_e4m3, sum_is_zero, 1)
nvfp4_no_scale_if_sum_is_zero = skipping(nvfp4, sum_is_zero, 0)
nvfp4_no_codes_if_sum_is_zero = skipping(nvfp4, sum_is_zero, 1)
no_codes_if_all_are_zero = skipping(floor_e4m3, lambda blocks: ~blocks.view("u4").any(axis=1), 1)


def changing(change):
    """Its results are right, and then it changes the bits of its input."""

    def quantise(x):
        results = floor_e4m3(x)
        change(x.view("u2"))
        return results

    return quantise


clears_its_input = changing(lambda bits: bits.fill(0))
negates_one_zero = changing(lambda bits: bits.put(1, 0x8000))
changes_a_copy = changing(lambda bits: bits.copy().fill(0))


def leaves_garbage_for_zeros(x):
    scales, codes = floor_e4m3(x)
    garbage = np.arange(len(x), dtype="u1")[:, None] % 3
    return np.where(greatest(x.astype("f4")) == 0, garbage, scales.view("u1")), codes


def zeroes_nans(x):
    return floor_e4m3(np.where(np.isnan(x.astype("f4")), 0, x.astype("f4")))


gives_one_array = changed(floor_e4m3, lambda scales, codes: codes)
gives_floats = changed(floor_e4m3, lambda scales, codes: (scales.astype("f4"), codes))


def takes_tiles(x):
    assert x.shape[0] % 128 == 0 and x.shape[1] == 96
    return floor_e4m3(x)


# Quantisers whose scale is an f32. Each takes a row of its array for a block, unless it is given a length.

F32 = np.float32
CODES = {**ELEMENTS, "e4m3fnuz": ml_dtypes.float8_e4m3fnuz, "e5m2fnuz": ml_dtypes.float8_e5m2fnuz, "i8": np.int8}


def to_code(values, element):
    return np.clip(np.rint(values), -128, 127).astype(element) if element == np.int8 else cast(values, element)


def dividing(blocks, largest, most):
    scales = largest / most
    return scales, blocks / np.where(scales == 0, 1, scales)


def by_reciprocals(blocks, largest, most):
    scales = largest * (1 / most)
    return scales, blocks * np.where(scales == 0, 0, 1 / scales)


def by_multiplier(blocks, largest, most):
    multipliers = np.where(largest == 0, 1, most / largest)
    return 1 / multipliers, blocks * multipliers


def absmax(to="e4m3", way=dividing, greatest=greatest, cast=to_code, most=None, floor=0, block=None):
    element = CODES[to]
    most = F32(most or (127 if to == "i8" else float(ml_dtypes.finfo(element).max)))

    def quantise(x):
        blocks = x.reshape(-1, block or x.shape[1]).astype("f4")
        scales, values = way(blocks, np.maximum(greatest(blocks), F32(floor)), most)
        return cast(values, element), scales

    return quantise


def scaled_by(change):
    """Its codes agree with the scales that it has changed."""
    return lambda blocks, largest, most: dividing(blocks, change(largest / most), F32(1))


def without(position):
    return lambda blocks: greatest(np.delete(blocks, position, axis=1))


def swizzled(scales):
    """The order of CUTLASS's tiles of 128 rows by 4 blocks. Any last, partial tile stays as it is."""
    scales = scales.flatten()
    tiles = scales[: len(scales) // 512 * 512].reshape(-1, 4, 32, 4)
    tiles[...] = tiles.transpose(0, 2, 1, 3).reshape(tiles.shape).copy()
    return scales


for way in [dividing, by_reciprocals, by_multiplier]:
    globals().update({f"{way.__name__}_{to}": absmax(to, way) for to in CODES})
fp8 = absmax()
fp8_in_64s = absmax(block=64)
floored = absmax(way=by_multiplier, floor=1e-4)
floored_as_vllm = absmax(way=scaled_by(lambda scales: np.maximum(scales, F32(1 / (448 * 512)))))
i8_ties_away = absmax("i8", cast=lambda values, element: to_code(values * F32(1 + 2**-22), element))

fp8_truncates = absmax(cast=truncating)
i8_truncates = absmax("i8", cast=lambda values, element: values.astype(element))
fp8_codes_through_f16 = absmax(cast=lambda values, element: cast(values.astype("f2").astype("f4"), element))
i8_codes_through_f16 = absmax("i8", cast=lambda values, element: to_code(values.astype("f2"), element))
scale_through_bf16 = absmax(way=scaled_by(through_bf16))
scale_five_steps_up = absmax(way=scaled_by(lambda scales: (scales.view("u4") + 5).view("f4")))
scale_is_a_power_of_two = absmax(
    way=scaled_by(lambda scales: np.exp2(np.ceil(np.log2(scales.astype("f8")))).astype("f4"))
)
fp8_by_240 = absmax(most=240)
i8_by_128 = absmax("i8", most=128)
gives_multipliers = changed(fp8, lambda codes, scales: (codes, 1 / scales))
fp8_misses_last = absmax(way=by_multiplier, greatest=without(-1))
misses_last_of_128 = absmax(greatest=without(-1), block=128)
fp8_misses_777 = absmax(way=by_reciprocals, greatest=without(777))
fp8_forgets_abs_at_777 = absmax(greatest=lambda b: np.maximum(without(777)(b), b[:, 777:778]))
fp8_takes_the_next_scale = absmax(greatest=lambda blocks: np.roll(greatest(blocks), 1))
fp8_swizzled = changed(absmax(way=by_reciprocals, block=128), lambda codes, scales: (codes, swizzled(scales)))
divides_zeros = absmax(way=lambda blocks, largest, most: (largest / most, blocks / (largest / most)))
overflows_for_zeros = absmax(way=by_reciprocals, floor=2**-126)
zeros_get_infinity = absmax(way=scaled_by(lambda scales: np.where(scales == 0, np.inf, scales)))
floored_but_for_zeros = absmax(greatest=lambda b: np.maximum(greatest(b), F32(1e-4)) * (greatest(b) != 0))
i8_loses_nans = absmax("i8", greatest=lambda blocks: greatest(np.nan_to_num(blocks, nan=0, posinf=np.inf)))

mx_in_128s = mx("rceil", "e4m3", block=128)
mx_in_1000s = mx("floor", "e2m1", block=1000)
mx_floored = mx("rceil", "e4m3", greatest=lambda blocks: np.maximum(greatest(blocks), F32(1e-4)))
nvfp4_floored = nv(greatest=lambda blocks: np.maximum(greatest(blocks), 1))
mx_swizzled = changed(floor_e4m3, lambda scales, codes: (swizzled(scales), codes))
nvfp4_swizzled = changed(nvfp4, lambda scales, codes: (swizzled(scales), codes))


def takes_least(x, least):
    return absmax(floor=least)(x)


def takes_rows_of_4096(x):
    assert x.shape[1] == 4096
    return fp8(x)


KEPT_F32_SCALES = np.zeros((1 << 16, 1), "f4")


def fp8_skips_zeros(x):
    codes, scales = fp8(x)
    np.copyto(KEPT_F32_SCALES[: len(x)], scales, where=scales != 0)
    return codes, KEPT_F32_SCALES[: len(x)]
