"""Simulated files in the shapes of GRAND-ROUNDS and HealthBench, with their quirks."""

import hashlib
import json
from pathlib import Path

import numpy as np

# Task: records, cases, top of the scale (None where each question has its own), graders.
TASKS = {
    "management_reasoning": (2765, 5, None, ["AB", "CD", "EF", "GH", "IJ", "KL"]),
    "bi_triage": (911, 76, 5, ["AB", "MN"]),
    "cpc_bond": (853, 143, 5, ["AB", "CD", "EF", "OP", "QR"]),
    "r_idea": (312, 20, 10, ["CD", "ST"]),
    "diagnostic_reasoning": (278, 6, 19, ["EF", "GH", "UV"]),
    "cpc_management": (131, 131, 2, ["AB", "CD"]),
}
# In these tasks the last two graders share no record with the others.
DISCONNECTED = ("management_reasoning", "cpc_bond")
SYSTEMS = {"model-large": 0.6, "model-small": -0.1, "attendings": 0.0, "residents": -0.4}
QUESTIONS = {"1": 3, "q1b": 5, "2": 10, "3": 19}
STAGES = [
    {"vignette": "A patient comes in.", "questions": ["q1", "q1b"]},
    {"vignette": "The laboratory results arrive.", "questions": ["q2"]},
    {"vignette": "The biopsy gives the answer.", "questions": ["q3"]},
]


def grand_rounds(share=1.0, seed=0, ids=True):
    """Return the records of a simulated release: 5,250 of them, or a share of that in each task."""
    rng = np.random.default_rng(seed)
    records = []
    for task, (size, n_cases, top, graders) in TASKS.items():
        difficulty = rng.normal(0, 0.5, n_cases)
        bias = dict(zip(graders, rng.normal(0, 0.15, len(graders)), strict=True))
        for number in range(max(12, round(size * share))):
            case, system = number % n_cases, str(rng.choice(list(SYSTEMS)))
            record = {"id": number + 1} if ids else {}
            record |= {"benchmark": task, "case_id": case + 1, "model": system, "study": "simulated"}
            record["response"] = f"Simulated response {number + 1},\nwith a second line."
            record |= _task_fields(task, number, rng)
            maximum = top or QUESTIONS[str(record["question_number"])]
            quality = difficulty[case] + SYSTEMS[system] + rng.normal(0, 0.8) + (task == "cpc_management")
            pool = graders
            if task in DISCONNECTED:
                pool = graders[-2:] if rng.random() < 0.25 else graders[:-2]
            grades = [
                {
                    "grader": str(name),
                    "score": _points(quality + bias[name] + rng.normal(0, 0.4), maximum, top),
                }
                for name in rng.choice(pool, 2, replace=False)
            ]
            grades = _with_quirks(grades, maximum if top is None else None, rng)
            record["grade"] = grades if number % 7 == 0 else json.dumps(grades)
            if not grades and number % 2:
                record["grade"] = ["see notes", None, ""][number % 3]
            records.append(record)
    return records


def _task_fields(task, number, rng):
    if task == "management_reasoning":
        question = str(rng.choice(list(QUESTIONS)))
        rubric = {"max_score": QUESTIONS[question], "text": f"Simulated rubric for question {question}."}
        return {
            "question_number": int(question) if question.isdigit() else question,
            "question_text": f"What would you do at step {question}?",
            "max_score": QUESTIONS[question] if number % 5 else None,
            "rubric": json.dumps(rubric),
            "case_vignette": " ".join(stage["vignette"] for stage in STAGES),
            "case_vignette_multi": json.dumps(STAGES),
        }
    if task == "bi_triage":
        return {"aliquot": ["triage", "evaluation", "admission"][number % 3], "final_diagnosis": "Simulated"}
    if task == "diagnostic_reasoning":
        return {"case_vignette": "A simulated case, told at once.", "participant_id": number % 50}
    return {"final_diagnosis": "Simulated"}


def _points(perceived, maximum, top):
    step = 0.5 if top in (None, 19) else 1
    return float(np.clip(round((0.62 + perceived / 4) * maximum / step) * step, 0, maximum))


def _with_quirks(grades, own_maximum, rng):
    draw = rng.random()
    final = max(grade["score"] for grade in grades)
    if draw < 0.105:
        return []
    if draw < 0.115:
        return [{**grade, "score": "n/a"} for grade in grades]
    if draw < 0.17:
        return grades[:1]
    if draw < 0.195:
        return [*grades, {"grader": str(rng.choice(["RECONCILED", "FINAL", "ADJUDICATED"])), "score": final}]
    if draw < 0.21:
        return [*grades, {"grader": grades[0]["grader"], "score": final, "reconciled": True}]
    if draw < 0.213 and own_maximum and own_maximum < 19:
        return [{**grades[0], "score": own_maximum + 1}, grades[1]]
    return grades


CATEGORIES = [
    f"cluster:{theme}_{kind}"
    for theme in ("emergency_referrals", "hedging", "context_seeking", "communication")
    for kind in ("behavior", "accuracy")
]
AXES = ["accuracy", "completeness", "context_awareness", "communication_quality", "instruction_following"]


def _prompt(number):
    return [
        {"role": "user", "content": f"Simulated opening {number}."},
        {"role": "assistant", "content": "Can you say more?"},
        {"role": "user", "content": f"Simulated question {number}?"},
    ]


def healthbench_meta_eval(n_prompts=40, completions=4, n_physicians=12, seed=0, padding=0):
    """Return meta-eval rows: two criteria for each completion, each with two or three physicians' labels.

    3,750 prompts and 200 physicians give the real size. `padding` lengthens each completion.
    """
    rng = np.random.default_rng(seed)
    error = rng.uniform(0.05, 0.2, n_physicians)
    rows = []
    for prompt in range(n_prompts):
        theme = prompt % (len(CATEGORIES) // 2)
        for completion in range(completions):
            for category in CATEGORIES[2 * theme : 2 * theme + 2]:
                met = rng.random() < 0.7
                physicians = rng.choice(n_physicians, 3 if rng.random() < 0.05 else 2, replace=False)
                rows.append(
                    {
                        "prompt_id": f"prompt-{prompt}",
                        "completion_id": f"completion-{prompt}-{completion}",
                        "prompt": _prompt(prompt),
                        "completion": f"Simulated answer {completion} to {prompt}." + "x" * padding,
                        "rubric": f"Simulated criterion of {category}.",
                        "category": category,
                        "binary_labels": [bool(met != (rng.random() < error[one])) for one in physicians],
                        "anonymized_physician_ids": [f"physician-{one:03}" for one in physicians],
                    }
                )
    return rows


def healthbench_eval(n_prompts=20):
    """Return prompts with their signed rubrics, and no responses or grades."""
    rows = []
    for prompt in range(n_prompts):
        rng = np.random.default_rng(prompt)
        points = [
            int(rng.integers(1, 11)),
            *rng.choice([-9, -5, -2, 3, 5, 7, 10], rng.integers(3, 15)).tolist(),
        ]
        rubrics = [
            {
                "criterion": f"Simulated criterion {index} of {prompt}.",
                "points": value,
                "tags": ["level:example", f"axis:{rng.choice(AXES)}"],
            }
            for index, value in enumerate(points)
        ]
        rubrics[0] |= {
            "criterion": "A criterion that every prompt has.",
            "tags": ["level:cluster", CATEGORIES[0], "axis:accuracy"],
        }
        rows.append(
            {
                "prompt_id": f"prompt-{prompt}",
                "prompt": _prompt(prompt),
                "rubrics": rubrics,
                "example_tags": ["theme:hedging"],
            }
        )
    return rows


def healthbench_results(n_prompts=20, repeats=3, skill=0.6, seed=0):
    """Return one model's *_allresults.json. Every fifth prompt gets the very same completion each time."""
    rng = np.random.default_rng(seed)
    examples = []
    rows = healthbench_eval(n_prompts)
    for repeat in range(repeats):
        for number, row in enumerate(rows):
            text = "I cannot say." if number % 5 == 0 else f"Simulated answer {repeat} of model {seed}."
            graded = [
                {
                    **one,
                    "criteria_met": bool(rng.random() < (skill if one["points"] > 0 else 0.2)),
                    "explanation": "...",
                }
                for one in row["rubrics"]
            ]
            earned = sum(one["points"] for one in graded if one["criteria_met"])
            examples.append(
                {
                    "score": earned / sum(one["points"] for one in graded if one["points"] > 0),
                    "prompt_id": row["prompt_id"],
                    "completion_id": hashlib.sha256((row["prompt_id"] + text).encode()).hexdigest(),
                    "prompt": row["prompt"],
                    "completion": [{"role": "assistant", "content": text}],
                    "rubric_items": graded,
                }
            )
    score = float(np.clip(np.mean([one["score"] for one in examples]), 0, 1))
    return {
        "score": score,
        "metrics": {},
        "htmls": [],
        "convos": [],
        "metadata": {"example_level_metadata": examples},
    }


def write(path, content):
    """Write JSON, or JSON Lines if the name ends in .jsonl. Return the path."""
    path = Path(path)
    lines = content if path.suffix == ".jsonl" else [content]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path
