"""The results of `probe_judge`, read from their run files."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from agreement.core import Note, RatingsError, listed, warning
from agreement.matrix import Parts, group_runs, read_shards
from agreement.probing import Probe, read_probe
from agreement.study.plan import Plan


def read_probes(paths: Sequence[Path], parts: Parts, plan: Plan) -> dict[str, Probe]:
    probes: dict[str, Probe] = {}
    for files in [*group_runs(paths, probes=True), *group_runs(paths)]:
        probe = read_probe(files, plan.options())
        recorded, header = parts.provenance.get(probe.judge, {}), read_shards(files)[1]
        run_hashes = {recorded[key] for key in ("prompt_hash", "judge_hash") if key in recorded}
        if run_hashes and not run_hashes & header.hashes:
            raise RatingsError(
                f"the probe of {probe.judge!r} used another model, prompt or setting than its run",
                "Probe it with the definition that scored the ratings, or give the probed judge its own --name.",
            )
        probes[probe.judge] = probe
    return {name: probes[name] for name in plan.in_order(probes) if name not in (plan.leave_out or ())}


def probe_notes(probes: Mapping[str, Probe]) -> Iterator[Note]:
    for name, probe in probes.items():
        if probe.flagged:
            yield warning("probe-flagged", f"{name} failed a probe for bias: {listed(probe.flagged)}.")
