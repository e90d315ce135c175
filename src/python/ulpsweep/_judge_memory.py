"""Copies results into the program's memory on the GPU, where they are judged."""

from __future__ import annotations

import ctypes

from ._arrays import OnGpu, Refusal

LAZY_PEER_ACCESS = 1


class Handle(ctypes.Structure):
    """The driver's `CUipcMemHandle`."""

    _fields_ = [("reserved", ctypes.c_ubyte * 64)]


class JudgeMemory:
    """The program's buffers that this process has opened, in the GPU's primary context, as frameworks use it."""

    def __init__(self, ordinal: int) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.addresses: dict[bytes, ctypes.c_uint64] = {}
        self.context = ctypes.c_void_p()
        device = ctypes.c_int()
        self.call("cuDeviceGet", ctypes.byref(device), ordinal)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(self.context), device)

    def call(self, name: str, *arguments: object, kind: str = "failed") -> None:
        if status := getattr(self.driver, name)(*arguments):
            raise Refusal(kind, f"{name} failed with CUDA error {status}")

    def open(self, handle: bytes) -> ctypes.c_uint64:
        """Gives the address of a buffer here. Some machines do not let processes share the GPU's memory."""
        self.call("cuCtxSetCurrent", self.context)
        if handle not in self.addresses:
            address = ctypes.c_uint64()
            opened = Handle.from_buffer_copy(handle)
            self.call("cuIpcOpenMemHandle_v2", ctypes.byref(address), opened, LAZY_PEER_ACCESS, kind="unavailable")
            self.addresses[handle] = address
        return self.addresses[handle]

    def copy(self, cells: OnGpu, address: ctypes.c_uint64) -> None:
        """Waits until the copy is done, which is also when a fault of the subject's kernel shows."""
        stream = ctypes.c_void_p(cells.stream)
        self.call("cuCtxSetCurrent", self.context)
        self.call("cuMemcpyDtoDAsync_v2", address, ctypes.c_uint64(cells.address), ctypes.c_size_t(cells.size), stream)
        self.call("cuStreamSynchronize", stream)

    def close(self) -> None:
        self.driver.cuCtxSetCurrent(self.context)
        for address in self.addresses.values():
            self.driver.cuIpcCloseMemHandle(address)
