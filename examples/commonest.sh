#!/bin/sh
# A system as a program: it predicts the commonest value of the target, which is the last column.
cd "$1" || exit 1
answer=$(tail -n +2 train.csv | sed 's/.*,//' | sort | uniq -c | sort -rn | head -n 1 | sed 's/^ *[0-9]* //')
{
    echo prediction
    tail -n +2 test.csv | while read -r _; do printf '%s\n' "$answer"; done
} > predictions.csv
