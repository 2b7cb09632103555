"""Downloads the catalogued tables that are needed, before any job is timed."""

from collections.abc import Iterable, Sequence

from unpeeked.core.output import notice
from unpeeked.core.text import plural
from unpeeked.data.suites.study106 import StudyTable
from unpeeked.run.counting import backlog_of
from unpeeked.run.job import Dataset
from unpeeked.run.plan import Plan, make_plan


def with_tables_to_run_on(plan: Plan, rerun: Sequence[str] = ()) -> Plan:
    """Tables whose jobs all have records are not needed."""
    if not absent_tables(plan.datasets()):
        return plan
    jobs = backlog_of(plan, plan.config.records_folder(), rerun).jobs
    if not (needed := absent_tables(job.dataset for job in jobs)):
        return plan
    notice(f"Downloading {plural(len(needed), 'table')} from OpenML.")
    for table in needed:
        table.load()
    # One may have turned out to be other data.
    return make_plan(plan.config, plan.named)


def absent_tables(datasets: Iterable[Dataset]) -> list[StudyTable]:
    sources = dict.fromkeys(dataset.source for dataset in datasets)
    return [source for source in sources if isinstance(source, StudyTable) and not source.origin]
