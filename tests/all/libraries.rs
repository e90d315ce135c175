//! The code that is judged must be the user's own, whatever else the process has loaded.

use ulpsweep::report::{Report, Status};

use crate::support::{FLUSHING, Scratch, repository};

fn differing(report: &Report) -> Vec<u64> {
    assert!(report.sweeps.iter().all(|sweep| sweep.status().is_judged()));
    report.sweeps.iter().map(|sweep| sweep.findings.tally.counts.differing).collect()
}

#[test]
fn a_function_with_a_name_from_the_c_library_is_not_replaced() {
    let scratch = Scratch::new();
    let own = "__attribute__((noinline)) float cbrtf(float x) { return x; }";
    let wrapper = "unsigned short f(unsigned short a) {
        union { unsigned u; float f; } x = { (unsigned)a << 16 }; x.f = cbrtf(x.f); return x.u + 0x8000 >> 16; }";
    scratch.library("m.so", &format!("{own}\n{wrapper}"), &["-fno-builtin"]);
    scratch.sweep("--op cbrt --format bf16 --range 1..100 --lib m.so:f", 1);
    scratch.write("own.h", format!("extern \"C\" {}", own.replace(") {", ") noexcept {")));
    scratch.sweep("--op cbrt --format bf16 --range 1..100 --cpp 'cbrtf(a)' --include own.h --flag=-fno-builtin", 1);
}

#[test]
fn builds_that_link_to_libraries_of_one_name_each_get_their_own() {
    let scratch = Scratch::new();
    // More than a process has namespaces for. Build k is wrong on k inputs.
    for k in 0..20 {
        let inner = format!("unsigned short inner(unsigned short a) {{ return a < {k} ? a : a ^ 0x8000; }}");
        scratch.library(&format!("{k}/libinner.so"), &inner, &["-Wl,-soname,libinner.so"]);
        let outer = "unsigned short inner(unsigned short); unsigned short f(unsigned short a) { return inner(a); }";
        scratch.library(&format!("{k}/m{k}.so"), outer, &[&format!("-L{k}"), "-linner", "-Wl,-rpath,$ORIGIN"]);
    }
    let subjects: Vec<String> = (0..20).map(|k| format!("lib:{k}/m{k}.so:f")).collect();
    let neg = format!("--op neg --format f16 --on {}", subjects.join(","));
    assert!(differing(&scratch.sweep(&neg, 1)).into_iter().eq(0..20));
    let against = scratch.sweep(&format!("{neg} --against lib:5/m5.so:f"), 1);
    assert!(differing(&against).into_iter().eq((0..20u64).map(|k| k.abs_diff(5))));
}

#[test]
fn each_function_of_a_library_runs_in_the_mode_that_it_set() {
    let scratch = Scratch::new();
    let source = "unsigned short f(unsigned short a) { return flushes() ? a ^ 0x8000 : a; }
        unsigned short g(unsigned short a) { return f(a); }";
    scratch.library("m.so", &format!("{FLUSHING}{source}"), &[]);
    let report = scratch.sweep("--op neg --format f16 --on lib:m.so:f,lib:m.so:g", 0);
    assert!(report.sweeps.len() == 2 && report.sweeps.iter().all(|sweep| sweep.status() == Status::Pass));
}

#[test]
fn expressions_that_link_to_libraries_of_one_name_each_get_their_own() {
    let scratch = Scratch::new();
    let links = |k| [format!("-L{k}"), "-linner".into(), format!("-Wl,-rpath,{}", scratch.path(k).display())];
    for k in ["0", "3"] {
        let inner = format!("unsigned short inner(unsigned short a) {{ return a < {k} ? a : a ^ 0x8000; }}");
        scratch.library(&format!("{k}/libinner.so"), &inner, &["-Wl,-soname,libinner.so"]);
    }
    let declared = "unsigned short inner(unsigned short);";
    let outer = format!("{declared} unsigned short f(unsigned short a) {{ return inner(a); }}");
    scratch.library("m.so", &outer, &links("3").each_ref().map(String::as_str));
    scratch.write("inner.h", format!("extern \"C\" {declared}"));
    let cpp = "inner(*(const unsigned short *)&a)";

    let entry = format!("[[sweep]]\nop = 'neg'\ninclude = 'inner.h'\ncpp = '{cpp}'\n");
    scratch.write("s.toml", format!("{entry}flag_sets = {:?}", [links("0"), links("3")]));
    assert_eq!(differing(&scratch.sweep("--suite s.toml", 1)), [0, 0, 3, 3]);
    let flags = links("0").map(|flag| format!("'--flag={flag}'")).join(" ");
    for sides in [format!("--lib m.so:f --against 'cpp:{cpp}'"), format!("--cpp '{cpp}' --against lib:m.so:f")] {
        let report = scratch.sweep(&format!("--op neg --format f16 --include inner.h {flags} {sides}"), 1);
        assert_eq!(differing(&report), [3]);
    }
}

#[test]
fn both_of_two_libraries_can_use_the_c_library() {
    let scratch = Scratch::new();
    for name in ["old", "new"] {
        let source = format!(
            "#include <ctype.h>\n#include <stdio.h>\nunsigned short f(unsigned short a) {{
                if (a == 7) printf(\"{name} says %g\", 1.5); return isalpha(a & 31) ? 0 : a ^ 0x8000; }}"
        );
        scratch.library(&format!("{name}.so"), &source, &[]);
    }
    let ran = scratch.run("run --op neg --format f16 --lib new.so:f --against lib:old.so:f");
    ran.exits(0).complains("new says 1.5").complains("old says 1.5");
}

#[test]
fn two_libraries_keep_their_thread_keys_apart() {
    let scratch = Scratch::new();
    let process = std::fs::read_to_string(repository("tests/cases/subjects/process.c")).unwrap();
    // It needs more keys than one of a thread's blocks holds, and is wrong if any of them holds another's value.
    let many_keys = "static pthread_key_t keys[100];
        __attribute__((constructor)) static void make(void) { for (int i = 0; i < 100; i++) pthread_key_create(keys + i, 0); }
        uint16_t many_keys(uint16_t a) {
            for (int i = 0; i < 100; i++) {
                void *held = pthread_getspecific(keys[i]);
                if (held && held != keys + i || pthread_setspecific(keys[i], keys + i)) return a;
            }
            return a ^ 0x8000;
        }";
    scratch.library("old.so", &process, &["-pthread"]);
    scratch.library("new.so", &process, &["-pthread", "-O1"]);
    scratch.library("wrong.so", &process.replace("= 0x8000", "= 0x4000"), &["-pthread"]);
    for name in ["many.so", "more.so"] {
        scratch.library(name, &format!("{process}{many_keys}"), &["-pthread"]);
    }
    let against = |subject: &str, reference: &str, code| {
        differing(&scratch.sweep(&format!("--op neg --format f16 --lib {subject} --against lib:{reference}"), code))
    };
    assert_eq!(against("new.so:thread_state", "old.so:thread_state", 0), [0]);
    assert_eq!(against("many.so:many_keys", "more.so:many_keys", 0), [0]);
    assert_ne!(against("wrong.so:thread_state", "old.so:thread_state", 1), [0]);
}
