"""The embedded datasets: WDBC and the oropharynx trial."""

from functools import cache
from importlib.resources import files

import pandas as pd

from knnparity.data.dataset import Dataset

_WDBC_CREDIT = "W. H. Wolberg, W. N. Street and O. L. Mangasarian, UCI Machine Learning Repository"
_OROPHARYNX_CREDIT = (
    "the Radiation Therapy Oncology Group, through J. D. Kalbfleisch and R. L. Prentice, "
    "The Statistical Analysis of Failure Time Data"
)


def load_wdbc() -> pd.DataFrame:
    """Load the Wisconsin Diagnostic Breast Cancer (WDBC) data.

    The data are by W. H. Wolberg, W. N. Street and O. L. Mangasarian (UCI Machine Learning
    Repository, CC BY 4.0).

    Returns
    -------
    pandas.DataFrame of shape (569, 31)
        One row per biopsy, in the tutorial's order: the categorical `diagnosis` ("Benign" or
        "Malignant"), then the mean, standard error and worst value of 10 measurements.

    Examples
    --------
    >>> load_wdbc()["diagnosis"].value_counts().to_dict()
    {'Benign': 357, 'Malignant': 212}
    """
    with files(__package__).joinpath("wdbc.csv").open("rb") as file:
        # Arrow rounds every number correctly, and the copy consolidates the columns into one block.
        return pd.read_csv(file, engine="pyarrow").astype({"diagnosis": "category"}).copy()


def load_wdbc_dataset() -> Dataset:
    table = load_wdbc()
    return Dataset(
        name="Wisconsin Diagnostic Breast Cancer (WDBC)",
        features=table.drop(columns="diagnosis"),
        target=table["diagnosis"],
        positive="Malignant",
        positive_rule="it names the disease",
        credit=_WDBC_CREDIT,
        infer_groups=False,
    )


def load_oropharynx() -> pd.DataFrame:
    """Load the data of a trial in carcinoma of the oropharynx, run from 1968 to 1972.

    The measurements are the Radiation Therapy Oncology Group's, as printed by J. D. Kalbfleisch and
    R. L. Prentice in The Statistical Analysis of Failure Time Data. They are the rows of
    `d.oropha.rec` (H. K. Gjessing's invGauss, through SurvSet), without the institution's code.

    Returns
    -------
    pandas.DataFrame of shape (192, 10)
        One row per patient. Baseline variables: `age`, `sex`, `grade` (1 well to 3 poorly
        differentiated), `condition` (1 no disability to 4 confined to bed), `site`, `n_stage`
        (0 to 3), `treatment` and `t_stage`. Outcome: `days` from diagnosis, and `died` (False if
        censored).

    Examples
    --------
    >>> len(trial := load_oropharynx()), int(trial["died"].sum())
    (192, 139)
    """
    dtypes = dict.fromkeys(("sex", "site", "treatment", "t_stage"), "category") | {"died": "bool"}
    with files(__package__).joinpath("oropharynx.csv").open("rb") as file:
        return pd.read_csv(file, dtype=dtypes)


def load_oropharynx_dataset() -> Dataset:
    table = load_oropharynx()
    table = table.astype(dict.fromkeys(table.select_dtypes("integer"), "float64"))
    return Dataset(
        name="The oropharynx trial",
        features=table.drop(columns=["t_stage", "days", "died"]),
        target=table["t_stage"],
        time=table["days"],
        event=table["died"],
        set_aside={"days": "the follow-up time", "died": "the event"},
        credit=_OROPHARYNX_CREDIT,
        infer_groups=False,
    )


def is_embedded(data: Dataset) -> bool:
    """Compare `data` with the embedded dataset of its credit. Only those may be shown in full."""
    if (reference := _load_by_credit(data.credit)) is None:
        return False
    return all(
        getattr(reference, name) is getattr(data, name)
        or (
            getattr(data, name) is not None and getattr(data, name).equals(getattr(reference, name))
        )
        for name in ("features", "target", "time", "event")
    )


@cache
def _load_by_credit(credit: str) -> Dataset | None:
    loaders = {_WDBC_CREDIT: load_wdbc_dataset, _OROPHARYNX_CREDIT: load_oropharynx_dataset}
    return loaders[credit]() if credit in loaders else None
