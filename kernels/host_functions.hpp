// The part of CUDA's fp8 interface that a `--cpp` expression has without CUDA. It follows the types of host_types.hpp.

enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

inline uint8_t __nv_cvt_double_to_fp8(double value, __nv_saturation_t saturate, __nv_fp8_interpretation_t format) {
    return format == __NV_E4M3 ? __nv_fp8_e4m3(value, saturate).bits : __nv_fp8_e5m2(value, saturate).bits;
}
