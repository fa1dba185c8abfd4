"""What the draft Methods say of the rater model. Every task gives the same sentences, so each is said once."""

from collections.abc import Iterator, Mapping
from functools import partial

from agreement.core import with_code
from agreement.reporting import references
from agreement.reporting.document import Text, joined, text
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis.item_ranges import range_name, shares_outside
from agreement.study import Model, Results


def _models(results: Results) -> dict[str, Model]:
    return {task: one.model for task, one in results.analyses.items() if one.model}


def _where(tasks: list[str], results: Results) -> Text:
    return "" if len(tasks) == len(_models(results)) else (" on ", wording.on_tasks(tasks, results, 6))


def main_methods(results: Results) -> Iterator[Text]:
    models = _models(results)
    for is_nominal in dict.fromkeys(one.is_nominal for one in models.values()):
        yield text(
            "Each rater's {}{} came from a Bayesian rater model ({}; {}), in which physicians alone defined the scale.",
            "error rate" if is_nominal else "bias and noise (the size of its errors apart from bias)",
            _where([task for task, one in models.items() if one.is_nominal == is_nominal], results),
            references.DAWID if is_nominal else references.SAMEJIMA,
            references.PYMC,
        )


def model_methods(results: Results) -> Iterator[Text]:
    models, where = _models(results), partial(_where, results=results)

    def noted(code: str) -> list[str]:
        return [task for task, one in models.items() if with_code(one.notes, code)]

    for method in dict.fromkeys(one.method for one in models.values()):
        tasks = where([task for task, one in models.items() if one.method == method])
        yield ("For the rater model", tasks, ", we", f" used a {method[:1].lower()}{method[1:]}")
    yield from _judges_fits(models)
    if tasks := noted("cluster"):
        yield text("The model allowed for clusters as well as cases{}.", where(tasks))
    if tasks := noted("weighted"):
        yield text("The model's likelihood counted items by their sampling weights{}.", where(tasks))
    if tasks := noted("cluster-fixed"):
        yield text("The model's intervals speak of the study's own clusters, not of others{}.", where(tasks))
    if not all(one.is_nominal for one in models.values()):
        yield (
            "Given 30 or more items and over two distinct scores, a Bayesian bootstrap of the residuals added any "
            "error that the fitted distributions missed."
        )
    yield text(
        "A fit was accepted only with R-hat of at most 1.01, effective sample sizes of at least 400 and no "
        "divergences ({}).",
        references.VEHTARI,
    )
    yield from _placements(models, results)


def _judges_fits(models: Mapping[str, Model]) -> Iterator[Text]:
    is_approximate = [
        name in one.diagnostics.approximated for one in models.values() for name in one.placements
    ]
    if any(is_approximate):
        yield text(
            "The importance sampling ({}) started from a Laplace approximation, and was kept only if its weights were "
            "even enough and the judge's scores would barely have moved the physicians' posterior.",
            references.CORNUET,
        )
    if not all(is_approximate):
        who = "Otherwise a judge" if any(is_approximate) else "Each judge"
        yield f"{who} was sampled together with the physicians, in a run of its own."


def _placements(models: Mapping[str, Model], results: Results) -> Iterator[Text]:
    placed = [one for model in models.values() for one in model.placements.values()]
    if any(one.observed for one in placed):
        yield "A judge's bias was set against the range predicted for physicians, and against those observed."
    own_scale = {
        name: None
        for task, model in models.items()
        for name in results.analyses[task].design.judge_scales
        if name in model.placements
    }
    if own_scale:
        yield text(
            "The model gave no bias for {}, and only the noise that remained after equating to the physicians' scale.",
            joined(own_scale, last=" and "),
        )
    if ranged := [model for model in models.values() if shares_outside(model, results.judges)]:
        yield (
            f"On each item, a judge's score was set against the {range_name(ranged[0])} predicted for a new physician "
            "from the physicians' scores alone, and each physician's against that from the item's other physicians."
        )
