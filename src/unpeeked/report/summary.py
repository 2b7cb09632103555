"""The few lines that `run` and `audit` print."""

from textwrap import fill

from unpeeked.compare.audit import Audit
from unpeeked.core.text import number, printable, span, text_table


def summary(audit: Audit) -> str:
    head = ["system", "wins", "win rate %", "interval", "mean rank"]
    if audit.n_datasets == 1:
        only = audit.datasets.iloc[0]
        head = ["system", f"{only['about', 'metric']}", "sd over splits"]
    rows = []
    for row in audit.systems.head(20).itertuples():
        if audit.n_datasets == 1:
            result = [number(only["mean", row.system], 6), number(only["std", row.system], 2)]
        else:
            interval = span(row.win_rate_low, row.win_rate_high)
            result = [row.wins, f"{row.win_rate:.1f}", interval, f"{row.mean_rank:.2f}"]
        if len(audit.systems) == 1 and audit.n_datasets > 1:
            result = ["-"] * len(result)
        over = "-" if row.over_budget is None else row.over_budget
        rows.append([row.system, *result, row.runs, row.failures, number(row.median_wall_s), over])
    table = text_table([*head, "runs", "failures", "median s", "over budget"], rows)
    checks = [
        fill(printable(f"{c.answer:12}{c.name}: {c.evidence}"), 100, subsequent_indent=" " * 12)
        for c in audit.checks
    ]
    notes = [fill(printable(f"note: {note}"), 100) for note in audit.notes]
    failed = audit.runs[audit.runs.error.isna() & audit.runs.message.notna()]
    reasons = [
        fill(printable(f"{row.system} failed on {row.dataset}: {row.message}")[:400], 100)
        for row in failed.drop_duplicates("system").head(5).itertuples()
    ]
    return "\n".join(
        [fill(printable(audit.verdict), 100), "", table, *reasons, "", *checks, *notes]
    )
