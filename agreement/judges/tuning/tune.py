"""Teaching a judge the panel's scores on a few cases: by examples or new instructions in its prompt, or by LoRA."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from agreement.core import RatingsError, counted, listed, seed_from, with_keywords
from agreement.judges.checks import input_paths, option_entries
from agreement.judges.definition import (
    DefinitionLike,
    JudgeDefinition,
    as_definition,
    changed,
    definition_hash,
    digest,
)
from agreement.judges.options import NOT_IN_TUNING, TuningKeywords, TuningOptions
from agreement.judges.tuning.few_shot import FewShot
from agreement.judges.tuning.folder import DEFINITION_FILE, is_main_process, locked_folder, remove_checkpoints
from agreement.judges.tuning.gepa_search import GepaSearch
from agreement.judges.tuning.lora import LoraTraining
from agreement.judges.tuning.split import load_split, split_cases
from agreement.judges.tuning.training_scores import gather_scores
from agreement.matrix import RaterMatrix, parts_of
from agreement.readers import read_responses


@with_keywords(option_entries(TuningOptions, NOT_IN_TUNING))
def tune_judge(
    ratings: RaterMatrix,
    responses: Any,
    definition: DefinitionLike,
    out: str | os.PathLike[str],
    *,
    name: str | None = None,
    **keywords: Unpack[TuningKeywords],
) -> JudgeDefinition:
    """Teach a judge the panel's scores on 20% of the cases. Run again, it resumes.

    The defaults follow PrecepTron (Buckley et al. 2026, arXiv:2609.12822): a LoRA adapter of rank 16,
    trained on low, middle and high scores in balance. The loss is the cross-entropy of the answer alone,
    after the very prompt that `run_judge` uses. The new judge records its training cases, so that
    comparisons leave them out.

    Parameters
    ----------
    ratings : RaterMatrix
        The panel's scores. Judges' and adjudicated scores are not learnt from.
    responses, definition
        As for `run_judge`. A judge with no scale takes the ratings' scale.
    out : path
        A folder for ``judge.toml``, ``adapter/``, ``split.json`` and ``tuning.json``.
    name : str, optional
        The new judge's name. By default the old one's, with "-tuned", "-gepa" or "-5-shot" and any seed but 0.
    **keywords

    Returns
    -------
    JudgeDefinition
        The new judge, as saved in ``judge.toml``. After a dry run, the judge as it was.

    Examples
    --------
    >>> import tempfile
    >>> import agreement as ag
    >>> ratings = ag.simulate_panel(n_cases=10, items_per_case=6).ratings
    >>> responses = [{"item": item, "response": f"The text of {item}."} for item in ratings.items]
    >>> judge = JudgeDefinition(model="Qwen/Qwen3-8B", rubric="5 is flawless.")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tuned = tune_judge(ratings, responses, judge, folder, few_shot=3)
    >>> tuned.rater, len(tuned.examples), len(tuned.training_cases)
    ('Qwen3-8B-3-shot', 3, 2)
    """
    options = TuningOptions(**keywords)
    folder, seed, where, split = Path(out), seed_from(options.rng), options.where or {}, options.split
    if not 0 < options.learning_rate < 1:
        raise RatingsError(
            f"learning_rate is {options.learning_rate}", "Give a small positive number, such as 2e-4."
        )
    if options.gepa and options.few_shot:
        raise RatingsError("both --gepa and --few-shot are given", "Tune twice, one after the other.")
    if not options.gepa and (options.url or options.api_key_env or options.api_key_command):
        raise RatingsError("only GEPA calls a server", "Add --gepa, or drop --url and its key.")
    texts = read_responses(responses)
    base = _with_scale(as_definition(definition), ratings.select(**where), texts)
    if isinstance(split, str | os.PathLike):
        case_split = load_split(Path(split), ratings)
    else:
        case_split = split_cases(ratings, seed_from(split))
    if seen := sorted(set(base.training_cases) & set(case_split.held_out_cases)):
        raise RatingsError(
            f"the judge has already learnt from cases that this split holds out: {listed(seen, 5)}",
            "Give --split the split.json that it was made with.",
        )
    scores, notes = gather_scores(ratings, texts, base, case_split, where)
    label = "gepa" if options.gepa else f"{options.few_shot}-shot" if options.few_shot else "tuned"
    judge = changed(
        base,
        name=name or f"{base.rater}-{label}" + (f"-seed{seed}" if seed else ""),
        training_cases=sorted({*base.training_cases, *case_split.training_cases}),
        tuning_seed=seed,
    )
    # Each method has `notes` and `settings` for the record, a `plan` for a dry run, and `run`.
    kind = GepaSearch if options.gepa else FewShot if options.few_shot else LoraTraining
    method = kind(scores, judge, options, seed)
    drawn = (
        f"Drew on {counted(len(scores), 'panel score')} of {len(case_split.training_cases):,} training cases; "
        f"{counted(len(case_split.held_out_cases), 'case')} held out."
    )
    if options.dry_run:
        print(drawn, *notes, *method.notes, method.plan, "Nothing was sent or written.", sep="\n")
        return base
    record = {
        "version": 1,
        "judge": definition_hash(base),
        "data": digest(
            [case_split.training_cases, [(scored.call.input_hash, scored.score) for scored in scores]]
        ),
        "notes": [drawn, *notes, *method.notes],
        **method.settings,
    }
    inputs = input_paths(responses, definition, split, base.model, base.adapter)
    with locked_folder(folder, record, case_split, inputs, options.overwrite):
        tuned = method.run(folder)
        if is_main_process():
            tuned.save(folder / DEFINITION_FILE, overwrite=options.overwrite)
            remove_checkpoints(folder)
    return tuned


def _with_scale(
    definition: JudgeDefinition, ratings: RaterMatrix, responses: Sequence[Mapping[str, Any]]
) -> JudgeDefinition:
    """Give a judge with no scale the panel's, unless that would overrule what sets an item's scale apart."""
    scales = set(parts_of(ratings).scales)
    own = any(response.get("scale") and response.get("max_score") is None for response in responses)
    if definition.scale or len(scales) > 1 or own:
        return definition
    return changed(definition, scale=scales.pop())
