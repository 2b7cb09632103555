"""The gate on one table: a paired interval over its test rows, in the metric's own units."""

from dataclasses import dataclass

from unpeeked.compare.intervals import NO_ESTIMATE, Estimate


@dataclass(frozen=True)
class RowDifference:
    """`estimate` is above 0 where `system` is better. Without an interval, `obstacle` says why."""

    system: str
    reference: str
    dataset: str
    metric: str
    estimate: Estimate = NO_ESTIMATE
    method: str = ""
    obstacle: str = ""
    # Whether the obstacle is that a file of predictions is missing or damaged.
    is_lost: bool = False

    def clears(self, margin: float) -> bool:
        return not self.obstacle and bool(self.estimate.low > margin)

    def ruling(self, margin: float) -> str:
        if self.obstacle:
            return self.obstacle
        value, low, high = self.estimate
        clears = "clears" if self.clears(margin) else "does not clear"
        return (
            f"On {self.dataset}, the lead of {self.system} over {self.reference} in {self.metric} "
            f"is {value:+.4g} ({low:+.4g} to {high:+.4g}), and the lower end {clears} {margin:g}. "
            f"The interval is from {self.method}. This ruling is about this table alone."
        )
