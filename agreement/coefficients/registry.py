"""The single-score agreement metrics, by name. Each registers itself beside its public function."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from agreement.coefficients.inputs import Inputs
from agreement.core import Estimate, Grouped, RatingsError, Reference, suggestion
from agreement.inference import (
    Builder,
    Recipe,
    Sample,
    Statistic,
    estimate,
)
from agreement.matrix import GRADED_VOTES, Scale

Level = Literal["nominal", "ordinal", "interval", "ratio"]


@dataclass(frozen=True)
class Metric:
    """All that the package knows of a metric, with its setting applied."""

    label: str
    kernel: Builder
    # Its name in a Methods paragraph, where that is not the label, and the sources to cite there.
    title: str = ""
    references: tuple[Reference, ...] = ()
    # In a comparison: the physicians' side if it is not `kernel`, and the judge's if it is not the physicians'
    # on two raters. The judge's takes a sample whose rater 0 is the judge.
    panel_kernel: Builder | None = None
    judge_kernel: Builder | None = None
    # Both sides' kernel where tasks or criteria are pooled, with chance taken within each.
    stratified_kernel: Builder | None = None
    # Whether it has kappa's units, and so a default margin.
    kappa_like: bool = True
    # Whether it gives 0 to a rater who ignores the items.
    zero_by_chance: bool = True
    higher_is_better: bool = True
    # Whether it takes scores between the levels, such as the physicians' mean.
    takes_fractions: bool = False
    # Whether it reads best as a percentage.
    is_share: bool = False
    # Whether the label is short for the title, and so follows it in brackets.
    is_acronym: bool = False
    # How near two scores must be to count as agreeing, in words.
    closeness: str = ""
    # What it orders, such as "responses", if it asks only about order. It then takes a judge on a scale of its own.
    orders: str = ""
    key: str = ""

    @property
    def ignores_bias(self) -> bool:
        return bool(self.orders)

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.label, lambda sample: (self._stratified(sample) or self.kernel)(sample))

    def _stratified(self, sample: Sample) -> Builder | None:
        return self.stratified_kernel if sample.is_stratified else None

    def among(self, physicians: Sample) -> Statistic:
        """Physicians against each other, with the weights that `against_singles` can share."""
        return (self._stratified(physicians) or self.panel_kernel or self.kernel)(physicians)

    def against_singles(self, sample: Sample) -> Statistic:
        """Rater 0 against one of the others at a time."""
        if self.judge_kernel and not self._stratified(sample):
            return self.judge_kernel(sample)
        return self.among(sample.against_the_rest)


# Takes the scale, and the setting's value or None.
Maker = Callable[[Scale, Any], Metric]

_REGISTRY: dict[str, tuple[Maker, str | None]] = {}
_SHORT_NAMES = {"correlation": "spearman", "kappa": "cohen_kappa", "alpha": "krippendorff_alpha"}


def register(key: str, setting: str | None = None) -> Callable[[Maker], Maker]:
    """Enter a metric under its public function's name, with the one keyword that it takes, if any."""
    return lambda maker: _REGISTRY.setdefault(key, (maker, setting))[0]


def default_metric(scale: Scale) -> str:
    if scale == GRADED_VOTES:
        return "qwk"
    return "cohen_kappa" if scale.is_binary or scale.kind == "nominal" else "qwk"


def find_metric(name: str | None, scale: Scale, **settings: object) -> Metric:
    """Look a metric up by its function's name. With no name, take the one that suits the scale."""
    key = default_metric(scale) if name is None else _SHORT_NAMES.get(str(name), str(name))
    if key not in _REGISTRY:
        raise RatingsError(f"metric={name!r} is unknown", suggestion(name, _REGISTRY))
    maker, own = _REGISTRY[key]
    for setting, value in settings.items():
        if value is not None and setting != own:
            takers = ", ".join(metric for metric, (_, theirs) in _REGISTRY.items() if theirs == setting)
            raise RatingsError(
                f"{key} takes no {setting}", f"Leave it out, or choose metric= from: {takers}."
            )
    return replace(maker(scale, settings.get(own or "")), key=key)


def coefficient(name: str, inputs: Inputs, **settings: object) -> Estimate | Grouped[Estimate]:
    """Estimate the named metric as the public functions do."""
    any_scale = find_metric(name, inputs.parts.scales[0], **settings).ignores_bias

    def analyse(sample: Sample) -> Estimate:
        return estimate(find_metric(name, sample.scale, **settings).recipe, sample, inputs.options)

    return inputs.by_group(analyse, any_scale=any_scale)
