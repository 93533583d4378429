import pytest
from widgets.annotate.user import User, scene


@pytest.fixture
def user(viewer, qtbot):
    return User(viewer, qtbot)


@pytest.fixture
def layer(user):
    return user.open(*scene())
