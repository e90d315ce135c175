"""What the runner needs of each framework. Operands and results are viewed and copied, never converted."""

from __future__ import annotations

import contextlib
import copy
import ctypes
import gc
import importlib
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

# This is more than PyTorch's allocator adds to the sizes of a few large arrays.
ROUNDING_BYTES = 64 << 20
# This is more than the tensors of all the calls of one request.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Refusal(Exception):
    """What is wrong needs no traceback. `kind` is a variant of `Line` in interpreter.rs."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class BufferReused(Exception):
    """The subject has written a result over one that was still to be read."""


class NoBackward(Exception):
    """The subject's result is not an array of the incoming gradient's shape."""

    def __init__(self, result: object) -> None:
        self.result = result


# Takes an incoming gradient in f32, and gives the gradient of one operand.
Backward = Callable[[Any], Any]


@dataclass
class OnGpu:
    """Contiguous memory on the GPU, which is ready for the next work on `stream`."""

    address: int
    size: int
    stream: int


def need(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        message = f"{sys.executable} cannot import {name} ({error}); install it, or set ULPSWEEP_PYTHON"
        raise Refusal("unavailable", message) from None


def is_narrow(dtype_name: str) -> bool:
    """Whether a type's codes are narrower than the byte that holds each."""
    return dtype_name.startswith(("float4_", "float6_"))


def check_can_be_copied(module: Any) -> None:
    """A copy of a `torch.nn.Module` forgets that `module.compile()` was called, and would run eagerly."""
    if any(getattr(part, "_compiled_call_impl", None) for part in module.modules()):
        cause = "a copy of a module that was compiled in place would run eagerly"
        raise Refusal("usage", f"{cause}; give torch.compile(module), or a function that calls the module")


@contextlib.contextmanager
def collecting_seldom() -> Iterator[None]:
    """Thousands of live tensors would set off Python's cycle collector, which then walks all of PyTorch's objects."""
    young, *older = gc.get_threshold()
    # A threshold of zero means that the user has turned the collector off.
    gc.set_threshold(young and max(young, OBJECTS_BETWEEN_COLLECTIONS), *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)


class Numpy:
    """Arrays on the host. `bits` are always a NumPy array of unsigned integers."""

    is_writable = True
    can_differentiate = False
    # The memory of the GPU that the arrays are on, or 0 if that is not known.
    gpu_bytes = 0

    def __init__(self, device: str) -> None:
        self.np = need("numpy")
        # The framework's functions on arrays, such as `where`.
        self.xp = self.np
        self.array_type = self.np.ndarray
        self.version = f"numpy {self.np.__version__}"
        self.connect(device)

    def connect(self, device: str) -> None:
        if device != "cpu":
            raise Refusal("usage", f"NumPy has no arrays on {device}; add --framework torch or --framework jax")

    def scope(self) -> contextlib.AbstractContextManager[object]:
        """Surrounds all work. Overflows and NaNs are what a sweep is made of, and call for no warning."""
        return self.np.errstate(all="ignore")  # type: ignore[no-any-return]

    def dtype(self, name: str) -> Any:
        return self.np.dtype(name if name in self.np.sctypeDict else getattr(need("ml_dtypes"), name))

    def fitted(self, subject: Any, dtype: Any) -> Any:
        """The subject, or a copy of it whose weights suit operands of this dtype on this device."""
        return subject

    def upload(self, bits: Any) -> Any:
        """Integers on the device, at an aligned address."""
        room = self.np.empty(bits.nbytes + 256, "u1")
        aligned = room[-room.ctypes.data % 256 :][: bits.nbytes].view(bits.dtype).reshape(bits.shape)
        aligned[...] = bits
        return aligned

    @contextlib.contextmanager
    def mirrored(self, memory: Any) -> Iterator[Any]:
        """Some bytes of the host, on the device. Changes go back. If arrays cannot be written, it is the host's own."""
        yield memory

    def operand(self, uploaded: Any, addend: int, dtype: Any) -> Any:
        """A new array, whose bits are a sum."""
        return (uploaded + uploaded.dtype.type(addend)).view(dtype)

    def grid(self, rows: Any, columns: Any, dtype: Any) -> Any:
        """A new flat array, whose bits are the sums of each of `rows` with each of the uploaded `columns`."""
        return (self.upload(rows)[:, None] + columns).reshape(-1).view(dtype)

    def rows(self, matrix: Any, columns: slice, dtype: Any) -> Iterable[Any]:
        """Views of an uploaded matrix. If arrays cannot be written, the matrix is still on the host."""
        return matrix.view(dtype)[:, columns]  # type: ignore[no-any-return]

    def filled(self, length: int, fill: int, dtype: Any) -> Any:
        return self.np.full(length, fill % 256**dtype.itemsize, f"u{dtype.itemsize}").view(dtype)

    def as_integers(self, array: Any) -> Any:
        """A view of an array's bits."""
        return self.np.asarray(array).view(f"u{array.dtype.itemsize}")

    def download(self, result: Any, cells: Any) -> None:
        cells[...] = self.as_integers(result)

    def snapshot(self, result: Any) -> Any:
        """A result that the subject's next call cannot change."""
        return result.copy() if self.is_writable else result

    def gather(self, results: Iterator[Any], cells: Any, dtype: Any) -> None:
        """Takes each result before it asks for the next, since a subject may use one buffer again."""
        for row in cells:
            # No name keeps the result, so its memory is free again before the next call.
            self.download(next(results), row)

    def gather_at_once(self, results: Iterator[Any], cells: Any, dtype: Any) -> None:
        """As `gather`, but it may be quicker, and may raise `BufferReused`."""
        self.gather(results, cells, dtype)

    def cells(self, result: Any) -> Any:
        """The bits of a result as integers of at least 16 bits, in one piece on the GPU."""
        raise NotImplementedError

    def locate(self, cells: Any) -> OnGpu:
        raise NotImplementedError

    def cast(self, values: Any, dtype: Any) -> Any:
        return values.astype(dtype)

    def are_equal(self, first: Any, second: Any) -> bool:
        return bool((first == second).all())

    def backward(
        self, subject: Callable[..., Any], operands: Sequence[Any], place: int
    ) -> contextlib.AbstractContextManager[Backward]:
        """The backward pass to the operand in this place, which may be run many times. It keeps the operands."""
        raise NotImplementedError

    @contextlib.contextmanager
    def after_spare_memory(self, spare_bytes: int, all_bytes: int) -> Iterator[None]:
        """On a GPU, the arrays that are made in this block come after some spare memory, all in one piece."""
        yield

    def pin(self, region: Any) -> None:
        """Prepares shared memory for many downloads."""

    def close(self) -> None:
        """Undoes `pin`."""


class Torch(Numpy):
    can_differentiate = True

    def connect(self, device: str) -> None:
        self.torch = self.xp = torch = need("torch")
        self.array_type, self.version = torch.Tensor, f"torch {torch.__version__}"
        self.device = torch.device(device)
        # PyTorch has arithmetic for no wider unsigned type.
        self.integers = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
        self.pinned: dict[int, bool] = {}
        if self.device.type == "cuda":
            if (self.device.index or 0) >= torch.cuda.device_count() or not torch.cuda.is_available():
                raise Refusal("unavailable", f"PyTorch {torch.__version__} finds no device {device}")
            self.driver = ctypes.CDLL("libcuda.so.1")
            self.gpu_bytes = torch.cuda.get_device_properties(self.device).total_memory

    def scope(self) -> contextlib.AbstractContextManager[object]:
        # Triton and extensions launch on the current device, wherever their operands are.
        return super().scope() if self.device.type == "cpu" else self.torch.cuda.device(self.device)

    def dtype(self, name: str) -> Any:
        # PyTorch has no type for one fp4 or fp6 value. As in torchao, a byte holds the code.
        return self.torch.uint8 if is_narrow(name) else getattr(self.torch, name)

    def fitted(self, subject: Any, dtype: Any) -> Any:
        # The subject may be a module, or a method of one.
        module = getattr(subject, "__self__", subject)
        if not isinstance(module, self.torch.nn.Module) or not [*module.parameters(), *module.buffers()]:
            return subject
        check_can_be_copied(module)
        own = copy.deepcopy(subject)
        module = getattr(own, "__self__", own).requires_grad_(False)
        module.to(self.device, dtype if dtype.is_floating_point else None)
        return own

    def on_host(self, bits: Any) -> Any:
        return self.torch.from_numpy(bits if bits.itemsize == 1 else bits.view(f"i{bits.itemsize}"))

    def upload(self, bits: Any) -> Any:
        # The driver has taken memory that is not pinned by the time that this returns, so there is no need to wait.
        return self.on_host(bits).to(self.device, copy=True, non_blocking=True)

    @contextlib.contextmanager
    def mirrored(self, memory: Any) -> Iterator[Any]:
        on_host = self.on_host(memory)
        on_device = on_host.to(self.device, non_blocking=True)
        yield on_device
        on_host.copy_(on_device)

    def operand(self, uploaded: Any, addend: int, dtype: Any) -> Any:
        return (uploaded + wrapped(addend, dtype.itemsize)).view(dtype)

    def rows(self, matrix: Any, columns: slice, dtype: Any) -> Iterable[Any]:
        # No tensor is made until the first is asked for, so that they live only while the results are gathered.
        yield from self.unbound(matrix.view(dtype)[:, columns])

    def unbound(self, matrix: Any) -> Any:
        """Its rows. Autograd does not know them as views, so they can be changed in place and differentiated freely."""
        untracked = getattr(self.torch._C, "_AutoDispatchBelowADInplaceOrView", None)
        if untracked is None:
            return [row.detach() for row in matrix.unbind()]
        # This takes less than half the time, since it makes each tensor once.
        with untracked():
            return matrix.unbind()

    def filled(self, length: int, fill: int, dtype: Any) -> Any:
        size = dtype.itemsize
        return self.torch.full((length,), wrapped(fill, size), dtype=self.integers[size], device=self.device).view(
            dtype
        )

    def as_integers(self, array: Any) -> Any:
        return array.view(self.integers[array.dtype.itemsize])

    def download(self, result: Any, cells: Any) -> None:
        self.on_host(cells).copy_(self.as_integers(result))

    def snapshot(self, result: Any) -> Any:
        return result.detach().clone()

    @collecting_seldom()
    def gather(self, results: Iterator[Any], cells: Any, dtype: Any) -> None:
        integer = self.integers[dtype.itemsize]
        gathered = self.torch.empty(cells.shape, dtype=integer, device=self.device)
        for row in gathered.unbind():
            row.copy_(next(results).view(integer))
        self.download(gathered, cells)

    @collecting_seldom()
    def gather_at_once(self, results: Iterator[Any], cells: Any, dtype: Any) -> None:
        if dtype.itemsize == 1:
            # Joining bools may change their bytes, and not every version can join fp8.
            return self.gather(results, cells, dtype)
        # A copy for each call would cost nearly as much as the call.
        by_storage = {}
        for result in results:
            storage = result.untyped_storage().data_ptr()
            if storage in by_storage:
                raise BufferReused
            by_storage[storage] = result
        # The caller's autocast is for the subject alone.
        with self.torch.no_grad(), self.torch.autocast(self.device.type, enabled=False):
            self.download(self.torch.cat(list(by_storage.values())).view(cells.shape), cells)

    def cells(self, result: Any) -> Any:
        return self.as_integers(result).to(self.device, self.integers[max(result.dtype.itemsize, 2)]).contiguous()

    def locate(self, cells: Any) -> OnGpu:
        return OnGpu(cells.data_ptr(), cells.nbytes, self.torch.cuda.current_stream().cuda_stream)

    def cast(self, values: Any, dtype: Any) -> Any:
        return values.to(dtype)

    def are_equal(self, first: Any, second: Any) -> bool:
        return bool(self.torch.equal(first, second))

    @contextlib.contextmanager
    def backward(self, subject: Callable[..., Any], operands: Sequence[Any], place: int) -> Iterator[Backward]:
        torch = self.torch

        def run(incoming: Any) -> Any:
            # Either pass may overwrite the operands or what it has saved, so each run starts from the beginning.
            leaf = operands[place].detach().requires_grad_()
            result = subject(*operands[:place], leaf, *operands[place + 1 :])
            if not isinstance(result, torch.Tensor) or result.shape != incoming.shape:
                raise NoBackward(result)
            if not result.requires_grad:
                fix = "wrap it in a torch.autograd.Function or, if it is the derivative itself, have it write to `out`"
                raise Refusal("failed", f"PyTorch cannot differentiate its result; {fix}")
            gradient = self.snapshot(torch.autograd.grad(result, leaf, incoming.to(result, copy=True))[0])
            for operand, original in zip(operands, originals, strict=True):
                operand.detach().copy_(original)
            return gradient

        # Handing a short backward pass to another thread takes longer than running it.
        with torch.inference_mode(False), torch.enable_grad(), torch.autograd.set_multithreading_enabled(False):
            operands = [operand.clone() if operand.is_inference() else operand for operand in operands]
            originals = [operand.clone() for operand in operands]
            yield run

    @contextlib.contextmanager
    def after_spare_memory(self, spare_bytes: int, all_bytes: int) -> Iterator[None]:
        if self.device.type == "cpu":
            yield
            return
        # The allocator keeps a block that is freed, and cuts later arrays from it in order.
        self.torch.cuda.empty_cache()
        self.torch.empty(all_bytes + ROUNDING_BYTES, dtype=self.torch.uint8, device=self.device)
        spare = self.torch.empty(spare_bytes, dtype=self.torch.uint8, device=self.device)
        try:
            yield
        finally:
            del spare
            self.torch.cuda.empty_cache()

    def pin(self, region: Any) -> None:
        address = region.ctypes.data
        if self.device.type == "cuda" and address not in self.pinned:
            # This makes the context current. The driver is asked, not the runtime, which would report a refusal
            # again at PyTorch's next launch. Memory that is not pinned is only slower.
            self.torch.cuda.synchronize()
            portable = 1
            status = self.driver.cuMemHostRegister_v2(
                ctypes.c_void_p(address), ctypes.c_size_t(region.nbytes), portable
            )
            self.pinned[address] = status == 0

    def close(self) -> None:
        for address in filter(self.pinned.get, self.pinned):
            self.driver.cuMemHostUnregister(ctypes.c_void_p(address))


def wrapped(bits: int, size: int) -> int:
    """The value that PyTorch's integer type of `size` bytes has with these bits."""
    return int.from_bytes(bits.to_bytes(8, "little")[:size], "little", signed=size > 1)


class Jax(Numpy):
    is_writable = False
    can_differentiate = True

    def connect(self, device: str) -> None:
        self.jax = jax = need("jax")
        self.xp = jax.numpy
        self.array_type, self.version = jax.Array, f"jax {jax.__version__}"
        platform, _, number = device.partition(":")
        try:
            self.device = jax.devices(platform)[int(number or 0)]
        except (RuntimeError, IndexError) as error:
            raise Refusal("unavailable", f"JAX {jax.__version__} finds no device {device}: {error}") from None
        bitcast = jax.lax.bitcast_convert_type
        self.add = jax.jit(lambda x, y, dtype: bitcast(x + y, dtype), static_argnums=2)
        self.add_each = jax.jit(lambda x, y, dtype: bitcast(x[:, None] + y, dtype).reshape(-1), static_argnums=2)
        self.widen = jax.jit(lambda x: x.view("uint4" if is_narrow(x.dtype.name) else "u1").astype("u2"))

    def scope(self) -> contextlib.AbstractContextManager[object]:
        return self.jax.default_device(self.device)  # type: ignore[no-any-return]

    def dtype(self, name: str) -> Any:
        if name == "float64" and not self.jax.config.jax_enable_x64:
            raise Refusal("usage", "JAX would cut f64 operands to f32; set JAX_ENABLE_X64=1")
        return super().dtype(name)

    def upload(self, bits: Any) -> Any:
        return self.jax.device_put(bits, self.device)

    def operand(self, uploaded: Any, addend: int, dtype: Any) -> Any:
        if is_narrow(dtype.name):
            # JAX would read several codes from each byte.
            return self.upload(super().operand(self.np.asarray(uploaded), addend, dtype))
        return self.add(uploaded, uploaded.dtype.type(addend), dtype)

    def grid(self, rows: Any, columns: Any, dtype: Any) -> Any:
        return self.add_each(rows, columns, dtype)

    def cells(self, result: Any) -> Any:
        cells = self.widen(result) if result.dtype.itemsize == 1 else result
        return cells if cells.devices() == {self.device} else self.upload(cells)

    def locate(self, cells: Any) -> OnGpu:
        return OnGpu(cells.block_until_ready().unsafe_buffer_pointer(), cells.nbytes, 0)

    def rows(self, matrix: Any, columns: slice, dtype: Any) -> Iterable[Any]:
        return self.upload(list(matrix.view(dtype)[:, columns]))  # type: ignore[no-any-return]

    def gather(self, results: Iterator[Any], cells: Any, dtype: Any) -> None:
        # Its arrays never change, so all the calls can be under way before the first result is awaited.
        super().gather(iter(self.jax.device_get(list(results))), cells, dtype)

    @contextlib.contextmanager
    def backward(self, subject: Callable[..., Any], operands: Sequence[Any], place: int) -> Iterator[Backward]:
        result, pull = self.jax.vjp(lambda x: subject(*operands[:place], x, *operands[place + 1 :]), operands[place])

        def run(incoming: Any) -> Any:
            if not isinstance(result, self.array_type) or result.shape != incoming.shape:
                raise NoBackward(result)
            return pull(incoming.astype(result.dtype))[0]

        yield run


FRAMEWORKS = {"numpy": Numpy, "torch": Torch, "jax": Jax}
