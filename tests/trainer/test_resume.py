from types import SimpleNamespace

import pytest

from braid_trainer.resume import Resume


@pytest.mark.parametrize(
    ("runs", "is_poor", "continues"), [(5, False, True), (1, True, True), (2, True, False)]
)
def test_a_continuation_that_fell_below_a_baseline_is_not_continued(runs, is_poor, continues):
    left = Resume(1_000, runs, {"settings": {}}, is_poor)
    active = SimpleNamespace(report={"given": {}}, resume=left._asdict())
    assert Resume.after(active, {}, 1_010) == (left if continues else Resume(1_010))
