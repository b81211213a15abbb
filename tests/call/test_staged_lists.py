"""Lists of NumPy arrays on their way through a GPU."""

import numpy as np
from numpy.testing import assert_array_equal


def test_pieces_go_there_and_back(make, host_gpu):
    x = np.arange(36, dtype=np.float32).reshape(3, 12)
    parts = make("split", host_gpu)(x, [5, 0, 7])
    assert_array_equal(make("concat", host_gpu)(parts[::-1]), np.roll(x, 7, 1))
    interleaved = np.zeros_like(x)
    make("chunk", host_gpu)(x, 2, out=[interleaved[:, ::2], interleaved[:, 1::2]])
    assert_array_equal(interleaved, x.reshape(3, 2, 6).transpose(0, 2, 1).reshape(3, 12))
    assert len(host_gpu.launches) == 3
    assert not host_gpu.blocks
