"""Random work by three people, against a simple model. `bench workflows` runs it for longer."""

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.app.workflows.machine import TALLY, Workflows


@pytest.mark.postgres
def test_nothing_is_lost_leaked_or_miscounted_whatever_people_do():
    quick = settings(
        max_examples=4,
        stateful_step_count=50,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Workflows, settings=quick)
    assert TALLY["routes read"] > 100
