"""The catalogue's arithmetic on spectra, against NumPy."""

import numpy as np
from numpy.testing import assert_allclose


def test_a_correlation_by_way_of_spectra(op):
    a, b = np.random.default_rng(0).normal(size=(2, 3, 8))
    first, second = np.fft.fft(a), np.fft.fft(b)
    product = op("mul")(first, op("conj")(second))
    assert_allclose(product, first * second.conj())
    real, imag = op("real")(product), op("imag")(product)
    assert real.dtype == imag.dtype == np.float64
    np.testing.assert_array_equal(op("complex")(real, imag), product, strict=True)
    assert_allclose(op("sum")(product), 8 * (a * b).sum(-1), atol=1e-12)
