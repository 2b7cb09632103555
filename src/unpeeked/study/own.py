"""The stages of a study that `unpeeked new` has laid out."""

import json
import math
import re
from pathlib import Path
from typing import Any

import yaml

from unpeeked.compare.audit import Audit
from unpeeked.compare.claims import claim_entry, outcome_metrics
from unpeeked.compare.own_claims import Claim, Judge
from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.core.output import write_json, write_text
from unpeeked.core.validation import validated
from unpeeked.results.one_table import duel_on_rows
from unpeeked.study.folder import Study

# The template's dvc.yaml names the same places.
CLAIMS = Path("claims.yaml")
_REPORT = Path("paper/report.html")
_CONTENTS = Path("data/contents.json")


class OwnStudy(Study):
    def run_stage(self, name: str) -> None:
        stages = {
            "fetch": self._check,
            "race": self.race,
            "analyse": self._analyse,
            "paper": self._paper,
            "claims": self.print_claims,
        }
        if name not in stages:
            raise UnpeekedError(f'This study has no stage "{name}". {hint(name, stages)}')
        stages[name]()

    def _check(self) -> None:
        """A fault in a claim must not wait for hours of jobs."""
        self._claims()
        if len({entry.protocol for entry in self._plan.entries}) > 1:
            raise UnpeekedError(
                "A study of this kind has one protocol. Choose one in its defaults."
            )
        self.check_inputs()

    def _claims(self) -> dict[str, Claim]:
        systems = [system.name for system in self._plan.systems()]
        claims = {}
        for number, stated in enumerate(_stated_claims(), start=1):
            try:
                claim = validated(Claim, stated)
                for name in (claim.system, claim.rival or claim.system):
                    if name not in systems:
                        raise UnpeekedError(f'No system is called "{name}". {hint(name, systems)}')
            except UnpeekedError as problem:
                raise UnpeekedError(f"{CLAIMS}, claim {number}: {problem}") from None
            name = re.sub(r"\W+", "_", str(claim))
            claims[f"{name}_{number}" if name in claims else name] = claim
        return claims

    def _analyse(self) -> None:
        # Matplotlib takes a second to import, and no other stage needs it.
        from unpeeked.report.page import comparison_page
        from unpeeked.report.tables import tables_of
        from unpeeked.results.publishing import audits_by_protocol
        from unpeeked.run.race import title_of

        audits = audits_by_protocol(self.runs(), self.hand_ins(), self._outcome, self.standards)
        (audit,) = audits.values()
        entries, tables = self._judge(audit), list(tables_of(audit))
        findings = {table.name: table.data for table in tables}
        self.save(findings, entries, outcome_metrics(entries, entries[0]["id"]))
        notes = [*self._plan.warnings(), *audit.notes]
        contents = {
            "verdict": audit.verdict,
            "notes": notes,
            "datasets": [{"name": d.name, "rows": d.rows} for d in self._plan.datasets()],
            "tables": {table.name: table.as_text() for table in tables},
            "figures": self._draw_figures(audit),
        }
        write_json(_CONTENTS, contents)
        write_text(_REPORT, comparison_page(title_of(self._plan), audits, self._plan.warnings()))

    def _judge(self, audit: Audit) -> list[dict[str, Any]]:
        stored, claims = [self._outcome], self._claims()
        judge = Judge(audit, self.standards, lambda duel: duel_on_rows(duel, stored))
        rulings = judge.rulings(list(claims.values()))
        return [
            claim_entry(name, math.nan if claim.win_rate is None else claim.win_rate, ruling)
            | {"unit": judge.unit(claim), "statement": str(claim)}
            for (name, claim), ruling in zip(claims.items(), rulings, strict=True)
        ]

    def _draw_figures(self, audit: Audit) -> dict[str, str]:
        """Returns each figure's caption."""
        from unpeeked.report import style
        from unpeeked.report.figures import figures_of

        with style.styled():
            pictures = list(figures_of(audit))
        self.draw(lambda _: [(picture.name, picture.figure) for picture in pictures])
        return {picture.name: picture.caption for picture in pictures}

    def _paper(self) -> None:
        self.typeset(**json.loads(_CONTENTS.read_text(encoding="utf-8")))
        self.print_claims()


def _stated_claims() -> list[dict[str, Any]]:
    try:
        stated = yaml.safe_load(CLAIMS.read_bytes())
    except (OSError, yaml.YAMLError) as problem:
        raise UnpeekedError(f"{CLAIMS} cannot be read: {' '.join(str(problem).split())}.") from None
    if not stated or not isinstance(stated, list) or not all(isinstance(c, dict) for c in stated):
        raise UnpeekedError(
            f"{CLAIMS} must list at least one claim, as in: - {{system: mine, beats: reference}}"
        )
    return stated
