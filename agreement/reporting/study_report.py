"""The public way to make a report."""

import html
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from agreement.bayes import RaterFit
from agreement.core import (
    ProgressBar,
    RatingsError,
    Result,
    Rng,
    seed_from,
    with_keywords,
    write_files,
)
from agreement.matrix import RaterMatrix, as_list
from agreement.readers import read_responses
from agreement.reporting.document import Block, Bullets, Finding, Paragraph, plain
from agreement.reporting.saving import Renderer, check_outputs
from agreement.reporting.sections.conclusions import CONCLUSIONS
from agreement.reporting.sections.placement import PLACEMENT
from agreement.study import SETTINGS, Inputs, Plan, Results, run_plan

FilePath = str | os.PathLike[str]
# The seed is `rng`, as in every other function.
_KEYWORDS = {
    name: f"optional\n    {about.help}" for name, about in SETTINGS.items() if about.help and name != "seed"
}


class Report(Result):
    """The results of `report`, ready to be saved in any format. Printed, it gives the verdicts.

    What is saved names raters, criteria, labels and the groups analysed, and quotes no other cell of the ratings.
    Only the adjudication worksheet has the items' ids, unless ``item_ids=True``.
    """

    def __init__(self, results: Results, inputs: Iterable[Path] = ()) -> None:
        self._results = results
        self._inputs = [path.absolute() for path in inputs]
        self._renderer = Renderer(results)

    @property
    def rater_codes(self) -> dict[str, str]:
        """The code of each rater who is named by an e-mail address, with that name. No report holds this key."""
        return dict(self._results.key.raters)

    def save(
        self,
        *paths: FilePath,
        figures: FilePath | None = None,
        responses: Any = None,
        overwrite: bool = False,
    ) -> None:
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
        overwrite : bool
            Also replace files that were edited, or that another program wrote. An input is never replaced.
        """
        targets = [Path(path).expanduser() for path in paths]
        folder = None if figures is None else Path(figures).expanduser()
        if not targets and folder is None:
            raise RatingsError("there is nothing to save to", 'Give a path, such as "report.html".')
        inputs = [*self._inputs, *([Path(responses)] if isinstance(responses, str | os.PathLike) else [])]
        check_outputs(targets, folder, inputs, overwrite)
        texts = response_texts(responses, targets)
        contents = {} if folder is None else self._renderer.images(folder, "svg", "pdf", "png")
        for path in targets:
            contents |= self._renderer.files(path, texts)
        write_files(contents, inputs=inputs, overwrite=overwrite, create_folders=True)

    def to_dict(self) -> dict[str, Any]:
        """Return every result, as the JSON file holds them. An undefined number is None."""
        return self._results.to_dict()

    def to_frame(self) -> pd.DataFrame:
        """Return the verdicts as a table, indexed by task (``"all"`` if there is one) and judge."""
        rows = [
            comparison.to_frame().assign(task=name)
            for name, task in self._results.analyses.items()
            for comparison in task.comparisons.values()
        ]
        table = pd.concat(rows) if rows else pd.DataFrame(columns=["task", "name", "verdict"])
        return table.set_index(["task", "name"])

    def cite(self) -> str:
        """Return the report's findings, one to a line."""
        document = self._renderer.document
        findings = (block for block in document.opening if isinstance(block, Finding))
        lines = [plain((block.sentence, " ", block.detail)).strip() for block in findings]
        return "\n".join(lines) or plain((document.subtitle, "."))

    def _shown_table(self) -> None:
        return None

    def _heading(self) -> str:
        document = self._renderer.document
        lines = [plain(((f"{document.label}: " if document.label else ""), document.subtitle, "."))]
        lines += self._prose([*document.opening, *self._main_blocks(*CONCLUSIONS, PLACEMENT)])
        if codes := [f"{code} is {name}" for code, name in self.rater_codes.items()]:
            lines.append(plain(f"Key to the raters, which the report does not hold: {'; '.join(codes)}."))
        return "\n".join(lines)

    def _main_blocks(self, *titles: str) -> list[Block]:
        return [
            block for part in self._renderer.document.main if part.title in titles for block in part.blocks
        ]

    def _prose(self, blocks: Iterable[Block]) -> Iterator[str]:
        """Give the prose of these blocks as the terminal shows it."""
        for block in blocks:
            if isinstance(block, Finding):
                yield plain(("[", block.badge, "] ", block.sentence, " ", block.detail)).strip()
                yield from (plain(("  ", caution)) for caution in (*block.cautions, *block.advice))
            elif isinstance(block, Paragraph):
                yield plain(block.text)
            elif isinstance(block, Bullets):
                for item, advice in zip(block.items, block.advice, strict=True):
                    in_full = self._results.key.warnings.get(plain(item))
                    yield plain(in_full or ("Warning: ", item, " ", advice)).strip()

    def _placement_lines(self) -> list[str]:
        """What the rater model adds to the printed report."""
        return list(self._prose(self._main_blocks(PLACEMENT)))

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
    return {row["item"]: row["response"] for row in read_responses(responses)}


@with_keywords(_KEYWORDS)
def report(
    ratings: RaterMatrix | FilePath,
    *,
    fit: RaterFit | bool | None = None,
    worksheet: FilePath | None = None,
    probes: FilePath | Sequence[FilePath] | None = None,
    rng: Rng = None,
    **settings: Any,
) -> Report:
    """Analyse a study: each judge against the panel, the panel's reliability, and drafts for a manuscript.

    Tasks and criteria are analysed one by one. By default only criteria are pooled, and only if there are over 50,
    or over 12 with fewer than 10 items each. The report marks each choice as declared or default. With several
    judges, the verdicts of all but the primary one are exploratory.

    Parameters
    ----------
    ratings : RaterMatrix or path
        Or a study file (TOML), which declares everything but `fit` and `item_ids`.
    fit : RaterFit or bool, optional
        A fit of these ratings, or True to fit the rater model to each task. By default there is no model, unless
        a study file asks for it.
    worksheet : path, optional
        A filled adjudication worksheet, whose scores become a reference rater.
    probes : path or list of paths, optional
        Run files from `probe_judge`.
    rng : int or Generator, optional
        None is a fixed seed.
    **settings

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
    if not isinstance(fit, RaterFit | bool | None):
        raise RatingsError(
            f"fit is a {type(fit).__name__}", "Give the result of fit_rater_model, True or False."
        )
    if isinstance(ratings, str | os.PathLike) and Path(ratings).suffix.lower() == ".toml":
        from agreement.study import read_study, refuse_beside_a_study

        given = settings | {"worksheet": worksheet, "probes": probes, "rng": rng}
        item_ids = given.pop("item_ids", None)
        refuse_beside_a_study([name for name, value in given.items() if value is not None])
        study = read_study(Path(ratings).expanduser())
        plan = study.plan if item_ids is None else replace(study.plan, item_ids=bool(item_ids))
        return _run_report(study.inputs, plan, study.wants_model if fit is None else fit)
    if not isinstance(ratings, RaterMatrix):
        raise RatingsError(
            f"expected a RaterMatrix or a study file (.toml), not a {type(ratings).__name__}",
            "Make one with agreement.rater_matrix(table) or agreement.read_ratings(path).",
        )
    plan = Plan(**settings, seed=None if rng is None else seed_from(rng))
    sheet = None if worksheet is None else Path(worksheet).expanduser()
    probed = [Path(path).expanduser() for path in as_list(probes or [])]
    return _run_report(Inputs(ratings, {}).with_files(probed, sheet), plan, fit or False)


def _run_report(inputs: Inputs, plan: Plan, fit: RaterFit | bool) -> Report:
    with ProgressBar() as progress:
        classical = run_plan(inputs, plan, progress)
    with ProgressBar() as progress:
        results = classical.with_model(progress, None if fit is True else fit) if fit else classical.results
    return Report(results, inputs.paths)
