"""The choices that the study left open, or that we made, and a reasonable alternative to each.

All of these are post hoc. Each alternative departs from the plan in one choice.
"""

from dataclasses import dataclass
from enum import Enum, auto

from orcetra_study.rerun import VALIDATION_ONLY
from unpeeked.study import CORRECTED, Protocol

PLANNED = "planned"
ORIGINAL_RATE, CORRECTED_RATE = "win_rate_original", "win_rate_corrected"
DROP, SELECTION, COMPUTE = "win_rate_drop", "selection_share", "compute_dominates"
PAIRWISE, BIAS, BOUND = "no_pairwise_difference", "selection_bias", "bias_below_bound"
CLAIMS = (ORIGINAL_RATE, CORRECTED_RATE, DROP, SELECTION, COMPUTE, PAIRWISE, BIAS, BOUND)
_WITH_A_DEADLINE = (CORRECTED_RATE, DROP, COMPUTE, PAIRWISE)
# At a budget of 60 s these are 5, 10, 20 and 60 s. The study had some grace, so none is not one.
_GRACES_IN_BUDGETS = (1 / 12, 1 / 6, 1 / 3, 1)


class Refit(Enum):
    NONE = auto()
    # The chosen model, on the tables where a job with all the training rows also fitted it.
    WHERE_RECORDED = auto()
    # Orcetra chooses among its default models alone, which nearly every job has fitted.
    DEFAULTS = auto()


class Late(Enum):
    FAILS = auto()
    RIVALS_COUNT = auto()
    ALL_COUNT = auto()


class Order(Enum):
    """When the deadline and the cores are repaired: before or after the selection."""

    AVERAGED = auto()
    FIRST = auto()
    LAST = auto()


@dataclass(frozen=True)
class Analysis:
    """One way to analyse the records. The defaults are the plan's, and so is None."""

    refit: Refit = Refit.NONE
    grace_s: float | None = None
    late: Late = Late.FAILS
    weighted: bool | None = None
    # The protocol of the search that is picked from.
    search: Protocol | None = None
    from_logs: bool = False
    order: Order = Order.AVERAGED
    # Whether the study's bias is taken to come from a plain random sample of its tables.
    unstratified: bool = False
    # Whether a published whole number stands for all that round to it.
    rounded: bool = False


@dataclass(frozen=True)
class Alternative:
    name: str
    choice: str
    label: str
    analysis: Analysis
    # The claims that it can affect.
    claims: tuple[str, ...]


def alternatives(budget_s: float, planned_grace_s: float) -> list[Alternative]:
    """The planned analysis comes first."""
    graces_s = [round(share * budget_s, 1) for share in _GRACES_IN_BUDGETS]
    return [
        Alternative(PLANNED, PLANNED, "As planned", Analysis(), CLAIMS),
        Alternative(
            "refit",
            "refit",
            "Refit, where the records allow",
            Analysis(refit=Refit.WHERE_RECORDED),
            (*_WITH_A_DEADLINE, SELECTION),
        ),
        Alternative(
            "defaults",
            "refit",
            "Refit, default models only",
            Analysis(refit=Refit.DEFAULTS),
            (*_WITH_A_DEADLINE, SELECTION, ORIGINAL_RATE),
        ),
        *(
            Alternative(
                f"grace {grace_s:g}",
                "grace",
                f"Grace of {grace_s:g} s",
                Analysis(grace_s=grace_s),
                _WITH_A_DEADLINE,
            )
            for grace_s in dict.fromkeys(graces_s)
            if grace_s != planned_grace_s
        ),
        Alternative(
            "late rivals",
            "late rivals",
            "Late rivals are scored",
            Analysis(late=Late.RIVALS_COUNT),
            _WITH_A_DEADLINE,
        ),
        Alternative(
            "no deadline",
            "late rivals",
            "All late results are scored",
            Analysis(late=Late.ALL_COUNT),
            _WITH_A_DEADLINE,
        ),
        # Wilcoxon's test takes no weights, so the pairwise claim is not here.
        Alternative(
            "weighted",
            "weights",
            "Weighted to the study's sizes",
            Analysis(weighted=True),
            (ORIGINAL_RATE, CORRECTED_RATE, DROP, SELECTION, COMPUTE, BOUND),
        ),
        Alternative("unweighted", "weights", "Not weighted", Analysis(weighted=False), (BIAS,)),
        Alternative(
            "logged",
            "protocol",
            "Original wins from the logs",
            Analysis(from_logs=True),
            (ORIGINAL_RATE, DROP),
        ),
        Alternative(
            "corrected search",
            "protocol",
            "Search under corrected",
            Analysis(search=CORRECTED),
            (SELECTION, COMPUTE, BIAS, BOUND),
        ),
        Alternative(
            "shared search",
            "protocol",
            "Search on shared cores",
            Analysis(search=VALIDATION_ONLY),
            (BIAS, BOUND),
        ),
        Alternative(
            "compute first",
            "protocol",
            "Compute repaired first",
            Analysis(order=Order.FIRST),
            (COMPUTE,),
        ),
        Alternative(
            "compute last",
            "protocol",
            "Compute repaired last",
            Analysis(order=Order.LAST),
            (COMPUTE,),
        ),
        Alternative(
            "unstratified",
            "published precision",
            "Their sample is unstratified",
            Analysis(unstratified=True),
            (BIAS,),
        ),
        Alternative(
            "rounded",
            "published precision",
            "Their figure is rounded",
            Analysis(rounded=True),
            (BOUND,),
        ),
    ]
