from textwrap import dedent

import pytest
import yaml

from kgen.errors import SpecError
from kgen.ir.forms import forms_of
from kgen.spec.library import Library


@pytest.fixture
def lower(tmp_path):
    """The forms of the first spec in a YAML text, or of one made of these keys."""

    def forms(text=None, values=None, **keys):
        path = tmp_path / "op.yaml"
        keys = {"inputs": {"x": "T"}, "outputs": {"y": "T"}} | keys
        path.write_text(dedent(text) if text else yaml.safe_dump(keys, sort_keys=False, width=1e6))
        library = Library()
        return forms_of(library.read(path)[0], library, values)

    return forms


@pytest.fixture
def refusal(lower):
    def refuse(text=None, **keys):
        with pytest.raises(SpecError) as caught:
            lower(text, **keys)
        return caught.value

    return refuse
