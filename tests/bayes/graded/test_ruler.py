"""How scores map to the latent scale."""

import numpy as np

from agreement.bayes.graded.ruler import make_ruler


def test_a_stray_half_point_narrows_no_other_score():
    maximum = np.repeat([1.0, 5.0], 20)
    score = np.r_[np.arange(20) % 2, np.arange(19) % 6, 3.5]
    whole, stray = (make_ruler(one, maximum, np.array([1.0, 5.0])) for one in (score.round(), score))
    assert [one.values.tolist() for one in stray.ladders] == [one.values.tolist() for one in whole.ladders]
    assert stray.upper[0] == stray.lower[1]
