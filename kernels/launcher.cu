// The end of a `--cuda-launch` build. src/subject/cuda/launch/launcher.rs puts the user's files and statement before it.
#include <exception>
#include <string>

// Gives nothing, or why the statement failed. The text lasts until the thread's next call.
extern "C" __attribute__((visibility("default"))) const char* ulpsweep_launch(void* const* ulpsweep_arrays,
                                                                              int64_t ulpsweep_length,
                                                                              cudaStream_t ulpsweep_stream) {
    thread_local std::string ulpsweep_cause;
    try {
        ulpsweep_statement(ulpsweep_arrays, ulpsweep_length, ulpsweep_stream);
        const cudaError_t ulpsweep_status = cudaGetLastError();
        if (ulpsweep_status == cudaSuccess) return nullptr;
        ulpsweep_cause = std::string(cudaGetErrorName(ulpsweep_status)) + " (" + cudaGetErrorString(ulpsweep_status) + ")";
    } catch (const std::exception& ulpsweep_error) {
        ulpsweep_cause = std::string("it threw an exception: ") + ulpsweep_error.what();
    } catch (...) {
        ulpsweep_cause = "it threw an exception";
    }
    return ulpsweep_cause.c_str();
}
