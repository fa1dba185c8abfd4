import re
from pathlib import Path

import numpy as np
from pytest import approx

import agreement as ag
from agreement.coefficients import registry


def test_the_manuals_new_coefficient_reaches_comparisons_and_reports(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "_REGISTRY", dict(registry._REGISTRY))
    manual = (Path(__file__).parents[2] / "docs" / "contributing.md").read_text()
    manual = manual.partition("## Adding a coefficient")[2]
    module = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], module)
    noisy = dict.fromkeys("AB", ag.SimulatedRater(noise=1.5))
    ratings = ag.simulate_panel(physicians=noisy, judges={"j": ag.SimulatedRater()}).ratings
    first, second = ratings.tensor().sel(rater=["A", "B"]).values.T

    result = module["gross_disagreement"](ratings)
    assert result.value == approx(np.mean(abs(first - second) > 2))
    assert result.low < result.value < result.high
    assert ag.compare_judge(ratings, "j", metric="gross_disagreement", margin=0.05).difference.low > 0
    ag.report(ratings, metric="gross_disagreement", margin=0.05).save(tmp_path / "report.md")
    assert "gross disagreement" in (tmp_path / "report.md").read_text().partition("Methods")[2]
