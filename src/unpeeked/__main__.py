"""`python -m unpeeked`."""

import sys

from unpeeked.cli import main

sys.exit(main())
