from kgen.emit.names import wrap


def test_a_sum_is_broken_before_a_product():
    lines = wrap(f"y = {'a' * 40} * b - rate * {'c' * 60};").split("\n")
    assert lines[0].endswith(" -")


def test_a_line_never_starts_left_of_its_own_brackets():
    inner = f"first({'b' * 30}({'c' * 30}, {'d' * 30}))"
    _, second, third = wrap(f"const float angle = power({'a' * 40}, {inner});").split("\n")
    assert third.index("d") > second.index("first")
