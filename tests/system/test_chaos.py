"""The short form of `python -m benchmarks.chaos`."""

from benchmarks.chaos.faults import FAULTS
from benchmarks.chaos.runs import chaos, control


def test_nothing_is_lost_through_one_fault_of_each_kind(tmp_path, broker, postgres):
    outcome = chaos(tmp_path, broker, postgres, 1, documents=5000, feedback=500, faults=len(FAULTS))
    assert outcome.faults.keys() == FAULTS.keys()
    assert outcome.violations == dict.fromkeys(outcome.violations, 0)


def test_the_checks_catch_offsets_committed_before_sql(tmp_path, broker, postgres):
    violations = control(tmp_path, broker, postgres, 1)
    assert violations["documents missing, doubled or out of date"] > 0
    assert violations["results missing from the topic"] > 0
