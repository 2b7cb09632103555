"""The register of built-in systems. Each has a file of its name in adapters/."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Framework:
    """`colour` is a place in seaborn's colour-blind palette."""

    title: str
    distribution: str
    colour: int


# Each is listed under the name of its adapter, which is also the name that it is imported by.
FRAMEWORKS = {
    "flaml": Framework("FLAML", "flaml", colour=0),
    "autogluon": Framework("AutoGluon", "autogluon.tabular", colour=2),
    "orcetra": Framework("Orcetra", "orcetra", colour=3),
}
# These have environments of their own, and are never installed beside unpeeked.
APART = {
    "h2o": Framework("H2O AutoML", "h2o", colour=1),
    "mljar": Framework("MLJAR", "mljar-supervised", colour=4),
    "tpot": Framework("TPOT", "tpot", colour=5),
}
ADAPTERS = (*FRAMEWORKS, *APART, "constant", "reference", "random_forest")

# The libraries that we know, by the name that each is imported by, with its distribution's name.
LIBRARIES = {
    "numpy": "numpy",
    "pandas": "pandas",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "lightgbm": "lightgbm",
    "xgboost": "xgboost",
    "catboost": "catboost",
} | {name: framework.distribution for name, framework in FRAMEWORKS.items()}
