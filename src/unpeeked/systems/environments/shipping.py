"""Resolves the locks of the built-in systems again. `make lock` runs this."""

from unpeeked.systems.built_in import ADAPTERS
from unpeeked.systems.declarations import adapter_requirements
from unpeeked.systems.environments.locks import SHIPPED, file_name, resolve
from unpeeked.systems.environments.uv import OLDEST_PYTHON


def main() -> None:
    """A lock whose requirements are unchanged is kept, since a new one would orphan records."""
    wanted = {name: own for name in ADAPTERS if (own := adapter_requirements(name))}
    for name, requirements in wanted.items():
        if not (SHIPPED / file_name(requirements)).exists():
            resolve(requirements, name, OLDEST_PYTHON).save(SHIPPED)
    for file in SHIPPED.glob("*.txt"):
        if file.name not in map(file_name, wanted.values()):
            file.unlink()


if __name__ == "__main__":
    main()
