"""Mutates a scikit-learn or LightGBM pipeline by editing its SPEC line. It needs no key."""

import ast
import importlib.util
import json
import os
import random
import re
import sys
from pathlib import Path
from typing import Any

_FOREST: dict[str, list[Any]] = {
    "n_estimators": [50, 100, 200],
    "min_samples_leaf": [1, 2, 5, 10, 20],
    "max_features": [0.2, 0.4, 0.7, 1.0],
}
SPACE: dict[str, dict[str, list[Any]]] = {
    "linear": {"strength": [0.01, 0.1, 1.0, 10.0, 100.0]},
    "RandomForest": _FOREST,
    "ExtraTrees": _FOREST,
    "HistGradientBoosting": {
        "learning_rate": [0.02, 0.05, 0.1, 0.2],
        "max_iter": [50, 100, 200],
        "max_leaf_nodes": [4, 8, 16, 31],
        "min_samples_leaf": [5, 20, 50],
    },
    "LGBM": {
        "learning_rate": [0.02, 0.05, 0.1, 0.2],
        "n_estimators": [50, 100, 200, 400],
        "num_leaves": [4, 8, 16, 31, 63],
        "colsample_bytree": [0.5, 0.8, 1.0],
        "min_child_samples": [5, 20, 50],
    },
}
_SPEC = re.compile(r"^(SPEC\b[^=\n]*= )(\{.*\})$", re.MULTILINE)
_NEW_MODEL = 0.4


def mutated(spec: dict[str, Any], draw: random.Random) -> dict[str, Any]:
    """Another model with random options, or the same one with one option changed."""
    if spec.get("model") not in SPACE or draw.random() < _NEW_MODEL:
        usable = [name for name in SPACE if name != "LGBM" or importlib.util.find_spec("lightgbm")]
        model = draw.choice([name for name in usable if name != spec.get("model")])
        return {"model": model} | {key: draw.choice(values) for key, values in SPACE[model].items()}
    key, values = draw.choice(list(SPACE[spec["model"]].items()))
    return spec | {key: draw.choice([value for value in values if value != spec.get(key)])}


def main() -> None:
    print("COST=0")
    file, lessons = Path("pipeline.py"), sys.stdin.read()
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    if not (found := _SPEC.search(text)):
        # A pipeline of the user's own has no line to edit, so the draft starts from ours.
        text = Path(__file__).parents[1].joinpath("starter.py").read_text(encoding="utf-8")
        found = next(_SPEC.finditer(text))
    draw = random.Random(f"{os.environ.get('UNPEEKED_SEED')} {os.environ.get('UNPEEKED_NODE')}")
    drafts = [json.dumps(mutated(ast.literal_eval(found[2]), draw)) for _ in range(50)]
    spec = next((draft for draft in drafts if draft not in lessons), drafts[0])
    file.write_text(text[: found.start(2)] + spec + text[found.end(2) :], encoding="utf-8")


if __name__ == "__main__":
    main()
