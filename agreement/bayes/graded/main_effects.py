"""Groups' main effects, which are not shrunk as the differences between pools are."""

import numpy as np

from agreement.bayes.graded.layout import JUDGE_BY_STRATUM, STRATUM, Layout
from agreement.bayes.graded.likelihood import N_SCALARS
from agreement.core import Floats

_PRIOR_SD = 1.0


class MainEffects:
    """A rotation of the strata's contrasts, after which the first few are the groups' main effects."""

    def __init__(self, layout: Layout) -> None:
        group = layout.strata[:, 1]
        n_strata, n_main = len(group), int(group.max())
        blocks = [np.flatnonzero(layout.source == source) for source in (STRATUM, JUDGE_BY_STRATUM)]
        # One entry for each free effect: its prior SD, or 0 where that is estimated.
        self.fixed_spread = np.zeros(len(layout.source))
        self.n_scores = layout.n_scores.copy()
        self._blocks = []
        for block in blocks:
            self.fixed_spread[block[:n_main]] = _PRIOR_SD * np.sqrt(n_strata / (n_main + 1))
        if 0 < n_main < n_strata - 1:
            # The transpose of the map from contrasts to effects in `unpack`.
            member = (group[:, None] == np.arange(n_main)).astype(float)
            shared = member[:-1].sum(axis=0) / (n_strata + np.sqrt(n_strata)) + member[-1] / np.sqrt(n_strata)
            self._rotation = np.linalg.qr(member[:-1] - shared, mode="complete")[0]
            self._blocks = [N_SCALARS + layout.design.n_cuts + block for block in blocks]
            for block in blocks:
                self.n_scores[block] = (self._rotation**2).T @ layout.n_scores[block]

    def to_kernel(self, parameters: Floats) -> Floats:
        return self._rotated(parameters, back=False)

    def from_kernel(self, gradient: Floats) -> Floats:
        return self._rotated(gradient, back=True)

    def _rotated(self, vector: Floats, back: bool) -> Floats:
        rotated = vector.copy() if self._blocks else vector
        for block in self._blocks:
            rotated[block] = (self._rotation.T if back else self._rotation) @ vector[block]
        return rotated
