"""Where the package's own files are, in a checkout or in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# This is the project's top folder, unless the package was installed from a wheel.
CHECKOUT = PACKAGE.parents[1]
CONF = PACKAGE / "_conf" if (PACKAGE / "_conf").is_dir() else CHECKOUT / "conf"
