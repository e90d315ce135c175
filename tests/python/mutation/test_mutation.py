"""The mutation test: no wrong subject that is derived from a sound one may pass.

Each row has two runs. The old one has sound and nearly sound subjects, and the new one has the mutants.
"""

import json
import re
import shlex
from pathlib import Path

import pytest
from conftest import command, run

from .faults import known_fault, mutants, slightly_inexact, step, too_great
from .kinds import Table
from .rows import ROWS, Row

PASSING = {"pass", "within", "waived"}

# Each of these excuses something, and none excuses a mutant.
OPTIONS = {
    "ulp": {"ulp": 2},
    "max_ulp": {"max_ulp": 1.5},
    "rtol": {"rtol": 1e-3},
    "zero": {"zero": "any"},
    "ftz": {"ftz": True},
    "waive": {"waive": ["nan:-inf", "flush"]},
}


def options_for(row):
    options = {**OPTIONS, "atol": {"atol": row.atol}}
    if row.keys.get("module") == "quantise":
        del options["ftz"]
    if step(row.result) == 0:
        options = {name: options[name] for name in ["zero", "ftz", "waive"]}
    elif row.has_steps:
        options["compute_type"] = {"compute_type": "f32"}
    if row.is_stochastic:
        # A distance moves the chances too, so a greater one is meant to excuse a small bias.
        options["rtol"] = {"rtol": 1e-5}
    if row.is_slow or row.is_stochastic:
        del options["max_ulp"]
        options = {"all": {key: value for keys in options.values() for key, value in keys.items()}}
    if "module" not in row.keys:
        # The preset's absolute tolerance is meant to excuse the results of a row that needs a smaller one.
        options["preset"] = {"preset": "ml"} | ({"atol": row.atol} if row.atol < Row.atol else {})
    return options


def keys_of(advice):
    """The keys of a suite that stand for these options of the command."""
    keys = {"waive": []}
    for option in re.split(r"(?:^| )--", advice)[1:]:
        name, *values = shlex.split(option.replace("=", " ", 1) if re.match(r"[\w-]+=", option) else option)
        value = values[0] if values else True
        if name == "waive":
            keys["waive"].append(value)
        else:
            keys[name.replace("-", "_")] = json.loads(value) if name in ("ulp", "max-ulp", "atol", "rtol") else value
    return keys


class Run:
    """A suite of one row's subjects, in a folder of its own."""

    def __init__(self, row, folder):
        self.row = row
        self.folder = Path(folder)
        self.expressions = {}
        self.options = {}

    def add(self, name, expression, options=None):
        self.expressions[f"s_{name}_"] = expression
        self.options[f"s_{name}_"] = options or {}

    def entry(self, subject, options):
        row = self.row
        limits = ",".join(f"{operand}={low!r}..{high!r}" for operand, (low, high) in row.spans.items())
        keys = {"format": row.format, **({"range": limits} if limits else {}), **row.keys, **subject, **options}
        if "max_ulp" in keys:
            keys.pop("ulp", None)
        return "[[sweep]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())

    def sweeps(self, code):
        """Runs the suite. Gives the rows of the summary by subject; some subjects have two."""
        self.folder.mkdir()
        subjects = self.row.kind.write(self.folder, self.row, self.expressions)
        entries = (self.entry(subjects[name], options) for name, options in self.options.items())
        (self.folder / "suite.toml").write_text("".join(entries))
        return by_subject(run(f"--suite {self.folder}/suite.toml --out {self.folder}/report", code).sweeps)


def by_subject(sweeps):
    found = {}
    for sweep in sweeps:
        found.setdefault(re.findall(r"(?:\b|value_)s_(\w+)_\b", sweep["sweep"])[-1], []).append(sweep)
    return found


def passes(sweeps):
    return all(sweep["status"] in PASSING for sweep in sweeps)


def fails(sweeps):
    return any(sweep["status"] == "fail" for sweep in sweeps)


@pytest.mark.parametrize("row", ROWS)
def test_every_mutant_fails(row):
    wrong = mutants(row)
    options = {"default": {}, **options_for(row)}
    nearly_sound = known_fault(row, row.sound) if row.gets_advice else row.sound
    # Under this tolerance a result that is too great still passes, and only a gate can object.
    loose = {"rtol": 0.5, "waive": ["nan"]} if 0 < step(row.result) < 0.01 else None
    if row.is_stochastic:
        # So great a distance would leave no frequencies to judge.
        loose = {"ulp": 64}

    old = Run(row, "old")
    for name, keys in options.items():
        old.add(f"sound_{name}", row.sound, keys)
    for name in wrong:
        old.add(f"gated_{name}", nearly_sound)
    if loose:
        old.add("gated_growth", nearly_sound, loose)
    # The subjects that must get advice, by name.
    advised = {"nans": nearly_sound} if row.gets_advice else {}
    if row.gets_tolerance:
        advised["inexact"] = slightly_inexact(row)
    for name, expression in advised.items():
        old.add(name, expression)
    before = old.sweeps(1 if advised else 0)
    assert [name for name in options if not passes(before[f"sound_{name}"])] == []

    new = Run(row, "new")
    for name, expression in wrong.items():
        # Any tolerance of a step excuses a wrong rounding.
        for option in ["default", "preset"] if name == "rounds_low" else options:
            new.add(f"{name}_under_{option}", expression, options[option])
        new.add(f"gated_{name}", known_fault(row, expression) if row.gets_advice else expression)
    must_fail = [name[2:-1] for name in new.options]
    if loose:
        new.add("gated_growth", known_fault(row, too_great(row)) if row.gets_advice else too_great(row), loose)
    for twin, subject in advised.items():
        # Of several results, the last has the faults.
        sweep = before[twin][-1]
        assert sweep["would_pass"], f"the nearly sound subject `{twin}` got no advice"
        advice = keys_of(sweep["would_pass"])
        new.add(twin, subject, advice)
        for name, expression in wrong.items():
            new.add(f"{name}_under_advice_for_{twin}", expression, advice)
            must_fail.append(f"{name}_under_advice_for_{twin}")
    after = new.sweeps(1)
    assert [name for name in must_fail if not fails(after[name])] == []
    assert [twin for twin in advised if not passes(after[twin])] == []

    gated = [name for name in after if name.startswith("gated_")]
    for gate in "changes", "failures":
        changed = by_subject(
            json.loads(command(f"diff old/report new/report --gate {gate} --json", 1).stdout)["sweeps"]
        )
        regressed = {
            name
            for name, sweeps in changed.items()
            if any(own["regression"] and own["old_sweep"] == own["sweep"] for own in sweeps)
        }
        assert [name for name in gated if name not in regressed] == [], gate


def test_no_subject_passes_where_any_result_would_match():
    row = Row("no derivative", Table(), "f16", {"op": "log", "grad": "a"}, "1 / a", {"a": (-8, -1)})
    suite = Run(row, "all")
    for name, expression in mutants(row).items():
        suite.add(name, expression)
    assert not any(passes(sweeps) for sweeps in suite.sweeps(3).values())
