import gc

import pytest

from tests.support.graphs import built


def test_a_build_puts_the_collectors_threshold_back_even_when_it_fails():
    before, during = gc.get_threshold(), []

    def failing(entities, context):
        during.append(gc.get_threshold())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        built(options={"hooks": [failing]}, d="Ada Lund founded Norvik.")
    assert during[0][0] > before[0]
    assert gc.get_threshold() == before
