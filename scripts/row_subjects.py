"""How PyTorch spells each op that acts along a row."""

from typing import Any

import torch


def torch_sum(x: Any) -> Any:
    return x.sum(-1)


def torch_mean(x: Any) -> Any:
    return x.mean(-1)


def torch_amax(x: Any) -> Any:
    return x.amax(-1)


def torch_amin(x: Any) -> Any:
    return x.amin(-1)


def torch_var(x: Any, correction: int = 0) -> Any:
    return x.var(-1, correction=correction)


def torch_l2_norm(x: Any) -> Any:
    return torch.linalg.vector_norm(x, dim=-1)


def torch_cumsum(x: Any) -> Any:
    return x.cumsum(-1)


def torch_softmax(x: Any) -> Any:
    return x.softmax(-1)


def torch_log_softmax(x: Any) -> Any:
    return x.log_softmax(-1)


def torch_logsumexp(x: Any) -> Any:
    return x.logsumexp(-1)


def torch_rms_norm(x: Any, eps: float = 1e-5) -> Any:
    return torch.nn.functional.rms_norm(x, x.shape[-1:], eps=eps)


def torch_layer_norm(x: Any, eps: float = 1e-5) -> Any:
    return torch.nn.functional.layer_norm(x, x.shape[-1:], eps=eps)
