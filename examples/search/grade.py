"""Both graders: `grade.py dev|heldout FOLDER`. It reads the guesses, and never runs the node."""

import math
import sys
from pathlib import Path

guesses = [float(line) for line in Path(sys.argv[2], "guesses.txt").read_text().split()]
rows = range(0 if sys.argv[1] == "dev" else 1, 100, 2)
print(f"SCORE={sum(abs(guesses[i] - 3 * math.sin(i / 100)) for i in rows) / len(rows)}")
