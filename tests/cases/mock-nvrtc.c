// An NVRTC that refuses the option --nonsense, and any header that holds the text in $MOCK_BROKEN.
// Build it with -DMAJOR=12 -DMINOR=6 -DARCHS=70,90.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMPILATION_ERROR = 6, OUTPUT_BYTES = 64 };
static const int archs[] = {ARCHS};

int nvrtcVersion(int *major, int *minor) { return *major = MAJOR, *minor = MINOR, 0; }
int nvrtcGetNumSupportedArchs(int *count) { return *count = sizeof archs / sizeof *archs, 0; }
int nvrtcGetSupportedArchs(int *list) { return memcpy(list, archs, sizeof archs), 0; }

// A program is one flag: whether it is broken.
int nvrtcCreateProgram(int **program, char *source, char *name, int count, char **headers, char **names) {
    const char *broken = getenv("MOCK_BROKEN");
    *program = calloc(1, sizeof(int));
    for (int i = 0; broken && i < count; i++) **program |= strstr(headers[i], broken) != NULL;
    return 0;
}
int nvrtcCompileProgram(int *program, int count, char **options) {
    for (int i = 0; i < count; i++) *program |= strcmp(options[i], "--nonsense") == 0;
    return *program ? COMPILATION_ERROR : 0;
}
int nvrtcDestroyProgram(int **program) { return free(*program), 0; }

#define OUTPUT(name, ...)                                                                \
    int nvrtcGet##name##Size(int *program, size_t *size) { return *size = OUTPUT_BYTES, 0; } \
    int nvrtcGet##name(int *program, char *text) { return snprintf(text, OUTPUT_BYTES, __VA_ARGS__), 0; }
OUTPUT(ProgramLog, "a mock error")
OUTPUT(CUBIN, "mock code")
OUTPUT(PTX, "release, V%d.%d.0\n", MAJOR, MINOR)
