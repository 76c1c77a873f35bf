"""A cohort and new rows are read with the columns and types of a reference dataset."""

import numpy as np
import pandas as pd
import pytest

from knnparity import InputError, predict, read_table
from knnparity.evaluate.overlap import find_overlap
from knnparity.io.options import ReadOptions
from knnparity.io.reader import read_cohort, read_new_rows
from support.table_files import assert_reads_as, make_clinic_table

CLINIC = make_clinic_table()
REFERENCE = read_table(CLINIC, "diagnosis")


@pytest.mark.slow
def test_a_cohort_is_matched_by_name_and_keeps_the_classes(tmp_path):
    table = CLINIC[-5:].assign(extra=1, diagnosis="m").iloc[:, ::-1].rename(columns=str.upper)
    table.to_csv(tmp_path / "second.csv", sep=";", decimal=",", index=False)
    cohort = read_cohort(tmp_path / "second.csv", REFERENCE, ReadOptions(skip=2, delimiter=","))
    assert_reads_as(cohort, CLINIC[-5:])
    assert (cohort.classes, cohort.positive) == (["B", "M"], "M")
    assert cohort.ids.tolist() == CLINIC["patient_id"][-5:].tolist()
    assert cohort.features.dtypes.equals(REFERENCE.features.dtypes)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLINIC.drop(columns="size"), "1 column .*'size'"),
        (CLINIC.drop(columns="diagnosis"), "'diagnosis'"),
        (CLINIC.assign(diagnosis="benign"), "row 1, column 'diagnosis': 'benign'"),
        (CLINIC.assign(size="large"), "row 1, column 'size': 'large'"),
    ],
)
def test_incompatible_cohort_raises(table, message):
    with pytest.raises(InputError, match=message):
        read_cohort(table, REFERENCE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reference_format", "id_name", "cohort_format"),
    [
        ("{:05}", "patient_id", "{}"),
        ("{}", "patient_id", "{}.0"),
        ("P{}", "MRN", "p{}"),
        ("P{}", "Kod", "P{}"),
        ("P{}-V1", "patient_id", "P{}-V2"),
    ],
)
def test_subject_overlap_ignores_id_formatting(reference_format, id_name, cohort_format):
    numbers = np.arange(40) * 7 + 1000
    data = read_table(
        CLINIC.assign(patient_id=[*map(reference_format.format, numbers)]), "diagnosis"
    )
    table = CLINIC.drop(columns="patient_id").assign(size=CLINIC["size"] + 0.001)
    cohort = read_cohort(
        table.assign(**{id_name: [*map(cohort_format.format, numbers + 210)]}), data
    )
    assert find_overlap(data, cohort).same_id.tolist() == [True] * 10 + [False] * 30
    assert "no ids were compared" in find_overlap(data, read_cohort(table, data)).id_skip_reason


def test_missing_ids_do_not_overlap():
    table = CLINIC.assign(patient_id=[None, *CLINIC["patient_id"][1:]])
    data = read_table(table, "diagnosis")
    assert not find_overlap(data, read_cohort(table, data)).same_id[0]


def test_unit_mismatch_raises_or_warns():
    sizes = CLINIC["size"].fillna(5)
    reference = read_table(CLINIC.assign(size=sizes.map("{} mm".format)), "diagnosis")
    with pytest.raises(InputError, match=r"column 'size': '[\d.]+ cm'.*'mm'"):
        read_new_rows(CLINIC.assign(size=sizes.map("{} cm".format)), reference)
    with pytest.warns(UserWarning, match="'size'.*range"):
        read_new_rows(CLINIC.assign(size=sizes * 10), reference)
    with pytest.warns(UserWarning, match="no values.*'size'"):
        read_new_rows(CLINIC.assign(size=None), reference)


def test_a_row_with_no_measurement_gets_no_label():
    new = CLINIC[:3].copy()
    new.loc[1, ["size", "platelets", "site"]] = None
    predictions = predict(CLINIC, new, "diagnosis")
    assert predictions["predicted"].isna().tolist() == [False, True, False]
    assert predictions["share_M"].isna().tolist() == [False, True, False]


def test_unseen_category_is_appended_and_reported():
    table = CLINIC[:3].assign(site=["Oslo", "zürich", None])
    note = "In 'site', data frame lacks the category of 1 row."
    assert note in read_cohort(table, REFERENCE).notes
    with pytest.warns(UserWarning, match=note):
        _, features = read_new_rows(table, REFERENCE)
    assert features["site"].cat.codes.tolist() == [3, 2, -1]


def test_new_rows_keep_their_order_and_cells(tmp_path):
    text = "note,site,platelets,size,code\nfirst,Zürich,2e5,1.50,007\n,Zürich,NA,,008\n"
    (tmp_path / "new.csv").write_text(text, "utf-8")
    original, features = read_new_rows(tmp_path / "new.csv", REFERENCE)
    assert original.to_csv(index=False, lineterminator="\n") == text
    assert list(features) == list(REFERENCE.features)
    assert features.iloc[0].tolist() == [1.5, 200_000, "Zürich"]
    assert features.iloc[1].isna().tolist() == [True, True, False]


def test_new_rows_in_a_frame_keep_its_index():
    table = CLINIC[:3].set_axis([9, 9, 2])
    original, features = read_new_rows(table, REFERENCE)
    pd.testing.assert_frame_equal(original, table)
    pd.testing.assert_frame_equal(features, REFERENCE.features[:3].set_axis([9, 9, 2]))


@pytest.mark.slow
@pytest.mark.parametrize("row_count", [1, 5])
@pytest.mark.parametrize(
    "dropped_columns", [[], ["diagnosis"], ["patient_id"], ["patient_id", "diagnosis"]]
)
def test_new_rows_without_a_header_are_matched_by_position(tmp_path, dropped_columns, row_count):
    CLINIC.to_csv(tmp_path / "first.csv", header=False, index=False)
    CLINIC[:row_count].drop(columns=dropped_columns).to_csv(
        tmp_path / "new.csv", header=False, index=False
    )
    reference = read_table(tmp_path / "first.csv", "V5")
    _, features = read_new_rows(tmp_path / "new.csv", reference)
    pd.testing.assert_frame_equal(features, reference.features[:row_count])
