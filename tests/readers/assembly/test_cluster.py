import pandas as pd
import pytest

import agreement as ag
from agreement.matrix import parts_of
from tests.readers.helpers import mentions, refusal


def study(header, n_groups=5):
    rows = [(f"r{i}", f"c{i // 3}", f"p{i % n_groups}", rater, i % 4) for i in range(12) for rater in "AB"]
    return pd.DataFrame(rows, columns=["item", "case", header, "rater", "score"])


@pytest.mark.parametrize(
    ("header", "keywords", "cluster"),
    [
        ("Participant ID", {}, "Participant ID"),
        ("site", {}, "site"),
        ("site", {"cluster": ""}, None),
        ("author", {}, None),
        ("author", {"cluster": "Author"}, "author"),
        ("System", {"cluster": "System"}, "system"),
    ],
)
def test_the_cluster_is_named_or_found_and_survives(header, keywords, cluster, tmp_path):
    ratings = ag.rater_matrix(study(header), **keywords)
    ratings.save(tmp_path / "saved.nc")
    again = [ag.rater_matrix(ratings.to_frame()), ag.rater_matrix(ratings.tensor())]
    for matrix in (ratings, *again, ag.read_ratings(tmp_path / "saved.nc"), ratings.select(raters="A")):
        assert parts_of(matrix).cluster == cluster
    assert ag.read_ratings(tmp_path / "saved.nc").guesses == ratings.guesses


def test_a_column_with_another_job_is_not_the_cluster():
    table = study("participant").drop(columns="case")
    assert parts_of(ag.rater_matrix(table, case="participant")).cluster is None
    assert mentions(
        refusal(ag.rater_matrix, table.assign(desk=table["rater"]), cluster="desk"), "'desk'", "cluster="
    )


@pytest.mark.parametrize("n_groups", [2, 4, 5])
def test_under_five_groups_are_not_guessed_to_be_clusters_and_warn_if_declared(n_groups):
    table, are_few = study("site", n_groups), n_groups < 5
    guessed, declared = ag.rater_matrix(table), ag.rater_matrix(table, cluster="site")
    assert [guess.value for guess in guessed.guesses if guess.keyword == "cluster"] == [
        "" if are_few else "site"
    ]
    assert ag.qwk(guessed).method == ag.qwk(ag.rater_matrix(table, cluster="" if are_few else "site")).method
    assert ("few-clusters" in [note.code for note in declared.notes if note.is_warning]) == are_few
