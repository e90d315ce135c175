//! Results that were recorded from real libraries, and inputs on which they have gone wrong.

use ulpsweep::float::Format;
use ulpsweep::reference::Function;

use crate::support::{Scratch, hex, repository, tsv};

#[test]
fn recorded_tables_give_the_counts_that_mpfr_gives() {
    let rows = tsv("tests/cases/tables.tsv");
    assert_eq!(rows.len(), 6);
    let header = &rows[0];
    for row in &rows[1..] {
        let [file, op, format, differing, failing, ..] = &row[..] else { panic!("{row:?}") };
        let scratch = Scratch::new();
        std::fs::copy(repository("tests/cases").join(file), scratch.path("t.npy")).unwrap();
        let ran = scratch.run(&format!("run --json --op {op} --format {format} --table t.npy --out r"));
        let summary = &ran.exits((failing != "0").into()).json()["sweeps"][0];
        for (column, count) in header.iter().zip(row).skip(3).take(8) {
            assert_eq!(summary[column].to_string(), *count, "{column} of {file}");
        }
        assert_eq!(scratch.report("r").sweeps[0].findings.tally.rows.len().to_string(), *differing);
    }
}

/// C++ helpers for the faulty subjects. They work on integers, so that a sweep of 2^32 inputs is quick.
const HELPERS: &str = "
    template <class T, class U> T as(U u) { T t; memcpy(&t, &u, sizeof t); return t; }
    inline uint32_t rounded(uint32_t bits, int drop) { return (bits + (1 << drop - 1) - 1 + (bits >> drop & 1)) >> drop; }
    inline uint8_t e4m3(uint32_t bits) {
        const float size = fabsf(as<float>(bits));
        const uint8_t code = size < 0x1p-6f ? as<uint32_t>(size + 0x1p14f) : rounded(bits & 0x7fffffff, 20) - (120 << 3);
        return bits >> 31 << 7 | (size <= 464 ? code : 0x7f);
    }
    inline uint8_t e2m1(float x, bool ties_go_away) {
        const float ties[] = {0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5};
        int code = 0;
        for (float tie : ties) code += fabsf(x) > tie || fabsf(x) == tie && (ties_go_away || code % 2);
        return x != x ? 7 : std::signbit(x) << 3 | code;
    }";

/// A subject that has the kind of fault that a row of `known-faults.tsv` records.
struct FaultySubject {
    fault: &'static str,
    /// The subject, in C++.
    expression: &'static str,
    /// These only cut a slow sweep short, or ask for 0 ULP where the fault is inside the default tolerance.
    options: &'static str,
}

/// They are in the order of the file's rows.
const SUBJECTS: [FaultySubject; 18] = [
    FaultySubject {
        fault: "rounded to f32 first, then to f16",
        expression: "fmaf(a, b, c)",
        options: "--ulp 0 --range a=0x520b,b=0x00e0..0x00ef",
    },
    FaultySubject {
        fault: "the low bits of the f64 were dropped",
        expression: "as<uint16_t>(__half(as<double>(as<uint64_t>(a) >> 32 << 32)))",
        options: "",
    },
    FaultySubject { fault: "went through f16", expression: "e4m3(rounded(as<uint32_t>(a), 13) << 13)", options: "" },
    FaultySubject {
        fault: "infinity was clamped",
        expression: "std::isinf(float(a)) ? copysignf(57344, a) : float(a)",
        options: "",
    },
    FaultySubject {
        fault: "a NaN with only low payload bits became infinity",
        expression: "uint16_t(rounded(as<uint32_t>(a), 16))",
        options: "",
    },
    FaultySubject {
        fault: "the NaN pattern was read as a number",
        expression: "std::isnan(float(a)) ? (as<int8_t>(a) < 0 ? -480.0f : 480.0f) : float(a)",
        options: "",
    },
    FaultySubject {
        fault: "the product was truncated",
        expression: "uint16_t(as<uint32_t>(float(a) * float(b)) >> 16)",
        options: "--ulp 0 --range 1..2",
    },
    FaultySubject {
        fault: "a comparison with NaN was true",
        expression: "!(float(a) > float(b))",
        options: "--range a=0x7e00",
    },
    FaultySubject { fault: "computed as zero minus x", expression: "0.0f - float(a)", options: "" },
    FaultySubject {
        fault: "the sign of a NaN was ignored",
        expression: "float(b) < 0 || as<uint16_t>(b) == 0x8000 ? -fabsf(a) : fabsf(a)",
        options: "--range a=1",
    },
    FaultySubject { fault: "the NaN was dropped", expression: "fminf(a, b)", options: "--range a=0x7e00" },
    FaultySubject {
        fault: "a subnormal input was read as zero",
        expression: "logf(fabsf(a) < 0x1p-126f ? 0 : float(a))",
        options: "",
    },
    FaultySubject {
        fault: "the f32 result lands on an f16 tie",
        expression: "float(exp(double(float(a))))",
        options: "--ulp 0",
    },
    FaultySubject { fault: "exp overflowed on the way", expression: "log1pf(__half(expf(a)))", options: "" },
    FaultySubject {
        fault: "a fast division lost the tail",
        expression: "1 + expf(-float(a)) > 0x1p126f ? float(a) * 0 : float(a) / (1 + expf(-float(a)))",
        options: "",
    },
    FaultySubject {
        fault: "the negative tail is lost to cancellation",
        expression: "1 - 1 / (1 + expf(a))",
        options: "--range -32..-16",
    },
    FaultySubject { fault: "ties go away from zero", expression: "e2m1(a, true)", options: "" },
    FaultySubject {
        fault: "code 0 is read as zero, not as 2^-127",
        expression: "as<uint8_t>(a) == 0xff ? NAN : as<float>(as<uint8_t>(a) << 23)",
        options: "",
    },
];

#[test]
fn a_subject_with_each_known_fault_is_caught_at_that_input() {
    catch_each_known_fault(Reach::NearTheFault);
}

#[test]
#[ignore = "is slow"]
fn a_subject_with_each_known_fault_is_caught_by_a_whole_sweep_and_by_eval() {
    catch_each_known_fault(Reach::Whole);
}

#[test]
fn the_sound_twins_of_the_faulty_fp4_and_e8m0_conversions_pass() {
    let scratch = Scratch::new();
    scratch.write("as.h", HELPERS);
    let scale = "as<uint8_t>(a) == 0xff ? NAN : ldexpf(1, as<uint8_t>(a) - 127)";
    for (formats, expression) in [("bf16 --to e2m1", "e2m1(a, false)"), ("e8m0 --to f32", scale)] {
        scratch.sweep(&format!("--op convert --format {formats} --include as.h --cpp '{expression}'"), 0);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Only the input's neighbours are swept, so the report keeps its row.
    NearTheFault,
    /// A whole sweep may drop the input's row, so `eval` is asked for its results.
    Whole,
}

fn catch_each_known_fault(reach: Reach) {
    let rows = tsv("tests/cases/known-faults.tsv");
    let scratch = Scratch::new();
    scratch.write("as.h", HELPERS);
    assert_eq!(rows.len(), 1 + SUBJECTS.len());
    for (row, FaultySubject { fault: name, expression, options }) in rows[1..].iter().zip(SUBJECTS) {
        let [op, format, to, operands, right, wrong, fault] = &row[..] else { panic!("{row:?}") };
        assert_eq!(fault, name);
        let function = Function::named(op, format).unwrap();
        let target = Format::named(to).ok();
        let right = if right == "nan" { target.unwrap_or(function.to).nan() } else { hex(right) };
        let to = target.map_or(String::new(), |to| format!("--to {}", to.name));
        let arguments = format!("--op {op} --format {format} {to} --cpp '{expression}' --include as.h {options}");
        let operand_bits: Vec<u64> = operands.split(',').map(hex).collect();
        let input = function.numbering().input(&operand_bits);
        if reach == Reach::NearTheFault {
            let rule = arguments.split("--range").next().unwrap();
            let report = scratch.sweep(&format!("{rule} --range {}", neighbours(&operand_bits)), 1);
            let found = report.sweeps[0].findings.tally.rows.iter().find(|row| row.input == input).expect(fault);
            assert!(found.verdict.fails(), "{fault}");
            assert_eq!([found.want, found.got], [right, hex(wrong)], "{fault}");
        } else {
            let tiles = scratch.sweep(&arguments, 1).sweeps.remove(0).findings.tally.tiles;
            assert!(tiles.iter().any(|tile| tile.failing > 0 && (tile.first_input..=tile.last_input).contains(&input)));
            let found =
                scratch.run(&format!("eval --json {arguments} 0x{}", operands.replace(',', " 0x"))).exits(1).json();
            assert_eq!((&found["want_bits"], &found["got_bits"]), (&right.into(), &hex(wrong).into()), "{fault}");
        }
    }
}

/// A range in which each operand takes the 16 aligned bit patterns around its own.
fn neighbours(operands: &[u64]) -> String {
    let spans =
        ["a", "b", "c"].iter().zip(operands).map(|(name, bits)| format!("{name}={:#x}..{:#x}", bits & !15, bits | 15));
    spans.collect::<Vec<_>>().join(",")
}
