"""Records as text, for `unpeeked show` and `unpeeked run --debug`."""

import json
from collections.abc import Sequence

from unpeeked.core.text import number, paragraph, printable, printable_lines, text_table
from unpeeked.store.record import Record

_MOST_HAND_INS = 20


def outcome_line(record: Record) -> str:
    score = "no score" if record.score is None else f"{record.job['metric']} {record.score:.6g}"
    line = f"{_status(record)}: {score} after {record.wall_s:.3g} s"
    return printable(f"{line}. {record.message}" if record.message else line)


def overview(records: Sequence[Record]) -> str:
    rows = [
        (
            r.key[:12],
            r.system,
            r.dataset,
            _split(r),
            _status(r),
            number(r.score, 6),
            number(r.wall_s),
        )
        for r in records
    ]
    return text_table(("key", "system", "data set", "split", "status", "score", "seconds"), rows)


def details(record: Record) -> str:
    job, run = record.job, record.provenance
    dirty = ", with uncommitted changes" if run.dirty else ""
    libraries = record.imported or run.versions
    facts = {
        "key": record.key,
        "outcome": outcome_line(record),
        "rules": f"budget {job['budget_s']:g} s, limit {job['limit_s']:g} s, seed {job['seed']}, "
        f"{job['deadline']} deadline, {job['cores']} cores",
        "usage": f"{record.cpu_s:.3g} s of CPU, {number(record.core_wait_s, 3)} s waiting for a "
        f"core, {record.import_s:.3g} s importing, {record.peak_memory_mb:.0f} MB",
        "run": f"{run.run_id}, commit {(run.commit or 'unknown')[:12]}{dirty}",
        "machine": f"{record.machine}, from {record.started_at[:19]} UTC",
        "libraries": ", ".join(f"{name} {version}" for name, version in libraries.items()),
    }
    lines = [printable(f"{record.system} on {record.dataset}, {_split(record)}")]
    lines += [paragraph(f"  {name:11}{fact}", indent=13) for name, fact in facts.items()]
    lines += ["", _hand_ins(record)]
    if record.log:
        lines += ["", "The end of its output:", printable_lines(record.log.rstrip())]
    return "\n".join(lines)


def _status(record: Record) -> str:
    has_crashed = record.has_failed and record.score is not None
    return f"ok, then {record.ending}" if has_crashed else str(record.status)


def _split(record: Record) -> str:
    return f"repeat {record.job['split']['repeat']} fold {record.job['split']['fold']}"


def _hand_ins(record: Record) -> str:
    if not record.hand_ins:
        return "It handed nothing in."
    last = record.hand_ins[-_MOST_HAND_INS:]
    rows = [
        (number(h.at_s), h.status, number(h.score, 6), h.message or json.dumps(h.notes)[:100])
        for h in last
    ]
    table = text_table(("seconds", "status", "score", "notes"), rows)
    return f"The last {len(last)} of {record.hand_in_count} hand-ins:\n{table}"
