"""Typed numbers, labels and declared missing values keep their meaning in every format."""

import datetime
import gzip
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from knnparity import InputError, read_table
from support.table_files import (
    SAVERS,
    assert_reads_as,
    convert_to_rows,
    make_clinic_table,
    save_xlsx,
)

CLINIC = make_clinic_table()
CLASSES = ["case", "control", "control"] * 4


def make_frame(**columns):
    return pd.DataFrame(
        {name: pd.Series(cells * (12 // len(cells))) for name, cells in columns.items()}
    ).assign(y=CLASSES)


@pytest.fixture(params=["xlsx", "frame"])
def read_cells(request, tmp_path):
    """Return a function that reads Python objects as a column of a workbook or data frame."""

    def read_column(cells, **options):
        source = make_frame(x=np.array(cells, object).tolist(), z=[1, 5, 2, 4])
        if request.param == "xlsx":
            source = save_xlsx(tmp_path / "book.xlsx", data=convert_to_rows(source))
        return read_table(source, "y", **options).features["x"][: len(cells)]

    return read_column


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ([1.125, 2.375, "2,5", 3], {}, [1.125, 2.375, 2.5, 3]),
        ([1.125, 233, "NA", 2.375], {}, [1.125, 233, np.nan, 2.375]),
        ([1.125, 2.5, "1.250", 3], {"decimal": ","}, [1.125, 2.5, 1250, 3]),
        ([1e-7, -9.5, "-", "7"], {"missing": -9.5}, [1e-7, np.nan, np.nan, 7]),
        ([datetime.timedelta(hours=h) for h in (6, 36, 48, 12)], {}, [0.25, 1.5, 2, 0.5]),
    ],
)
def test_typed_numbers_are_not_parsed_again(read_cells, cells, options, expected):
    np.testing.assert_array_equal(read_cells(cells, **options), expected)


def test_typed_numbers_are_no_evidence_of_the_decimal_mark(read_cells):
    with pytest.raises(InputError, match=r"'1,250'.*--decimal"):
        read_cells([1.5, 2.25, "1,250", 3])


def test_parquet_decimals_are_numbers(tmp_path):
    make_frame(x=[Decimal("1.125"), Decimal("233.000")]).to_parquet(path := tmp_path / "t.parquet")
    assert read_table(path, "y").features["x"][:2].tolist() == [1.125, 233]


@pytest.mark.parametrize("extension", ["parquet", "dta"])
def test_missing_option_matches_float32(tmp_path, extension):
    table = make_frame(x=[1.5, 99.9, 120, 70]).astype({"x": np.float32})
    SAVERS[extension](table, path := tmp_path / f"table.{extension}")
    for source in (path, table, table.astype({"x": float})):
        values = read_table(source, "y", missing=99.9).features["x"][:4]
        np.testing.assert_array_equal(values, [1.5, np.nan, 120, 70])


def test_long_numeric_ids_keep_their_digits():
    ids = [123456789012345 + i for i in range(12)]
    for dtype in (float, object):
        table = make_frame(patient_id=ids, x=[1.5, 2]).astype({"patient_id": dtype})
        assert read_table(table, "y").ids.tolist() == list(map(str, ids))


def test_formula_without_cached_value_raises(tmp_path):
    rows = [[None, *row] for row in convert_to_rows(CLINIC.assign(ratio="=C2/D2"))]
    path = save_xlsx(tmp_path / "book.xlsx", notes=[["=1+1"]], data=[*rows, [None, "=SUM(C:C)"]])
    with pytest.raises(InputError, match=r"row 2, column 'ratio'.* G2 "):
        read_table(path, "diagnosis")
    assert_reads_as(read_table(path, "diagnosis", drop="ratio"), CLINIC)


def test_only_filled_cells_count_toward_the_limit(tmp_path):
    workbook = openpyxl.load_workbook(SAVERS["xlsx"](CLINIC, path := tmp_path / "book.xlsx"))
    workbook.active["DP1048576"].number_format = "0.00"
    workbook.save(path)
    assert_reads_as(read_table(path, "diagnosis"), CLINIC)
    workbook.active["DP1048576"] = 1
    workbook.save(path)
    with pytest.raises(InputError, match="100,000,000 cells"):
        read_table(path, "diagnosis")


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_values_labeled_as_missing(tmp_path, write):
    table = pd.DataFrame({"score": [-5, 2, -1, 3, 6], "sex": [1, 1, 2, 7, 2], "y": [1, 2, 1, 2, 9]})
    labels = {
        "score": {-5: "Missing", -1: "Refused"},
        "sex": {1: "male", 2: "female", 7: "other"},
        "y": {1: "control", 2: "case", 9: "Don't know"},
    }
    write(table, path := tmp_path / "survey", variable_value_labels=labels)
    dataset = read_table(path, "y")
    np.testing.assert_array_equal(dataset.features["score"], [np.nan, 2, np.nan, 3])
    assert dataset.classes == ["control", "case"]
    assert any("-5 (Missing) and -1 (Refused) in 'score'" in note for note in dataset.notes)
    dataset = read_table(path, "y", not_missing="-1", missing="sex=7")
    np.testing.assert_array_equal(dataset.features["score"], [np.nan, 2, -1, 3])
    assert dataset.features["sex"].isna().tolist() == [False, False, False, True]


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport(tmp_path, version):
    table = CLINIC[["size", "diagnosis"]].rename(columns={"diagnosis": "y"})
    pyreadstat.write_xport(table, path := tmp_path / "table.xpt", file_format_version=version)
    assert_reads_as(read_table(path, "y"), table, "y", ())


def test_arff(tmp_path):
    header = (
        "% A comment.\n" * 50
        + "@RELATION clinic\n@attribute patient_id string\n@ATTRIBUTE\t'size'\tINTEGER\n"
        + "@attribute platelets numeric\n@attribute site {Zürich, 'São Paulo', 'Lyon, FR'}\n"
        + "@attribute diagnosis{M,B}\n@attribute seen date 'yyyy-MM-dd'\n@data\n"
    )
    body = CLINIC.assign(seen=pd.date_range("2024-01-01", periods=40)).to_csv(
        index=False, header=False, na_rep="?", quotechar="'", lineterminator="\r\n"
    )
    text = header + body.replace("São Paulo", "'São Paulo'")
    (path := tmp_path / "clinic.arff.gz").write_bytes(gzip.compress(text.encode()))
    assert_reads_as(dataset := read_table(path, "diagnosis"), CLINIC)
    assert (dataset.classes, dataset.set_aside["seen"]) == (["M", "B"], "date")


@pytest.mark.parametrize(
    ("format_name", "write"),
    [
        ("pickle", CLINIC.to_pickle),
        ("Feather", CLINIC.to_feather),
        ("JSON", CLINIC.to_json),
        ("HTML", CLINIC.to_html),
        ("NumPy", lambda path: np.save(path, np.eye(2))),
        ("PDF", lambda path: path.write_bytes(b"%PDF-1.4\n\xe2\xe3\0\0")),
        ("Word", lambda path: zipfile.ZipFile(path, "w").writestr("word/document.xml", "")),
    ],
)
def test_unsupported_format_is_named(tmp_path, format_name, write):
    write(path := tmp_path / "table.npy")
    with pytest.raises(InputError, match=format_name):
        read_table(path, "diagnosis")


@pytest.mark.slow
def test_polars_and_arrow_frames():
    polars = pytest.importorskip("polars")
    table = pa.table(CLINIC)
    for source in (table, polars.from_arrow(table), polars.from_arrow(table).lazy()):
        assert_reads_as(read_table(source, "diagnosis"), CLINIC)


def test_unnamed_text_index_is_an_id():
    table = CLINIC.set_index("patient_id").rename_axis(None)
    assert read_table(table, "diagnosis").ids.tolist() == table.index.tolist()
    table.index = [f"{i // 2 + 1}{'.1' * (i % 2)}" for i in range(40)]  # R's resampled rows.
    assert_reads_as(read_table(table, "diagnosis"), CLINIC)


def test_long_arrow_ids_stay_distinct_beside_a_null():
    ids = [None, *(2**60 + index // 3 for index in range(1, 30))]
    table = pa.table({"patient_id": ids, "size": np.sin(np.arange(30)), "outcome": ["a", "b"] * 15})
    assert read_table(table, "outcome").ids[1:].nunique() == 10


def test_a_model_file_given_as_a_table_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "heart.knn", "w") as archive:
        archive.writestr("model.json", "{}")
    with pytest.raises(InputError, match=r"predict heart\.knn"):
        read_table(tmp_path / "heart.knn", "outcome")
