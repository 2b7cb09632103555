"""An agent that writes code, runs it, reads the error and hands in as it improves.

docs/agents.md shows how to race it.
"""

# /// script
# dependencies = ["openai", "scikit-learn"]
# ///

import math
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import openai
import pandas as pd

PROMPT = """Write a Python script for a {kind} task with the target {target}. It reads train.pkl and
test.pkl with pandas, and saves a Series of predictions for the test rows to guess.pkl. Use only
pandas and scikit-learn. Reply with one fenced code block. The columns are:\n{columns}"""


def solve(task):
    deadline = time.monotonic() + task.budget_s
    # The agent cannot see the test labels, so it keeps some training rows to score its scripts.
    rows = pd.concat([task.X_train, task.y_train], axis=1)
    held = rows.sample(frac=0.2, random_state=task.seed)
    rows.drop(held.index).to_pickle("train.pkl")
    pd.concat([held[task.X_train.columns], task.X_test]).to_pickle("test.pkl")

    prompt = PROMPT.format(kind=task.kind, target=task.y_train.name, columns=rows.dtypes)
    client, messages = openai.OpenAI(), [{"role": "user", "content": prompt}]
    least_error = math.inf
    while time.monotonic() < deadline:
        try:
            reply = client.chat.completions.create(
                model=os.environ["OPENAI_MODEL"],
                messages=messages,
                timeout=deadline - time.monotonic(),
            )
        except openai.APIError as problem:
            # The money or the time is spent. The last hand-in counts.
            print(problem)
            return
        text = reply.choices[0].message.content or ""
        try:
            guess = run(text, deadline, len(held) + len(task.X_test))
            error = error_of(guess[: len(held)], held[task.y_train.name].to_numpy(), task.kind)
        except Exception as problem:
            feedback = f"That failed:\n{problem}\nFix it."
        else:
            feedback = f"Its validation error is {error:.4g}. Lower it."
            if error < least_error:
                least_error = error
                yield guess[len(held) :]
        messages += [{"role": "assistant", "content": text}, {"role": "user", "content": feedback}]


def run(reply, deadline, rows):
    if not (block := re.search(r"```\w*\n(.*?)```", reply, re.DOTALL)):
        raise ValueError("The reply has no code block.")
    Path("guess.pkl").unlink(missing_ok=True)
    command = [sys.executable, "-c", block[1]]
    done = subprocess.run(command, capture_output=True, timeout=deadline - time.monotonic())
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace")[-1000:])
    return pd.read_pickle("guess.pkl").to_numpy().reshape(rows)


def error_of(guess, truth, kind):
    return (guess != truth).mean() if kind == "classification" else ((guess - truth) ** 2).mean()
