"""What a system asks for, in its configuration or in a PEP 723 block."""

import platform
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from unpeeked.core.errors import UnpeekedError

# Every environment gets these, in whichever versions fit.
_ALWAYS = ("numpy", "pandas", "psutil", 'pyseccomp; sys_platform == "linux"')
_BLOCK = re.compile(r"(?m)^# /// script[ \t]*\n((?:#(?: .*)?\n)*?)# ///[ \t]*$")
_BLOCK_START = re.compile(r"(?m)^#\s*///\s*script\b")


@dataclass(frozen=True)
class Requirements:
    """`python` is a range of versions, such as ">=3.12", or empty for any."""

    packages: tuple[str, ...] = ()
    python: str = ""

    def __bool__(self) -> bool:
        """Whether a system with these cannot simply run among our own packages."""
        is_our_python = SpecifierSet(self.python).contains(platform.python_version(), True)
        return bool(self.packages) or not is_our_python

    def overridden_by(self, packages: Iterable[str]) -> "Requirements":
        """A package that both name is taken as `packages` gives it."""
        packages = tuple(packages)
        named = {package_name(package) for package in packages}
        kept = [package for package in self.packages if package_name(package) not in named]
        return Requirements(tuple(sorted({*kept, *packages})), self.python)

    def complete(self) -> "Requirements":
        return Requirements(tuple(sorted({*self.packages, *_ALWAYS})), self.python)


def package_name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def checked(packages: Iterable[object], where: str) -> tuple[str, ...]:
    """Each in one spelling. unpeeked itself is left out, since every job is given it."""
    found = set()
    for text in packages:
        try:
            requirement = Requirement(str(text))
        except InvalidRequirement:
            raise UnpeekedError(
                f'{where} holds "{text}", which is no requirement. Write a name with an optional '
                "version, as in lightgbm==4.5.0."
            ) from None
        requirement.name = canonicalize_name(requirement.name)
        if requirement.name == "unpeeked":
            continue
        if requirement.url:
            raise UnpeekedError(
                f"{where} gives an address for {requirement.name}, and a lock holds only versions "
                "and hashes. Build a wheel of it, and name the wheel's folder in UV_FIND_LINKS."
            )
        found.add(str(requirement))
    return tuple(sorted(found))


def declared_in(source: bytes, filename: str) -> Requirements:
    """From the file's `# /// script` block, if it has one."""
    text = "\n".join(source.decode("utf-8-sig", errors="replace").splitlines())
    blocks = _BLOCK.findall(text)
    if not blocks and not _BLOCK_START.search(text):
        return Requirements()
    where = f"The `# /// script` block of {filename}"
    if len(blocks) != 1:
        raise UnpeekedError(
            f"{where} is malformed or repeated. Keep one, start each of its lines with a # and a "
            "space, and end it with the line `# ///`."
        )
    try:
        block = tomllib.loads("\n".join(line[2:] for line in blocks[0].splitlines()))
        python = str(SpecifierSet(str(block.get("requires-python", ""))))
    except (tomllib.TOMLDecodeError, InvalidSpecifier) as problem:
        raise UnpeekedError(f"{where} cannot be read: {problem}. Fix the file.") from None
    packages = block.get("dependencies", [])
    # uv's own table can send a name to another source, which we would silently not do.
    is_for_uv = isinstance(block.get("tool"), dict) and "uv" in block["tool"]
    unknown = block.keys() - {"dependencies", "requires-python", "tool"}
    if unknown or is_for_uv or not isinstance(packages, list):
        raise UnpeekedError(
            f'{where} may hold only a list, dependencies = ["..."], and requires-python. '
            "Correct or remove the rest."
        )
    return Requirements(checked(packages, where), python)
