"""The resampling loop: fit every method on every split, and predict each test row."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from knnparity.arrays import FloatArray, IndexArray
from knnparity.data.dataset import Dataset
from knnparity.data.row_codes import decode_classes
from knnparity.errors import InputError, KnnparityError
from knnparity.evaluate.splits import Split, get_strata
from knnparity.job import Job
from knnparity.parallel.local import compute_max_threads
from knnparity.preprocessing.imputing_encoder import clone_with_seed
from knnparity.preprocessing.preprocessor import Preprocessor, fit_preprocessor


@dataclass(frozen=True)
class Predictions:
    """What a method returns for one split."""

    labels: Any
    """A class label (a Categorical is fastest) or a number per test row, or None for neither."""
    columns: Mapping[str, ArrayLike] = field(default_factory=dict)
    """Values per test row, such as class probabilities; added to `Resampled.predictions`."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Values per fit, such as the selected k; added to `Resampled.fits`."""


Method = Callable[[Dataset, pd.DataFrame, int], Predictions]
"""`method(train, test_features, seed)`, picklable. `train.groups` holds the rows' groups."""


@dataclass(frozen=True)
class Resampled:
    """The result of `resample`.

    Attributes
    ----------
    predictions : DataFrame
        A row per fit and test row: `method`, `split`, `row` (an index into the data), `truth`,
        `predicted`, and `Predictions.columns`. Of the first five, all but `row` are categorical;
        for a numeric outcome, `truth` and `predicted` are numbers. A failed fit has no rows.
    fits : DataFrame
        A row per split and method: `method`, `split`, `seed`, `train_rows`, `test_rows`,
        `seconds`, `warnings` (a count), `error` (the message's first line, or empty), `accuracy`
        (`rmse` for a numeric outcome; NaN after an error), and `Predictions.details`.
    error_messages : list of str
        For each row of `fits`, the type and the whole text of its error, or empty.
    warning_messages : list of list of str
        For each row of `fits`, the type and the text of each distinct warning.
    """

    predictions: pd.DataFrame
    fits: pd.DataFrame
    error_messages: list[str]
    warning_messages: list[list[str]]

    def raise_on_failed_fit(self, description: str = "The evaluation") -> None:
        """Raise `InputError` for the first failed fit, if there is one.

        Parameters
        ----------
        description : str, default="The evaluation"
            The subject of the message "`description` stopped at SPLIT: ERROR".
        """
        for split, message in zip(self.fits["split"], self.error_messages, strict=True):
            if message:
                raise InputError(f"{description} stopped at {split}: {message}")


@dataclass(frozen=True)
class Classifier:
    """Adapt a scikit-learn classifier to a method for `resample`.

    Parameters
    ----------
    estimator : scikit-learn classifier
        Cloned for each fit. Every `random_state` that is None receives the fit's seed.
    preprocessor : Preprocessor, default=Preprocessor()
        Imputation, encoding and scaling, fitted on the training rows.

    Examples
    --------
    >>> from knnparity import KNNClassifier
    >>> from knnparity.data.embedded import load_wdbc_dataset
    >>> data = load_wdbc_dataset()
    >>> list(Classifier(KNNClassifier(1))(data, data.features[:2], seed=1).labels) == list(
    ...     data.target[:2]
    ... )
    True
    """

    estimator: Any
    preprocessor: Preprocessor = field(default_factory=Preprocessor)

    def __call__(self, train: Dataset, test: pd.DataFrame, seed: int) -> Predictions:
        """Fit on `train`, and predict a label for each row of `test`."""
        transformer = fit_preprocessor(self.preprocessor, train.features, seed)
        model = clone_with_seed(self.estimator, seed)
        model.fit(transformer.transform(train.features), train.target.array.codes)
        return self._predict(model, transformer.transform(test), train)

    def _predict(self, model: Any, test: FloatArray, train: Dataset) -> Predictions:
        """Predict with the fitted `model`. A subclass may add columns or details."""
        return Predictions(decode_classes(model.predict(test), train))


def resample(
    data: Dataset,
    methods: Mapping[str, Method],
    splits: Sequence[Split],
    job: Job,
    label: str,
    groups: ArrayLike | None = None,
    *,
    use_threads: bool = False,
) -> Resampled:
    """Fit each method on each split's training rows, and predict its test rows.

    A method never receives the labels of the test rows. An exception in a fit is recorded, and
    the other fits continue. Warnings are recorded, not printed.

    Parameters
    ----------
    data : Dataset
        The rows that `splits` index.
    methods : mapping of str to callable
        Picklable callables `method(train, test_features, seed)` that return `Predictions`,
        such as `Classifier`.
    splits : sequence of Split
        Their names must be unique.
    job : Job
        Provides the seeds and the workers.
    label : str
        The progress bar's title. With the split's and the method's names, it seeds each fit.
    groups : array-like of shape (n_rows,), default=None
        Passed to the methods as `train.groups`. With None, `data.groups` is used.
    use_threads : bool, default=False
        Whether the methods are thread-safe, and fitted in threads. Their warnings are then lost.

    Returns
    -------
    Resampled
        The tables of predictions and of fits.

    Examples
    --------
    >>> from knnparity import KNNClassifier
    >>> from knnparity.data.embedded import load_wdbc_dataset
    >>> from knnparity.evaluate.splits import stratified_folds
    >>> data = load_wdbc_dataset()
    >>> folds = stratified_folds(data.target.array.codes, None, 2, seed=1)
    >>> result = resample(data, {"1-NN": Classifier(KNNClassifier(1))}, folds, Job(jobs=1), "demo")
    >>> len(result.fits), len(result.predictions)
    (2, 569)
    """
    if groups is not None:
        data = replace(data, groups=np.asarray(groups))
    tasks = [
        _FitTask(name, split, job.seed_for(label, split.name, name))
        for split in splits
        for name in methods
    ]
    shared_data = replace(data, ids=None, other_ids=None, cohort=None, unfiltered=None)
    max_threads = compute_max_threads(data.features.size) if use_threads else None
    fits = job.map(_run_fit, (shared_data, dict(methods)), tasks, label, max_threads=max_threads)

    fit_table = pd.DataFrame([fit.record for fit in fits])
    fit_table["method"] = pd.Categorical(fit_table["method"], list(methods))
    fit_table["split"] = pd.Categorical(fit_table["split"], [split.name for split in splits])
    row_counts = [len(fit.rows) for fit in fits]
    rows = np.concatenate([fit.rows for fit in fits])
    predicted = np.concatenate([fit.predicted for fit in fits])
    if data.task == "classification":
        predicted = decode_classes(predicted, data)
    columns = {
        "method": fit_table["method"].array.repeat(row_counts),
        "split": fit_table["split"].array.repeat(row_counts),
        "row": rows,
        "truth": data.target.array[rows],
        "predicted": predicted,
    }
    successful_fits = [fit for fit in fits if len(fit.rows)]
    for name in dict.fromkeys(name for fit in successful_fits for name in fit.columns):
        columns[name] = np.concatenate(
            [fit.columns.get(name, np.full(len(fit.rows), np.nan)) for fit in successful_fits]
        )
    errors, warned = [fit.error_message for fit in fits], [fit.warning_messages for fit in fits]
    return Resampled(pd.DataFrame(columns), fit_table, errors, warned)


@dataclass(frozen=True)
class _FitTask:
    method_name: str
    split: Split
    seed: int


@dataclass(frozen=True)
class _FitResult:
    record: dict[str, Any]
    rows: IndexArray
    predicted: NDArray[Any]
    """Class codes, or numbers."""
    columns: dict[str, NDArray[Any]]
    error_message: str
    warning_messages: list[str]


def _run_fit(shared: tuple[Dataset, dict[str, Method]], task: _FitTask) -> _FitResult:
    data, methods = shared
    rows = task.split.test
    train, test = data.take(task.split.train), data.features.take(rows)
    start_time, error_message, full_error = time.perf_counter(), "", ""
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        try:
            predictions = methods[task.method_name](train, test, task.seed)
            predicted = _encode_labels(predictions.labels, data, len(rows))
        except Exception as error:
            error_message = str(error).strip().partition("\n")[0] or type(error).__name__
            full_error = format_exception(error)
            predictions, rows, predicted = Predictions(None), rows[:0], rows[:0]
    score_name, score = "rmse" if data.task == "regression" else "accuracy", np.nan
    if predictions.labels is not None:
        y_true = get_strata(data)[rows]
        score = (
            np.sqrt(np.mean((predicted - y_true) ** 2))
            if data.task == "regression"
            else np.mean(predicted == y_true)
        )
    record = {
        "method": task.method_name,
        "split": task.split.name,
        "seed": task.seed,
        "train_rows": len(train),
        "test_rows": len(test),
        "seconds": time.perf_counter() - start_time,
        "warnings": len(caught_warnings),
        "error": error_message,
        score_name: score,
        **predictions.details,
    }
    columns = {name: np.asarray(values) for name, values in predictions.columns.items()}
    messages = dict.fromkeys(format_exception(warning.message) for warning in caught_warnings)
    return _FitResult(record, rows, predicted, columns, full_error, list(messages))


def format_exception(error: BaseException | str) -> str:
    """Return the whole message of an exception or a warning, after its type if it is foreign."""
    text = str(error).strip()
    return text if isinstance(error, KnnparityError | str) else f"{type(error).__name__}: {text}"


def _encode_labels(labels: Any, data: Dataset, row_count: int) -> NDArray[Any]:
    """Convert `labels` to the target's class codes, with -1 for a missing label, or to numbers."""
    if labels is None:
        return np.full(row_count, np.nan if data.task == "regression" else -1)
    if len(labels) != row_count:
        raise ValueError(
            f"The method returned {len(labels)} labels; expected {row_count}, the test row count."
        )
    if data.task == "regression":
        return np.asarray(labels, np.float64)
    categorical, target_dtype = pd.Categorical(labels), data.target.dtype
    if categorical.categories is target_dtype.categories:
        return np.asarray(categorical.codes, np.intp)
    target_codes = target_dtype.categories.get_indexer(categorical.categories)
    if (target_codes < 0).any():
        raise ValueError("The method returned labels that are not classes of the target.")
    return np.asarray(np.append(target_codes, -1)[categorical.codes], np.intp)
