import numpy as np
import pytest

from fastclust.audio.endpoints import Endpointing, find_endpoints

TIGHT = Endpointing(margin=0)


def energy(*stretches):
    """From pairs of (frames, dB)."""
    return np.concatenate([np.full(n, 10 ** (level / 10)) for n, level in stretches])


CASES = {
    "long silences": (energy((500, -70), (40, 0), (300, -70)), (500, 540)),
    "loud noise": (energy((50, -20), (40, 0), (50, -20)), (50, 90)),
    "very loud noise": (energy((100, -9), (40, 0), (100, -9)), (100, 140)),
    "a weak consonant": (energy((50, -70), (10, -30), (30, 0), (50, -70)), (50, 90)),
    "a pause inside": (energy((50, -70), (20, 0), (15, -70), (10, -9), (50, -70)), (50, 95)),
    "a loud click": (energy((20, -70), (3, 40), (10, -70), (40, 0), (50, -70)), (33, 73)),
    "a click at the start": (energy((2, 40), (30, -70), (40, 0), (50, -70)), (32, 72)),
    "a distant breath": (energy((9, -70), (15, -20), (60, -70), (40, 0), (9, -70)), (84, 124)),
    "already trimmed": (energy((10, -12), (20, 0), (10, -12)), (0, 40)),
    "steady noise": (energy((100, -10)), (0, 0)),
    "only a click": (energy((50, -70), (3, 0), (50, -70)), (0, 0)),
    "zeros": (np.zeros(100), (0, 0)),
    "one frame": (np.ones(1), (0, 0)),
}


@pytest.mark.parametrize("name", CASES)
def test_finds_the_word(name):
    frames, expected = CASES[name]
    starts, stops = find_endpoints([frames], TIGHT)
    assert (starts[0], stops[0]) == expected


def test_recordings_in_a_batch_do_not_affect_each_other():
    starts, stops = find_endpoints([frames for frames, _ in CASES.values()], TIGHT)
    assert list(zip(starts, stops, strict=True)) == [expected for _, expected in CASES.values()]


def test_the_margin_stays_inside_the_recording():
    starts, stops = find_endpoints([energy((4, -70), (40, 0), (50, -70))], Endpointing(margin=6))
    assert (starts[0], stops[0]) == (0, 50)
