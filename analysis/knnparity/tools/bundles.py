"""The conda-forge package bundles that knnparity installs on demand."""

from knnparity.tools.install import Bundle

R = Bundle(
    "r",
    "R and rpy2",
    ("r-base=4.5", "r-class", "r-gmodels", "r-survival", "python=3.12", "rpy2=3.6"),
    manual_instructions="install R 4.5 or later with its class and gmodels packages, "
    "and `pip install rpy2`.",
)
# For `verify_in_r`. ISLR, MASS and mlbench hold the data of the examples and benchmarks.
R_PACKAGES = Bundle(
    "r-packages",
    "R with caret, caTools, FNN and pROC",
    (
        *R.specs,
        *("r-caret=7.0", "r-e1071", "r-catools", "r-fnn", "r-proc"),
        *("r-islr", "r-mass", "r-mlbench"),
    ),
    manual_instructions="install R 4.5 or later with its class, gmodels, caret, e1071, caTools, "
    "FNN and pROC packages, and `pip install rpy2`.",
)
# conda-forge builds kknn only up to R 4.4.
R_KKNN = Bundle(
    "r-kknn",
    "R with kknn",
    ("r-base=4.4", "r-class", "r-gmodels", "r-kknn", "python=3.12", "rpy2=3.6"),
    manual_instructions="install R with its class, gmodels and kknn packages, "
    "and `pip install rpy2`.",
)
QUARTO = Bundle(
    "quarto", "Quarto", ("quarto=1.9",), manual_instructions="put Quarto 1.7 or later on your PATH."
)
CJK_FONT = Bundle(
    "fonts",
    "a font for Chinese, Japanese and Korean",
    ("font-ttf-noto-cjk",),
    manual_instructions="use Latin, Greek or Cyrillic names for the columns and classes.",
)


def select_installed_superset(bundle: Bundle) -> Bundle:
    """Return `R_PACKAGES` in place of `R` if it is installed, since it holds all of `R`."""
    return R_PACKAGES if bundle is R and R_PACKAGES.is_installed else bundle
