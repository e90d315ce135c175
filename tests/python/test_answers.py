"""What a notebook, a pull request and a nightly job get from a run."""

import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pytest
from conftest import PROGRAM, ROOT, command, run, write

import ulpsweep


def test_each_option_of_the_rule_is_a_keyword():
    def sloppy(x):
        return np.where(np.isinf(x), np.nan, (0 - x) * np.float16(1.002)).astype(x.dtype)

    options = {"rtol": 0.004, "zero": "any", "waive": ["nan:inf", "nan:-inf", "inf"]}
    assert ulpsweep.verify(sloppy, "neg", "f16", layouts="whole", **options)
    for left_out in ("rtol", "waive"):
        assert not ulpsweep.verify(sloppy, "neg", "f16", layouts="whole", **{**options, left_out: None})
    assert ulpsweep.verify(np.sqrt, "sqrt", "f16", max_ulp=0.51, range="finite")


def test_a_large_sweep_is_drawn_from_its_exact_counts():
    report = ulpsweep.verify(lambda a, b: a * b * np.float16(1.01), "mul", "f16", range="a=1..1.03", layouts="whole")
    (sweep,) = report.summary.to_pylist()
    assert sweep["truncated"] and sweep["above"] > sweep["below"] == 0 and sweep["max_rel"] >= 0.01
    of_b = report.histogram.filter((pc.field("operand") == "b") & pc.field("binade").is_valid())
    (axes,) = (axes for axes in report.plot().axes if axes.get_xlabel().startswith("exponent of b"))
    assert sum(line.get_ydata().sum() for line in axes.lines) == pc.sum(of_b["count"]).as_py() > 1_000_000


def test_a_report_of_version_1_is_drawn_and_says_that_it_has_no_histogram():
    report = ulpsweep.load(ROOT / "tests/stored/v1/report")
    assert report.plot().axes
    with pytest.raises(ulpsweep.UsageError, match="version 1"):
        _ = report.histogram


@pytest.mark.parametrize("text", ["``` <img src=x> ````", "`[a](b)` | @you #1 **b** www.example.com", "a\n```\n# b"])
def test_a_subjects_text_stays_text_in_markdown(text):
    from markdown_it import MarkdownIt

    expression = shlex.quote(f"a /* {text} */")
    old = run("--op neg --format f16 --on cpu --range 1..2", 0).folder
    new = run(f"--op neg --format f16 --cpp {expression} --range 1..2", 1).folder
    for page in (ulpsweep.load(new).markdown(), ulpsweep.diff(old, new).markdown()):
        blocks = MarkdownIt().enable("table").parse(page)
        inline = [child for block in blocks for child in block.children or []]
        kinds = {token.type.split("_")[0] for token in blocks + inline}
        assert kinds == {"heading", "paragraph", "inline", "text", "strong", "code", "fence"}
        outside_code = "".join(token.content for token in inline if token.type == "text")
        assert re.fullmatch(r"[\w\s:;,.]*", outside_code), outside_code
        assert any(text.replace("\n", " ") in token.content for token in inline if token.type == "code_inline")


def test_two_nights_and_a_regression():
    def night(code):
        command("nightly nights --python f.py:neg --op neg --format f16", code)

    write("f.py", "def neg(x): return -x")
    night(0)
    night(0)
    write("f.py", "def neg(x): return 0 - x")
    night(1)
    assert "the latest: regression" in Path("nights/index.html").read_text()


@pytest.mark.parametrize("body, code", [("-x", 0), ("0 - x", 1)])
def test_the_manuals_job_gates_a_pull_request(scratch, monkeypatch, body, code):
    steps = textwrap.dedent(re.search(r"- run: \|\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)[1])
    monkeypatch.setenv("PATH", f"{Path(PROGRAM).parent}:{Path(sys.executable).parent}:/usr/bin:/bin")
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(scratch / "summary.md"))
    write("project/f.py", "def neg(x): return -x")
    write("project/ulpsweep.toml", '[[sweep]]\nop = "neg"\nformat = "f16"\npython = "f.py:neg"')
    commit = "git -c user.name=ci -c user.email=ci@localhost commit -qm base"
    setup = f"git init -q; git add .; {commit}; git update-ref refs/remotes/origin/main HEAD"
    subprocess.run(["bash", "-ec", setup], cwd="project", check=True)
    write("project/f.py", f"def neg(x): return {body}")
    assert subprocess.run(["bash", "-ec", steps], cwd="project", check=False).returncode == code
    assert ("NO REGRESSION" in Path("summary.md").read_text()) == (code == 0)


@pytest.mark.gpu
def test_the_options_for_pytorchs_cpu_silu_pass_and_are_tight():
    sweep = "--op silu --format bf16 --python torch.nn.functional:silu"
    words = shlex.split(run(sweep, 1).only["would_pass"])
    print(words)
    run(f"{sweep} {shlex.join(words)}", 0)
    for place in range(0, len(words), 2):
        name, value = words[place : place + 2]
        tighter = [name, str(float(value) * 0.99)] if name == "--atol" else []
        tighter += [name, str(int(value) - 1)] if name == "--ulp" else []
        run(f"{sweep} {shlex.join(words[:place] + tighter + words[place + 2 :])}", 1)
