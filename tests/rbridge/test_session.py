"""Values on their way to the R child process."""

import numpy as np


def test_numpy_scalars_in_an_object_array_reach_r(r):
    texts, flags = np.array([np.str_("a"), None], object), np.array([np.True_, None], object)
    actual = r.call("identity", {np.str_("texts"): texts, "flags": flags})
    assert actual == {"texts": ["a", None], "flags": [True, None]}
