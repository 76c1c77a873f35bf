"""Findings about single predictors, whose availability at prediction time only the user knows."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from knnparity.arrays import IndexArray
from knnparity.data.dataset import Dataset
from knnparity.data.row_codes import find_first_indices
from knnparity.evaluate.leakage import encode_outcome, format_scores, score_single_columns
from knnparity.io.tokens import split_words
from knnparity.result import Finding

_LISTED_PREDICTOR_COUNT = 5
_MAX_SCORED_CANDIDATES = 10
_SIGNIFICANCE_LEVEL = 0.01
_MIN_RATIO_TO_CHANCE = 1.2
"""A proxy is reported from this multiple of chance: 60% balanced accuracy with two classes."""
_MAX_SITE_COUNT = 200
_SITE_NAME = re.compile(
    r"(.* )?(site|cent(er|re|ro)|zentrum|hospital|clinic|inst(itution|itute)?|facility"
    r"|lab(oratory)?|batch|plate|scanner|cohort|study|source|country)"
    r"( ?(id|code|name|no|num|number))?"
)
_ANATOMICAL_WORD = re.compile(r"tumou?r|primary|anatom|lesion|body|biops|cancer|metasta|infect")


def build_predictor_findings(column_scores: pd.DataFrame, task: str) -> Iterator[Finding]:
    """`column_scores` is the table of `score_single_columns`."""
    if len(column_scores):
        classes = " on the outcome's tertiles" if task == "regression" else ""
        yield Finding(
            "strongest-predictors",
            "note",
            f"The strongest single predictors, by balanced accuracy{classes}, are "
            f"{format_scores(column_scores.head(_LISTED_PREDICTOR_COUNT))}. Is each known at the "
            "time of prediction? If one is recorded later, or because of the outcome, the estimate "
            "is too high: exclude it with --drop.",
        )


def build_proxy_findings(data: Dataset, seed: int) -> Iterator[Finding]:
    """Report where the missingness of a column, or a site column, predicts the outcome alone."""
    is_missing = data.features.isna()
    indicators = is_missing.loc[:, is_missing.any() & ~is_missing.all()].astype(np.intp)
    if len(scores := _score_proxies(data, indicators, seed)):
        yield Finding(
            "missingness-predicts-outcome",
            "warning",
            "Whether a value is missing predicts the outcome by itself, with this balanced "
            f"accuracy: {format_scores(scores)}. If a measurement was made or skipped because of "
            "the outcome, the estimate is too high: exclude the column with --drop.",
        )
    site_names = [name for name in data.features if _is_site_name(str(name))]
    sites = {name: pd.factorize(data.features[name])[0] + 1 for name in site_names}
    sites = {name: codes for name, codes in sites.items() if codes.max() <= _MAX_SITE_COUNT}
    if len(scores := _score_proxies(data, pd.DataFrame(sites, data.features.index), seed)):
        yield Finding(
            "site-predicts-outcome",
            "warning",
            "A site or batch column predicts the outcome by itself, with this balanced accuracy: "
            f"{format_scores(scores)}. The model may recognise where a row comes from, also "
            "through other columns, so the estimate may not hold at a new site. To leave each site "
            "out in turn, name the column with --site.",
        )


def _is_site_name(name: str) -> bool:
    words = " ".join(split_words(name))
    return bool(_SITE_NAME.fullmatch(words)) and not _ANATOMICAL_WORD.search(words)


def _score_proxies(data: Dataset, candidates: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Cross-validate the columns of codes that a chi-squared test links to the outcome."""
    if candidates.empty:
        return pd.DataFrame()
    rows = np.arange(len(data)) if data.groups is None else find_first_indices(data.groups)
    classes, codes = np.unique(encode_outcome(data)[rows], return_inverse=True)
    p_values = pd.Series(
        [_test_independence(column, codes) for column in candidates.to_numpy()[rows].T],
        candidates.columns,
    )
    significant = p_values[p_values < _SIGNIFICANCE_LEVEL / len(p_values)]
    if significant.empty:
        return pd.DataFrame()
    features = candidates[significant.nsmallest(_MAX_SCORED_CANDIDATES).index].astype("category")
    scores = score_single_columns(replace(data, features=features, cohort=None), data.groups, seed)
    return scores[scores["balanced_accuracy"] >= _MIN_RATIO_TO_CHANCE / len(classes)]


def _test_independence(levels: IndexArray, classes: IndexArray) -> float:
    """Return the p-value of Pearson's chi-squared test. Every class code occurs in `classes`."""
    class_count = classes.max() + 1
    cells = np.bincount(levels * class_count + classes, minlength=(levels.max() + 1) * class_count)
    observed = cells.reshape(-1, class_count)
    observed = observed[observed.any(axis=1)]
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(levels)
    degrees_of_freedom = (len(observed) - 1) * (class_count - 1)
    return float(chdtrc(max(degrees_of_freedom, 1), ((observed - expected) ** 2 / expected).sum()))
