"""Inference of column types, column roles, classes and follow-up."""

import inspect
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knnparity import InputError, read_table
from knnparity.data.description import describe_dataset
from knnparity.io.options import ReadOptions
from support.table_files import make_clinic_table

ROW_COUNT = 60
RNG = np.random.default_rng(0)
SORTED = pd.DataFrame({"x": RNG.normal(size=ROW_COUNT).round(2), "y": np.repeat(["B", "M"], 30)})
RANDOM_INTEGERS = RNG.choice(np.arange(10_000, 90_000), ROW_COUNT, replace=False)


def read_with_column(values, name="c", index=1, **options):
    table = SORTED.copy()
    table.insert(index, name, values)
    return read_table(table, "y", **options)


def read_with_labels(labels, **options):
    return read_table(pd.DataFrame({"x": SORTED["x"][: len(labels)], "y": labels}), "y", **options)


def read_with_cell(tmp_path, cell, **options):
    (tmp_path / "t.csv").write_text(f"x,z,y\n1.5,1,B\n2.5,7,M\n{cell},3,B\n4.5,2,M\n", "utf-8")
    return read_table(tmp_path / "t.csv", "y", **options)


@pytest.mark.parametrize(
    "cell", ["?", "NA", "N/A", "#N/A", "[Not Available]", "[Unknown]", "", " ", "NaN", "-", "null"]
)
def test_missing_value_tokens(tmp_path, cell):
    np.testing.assert_array_equal(
        read_with_cell(tmp_path, cell).features["x"], [1.5, 2.5, np.nan, 4.5]
    )


@pytest.mark.parametrize("cell", ["Inf", "-inf", "1e999", "high", "<0.1", "3-Mar", "1O", "2.5.1"])
def test_non_numeric_cell_error_has_its_location(tmp_path, cell):
    with pytest.raises(InputError, match=f"t.csv, line 4, column 'x': '{cell}'"):
        read_with_cell(tmp_path, cell)
    assert describe_dataset(read_with_cell(tmp_path, cell, missing=cell))["missing_cells"] == 1


@pytest.mark.parametrize(("cell", "number"), [(" 3 ", 3), ("−3", -3), ("３", 3), ("+3e0", 3)])
def test_number_formats(tmp_path, cell, number):
    assert read_with_cell(tmp_path, cell).features["x"][2] == number


@pytest.mark.parametrize("templates", [["{} mm", "{} cm"], ["<{}", "<{}", "{}"], ["{}%", "${}"]])
def test_numbers_in_mixed_units_never_become_an_id_or_categories(templates):
    with pytest.raises(InputError, match=r"column 'c'.*--categorical"):
        read_with_column(
            [templates[i % len(templates)].format(i % 25 + 0.5) for i in range(ROW_COUNT)]
        )


def test_missing_values_by_option():
    values = np.resize([-9, 1, 2, 0], ROW_COUNT)
    assert read_with_column(values, missing="c=-9").features["c"].isna().sum() == 15
    assert read_with_column(values, missing="x=-9", not_missing=-9).features["c"].isna().sum() == 0
    assert read_with_labels(["NA", "EU", "NA", "EU"], not_missing="NA").classes == ["EU", "NA"]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["None", "Mild", "None", "Mild"], ["Mild", "None"]),
        (["AA", "Aa", "aa", "AA", "AA", "Aa"], ["aa", "Aa", "AA"]),
        (["1", "1.0", "10", "2", "2"], ["1", "2", "10"]),
        (["Benign", "benign", "Benign", "Malignant"], ["Benign", "Malignant"]),
    ],
)
def test_classes(labels, classes):
    assert read_with_labels(labels).classes == classes


@pytest.mark.parametrize("outlier_label", ["m", " M "])
def test_label_variant_is_merged_with_a_note(outlier_label):
    dataset = read_with_labels(["B", "M", "M", outlier_label, "B"])
    assert dataset.target.tolist() == list("BMMMB")
    assert "In 'y'" in dataset.notes[0]


def test_exact_labels_and_rows_without_one():
    dataset = read_with_labels(["B", "M", "?", "M", "m", "B"], exact_labels=True)
    assert (dataset.classes, list(dataset.target.index)) == (["B", "m", "M"], [0, 1, 3, 4, 5])
    assert dataset.notes == ("Left out 1 row of 6 with no known 'y'.",)


@pytest.mark.parametrize(
    "pair",
    [
        "case/control", "cancer/normal", "M/B", "1/0", "Yes/No", "TRUE/FALSE", "malignant/benign",
        "cancer/no cancer", "recurrence-events/no-recurrence-events", "Abnormal/Normal",
    ],
)  # fmt: skip
def test_disease_label_is_positive_even_as_majority(pair):
    positive, other = pair.split("/")
    assert read_with_labels([positive] * 3 + [other] * 2).positive == positive


def test_positive_is_the_requested_or_minority_class():
    assert read_with_labels(["M", "M", "M", "F", "F"]).positive == "F"
    assert read_with_labels([2, 2, 2, 1, 1]).positive_rule == "it is the rarer class"
    assert read_with_labels([0, 0, 0, 1, 1], positive=0).positive == "0"
    assert read_with_labels(list("aabbcc")).positive is None


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("diagnossis", {}, "'diagnossis'.*'diagnosis'"),
        ("patient_id", {}, "'patient_id'.* 40 .* 40 rows"),
        ("size", {"task": "classification"}, "'size'.* 39 .* 39 rows"),
        ("ward", {}, "'ward'.*'A'"),
        ("blank", {}, "'blank'.*--target"),
        ("diagnosis", {"positive": "X"}, "--positive 'X'"),
        ("site", {"positive": "Zürich"}, "--positive.*'site'.* 3"),
        ("diagnosis", {"drop": "sise"}, "'sise'.*'size'"),
        ("diagnosis", {"keep": "size", "drop": "size"}, "--drop.*--keep.*'size'"),
        ("diagnosis", {"drop": "size,platelets,site"}, "'size'.*'platelets'.*'site'.*--keep"),
        ("diagnosis", {"skip": -1}, "--skip is -1"),
        ("diagnosis", {"time": "size"}, "--time.*--event"),
    ],
)
def test_invalid_target_or_option_raises(target, options, message):
    with pytest.raises(InputError, match=message):
        read_table(make_clinic_table().assign(ward="A", blank=None), target, **options)


def test_read_table_signature_matches_read_options():
    parameters = dict(inspect.signature(read_table).parameters)
    assert list(parameters) == ["source", *ReadOptions.model_fields]
    for name, field in ReadOptions.model_fields.items():
        assert f"\n{name} : " in inspect.getdoc(read_table)
        if name != "target":
            assert parameters[name].default == field.default
            assert parameters[name].kind is inspect.Parameter.KEYWORD_ONLY


def test_the_limit_on_classes():
    with pytest.raises(InputError, match=r"201 .* 200"):
        read_table(pd.DataFrame({"x": 0.5, "y": np.arange(1005) % 201}), "y")


@pytest.mark.slow
@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (np.arange(ROW_COUNT), "row number"),
        (np.arange(ROW_COUNT, 0, -1.0), "row number"),
        (np.r_[1001:1031, 2001:2031], "id"),
        (np.sort(RANDOM_INTEGERS), "id"),
        (np.repeat(np.arange(20), 3), "id"),
        ([f"S-{number}" for number in RANDOM_INTEGERS], "id"),
        (7, "constant"),
        ("?", "empty"),
        (pd.date_range("2024-01-01", periods=ROW_COUNT).strftime("%d/%m/%Y"), "date"),
        (20240101 + RANDOM_INTEGERS % 28, "date"),
        ([f"seen again on day {number}" for number in RANDOM_INTEGERS], "free text"),
        (np.repeat([0, 1], 30), "a copy of the target, which would leak it"),
        (np.repeat(["benign", "malignant"], 30), "a copy of the target, which would leak it"),
        (np.r_[np.nan, np.repeat([4, 2], 30)[1:]], "a copy of the target, which would leak it"),
    ],
)
def test_column_is_excluded_by_its_values(values, reason, index):
    dataset = read_with_column(values, index=index)
    assert (list(dataset.features), dataset.set_aside) == (["x"], {"c": reason})


@pytest.mark.slow
@given(st.integers(0, 2**32), st.integers(3, 8), st.booleans())
def test_column_that_merges_classes_is_excluded(seed, class_count, has_missing):
    rng = np.random.default_rng(seed)
    grade = rng.permutation(np.resize(range(class_count), 120))
    table = pd.DataFrame({"x": rng.normal(size=120), "y": grade, "flag": rng.random(120) < 0.3})
    table["nearly"] = (grade == 0) ^ (np.arange(120) == 0)
    derived = pd.get_dummies(grade, prefix="is", dtype=float)
    derived["band"] = np.where(grade < class_count // 2, "low", "high")
    table = table.join(derived.mask(has_missing & (rng.random(derived.shape) < 0.05)))
    assert list(read_table(table, "y").features) == ["x", "flag", "nearly"]
    assert "band" in read_table(table, "y", keep=["band"]).features


def test_small_table_keeps_feature_constant_within_classes():
    table = pd.DataFrame({"round": [1, 1, 0] * 4, "y": ["apple", "orange", "banana"] * 4})
    assert list(read_table(table, "y").features) == ["round"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["id", "MRN", "Patient No.", "SampleID", "Sample code number", "lab no", "Nr", "编号"]
)
def test_id_is_detected_by_name(name):
    assert list(read_with_column(RANDOM_INTEGERS, name).features) == ["x"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[(name, RANDOM_INTEGERS) for name in ("c", "lipid", "NO", "copy number", "cell no", "PT")],
        ("age", np.arange(20, 80)),
        ("marker", np.argsort(RANDOM_INTEGERS) + 100),
        ("ID", RANDOM_INTEGERS / 1000),
        ("PID", RANDOM_INTEGERS % 2),
        ("index", RANDOM_INTEGERS % 5),
    ],
)
def test_measurement_is_not_an_id(name, values):
    assert read_with_column(values, name, index=0).features[name].tolist() == values.tolist()


@pytest.mark.slow
@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(20, 400), st.integers(2, 7), st.booleans())
def test_integer_measurements_remain_features(seed, row_count, digits, ordered):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"c": rng.lognormal(digits * np.log(10), 0.4, row_count).round()})
    table = table.assign(y=np.resize(["B", "M"], row_count)).sort_values(
        ["y", "c"] if ordered else "y"
    )
    assert list(read_table(table, "y").features) == ["c"]


@pytest.mark.slow
def test_rows_are_grouped_by_the_id_that_repeats():
    table = SORTED.assign(
        sample_id=RANDOM_INTEGERS, patient=[f"p{i // 3}" for i in range(ROW_COUNT)]
    )
    table.loc[0, "patient"], table.loc[[5, 6], "patient"] = "P0 ", None
    ids = read_table(table, "y").ids
    assert (ids.nunique(), ids.isna().sum()) == (20, 2)
    assert read_table(table, "y", id="sample_id").ids.nunique() == ROW_COUNT
    assert read_table(table, "y", id="none").ids is None


PATIENTS = np.repeat(RANDOM_INTEGERS[:20], 3)
DAYS = pd.date_range("2021-01-01", periods=ROW_COUNT, freq="17D")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("patient", [None if row % 3 else f"P{p}" for row, p in enumerate(PATIENTS)]),
        ("c", [None if row % 3 else f"P{p}" for row, p in enumerate(PATIENTS)]),
        *[
            (
                "sample",
                [template.format(p=p, visit=row % 3, side="abc"[row % 3]) for row, p in rows],
            )
            for rows in [list(enumerate(PATIENTS))]
            for template in ("P{p}-V{visit}", "{p}_{visit}", "{p}{side}", "S1-{p} visit {visit}")
        ],
        *[
            (
                "sample",
                [template.format(p=p, day=day) for p, day in zip(PATIENTS, DAYS, strict=True)],
            )
            for template in (
                "P{p}_{day:%Y-%m-%d}",
                "{p}-{day:%Y%m%d}",
                "S1-{p} {day:%d.%m.%Y}",
                "P{p} {day:%m/%d/%Y}",
                "P{p}_{day:%d%b%Y}",
            )
        ],
        ("patient", [f"{'0' * (row % 3)}{p}" for row, p in enumerate(PATIENTS)]),
        *[(name, PATIENTS * 13 + 10**6) for name in ("Hosp No", "住院号", "Fallnummer", "Kod")],
    ],
)
def test_subject_is_detected_in_each_id_format(name, ids):
    dataset = read_with_column(ids, name, index=0)
    assert list(dataset.features) == ["x"]
    assert pd.factorize(dataset.ids)[0].tolist() == np.repeat(range(20), 3).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("template", ["S{site:02}-{within:03}", "TCGA-A{site}-{own}", "2019-{own}"])
def test_site_or_year_prefix_is_not_a_subject(template):
    ids = [
        template.format(site=r % 10, within=r // 10, own=p) for r, p in enumerate(RANDOM_INTEGERS)
    ]
    assert read_with_column(ids, "patient").ids.tolist() == ids


@pytest.mark.parametrize(
    ("outlier_label", "cause"),
    [("Malignent", "'Malignant'"), ("Bengin", "'Benign'"), ("ask the lab for it", "comment")],
)
def test_typo_or_comment_label_raises(outlier_label, cause):
    labels = ["Benign", "Malignant"] * 20 + [outlier_label]
    with pytest.raises(InputError, match=f"row 41, column 'y': '{outlier_label}'.* {cause}"):
        read_with_labels(labels)
    assert outlier_label in read_with_labels(labels, exact_labels=True).classes


@pytest.mark.parametrize(
    "pair",
    ["typical/atypical", "Grade II/Grade III", "hyperthyroid/hypothyroid", "subtypeA/subtypeB"],
)
def test_a_rare_class_may_resemble_a_common_one(pair):
    common, rare = pair.split("/")
    assert rare in read_with_labels([common, "other"] * 20 + [rare]).classes


def test_options_override_decisions():
    assert "c" in read_with_column(np.arange(ROW_COUNT), keep="c").features
    assert "c" in read_with_column(np.repeat([0, 1], 30), keep="c").features
    assert read_with_column(RANDOM_INTEGERS, drop="c").set_aside == {"c": "named with --drop"}
    assert read_with_column(RANDOM_INTEGERS % 3, categorical="c").features["c"].dtype == "category"
    days = read_with_column(pd.date_range("1970-01-01", periods=ROW_COUNT), keep="c").features["c"]
    assert days.tolist() == list(range(ROW_COUNT))


def test_repeated_and_empty_names(tmp_path):
    (tmp_path / "t.csv").write_text("a,a,,y\n1,2,3,B\n4,1,5,M\n7,7,1,M\n")
    features = read_table(tmp_path / "t.csv", "Y").features
    assert features.iloc[0].to_dict() == {"a": 1, "a.1": 2, "V3": 3}


def test_description_omits_cells_and_directories(tmp_path):
    table = make_clinic_table().assign(notes=[f"SECRET seen on day {i}" for i in range(40)])
    table.loc[1, ["patient_id", "site"]] = "P000", "zürich"
    (tmp_path / "t.csv").write_text("SECRET title\n" + table.to_csv(index=False), "utf-8")
    description = describe_dataset(read_table(tmp_path / "t.csv", "diagnosis"))
    assert description["classes"] == {"B": 27, "M": 13}
    assert description["set_aside"] == {"patient_id": "id", "notes": "free text"}
    assert (description["rows"], description["missing_cells"], len(description["notes"])) == (
        40,
        1,
        3,
    )
    text = json.dumps(description, ensure_ascii=False)
    assert not [private for private in ("SECRET", "P00", "rich", tmp_path.name) if private in text]


def make_follow_up_table(status=("0:LIVING", "1:DECEASED"), **columns):
    table = {
        "x": SORTED["x"],
        "stage": np.resize(["T1", "T2", "T4a", "T4b", "T4", "TX"], ROW_COUNT),
        "months": RANDOM_INTEGERS / 1000,
        "status": np.array(status, object)[RANDOM_INTEGERS % 7 % len(status)],
    }
    return pd.DataFrame(table | columns)


def read_follow_up(table, **options):
    return read_table(table, "stage", time="months", event="status", **options)


def test_stages():
    dataset = read_follow_up(make_follow_up_table())
    assert describe_dataset(dataset)["classes"] == {"T1": 10, "T2": 10, "T4": 30}
    assert list(dataset.features) == ["x"]
    assert len(read_follow_up(make_follow_up_table(), substages=True).classes) == 6


@pytest.mark.parametrize(
    ("status", "options"),
    [
        (("0:LIVING", "1:DECEASED"), {}),
        (("Alive", "Dead"), {}),
        (("censored", "died"), {}),
        ((0, 1), {}),
        ((False, True), {}),
        (("no", "yes"), {}),
        ((1, 2), {"event_value": 2}),
        ((1, 0), {"event_value": 0}),
    ],
)
def test_event_indicator_codings(status, options):
    table = make_follow_up_table(status)
    dataset = read_follow_up(table, **options)
    rows = table.loc[dataset.event.index]
    assert dataset.event.tolist() == (rows["status"] == status[1]).tolist()
    assert dataset.time.tolist() == rows["months"].tolist()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (make_follow_up_table((1, 2)), "'1'.*'2'.*--event-value"),
        (make_follow_up_table(("Alive",)), "no events"),
        (make_follow_up_table((None,)), "'status'.*no values"),
        (make_follow_up_table(months=None), "'months'.*no values"),
        (make_follow_up_table(months=np.r_[2, -1, 1:59]), "row 2, column 'months': '-1'"),
    ],
)
def test_invalid_follow_up_raises(table, message):
    with pytest.raises(InputError, match=message):
        read_follow_up(table)


def test_event_value_reports_censored_labels_and_rejects_typos():
    table = make_follow_up_table(("Alive", "Dead", "DOC"))
    counts = table["status"][table["stage"] != "TX"].value_counts()
    assert f"'DOC' ({counts['DOC']} rows)." in read_follow_up(table, event_value="Dead").notes[-1]
    both = read_follow_up(table, event_value="dead, DOC")
    assert both.event.sum() == counts["Dead"] + counts["DOC"]
    with pytest.raises(InputError, match=r"'Daed'.*'Dead'"):
        read_follow_up(make_follow_up_table(("Alive", "Dead", "Daed")), event_value="Dead")


@pytest.mark.parametrize(
    ("stages", "classes"),
    [("T1 pT1 pT2", "T1 T2"), ("pT1 pT2", "pT1 pT2"), ("cT1 pT1 pT2", "cT1 pT1 pT2")],
)
def test_a_stage_with_and_without_its_prefix(stages, classes):
    table = make_follow_up_table(stage=np.resize(stages.split(), ROW_COUNT))
    assert read_follow_up(table).classes == classes.split()


def test_copies_of_the_time_and_event_are_never_features():
    table = make_follow_up_table()
    table = table.assign(days=(table["months"] * 30.4).round(), dead=table["status"].str[0])
    assert list(read_follow_up(table).features) == ["x"]


def test_a_patients_repeated_rows_do_not_make_a_feature_a_copy_of_the_time():
    assert list(read_follow_up(pd.concat([make_follow_up_table()] * 4)).features) == ["x"]


def test_long_numbers_without_a_name_or_an_order_are_kept_with_a_note(tmp_path):
    SORTED.set_axis(RANDOM_INTEGERS + 10**6).to_csv(tmp_path / "t.csv", header=False)
    dataset = read_table(tmp_path / "t.csv", "V3")
    assert "V1" in dataset.features
    assert "pass --id V1" in dataset.notes[-1]


def test_long_columns_are_parsed_to_their_last_cell(tmp_path):
    rng, row_count = np.random.default_rng(0), 40_000
    time = rng.exponential(size=row_count).round(4) + 0.01
    table = pd.DataFrame({"x": rng.normal(size=row_count).round(3), "stay": time * 12})
    table = table.assign(band=np.floor(time * 3), time=time, event=rng.integers(2, size=row_count))
    table.assign(z=[*table["x"][1:], "NA"]).to_csv(tmp_path / "long.csv", index=False)
    data = read_table(tmp_path / "long.csv", time="time", event="event")
    assert list(data.features) == ["x", "z"]
    np.testing.assert_array_equal(data.features["x"], table["x"])
    np.testing.assert_array_equal(data.features["z"], [*table["x"][1:], np.nan])
