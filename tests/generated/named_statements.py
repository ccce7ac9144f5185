"""The base class of random statements that name their subexpressions, so that an expression is a DAG."""

import random
import re

import numpy as np
import values as v
from statements import BINARY, KINDS, REDUCTIONS, SCALARS, UNARY, Node, Statement, listed

ELEMENT_TYPE_SETS = [["float"]] * 3 + [["double"], ["f16"], ["bf16", "float"], list(KINDS)[1:]]
negate = v.contraction(np.negative)
REDUCERS = dict(REDUCTIONS) | {"argmin": lambda value, axes: v.argmax(negate(value), axes)}
# Sums are the most frequent, because they expose an element that is skipped or read twice.
REDUCER_NAMES = ["sum"] * 5 + list(REDUCERS)


def add_nodes(a, b):
    return a.then("({} + {})", v.add, b)


def subtract_nodes(a, b):
    return a.then("({} - {})", v.subtract, b)


def multiply_nodes(a, b):
    return a.then("({} * {})", v.multiply, b)


def square_node(node):
    return node.then("square({})", UNARY["square({})"])


def compute_rsqrt(node):
    """Returns `rsqrt(abs(node) + 1)`, which is finite for every input."""
    shifted = node.then("(abs({}) + 1)", lambda a: v.add(UNARY["abs({})"](a), v.exact(1, v.INT)))
    return shifted.then("rsqrt({})", v.monotone(lambda x: 1 / np.sqrt(x)))


def insert_axis(node, axis):
    return node.moved(f"unsqueeze<{axis}>({{}})", lambda x, _: np.expand_dims(x, axis))


def permute_axes(node, order):
    return node.moved(f"permute<{listed(order)}>({{}})", lambda x, _: x.transpose(order))


def get_reduced_shape(axes, reduced_axes, keepdims):
    return tuple("1" if i in reduced_axes else size for i, size in enumerate(axes) if keepdims or i not in reduced_axes)


def is_referenced(name, code):
    return re.search(rf"\b{name}\b", code) is not None


class NamedStatement(Statement):
    """A subclass supplies `get_forms`: methods that each return a list of (destination operand, node) pairs.

    `max_operations` limits the size of the expression as a tree, with every name and call expanded.
    """

    def __init__(self, seed, max_operations):
        self.seed, self.random, self.max_operations = seed, random.Random(seed), max_operations
        self.types = self.random.choice(ELEMENT_TYPE_SETS)
        draw_outputs = self.random.choice(self.get_forms())
        # The limit grows after each rejection, so that the loop ends for a form whose smallest statement exceeds it.
        limit = max_operations
        while True:
            self.operands, self.scalars = [], 0
            self.definitions = {}  # name -> C++ initializer
            self.expansions = {}  # name or call -> the text that it stands for, in order of creation
            self.inlines_names = False
            self.outputs = draw_outputs()
            if self.count_operations() <= limit:
                break
            limit += 0.25
        self.text = self.format_code()
        self.operands = [operand for operand in self.operands if is_referenced(operand.name, self.text)]

    def count_operations(self):
        text = " ".join(node.text for _, node in self.outputs)
        for abbreviation, expansion in reversed(self.expansions.items()):
            text = text.replace(abbreviation, expansion)
        return text.count("(")

    def format_code(self):
        """Omits unused definitions: one could throw for an empty axis, where the reference never evaluates it."""
        destinations = listed(operand.name for operand, _ in self.outputs)
        sources = listed(node.text for _, node in self.outputs)
        is_bundle = len(self.outputs) > 1
        code = f"bundle({destinations}) = bundle({sources});" if is_bundle else f"copy({destinations}, {sources});"
        for name, initializer in reversed(self.definitions.items()):
            if is_referenced(name, code):
                code = f"{self.random.choice(['auto', 'const auto'])} {name} = {initializer};\n  {code}"
        return code

    def define_name(self, node):
        """Binds `node` to a new `auto` variable, and returns the variable."""
        if self.inlines_names:
            return node
        name = f"s{len(self.expansions)}"
        self.definitions[name] = node.text
        self.expansions[name] = node.text
        return Node(name, lambda instance: instance.of(node))

    def define_function(self, draw_body, parameter_names):
        """Defines a generic lambda, and returns a function from argument nodes to the node of a call.

        `draw_body` takes one node for each parameter and must create no operand or scalar, because each call replays
        it from the same random state to obtain the reference value.
        """
        random_state, outer_definitions = self.random.getstate(), self.definitions
        self.definitions = {}
        result = draw_body(*(Node(parameter, None) for parameter in parameter_names))
        body = "".join(f"    const auto {name} = {text};\n" for name, text in self.definitions.items())
        parameter_type = self.random.choice(["auto", "const auto&"])
        parameters = listed(f"{parameter_type} {parameter}" for parameter in parameter_names)
        self.definitions = outer_definitions
        function_name = f"function{len(self.definitions)}"
        self.definitions[function_name] = f"[&]({parameters}) {{\n{body}    return {result.text};\n  }}"

        def call_function(*arguments):
            resume_state = self.random.getstate()
            self.random.setstate(random_state)
            self.inlines_names = True
            inlined = draw_body(*arguments)
            self.inlines_names = False
            self.random.setstate(resume_state)
            call = f"{function_name}({listed(argument.text for argument in arguments)})"
            self.expansions[call] = inlined.text
            return Node(call, inlined.value)

        return call_function

    def draw_tensor(self, axes):
        return self.operand(self.random.choice(self.types), tuple(axes))[1]

    def draw_scalar(self):
        index, self.scalars = self.scalars % SCALARS, self.scalars + 1
        return Node(f"in.scalars[{index}]", lambda instance: v.exact(instance.scalars[index], v.INT))

    def draw_unary(self, node):
        return node.then(*self.random.choice(list(UNARY.items())))

    def draw_arithmetic(self, a, b):
        """Unlike `binary`, draws no division, so that `a` and `b` may be scalars."""
        return a.then(*self.random.choice([item for item in BINARY.items() if "/" not in item[0]]), b)

    def draw_reduction(self, node, reduced_axes, keepdims, reducer_names=REDUCER_NAMES):
        name, reduced_axes = self.random.choice(reducer_names), tuple(reduced_axes)
        pattern = f"{name}<{listed(reduced_axes)}>({{}}{', keepdims' * keepdims})"
        result = node.then(pattern, lambda value: REDUCERS[name](value, reduced_axes))
        return result if keepdims else result.moved("{}", lambda x, _: x.squeeze(reduced_axes))

    def draw_output(self, node, axes):
        return self.destination(tuple(axes))[0], node

    def draw_reduced_output(self, node, axes, reduced_axes, reducer_names=REDUCER_NAMES):
        keepdims = self.random.random() < 0.3
        result = self.draw_reduction(node, reduced_axes, keepdims, reducer_names)
        return self.draw_output(result, get_reduced_shape(axes, reduced_axes, keepdims))
