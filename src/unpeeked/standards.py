"""The standards of evidence: the `analysis.` keys of the configuration."""

from dataclasses import dataclass


@dataclass
class Standards:
    confidence: float = 0.95
    resamples: int = 10_000
    tie_tolerance: float = 1e-6
    fewest_tables: int = 20
    fewest_bias_tables: int = 10
    equivalence_margin: float = 0.05
    overrun_ratio: float = 1.5

    @property
    def alpha(self) -> float:
        return 1 - self.confidence
