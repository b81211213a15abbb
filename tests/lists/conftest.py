import textwrap

import pytest

import kgen


@pytest.fixture
def load(tmp_path):
    def load_(text):
        path = tmp_path / "op.yaml"
        path.write_text(textwrap.dedent(text))
        return kgen.load(path)

    return load_
