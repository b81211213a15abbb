"""Arranges an algorithm stage's groups, and states what its table of methods may ask about a call.

The facts are part of the manifest's format. `kg/host_ports.h` works them out alike for C. All are
integers; strides are in elements. No group, port or setting may be named as another fact is.

    arch, multiprocessors, shared_limit    of the device: 90, 132 and 232,448 on an H100
    reach           no count, offset or index of the formula is greater
    index_bits      32 if `reach` leaves room for 2**24 more, and otherwise 64
    f16, bf16, ...  each dtype's number, to compare with; `bool` too
    tensors         the operands, in order, for `all`, `any` and `tensors[2]`

Each group, by its name. Its dimensions are slowest first, and it has at least one.

    m.count, m.rank, m.inner (its last extent)
    m.extents[-2]   counted from the end; 1 beyond its rank
    m.vec           the widest legal Vec along it, up to 16

Each operand `t`:

    t.dtype, t.size (in bytes), t.address (modulo 16), t.loaded, t.written
    t.indexed       along how many axes the kernel works out its position
    t.sizes[0], t.steps[0]    its size and its stride along each of those; 1 and 0 beyond them
    t.m.step        its stride along the last dimension of the group m; 0 if that has length 1
    t.m.strides[-2] counted from the end; 0 beyond the group's rank
    t.m.pitch       the greatest common divisor of all its other strides; 0 if there are none
    t.m.moves       whether any of its strides in m is not 0
    t.m.varies      whether its indexed positions change along the last dimension of m
    t.m.picks       whether they change along any
    t.m.reach       as `kg::Reach`: -1 if it varies; else 0 if step is 0; else the elements of its
                    widest aligned vector, up to 16 bytes, which is 1 unless step is 1

Each port, by its name, has the facts of its main operand: the one that it moves or stores, or else
the first of those with most bytes. With no operand, they are 0. It also has these:

    left.is_move    it hands over one load or `.at` read unchanged, with zero outside
    left.is_plain   it moves or stores its main operand, which is not indexed
    left.tensors    its operands
    left.given[0].dtype, left.handed[0].size    of the values that it takes and hands over
"""
