"""The second split's results, counted straight from its stored lines with none of our code."""

import json
from collections import defaultdict

import numpy as np
from helpers import ROOT

DEADLINE_S = 90
TIE = 1e-6


def recount():
    """One dictionary for each table."""
    tables = defaultdict(dict)
    for file in ROOT.glob("data/records/*.jsonl"):
        for line in file.read_bytes().splitlines():
            record = json.loads(line)["record"]
            if record["job"]["split"]["seed"] == 1:
                tables[record["dataset"]][record["job"]["cores"], record["system"]] = record
    return [_table(jobs) for jobs in tables.values()]


def _table(jobs):
    orcetra = jobs["pinned", "orcetra"]
    timely = [own for own in orcetra["hand_ins"] if own["at_s"] <= DEADLINE_S]
    searched = [own for own in timely if not own["notes"].get("refitted")]
    with_refit, without = _last_error(orcetra, timely), _last_error(orcetra, searched)
    shown = [own["candidate_score"] for own in searched if "candidate" in own["notes"]]
    peeked = min((_error(orcetra, score) for score in shown), default=np.inf)
    pinned = [job for (cores, _), job in jobs.items() if cores == "pinned"]
    shared = jobs["shared", "orcetra"]
    to_beat = _best_rival(jobs, "pinned", DEADLINE_S) - TIE
    return {
        "original": _error(shared, shared["score"]) < _best_rival(jobs, "shared", np.inf) - TIE,
        "corrected": without < to_beat,
        "refitted": with_refit < to_beat,
        "refit_in_time": len(timely) > len(searched),
        "fall": _fall(without, with_refit),
        "decided_by_peeking": peeked < to_beat <= without,
        "cut_short": sum(job["wall_s"] > DEADLINE_S for job in pinned),
        "is_small": orcetra["test_rows"] < 2000,
    }


def _fall(before, after):
    if before == after or abs(before - after) < TIE:
        return 0
    return (before - after) / max(before, after)


def _best_rival(jobs, cores, deadline_s):
    rivals = [jobs[cores, system] for system in ("flaml", "autogluon")]
    return min(
        _last_error(rival, [own for own in rival["hand_ins"] if own["at_s"] <= deadline_s])
        for rival in rivals
    )


def _last_error(record, hand_ins):
    return _error(record, hand_ins[-1]["score"] if hand_ins else None)


def _error(record, score):
    if score is None:
        return np.inf
    return 1 - score if record["job"]["metric"] == "accuracy" else score
