"""Teaching a judge the panel's scores on a few cases: by examples in its prompt, or by a LoRA adapter."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, Rng, counted, listed, seed_from
from agreement.judges.backends import ChatTokenizer, pick_device
from agreement.judges.definition import (
    ADAPTER_ORIGIN,
    DefinitionLike,
    JudgeDefinition,
    as_definition,
    changed,
    definition_hash,
    digest,
)
from agreement.judges.preconditions import check_at_least, require_extra
from agreement.judges.tuning.few_shot import few_shot_examples
from agreement.judges.tuning.folder import DEFINITION_FILE, claimed, is_main_process
from agreement.judges.tuning.lora import Recipe, encode_examples, train_adapter
from agreement.judges.tuning.split import load_split, split_cases
from agreement.judges.tuning.training_scores import balanced, gather_scores
from agreement.matrix import RaterMatrix, parts_of
from agreement.readers import read_responses


def tune_judge(
    ratings: RaterMatrix,
    responses: Any,
    definition: DefinitionLike,
    out: str | os.PathLike[str],
    *,
    name: str | None = None,
    few_shot: int | None = None,
    where: Mapping[str, Any] | None = None,
    split: int | str | os.PathLike[str] = 0,
    epochs: int = 3,
    learning_rate: float = 2e-4,
    batch_size: int = 4,
    max_length: int = 4096,
    device: str | None = None,
    rng: Rng = None,
    progress: bool = True,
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
        The new judge's name. By default the old one's, with "-tuned" or "-5-shot" and any seed but 0.
    few_shot : int, optional
        Train nothing: add this many examples, spread over the score range, to the prompt.
    where : dict, optional
        Learn only from items with these attributes, as in `RaterMatrix.select`.
    split : int or path
        The seed of the split by case, or a saved ``split.json``. It is apart from `rng`, so that judges tuned
        with different seeds share their held-out cases.
    epochs, learning_rate, batch_size, max_length, device
        Training settings. An example over `max_length` tokens is refused, never cut.
    rng : int or Generator, optional
        Seeds the resampling, the training and the choice of examples.
    progress : bool
        Show the rate, the time left and the loss on standard error.

    Returns
    -------
    JudgeDefinition
        The new judge, as saved in ``judge.toml``.

    Examples
    --------
    >>> import tempfile
    >>> import agreement as ag
    >>> ratings = ag.simulate_panel(n_cases=10, items_per_case=6).ratings
    >>> responses = [{"item": item, "response": f"The text of {item}."} for item in ratings.items]
    >>> judge = JudgeDefinition(model="Qwen/Qwen3-8B", rubric="5 is flawless.")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     taught = tune_judge(ratings, responses, judge, folder, few_shot=3)
    >>> taught.rater, len(taught.examples), len(taught.training_cases)
    ('Qwen3-8B-3-shot', 3, 2)
    """
    folder, seed = Path(out), seed_from(rng)
    check_at_least(1, epochs=epochs, batch_size=batch_size, max_length=max_length)
    if not 0 < learning_rate < 1:
        raise RatingsError(f"learning_rate is {learning_rate}", "Give a small positive number, such as 2e-4.")
    texts = read_responses(responses)
    base = _with_scale(as_definition(definition), ratings.select(**where or {}), texts)
    if isinstance(split, str | os.PathLike):
        sides = load_split(Path(split), ratings)
    else:
        sides = split_cases(ratings, seed_from(split))
    if seen := sorted(set(base.training_cases) & set(sides.held_out_cases)):
        raise RatingsError(
            f"the judge has already learnt from cases that this split holds out: {listed(seen, 5)}",
            "Give --split the split.json that it was made with.",
        )
    scores, notes = gather_scores(ratings, texts, base, sides, where or {})
    suffix = ("-tuned" if few_shot is None else f"-{few_shot}-shot") + (f"-seed{seed}" if seed else "")
    taught = changed(
        base,
        name=name or base.rater + suffix,
        training_cases=sorted({*base.training_cases, *sides.training_cases}),
        tuning_seed=seed,
    )
    drawn = f"{counted(len(scores), 'panel score')} of {len(sides.training_cases):,} training cases"
    record: dict[str, Any] = {
        "version": 1,
        "judge": definition_hash(base),
        "data": digest([sides.training_cases, [(scored.call.input_hash, scored.score) for scored in scores]]),
        "notes": [f"Drew on {drawn}; {counted(len(sides.held_out_cases), 'case')} held out.", *notes],
    }
    if few_shot is not None:
        check_at_least(2, few_shot=few_shot)
        taught = changed(taught, examples=[*base.examples, *few_shot_examples(scores, base, few_shot, seed)])
        with claimed(folder, record | {"few_shot": few_shot, "seed": seed}, sides):
            taught.save(folder / DEFINITION_FILE)
        return taught
    if taught.adapter:
        raise RatingsError("the judge already has an adapter", "Tune the base model: remove the adapter.")
    if taught.thinking:
        raise RatingsError("the panel's scores hold no thinking to learn from", "Set thinking = false.")
    require_extra("local", "training an adapter")
    recipe = Recipe(epochs, learning_rate, batch_size, seed)
    device, tokenizer = pick_device(device), ChatTokenizer(taught)
    examples = encode_examples(balanced(scores, seed), tokenizer, max_length)
    record["notes"].append(f"Balancing low, middle and high scores made {counted(len(examples), 'example')}.")
    tuned = changed(taught, adapter=str((folder / "adapter").resolve()), served_model=None, request={})
    with claimed(folder, record | asdict(recipe), sides):
        finished = (folder / DEFINITION_FILE).exists() and (folder / "adapter").is_dir()
        if not finished:
            train_adapter(examples, tokenizer.end, taught, recipe, folder, device, progress)
        if is_main_process():
            origin = taught.model_dump(include={"model", "training_cases", "tuning_seed"})
            JudgeDefinition(**origin).save(folder / "adapter" / ADAPTER_ORIGIN)
            tuned.save(folder / DEFINITION_FILE)
            shutil.rmtree(folder / "checkpoints", ignore_errors=True)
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
