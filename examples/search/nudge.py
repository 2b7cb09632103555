"""The operator: it moves SLOPE at random, in the folder that it is started in."""

import os
import random
import re
from pathlib import Path

step = random.Random(os.environ["UNPEEKED_NODE"]).uniform(-1, 2)
file = Path("model.py")
file.write_text(
    re.sub(r"SLOPE = (\S+)", lambda m: f"SLOPE = {float(m[1]) + step:.2f}", file.read_text())
)
print("COST=0.01")
