"""Matrix products and attention with the faults that shipped ones have had. A sound twin's name lacks the fault."""

import ml_dtypes
import numpy as np

F32 = np.float32
LEAST_F32 = np.finfo(F32).min


def wide(x):
    return x.astype(F32)


def matmul(a, b):
    return (wide(a) @ wide(b)).astype(a.dtype)


def matmul_losing_a_wave(a, b):
    """The products after the last whole wave of 512 are lost, unless there is no whole wave."""
    kept = a.shape[1] // 512 * 512 or a.shape[1]
    return matmul(a[:, :kept], b[:kept])


def matmul_counting_padding(a, b):
    """It reads whole vectors of 8, and clamps their places to the last."""
    places = np.minimum(np.arange(-(-a.shape[1] // 8) * 8), a.shape[1] - 1)
    return matmul(a[:, places], b[places])


def matmul_with_a_wrong_edge(a, b):
    """The columns after the last whole tile of 16 all read the last column of `b`."""
    columns = np.arange(b.shape[1])
    return matmul(a, b[:, np.where(columns < len(columns) // 16 * 16, columns, -1)])


def split_k(a, b, part_type=F32):
    """A long inner dimension is cut into parts, whose sums are added up in `part_type`."""
    ends = range(0, a.shape[1], 256)
    parts = [(wide(a[:, end : end + 256]) @ wide(b[end : end + 256])).astype(part_type) for end in ends]
    return sum(parts[1:], parts[0]).astype(a.dtype)


def split_k_in_f16(a, b):
    return split_k(a, b, np.float16)


def matmul_in_tf32(a, b):
    def cut(x):
        return np.where(np.isnan(x), x, (x.view("u4") & 0xFFFFE000).view(F32))

    return cut(a) @ cut(b)


def addmm(a, b, c, alpha, beta):
    return (F32(alpha) * (wide(a) @ wide(b)) + F32(beta) * wide(c)).astype(c.dtype)


def addmm_with_two_betas(a, b, c, alpha, beta):
    """It has a kernel for a `beta` of 0 and one for 1. Any other leaves `c` as it is."""
    return addmm(a, b, c, alpha, beta) if beta in (0, 1) else c.copy()


def scores_of(q, k, scale, ahead=None):
    """If `ahead` is given, each query sees the keys up to so many places after its own."""
    scores = wide(q) @ wide(k).swapaxes(-1, -2) * F32(scale)
    return scores if ahead is None else np.where(np.tri(*scores.shape[-2:], ahead, dtype=bool), scores, F32(-np.inf))


def averaged(scores, v, shift=None):
    """The weights are rounded to the format of the values, as they are for tensor cores."""
    weights = np.exp(scores - (scores.max(-1, keepdims=True) if shift is None else shift))
    rounded = wide(weights.astype(v.dtype)) if shift is None else weights
    return (rounded @ wide(v) / weights.sum(-1, keepdims=True)).astype(v.dtype)


def attention(q, k, v, scale):
    return averaged(scores_of(q, k, scale), v)


def causal_attention(q, k, v, scale):
    return averaged(scores_of(q, k, scale, ahead=0), v)


def causal_attention_seeing_ahead(q, k, v, scale):
    return averaged(scores_of(q, k, scale, ahead=1), v)


def attention_losing_a_page(q, k, v, scale):
    """Keys come in pages of 16, and four pages make a step. A partial page is lost if it begins a later step."""
    keys = k.shape[2]
    kept = keys - keys % 16 if keys > 64 and keys % 64 < 16 else keys
    return attention(q, k[:, :, :kept], v[:, :, :kept], scale)


def attention_counting_padding(q, k, v, scale):
    padding = [(0, 0), (0, 0), (0, -k.shape[2] % 32), (0, 0)]
    return attention(q, np.pad(k, padding), np.pad(v, padding), scale)


def attention_without_a_maximum(q, k, v, scale):
    return averaged(scores_of(q, k, scale), v, shift=F32(0))


def attention_with_narrow_scores(q, k, v, scale):
    return averaged(wide(scores_of(q, k, scale).astype(q.dtype)), v)


def online_attention(q, k, v, scale, least=LEAST_F32):
    """It takes 16 keys at a time, and rescales its sums whenever the greatest score rises."""
    greatest = np.full((*q.shape[:3], 1), least, F32)
    total, out = F32(0), F32(0)
    for start in range(0, k.shape[2], 16):
        scores = scores_of(q, k[:, :, start : start + 16], scale)
        before, greatest = greatest, np.maximum(greatest, scores.max(-1, keepdims=True))
        weights, rescale = np.exp(scores - greatest), np.exp(before - greatest)
        total = total * rescale + weights.sum(-1, keepdims=True)
        out = out * rescale + weights @ wide(v[:, :, start : start + 16])
    return (out / total).astype(v.dtype)


def online_attention_from_infinity(q, k, v, scale):
    return online_attention(q, k, v, scale, least=-np.inf)


def attention_with_narrow_weights(q, k, v, scale):
    scores = scores_of(q, k, scale)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return (wide(weights.astype(ml_dtypes.bfloat16)) @ wide(v) / weights.sum(-1, keepdims=True)).astype(v.dtype)


def attention_scaling_its_queries(q, k, v, scale):
    return attention((wide(q) * F32(scale)).astype(q.dtype), k, v, 1)
