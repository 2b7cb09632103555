"""`python -m unpeeked`."""

import sys

from unpeeked.cli import program

sys.exit(program())
