"""A table reads identically in every file format and dialect."""

import csv
import datetime
import gzip
import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st

from knnparity import InputError, read_table
from knnparity.io import limits
from support.table_files import (
    SAVERS,
    assert_reads_as,
    convert_to_rows,
    make_clinic_table,
    save_xlsx,
)

CLINIC = make_clinic_table()
TEXT = CLINIC.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)
WORDS = ["mild", "très fort", "a, b", "x;y", 'the "odd" one', "None", "5 µm+"]


@st.composite
def draw_table(draw):
    row_count = draw(st.integers(8, 30))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    table = {"label": rng.permutation(np.resize(["case", "control"], row_count))}
    kinds = draw(st.lists(st.sampled_from("ifew"), max_size=5))
    for i, kind in enumerate(["f", *kinds]):
        if kind == "w":
            column = rng.permutation(np.resize(rng.choice(WORDS, 3, replace=False), row_count))
        elif kind == "i":
            # Multiples of 10 are never missing-value codes.
            values = 10 * rng.choice(200, 5, replace=False) - 500
            column = rng.permutation(np.resize(values, row_count))
        else:
            column = rng.normal(size=row_count) * 10.0 ** (
                rng.integers(-9, 9) if kind == "e" else 2
            )
            column = np.array([float(f"{value:.12g}") for value in column])
            column[rng.integers(row_count, size=draw(st.integers(0, 2)))] = np.nan
        table[f"{kind}{i}"] = column
    return pd.DataFrame(table)[draw(st.permutations(list(table)))]


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.mark.slow
@settings(max_examples=120)
@given(
    table=draw_table(),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", " .", ",,"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    missing=st.sampled_from(["NA", "?", "#N/A", "n/a", "."]),
    preamble=st.sampled_from(["", "# saved today, by hand\n", "Biopsies of 2024\n\n"]),
    header=st.booleans(),
)
def test_any_dialect_reads_the_same(
    output_directory, table, marks, quoting, newline, encoding, missing, preamble, header
):
    if not header:
        table, preamble = table.rename(columns=lambda n: f"V{list(table).index(n) + 1}"), ""
    target = next(name for name in table if "case" in set(table[name]))
    text = preamble + table.to_csv(
        index=False, header=header, sep=marks[0], decimal=marks[1], quoting=quoting, na_rep=missing
    )
    (output_directory / "table.txt").write_bytes(text.replace("\n", newline).encode(encoding))
    assert_reads_as(read_table(output_directory / "table.txt", target), table, target, ())


@pytest.mark.slow
@settings(max_examples=40)
@given(table=draw_table(), extension=st.sampled_from(list(SAVERS)))
def test_any_format_reads_the_same(output_directory, table, extension):
    SAVERS[extension](table, path := output_directory / f"table.{extension}")
    assert_reads_as(read_table(path, "label"), table, "label", ())


@pytest.mark.slow
@settings(max_examples=150)
@given(st.lists(st.sampled_from([*',;\t "\n\r#.-\0é', "y", "1", "2.5", "B", "M", "NA", "\n1,B"])))
def test_arbitrary_text_is_parsed_or_raises_input_error(output_directory, tokens):
    for prefix in ("", "x,y\n1,B\n2,M\n3,B\n"):
        (output_directory / "odd.csv").write_bytes((prefix + "".join(tokens)).encode())
        try:
            dataset = read_table(output_directory / "odd.csv", "y")
        except InputError:
            continue
        assert len(dataset.classes) > 1
        assert len(dataset.features.columns)


@pytest.mark.parametrize("extension", SAVERS)
@pytest.mark.slow
def test_format_is_detected_from_content(tmp_path, extension):
    SAVERS[extension](CLINIC, path := tmp_path / f"clinic.{extension}")
    assert_reads_as(read_table(path.rename(tmp_path / "clinic.XLS"), "diagnosis"), CLINIC)


@pytest.mark.parametrize("extension", sorted(SAVERS.keys() - {"csv", "tsv"}))
def test_truncated_file_raises(tmp_path, extension):
    SAVERS[extension](CLINIC, path := tmp_path / f"clinic.{extension}")
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=re.escape(path.name)):
        read_table(path, "diagnosis")


IRREGULAR_FILES = {
    "comments": "# exported, today\n# by; hand\n" + TEXT + "# the end\n",
    "title": "Biopsies,,,,\n,,,,\n" + TEXT,
    "details": "Exported:,2024-01-31\nBy:,the lab\n\n" + TEXT,
    "sep line": "sep=,\n" + TEXT,
    "empty rows": TEXT.replace("\nP007", "\n\n,,,,\n   \nP007") + ",,,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in TEXT.splitlines()),
    "header ends in a comma": f"{HEADER},\n{BODY}",
    "rows end in a comma": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "spaces": re.sub(r",(?! FR)", " , ", TEXT),
    "units": f"{HEADER}\n,mm,per µl,,\n{BODY}",
    "groups of columns": f",Measured,,Other,\n{TEXT}",
    "comments with a cell per column": "#Id,Size,Count,Site,Diagnosis\n"
    + "#STRING,NUMBER,NUMBER,STRING,STRING\n#1,1,1,1,1\n"
    + TEXT,
    "doubled carriage returns": f"#a,b,c,d,e\n{HEADER}\n,mm,µl,,\n{BODY}".replace("\n", "\r\r\n"),
    "commented header": f"#saved today\n#{TEXT}".replace("#patient", "# patient"),
    "types and roles": f"{HEADER}\ns,c,c,d,d\nmeta,,,,class\n{BODY}",
    "categories and roles": f"{HEADER}\n,,,a b c,B M\n,,,,class\n{BODY}",
    "questions and keys": f"{HEADER}\nWho,How big,How many,Where,What\nq1,q2,q3,q4,q5\n{BODY}",
    "repeated header": TEXT.replace("\nP020", f"\n{HEADER}\nP020"),
    "totals": TEXT + "Total,612.5,11000000,,40\nSD,3.2,80000,,0.5\n",
    "footnote": TEXT + "\nSource: our lab, 2024\n",
    "thousands": re.sub(r",(\d{3})(\d{3}),", r',"\1,\2",', TEXT),
    "percent": re.sub(r"(\.\d+),", r"\1 %,", TEXT),
    "row names of write.table": HEADER
    + "".join(f'\n"{i}",{line}' for i, line in enumerate(BODY.splitlines(), start=1)),
    "row names of write.csv": CLINIC.rename(index=lambda i: i + 1).to_csv(),
    "German Excel": re.sub(
        r";(\d{3})(\d{3});", r";\1.\2;", CLINIC.to_csv(index=False, sep=";", decimal=",")
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("text", IRREGULAR_FILES.values(), ids=IRREGULAR_FILES)
def test_irregular_layout_matches_clean_file(tmp_path, text):
    (tmp_path / "clinic.csv").write_text(text, "utf-8")
    assert_reads_as(read_table(tmp_path / "clinic.csv", "diagnosis"), CLINIC)


@pytest.mark.slow
@pytest.mark.parametrize("marks", [",.", ";,", "\t,"])
def test_a_wide_table(tmp_path, marks):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 400)).round(4))
    table.iloc[3, 200] = np.nan
    table = table.add_prefix("gene ").assign(y=["no cancer", "cancer"] * 6)
    table.to_csv(tmp_path / "wide.csv", sep=marks[0], decimal=marks[1], index=False)
    assert_reads_as(read_table(tmp_path / "wide.csv", "y"), table, "y", ())


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("byte_order_mark", ["", "\ufeff"])
def test_unicode_encodings(tmp_path, encoding, byte_order_mark):
    text = byte_order_mark + TEXT.replace("Zürich", "Zürich\0")
    (tmp_path / "clinic.csv").write_bytes(text.encode(encoding))
    assert_reads_as(read_table(tmp_path / "clinic.csv", "diagnosis"), CLINIC)


def test_long_file_matches_in_any_number_of_threads(tmp_path, monkeypatch):
    table = make_clinic_table(1500)
    table.to_csv(path := tmp_path / "clinic.csv", index=False)
    monkeypatch.setattr(limits, "_MIN_BYTES_PER_THREAD", 1000)
    for thread_count in (1, 3):
        monkeypatch.setattr(limits, "resolve_thread_count", lambda count=thread_count: count)
        assert_reads_as(read_table(path, "diagnosis"), table)


def test_encoding_is_detected_from_last_line(tmp_path):
    (tmp_path / "long.csv").write_text(
        "x,y\n" + "1,B\n2,M\n3,M\n4,B\n" * 20_000 + "2.5,bénin\n", "cp1252"
    )
    dataset = read_table(tmp_path / "long.csv", "y")
    assert dataset.target.value_counts().to_dict() == {"B": 40_000, "M": 40_000, "bénin": 1}


def test_other_encodings_require_the_option(tmp_path):
    (path := tmp_path / "gbk.csv").write_text("年龄,诊断\n50,良性\n61,恶性\n47,良性\n", "gbk")
    with pytest.raises(InputError, match="--encoding"):
        read_table(path, "诊断")
    with pytest.raises(InputError, match=r"line 1 .*utf-8"):
        read_table(path, "诊断", encoding="utf-8")
    with pytest.raises(InputError, match="--encoding 'klingon'"):
        read_table(path, "诊断", encoding="klingon")
    assert set(read_table(path, "诊断", encoding="gbk").classes) == {"良性", "恶性"}


def test_options_override_the_layout(tmp_path):
    (path := tmp_path / "odd.txt").write_text("1:2:3\nx:z:y\n1,500:7:B\n2,250:9:M\n3,125:4:B\n")
    dataset = read_table(path, "y", delimiter=":", skip=1, decimal=",")
    assert dataset.features["x"].tolist() == [1.5, 2.25, 3.125]
    assert read_table(path, "y", delimiter=":", skip=1, decimal=".").features["x"][0] == 1500
    assert len(read_table(path, "V3", delimiter=":", skip=2, header=False, decimal=",")) == 3


def test_a_workbook_with_a_title_totals_and_other_sheets(tmp_path):
    rows = [
        [None, *row] for row in [["Biopsies"], [], *convert_to_rows(CLINIC), ["Mean", 15.1, 3e5]]
    ]
    notes = [["About this file"], ["diagnosis", "B or M"], ["size", "in mm"]]
    path = save_xlsx(tmp_path / "book.xlsx", notes=notes, data=[[], *rows], empty=[])
    assert_reads_as(read_table(path, "diagnosis"), CLINIC)
    assert_reads_as(read_table(path, "diagnosis", sheet=2), CLINIC)
    with pytest.raises(InputError, match=r"'dat' \(--sheet\).*'data'"):
        read_table(path, "diagnosis", sheet="dat")
    rows[5][2] = "big"
    with pytest.raises(InputError, match="row 7, column 'size': 'big'"):
        read_table(save_xlsx(path, data=[[], *rows]), "diagnosis")


def test_merged_cells_and_dates_in_a_workbook(tmp_path):
    rows = [[None, "patient", "seen", "x", "y"]] + [
        [None, f"P{i // 2}", datetime.date(2024, 1, 1 + i), i * i % 7 + 0.5, "BM"[i // 2 % 2]]
        for i in range(12)
    ]
    merged = [f"{column}{row}:{column}{row + 1}" for column in "BE" for row in range(3, 15, 2)]
    dataset = read_table(save_xlsx(tmp_path / "book.xlsx", merged, data=[[], *rows]), "y")
    assert dataset.ids.tolist() == [row[1] for row in rows[1:]]
    assert dataset.set_aside == {"patient": "id", "seen": "date"}


def test_r_data(tmp_path):
    table = CLINIC.astype({"patient_id": object, "site": object, "diagnosis": "category"})
    rdata.write_rds(tmp_path / "clinic.rds", table)
    assert_reads_as(read_table(tmp_path / "clinic.rds", "diagnosis"), CLINIC)
    rdata.write_rda(tmp_path / "all.rda", {"other": table[["size"]], "clinic": table})
    assert_reads_as(read_table(tmp_path / "all.rda", "diagnosis"), CLINIC)
    rdata.write_rds(tmp_path / "vector.rds", np.arange(3.0))
    with pytest.raises(InputError, match="no data frame"):
        read_table(tmp_path / "vector.rds", "diagnosis")


def test_value_labels_of_spss(tmp_path):
    table = pd.DataFrame({"pain": [0, 4, 10, 99], "sex": [1, 1, 2, 2], "y": [1, 2, 1, 2]})
    labels = {
        "pain": {0: "none", 10: "worst", 99: "not asked"},
        "sex": {1: "male", 2: "female"},
        "y": {1: "control", 2: "case"},
    }
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(table, path, variable_value_labels=labels, missing_ranges={"pain": [99]})
    dataset = read_table(path, "y")
    np.testing.assert_array_equal(dataset.features["pain"], [0, 4, 10, np.nan])
    assert dataset.features["sex"].tolist() == ["male", "male", "female", "female"]
    assert (dataset.classes, dataset.positive) == (["control", "case"], "case")


def test_frame_with_mixed_dtypes_is_read_without_mutation():
    table = pd.DataFrame(
        {
            0: pd.array([1, None, 3, 1], "Int64"),
            "object": np.array([1.5, "2.5", None, 4], object),
            "wait": pd.to_timedelta([12, 24, 48, 6], "h"),
            "flag": [True, True, False, False],
            "grade": pd.Categorical(["low", "high", "high", "low"], ["low", "mid", "high"]),
            "seen": pd.date_range("2024-01-01", periods=4, tz="UTC"),
            "code": [-9.0, 2.0, 3.0, 4.0],
            "y": [0.0, 1.0, 0.0, 1.0],
        },
        index=pd.Index(["a", "a", "b", "c"], name="patient_id"),
    )
    original = table.copy()
    dataset = read_table(table, "y", missing="-9")
    np.testing.assert_array_equal(
        dataset.features[["0", "object", "wait", "code"]].T,
        [[1, np.nan, 3, 1], [1.5, 2.5, np.nan, 4], [0.5, 1, 2, 0.25], [np.nan, 2, 3, 4]],
    )
    assert list(dataset.features["grade"].cat.categories) == ["low", "high"]
    assert dataset.features["flag"].tolist() == ["True", "True", "False", "False"]
    assert dataset.set_aside == {"patient_id": "id", "seen": "date"}
    assert (dataset.classes, dataset.ids.tolist()) == (["0", "1"], list("aabc"))
    pd.testing.assert_frame_equal(table, original)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \n\n", "is empty"),
        (b"x,y\n", "header but no rows"),
        (b"%PDF-1.4\n\xe2\xe3\0\0", "bad.csv.*PDF"),
        (b"\x81\x8d\0\xff\xdc\xdc\x90", "bad.csv.*--encoding"),
        (b'[{"x": 1, "y": "B"}]', "JSON"),
        (b"x,z,y\n1,2,B\n3,M\n4,5,B\n", "line 3 .*2 cells.*3 columns"),
        (b"x,z,y\n1,2,B\n3,5,1,M\n4,5,B\n", "line 3 .*4 cells.*3 columns"),
        (b'x,y\n1,B\n2,"M\n3,B\n4,M\n', "line 3.*open quote"),
        (b"x:y\n1:B\n2:M\n", "--delimiter"),
        (b"x;y\n1,500;B\n2,250;M\n7;B\n", "line 2, column 'x'.*--decimal"),
        (b"x;y\n1.909;B\n233;M\n7;B\n", "line 2, column 'x'.*--decimal"),
        (b"x;y\n1.5;B\n2,5;M\n3.5;B\n", "line 3, column 'x': '2,5'"),
    ],
)
@pytest.mark.slow
def test_malformed_file_error_states_the_cause(tmp_path, content, message):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "bad.csv", "y")


@pytest.mark.parametrize("index", [0, 9])
@pytest.mark.parametrize(("template", "cell"), [("{} years", "90+ years"), ("${}", "€70")])
def test_error_names_the_cell_that_differs(index, template, cell):
    ages = [template.format(age) for age in range(30, 70)]
    ages[index] = cell
    with pytest.raises(InputError, match=re.escape(f"row {index + 1}, column 'age': {cell!r}")):
        read_table(CLINIC.assign(age=ages), "diagnosis")


def test_row_per_event_is_an_error_unless_features_share_the_target_row(tmp_path):
    baseline = CLINIC.drop(columns="diagnosis").assign(redcap_event_name="baseline")
    follow_up = CLINIC[["patient_id", "diagnosis"]].assign(
        redcap_event_name="month_12", visit_complete=[0, 2] * 20
    )
    table = pd.concat([baseline, follow_up]).sort_index(kind="stable")
    table.to_csv(path := tmp_path / "events.csv", index=False)
    with pytest.raises(InputError, match=r"'patient_id' .* line 3 .*'size'.* line 2"):
        read_table(path, "diagnosis")
    later_visits = CLINIC[["patient_id"]].assign(a=1.5, b=2.5, c=3.5)
    pd.concat([CLINIC, later_visits]).to_csv(path, index=False)
    assert_reads_as(read_table(path, "diagnosis"), CLINIC)


def test_invalid_source_raises(tmp_path):
    for source, message in (
        (tmp_path / "no.csv", "no.csv"),
        (tmp_path, tmp_path.name),
        ([], "list"),
    ):
        with pytest.raises(InputError, match=message):
            read_table(source, "y")


@pytest.mark.parametrize("extension", ["csv", "csv.gz", "xlsx", "parquet", "sav", "dta"])
@pytest.mark.parametrize(("limit", "value"), [("ROWS", 30), ("COLUMNS", 4), ("CELLS", 150)])
def test_limits_on_shape(tmp_path, monkeypatch, extension, limit, value):
    SAVERS[extension](CLINIC, path := tmp_path / f"clinic.{extension}")
    monkeypatch.setattr(limits, f"MAX_{limit}", value)
    with pytest.raises(InputError, match=f" {value} {limit.lower()}"):
        read_table(path, "diagnosis")


def test_limits_on_size(tmp_path, monkeypatch):
    (path := tmp_path / "big.csv").write_bytes(gzip.compress(b"1,B\n" * 600_000))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2_000_000)
    with pytest.raises(InputError, match=r"big\.csv .* 2 MB"):
        read_table(path, "V2")
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    path.write_bytes(b"1,B\n" * 300_000)
    with pytest.raises(InputError, match=r"big\.csv .* 1 MB"):
        read_table(path, "V2")


def test_files_that_r_saves(r, tmp_path):
    r.call(
        """function(directory) {
            d <- data.frame(x = c(1.5, NA, 3.25, 7), y = c("B", "M", "M", "B"))
            write.table(d, file.path(directory, "table.txt"))
            write.csv2(d, file.path(directory, "table.csv"))
            d$x <- scale(d$x, FALSE, FALSE)
            d$seen <- structure(c(NA, 18001:18003), class = "Date")
            class(d) <- c("tbl_df", "tbl", "data.frame")
            saveRDS(d, file.path(directory, "table.rds"))
        }""",
        str(tmp_path),
    )
    expected = pd.DataFrame({"x": [1.5, np.nan, 3.25, 7], "y": list("BMMB")})
    for extension in ("txt", "csv", "rds"):
        assert_reads_as(read_table(tmp_path / f"table.{extension}", "y"), expected, "y", ())


@pytest.mark.slow
@pytest.mark.parametrize("title", ["", "Legend"])
def test_notes_beside_the_table_are_excluded(tmp_path, title):
    notes = pd.Series(["1 = yes", "0 = no", "12.5", "3.1"])
    table = make_clinic_table()
    expected = list(read_table(table, "diagnosis").features)
    path = tmp_path / "table.csv"
    table.assign(gap="", notes=notes).to_csv(path, index=False, header=[*table, "", title])
    assert list(read_table(path, "diagnosis").features) == expected
    filled = table.assign(gap="", dose=np.arange(len(table)) % 7 / 2)
    filled.to_csv(path, index=False, header=[*table, "", "dose"])
    assert list(read_table(path, "diagnosis").features) == [*expected, "dose"]
