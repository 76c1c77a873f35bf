"""The embedded data."""

import numpy as np
from sklearn.datasets import load_breast_cancer

import knnparity as kp


def test_wdbc_equals_the_copy_in_scikit_learn():
    table, (values, is_benign) = kp.load_wdbc(), load_breast_cancer(return_X_y=True)
    np.testing.assert_array_equal(table.drop(columns="diagnosis"), values)
    np.testing.assert_array_equal(table["diagnosis"] == "Benign", is_benign == 1)
