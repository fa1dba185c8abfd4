"""Have Inspect write the sample logs in this folder. The model and the scorers are mocks."""

import shutil
import tempfile
from pathlib import Path

# Sample id: the grade of each epoch. The strict scorer cannot read its grader's reply for q3.
GRADES = {"q1": "CC", "q2": "IP", "q3": "CN"}


def write_log(folder, log_format):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import Score, scorer
    from inspect_ai.solver import solver

    @solver
    def canned():
        async def solve(state, generate):
            state.output = ModelOutput.from_content("mockllm/model", "A simulated answer.")
            return state

        return solve

    @scorer(metrics=[])
    def lenient():
        async def score(state, target):
            return Score(value=GRADES[state.sample_id][state.epoch - 1])

        return score

    @scorer(metrics=[])
    def strict():
        async def score(state, target):
            return Score(value={"q1": True, "q2": 0, "q3": float("nan")}[state.sample_id])

        return score

    samples = [
        Sample(id=name, input="A simulated question.", metadata={"theme": "triage"}) for name in GRADES
    ]
    task = Task(dataset=samples, solver=canned(), scorer=[lenient(), strict()], epochs=2, name="simulated")
    [log] = eval(task, model="mockllm/model", log_dir=str(folder), log_format=log_format, display="none")
    return Path(log.location)


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in ("json", "eval"):
            shutil.copy(write_log(scratch, suffix), here / f"simulated.{suffix}")
