vars:
  # The checkout's own code, whether or not .venv is activated.
  - study: env PYTHONPATH=src PATH="$PATH:.venv/bin" unpeeked study

stages:
  fetch:
    desc: Check the configuration; get the published logs and check their hashes.
    cmd: ${study} fetch
    always_changed: true
    outs:
      - data/logs:
          cache: false
          persist: true

  race:
    desc: Run the jobs that have no record yet, and tabulate the records that the plan names.
    cmd: ${study} race
    params:
      - params.yaml:
    deps:
      # The logs are not read here. They make a damaged one stop the pipeline before any job.
      - data/logs
      - conf/protocol
      - src/unpeeked/datasets
      - src/unpeeked/plan
      - src/unpeeked/records
      - src/unpeeked/results/ours.py
      - src/unpeeked/study/stages.py
      - src/unpeeked/systems
    outs:
      - data/records:
          cache: false
          persist: true
      - data/results.csv
      - data/side_results.csv
      - data/candidates.csv

  analyse:
    desc: Every table, and a verdict on each claim.
    cmd: ${study} analyse
    params:
      - analysis
    deps:
      - data/logs
      - data/results.csv
      - data/side_results.csv
      - data/candidates.csv
      - paper/claims.csv
      - src/unpeeked/analysis
      - src/unpeeked/metrics.py
      - src/unpeeked/results/orcetra_logs.py
      - src/unpeeked/study/stages.py
    outs:
      - data/analysis
    metrics:
      - paper/claims.json:
          cache: false
      - paper/metrics.json:
          cache: false

  figures:
    cmd: ${study} figures
    deps:
      - data/analysis
      - src/unpeeked/report/figures.py
      - src/unpeeked/report/style.py
    outs:
      - paper/figures
      - docs/headline.png:
          cache: false

  paper:
    cmd: ${study} paper
    params:
      - params.yaml:
    deps:
      - data/analysis
      - paper/claims.json
      - paper/figures
      - paper/lib.typ
      - paper/paper.typ
      - paper/sections
      - src/unpeeked/report/paper.py
    outs:
      - paper/paper.pdf
