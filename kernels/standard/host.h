// Lets a plain launcher stand beside its kernel.
//
// NVRTC compiles no host code, so every function is taken to be the device's. Nothing calls the launcher, and the
// compiler drops it. What it calls need only be declared; if device code did call one of these, it would not link.
#pragma once

#undef __host__
#define __host__

// `<<<>>>` calls these two. Newer releases of NVRTC declare them only for code that is linked with the device runtime.
extern "C" void* cudaGetParameterBufferV2(void*, dim3, dim3, unsigned);
extern "C" cudaError_t cudaLaunchDeviceV2(void*, cudaStream_t);

// These are templates, so that they give way to any real declaration.
template <int = 0> cudaError_t cudaGetLastError();
template <int = 0> cudaError_t cudaPeekAtLastError();
template <int = 0> const char* cudaGetErrorName(cudaError_t);
template <int = 0> const char* cudaGetErrorString(cudaError_t);
template <int = 0> cudaError_t cudaGetDevice(int*);
template <int = 0> cudaError_t cudaDeviceGetAttribute(int*, cudaDeviceAttr, int);
template <int = 0> cudaError_t cudaMemsetAsync(void*, int, size_t, cudaStream_t = 0);
template <int = 0> cudaError_t cudaMemcpyAsync(void*, const void*, size_t, cudaMemcpyKind, cudaStream_t = 0);
template <int = 0> cudaError_t cudaDeviceSynchronize();
template <int = 0> cudaError_t cudaStreamSynchronize(cudaStream_t);
template <int = 0> [[noreturn]] void abort();
template <int = 0> [[noreturn]] void exit(int);
template <class... Values> int fprintf(struct FILE*, const char*, Values...);
#define stdout ((struct FILE*)0)
#define stderr ((struct FILE*)0)
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1

namespace std {
using ::abort;
using ::exit;
using ::fprintf;
}  // namespace std
