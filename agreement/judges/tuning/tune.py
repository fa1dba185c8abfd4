"""Teaching a judge the panel's scores on a few cases: by examples or new instructions in its prompt, or by LoRA."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, Rng, counted, listed, seed_from
from agreement.judges.backends import ChatTokenizer, Hardware, choose_backend
from agreement.judges.definition import (
    ADAPTER_ORIGIN,
    DefinitionLike,
    JudgeDefinition,
    as_definition,
    changed,
    definition_hash,
    digest,
)
from agreement.judges.options import RunOptions, check_at_least, input_paths, require_extra
from agreement.judges.tuning.folder import (
    DEFINITION_FILE,
    add_note,
    is_main_process,
    locked_folder,
    remove_checkpoints,
)
from agreement.judges.tuning.gepa_search import GepaSearch
from agreement.judges.tuning.lora import Recipe, encode_examples, plan_memory, train_adapter
from agreement.judges.tuning.split import load_split, split_cases
from agreement.judges.tuning.training_scores import balanced, few_shot_examples, gather_scores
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
    gepa: bool = False,
    budget: int = 1000,
    reflection_model: str | None = None,
    where: Mapping[str, Any] | None = None,
    split: int | str | os.PathLike[str] = 0,
    epochs: int = 3,
    learning_rate: float = 2e-4,
    batch_size: int = 4,
    max_length: int = 4096,
    gradient_accumulation: int | None = None,
    device: str | None = None,
    dtype: str | None = None,
    load_in_4bit: bool = False,
    rng: Rng = None,
    dry_run: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    **server: Any,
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
    few_shot : int, optional
        Train nothing: add this many examples, spread over the score range, to the prompt.
    gepa, budget, reflection_model
        Train nothing: let GEPA rewrite the rubric, in at most `budget` calls to a server. The rewrites come from
        `reflection_model` on the same server, by default the judge's own model.
    where : dict, optional
        Learn only from items with these attributes, as in `RaterMatrix.select`.
    split : int or path
        The seed of the split by case, or a saved ``split.json``. It is apart from `rng`, so that judges tuned
        with different seeds share their held-out cases.
    epochs, learning_rate, batch_size, max_length
        Training settings. An example over `max_length` tokens is refused, never cut.
    gradient_accumulation : int, optional
        Compute each batch in this many parts: less memory, and the same gradient. By default the fewest that are
        estimated to fit.
    device, dtype, load_in_4bit
        As for `run_judge`. With 4-bit weights, the tuning is QLoRA.
    rng : int or Generator, optional
        Seeds the resampling, the training and the choice of examples.
    dry_run : bool
        Print the plan, with its memory or its budget of calls. Send and write nothing, and return the judge as it was.
    overwrite : bool
        Replace another tuning in `out`, or files that were edited. An input is never replaced.
    progress : bool
        Show the rate, the time left and the loss on standard error.
    **server
        For GEPA: ``url``, ``api_key_env`` and the other keywords of `run_judge` for a server.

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
    ...     tuned = tune_judge(ratings, responses, judge, folder, few_shot=3)
    >>> tuned.rater, len(tuned.examples), len(tuned.training_cases)
    ('Qwen3-8B-3-shot', 3, 2)
    """
    folder, seed = Path(out), seed_from(rng)
    check_at_least(1, epochs=epochs, batch_size=batch_size, max_length=max_length)
    if not 0 < learning_rate < 1:
        raise RatingsError(f"learning_rate is {learning_rate}", "Give a small positive number, such as 2e-4.")
    options = RunOptions(
        device=device,
        dtype=dtype,
        load_in_4bit=load_in_4bit,
        overwrite=overwrite,
        progress=progress,
        **server,
    )
    if gepa and few_shot is not None:
        raise RatingsError("both --gepa and --few-shot are given", "Tune twice, one after the other.")
    if gepa != (options.url is not None):
        raise RatingsError(
            "GEPA needs a server, and no other tuning calls one", "Give --gepa and --url together."
        )
    texts, inputs = read_responses(responses), input_paths(responses, definition, split)
    base = _with_scale(as_definition(definition), ratings.select(**where or {}), texts)
    inputs += input_paths(base.model, base.adapter)
    if isinstance(split, str | os.PathLike):
        case_split = load_split(Path(split), ratings)
    else:
        case_split = split_cases(ratings, seed_from(split))
    if seen := sorted(set(base.training_cases) & set(case_split.held_out_cases)):
        raise RatingsError(
            f"the judge has already learnt from cases that this split holds out: {listed(seen, 5)}",
            "Give --split the split.json that it was made with.",
        )
    scores, notes = gather_scores(ratings, texts, base, case_split, where or {})
    method = "gepa" if gepa else "tuned" if few_shot is None else f"{few_shot}-shot"
    judge = changed(
        base,
        name=name or f"{base.rater}-{method}" + (f"-seed{seed}" if seed else ""),
        training_cases=sorted({*base.training_cases, *case_split.training_cases}),
        tuning_seed=seed,
    )
    drawn = f"{counted(len(scores), 'panel score')} of {len(case_split.training_cases):,} training cases"
    record: dict[str, Any] = {
        "version": 1,
        "judge": definition_hash(base),
        "data": digest(
            [case_split.training_cases, [(scored.call.input_hash, scored.score) for scored in scores]]
        ),
        "notes": [f"Drew on {drawn}; {counted(len(case_split.held_out_cases), 'case')} held out.", *notes],
    }

    def print_plan(*plan: str) -> JudgeDefinition:
        print(*record["notes"], *plan, "Nothing was sent or written.", sep="\n")
        return base

    if few_shot is not None:
        check_at_least(2, few_shot=few_shot)
        judge = changed(judge, examples=[*base.examples, *few_shot_examples(scores, base, few_shot, seed)])
        if dry_run:
            return print_plan()
        with locked_folder(
            folder, record | {"few_shot": few_shot, "seed": seed}, case_split, inputs, overwrite
        ):
            judge.save(folder / DEFINITION_FILE, overwrite=overwrite)
        return judge
    if gepa:
        check_at_least(1, budget=budget)
        backend = choose_backend(judge, options)
        search = GepaSearch(scores, judge, budget, reflection_model, seed)
        if dry_run:
            return print_plan(search.plan, *backend.destination())
        require_extra("gepa", "--gepa")
        with locked_folder(folder, record | {"gepa": True, "seed": seed}, case_split, inputs, overwrite):
            judge, outcome = search.run(folder, options)
            judge.save(folder / DEFINITION_FILE, overwrite=overwrite)
            add_note(folder, outcome)
        return judge
    if judge.adapter:
        raise RatingsError("the judge already has an adapter", "Tune the base model: remove the adapter.")
    if judge.thinking:
        raise RatingsError("the panel's scores hold no thinking to learn from", "Set thinking = false.")
    require_extra("local", "training an adapter")
    judge = changed(judge, served_model=None, request={})
    recipe, hardware, tokenizer = (
        Recipe(epochs, learning_rate, batch_size, seed),
        Hardware.choose(options),
        ChatTokenizer(judge),
    )
    tokenizer.check_answers_directly()
    examples = encode_examples(balanced(scores, seed), tokenizer, max_length)
    record["notes"].append(f"Balancing low, middle and high scores made {counted(len(examples), 'example')}.")
    parts, plan = plan_memory(judge, hardware, examples, batch_size, gradient_accumulation)
    if dry_run:
        return print_plan(*plan)
    tuned = changed(judge, adapter=str((folder / "adapter").resolve()))
    with locked_folder(
        folder,
        record | asdict(recipe) | {"load_in_4bit": load_in_4bit or None},
        case_split,
        inputs,
        overwrite,
    ):
        # Only the main process has cleared the folder of another tuning by now, so several always train.
        is_alone = os.environ.get("WORLD_SIZE", "1") == "1"
        finished = (folder / DEFINITION_FILE).exists() and (folder / "adapter").is_dir()
        if not (finished and (is_alone or not overwrite)):
            if progress and is_main_process():
                print(*plan, sep="\n", file=sys.stderr)
            train_adapter(examples, tokenizer.end, judge, recipe, folder, hardware, parts, progress)
        if is_main_process():
            origin = judge.model_dump(include={"model", "training_cases", "tuning_seed"})
            JudgeDefinition(**origin).save(folder / "adapter" / ADAPTER_ORIGIN, overwrite=overwrite)
            tuned.save(folder / DEFINITION_FILE, overwrite=overwrite)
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
