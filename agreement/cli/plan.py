"""``agreement plan``: how many cases, responses and physicians a study needs."""

import io
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agreement.cli import reading
from agreement.cli.flags import Overwrite, option
from agreement.cli.terminal import say

if TYPE_CHECKING:
    from agreement.planning import StudySize

_OUTPUTS = (".csv", ".png", ".svg", ".pdf")


def plan(
    context: typer.Context,
    pilot: Annotated[
        list[Path] | None, typer.Argument(help="A pilot's ratings. Without one, give --panel-agreement.")
    ] = None,
    *,
    judge: Annotated[str | None, option("The pilot's judge to plan for.")] = None,
    panel_agreement: Annotated[
        float | None, option("Expected QWK (kappa if binary) between physicians.")
    ] = None,
    judge_agreement: Annotated[
        float | None, option("The same for the judge. By default the pilot's, or the panel's.")
    ] = None,
    scale: Annotated[str | None, option("The scale, such as 0..5.")] = None,
    case_share: Annotated[
        float | None,
        option("Share of the variance between cases, without a pilot. By default 0.3."),
    ] = None,
    n_cases: Annotated[list[int] | None, option("A number of cases to try. Repeatable.")] = None,
    items_per_case: Annotated[list[int] | None, option("Responses a case. Repeatable.")] = None,
    physicians_per_item: Annotated[list[int] | None, option("Physicians a response. Repeatable.")] = None,
    n_clusters: Annotated[
        list[int] | None,
        option("A number of clusters, such as clinicians or sites. By default the pilot's. Repeatable."),
    ] = None,
    clusters: Annotated[
        str | None,
        option("Without a pilot: crossed with cases (the default), or nested, holding whole cases."),
    ] = None,
    cluster_share: Annotated[
        float | None, option("Share of the variance between clusters, without a pilot. By default 0.2.")
    ] = None,
    n_rounds: Annotated[int, option("Rounds, for the design that is graded in rounds.")] = 4,
    margin: Annotated[float, option("The non-inferiority margin.")] = 0.1,
    power: Annotated[float, option("The wanted chance of showing non-inferiority.")] = 0.8,
    width: Annotated[float | None, option("A wanted interval width, in place of power.")] = None,
    n_studies: Annotated[int, option("Simulated studies for each design.")] = 1000,
    workers: Annotated[int, option("Processes to simulate in.", min=1)] = 1,
    seed: Annotated[int | None, option("By default a fixed one.")] = None,
    out: Annotated[
        list[Path] | None,
        option("The table as .csv, or the curve as .png, .svg or .pdf. Repeatable."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find by simulation how many cases, responses and physicians show a judge non-inferior."""
    keywords = reading.reading_keywords(context.obj | {"scale": scale})
    from agreement.core import RatingsError, check_writable, write_files
    from agreement.planning import plan_study
    from agreement.readers import paths_of, read_ratings

    for path in out or []:
        if path.suffix.lower() not in _OUTPUTS:
            raise RatingsError(f"cannot tell the format of {path}", f"End its name in {', '.join(_OUTPUTS)}.")
    inputs = paths_of(pilot) if pilot else []
    check_writable(out or [], inputs=inputs, overwrite=overwrite)
    if "cluster" in keywords and not pilot:
        raise RatingsError("--cluster names a pilot's column, and there is no pilot", "Give --n-clusters.")
    ratings = read_ratings(pilot, **keywords) if pilot else None
    if ratings is not None and judge in ratings.panel:  # the file has no column that marks judges
        ratings = read_ratings(pilot or [], **keywords, judges=[judge])
    sizes = {"n_cases": n_cases, "items_per_case": items_per_case, "physicians_per_item": physicians_per_item}
    given: dict[str, Any] = {name: counts for name, counts in sizes.items() if counts}
    given |= {"n_clusters": n_clusters or None, "clusters": clusters, "cluster_share": cluster_share}
    if ratings is not None:
        say(f"Panel: {', '.join(ratings.panel)}")
    say("Simulating...", err=True)
    with ExitStack() as stack:
        pool = (
            stack.enter_context(ProcessPoolExecutor(workers, get_context("spawn"))) if workers > 1 else None
        )
        result = plan_study(
            ratings,
            judge,
            panel_agreement=panel_agreement,
            judge_agreement=judge_agreement,
            scale=None if pilot else scale,
            case_share=case_share,
            n_rounds=n_rounds,
            margin=margin,
            power=power,
            width=width,
            n_studies=n_studies,
            executor=pool,
            rng=seed,
            **given,
        )
    say(repr(result))
    write_files({path: _content(result, path) for path in out or []}, inputs=inputs, overwrite=overwrite)
    for path in out or []:
        say(f"Wrote {path}")


def _content(result: "StudySize", path: Path) -> bytes:
    if path.suffix.lower() == ".csv":
        return result.to_frame().to_csv(index=False).encode()
    from matplotlib.figure import Figure

    figure, file = Figure(figsize=(6.4, 3.6), dpi=300, layout="constrained"), io.BytesIO()
    result.plot(figure.subplots())
    figure.savefig(file, format=path.suffix[1:].lower())
    return file.getvalue()
