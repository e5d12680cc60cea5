"""The evaluation's tables."""

import pytest

import ritornello
from tests.files import theme_midi
from train.evaluate.report import estimate
from train.evaluate.strangers import KINDS, paths_of
from train.evaluate.variations import variations_table


def test_lists_are_pooled_for_the_mean_and_resampled_whole():
    assert estimate([[1, 1, 1], [5]], 1) == "2.0 ± 2.0"
    assert estimate([0.25] * 9, 0, 100) == "25 ± 0"


@pytest.mark.parametrize("kind", KINDS)
def test_other_music_is_split_too(kind):
    validation, test = (set(paths_of(kind, split)) for split in ("validation", "test"))
    assert min(len(validation), len(test)) >= 8
    assert not validation & test


def test_a_table_tells_a_copy_from_a_variation(untrained):
    theme = ritornello.read(theme_midi()).piece
    table = variations_table([(theme, theme.transposed(1))], untrained, 0)
    columns = {
        column.header: [cell.split()[0] for cell in column.cells] for column in table.columns
    }
    ours, people, copy = map(float, columns["Notes shared, %"])
    assert (people, copy) == (0, 100)
    assert 0 < ours < 20
    assert columns["Bars copied, %"] == ["0.0", "0.0", "100.0"]
