"""Records as text, for `unpeeked show` and `unpeeked run --debug`."""

import json
from collections.abc import Sequence

from unpeeked.core.text import number, paragraph, plural, printable, printable_lines, text_table
from unpeeked.store.chat import Call, Chat, Said
from unpeeked.store.record import Record

_MOST_HAND_INS = 20


def outcome_line(record: Record) -> str:
    score = "no score" if record.score is None else f"{record.job['metric']} {record.score:.6g}"
    line = f"{_status(record)}: {score} after {record.wall_s:.3g} s"
    if record.chat:
        line += f" and ${record.chat.cost_usd:.6g}"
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
    if record.chat:
        lines += ["", _chat(record.chat)]
    if record.log:
        lines += ["", "The end of its output:", printable_lines(record.log.rstrip())]
    return "\n".join(lines)


def _status(record: Record) -> str:
    has_crashed = record.has_failed and record.score is not None
    if has_crashed or (record.stopped and record.score is not None):
        return f"ok, then {record.ending}"
    return f"{record.status}, stopped" if record.stopped else str(record.status)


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


def _chat(chat: Chat) -> str:
    totals = (
        f"{plural(chat.calls, 'call')} to its model took {chat.wait_s:.3g} s and cost "
        f"${chat.cost_usd:.6g}, for {chat.tokens_in} prompt and {chat.tokens_out} reply tokens. "
        f"The gateway refused {chat.refused} more."
    )
    if len(chat.transcript) < chat.calls + chat.refused:
        totals += f" The transcript holds the first {len(chat.transcript)}."
    return "\n\n".join([paragraph(totals), *map(_call, chat.transcript)])


def _call(call: Call) -> str:
    """What was said is indented behind a bar, so that it cannot pass for a line of ours."""
    at_most = "at most " if call.is_ceiling else ""
    lines = [printable(f"At {call.at_s:.2f} s, for {at_most}${call.usd:.6g}: {call.ending}")]
    if call.repeated:
        lines.append(f"  ({plural(call.repeated, 'message')} from above)")
    for said in [*call.asked, *([Said("reply", call.reply)] if call.reply else [])]:
        lines.append(printable(f"  {said.role}:"))
        lines += [f"  | {printable(line.expandtabs(4))}" for line in said.text.split("\n")]
    return "\n".join(lines)
