"""How scores map to the latent scale."""

import numpy as np

from agreement.bayes.graded.thresholds import make_thresholds


def test_a_stray_half_point_narrows_no_other_score():
    maximum = np.repeat([1.0, 5.0], 20)
    score = np.r_[np.arange(20) % 2, np.arange(19) % 6, 3.5]
    whole, stray = (make_thresholds(given, maximum, np.array([1.0, 5.0])) for given in (score.round(), score))
    assert [each.values.tolist() for each in stray.cutpoint_sets] == [
        each.values.tolist() for each in whole.cutpoint_sets
    ]
    assert stray.upper[0] == stray.lower[1]
