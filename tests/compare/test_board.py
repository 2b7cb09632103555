import numpy as np
import pandas as pd
import pytest
from helpers import tidy
from hypothesis import given
from hypothesis import strategies as st

from unpeeked.compare.board import NOBODY, TIE, make_board
from unpeeked.core.standards import Standards

pytestmark = pytest.mark.quick


def board_of(errors, **columns):
    return make_board(tidy(errors, **columns), Standards())


def folds(errors, **columns):
    count = len(next(iter(errors.values())))
    return board_of(errors, dataset="one", fold=list(range(count)) * len(errors), **columns)


def test_wins_ties_and_failures():
    board = board_of({"a": [0.1, 0.2, None, None, 0.0], "b": [0.2, 0.2 + 1e-7, 0.9, None, 0.0]})
    assert list(board.winners()) == ["a", TIE, "b", NOBODY, TIE]
    assert list(board.signs("a", "b")) == [1, 0, -1, 0, 0]
    assert list(board.ranks().a) == [1, 1.5, 2, 1.5, 1.5]
    assert list(board.advantage("a", "b")) == pytest.approx([0.5, 0, -1, np.nan, 0], nan_ok=True)


@pytest.mark.parametrize(("constant", "size"), [(0.5, 0.6), (0.2, 1), (0.1, 1), (np.nan, 1)])
def test_a_failure_costs_the_constants_error_only_if_that_is_worse_than_the_rivals(constant, size):
    board = board_of({"a": [None], "b": [0.2]}, constant_error=constant)
    assert board.advantage("a", "b").iloc[0] == pytest.approx(-size)
    assert list(board.regret().iloc[0]) == pytest.approx([size, 0])


def test_folds_are_averaged_before_a_win_is_counted():
    assert list(folds({"a": [0.10, 0.10, 0.40], "b": [0.11, 0.11, 0.11]}).winners()) == ["b"]


@pytest.mark.parametrize("constant", [0.5, 0.9, np.nan])
def test_one_failed_fold_loses_and_more_lose_to_fewer(constant):
    board = folds({"a": [0, None], "b": [0.3, 0.3], "c": [None, None]}, constant_error=constant)
    assert list(board.ranks().iloc[0]) == [2, 1, 3]
    assert board.advantage("a", "b").iloc[0] < 0 < board.advantage("a", "c").iloc[0]


def test_a_fold_that_everyone_fails_leaves_the_others_to_decide():
    assert list(folds({"a": [0.1, None], "b": [0.3, None]}).winners()) == ["a"]


def test_ties_are_relative_unless_an_absolute_tolerance_is_set():
    runs = tidy({"a": [1e-9, 1e9], "b": [5e-7, 1e9 + 1]})
    assert list(make_board(runs, Standards()).winners()) == ["a", TIE]
    published = Standards(tie_tolerance=1e-6, relative_tie_tolerance=0)
    assert list(make_board(runs, published).winners()) == [TIE, "a"]


@given(st.lists(st.tuples(*[st.sampled_from([0, 0.1, 0.2, 7, None])] * 3), min_size=1, max_size=8))
def test_rescaling_a_data_set_changes_no_rank_and_no_regret(rows):
    runs = tidy(dict(zip("abc", zip(*rows, strict=True), strict=True)))
    board = make_board(runs, Standards())
    scaled = make_board(runs.assign(error=runs.error * 1e-9, constant_error=5e-10), Standards())
    pd.testing.assert_frame_equal(board.regret(), scaled.regret())
    pd.testing.assert_frame_equal(board.ranks(), scaled.ranks())
    assert (board.ranks().sum(axis=1) == 6).all()
