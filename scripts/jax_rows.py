"""A softmax and an RMSNorm in JAX."""

from typing import Any

import jax

softmax = jax.jit(jax.nn.softmax)


def rms_norm_of(x: Any) -> Any:
    """JAX has no RMSNorm of its own. This one computes in f32, as Flax's does."""
    wide = x.astype("float32")
    return (wide * jax.lax.rsqrt((wide * wide).mean(-1, keepdims=True) + 1e-5)).astype(x.dtype)


rms_norm = jax.jit(rms_norm_of)
