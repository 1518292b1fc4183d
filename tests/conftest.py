import json
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from farout import cli

settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def command(capfd):
    """Run the command in this process."""

    def run(*arguments):
        capfd.readouterr()
        status = cli.run([str(argument) for argument in arguments])
        return Ran(status, *capfd.readouterr())

    return run


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)
