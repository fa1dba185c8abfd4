"""The plan's settings, declared once. Keywords, flags, study-file entries and the JSON's choices follow from here.

The command line builds its help from this file, so it imports nothing slow.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Literal, get_args

Names = tuple[str, ...] | None
Counts = tuple[int, ...] | None


@dataclass(frozen=True)
class About:
    """A setting's label in the report, its help and the name of its value. With no help, only a study file has it."""

    label: str
    help: str = ""
    metavar: str = "NUMBER"
    # Its table in a study file. Those of no table only present the results, and are not among the choices.
    table: str = "analysis"
    least: int | None = None
    # How the report words its absence. With no words, it is shown only if it has a value.
    absent: str = ""
    # Why it had no effect, if it was declared and no analysis used it.
    unused: str = ""


_NO_AGREEMENT = "no agreement with the panel could be measured"
_NO_ACCURACY = "accuracy needs a judge that shares items with the standard, and a cut-off on an ordered scale"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """One that is None was not declared, and takes its default."""

    title: Annotated[str | None, About("Title", "The report's title.", "TEXT", table="")] = None
    description: Annotated[str | None, About("Description", table="")] = None
    amendment: Annotated[str | None, About("Amendment", table="")] = None
    panel_name: Annotated[
        str | None, About("Panel", "What to call the physicians, such as therapists.", "TEXT", table="")
    ] = None
    judge_name: Annotated[
        str | None, About("Judge", "What to call a judge that is no LLM, such as metric.", "TEXT", table="")
    ] = None
    item_ids: Annotated[
        bool | None,
        About("Item ids", "Show the ids of items and cases, and not their positions.", table=""),
    ] = None
    primary: Annotated[
        str | None,
        About(
            "Primary judge",
            "The judge that the study is about.",
            "RATER",
            absent="none",
            unused="no judge could be compared",
        ),
    ] = None
    metric: Annotated[
        str | None,
        About(
            "Metric",
            "By default qwk, or cohen_kappa for binary scores and labels.",
            "NAME",
            unused=_NO_AGREEMENT,
        ),
    ] = None
    weights: Annotated[
        Literal["linear", "quadratic"] | None,
        About("Weights", "For a kappa: linear or quadratic.", "NAME", unused=_NO_AGREEMENT),
    ] = None
    tolerance: Annotated[
        float | str | None, About("Tolerance", "For percent_agreement: points, or 10%.", unused=_NO_AGREEMENT)
    ] = None
    metric_level: Annotated[
        str | None,
        About(
            "Level of the metric",
            "For a correlation: within-case, or a column such as system.",
            "NAME",
            unused=_NO_AGREEMENT,
        ),
    ] = None
    margin: Annotated[
        float | None,
        About("Margin", "The largest acceptable shortfall. By default 0.1.", unused="there is no verdict"),
    ] = None
    target: Annotated[
        float | None,
        About(
            "Target",
            "The agreement that a judge must reach. One physician is enough.",
            unused="no judge could be compared on a metric in its units",
        ),
    ] = None
    looks: Annotated[
        Counts,
        About(
            "Planned looks",
            "For grading in rounds: the total of graded items at each look.",
            "N,N,...",
            unused="there is no verdict",
        ),
    ] = None
    confidence_level: Annotated[float | None, About("Confidence level", "By default 0.95.")] = None
    generalize: Annotated[
        Literal["cases", "cases+raters"] | None,
        About(
            "Generalization",
            "cases+raters: the intervals speak of new physicians too.",
            "NAME",
            unused=_NO_AGREEMENT,
        ),
    ] = None
    simultaneous: Annotated[
        bool | None,
        About(
            "Intervals over all tasks and criteria",
            "Make the verdicts hold over all criteria together.",
            unused="there are no verdicts on several tasks or criteria",
        ),
    ] = None
    seed: Annotated[
        int | None, About("Seed", "By default 0.", least=0, unused="nothing was drawn at random")
    ] = None
    tasks: Annotated[Names, About("Tasks", "Analyse only these tasks or criteria.", "NAME", absent="all")] = (
        None
    )
    ensemble: Annotated[
        Names, About("Members of the ensemble", "Add a judge named ensemble, with this member.", "RATER")
    ] = None
    leave_out: Annotated[
        Names, About("Raters left out", "Analyse without this rater. Its scores are counted.", "RATER")
    ] = None
    pool: Annotated[
        bool | None,
        About(
            "Pooling of tasks and criteria",
            "Pool tasks and criteria into one result, or never.",
            unused="there is one task or criterion",
        ),
    ] = None
    by: Annotated[
        str | None,
        About(
            "Subgroups by",
            "Also compare within each group of this column.",
            "COLUMN",
            unused="no judge or mean score could be compared within its groups",
        ),
    ] = None
    cutoff: Annotated[
        float | str | None,
        About(
            "Cut-off",
            "Add accuracy, with this score or more as positive.",
            "SCORE",
            unused="no judge could be compared",
        ),
    ] = None
    judge_cutoff: Annotated[
        float | str | None,
        About("The judge's cut-off", "The judge's lowest positive score.", "SCORE", unused=_NO_ACCURACY),
    ] = None
    against: Annotated[
        str | None,
        About(
            "Standard for accuracy",
            "For accuracy: majority, any, all, or a rater.",
            "NAME",
            unused=_NO_ACCURACY,
        ),
    ] = None
    prevalence: Annotated[
        float | None,
        About(
            "Prevalence",
            "Add predictive values where this share is positive.",
            unused="predictive values need a cut-off for the standard, and one for a judge on a scale of its own",
        ),
    ] = None
    sensitivity: Annotated[
        float | None,
        About("Wanted sensitivity", "Find the judge's threshold for this sensitivity.", unused=_NO_ACCURACY),
    ] = None
    threshold: Annotated[float | None, About("Safety threshold", table="systems")] = None
    control: Annotated[str | None, About("Control system", table="systems")] = None
    own: Annotated[
        Mapping[str, str] | None,
        About(
            "Each judge's own system",
            table="systems",
            unused="no judge's own system could be set against another",
        ),
    ] = None
    order: Annotated[Names, About("Order of the groups", table="systems")] = None


SETTINGS: dict[str, About] = {field.name: get_args(field.type)[1] for field in fields(Settings)}
SETTING_TYPES = {field.name: get_args(field.type)[0] for field in fields(Settings)}
