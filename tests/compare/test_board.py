import numpy as np
import pandas as pd
import pytest
from helpers import tidy
from hypothesis import given
from hypothesis import strategies as st

from unpeeked.compare.board import NOBODY, TIE, make_board

pytestmark = pytest.mark.quick


def test_wins_ties_and_failures():
    errors = {"a": [0.1, 0.2, None, None, 0.0], "b": [0.2, 0.2 + 5e-7, 0.9, None, 0.0]}
    board = make_board(tidy(errors), 1e-6)
    assert list(board.winners()) == ["a", TIE, "b", NOBODY, TIE]
    assert list(board.signs("a", "b")) == [1, 0, -1, 0, 0]
    assert list(board.ranks().a) == [1, 1.5, 2, 1.5, 1.5]
    # The failure loses, though the constant's error that stands for its size is the smaller.
    assert list(board.advantage("a", "b")) == pytest.approx([0.5, 0, 0.4 / 0.9, 0, 0])


def test_folds_are_averaged_before_a_win_is_counted():
    runs = tidy(
        {"a": [0.10, 0.10, 0.40], "b": [0.11, 0.11, 0.11]}, dataset="one", fold=[0, 1, 2] * 2
    )
    assert list(make_board(runs, 1e-6).winners()) == ["b"]


@pytest.mark.parametrize(("constant", "winner"), [(0.5, "a"), (0.9, "b"), (np.nan, "b")])
def test_a_failed_fold_takes_the_constants_error_or_else_loses(constant, winner):
    runs = tidy(
        {"a": [0.0, None], "b": [0.3, 0.3]}, dataset="one", fold=[0, 1] * 2, constant_error=constant
    )
    assert list(make_board(runs, 1e-6).winners()) == [winner]


@given(st.lists(st.tuples(*[st.sampled_from([0, 0.1, 0.2, 7, None])] * 3), min_size=1, max_size=8))
def test_rescaling_a_data_set_changes_no_rank_and_no_regret(rows):
    runs = tidy(dict(zip("abc", zip(*rows, strict=True), strict=True)))
    board = make_board(runs, 1e-6)
    scaled = make_board(runs.assign(error=runs.error * 1e4, constant_error=5e3), 1e-6)
    pd.testing.assert_frame_equal(board.regret(), scaled.regret())
    pd.testing.assert_frame_equal(board.ranks(), scaled.ranks())
    assert (board.ranks().sum(axis=1) == 6).all()
