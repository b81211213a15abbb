import itertools

import numpy as np
import pytest
import yaml

from kgen.api import op_for
from kgen.spec.library import Library
from kgen.verify.layouts import Placement
from kgen.verify.memory import guarded

KINDS = ("dense", "padded", "sliced", "reversed", "stepped", "fortran")
_POISON = 0x5A


@pytest.fixture
def spec_of(tmp_path):
    numbers = itertools.count()

    def read(**keys):
        path = tmp_path / f"{next(numbers)}.yaml"
        path.write_text(yaml.safe_dump({"name": "op"} | keys, sort_keys=False, width=1e6))
        return Library().read(path)[0]

    return read


@pytest.fixture
def op_of(spec_of):
    return lambda **keys: op_for(spec_of(**keys), Library())


def _strides(shape, kind):
    order = range(len(shape)) if kind == "fortran" else reversed(range(len(shape)))
    step = {"reversed": -1, "stepped": 2, "thirds": 3, "fourths": 4}.get(kind, 1)
    strides, size = [0] * len(shape), 1
    for axis in order:
        own = step if axis == len(shape) - 1 else 1
        strides[axis] = size * own
        size = size * max(shape[axis], 1) * abs(own) + {"padded": 16, "sliced": 3}.get(kind, 0)
    return tuple(strides)


class Calls:
    """Draws calls whose tensors lie against pages that fault, and checks the telling ones."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.seen = set()

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def numbers(self, shape, dtype, low=-100, high=100):
        return self.rng.integers(low, high, shape).astype(dtype)

    def place(self, values, kinds=("dense",) * 4 + KINDS):
        """A buffer of the values, laid out in one of these ways."""
        skew = self.pick(0, 0, 0, self.rng.integers(16))
        placement = Placement(values.shape, _strides(values.shape, self.pick(*kinds)), int(skew))
        name = f"{values.dtype.kind}{8 * values.itemsize}"
        buffer = guarded(placement, name, against_end=self.pick(True, False))
        buffer.fill(_POISON, values)
        return buffer

    def cover(self, op, draw, draws, repeats=3):
        """Runs each call that has a new variant or access, and more that need no other kernel.

        `draw` gives the op's arguments, of which the last is written, its options, and a function
        for what the last must hold afterwards.
        """
        chosen, runs = [], {}
        for _ in range(draws):
            buffers, options, expected = draw(self)
            arguments = [buffer.view for buffer in buffers]
            if any(tensor.role == "output" for tensor in op.manifest.tensors):
                options = options | {"out": arguments.pop()}
            plan = op.plan(*arguments, **options)
            features = {
                (launch.variant.name, *pair)
                for launch in plan.launches
                for pair in launch.access.items()
            }
            kernels = tuple(launch.instantiation for launch in plan.launches)
            if not features <= self.seen or 0 < runs.get(kernels, 0) < repeats:
                self.seen |= features
                runs[kernels] = runs.get(kernels, 0) + 1
                chosen.append((plan, arguments, options, buffers[-1], expected))
        op.precompile([plan for plan, *_ in chosen])
        for plan, arguments, options, written, expected in chosen:
            op(*arguments, **options)
            kernels = str([launch.instantiation for launch in plan.launches])
            np.testing.assert_array_equal(written.collect(), expected(), err_msg=kernels)
            assert written.stray_write(is_written=True) is None, kernels

    @property
    def variants(self):
        return {variant for variant, _, _ in self.seen}

    def modes(self, tensor):
        return {mode for _, name, mode in self.seen if name == tensor}


@pytest.fixture(params=[0, *(pytest.param(seed, marks=pytest.mark.gpu) for seed in (1, 2, 3))])
def calls(request):
    return Calls(request.param)
