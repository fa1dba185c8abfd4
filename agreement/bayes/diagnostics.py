"""Whether the sampler's draws can be trusted."""

import warnings
from dataclasses import dataclass
from typing import Any

from agreement.core import Note, Notes, counted, listed

MOST_RHAT = 1.01
LEAST_ESS = 400


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """The convergence checks of a fit, over all its runs of the sampler.

    Attributes
    ----------
    max_rhat : float
        The largest rank-normalised split R-hat (Vehtari et al. 2021). It must be at most 1.01.
    min_ess : float
        The smallest effective sample size, bulk, tail or of importance weights. It must be at least 400.
    divergences : int
        There must be none.
    retried : bool
        Whether any run failed these checks at first, and was made again with safer settings.
    unusable : tuple of str
        The raters whose results still fail them.
    approximated : tuple of str
        The judges that were fitted against the physicians' posterior. The others were fitted with them.
    """

    max_rhat: float
    min_ess: float
    divergences: int
    retried: bool = False
    unusable: tuple[str, ...] = ()
    approximated: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether every check passed."""
        return self.max_rhat <= MOST_RHAT and self.min_ess >= LEAST_ESS and not self.divergences

    @property
    def notes(self) -> Notes:
        """A note if any check failed."""
        return () if self.ok else (Note("unconverged", str(self)),)

    def __str__(self) -> str:
        checks = (
            f"largest R-hat {self.max_rhat:.3f}, smallest effective sample size {self.min_ess:,.0f}, "
            f"{counted(self.divergences, 'divergence')}"
        )
        if self.ok:
            return f"The sampler converged{' at the second attempt' if self.retried else ''} ({checks})."
        return (
            f"The sampler did not converge, even with safer settings ({checks}). "
            f"The results for {listed(self.unusable)} are unusable."
        )


def import_arviz() -> Any:
    """Import ArviZ without its notice of version 1."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")
        import arviz
    return arviz
