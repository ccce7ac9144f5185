"""Gives a statement sizes, and lays its operands out in one block of memory, with guard bytes around each."""

import math

import ml_dtypes
import numpy as np
from statements import MOST_AXES, SCALARS, SIZES

DTYPES = {"int8_t": np.int8, "uint8_t": np.uint8, "int32_t": np.int32, "int64_t": np.int64, "f16": np.float16,
          "bf16": ml_dtypes.bfloat16, "float": np.float32, "double": np.float64}
GUARD = 64


def draw_sizes(random, statement, most_elements):
    """The schedules' thresholds are powers of two, or three times those, so most sizes lie at or beside one."""
    used = [n for n in SIZES if any(n in axis for operand in statement.operands for axis in operand.axes)]
    sizes = dict.fromkeys(SIZES, 1)
    room = most_elements ** random.choice([random.random() * 0.8, 0.75, 1], p=[0.7, 0.24, 0.06])
    for position, name in enumerate(random.permutation(used)):
        size = room if position == len(used) - 1 else room ** random.random()
        if random.random() < 0.7:
            unit = random.choice([1, 1, 3]) if size >= 3 else 1
            size = unit * 2 ** int(math.log2(size / unit)) + random.choice([0, 0, 0, -1, 1, 4, 8])
        sizes[name] = max(int(size), 1) if random.random() > 0.01 else 0
        room = max(room / max(sizes[name], 1), 1)
    # The offsets from a power of two multiply, and could exhaust the memory.
    is_too_large = math.prod(max(size, 1) for size in sizes.values()) > 32 * most_elements
    return draw_sizes(random, statement, most_elements) if is_too_large else sizes


def draw_layout(random, shape, plain, writable):
    """Returns strides, the first element's offset, and the span, in elements."""
    strides, step, first = [0] * len(shape), 1, 0
    order = range(len(shape))[::-1] if plain or random.random() < 0.5 else random.permutation(len(shape))
    for axis in order:
        twist = "" if plain else random.choice(["", "skip", "flip", "gap", "broadcast"], p=[0.68, 0.07, 0.07, 0.14, 0.04])
        if twist == "broadcast" and not writable:
            continue
        step *= 2 if twist == "skip" else 1
        strides[axis] = -step if twist == "flip" else step
        first += step * max(shape[axis] - 1, 0) if twist == "flip" else 0
        step = step * max(shape[axis], 1) + (random.choice([1, 3, 4, 8]) if twist == "gap" else 0)
    return strides, first, step


class Instance:
    """`places` has each operand's offset in bytes, shape and strides."""

    def __init__(self, random, statement, most_elements, shape_index):
        self.statement = statement
        if hasattr(statement, "draw_sizes"):
            self.sizes = statement.draw_sizes(random, most_elements, shape_index)
        else:
            self.sizes = draw_sizes(random, statement, most_elements)
        self.places, self.blocks, self.bytes = {}, [], GUARD
        plainness, sharing = random.choice([1, 1, 0.7, 0.2]), random.choice([0, 0.5, 1])
        destinations = [operand for operand, _ in statement.outputs]
        homes, claimed = {}, set()  # each operand's block, and those that a destination lies in
        for operand in sorted(statement.operands, key=lambda operand: operand in destinations):
            writable, unit = operand in destinations, np.dtype(DTYPES[operand.type]).itemsize
            shape = [self.size(axis) for axis in operand.axes]
            plain = random.random() < plainness
            strides, first, span = draw_layout(random, shape, plain, writable)
            hosts = [other for other in statement.operands if other.name in homes and homes[other.name] not in claimed
                     and (other.type, other.below) == (operand.type, operand.below)]
            equals = [other for other in hosts if other.axes == operand.axes
                      and not (writable and 0 in self.places[other.name][2])]
            roomy = [homes[other.name] for other in hosts if homes[other.name][1] >= span]
            if equals and random.random() < sharing * (0.4 if writable else 1):
                other = equals[random.integers(len(equals))]
                homes[operand.name], self.places[operand.name] = homes[other.name], self.places[other.name]
            else:
                if writable and roomy and random.random() < 0.3:
                    home = roomy[random.integers(len(roomy))]
                    first += random.integers(min(home[1] - span, 8) + 1)
                else:
                    home = (self.bytes + (0 if plain else unit * random.choice([0, 1, 2])), span + 8)
                    self.blocks.append((*home, operand))
                    self.bytes = (home[0] + unit * home[1] + 2 * GUARD) // GUARD * GUARD
                homes[operand.name] = home
                self.places[operand.name] = (int(home[0] + unit * first), shape, strides)
            if writable:
                claimed.add(homes[operand.name])
        self.refill(random)

    def refill(self, random):
        """New elements and scalars in the same places. Most are small integers, whose sums must be exact."""
        self.memory, self.known = np.full(self.bytes, 0xFF, np.uint8), {}
        self.scalars = random.integers(-2, 4, SCALARS) if random.random() < 0.6 else [random.integers(1, 3)] * SCALARS
        fractions = random.random() < 0.3
        for start, count, operand in self.blocks:
            block = np.ndarray(count, DTYPES[operand.type], self.memory, start)
            if operand.below:
                block[:] = random.integers(0, self.size(operand.below), count)
            elif fractions and "int" not in operand.type:
                block[:] = random.standard_normal(count, np.float32)
            else:
                block[:] = random.integers(0 if operand.type == "uint8_t" else -3, 5, count, np.int8)

    def size(self, axis):
        return eval(axis.replace("/", "//"), {}, self.sizes)

    def elements(self, operand, memory=None):
        offset, shape, strides = self.places[operand.name]
        dtype = np.dtype(DTYPES[operand.type])
        return np.ndarray(shape, dtype, self.memory if memory is None else memory, offset,
                          [stride * dtype.itemsize for stride in strides])

    def of(self, node):
        """A node's value, computed once however often the tree repeats it."""
        if id(node) not in self.known:
            self.known[id(node)] = node.value(self)
        return self.known[id(node)]

    def numbers(self):
        """What harness.hpp reads: the sizes, the scalars, and each operand's place."""
        numbers = [*self.sizes.values(), *self.scalars]
        for offset, shape, strides in (self.places[operand.name] for operand in self.statement.operands):
            numbers += [offset, *(shape + [0] * MOST_AXES)[:MOST_AXES], *(strides + [0] * MOST_AXES)[:MOST_AXES]]
        return np.array(numbers, np.int64)
