#!/bin/sh
# Makes the working folder a git repository with one commit, which `dvc exp run` needs.
set -eu
git init --quiet
# DVC commits each experiment, and stops if git does not know who you are.
git config user.name >/dev/null || git config user.name "unpeeked"
git config user.email >/dev/null || git config user.email "unpeeked@example.invalid"
git add --all
git -c commit.gpgsign=false commit --quiet --no-verify --message "Lay out the study"
