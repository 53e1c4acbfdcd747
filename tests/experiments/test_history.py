"""``History``."""

import tidbd


def test_histories_compare_by_identity():
    first, second = (
        tidbd.run(tidbd.TD(1, alpha=0.1, lam=0, gamma=1), tidbd.ThreeState(), 10) for _ in range(2)
    )
    assert first != second
    assert [first, second].index(second) == 1
