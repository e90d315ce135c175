"""Makes Python subjects from expressions. Each works its expression out with NumPy, whatever arrays it is given."""

import ml_dtypes
import numpy as np

NAMES = {"where": np.where, "NAN": np.nan, "exp": np.exp, "log": np.log, "sqrt": np.sqrt, "fabs": np.abs}


def evaluator(text):
    code = compile(text, "expression", "eval")

    @np.errstate(all="ignore")
    def evaluate(*operands, **more):
        values = dict(zip("abcd", (np.asarray(operand).astype("f8") for operand in operands), strict=False))
        a = values["a"].ravel()
        place = {"n": a.size, "i": np.arange(a.size), "next_a": np.concatenate([a[1:], a[:1]])}
        return eval(code, NAMES, values | place | more)

    return evaluate


@np.errstate(all="ignore")
def cast(values, dtype):
    return np.rint(values).astype(dtype) if "int" in dtype else values.astype(dtype)


def with_numpy(text, dtype):
    evaluate = evaluator(text)
    return lambda *operands: cast(evaluate(*operands), dtype)


def along_rows(text, dtype):
    """`mean` acts along a row, and `i`, `n` and `next_a` are those of a row."""
    evaluate = evaluator(text)

    def subject(a, *others):
        row = {"i": np.arange(a.shape[1]), "n": a.shape[1], "next_a": np.roll(a.astype("f8"), -1, 1)}
        return cast(evaluate(a, *others, mean=lambda x: x.mean(1, keepdims=True), **row), dtype)

    return subject


def summed_along_rows(text, dtype):
    """The expression is the term of each element."""
    terms = along_rows(text, "float64")
    return lambda *operands: cast(terms(*operands).sum(1), dtype)


def as_product(text, dtype):
    """The expression is each term of an element, and `i`, `n` and `next_a` are those of the inner dimension."""
    evaluate = evaluator(text)

    def subject(a, b, *others):
        a = a.astype("f8")[..., :, None, :]
        inner = {"i": np.arange(a.shape[-1]), "n": a.shape[-1], "next_a": np.roll(a, -1, -1)}
        terms = evaluate(a, b.swapaxes(-1, -2)[..., None, :, :], *(own[..., None] for own in others), **inner)
        return cast(terms.sum(-1), dtype)

    return subject


def as_attention(text, dtype):
    """The expression is each term of a score."""
    product = as_product(text, "float64")

    @np.errstate(all="ignore")
    def subject(q, k, v, scale):
        scores = scale * product(q, k.swapaxes(-1, -2))
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        return cast(weights @ v.astype("f8") / weights.sum(-1, keepdims=True), dtype)

    return subject


def second_of_two(text, dtype):
    """Its first result is always the sound `a + b`."""
    first, second = with_numpy("a + b", "float32"), with_numpy(text, dtype)
    return lambda *operands: (first(*operands), second(*operands))


def with_torch(text, dtype):
    import torch

    evaluate = evaluator(text)

    def subject(*operands):
        values = evaluate(*(operand.double().cpu() for operand in operands))
        return torch.from_numpy(values).to(operands[0].device, getattr(torch, dtype))

    return subject


def with_jax(text, dtype):
    import jax

    subject = with_numpy(text, dtype)
    return lambda *operands: jax.device_put(subject(*operands))


def torch_backward(text, dtype):
    import torch

    evaluate = evaluator(f"incoming * ({text})")

    class Op(torch.autograd.Function):
        @staticmethod
        def forward(context, a):
            context.save_for_backward(a)
            return a.clone()

        @staticmethod
        def backward(context, incoming):
            (a,) = context.saved_tensors
            values = evaluate(a.double().cpu(), incoming=incoming.double().cpu().numpy())
            return torch.from_numpy(values).to(a.device, getattr(torch, dtype))

    return lambda a: Op.apply(a)


def jax_backward(text, dtype):
    import jax

    evaluate = evaluator(f"incoming * ({text})")

    def backward(a, incoming):
        return (jax.device_put(cast(evaluate(a, incoming=np.asarray(incoming).astype("f8")), dtype)),)

    op = jax.custom_vjp(lambda a: a)
    op.defvjp(lambda a: (a, a), backward)
    return lambda a: op(a)


def quantiser(text, dtype, scales_of, scale_dtype):
    """The expression gives the value to encode for an element `b`, whose block's greatest is `a`."""
    evaluate = evaluator(text)
    most = float(ml_dtypes.finfo(dtype).max)

    @np.errstate(all="ignore")
    def quantise(blocks):
        greatest = np.abs(blocks.astype("f8")).max(axis=1, keepdims=True)
        scales = scales_of(greatest, most)
        values = evaluate(np.repeat(greatest, blocks.shape[1]), blocks.ravel()).reshape(blocks.shape)
        return scales.astype(scale_dtype), np.clip(values / scales, -most, most).astype(dtype)

    return quantise


def mx_quantiser(text, dtype):
    """The recipe `mx_floor`."""

    def scales_of(greatest, most):
        return np.exp2(np.clip(np.floor(np.log2(greatest)) - np.floor(np.log2(most)), -127, 127))

    return quantiser(text, dtype, scales_of, ml_dtypes.float8_e8m0fnu)


def absmax_quantiser(text, dtype):
    return quantiser(text, dtype, np.divide, np.float32)
