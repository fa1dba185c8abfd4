"""A rater whose labels differ from the other raters'."""

import numpy as np
import pandas as pd

from agreement.core import Answer, listed
from agreement.readers.column import combined
from agreement.readers.findings import Findings
from agreement.readers.headers import flag, looks_like_failure
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.scores import Form, label_key, score_texts

_MOST_LABELS = 100
_MOST_CRITERIA = 50
# At the rater's own rate, the others would have given the label this often.
_EXPECTED_OF_OTHERS = 8


def ask_about_labels(rows: LongRows, options: Options, findings: Findings) -> None:
    """Only words on no declared scale can pass for levels."""
    score, criterion = rows.fields["score"], rows.fields.get("criterion")
    if (
        score.size > _MOST_LABELS
        or (criterion is not None and criterion.size > _MOST_CRITERIA)
        or score.order
    ):
        return
    is_stated = any(table.format.scale or table.format.is_view for table in rows.tables)
    texts = score_texts(score)
    if is_stated or not (texts.form == Form.WORD).any() or not isinstance(options.scale or {}, dict):
        return
    keys = [score.codes, *([] if criterion is None else [criterion.codes])]
    label, _ = combined(*keys)
    if not (np.bincount(label[combined(label, rows.fields["rater"].codes)[1]]) == 1).any():
        return  # every label has two or more raters
    spelling = {label_key(text): text for text in texts.text[::-1]}
    table = pd.DataFrame(
        {
            "unit": rows.units[0],
            "criterion": "" if criterion is None else criterion.cells(),
            "rater": rows.fields["rater"].cells(),
            "label": np.array([*(spelling[label_key(text)] for text in texts.text), ""])[score.codes],
        }
    )
    is_label = score.rows_with(np.isin(texts.form, (Form.WORD, Form.YES_NO)))
    table = table[is_label & ~table["rater"].isin(list(options.judge_scale))]
    table = table[table.groupby("unit")["rater"].transform("nunique") > 1]
    declared = options.scale if isinstance(options.scale, dict) else {}
    for name, own in table.groupby("criterion", sort=False):
        # Free text seldom recurs, and is no list of labels.
        if "*" not in declared and name not in declared and own["label"].nunique() <= len(own) / 2:
            _ask(own, str(name), _other_readings(rows), findings)


def _other_readings(rows: LongRows) -> list[Answer]:
    """Columns that were taken for raters may answer different questions."""
    if len(rows.layouts) > 1 or "raters" not in rows.layouts[0].guessed:
        return []
    lists = [
        name for name, column in rows.others.items() if column.size and column.matches(r"^\[.*\]$").all()
    ]
    return [
        *(
            Answer(f"Read only the raters listed in {name}", {"score": name, "anonymous": True})
            for name in lists
        ),
        Answer("The columns are criteria of one rater", {"criteria": rows.layouts[0].wide}),
    ]


def _ask(table: pd.DataFrame, criterion: str, others: list[Answer], findings: Findings) -> None:
    counts = table.groupby(["rater", "label"], sort=False).size().unstack(fill_value=0)
    sole = (counts > 0) & ((counts > 0).sum() == 1)
    scale = ",".join(sorted(counts.columns))
    levels = [Answer("These are levels of one scale", {"scale": {criterion: scale} if criterion else scale})]
    levels = [] if any("," in label or "<" in label for label in counts.columns) else levels
    for rater in reversed(counts.index[sole.any(axis="columns")]):
        given, n_others = counts.loc[rater], len(table) - counts.loc[rater].sum()
        own, theirs = list(given.index[sole.loc[rater]]), list(given.index[~sole.loc[rater]])
        if given[own].sum() == given.sum() and min(given.sum(), n_others) >= _EXPECTED_OF_OTHERS:
            recodings, is_close = _recodings(table, rater, own)
            return findings.ask(
                "labels-differ",
                f"what do the labels of {rater} mean? They are {listed(own)}, and the others' are {listed(theirs)}",
                f"Give the same meaning the same label with {flag('recode')}, or list all with {flag('scale')}.",
                [*recodings, *others, *levels] if is_close else [*others, *levels, *recodings],
            )
        expected = given[own] / given.sum() * n_others
        odd = [
            label
            for label in own
            if looks_like_failure(label) or (given[label] >= 3 and expected[label] >= _EXPECTED_OF_OTHERS)
        ]
        if odd:
            codes = [Answer(f"{listed(odd)} means no score", {"missing": odd})]
            findings.ask(
                "own-label",
                f"is {listed(map(repr, odd))} a level? Only {rater} gives it, {given[odd].sum():,} times",
                f"If it marks a failed call or no score, name it with {flag('missing')}. "
                f"If it is a level, list it with {flag('scale')}.",
                [*codes, *levels] if any(map(looks_like_failure, odd)) else [*levels, *codes],
            )
    return None


def _recodings(table: pd.DataFrame, rater: str, own: list[str]) -> tuple[list[Answer], bool]:
    """Offer each label's commonest partner on the same items, if all differ. Tell whether most cells then match."""
    is_own = table["rater"] == rater
    pairs = table[is_own].merge(table[~is_own], on="unit")
    met = pd.crosstab(pairs["label_x"], pairs["label_y"])
    partner = met.idxmax(axis="columns")
    if partner.nunique() < len(own):
        return [], False
    options = [list(partner), list(partner)[::-1]] if len(own) == 2 else [list(partner)]
    recodings = [dict(zip(map(str, partner.index), labels, strict=True)) for labels in options]
    answers = [
        Answer("; ".join(f"{old} is {new}" for old, new in recode.items()), {"recode": recode})
        for recode in recodings
    ]
    return answers, bool(met.max(axis="columns").sum() > 2 / 3 * len(pairs))
