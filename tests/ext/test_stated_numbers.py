"""The check that stated numbers occur in the prose."""

import pytest

from tidbd_site.stated_numbers import find_missing_numbers


@pytest.mark.parametrize("prose", ["is 0.25", "is 10.2", "is 0.3", ""])
def test_substring_of_another_number_does_not_count(prose):
    assert find_missing_numbers('%precision 3\nstated("0.2", x)', prose) == ["0.2"]
    assert find_missing_numbers('stated("0.2", x)', prose + " or $0.2$.") == []
