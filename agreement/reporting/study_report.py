"""The public way to make a report."""

import html
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from agreement.bayes import RaterFit
from agreement.core import RatingsError, Rng, listed, seed_from
from agreement.matrix import RaterMatrix, as_list, id_text
from agreement.reporting.document import Bullets, Finding, Paragraph, plain
from agreement.reporting.outline import compose
from agreement.reporting.progress import progress_display
from agreement.reporting.saving import Renderer, check_outputs, results_json, write_all
from agreement.study import Inputs, Plan, Results, run_plan, with_worksheet

FilePath = str | os.PathLike[str]


class Report:
    """The results of `report`, ready to be saved in any format. Printed, it gives the verdicts."""

    def __init__(self, results: Results, inputs: Iterable[Path] = ()) -> None:
        self._results = results
        self._inputs = [path.absolute() for path in inputs]
        self._renderer = Renderer(results, compose(results))

    def save(self, *paths: FilePath, figures: FilePath | None = None, responses: Any = None) -> None:
        """Write the report. If any file cannot be made, none is changed.

        Parameters
        ----------
        *paths : path
            The ending gives the format: ``.html`` (one file), ``.docx``, ``.md`` and ``.tex`` (with a folder
            ``NAME-figures``, and for LaTeX the macros in ``NAME-numbers.tex``), ``.json`` (every number),
            ``.bib`` (the references), or ``.xlsx`` (a worksheet of the most disputed items, to adjudicate).
        figures : path, optional
            A folder for each figure as SVG, PDF and PNG, 178 mm wide.
        responses : path or DataFrame, optional
            With the columns ``item`` and ``response``. Their text goes into the worksheet, and nowhere else.
        """
        targets = [Path(path).expanduser() for path in paths]
        folder = None if figures is None else Path(figures).expanduser()
        if not targets and folder is None:
            raise RatingsError("there is nothing to save to", 'Give a path, such as "report.html".')
        inputs = [*self._inputs, *([Path(responses)] if isinstance(responses, str | os.PathLike) else [])]
        check_outputs(targets, folder, inputs)
        texts = response_texts(responses, targets)
        contents = {} if folder is None else self._renderer.images(folder, "svg", "pdf", "png")
        for path in targets:
            contents |= self._renderer.files(path, texts)
        write_all(contents, inputs)

    def to_dict(self) -> dict[str, Any]:
        """Return every result, as the JSON file holds them. An undefined number is None."""
        return results_json(self._results)

    def to_frame(self) -> pd.DataFrame:
        """Return the verdicts as a table, indexed by task (``"all"`` if there is one) and judge."""
        rows = [
            one.to_frame().assign(task=task)
            for task, analysis in self._results.analyses.items()
            for one in analysis.comparisons.values()
        ]
        table = pd.concat(rows) if rows else pd.DataFrame(columns=["task", "name", "verdict"])
        return table.set_index(["task", "name"])

    def __repr__(self) -> str:
        document = self._renderer.document
        lines = [plain((f"{document.label}: " * bool(document.label), document.subtitle, "."))]
        for block in document.opening:
            if isinstance(block, Finding):
                lines.append(plain(("[", block.badge, "] ", block.sentence, " ", block.detail)).strip())
            elif isinstance(block, Paragraph):
                lines.append(plain(block.text))
            elif isinstance(block, Bullets):
                lines += [plain(("Warning: ", item)) for item in block.items]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        page = html.escape(self._renderer.html())
        return (
            f'<iframe title="Report" srcdoc="{page}" style="width: 100%; height: 44rem; border: 0"></iframe>'
        )


def response_texts(responses: Any, targets: Sequence[Path]) -> dict[str, str] | None:
    if responses is None:
        return None
    if not any(path.suffix.lower() == ".xlsx" for path in targets):
        raise RatingsError(
            "responses appear only in the worksheet", "Add an output whose name ends in .xlsx."
        )
    from agreement.readers import read_responses

    return {one["item"]: one["response"] for one in read_responses(responses)}


def report(
    ratings: RaterMatrix | FilePath,
    *,
    fit: RaterFit | bool | None = None,
    primary: str | None = None,
    metric: str | None = None,
    margin: float | None = None,
    weights: Literal["linear", "quadratic"] | None = None,
    tolerance: float | str | None = None,
    cutoff: float | str | None = None,
    by: str | None = None,
    tasks: str | Iterable[str] | None = None,
    pool: bool | None = None,
    worksheet: FilePath | None = None,
    title: str | None = None,
    confidence_level: float | None = None,
    rng: Rng = None,
) -> Report:
    """Analyse a study: each judge against the panel, the panel's reliability, and drafts for a manuscript.

    Tasks and criteria are analysed one by one. The report marks each choice as declared or default.

    Parameters
    ----------
    ratings : RaterMatrix or path
        Or a study file (TOML), which declares everything but `fit`.
    fit : RaterFit or bool, optional
        A fit of these ratings, or True to fit the rater model to each task. By default there is no model, unless
        a study file asks for it.
    primary : str, optional
        The judge that the study is about. The verdicts of several other judges are exploratory.
    metric, margin, weights, tolerance : optional
        As in `compare_judge`.
    cutoff : float or str, optional
        Add the misses and false alarms at this score, as in `cutoff_errors`.
    by : str, optional
        An item attribute. Repeat the comparison in each of its groups.
    tasks : list of str, optional
        The tasks or criteria to analyse. By default all.
    pool : bool, optional
        Whether to pool tasks and criteria, which inflates agreement. By default only criteria are, and only if
        there are over 50, or over 12 with fewer than 10 items each.
    worksheet : path, optional
        A filled adjudication worksheet, whose scores become a reference rater.
    title : str, optional
    confidence_level : float, optional
        By default 0.95.
    rng : int or Generator, optional
        None is a fixed seed.

    Returns
    -------
    Report
        With ``save(*paths)``, ``to_frame()`` and ``to_dict()``.

    Examples
    --------
    >>> import agreement as ag
    >>> study = ag.simulate_panel(n_cases=100, judges={"noisy": ag.SimulatedRater(noise=1.3)})
    >>> ag.report(study.ratings, margin=0.1).to_frame().loc[("all", "noisy"), "verdict"]
    'inferior'
    """
    given = [name for name, value in locals().items() if value is not None and name not in ("ratings", "fit")]
    if not isinstance(fit, RaterFit | bool | None):
        raise RatingsError(
            f"fit is a {type(fit).__name__}", "Give the result of fit_rater_model, True or False."
        )
    if isinstance(ratings, str | os.PathLike) and Path(ratings).suffix.lower() == ".toml":
        from agreement.study import read_study

        if given:
            raise RatingsError(
                f"{listed(given)} cannot change a study file's plan", "Declare it in the file."
            )
        study = read_study(Path(ratings).expanduser())
        return run_report(study.inputs, study.plan, study.wants_model if fit is None else fit)
    if not isinstance(ratings, RaterMatrix):
        raise RatingsError(
            f"expected a RaterMatrix or a study file (.toml), not a {type(ratings).__name__}",
            "Make one with agreement.rater_matrix(table) or agreement.read_ratings(path).",
        )
    plan = Plan(
        title=title,
        primary=None if primary is None else id_text(primary),
        metric=metric,
        margin=margin,
        weights=weights,
        tolerance=tolerance,
        cutoff=cutoff,
        by=by,
        tasks=None if tasks is None else tuple(map(id_text, as_list(tasks))),
        pool=pool,
        confidence_level=confidence_level,
        seed=None if rng is None else seed_from(rng),
    )
    if worksheet is None:
        return run_report(Inputs(ratings, {}), plan, fit or False)
    sheet = Path(worksheet).expanduser()
    return run_report(Inputs(with_worksheet(ratings, sheet), {sheet: "worksheet"}), plan, fit or False)


def run_report(inputs: Inputs, plan: Plan, fit: RaterFit | bool, *, talkative: bool = False) -> Report:
    with progress_display(talkative) as progress:
        results = run_plan(inputs.ratings, plan, fit=fit, files=inputs.files, progress=progress)
    return Report(results, inputs.paths)
