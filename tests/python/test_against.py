"""One Python subject against another: the format of their results, and which is nearer to the exact value."""

import re
import subprocess
import sys

import pytest
from conftest import ROOT, command, replay_command, run, write

SUBJECTS = """
    import ml_dtypes
    import numpy as np

    def cast(x):
        return np.clip(np.tanh(x.astype("f8")), -448, 448).astype(ml_dtypes.float8_e4m3fn)

    same_cast = lambda x: cast(x)
    wrong_cast = lambda x: cast(np.where(x == 0.5, x + x, x))
    wide = lambda x: np.tanh(x.astype("f8")).astype("f4")
    right = lambda x: np.negative(x)
    wrong = lambda x: np.where(x == 2, x, np.where(x == 3, np.nan, -x))
    other = lambda x: np.where(x == 2, x + x, np.where(x == 4, x, -x))
"""


@pytest.fixture(autouse=True)
def subjects(scratch):
    write("mine.py", SUBJECTS)


def pair(subject, reference):
    return f"--format f16 --layouts whole --python mine.py:{subject} --against python:mine.py:{reference}"


@pytest.mark.parametrize("op", ["--op tanh", "--op mine --arity 1"])
def test_to_gives_the_format_of_both_results(op):
    assert run(f"{op} --to e4m3 {pair('same_cast', 'cast')}", 0).only["result_format"] == "e4m3"
    assert run(f"{op} --to f32 {pair('wide', 'wide')}", 0).only["result_format"] == "f32"
    failed = run(f"{op} --to e4m3 --saturate {pair('wrong_cast', 'cast')}", 1)
    assert [row["a"] for row in failed.rows] == [0.5]
    replay_command(failed.only, "0.5", 1)
    replay_command(failed.only, "0.25", 0)
    assert ("the reference at 1," in command(f"show {failed.folder}", 1).stdout) == (op == "--op tanh")


def test_a_built_in_subject_has_no_other_format_of_results():
    ran = command("run --op tanh --format f16 --to e4m3 --python mine.py:cast --against cpu", 2)
    assert "--to with --against needs your own subjects" in ran.stderr


@pytest.mark.parametrize(
    ("subject", "reference", "nearer"),
    [
        ("right", "wrong", "the subject at 2, of the 2 "),
        ("wrong", "right", "the reference at 2, of the 2 "),
        ("wrong", "other", "the subject at 2, the reference at 1, of the 3 "),
    ],
)
def test_the_output_says_which_side_is_nearer(subject, reference, nearer):
    for arguments in f"run --op neg {pair(subject, reference)} --out report", "show report":
        assert f"nearer to the exact value: {nearer}" in command(arguments, 1).stdout


def test_the_recipe_for_torch_compile_blames_the_eager_function():
    pytest.importorskip("torch")
    recipe = (ROOT / "docs/recipes.md").read_text().partition("## Compare `torch.compile`")[2]
    write("recipe.py", re.search(r"```python\n(.*?)```", recipe, re.DOTALL)[1])
    printed = subprocess.run([sys.executable, "recipe.py"], capture_output=True, text=True, check=True).stdout
    assert re.search(r"nearer to the exact value: the subject at ([\d,]+), of the \1 ", printed)
