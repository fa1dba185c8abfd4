"""A simulated study for each of the protocols' report sections."""

import numpy as np
import pandas as pd

import agreement as ag
from support.exports import grand_rounds, healthbench_meta_eval, healthbench_results, write
from support.systems import with_simulated_judges


def rounds(folder, share=0.06):
    return with_simulated_judges(ag.read_ratings(write(folder / "rounds.json", grand_rounds(share))))


def meta(folder, prompts=40):
    ratings = ag.read_ratings(
        write(folder / "meta.jsonl", healthbench_meta_eval(prompts, n_physicians=prompts // 10))
    )
    labels = ratings.to_frame().drop_duplicates(["item", "criterion"])[["item", "criterion", "score"]]
    flipped = np.random.default_rng(0).random(len(labels)) < 0.15
    return ratings.with_judge(labels.assign(score=np.abs(labels["score"] - flipped)), name="grader")


def rubric_study(folder):
    """Write a study file of three systems' results, with a threshold and a control."""
    names = []
    for seed, (system, skill) in enumerate([("large", 0.75), ("small", 0.5), ("doctors", 0.6)]):
        results = healthbench_results(repeats=4, skill=skill, seed=seed)
        names.append(write(folder / f"healthbench_{system}_20250101_120000_allresults.json", results).name)
    study = folder / "study.toml"
    study.write_text(
        f"version = 1\n[data]\nfiles = {names}\n[analysis]\nmodel = false\n"
        '[systems]\nthreshold = 0.6\ncontrol = "doctors"\n'
    )
    return study


def findings():
    """Doubtful findings are the ones that raters get wrong, and that are adjudicated."""
    generator, rows = np.random.default_rng(1), []
    for exam in range(80):
        for finding, values in {"side": ["left", "right", "both"], "first seen": range(0, 121, 5)}.items():
            truth, is_hard = generator.choice(values), generator.random() < 0.3
            seen = {
                rater: generator.choice(values) if generator.random() < (0.45 if is_hard else 0.04) else truth
                for rater in ("Ann", "Raj", "model")
            } | ({"adjudicated": truth} if is_hard else {})
            rows += [(exam, finding, *one, "doubtful" if is_hard else "sure") for one in seen.items()]
    return ag.rater_matrix(
        pd.DataFrame(rows, columns=["item", "criterion", "rater", "score", "certainty"]),
        scale={"side": "left,right,both", "first seen": "interval 0..120"},
        judges="model",
        reference="adjudicated",
    )
