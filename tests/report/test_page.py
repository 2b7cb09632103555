import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
PROBE = """<script>addEventListener("load", () => {
  const table = [...document.querySelectorAll("table.sortable")].pop();
  const sorted = () => {
    table.querySelectorAll("th button")[3].click();
    return [...table.tBodies[0].rows].map(row => row.cells[0].textContent);
  };
  document.title = encodeURIComponent(JSON.stringify({
    up: sorted(), down: sorted(), injected: window.injected || false,
    first: document.querySelector("h1 + *").className,
    drawn: [...document.images].map(image => image.naturalWidth > 0),
    open: [...document.querySelectorAll("img, .checks")].filter(e => !e.closest("details")).length,
    fetched: performance.getEntriesByType("resource").length,
  }));
});</script>"""


@pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")
def test_the_page_sorts_draws_and_fetches_nothing_in_a_real_browser(cli, tmp_path):
    from urllib.parse import unquote

    hostile = "<img src=x onerror=window.injected=1>"
    errors = {"ten": 10, "nine": 9, hostile: 100}
    rows = "".join(f"{name},a,{error},1\n{name},$b_{{$,999,3\n" for name, error in errors.items())
    Path("r.csv").write_text(f"dataset,system,mse,wall_s\n{rows}")
    assert cli("audit", "r.csv", "--budget", 2).returncode == 0
    Path("probed.html").write_text(Path("audit.html").read_text() + PROBE)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        f"--user-data-dir={tmp_path}/profile",
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [BROWSER, *flags, "--dump-dom", (tmp_path / "probed.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert json.loads(unquote(re.search("<title>(.*)</title>", page)[1])) == {
        "up": ["nine", "ten", hostile],
        "down": [hostile, "ten", "nine"],
        "injected": False,
        "first": "verdict",
        "drawn": [True] * 5,
        "open": 2,
        "fetched": 0,
    }
