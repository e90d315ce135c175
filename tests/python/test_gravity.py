"""The closing table and the page lead with the failure that matters most."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, command, write

ENTRY = '[[sweep]]\nop = {}\npython = "{}"\nlayouts = "1021"\n'.format
# Each is `neg` with one fault. They are listed from the gravest to the mildest.
WRONG_NEGATIONS = {
    "ordinary": "np.where(x == 2, -2.5, -x)",
    "ordinary_but_nearer": "np.where(x == 2, -2.25, -x)",
    "large": "np.where(x == 1024, np.nan, -x)",
    "infinite": "np.where(np.isinf(x), np.nan, -x)",
    "underflow": "np.where(x == 2**-20, -0.0, -x)",
    "zero": "np.where(x == 0, 0.0, -x)",
}


def page_data(folder):
    command(f"show {folder} --html page.html", 1)
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', Path("page.html").read_text(), re.DOTALL)[1])


def test_sweeps_are_listed_by_gravity():
    definitions = [f"{name} = lambda x: {wrong}" for name, wrong in WRONG_NEGATIONS.items()]
    write("mine.py", "\n".join(["import numpy as np", *definitions]))
    entries = (ENTRY(["neg"], f"mine.py:{name}") + 'format = "f16"\n' for name in reversed(WRONG_NEGATIONS))
    write("suite.toml", "".join(entries))
    for printed in command("run --suite suite.toml --out report", 1).stdout, command("show report", 1).stdout:
        assert re.findall(r"^fail .*mine.py:(\w+)", printed, re.MULTILINE) == list(WRONG_NEGATIONS)

    page = page_data("report")
    lines = [dict(zip(page["columns"][1:], sweep["cells"], strict=True)) for sweep in page["sweeps"]]
    shown = [(line["class"], line["abs error"]) for line in lines]
    assert shown == [("ulp", 0.5), ("ulp", 0.25), ("nan", None), ("nan", None), ("flush", 9.537e-7), ("sign", 0)]


def test_a_sweep_leads_with_its_ordinary_input():
    wrong = "np.where(x == 2, -2.25, np.where(x == 1024, -1.0, np.where(x == 4096, np.nan, -x)))"
    write("mine.py", f"import numpy as np\nf = lambda x: {wrong}")
    printed = command("run --op neg --format f16 --python mine.py:f --layouts whole --out report", 1).stdout
    assert re.findall(r"(?:worst|most steps): a = (\w+)", printed) == ["0x4000", "0x6400", "0x6c00"]
    (sweep,) = page_data("report")["sweeps"]
    assert sweep["replay"].endswith(" 0x4000") and sweep["tables"][0]["rows"][0][0].startswith("a = 0x4000")


@pytest.mark.parametrize("fault", ["gelu_by_tanh", "softplus_overflows"])
def test_the_page_of_pytorchs_activations_opens_on_a_planted_fault(fault):
    pytest.importorskip("torch")
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    ops = ["gelu", "silu", "sigmoid", "tanh", "mish", "softplus", "elu", "selu", "relu", "hardswish"]
    planted = ENTRY([fault.partition("_")[0]], f"{ROOT}/tests/cases/subjects/activations.py:{fault}")
    write("suite.toml", ENTRY(ops, "torch.nn.functional:{op}") + planted + 'format = "bf16"')
    command("run --suite suite.toml --out report", 1)
    assert sum(sweep["badge"]["text"] == "fail" for sweep in page_data("report")["sweeps"]) > 5

    browser = ["chromium", "--headless", "--disable-gpu", "--disable-background-networking", "--user-data-dir=profile"]
    browser += ["--disable-component-update"] + ["--no-sandbox"] * (os.geteuid() == 0)
    page = Path("page.html").absolute().as_uri()
    drawn = subprocess.run([*browser, "--dump-dom", page], capture_output=True, text=True, check=True).stdout
    is_open, name = re.search(r'<button aria-expanded="(\w+)">([^<]*)', drawn).groups()
    assert is_open == "true" and fault in name
