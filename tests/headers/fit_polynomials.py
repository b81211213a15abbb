"""Print the fitted coefficients of fast_math.cuh, lowest power first. Run it as a script."""

import math

import numpy as np

erf = np.vectorize(math.erf)
erfc = np.vectorize(math.erfc)


def fit(name, x, target, weight, powers):
    """Minimise the greatest weighted error, by Lawson's reweighted least squares.

    Each coefficient in turn is rounded to f32 and the rest fitted again to make up for it.
    """
    basis = np.stack([weight * x**power for power in powers], axis=1)
    rest = weight * target
    emphasis = np.ones_like(x)
    coefficients = []
    for first in range(len(powers)):
        scale = np.abs(basis[:, first:]).max(axis=0)
        free = basis[:, first:] / scale
        for _ in range(300):
            root = np.sqrt(emphasis)
            solution = np.linalg.lstsq(free * root[:, None], rest * root, rcond=None)[0]
            emphasis *= np.abs(free @ solution - rest)
            emphasis = emphasis / emphasis.max() + 1e-12
        coefficients.append(np.float32(solution[0] / scale[0]))
        rest = rest - float(coefficients[-1]) * basis[:, first]
    print(f"{name}: weighted error {np.abs(rest).max():.2e}")
    print("   ", ", ".join(f"{c!s}f" for c in coefficients))


def main():
    x = np.linspace(1e-4, 10.06, 2000)  # erfc rounds to zero in f32 from here on
    room = 1 - 0.7 * (x / 10) ** 3  # evaluating in f32 takes more of the budget as x grows
    fit("erfc", x, np.log2(erfc(x)) / 2, 2 * math.log(2) / room, range(1, 10))

    x = np.linspace(1 / 16, 4, 2000)
    fit("erf", x, np.log2(erfc(x)), math.log(2) * erfc(x) / erf(x), range(1, 6))

    x = np.linspace(1e-4, 1.59, 2000)  # a little past pi / 2, as the reduction may overshoot
    fit("sin", x, np.sin(x) - x, 1 / np.sin(x), (3, 5, 7))

    x = np.linspace(1e-4, 1, 2000)
    fit("log1p", x, np.log1p(x) - x, 1 / np.log1p(x), range(2, 9))


if __name__ == "__main__":
    main()
