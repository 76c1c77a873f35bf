"""The reference model on a table with more columns than rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from knnparity import Dataset
from knnparity.studies.evaluate.reference import predict_with_reference


@pytest.mark.slow
def test_a_wide_table_gives_the_probabilities_of_plain_logistic_regression():
    rng, codes = np.random.default_rng(0), np.arange(60) % 3
    features = pd.DataFrame(rng.normal(size=(60, 200)) + 0.2 * codes[:, None]).rename(columns=str)
    train = Dataset("wide", features[:40], pd.Series(pd.Categorical(codes[:40].astype(str))))
    scaled = (features - features[:40].mean()) / features[:40].std()
    model = LogisticRegression(tol=1e-10, max_iter=1000).fit(scaled[:40], codes[:40])
    actual = pd.DataFrame(predict_with_reference(train, features[40:], 0).columns)
    np.testing.assert_allclose(actual, model.predict_proba(scaled[40:]), atol=0.005)
