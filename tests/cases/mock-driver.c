// A libcuda that names a GPU and loads code, but runs none. Build it with -DVERSION=12040 -DARCH=75, or with -DSTUB.
// With -DHOST_MEMORY, it also hands out the host's memory as the GPU's, for a launcher that is all host code.
#include <stdlib.h>
#include <string.h>

#ifdef STUB
enum { STUB_LIBRARY = 34 };
int cuInit(int flags) { return STUB_LIBRARY; }
int cuDriverGetVersion(int *version) { return STUB_LIBRARY; }
#else
enum { CAPABILITY_MAJOR = 75, NO_BINARY_FOR_GPU = 209, ELF_FLAGS = 48 };
int cuInit(int flags) { return 0; }
int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int size, int device) { return strcpy(name, "Mock GPU"), 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    return *value = attribute == CAPABILITY_MAJOR ? ARCH / 10 : attribute == CAPABILITY_MAJOR + 1 ? ARCH % 10 : 1, 0;
}
int cuDevicePrimaryCtxRetain(void **context, int device) { return 0; }
int cuCtxSetCurrent(void *context) { return 0; }
int cuModuleGetFunction(void **function, void *module, const char *name) { return 0; }
int cuModuleUnload(void *module) { return 0; }

#ifdef HOST_MEMORY
int cuMemAlloc_v2(void **memory, size_t size) { return posix_memalign(memory, 256, size); }
int cuMemHostAlloc(void **memory, size_t size, int flags) { return cuMemAlloc_v2(memory, size); }
int cuMemFree_v2(void *memory) { return free(memory), 0; }
int cuMemFreeHost(void *memory) { return free(memory), 0; }
int cuMemcpyAsync(void *to, void *from, size_t size, void *stream) { return memcpy(to, from, size), 0; }
int cuStreamCreate(void **stream, int flags) { return 0; }
int cuStreamSynchronize(void *stream) { return 0; }
int cuStreamDestroy_v2(void *stream) { return 0; }
int cuCtxSynchronize(void) { return 0; }
#endif

// A cubin has its architecture in one of the two low bytes of its flags, by its age.
int cuModuleLoadData(void **module, const unsigned char *image) {
    const int fits = image[0] != 0x7f || image[ELF_FLAGS] == ARCH || image[ELF_FLAGS + 1] == ARCH;
    return fits ? 0 : NO_BINARY_FOR_GPU;
}
#endif
