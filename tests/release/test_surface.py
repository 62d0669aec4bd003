"""Whatever the manual of release 658eff5 offered is still offered."""

import pytest

from tests.release import surface
from tests.release.compare import losses
from tests.release.driving import recorded

# Deliberate changes, which the changelog lists. Each entry is how the lines about it begin.
CHANGED = ()


@pytest.mark.parametrize("part", surface.PARTS)
def test_nothing_of_the_release_is_lost(part):
    with surface.site() as origin:
        lost = losses(recorded(f"{part}.json"), surface.PARTS[part](origin), part)
    lost = [loss for loss in lost if not loss.startswith(CHANGED)]
    assert not lost, "\n".join(lost)


@pytest.mark.parametrize(
    ("before", "after", "is_loss"),
    [
        ({"a": 1}, {"a": 1, "b": 2}, False),
        ({"a": 1}, {"b": 1}, True),
        ({"a": 1}, {"a": 2}, True),
        ({"a": {}}, {"a": "text"}, False),
        ({"a": {}}, {}, True),
        ({"a": "text"}, {"a": {}}, True),
        ({"names": ["a", "b"]}, {"names": ["c", "b", "a"]}, False),
        ({"names": ["a", "b"]}, {"names": ["a"]}, True),
        ({"in_order": ["a", "b"]}, {"in_order": ["a", "b", "c"]}, False),
        ({"in_order": ["a", "b"]}, {"in_order": ["a", "c", "b"]}, True),
        ({"required": ["a"]}, {"required": []}, False),
        ({"required": []}, {"required": ["a"]}, True),
    ],
)
def test_only_additions_are_no_loss(before, after, is_loss):
    assert bool(losses(before, after)) == is_loss
