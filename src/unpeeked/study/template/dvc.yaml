vars:
  - study: unpeeked study --config conf/config.yaml

stages:
  fetch:
    desc: Check the configuration and the claims, and fingerprint the tables, systems and packages.
    cmd: ${study} fetch
    always_changed: true
    outs:
      - data/inputs.json:
          cache: false

  race:
    desc: Run the jobs that have no record yet.
    cmd: ${study} race
    params:
      - conf/config.yaml:
    deps:
      - data/inputs.json
    outs:
      - data/records:
          cache: false
          persist: true
      - data/results.csv
      - data/hand_ins.csv
      - data/run.json

  analyse:
    desc: Every table and figure, and a verdict on each claim.
    cmd: ${study} analyse
    deps:
      - claims.yaml
      - data/inputs.json
      - data/results.csv
      - data/hand_ins.csv
      - data/run.json
    outs:
      - data/analysis
      - data/contents.json
      - paper/figures
      - paper/report.html
      - paper/claims.json:
          cache: false
    metrics:
      - paper/metrics.json:
          cache: false

  paper:
    cmd: ${study} paper
    deps:
      - data/analysis
      - data/contents.json
      - data/run.json
      - paper/claims.json
      - paper/figures
      - paper/lib.typ
      - paper/paper.typ
    outs:
      - paper/paper.pdf

plots:
  - paper/figures
