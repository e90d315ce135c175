//! `--table`, on files as NumPy and other programs save them.

use std::os::unix::fs::FileExt;

use ulpsweep::report::Status;
use ulpsweep::sweep::Class;

use crate::support::{Scratch, exact_table};

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn every_two_byte_layout_reads_the_same() {
    let mut table = exact_table("exp", "f16");
    table[0x1f79] += 2;
    let little: Vec<u8> = table.iter().flat_map(|bits| bits.to_le_bytes()).collect();
    let big: Vec<u8> = table.iter().flat_map(|bits| bits.to_be_bytes()).collect();
    let files = [
        npy("<f2", "False", "(65536,)", &little),
        npy(">u2", "False", "(65536,)", &big),
        npy("<i2", "False", "(256, 256)", &little),
        npy("|V2", "False", "(16, 16, 256)", &little),
        npy("<V2", "False", "(65536,)", &little),
        npy(">f2", "True", "(1, 65536)", &big),
        little,
    ];
    for file in files {
        let scratch = Scratch::new();
        scratch.write("my résults", file);
        let report = scratch.sweep("--op exp --format f16 --table 'my résults'", 1);
        let rows = &report.sweeps[0].findings.tally.rows;
        assert_eq!(
            rows.iter().map(|row| (row.input, row.got, row.want)).collect::<Vec<_>>(),
            [(0x1f79, 0x3c09, 0x3c07)]
        );
    }
}

#[test]
fn a_predicates_table_may_be_boolean() {
    let scratch = Scratch::new();
    let mut table: Vec<u8> = exact_table("isnan", "bf16").iter().map(|&bit| bit as u8).collect();
    table[0x7f80] = 1;
    scratch.write("t.npy", npy("|b1", "False", "(65536,)", &table));
    let report = scratch.sweep("--op isnan --format bf16 --table t.npy --ulp 5", 1);
    assert_eq!(report.sweeps[0].findings.tally.counts.value, 1);
}

#[test]
fn a_wrong_table_is_refused_with_its_cause_and_leaves_no_report() {
    let zeros = [0; 1 << 18];
    let files = [
        (npy("<f4", "False", "(65536,)", &zeros), "elements are '<f4'"),
        (npy("<u2", "False", "(1000,)", &zeros[..2000]), "shape is [1000]"),
        (npy("<u2", "False", "(65536,)", &zeros[..2000]), "holds 2000 bytes"),
        (npy("<u2", "True", "(256, 256)", &zeros[..1 << 17]), "Fortran order"),
        (npy("<u2", "False", "(4294967296, 4294967296, 2)", &[]), "t.npy"),
        (b"\x93NUMPY\x01".to_vec(), "not a readable .npy"),
        (Vec::new(), "not a readable .npy"),
    ];
    let scratch = Scratch::new();
    for (file, cause) in files {
        scratch.write("t.npy", file);
        scratch.run("run --op exp --format f16 --table t.npy --out r").exits(2).complains("t.npy").complains(cause);
        assert!(!scratch.path("r").exists());
    }
    scratch.write("raw", &zeros[..1 << 17]);
    scratch.run("run --op add --format f16 --table raw").exits(2).complains("need 8589934592");
    scratch.run("run --op exp --format f16 --table absent").exits(2).complains("absent: No such file");
    scratch.run("run --op exp --table raw").exits(2).complains("which one format");
}

#[test]
fn a_table_can_be_the_reference_and_nan_bits_can_count() {
    let scratch = Scratch::new();
    let mut table = exact_table("log", "f16");
    scratch.write_table("old.bin", &table);
    table[0xbc00] = 0xffff;
    scratch.write_table("new.bin", &table);
    let arguments = "--op log --format f16 --table new.bin --against table:old.bin";
    assert_eq!(scratch.sweep(arguments, 0).sweeps[0].status(), Status::Pass);
    let report = scratch.sweep(&format!("{arguments} --nan bits"), 1);
    let row = report.sweeps[0].findings.tally.worst().unwrap();
    assert_eq!((row.input, row.got, row.want, row.verdict.class), (0xbc00, 0xffff, 0x7e00, Class::Nan));
}

#[test]
#[ignore = "is slow"]
fn an_8_gib_table_is_read_to_its_last_element() {
    let scratch = Scratch::new();
    let file = std::fs::File::create(scratch.path("sparse")).unwrap();
    file.write_all_at(&[0xff; 1 << 17], (8 << 30) - (1 << 17)).unwrap();
    file.write_all_at(&[0; 2], (8 << 30) - 2).unwrap();
    let report = scratch.sweep("--op mul --format f16 --table sparse --range a=0xffff", 1);
    let rows = &report.sweeps[0].findings.tally.rows;
    assert_eq!(rows.iter().map(|row| row.input).collect::<Vec<_>>(), [0xffff_ffff]);
}

#[test]
fn a_float_dtype_must_be_that_of_the_format() {
    let scratch = Scratch::new();
    let e5m2: Vec<u8> = exact_table("exp", "e5m2").iter().map(|&bits| bits as u8).collect();
    scratch.write("e5m2.npy", npy("<f1", "False", "(256,)", &e5m2));
    scratch.sweep("--op exp --format e5m2 --table e5m2.npy --ulp 0", 0);
    scratch.run("run --op exp --format e4m3 --table e5m2.npy").exits(2).complains("dtype is float8_e5m2");
    scratch.write("f16.npy", npy("<f2", "False", "(65536,)", bytemuck::cast_slice(&exact_table("exp", "f16"))));
    scratch.run("run --op exp --format bf16 --table f16.npy").exits(2).complains("dtype is float16");
}

#[test]
fn another_kind_of_file_is_named_with_the_way_to_convert_it() {
    let scratch = Scratch::new();
    let files: [(&str, &[u8], &str); 5] = [
        ("t.npz", b"PK\x03\x04\0", "an .npz archive"),
        ("t.pt", b"PK\x03\x04\0", "a PyTorch file"),
        ("t.safetensors", b"\x02\0\0\0\0\0\0\0{}", "a safetensors file"),
        ("t.CSV", b"\xef\xbb\xbf1.0,2.0\r\n", "text"),
        ("results", b"3c00\n3c01\n", "text"),
    ];
    for (name, contents, kind) in files {
        scratch.write(name, contents);
        let refused = scratch.run(&format!("run --op exp --format f16 --table {name}")).exits(2);
        refused.complains(&format!("it is {kind},")).complains("numpy.save(");
    }
}
