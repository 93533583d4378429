import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _never_the_users_recovery_copies(tmp_path_factory):
    """Not undone, since a copy may still be written as Python exits."""
    os.environ["GESTALT_RECOVERY_DIR"] = str(tmp_path_factory.mktemp("recovery"))
