"""The exact versions that a system's requirements resolve to, with their hashes."""

import platform
import re
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from unpeeked.core.digest import digest
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.output import notice, write_text
from unpeeked.systems.environments.requirements import Requirements, package_name
from unpeeked.systems.environments.uv import call_uv, call_uv_building_if_need_be, python_request

# The locks of the built-in systems.
SHIPPED = Path(__file__).parent / "shipped"
_PYTHONS = [f"3.{minor}.{patch}" for minor in range(11, 20) for patch in (0, 99)]
_PYTHON_LINE = "# requires-python: "
_BUILT_LINE = "# Resolving this ran the build of a package."
_PIN = re.compile(r"(?P<pin>[A-Za-z0-9][\w.-]*==[\w.!+-]+(?: ; [^\\#]+?)?) \\")
_HASH = re.compile(r" +--hash=sha\d+:[0-9a-f]+(?: \\)?")
# xgboost-cpu installs the same files as xgboost, without the GPU libraries. macOS has only xgboost.
_NO_SECOND_XGBOOST = 'xgboost; sys_platform == "darwin"'


@dataclass(frozen=True)
class Lock:
    """`text` is a requirements file that holds for any platform."""

    file_name: str
    text: str

    @cached_property
    def pins(self) -> tuple[str, ...]:
        return tuple(pin["pin"] for line in self.text.splitlines() if (pin := _PIN.fullmatch(line)))

    @cached_property
    def key(self) -> str:
        """The hashes count too, since a wheel of one's own can change under the same version."""
        whole = digest([line for line in self.text.splitlines() if line[:1] not in ("#", "")])
        others = self._other_versions_here()
        return digest([whole, others]) if others else whole

    @property
    def ran_a_build(self) -> bool:
        return _BUILT_LINE in self.text

    @cached_property
    def is_shipped(self) -> bool:
        return any(file.read_text() == self.text for file in SHIPPED.glob("*.txt"))

    def _other_versions_here(self) -> list[str]:
        """What our Python installs in place of the versions for the lock's oldest one."""
        allowed = SpecifierSet(self.python)
        oldest = next((own for own in _PYTHONS if allowed.contains(own)), None)
        if oldest is None or python_request(self.python) != sys.executable:
            return []
        usual, here = self._versions_for(oldest), self._versions_for(platform.python_version())
        return [f"{name}{own}" for name, own in here.items() if usual.get(name, own) != own]

    def _versions_for(self, python: str) -> dict[str, str]:
        setting = {"python_full_version": python, "python_version": python.rpartition(".")[0]}
        pins = map(Requirement, self.pins)
        return {
            p.name: str(p.specifier) for p in pins if not p.marker or p.marker.evaluate(setting)
        }

    @property
    def python(self) -> str:
        lines = (line for line in self.text.splitlines() if line.startswith(_PYTHON_LINE))
        return next(lines).removeprefix(_PYTHON_LINE)

    def save(self, folder: Path) -> None:
        if not (folder / self.file_name).exists():
            write_text(folder / self.file_name, self.text)


class Locks:
    """Finds each lock in the run's folder, then among the shipped ones, and else resolves it."""

    def __init__(self, folder: Path | None = None, may_build: bool = True) -> None:
        self._may_build = may_build
        self._folders = [folder, SHIPPED] if folder else [SHIPPED]
        self._found: dict[Requirements, Lock] = {}

    def lock_for(self, requirements: Requirements, system: str) -> Lock:
        if requirements not in self._found:
            files = (folder / file_name(requirements) for folder in self._folders)
            saved = next((file for file in files if file.is_file()), None)
            lock = _read(saved) if saved else resolve(requirements, system, None, self._may_build)
            self._found[requirements] = lock
        return self._found[requirements]


def file_name(requirements: Requirements) -> str:
    return f"{digest([requirements.packages, requirements.python])[:12]}.txt"


def resolve(
    requirements: Requirements, system: str, oldest_python: str | None, may_build: bool = True
) -> Lock:
    """The lock holds for the Python that would run it here, and for later ones."""
    notice(f"Resolving the requirements of {system}.")
    failing = f"The requirements of {system} cannot be resolved"
    with tempfile.TemporaryDirectory(prefix="unpeeked-lock-") as scratch:
        folder = Path(scratch)
        oldest = oldest_python or _minor_version(requirements.python, folder, failing)
        (folder / "wanted.txt").write_text("\n".join(requirements.complete().packages))
        options = ["--universal", "--generate-hashes", "--no-header", "--no-annotate"]
        # As far as it can be done, every Python gets the same versions.
        options += ["--fork-strategy=fewest"]
        options += ["--python", sys.executable, "--python-version", oldest]
        if "xgboost-cpu" in map(package_name, requirements.packages):
            (folder / "overrides.txt").write_text(_NO_SECOND_XGBOOST)
            options += ["--overrides", "overrides.txt"]
        options += ["--output-file", "lock.txt"]
        command = ["pip", "compile", "wanted.txt", *options]
        has_built = call_uv_building_if_need_be(
            *command, folder=folder, failing=failing, may_build=may_build
        )
        resolved = (folder / "lock.txt").read_text().splitlines()
    head = [f"# requires: {package}" for package in requirements.packages]
    head += [_BUILT_LINE] if has_built else []
    head.append(_PYTHON_LINE + str(SpecifierSet(requirements.python) & f">={oldest}"))
    # A user's settings can make uv name its index, and a lock holds no address.
    lines = [line for line in resolved if _is_pin_or_hash(line)]
    return Lock(file_name(requirements), "\n".join([*head, *lines]) + "\n")


def _minor_version(versions: str, folder: Path, failing: str) -> str:
    python = python_request(versions)
    if python == sys.executable:
        return f"{sys.version_info.major}.{sys.version_info.minor}"
    # Unlike `uv python find`, this fetches an interpreter where the machine has none that fits.
    call_uv("venv", "--python", python, "trial", folder=folder, failing=failing)
    return next(folder.glob("trial/lib/python3*")).name.removeprefix("python")


def _is_pin_or_hash(line: str) -> bool:
    return bool(_PIN.fullmatch(line) or _HASH.fullmatch(line))


def _read(file: Path) -> Lock:
    """A lock may come from someone else, so a line that could steer uv is refused."""
    lines = file.read_text(encoding="utf-8", errors="replace").splitlines()
    lock = Lock(file.name, "\n".join(lines) + "\n")
    is_sound = all(line[:1] in ("#", "") or _is_pin_or_hash(line) for line in lines)
    try:
        SpecifierSet(lock.python)
    except (StopIteration, InvalidSpecifier):
        is_sound = False
    if not is_sound or not lock.pins or lock.text.rstrip().endswith("\\"):
        raise UnpeekedError(
            f"{file} is damaged: a lock holds only versions and their hashes. Restore it, or "
            "delete it to have the requirements resolved again."
        )
    return lock
