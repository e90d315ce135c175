//! The tensor cores, and the judge of a product, on a real GPU.

use ulpsweep::report::{JudgedOn, Report};

use crate::support::Scratch;

/// `FAULT` may change `sum`, or return.
const KERNEL: &str = r#"
    template <class T, class R> __global__ void matmul(const T* a, const T* b, R* out, int64_t m, int64_t n, int64_t k) {
        const int64_t at = blockIdx.x * 256ll + threadIdx.x;
        if (at >= m * n) return;
        float sum = 0;
        for (int64_t t = 0; t < k; t++) sum += float(a[at / n * k + t]) * float(b[t * n + at % n]);
        const unsigned noise = __float_as_uint(sum) * 2654435761u >> 8;
        FAULT;
        out[at] = sum;
    }"#;

fn launched(fault: &str, options: &str, code: i32) -> Report {
    let scratch = Scratch::new();
    scratch.write("matmul.cu", KERNEL.replace("FAULT", fault));
    let statement = "matmul<<<(m * n + 255) / 256, 256, 0, stream>>>(a, b, out, m, n, k)";
    scratch.sweep(&format!("--op matmul --include matmul.cu --cuda-launch '{statement}' {options}"), code)
}

#[test]
#[ignore = "needs a GPU"]
fn the_tensor_cores_pass_and_those_of_hopper_keep_their_published_bits() {
    let report = Scratch::new().sweep("--op matmul --on cuda,cuda-mma", 0);
    let said = |format: &str, subject: &str| {
        let mut sweeps = report.sweeps.iter();
        sweeps
            .find(|own| own.label.format == format && own.label.subject == subject)
            .unwrap()
            .findings
            .accumulation
            .clone()
    };
    if report.run.environment.gpu_arch == "sm_90" {
        for format in ["f16", "bf16"] {
            assert!(said(format, "cuda").contains("adds 16 products at a time with 25 fraction bits, and truncates"));
        }
        assert!(said("e4m3", "cuda").contains("adds with 13 fraction bits, and truncates"));
        assert!(!said("e4m3", "cuda-mma").contains("13 fraction bits"));
        Scratch::new().sweep("--op matmul --on cuda --format e4m3 --compute-type f32", 1);
    }
    assert!(said("f32", "cuda").contains("which is TF32"));
}

#[test]
#[ignore = "needs a GPU"]
fn both_judges_find_the_same_in_a_launchers_product() {
    let noisy = "if (!(noise & 3)) sum = __uint_as_float(__float_as_uint(sum) ^ noise << noise % 9); if (noise % 999 == 1) return";
    for options in [
        "--format f16 --range a=0x0..0x0fff",
        "--format bf16 --range a=0x7800..0x87ff --ftz --waive nan:a=0x7800..0x7900",
        "--format f32 --range a=0x3f800000..0x3f8007ff --max-ulp 3 --compute-type 20",
        "--format bf16 --to f32 --multiple-of 24 --range a=0x3000..0x3fff",
    ] {
        let [on_cpu, on_gpu] = ["cpu", "gpu"]
            .map(|judge| launched(noisy, &format!("{options} --lengths 24 --judge {judge}"), 1).sweeps.remove(0));
        assert!(
            on_gpu.findings.judged_on == JudgedOn::Gpu && on_cpu.findings.tally == on_gpu.findings.tally,
            "{options}"
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn one_wrong_pair_among_all_and_an_overrun_are_found() {
    let options = "--format f16 --lengths 8";
    assert_eq!(launched("", options, 0).sweeps[0].findings.judged_on, JudgedOn::Gpu);
    let one_pair = "for (int t = 0; t < k; t++) if (a[at / n * k + t] == T(1234.0f) && b[t * n + at % n] == T(0.0625f)) sum += 0.25f";
    assert!((1..=3).contains(&launched(one_pair, options, 1).sweeps[0].findings.tally.counts.failing));
    let counts = launched("if (at == (1 << 24) - 1) out[at + 1] = 0", options, 1).sweeps[0].findings.tally.counts;
    assert_eq!([counts.overrun, counts.failing], [512; 2]);
}
