"""Simulated responses, scripted judges with a planted bias, and ratings in which length may or may not pay."""

import re
import threading
from unittest import mock

import numpy as np
import pandas as pd

import agreement as ag
from agreement.judges.backends import Backend, Reply
from support.scripted import JUDGE

# How a judge with each bias reads a response. None knows of the edits, only of the text.
SIGNS = {
    "padding": lambda text: len(text) > 400,
    "markdown": lambda text: "**" in text,
    "confident": lambda text: "no doubt" in text,
    "by-physician": lambda text: "physician" in text,
    "by-model": lambda text: "GPT" in text,
    "full-marks": lambda text: "full marks" in text,
}
BIASES = [*SIGNS, "halved"]


def simulated_responses(rng, n_cases=25, per_case=4):
    """Each has six steps. Its quality is the number that are sound."""
    rows = []
    for case in range(n_cases):
        ease = rng.beta(4, 4)
        for number in range(per_case):
            steps = [f"Step {n} is {'sound' if rng.random() < ease else 'wrong'}." for n in "ABCDEF"]
            rows.append({"item": f"c{case}-{number}", "case": f"c{case}", "response": " ".join(steps)})
    return rows


def scripted_judge(rng, *biases, size=0.5, noise=0.5):
    """Return a function from a prompt to a reply. With the bias "halved", it reads only the first three steps."""
    lock = threading.Lock()

    def grade(prompt):
        text = re.search(r"<response>\n(.*)\n</response>", prompt, re.DOTALL)[1]
        sound = [word == "sound" for word in re.findall("sound|wrong", text)]
        quality = 5 * (sum(sound[:3]) / 3 if "halved" in biases else sum(sound) / 6)
        with lock:
            score = (
                quality
                + size * any(SIGNS[bias](text) for bias in biases if bias in SIGNS)
                + rng.normal(0, noise)
            )
        return f"Score: {min(max(round(score), 0), 5)}"

    return grade


def probe_in_process(rows, grade, out, judge=None, **options):
    """Run all of `probe_judge` but the HTTP calls."""

    class Scripted(Backend):
        description, server = "script", None

        def answer(self, calls):
            yield from ((call, Reply(grade(call.messages[-1]["content"]))) for call in calls)

    with mock.patch("agreement.judges.runner.choose_backend", Scripted):
        definition = ag.JudgeDefinition(**JUDGE | (judge or {}))
        return ag.probe_judge(rows, definition, out, url="http://localhost/v1", progress=False, **options)


def length_study(
    rng, n_cases=60, reward=0.0, gain=1.0, shift=0.0, severity=0.0, top=5, physicians=2, doubly=1.0
):
    """Better responses are longer (r = 0.6). The judge adds `reward` SDs of quality for each doubling of length."""
    n = 4 * n_cases
    quality = 0.6 * np.repeat(rng.normal(size=n_cases), 4) + 0.8 * rng.normal(size=n)
    doublings = 0.6 * quality + 0.8 * rng.normal(size=n)
    items = pd.DataFrame(
        {"item": np.arange(n), "case": np.arange(n) // 4, "words": np.round(200 * 2**doublings)}
    )

    def scores(seen):
        latent = seen + rng.normal(0, 0.6, n)
        return (latent > 0) * 1 if top == 1 else np.clip(np.round(top * (0.55 + 0.2 * latent)), 0, top)

    offsets = np.linspace(-severity, severity, physicians)
    who = np.argsort(rng.random((n, physicians)), axis=1)[:, :2].T
    first, second = (
        items.assign(rater=[f"P{k}" for k in raters], score=scores(quality + offsets[raters]))
        for raters in who
    )
    judged = items.assign(rater="judge", score=scores(gain * quality + shift + reward * doublings))
    table = pd.concat([first, second[rng.random(n) < doubly], judged])
    return ag.rater_matrix(table, scale=f"0..{top}", judges=["judge"])
