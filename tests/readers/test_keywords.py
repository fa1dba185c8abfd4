from dataclasses import fields

import pytest

import agreement as ag
from agreement.readers import ReadingOptions
from tests.promises.surface import parameters


@pytest.mark.parametrize("option", fields(ReadingOptions), ids=lambda option: option.name)
def test_each_option_is_a_documented_keyword(option):
    assert f"{option.name}={option.default!r}" in parameters(ag.read_ratings)
    assert option.metadata["help"] in ag.read_ratings.__doc__


def test_an_unknown_keyword_is_blamed_on_the_function_that_was_called():
    with pytest.raises(TypeError, match=r"rater_matrix\(\) got an unexpected keyword argument 'sheet'"):
        ag.rater_matrix(None, sheet="one")
