"""The few lines that `run` and `audit` print."""

import math
from typing import Any

from unpeeked.compare.audit import Audit
from unpeeked.core.text import number, paragraph, span, text_table

_MOST_SYSTEMS, _MOST_FAILURES = 20, 5


def audit_summary(audit: Audit) -> str:
    """How the files were read, and then each budget's comparison, the largest first."""
    parts = ["\n".join(paragraph(own) for own in audit.formats), summary(audit)]
    for budget_s in sorted(audit.by_budget, reverse=True)[1:]:
        parts.append(f"At a budget of {budget_s:g} s:\n{summary(audit.by_budget[budget_s])}")
    return "\n\n".join(parts)


def summary(audit: Audit) -> str:
    lines = [paragraph(audit.verdict), "", _systems(audit)]
    if len(audit.systems) > _MOST_SYSTEMS:
        lines.append(f"and {len(audit.systems) - _MOST_SYSTEMS} more systems, in the report")
    lines += _row_pairs(audit)
    failed = audit.runs[audit.runs.error.isna() & audit.runs.message.notna()]
    for run in failed.drop_duplicates("system").head(_MOST_FAILURES).itertuples():
        lines.append(paragraph(f"{run.system} failed on {run.dataset}: {run.message}"[:400]))
    lines.append("")
    lines += [paragraph(f"{c.answer:12}{c.name}: {c.evidence}", indent=12) for c in audit.checks]
    lines += [paragraph(f"note: {note}") for note in audit.notes]
    return "\n".join(lines)


def _row_pairs(audit: Audit) -> list[str]:
    """The leader's pairs. The report has all of them."""
    leader = audit.systems.system[0]
    rows = [
        (own.reference, number(own.estimate.value, 3), span(own.estimate.low, own.estimate.high))
        for own in audit.row_pairs[:_MOST_SYSTEMS]
        if own.system == leader and not own.obstacle
    ]
    head = ("rival", f"lead of {leader}", "interval over the test rows")
    return ["", text_table(head, rows)] if rows else []


def _systems(audit: Audit) -> str:
    if audit.n_datasets == 1:
        head = [audit.datasets.iloc[0]["about", "metric"], "sd over splits"]
    else:
        head = ["elo", "wins", "win rate %", "interval", "mean rank"]
    rows = []
    for row in audit.systems.head(_MOST_SYSTEMS).itertuples():
        over_budget = "-" if row.over_budget is None else row.over_budget
        usage = [row.runs, row.failures, number(row.median_wall_s), over_budget]
        rows.append([row.system, *_quality(audit, row), *usage])
    return text_table(["system", *head, "runs", "failures", "median s", "over budget"], rows)


def _quality(audit: Audit, row: Any) -> list[object]:
    if audit.n_datasets == 1:
        only = audit.datasets.iloc[0]
        return [number(only["mean", row.system], 6), number(only["std", row.system], 2)]
    if len(audit.systems) == 1:
        return ["-"] * 5
    interval = span(row.win_rate_low, row.win_rate_high)
    elo = "-" if math.isnan(row.elo) else f"{row.elo:.0f}"
    return [elo, row.wins, f"{row.win_rate:.1f}", interval, f"{row.mean_rank:.2f}"]
