"""Row kernels with the faults that shipped ones have had. Each has a sound twin, whose name lacks the fault."""

import numpy as np

F32 = np.float32
LEAST_F32 = np.finfo(F32).min


def wide(x):
    return x.astype(F32)


def rms_norm(x, eps=1e-5, sum_type=F32):
    squares = np.square(wide(x)).sum(-1, keepdims=True).astype(sum_type)
    return (wide(x) / np.sqrt(wide(squares) / F32(x.shape[-1]) + F32(eps))).astype(x.dtype)


def rms_norm_with_half_squares(x):
    return rms_norm(x, sum_type=np.float16)


def rms_norm_with_small_eps(x):
    return rms_norm(x, eps=1e-6)


def softmax(x, warp=1, shift=lambda x: x.max(-1, keepdims=True)):
    """The lanes of a warp that lie past the row's end read its last element."""
    weights = np.exp(wide(x) - shift(wide(x)))
    padding = weights[:, -1:].repeat(-x.shape[-1] % warp, -1)
    total = weights.sum(-1, keepdims=True) + padding.sum(-1, keepdims=True)
    return (weights / total).astype(x.dtype)


def softmax_with_counted_padding(x):
    return softmax(x, warp=32)


def softmax_without_maximum(x):
    return softmax(x, shift=np.zeros_like)


def row_sum(x):
    return wide(x).sum(-1).astype(x.dtype)


def row_sum_in_its_format(x):
    return np.cumsum(x, -1, dtype=x.dtype)[:, -1]


def row_sum_without_tail(x):
    return row_sum(x[:, : x.shape[-1] // 8 * 8])


def row_sum_at_some_lengths(x):
    return row_sum(x[:, 1:] if 241 <= x.shape[-1] <= 255 else x)


def layer_norm(x, variance=lambda x: x.var(-1, keepdims=True)):
    centred = wide(x) - wide(x).mean(-1, keepdims=True)
    return (centred / np.sqrt(variance(wide(x)) + F32(1e-5))).astype(x.dtype)


def layer_norm_in_one_pass(x):
    return layer_norm(x, lambda x: np.square(x).mean(-1, keepdims=True) - np.square(x.mean(-1, keepdims=True)))


def layer_norm_with_correction(x):
    return layer_norm(x, lambda x: np.var(x, -1, keepdims=True) * F32(x.shape[-1]) / F32(x.shape[-1] - 1))


def weighted_mean(scores, values, start=LEAST_F32):
    """Attention for one query, as an online softmax over tiles of 16."""
    greatest = np.full(len(scores), start, F32)
    total, out = np.zeros_like(greatest), np.zeros_like(greatest)
    for first in range(0, scores.shape[-1], 16):
        tile = wide(scores[:, first : first + 16])
        earlier, greatest = greatest, np.maximum(greatest, tile.max(-1))
        rescale, weights = np.exp(earlier - greatest), np.exp(tile - greatest[:, None])
        total = total * rescale + weights.sum(-1)
        out = out * rescale + (weights * wide(values[:, first : first + 16])).sum(-1)
    return (out / total).astype(values.dtype)


def weighted_mean_from_infinity(scores, values):
    """A first tile that is all masked gives NaN."""
    return weighted_mean(scores, values, start=-np.inf)
