import pytest

from tests.command_line import CommandLine


@pytest.fixture
def braid(sqlite_url, tmp_path):
    return CommandLine(sqlite_url, tmp_path)
