"""Compare knnparity with live R: labels, vote proportions, CrossTable text and RNG state."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Any

import pandas as pd

from knnparity.console import track_progress
from knnparity.data.dataset import Dataset
from knnparity.job import Job
from knnparity.parallel.threads import resolve_thread_count
from knnparity.rbridge.parallel import RExecutor
from knnparity.rbridge.script import PreparedFold
from knnparity.rbridge.session import RSession
from knnparity.result import Finding, Result
from knnparity.studies import evaluate, tutorial
from knnparity.studies.evaluate.fitting import HOLDOUT_FRACTION
from knnparity.studies.parity.comparison import (
    Comparison,
    Disagreement,
    ParityCase,
    compare_with_knnreg,
    compare_with_r,
)
from knnparity.studies.parity.sampling import FoldSample, estimate_r_seconds, sample_fold
from knnparity.studies.study import Study, StudySettings
from knnparity.tools import bundles

MAX_DISAGREEMENT_FINDINGS = 5
# An R process takes a second to start, and holds several copies of a training matrix.
_MIN_SECONDS_PER_SESSION, _MAX_SESSIONS = 1, 4

_Task = Callable[[RSession], list[Comparison]]


class Settings(StudySettings):
    pass


def run(data: Dataset, settings: Settings, job: Job) -> Result:
    evaluation = job.dependencies["evaluate"]
    folds = evaluation[1].tables["folds"]
    case_count = len(folds) + len(tutorial.SCALINGS) * data.embedded
    pair_count = int((folds["train_rows"] * folds["test_rows"]).sum())
    r_seconds = estimate_r_seconds(pair_count, data.features.shape[1])
    session_count = min(
        1 + int(r_seconds / _MIN_SECONDS_PER_SESSION), _MAX_SESSIONS, resolve_thread_count(job.jobs)
    )
    comparisons: list[Comparison] = []
    with (
        RExecutor(partial(_open_r_session, data), session_count) as r,
        track_progress("parity", case_count) as advance,
    ):
        for results in r.map(_iter_tasks(data, *evaluation, pair_count, job.seed)):
            if not comparisons or comparisons[-1].problem != results[0].problem:
                advance()
            comparisons += results
    disagreements = [item for comparison in comparisons for item in comparison.disagreements]
    calls = pd.DataFrame(map(vars, comparisons))
    calls["disagreements"] = calls["disagreements"].map(len)
    groups = _aggregate_by_group(calls)
    evaluation_totals = groups.iloc[-1]
    figures: dict[str, float] = {
        "disagreements": len(disagreements),
        "calls": int(groups["calls"].sum()),
        **{name: int(calls[name].sum()) for name in ("rows", "drawn", "tables", "unanswered")},
        "fold_rows": int(folds["test_rows"].sum()),
        "fold_rows_asked": int(evaluation_totals["rows"] + evaluation_totals["unanswered"]),
        "rows_winner_only": int(calls.pop("rows_winner_only").sum()),
    }
    tables = {
        "calls": calls,
        "groups": groups,
        "compared": groups[["group", "calls", "rows", "drawn", "tables", "disagreements"]],
    }
    shown = {"compared": "Compared with R"}
    if data.embedded:
        figures |= {name: int(calls[name].sum()) for name in ("sklearn_labels", "sklearn_shares")}
        sklearn_counts = groups.set_index("group").filter(like="sklearn").reset_index()
        tables["sklearn"] = sklearn_counts.rename(
            columns=lambda name: name.removeprefix("sklearn_")
        )
        shown["sklearn"] = "Where plain scikit-learn departs from R"
    else:
        tables = {name: table.filter(regex="^(?!sklearn)") for name, table in tables.items()}
    columns = [field.name for field in fields(Disagreement)]
    return Result(
        figures=figures,
        findings=_build_findings(figures, disagreements, r.versions, len(folds), data),
        tables=tables,
        facts={"versions": r.versions},
        shown=shown,
        rows={"disagreements": pd.DataFrame(map(asdict, disagreements), columns=columns)},
    )


def _open_r_session(data: Dataset) -> RSession:
    if data.task == "classification":
        return RSession()
    r = RSession(bundles.R_PACKAGES, ["caret"])
    [r.versions["caret"]] = r.call('function() packageDescription("caret")$Version')
    return r


def _iter_tasks(
    data: Dataset, settings: Any, evaluation: Result, pair_count: int, seed: int
) -> Iterator[_Task]:
    """Yield a task for each of the tutorial's scalings, then one or more for each fold."""
    if data.embedded:
        train_size, ks = tutorial.compute_train_size(len(data)), range(1, tutorial.MAX_K + 1)
        y_train, y_test = data.target.array[:train_size], data.target.array[train_size:]
        row_numbers = data.target.index.to_numpy()[train_size:] + 1
        for scaling, title in tutorial.SCALINGS.items():
            train, test = tutorial.split_after_scaling(data, scaling)
            name = f"Tutorial, {title.lower()}"
            case = ParityCase(name, name, train, y_train, test, y_test, row_numbers, ks, seed)
            yield partial(compare_with_r, case=replace(case, compare_sklearn=True))
    for fold in evaluate.iter_prepared_folds(data, settings, evaluation):
        sample = sample_fold(
            fold.train.shape,
            len(fold.test),
            pair_count,
            fold.encoded_column_count,
            len(data.classes),
            fold.k,
            HOLDOUT_FRACTION if len(data) > settings.holdout_above else None,
        )
        yield from _build_fold_tasks(data, fold, sample)


def _build_fold_tasks(data: Dataset, fold: PreparedFold, sample: FoldSample) -> list[_Task]:
    group, name = "Evaluation", f"Evaluation, {fold.name}"
    if data.task == "regression":
        compare = partial(compare_with_knnreg, group=group, name=name, fold=fold)
        return [partial(compare, indices=indices) for indices in sample.calls]
    case = ParityCase(
        group=group,
        name=name,
        train=fold.train,
        train_labels=fold.train_labels,
        test=fold.test,
        test_labels=fold.test_labels,
        row_numbers=fold.reported["row"].to_numpy(),
        ks=[fold.k],
        seed=fold.seed,
        fold=fold,
        share_step=sample.share_step,
        compare_sklearn=data.embedded,
    )
    return [partial(compare_with_r, case=case.select_rows(indices)) for indices in sample.calls]


def _aggregate_by_group(calls: pd.DataFrame) -> pd.DataFrame:
    counts = calls.drop(columns=["problem", "k", "rows_winner_only"]).assign(
        calls=calls["rows"] > 0,
        sklearn_calls_with_labels=calls["sklearn_labels"] > 0,
        sklearn_calls_with_shares=calls["sklearn_shares"] > 0,
    )
    return counts.groupby("group", sort=False).sum().reset_index()


def _build_findings(
    figures: dict[str, Any],
    disagreements: list[Disagreement],
    versions: dict[str, str],
    fold_count: int,
    data: Dataset,
) -> list[Finding]:
    scope = f"the evaluation's {f'{fold_count} folds' if fold_count > 1 else 'hold-out'}"
    if figures["fold_rows_asked"] < figures["fold_rows"]:
        scope = (
            f"an evenly spaced sample of {figures['fold_rows_asked']:,} of the "
            f"{figures['fold_rows']:,} test rows in {scope} (all would take R over a minute)"
        )
    if data.embedded:
        ks = f"k = 1 to {tutorial.MAX_K}"
        scope = f"the tutorial's split at {ks} under both scalings, and on {scope}"
    r_version = "R {R} (class {class}, gmodels {gmodels})".format_map(versions)
    subject = (
        "labels and vote proportions, on the text of every CrossTable and on its generator's state "
        "after every call"
    )
    if data.task == "regression":
        r_version, subject = "R {R} (caret {caret}, knnreg)".format_map(versions), "predictions"
    findings = []
    if disagreements:
        message = (
            f"{r_version} disagrees with knnparity in {len(disagreements):,} places on {scope}."
        )
        findings.append(Finding("r-disagrees", "failure", message))
    elif figures["rows"]:
        message = (
            f"{r_version} agrees exactly on all {figures['rows']:,} {subject}. "
            f"It ran live on {scope}."
        )
        if figures["rows_winner_only"]:
            message += (
                f" For {figures['rows_winner_only']:,} of those rows it checked only the winning "
                "class's vote proportion, since each other class takes R another search."
            )
        findings.append(Finding("r-agrees", "good", message))
    for disagreement in disagreements[:MAX_DISAGREEMENT_FINDINGS]:
        row_text = "" if disagreement.row is None else f", row {disagreement.row}"
        message = (
            f"{disagreement.problem}, k = {disagreement.k}{row_text}, {disagreement.what}: "
            f"knnparity has {disagreement.ours!r} and R has {disagreement.r!r}."
        )
        findings.append(Finding("disagreement", "failure", message))
    if figures["unanswered"]:
        message = (
            f"R has no answer for {figures['unanswered']:,} test rows: its knn stops with “too "
            "many ties” when several hundred rows would vote. This is not a disagreement; "
            "knnparity applies the same rules there without that limit."
        )
        findings.append(Finding("r-has-no-answer", "note", message))
    if figures.get("sklearn_labels") or figures.get("sklearn_shares"):
        message = (
            f"Plain scikit-learn departs from R on {figures['sklearn_labels']:,} labels "
            f"and {figures['sklearn_shares']:,} vote proportions."
        )
        findings.append(Finding("sklearn-departs", "note", message))
    return findings


STUDY = Study(
    "Agreement with live R",
    run,
    Settings(),
    Settings(),
    builds_on=("evaluate",),
    accepts_numeric_outcome=True,
)
