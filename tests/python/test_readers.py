"""Reports open in the tools that people analyse them with, and the example notebook runs."""

import re
import shutil
from pathlib import Path

import duckdb
import fastparquet
import nbclient
import nbformat
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, run, write

CLASSES = ["within", "nan", "inf", "sign", "flush", "ulp"]
INTEGERS = {
    "run": ["schema_version"],
    "summary": ["inputs", "differing", "failing", "max_steps", "tolerance", "worst_a_bits", "worst_b_bits", *CLASSES],
    "mismatches": ["a_bits", "b_bits", "c_bits", "got_bits", "want_bits", "steps"],
    "tiles": ["first_input", "last_input", "differing", "failing", "digest"],
}


@pytest.mark.parametrize("table", INTEGERS)
def test_a_glob_over_reports_with_and_without_mismatches_has_the_documented_types(table):
    write("f.py", "def neg(x): return 0 - x")
    run("--op neg --format f16 --on cpu --out reports/a-clean", 0)
    run("--op neg --format f16 --python f.py:neg --layouts whole --out reports/b-failing", 1)
    pattern, columns = f"reports/*/{table}.parquet", INTEGERS[table]
    files = [f"reports/{name}/{table}.parquet" for name in ("a-clean", "b-failing")]

    schema = pq.read_schema(files[0])
    assert schema == pq.read_schema(files[1])
    assert all(schema.field(name).type == pa.int64() and not schema.field(name).nullable for name in columns)
    in_pandas, in_polars = pd.concat(map(pd.read_parquet, files)), pl.read_parquet(pattern)
    in_duckdb = duckdb.sql(f"select {', '.join(columns)} from '{pattern}'")
    assert set(map(str, in_pandas[columns].dtypes)) == {"int64"}
    assert set(in_polars[columns].dtypes) == {pl.Int64}
    assert set(map(str, in_duckdb.types)) == {"BIGINT"}

    rows = in_polars[columns].rows()
    assert rows == list(in_pandas[columns].itertuples(index=False, name=None)) == in_duckdb.fetchall()
    assert len(rows) == in_polars["run_id"].n_unique() == (2 if table in ("run", "summary") else 1)
    if table == "mismatches":
        assert rows[0][:5] == (0, -1, -1, 0, 0x8000)


def test_the_notebook_triages_draws_and_follows_a_sweep(scratch):
    # Copies, so that other runs in reports/ do not count.
    for name in ("example", "example-fast-math"):
        shutil.copytree(ROOT / "reports" / name, name)
    notebook = nbformat.read(ROOT / "reports/triage.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "strip the outputs before a commit"
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": scratch}}).execute()
    shown = {cell.id: output.data for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output}
    assert "numeric/sin/bf16/" in shown["load"]["text/plain"] and "<iframe" in shown["load"]["text/html"]
    assert re.search(r"sin +bf16", shown["failing"]["text/plain"])
    assert "image/png" in shown["plot"] and "image/png" in shown["exponent"]
    assert "image/png" in shown["large-plot"] and "within" in shown["large-counts"]["text/plain"]
    assert "REGRESSION" in shown["diff"]["text/plain"]
    assert re.search(r"example +.*(pass|within).*\nexample-fast-math +.*fail", shown["history"]["text/plain"])


def test_every_reader_reads_every_file_alike():
    write("f.py", "def mul(a, b): return (a * b * 1.001).astype(a.dtype)")
    folder = run("--op mul --format f16 --python f.py:mul --layouts whole --range a=-1e-6..1e-6", 1).folder
    run("--op neg,exp,sin --on cpu --out clean", 0)
    for file in [*folder.glob("*.parquet"), *Path("clean").glob("*.parquet")]:
        expected = pq.read_table(file)
        frames = [
            fastparquet.ParquetFile(file).to_pandas(),
            pl.read_parquet(file),
            duckdb.read_parquet(str(file)).df(),
        ]
        for field in expected.schema:
            if not field.nullable and field.name != "time":
                assert all(frame[field.name].to_list() == expected[field.name].to_pylist() for frame in frames), field
