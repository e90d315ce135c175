//! The HTML pages and JUnit.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use ulpsweep::diff::{Diff, Gate};
use ulpsweep::modules::Checks;
use ulpsweep::report::{Findings, Label, OutcomeCount, Report, Status, SweepResult};
use ulpsweep::view::{html, junit};

use crate::support::{Ran, Scratch, TRUNCATING_MUL, exact_table, repository};

/// A legal file name, with all that could end an attribute, an element, a comment or a template's field.
const MARKUP: &str =
    "<img src=x onerror=\"document.body.remove()\"><!--<script>]]>&amp;{data}'\u{1}\u{1b}\r\t\u{ffff}é";
const CLOSING: &str = "</script><h1>injected</h1></failure>";

fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"<script id="data" type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once('<').unwrap().0).unwrap()
}

/// The page that a command writes, which must end with exit code `code`.
#[track_caller]
fn page(scratch: &Scratch, command: &str, code: i32) -> Value {
    scratch.run(&format!("{command} --html page.html")).exits(code);
    data(&fs::read_to_string(scratch.path("page.html")).unwrap())
}

fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

fn fast_sin(scratch: &Scratch) -> Report {
    fs::copy(repository("tests/cases/cuda-fastmath-sin-bf16.npy"), scratch.path("sin.npy")).unwrap();
    scratch.sweep("--op sin --format bf16 --table sin.npy --out sin", 1)
}

/// A real failing sweep whose subject is named [`MARKUP`], then a failing scenario, an error, an inconclusive
/// and a skipped one, and a pass. It is written to `mixed`.
fn mixed(scratch: &Scratch) -> Report {
    let mut table = exact_table("exp", "f16");
    table[0x3c00] += 5;
    scratch.write_table(MARKUP, &table);
    let mut run = scratch.command("run --op exp --format f16 --out mixed --table");
    Ran::from(run.arg(MARKUP).output().unwrap()).exits(1);
    let mut report = scratch.report("mixed");
    let mut add = |op: &str, got, stop, inconclusive| {
        let label = Label { module: "hetero".into(), op: op.into(), planned: 1, tiles: 1, ..Label::default() }.named();
        let mut checks = Checks::new(&label);
        checks.equal(got, 7, || CLOSING.into());
        let outcomes = vec![OutcomeCount { outcome: "flag=1 data=0".into(), count: 1234, forbidden: true }];
        let findings = Findings { outcomes, inconclusive, ..checks.finish() };
        let position = report.sweeps.len() as u64;
        report.sweeps.push(SweepResult { label, position, stop, findings, ..report.sweeps[0].clone() });
    };
    add("right", 7, None, None);
    add("wrong", 8, None, None);
    add("skips", 7, Some((Status::Skipped, "no GPU".into())), None);
    add("proves-little", 7, None, Some("the control never fired".into()));
    add("crashes", 7, Some((Status::Error, format!("{CLOSING}\n\0"))), None);
    report.run.plan_sweeps = report.sweeps.len() as u64;
    report.write(&scratch.path("mixed")).unwrap();
    report
}

#[test]
fn what_reached_no_verdict_does_not_look_like_a_pass() {
    let scratch = Scratch::new();
    let mut report = mixed(&scratch);
    let shown = page(&scratch, "show mixed", 3);
    let line = |sweep: &Value| json!([sweep["badge"]["text"], sweep["badge"]["tone"], sweep["cells"][3]]);
    let want = json!([
        ["fail", "bad", 1],
        ["fail", "bad", 1],
        ["error", "bad", null],
        ["inconclusive", "unsure", null],
        ["skipped", "unsure", null],
        ["pass", "good", 0]
    ]);
    assert_eq!(items(&shown["sweeps"]).iter().map(line).collect::<Value>(), want);
    assert_eq!((&shown["tone"], &shown["sweeps"][4]["remark"]), (&json!("bad"), &json!("no GPU")));
    let scenario = &shown["sweeps"][1];
    assert_eq!(scenario["tables"][0]["rows"], json!([[CLOSING, "8", "7", "value"]]));
    assert_eq!(scenario["tables"][1]["rows"], json!([["flag=1 data=0", "1,234", "forbidden"]]));

    report.sweeps.retain(|sweep| sweep.status() >= Status::Skipped);
    assert_eq!(data(&html::report_page(&report).unwrap())["tone"], "unsure");
    assert_eq!(data(&html::diff_page(&Diff::new(&report, &report, Gate::Changes).unwrap()).unwrap())["tone"], "unsure");
    report.sweeps.truncate(1);
    assert_eq!(data(&html::report_page(&report).unwrap())["tone"], "good");
    assert!(!junit::report(&report).contains("<error"));
    report.run.complete = false;
    assert_eq!(data(&html::report_page(&report).unwrap())["tone"], "bad");
    assert!(junit::report(&report).contains(r#"<error message="INCOMPLETE"#));
}

#[test]
fn names_reach_the_page_only_as_data() {
    let scratch = Scratch::new();
    let report = mixed(&scratch);
    for page in [
        html::report_page(&report).unwrap(),
        html::diff_page(&Diff::new(&report, &report, Gate::Changes).unwrap()).unwrap(),
    ] {
        assert!(!page.contains("<img") && !page.contains("<!--") && page.matches("</script").count() == 2);
        let name = format!("numeric/exp/f16/table:{MARKUP}");
        assert!(items(&data(&page)["sweeps"]).iter().any(|sweep| sweep["cells"][0] == name));
    }
}

#[test]
fn waivers_are_listed_with_the_stale_ones_apart() {
    let scratch = Scratch::new();
    fast_sin(&scratch);
    let waiver = |class| format!("[[waiver]]\nop = 'sin'\nclass = '{class}'\nreason = 'known {class}'\n");
    let sweep = "[[sweep]]\nop = 'sin'\nformat = 'bf16'\ntable = 'sin.npy'\n";
    scratch.write("suite.toml", format!("{sweep}{}{}", waiver("sign"), waiver("nan")));
    scratch.sweep("--suite suite.toml --out waived", 1);
    let shown = page(&scratch, "show waived", 1);
    assert_eq!(shown["before"][1]["rows"], json!([["sin nan", "0", "", "known nan"]]));
    let greatest = scratch.report("waived").sweeps[0].findings.tally.worst_waived().unwrap().verdict.steps.to_string();
    assert_eq!(shown["after"][0]["rows"], json!([["sin sign", "13,366", greatest, "known sign"]]));
    assert!(items(&shown["sweeps"][0]["tables"][0]["rows"]).iter().any(|row| row[3] == "sign, waived"));
}

#[test]
fn a_crowded_page_stays_small_and_keeps_the_worst() {
    let scratch = Scratch::new();
    let mut report = fast_sin(&scratch);
    let dense = report.sweeps[0].clone();
    let mut sparse = dense.clone();
    sparse.findings.tally.rows = dense.findings.tally.rows.iter().step_by(200).cloned().collect();
    report.sweeps = [vec![dense.clone(); 20], vec![sparse; 980]].concat();
    let page = html::report_page(&report).unwrap();
    assert!(page.len() < 3_000_000, "{}", page.len());

    let shown = &data(&page)["sweeps"][0];
    let tally = &dense.findings.tally;
    let points = items(&shown["chart"]["points"]);
    let worst = format!("{:#06x}", tally.worst().unwrap().input);
    assert!(points.last().unwrap()[3].as_str().unwrap().starts_with(&worst));
    let highest = points.iter().filter_map(|point| point[1].as_f64()).fold(0.0, f64::max);
    assert_eq!(format!("{highest:.3e}"), format!("{:.3e}", tally.max_ulp()));
    let classes: Vec<&Value> = items(&shown["tables"][0]["rows"]).iter().map(|row| &row[3]).collect();
    assert_eq!(classes, ["sign", "ulp", "within"]);
    assert!(shown["replay"].as_str().unwrap().ends_with(&worst));
    scratch.run(shown["replay"].as_str().unwrap().strip_prefix("ulpsweep").unwrap()).exits(1);
}

#[test]
fn a_diff_shows_one_changed_input_among_many_that_differ() {
    let scratch = Scratch::new();
    let mut table: Vec<u16> = exact_table("exp", "f16");
    table[0x100..0x3000].iter_mut().for_each(|result| *result += 1);
    scratch.write_table("exp.bin", &table);
    scratch.sweep("--op exp --format f16 --table exp.bin --out old", 0);
    table[0xbc00] += 1;
    scratch.write_table("exp.bin", &table);
    scratch.sweep("--op exp --format f16 --table exp.bin --out new", 0);

    let sweep = &page(&scratch, "diff old new", 1)["sweeps"][0];
    assert_eq!(sweep["badge"], json!({"text": "new", "tone": "bad"}));
    let [was, is] = items(&sweep["chart"]["points"]) else { panic!("{sweep}") };
    // -1 has 0x43ff patterns to its left.
    assert_eq!(*was, json!([0x43ff / 64, 0.0, 0, "0xbc00 (-1.0)"]));
    assert!(is[1].as_f64().unwrap() > 0.5 && sweep["replay"].as_str().unwrap().ends_with(" 0xbc00"));
    assert_eq!(page(&scratch, "diff new old", 0)["sweeps"][0]["badge"], json!({"text": "fixed", "tone": "good"}));
    assert_eq!(page(&scratch, "diff old old", 0)["sweeps"][0]["badge"]["text"], "unchanged");
}

#[test]
fn heat_maps_put_a_planted_fault_in_its_cell() {
    let scratch = Scratch::new();
    // The planted product is 1.5078125 * -3, which truncation has already moved by a step.
    for (out, flags, code) in [("old", &[][..], 0), ("new", &["-DPLANT=0x3fc1c040"], 1)] {
        scratch.library("mul.so", TRUNCATING_MUL, flags);
        scratch.sweep(
            &format!("--op mul --format bf16 --lib ./mul.so:mul:batch --range a=1..1.9,b=-1e9..1e9 --out {out}"),
            code,
        );
    }
    let cells_of = |page: &Value, tone: &str| -> Vec<(usize, usize)> {
        let chart = &page["sweeps"][0]["chart"];
        let has_tone = |letter: u8| letter > b'a' && chart["series"][usize::from(letter - b'b')][1] == tone;
        let cells = chart["cells"].as_str().unwrap().bytes().enumerate();
        cells.filter(|&(_, letter)| has_tone(letter)).map(|(i, _)| (i % 128, i / 128)).collect()
    };
    let planted = (64 + 0x3fc1 / 512, 63 - 0x4040 / 512);
    let shown = page(&scratch, "show new", 1);
    assert_eq!(cells_of(&shown, "bad"), [planted]);
    let differing = cells_of(&shown, "mild");
    assert!(differing.len() > 50 && differing.iter().all(|cell| cell.0 == planted.0));

    let changes = page(&scratch, "diff old new", 1);
    assert_eq!(cells_of(&changes, "bad"), [planted]);
    assert_eq!(cells_of(&changes, "unsure").iter().filter(|cell| cell.0 == planted.0).count(), 127);
}

#[test]
#[ignore = "needs xmllint"]
fn junit_is_well_formed_and_keeps_names_as_text() {
    let scratch = Scratch::new();
    mixed(&scratch);
    scratch.run("show mixed --junit junit.xml").exits(3);
    let query = |path: &str| {
        let output = Command::new("xmllint").args(["--xpath", path]).arg(scratch.path("junit.xml")).output();
        Ran::from(output.unwrap()).exits(0).stdout.trim_end().to_owned()
    };
    for (total, element, count) in [
        ("tests", "testcase", "6"),
        ("failures", "failure", "2"),
        ("errors", "error", "1"),
        ("skipped", "skipped", "2"),
    ] {
        assert_eq!(
            [query(&format!("string(//testsuite/@{total})")), query(&format!("count(//{element})"))],
            [count; 2]
        );
    }
    let mut validate = Command::new("xmllint");
    validate.args(["--noout", "--schema", "tests/cases/xunit.xsd"]).arg(scratch.path("junit.xml"));
    Ran::from(validate.output().unwrap()).exits(0);
    let spelled = MARKUP.replace("\u{1}\u{1b}\r\t", r"\u{1}\u{1b}\u{d}\u{9}").replace('\u{ffff}', r"\u{ffff}");
    assert_eq!(query("string(//testcase/@name)"), format!("numeric/exp/f16/table:{spelled}"));
    assert_eq!(query("string(//error/@message)"), format!("error: {CLOSING}\n\\u{{0}}"));
    assert!(query("string(//failure)").ends_with(" 0x3c00"));
}

/// Runs after the page's own script, uses it as a reader would, and leaves what it saw in place of the page.
const READER: &str = r#"<script type="module">
    const all = (selector) => [...document.querySelectorAll(selector)];
    const names = () => all("tbody:not([hidden]) > .line button").map((button) => button.textContent);
    const click = (selector, text) => all(selector).find((node) => node.textContent.endsWith(text)).click();
    const type = (text) => { all("input")[0].value = text; all("input")[0].dispatchEvent(new Event("input")); };
    all("[aria-expanded=false]").forEach((button) => button.click());
    const seen = { first: names(), made: all("h1, img, svg").map((node) => node.localName) };
    seen.text = all("main")[0].textContent;
    click("th button", "sweep"); seen.sorted = names();
    type("RO hetero/wr"); seen.typed = names(); type("");
    click("nav button", "error"); seen.chosen = names();
    document.body.textContent = "SEEN" + new TextEncoder().encode(JSON.stringify(seen)) + "SEEN";
</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn a_browser_sorts_filters_and_shows_markup_as_text() {
    let scratch = Scratch::new();
    let new = mixed(&scratch);
    let mut old = new.clone();
    old.sweeps[..3].iter_mut().for_each(|sweep| sweep.findings = Findings::default());
    for page in
        [html::report_page(&new).unwrap(), html::diff_page(&Diff::new(&old, &new, Gate::Changes).unwrap()).unwrap()]
    {
        scratch.write("page.html", page.replace("</body>", READER));
        let mut browser = Command::new("chromium");
        browser.args(["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]);
        // SAFETY: geteuid has no preconditions.
        browser.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        browser.arg(format!("--user-data-dir={}", scratch.path("profile").display()));
        let ran = Ran::from(browser.arg("--dump-dom").arg(scratch.path("page.html")).output().unwrap()).exits(0);
        let bytes = ran.stdout.split("SEEN").nth(1).unwrap().split(',').map(|byte| byte.parse().expect(&ran.stderr));
        let seen: Value = serde_json::from_slice(&bytes.collect::<Vec<u8>>()).unwrap();

        let mut names: Vec<&str> = new.sweeps.iter().map(|sweep| &*sweep.label.sweep).collect();
        names.sort_unstable();
        assert!(seen["sorted"] == json!(names) && seen["first"] != json!(names), "{seen}");
        assert_eq!([&seen["typed"], &seen["chosen"]], [&json!(["hetero/wrong"]), &json!(["hetero/crashes"])]);
        assert_eq!(seen["made"], json!(["h1", "svg"]));
        assert!(seen["text"].as_str().unwrap().contains(CLOSING));
    }
}
