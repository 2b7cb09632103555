"""How often the search keeps luck, and how often it keeps a real gain. See docs/search.md.

The engine, its ledger, the graders and the calibration are the real ones. Only the candidates are
simulated: each is right on each row with a set chance, and gives the same answers when run again.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from statsmodels.stats.proportion import proportion_confint

from unpeeked.core.metrics import METRICS
from unpeeked.search.engine import Draft, Engine
from unpeeked.search.folders import Files
from unpeeked.search.graders import Graders
from unpeeked.search.ledger import Ledger
from unpeeked.search.settings import Settings

NODES = 20
PARTS = {"dev": np.arange(300), "heldout": np.arange(300, 700)}


class SimulatedArena:
    higher_is_better = True

    def __init__(self, seed: int) -> None:
        self.seed, self.guesses = seed, {}
        truth = np.random.default_rng(seed).integers(0, 2, 700)
        self.graders = Graders(truth, PARTS, METRICS["accuracy"])

    def predictions(self, number: int, accuracy: float) -> np.ndarray:
        right = np.random.default_rng([self.seed, number, 1]).random(700) < accuracy
        return np.where(right, self.graders.truth, 1 - self.graders.truth)

    def execute(self, files: Files, folder: Path, attempt: int) -> None:
        number, accuracy = files["candidate"][0].split()
        self.guesses[folder] = self.predictions(int(number), float(accuracy))

    def grade(self, split: str, folder: Path) -> float:
        return self.graders.score(split, self.guesses[folder])

    def margin(self, start: Path) -> float:
        return self.graders.margin(self.guesses[start], Settings().max_looks)


def kept_nodes(seed: int, planted_at: int | None = None) -> list[str]:
    """All candidates guess, but the one at `planted_at` is better by twice the margin."""
    with tempfile.TemporaryDirectory() as out:
        Path(out, "ledger").mkdir()
        with closing(Ledger(Path(out, "ledger"))) as ledger:

            def operator(_parent: Files, _lessons: str, number: int) -> Draft:
                gain = 2 * ledger.state.margin if number == planted_at else 0
                return Draft({"candidate": (f"{number} {0.5 + gain}".encode(), False)}, 0)

            engine = Engine(
                Settings(out=out, max_nodes=NODES), SimulatedArena(seed), operator, ledger
            )
            engine.begin({"candidate": (b"0 0.5", False)}, {})
            engine.advance(lambda _: None)
            return [node.name for node in ledger.state.kept[1:]]


def best_is_not_the_start(seed: int) -> bool:
    """The keep-the-best rule, on the same candidates."""
    arena = SimulatedArena(seed)
    scores = [arena.graders.score("heldout", arena.predictions(n, 0.5)) for n in range(NODES + 1)]
    return max(scores[1:]) > scores[0]


def measure(searches: int) -> dict[str, float]:
    seeds = range(searches)
    places = [1 + seed % NODES for seed in seeds]
    found = [
        f"node-{at:03}" in kept_nodes(seed, at) for seed, at in zip(seeds, places, strict=True)
    ]
    return {
        "noise, guarded": np.mean([bool(kept_nodes(seed)) for seed in seeds]),
        "noise, keep the best": np.mean([best_is_not_the_start(seed) for seed in seeds]),
        "planted gain, guarded": np.mean(found),
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    for name, share in measure(count).items():
        low, high = proportion_confint(round(share * count), count, method="wilson")
        print(f"{name}: kept in {share:.1%} of {count} searches ({low:.1%} to {high:.1%})")
