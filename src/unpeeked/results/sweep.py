"""The one report of a --multirun."""

from collections.abc import Mapping
from pathlib import Path

from unpeeked.core.output import write_text
from unpeeked.core.secrets import without_secrets
from unpeeked.report.page import comparison_page
from unpeeked.results.publishing import Run


def write_sweep_report(runs: Mapping[tuple[str, ...], Run]) -> Path:
    """Each run is named by the overrides that it does not share with all the others."""
    shared = set.intersection(*map(set, runs))
    audits = {}
    for overrides, run in runs.items():
        name = " ".join(override for override in overrides if override not in shared)
        name = without_secrets(name)
        for protocol, audit in run.audits.items():
            audits[f"{name} {protocol}" if len(run.audits) > 1 else name] = audit
    remarks = [text for run in runs.values() for text in (run.registration, *run.warnings) if text]
    report = next(iter(runs.values())).report.parent.with_name("report.html")
    page = comparison_page(f"A sweep of {len(runs)} races", audits, list(dict.fromkeys(remarks)))
    write_text(report, page)
    return report
