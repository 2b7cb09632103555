"""The analysis of our own factorial experiment. A table that lacks its cells is left out."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import pandas as pd

from unpeeked.analysis import attribution, intervals, selection
from unpeeked.analysis.board import Board, make_board, with_errors
from unpeeked.analysis.clock import clock
from unpeeked.analysis.logs import SUBJECT
from unpeeked.analysis.paired import change_in_errors, change_in_wins, paired_tests
from unpeeked.analysis.standings import friedman, standings
from unpeeked.guarantees import Guarantee
from unpeeked.protocol import (
    EVERY_PROTOCOL,
    REPAIRED,
    SWITCHES,
    UNREPAIRED,
    Protocol,
)
from unpeeked.standards import Standards

Tables = Iterator[tuple[str, pd.DataFrame]]


def analyse(
    results: pd.DataFrame, side: pd.DataFrame, candidates: pd.DataFrame, standards: Standards
) -> dict[str, pd.DataFrame]:
    study = _Study(with_errors(results), with_errors(side), candidates, standards)
    tables = dict(study.each_cell()) | dict(study.reseeded()) | dict(study.bias())
    if SUBJECT in set(results.system) and results.system.nunique() > 1:
        tables |= dict(study.change()) | dict(study.without_search()) | dict(study.shares())
    return tables


def rows_of(runs: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    return runs[(runs[list(SWITCHES)] == [getattr(protocol, s) for s in SWITCHES]).all(axis=1)]


def provenance(runs: pd.DataFrame) -> dict[str, object]:
    jobs = runs.drop_duplicates("key")
    tables = jobs.drop_duplicates("dataset")
    timed = jobs[jobs.wall_s > 0]
    held = set.intersection(*(set(str(names).split()) for names in jobs.guarantees.fillna("")))
    return {
        "jobs": len(jobs),
        "failures": int((jobs.status != "ok").sum()),
        "superseded": int(jobs.superseded.sum()),
        "dirty": int(jobs.dirty.astype(str).eq("True").sum()),
        "hours": jobs.wall_s.sum() / 3600,
        "classification": int((tables.kind == "classification").sum()),
        "regression": int((tables.kind == "regression").sum()),
        "machines": "; ".join(sorted(jobs.machine.unique())),
        "mixed_hardware": int((jobs.groupby("dataset").machine.nunique() > 1).sum()),
        "neighbour_share": 100 * timed.neighbour_s.sum() / timed.wall_s.sum(),
        "waived": ", ".join(name for name in Guarantee if name not in held),
    }


class _Study:
    def __init__(
        self, main: pd.DataFrame, side: pd.DataFrame, candidates: pd.DataFrame, standards: Standards
    ) -> None:
        self.main, self.side, self.candidates, self.standards = main, side, candidates, standards
        cells = {protocol: rows_of(main, protocol) for protocol in EVERY_PROTOCOL}
        self.cells = {protocol: rows for protocol, rows in cells.items() if len(rows)}
        self.boards = {protocol: self.board(rows) for protocol, rows in self.cells.items()}

    def board(self, runs: pd.DataFrame) -> Board:
        return make_board(runs, self.standards.tie_tolerance)

    def labelled(self, table: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
        labels = self.cells[protocol].iloc[0][["protocol", *SWITCHES]]
        return table.assign(**labels)

    def each_cell(self) -> Tables:
        boards, standards = self.boards.items(), self.standards
        yield "standings", pd.concat(self.labelled(standings(b, standards), p) for p, b in boards)
        cell = ["protocol", *SWITCHES, "system"]
        usage = self.main.groupby(cell, sort=False, as_index=False).agg(
            median_cpu_s=("cpu_s", "median"),
            stopped=("stopped", "sum"),
            median_candidates=("candidates", "median"),
            searches=("searched", lambda searched: int((searched > 0).sum())),
            candidate_errors=("errors", "sum"),
        )
        everything = pd.concat([self.main, self.side]) if len(self.side) else self.main
        yield "provenance", pd.DataFrame([provenance(everything)])
        yield "clock", clock(self.main, cell).merge(usage)
        yield "times", self.main[[*cell, "dataset", "wall_s", "budget_s", "key"]]
        systems = sorted(self.main.system.unique(), key=lambda name: name != SUBJECT)
        if pairs := list(combinations(systems, 2)):
            tests = (self.labelled(paired_tests(b, pairs, standards), p) for p, b in boards)
            yield "tests", pd.concat(tests)
        if len(systems) > 2:
            ranked = (self.labelled(pd.DataFrame([friedman(b, standards)]), p) for p, b in boards)
            yield "friedman", pd.concat(ranked)

    def change(self) -> Tables:
        """Orcetra in every other cell, against Orcetra in the unrepaired one."""
        if UNREPAIRED not in self.boards or len(self.boards) < 2:
            return
        before = self.boards[UNREPAIRED]
        rows = (
            self.labelled(pd.DataFrame([self._change(before, after, SUBJECT)]), protocol)
            for protocol, after in self.boards.items()
            if protocol != UNREPAIRED
        )
        yield "change", pd.concat(rows)
        if (pinned := replace(UNREPAIRED, cores=REPAIRED.cores)) in self.boards:
            falls = change_in_errors(before, self.boards[pinned], self.standards)
            if len(falls):
                yield "pinning", falls

    def shares(self) -> Tables:
        if len(self.boards) < len(EVERY_PROTOCOL):
            return
        wins = {p: board.wins()[SUBJECT].astype(float) for p, board in self.boards.items()}
        # One less the regret, so that a drop is a loss here too.
        closeness = {p: 1 - board.regret()[SUBJECT] for p, board in self.boards.items()}
        unlucky = self.main[(self.main.system != SUBJECT) & (self.main.status != "ok")].dataset
        clean = wins[UNREPAIRED].index.difference(unlucky)
        outcomes = {"wins": wins, "regret": closeness}
        if len(clean):
            outcomes["wins, no rival failed"] = {p: won[clean] for p, won in wins.items()}
        tables = {name: attribution.attribute(o, self.standards) for name, o in outcomes.items()}
        yield "attribution", pd.concat(t.assign(outcome=name) for name, t in tables.items())
        yield "orders", attribution.orders_of_repair(wins)
        yield from self._within_search(wins, clean)

    def reseeded(self) -> Tables:
        again = rows_of(self.side[self.side.experiment == "reseeded"], REPAIRED)
        if again.empty or REPAIRED not in self.boards:
            return
        second = self.board(again)
        first = self.boards[REPAIRED].only(second.errors.index)
        changed = int((first.winners() != second.winners()).sum())
        share = intervals.rate(changed, len(first), self.standards).named("changed_share")
        rates = standings(second, self.standards)[["system", "wins", "win_rate"]]
        yield "reseeded", rates.assign(datasets=len(first), changed=changed, **share)

    def without_search(self) -> Tables:
        plain = self.side[self.side.experiment == "no_search"].assign(system=SUBJECT)
        boards = {
            protocol: self._standing_in(rows_of(plain, protocol), protocol)
            for protocol in (UNREPAIRED, REPAIRED)
            if protocol in self.cells and len(rows_of(plain, protocol))
        }
        if len(boards) == 2:
            rates = (self.labelled(standings(b, self.standards), p) for p, b in boards.items())
            change = self._change(boards[UNREPAIRED], boards[REPAIRED], SUBJECT)
            yield "no_search", pd.concat(rates).query("system == @SUBJECT").assign(**change)

    def bias(self) -> Tables:
        searches = self.candidates[self.candidates.experiment == "candidates"]
        if searches.hits.notna().any():
            by_table = selection.bias_by_table(searches)
            yield "bias_by_table", by_table
            yield "bias", selection.mean_bias(by_table, self.standards)

    def _within_search(self, wins: attribution.Outcomes, clean: pd.Index) -> Tables:
        """One search, picked from both ways, against the rivals of the unrepaired cell."""
        searches = self.side[self.side.experiment == "within_search"]
        candidates = self.candidates[self.candidates.experiment == "within_search"]
        if candidates.empty:
            return
        picks = selection.chosen_both_ways(candidates)
        joined = searches.drop(columns="candidates").join(picks, on=picks.index.names)
        by_test, by_validation = (
            self._standing_in(joined.assign(system=SUBJECT, error=joined[pick]), UNREPAIRED)
            for pick in ("by_test", "by_validation")
        )
        gain = by_test.wins()[SUBJECT].astype(float) - by_validation.wins()[SUBJECT]
        values = attribution.shapley(wins).loc[gain.index]
        rest = values.sum(axis=1) - gain
        excess = (values.deadline + values.cores - rest / 2).round(12)
        scopes = {"all": gain.index, "no rival failed": gain.index.intersection(clean)}
        rows = (
            {"scope": scope, "median_candidates": picks.candidates.median()}
            | self._change(by_test.only(index), by_validation.only(index), SUBJECT)
            | {"rest": 100 * rest[index].mean()}
            | intervals.paired_bootstrap(excess[index], self.standards).times(100).named("excess")
            for scope, index in scopes.items()
            if len(index)
        )
        yield "within_search", pd.DataFrame(rows)

    def _standing_in(self, runs: pd.DataFrame, protocol: Protocol) -> Board:
        """A cell's board, with `runs` in the place of Orcetra's own."""
        cell = self.cells[protocol]
        rivals = cell[(cell.system != SUBJECT) & cell.dataset.isin(runs.dataset)]
        columns = ["dataset", "repeat", "fold", "system", "error", "constant_error"]
        return self.board(pd.concat([runs[columns], rivals[columns]]))

    def _change(self, before: Board, after: Board, system: str) -> dict[str, float]:
        rise = (after.regret()[system] - before.regret()[system]).round(12)
        regret = intervals.paired_bootstrap(rise, self.standards).named("regret_rise")
        return change_in_wins(before.wins()[system], after.wins()[system], self.standards) | regret
