import functools

import pytest

from tests.cli.conftest import prednet  # noqa: F401


@pytest.fixture
def prednet_train(prednet):  # noqa: F811
    return functools.partial(prednet, "train")
