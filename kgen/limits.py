"""What kgen refuses to go past. Each is far above real use; docs/limits.md lists them."""

FILE_BYTES = 1 << 20
YAML_DEPTH = 64
YAML_NODES = 200_000  # with aliases expanded
NAME_LENGTH = 100
FORMULA_DEPTH = 200
CALL_DEPTH = 32
INLINED_OPERATIONS = 100_000
MOVEMENT_DEPTH = 100
FORMS = 256
TENSORS = 128
RANK = 16
PIECES = 1 << 20  # from a split whose sizes are not listed
TEMPLATE_OUTPUT_BYTES = 1 << 20
TEMPLATE_STEPS = 1_000_000
TEMPLATE_MEMORY = 1 << 24  # characters, over all the values that a template handles
TEMPLATE_INTEGER_BITS = 1024
TEMPLATE_FRAMES = 400  # of Python's stack: about 50 nested macro calls
