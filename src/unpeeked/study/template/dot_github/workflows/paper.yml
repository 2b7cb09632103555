name: paper
on: [push, pull_request]
permissions:
  contents: read

jobs:
  paper:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: pip install --requirement requirements.txt
      # Committed records are reused. Any other job must be confined, which AppArmor forbids here.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: dvc repro
      - run: unpeeked verify --sample 0
      - uses: actions/upload-artifact@v4
        with:
          name: paper
          path: |
            paper/paper.pdf
            paper/report.html
