"""Each claim about the rerun under each alternative analysis, judged by the plan's intervals."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from orcetra_study import SUBJECT, bias, choices, rules
from orcetra_study.choices import Analysis, Order
from orcetra_study.published_error import PUBLISHED_TABLES, against_published_rate, widening
from orcetra_study.rerun import UNSTOPPED, VALIDATION_ONLY
from orcetra_study.sizes import LOGGED, effective_number, size_strata, table_weights
from orcetra_study.what_if import NotRecorded, WhatIf
from unpeeked.study import CORRECTED, EVERY_PROTOCOL, ORIGINAL, Protocol
from unpeeked.study.analysis import (
    Board,
    ClaimRuling,
    Estimate,
    Strata,
    against_interval,
    mean,
    paired_bootstrap,
    paired_tests,
    shapley,
)

_COMPUTE_REPAIRED = replace(CORRECTED, selection=ORIGINAL.selection)


@dataclass(frozen=True)
class Judge:
    what_if: WhatIf
    published: Mapping[str, float]
    # The tables that are the study's own. On other data it is empty.
    own_tables: pd.DataFrame
    logged: Board | None
    # For the search under each protocol, the bias at the end of each table's search.
    bias_ends: Mapping[Protocol, pd.DataFrame]

    def table(self) -> pd.DataFrame:
        """A row for each claim under each analysis that this build's records allow."""
        main = self.what_if.runs[self.what_if.runs.experiment == "main"]
        rows = []
        for alternative in choices.alternatives(main.budget_s.max(), main.grace_s.max()):
            about = {name: getattr(alternative, name) for name in ("name", "choice", "label")}
            for claim in alternative.claims:
                with suppress(NotRecorded):
                    ruling = self.ruling(claim, alternative.analysis)
                    row = {"claim": claim, "claimed": self.published[claim], **about}
                    row |= ruling.estimate.named("measured") | ruling.wide.named("wide")
                    rows.append(row | {"verdict": ruling.verdict.value})
        return pd.DataFrame(rows)

    def ruling(self, claim: str, analysis: Analysis) -> ClaimRuling:
        claimed = self.published[claim]
        match claim:
            case choices.ORIGINAL_RATE:
                wins = self._original_wins(analysis)
                return self._on_rate(wins, claimed, choices.CORRECTED_RATE, analysis)
            case choices.CORRECTED_RATE:
                wins = self.what_if.wins(CORRECTED, analysis)
                return self._on_rate(wins, claimed, choices.ORIGINAL_RATE, analysis)
            case choices.DROP:
                return self._on_points(self._drops(analysis), claimed, analysis)
            case choices.SELECTION:
                return self._on_points(self._gains_from_peeking(analysis), claimed, analysis)
            case choices.COMPUTE:
                return self._on_compute(analysis)
            case choices.PAIRWISE:
                tests = tests_against_rivals(self.what_if.board(CORRECTED, analysis))
                return rules.on_no_difference(tests, self.what_if.standards)
            case choices.BIAS:
                return self._on_bias(claimed, analysis)
            case choices.BOUND:
                return self._on_bound(claimed, analysis)
        raise ValueError(f"No rule judges {claim}.")

    def _original_wins(self, analysis: Analysis) -> pd.Series:
        if not analysis.from_logs:
            return self.what_if.wins(ORIGINAL, analysis)
        if self.logged is None:
            raise NotRecorded
        return self.logged.wins()[SUBJECT].astype(float)

    def _drops(self, analysis: Analysis) -> pd.Series:
        return self._original_wins(analysis) - self.what_if.wins(CORRECTED, analysis)

    def _gains_from_peeking(self, analysis: Analysis) -> pd.Series:
        wins = self.what_if.both_picks(analysis.search or VALIDATION_ONLY, analysis.refit)
        return wins.by_test - wins.by_validation

    def _on_rate(
        self, wins: pd.Series, claimed: float, other_claim: str, analysis: Analysis
    ) -> ClaimRuling:
        if self.own_tables.empty:
            raise NotRecorded
        count, tables = wins.sum(), float(len(wins))
        if analysis.weighted:
            weights = table_weights(self._sizes(wins), wins.index)
            tables = effective_number(weights)
            count = tables * np.average(wins, weights=weights)
        other = self.published[other_claim]
        return against_published_rate(count, tables, claimed, other, self.what_if.standards)

    def _on_points(self, changes: pd.Series, claimed: float, analysis: Analysis) -> ClaimRuling:
        points = self._points(changes, analysis)
        if analysis.weighted:
            tables = effective_number(table_weights(self._sizes(changes), changes.index))
            return against_interval(claimed, 0, points, widening(tables))
        return against_interval(claimed, 0, points, self._planned_widening())

    def _on_compute(self, analysis: Analysis) -> ClaimRuling:
        wins = {protocol: self.what_if.wins(protocol, analysis) for protocol in EVERY_PROTOCOL}
        shares = shapley(wins)
        compute = {
            Order.AVERAGED: shares.deadline + shares.cores,
            Order.FIRST: wins[ORIGINAL] - wins[_COMPUTE_REPAIRED],
            Order.LAST: wins[VALIDATION_ONLY] - wins[CORRECTED],
        }[analysis.order]
        rest = self._drops(analysis) - self._gains_from_peeking(analysis)
        excess = compute - rest / 2
        return rules.on_compute(self._points(compute, analysis), self._points(excess, analysis))

    def _on_bias(self, claimed: float, analysis: Analysis) -> ClaimRuling:
        biases = bias.on_all_rows(self._ends(analysis))
        standards, factor = self.what_if.standards, self._planned_widening()
        if analysis.weighted is False:
            return against_interval(claimed, 0, mean(biases, standards), factor)
        sizes = self._sizes(biases, "classification")
        ours = sizes.mean(biases / 100, standards).times(100)
        if analysis.unstratified:
            our_error = (ours.high - ours.low) / (2 * stats.norm.ppf(1 - standards.alpha / 2))
            factor = math.hypot(1, unstratified_error(biases, sizes) / our_error)
        return against_interval(claimed, 0, ours, factor)

    def _on_bound(self, claimed: float, analysis: Analysis) -> ClaimRuling:
        fractions = bias.fractions_of_the_bound(self._ends(analysis))
        if analysis.weighted:
            sizes = self._sizes(fractions, "classification")
            fraction = sizes.mean(fractions, self.what_if.standards)
            factor = widening(effective_number(table_weights(sizes, fractions.index)))
        else:
            fraction, factor = mean(fractions, self.what_if.standards), self._planned_widening()
        if analysis.rounded and fraction.value > 0:
            claimed = float(np.clip(1 / fraction.value, claimed - 0.5, claimed + 0.5))
        return rules.on_bound(claimed, fraction, factor)

    def _ends(self, analysis: Analysis) -> pd.DataFrame:
        protocol = analysis.search or UNSTOPPED
        if protocol not in self.bias_ends:
            raise NotRecorded
        return self.bias_ends[protocol]

    def _points(self, changes: pd.Series, analysis: Analysis) -> Estimate:
        average = self._sizes(changes).mean if analysis.weighted else paired_bootstrap
        return average(changes.round(12), self.what_if.standards).times(100)

    def _sizes(self, values: pd.Series, kind: str | None = None) -> Strata:
        if self.own_tables.empty:
            raise NotRecorded
        sizes = size_strata(self.own_tables, kind)
        if not sizes.covers(values.index):
            raise NotRecorded
        return sizes

    def _planned_widening(self) -> float:
        return widening(len(self.own_tables))


def tests_against_rivals(board: Board) -> pd.DataFrame:
    """Holm's correction is over all pairs, as in the plan."""
    systems = sorted(board.systems, key=lambda name: name != SUBJECT)
    tests = paired_tests(board, list(combinations(systems, 2)), board.standards)
    return tests[tests.system == SUBJECT]


def unstratified_error(biases: pd.Series, sizes: Strata) -> float:
    """The standard error of the study's bias, if its tables were a plain random sample.

    A bias in accuracy can only have come from the classification tasks among them.
    """
    tasks = PUBLISHED_TABLES * LOGGED.classification.sum() / LOGGED.to_numpy().sum()
    variance = np.cov(biases, aweights=table_weights(sizes, biases.index))
    return math.sqrt(variance / tasks)
