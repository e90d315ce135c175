//! CUDA files as people ship them, under `--cuda` and `--cuda-launch`.

mod gpu;

use std::path::PathBuf;

use ulpsweep::backend::Launch;
use ulpsweep::reference::{Function, Parameters};
use ulpsweep::subject::{Options, Subject};

use crate::support::{Scratch, backend, cuda_build, cuda_options, repository};

const LAUNCH_GELU: &str = "launch_gelu(out, a, n, stream)";

fn case(name: &str) -> PathBuf {
    repository(&format!("tests/cases/subjects/{name}"))
}

fn including(file: PathBuf) -> Options {
    let mut options = cuda_options("sm_90", Launch::Host);
    options.compiler.includes.push(file);
    options
}

fn compile_expression(text: &str, format: &str, options: &Options) -> ulpsweep::Result<()> {
    let subject: Subject = format!("cuda:{text}").parse()?;
    let build = subject.kind.build(subject.opening(Function::named("gelu", format)?, options, backend()))?;
    backend().cuda.compile(&cuda_build(build.unwrap())).map(drop)
}

/// The hash of the code that the subject opens with, for bf16 GELU.
fn open(subject: &str, options: &Options) -> Result<String, String> {
    let subject: Subject = subject.parse().unwrap();
    let opened = subject.kind.open(subject.opening(Function::named("gelu", "bf16").unwrap(), options, backend()));
    opened.map(|source| source.code_hash()).map_err(|error| error.to_string())
}

#[test]
#[ignore = "needs NVRTC"]
fn the_standard_headers_compile_with_every_toolkit() {
    let compiles = |text, format, options| compile_expression(text, format, options).unwrap_or_else(|e| panic!("{e}"));
    let [shipped, standard] = ["shipped.cu", "standard.cu"].map(|name| including(case(name)));
    let bare = cuda_options("sm_90", Launch::Host);
    compiles("gelu(a)", "bf16", &shipped);
    compiles("everything(a)", "f16", &standard);
    compiles("std::exp(float(a) * M_LN2) + int64_t(1)", "f16", &bare);
    let with_cap = Options { parameters: Parameters::in_variant("cap=30,eps=1e-6"), ..bare.clone() };
    compiles("cap * std::tanh(std::fmin(float(a), cap) / cap)", "f16", &with_cap);

    let scratch = Scratch::new();
    scratch.write("host.cu", "#include <vector>\nvoid launch() { std::vector<int> sizes(3); }");
    let error = open("cuda:a", &including(scratch.path("host.cu"))).unwrap_err();
    assert!(error.contains("host.cu(2): error") && error.contains("use --cuda-launch"), "{error}");
    assert!(!open("cuda:nope", &bare).unwrap_err().contains("--cuda-launch"));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_launcher_is_built_or_nvcc_is_asked_for_with_every_toolkit() {
    let toolkit = backend().cuda.toolkit().unwrap();
    let subject = format!("cuda-launch:{LAUNCH_GELU}");
    let mut options = including(case("shipped.cu"));
    if toolkit.release().major == 12 && !toolkit.root.join("bin").exists() {
        assert!(open(&subject, &options).unwrap_err().contains("--cuda-launch needs nvcc"));
        return;
    }
    // Shards and `--resume` need the same code to have the same hash.
    options.compiler.flags.push("-lineinfo".into());
    let [first, second] = [(); 2].map(|()| open(&subject, &options).unwrap());
    assert_eq!(first, second);
    let with_length = Options { parameters: Parameters::in_variant("half=0.5"), ..options.clone() };
    open("cuda-launch:launch_gelu(out, a, n * half, stream)", &with_length).unwrap();

    let scratch = Scratch::new();
    scratch.write("a folder/extra.h", "static_assert(TERMS == 3 && __CUDA_ARCH_LIST__ == 800);");
    options.compiler.includes.push("extra.h".into());
    options.compiler.include_dirs.push(scratch.path("a folder"));
    options.compiler.macros.push("TERMS=(1 + 2)".into());
    options.gpu.arch = Some("sm_80".into());
    let error = open("cuda-launch:\nlaunch_silu(out, a, n, stream)", &options).unwrap_err();
    assert!(error.contains("statement(2): error") && error.contains("1 error detected"), "{error}");
    options.compiler.macros.push("NAME=$HOME".into());
    assert!(open(&subject, &options).unwrap_err().contains("nvcc would misread the '$'"));
}

#[test]
fn what_a_launcher_cannot_take_is_refused() {
    let scratch = Scratch::new();
    scratch.run("run --op neg --cuda-launch 'f()' --launch graph").exits(2).complains("--launch needs a subject");
    scratch.run("run --cuda-launch 'f()'").exits(2).complains("say which one op");
    scratch.run("run --module atomics --cuda-launch 'f()'").exits(2).complains("which takes --atomic");
    let options = Options { layouts: Some("strided".into()), ..Options::default() };
    assert!(open("cuda-launch:f()", &options).unwrap_err().contains("told no stride"));
}
