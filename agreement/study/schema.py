"""The JSON results: which members of each record are written. Add keys freely, and never rename or remove one."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from agreement.bayes import Diagnostics, Placement, Standing
from agreement.comparison import Accuracy, Comparison, LengthBias, Threshold
from agreement.core import Estimate, Guess, Stored
from agreement.matrix import Look, Scale
from agreement.probing import Probe, Shift
from agreement.protocols import BenchmarkTable, MetaEvaluation, PreferenceScores, RubricScores
from agreement.study import results

# Each key is an attribute or property. A table is written with all its columns, and `notes` brings `note_codes`.
_KEYS = {
    results.Results: """title description amendment panel_name judge_name simulated n_items n_cases n_scores
        n_physicians n_judges panel judges reference raters choices split_by analyses protocols probes notes
        guesses provenance model_pending item_ids""",
    Guess: "claim evidence keyword value",
    results.Choice: "value declared why_unused",
    results.Provenance: "ratings_sha256 files format columns skipped_rows n_skipped judges versions",
    results.InputFile: "name kind sha256",
    results.Task: """metric metric_label design comparisons judges remedies panel judge_pairs self_agreement
        judge_differences judges_paired accuracy unweighted_accuracy length_bias model why_no_model""",
    results.Design: """scale scale_kind levels labels is_yes_no maxima_differ n_items n_cases n_graded
        n_doubly_graded n_physicians raters pools cluster standard weight judge_scales higher is_vote has_unnamed""",
    results.Cluster: "name n_clusters n_items_outside layout in_intervals",
    results.RaterCounts: "role n_items n_cases n_runs n_missing reasons mean",
    Estimate: """name value low high confidence_level method n_items n_cases n_raters notes standard_error raters
        interval""",
    Comparison: """name metric judge panel difference bias verdict margin margin_declared beats_chance bias_towards
        bias_flagged fragile exploratory simultaneous other_targets selection p_value cautions order_only leaning
        orders reference target target_verdict overall items_to_grade_twice notes agreement_verdict reason decided_by
        target_reason checks bias_limit items_needed look""",
    Look: "planned items is_final",
    results.JudgeDetail: """n_tuned n_unscored n_compared smallest_margin measures confusion subgroups cutoff_errors
        without_each passes_if_recalibrated variants""",
    results.Variant: "judge panel difference bias agreement_verdict",
    Accuracy: """name against standard cutoff positive sensitivity specificity ppv npv positive_lr negative_lr auc
        counts n_ties prevalence ppv_at_prevalence npv_at_prevalence held_out threshold roc notes""",
    Threshold: "wanted score sensitivity to_review",
    results.WithoutPhysician: "difference verdict",
    results.SideBySide: "label judge panel",
    results.Confusion: "levels counts",
    LengthBias: "per_doubling column favours",
    Probe: "judge shifts repeat flagged unit n_responses definition_hash notes",
    Shift: "mean expect direction flagged share_changed mean_absolute n_failed",
    results.Remedies: "versions skipped",
    results.Panel: """main coefficients components pairs confusion verification physicians n_disputed n_adjudicated
        disputes variants""",
    results.Pairs: "n_pairs estimates",
    results.Verification: "package value matches skipped",
    results.Physician: "agreement bias",
    results.Dispute: "item case criterion scores max_score gap",
    results.Model: """method unit is_nominal confidence_level prior_dominated converged diagnostics placements bias
        noise population prior_sensitivity run_noise group_bias prevalence score_check agreement_check
        furthest_items notes""",
    Diagnostics: "max_rhat min_ess divergences retried unusable approximated",
    Placement: """judge bias noise percentile within physician_range noise_ratio prior_dominated usable unit observed
        share_outside held_out_share_outside cautions notes""",
    Standing: "n_physicians n_lower lowest highest chance_above_all chance_below_all",
    BenchmarkTable: "cells table margin method notes",
    MetaEvaluation: "judge table physicians margin method notes",
    results.Rubric: "main parts other_graders notes",
    RubricScores: """scores differences worst_at_k losses below_threshold unreached_cases graders threshold control
        notes method""",
    results.Systems: "grader scores differences trend ranking_survives correction_made conclusion method notes",
    PreferenceScores: """judge strengths differences position_bias length_bias ties consistency against_physicians
        position_difference length_difference ties_difference own own_preference ranking_survives leader n_shown
        n_tested fates n_votes n_items n_cases method notes""",
    results.Preference: "table notes conclusion",
}
_CODED = ("notes", "cautions")
JSON_KEYS: dict[type, list[str]] = {record: keys.split() for record, keys in _KEYS.items()}


def results_json(whole: results.Results) -> dict[str, Any]:
    """Return plain JSON values. Tuple keys and a table's index nest, and an undefined number is None."""
    return {"format": Stored.RESULTS.signature, "version": Stored.RESULTS.version, **_json(whole)}


def key_steps(label: object) -> tuple[str, ...]:
    return tuple(map(str, label)) if isinstance(label, tuple) else (str(label),)


def _json(part: Any) -> Any:
    if keys := JSON_KEYS.get(type(part)):
        codes = {
            f"{key[:-1]}_codes": [one.code for one in getattr(part, key)] for key in _CODED if key in keys
        }
        return {key: _json(getattr(part, key)) for key in keys} | codes
    if isinstance(part, np.generic | np.ndarray):
        part = part.tolist()
    if isinstance(part, pd.DataFrame):
        part = dict(zip(part.index, part.to_dict("records"), strict=True))
    if isinstance(part, Mapping | pd.Series):
        nested: dict[str, Any] = {}
        for label, value in part.items():
            *outer, last = key_steps(label)
            place = nested
            for step in outer:
                place = place.setdefault(step, {})
            place[last] = _json(value)
        return nested
    if isinstance(part, list | tuple):
        return [_json(value) for value in part]
    if isinstance(part, float):
        return float(part) if math.isfinite(part) else None
    if isinstance(part, str | Scale):
        return str(part)
    return None if part is pd.NA else part
