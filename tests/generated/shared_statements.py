"""Random statements that use a subexpression several times, through a name or a generic lambda's parameter."""

import numpy as np
import values as v
from named_statements import NamedStatement, permute_axes
from statements import COMPARISONS, SIZES, UNARY, Node, listed, replaced


def compare_with_constant(node, operator, function, constant):
    return node.then(f"({{}} {operator} {constant})", lambda a: v.comparison(function)(a, v.exact(constant, v.INT)))


def take_elements(node, indices, axis, along):
    """The reference clamps the indices; the caller must mask the elements whose index is out of range."""
    function = np.take_along_axis if along else np.take

    def compute_value(source, index_value):
        clamped = index_value.at.astype(int).clip(0, source.at.shape[axis] - 1)
        return source.moved(lambda x: function(x, clamped, axis))

    return node.then(f"take{'_along' * along}<{axis}>({{}}, {{}})", compute_value, indices)


class SharedStatement(NamedStatement):
    def get_forms(self):
        forms = [self.draw_chain] * 3 + [self.draw_calls] * 4 + [self.draw_stencil] * 2
        forms += [self.draw_long_chain] * 2
        return [*forms, self.draw_equal_types, self.draw_equal_types, self.draw_transposed, self.draw_guarded_fault]

    def draw_axes(self):
        return tuple(self.random.sample(SIZES, self.random.choice([1, 2, 2, 2, 3])))

    def draw_source(self, axes, destination_node=None):
        """Returns an expression that is not a plain tensor, and that may read the destination."""
        node = self.expression(axes, self.random.choice([0, 0, 1]))
        if destination_node and self.random.random() < 0.35:
            return self.binary(node, destination_node)
        if self.random.random() < 0.5:
            return self.draw_arithmetic(node, self.draw_scalar())
        return self.binary(node, self.draw_tensor(self.narrowed(axes)))

    def draw_view(self, node, axes):
        """Returns a rearrangement of `node` with the same shape."""
        axis = self.random.randrange(len(axes))
        size = axes[axis]
        operation = self.random.choice(["flip", "pad", "concat", "reshape"])
        if operation == "flip":
            return node.moved(f"flip<{axis}>({{}})", lambda x, _: np.flip(x, axis))
        if operation == "pad":
            widths = [(1, 1) if i == axis else (0, 0) for i in range(len(axes))]
            padded = node.then(
                f"pad<{axis}>({{}}, 1, 1, 3)",
                lambda a: v.Value(np.pad(a.at, widths, constant_values=3), np.pad(a.bound, widths), a.kind),
            )
            return self.cut(padded, axis, self.random.randint(0, 2), size)
        if operation == "concat":
            split = f"{size} / {self.random.randint(2, 3)}"
            return node.moved(
                f"concat<{axis}>(slice<{axis}>({{0}}, {split}, {size}), slice<{axis}>({{0}}, 0, {split}))",
                lambda x, get_size: np.roll(x, -get_size(split), axis),
            )
        return permute_axes(node, self.random.sample(range(len(axes)), len(axes))).moved(
            f"reshape({{}}, Shape{{{{{listed(axes)}}}}})", lambda x, get_size: x.reshape([get_size(a) for a in axes])
        )

    def draw_use(self, node, axes):
        """Returns `node` itself, or a function or view of it with the same shape."""
        choice = self.random.random()
        if choice < 0.3:
            return self.draw_view(node, axes)
        return self.draw_unary(node) if choice < 0.6 else node

    def draw_combination(self, a, b, axes):
        """Returns an expression of shape `axes` that uses both nodes, which may be the same one."""
        choice = self.random.random()
        if choice < 0.3:
            return self.binary(a, self.draw_reduction(self.draw_use(b, axes), self.some_axes(axes), True))
        if choice < 0.45:
            pattern, function = self.random.choice(list(COMPARISONS.items()))
            condition = self.draw_view(a, axes).then(pattern, v.comparison(function), b)
            return condition.then("where({}, {}, {})", v.where, a, self.draw_unary(b))
        return self.binary(a, self.draw_use(b, axes))

    def draw_steps(self, nodes, axes):
        """Appends named nodes that each use the last node and any earlier one, and returns an unnamed last step."""
        for _ in range(self.random.randrange(max(self.max_operations.bit_length() - 3, 1))):
            nodes.append(self.define_name(self.draw_combination(nodes[-1], self.random.choice(nodes), axes)))
        return self.draw_combination(nodes[-1], self.random.choice(nodes), axes)

    def draw_outputs(self, destination, result, shared_nodes, axes):
        """Assigns `result` or a reduction of it; in a bundle, further outputs use `shared_nodes`."""
        if self.random.random() < 0.25:
            outputs = [self.draw_reduced_output(result, axes, self.some_axes(axes))]
        else:
            outputs = [(destination, result)]
        for _ in range(self.random.choice([0, 0, 0, 1, 1, 2])):
            node = self.draw_use(self.random.choice(shared_nodes), axes)
            if self.random.random() < 0.5:
                outputs.append(self.draw_reduced_output(node, axes, self.some_axes(axes)))
            else:
                outputs.append(self.draw_output(node, axes))
        self.random.shuffle(outputs)
        return outputs

    def draw_chain(self):
        axes = self.draw_axes()
        destination, destination_node = self.destination(axes)
        nodes = [self.define_name(self.draw_source(axes, destination_node))]
        return self.draw_outputs(destination, self.draw_steps(nodes, axes), nodes, axes)

    def draw_calls(self):
        """Calls one lambda several times. Equal argument types give instances of one type, equal in value or not."""
        axes = self.draw_axes()
        destination, destination_node = self.destination(axes)

        def draw_body(x, scale):
            scaled = self.define_name(self.draw_arithmetic(x, scale))
            return self.binary(self.draw_steps([scaled], axes), self.random.choice([x, scaled]))

        call_function = self.define_function(draw_body, ["x", "scale"])
        tensors = [self.operand(destination.type, axes)[1], self.operand(destination.type, axes)[1]]
        if self.random.random() < 0.3:
            tensors[0] = destination_node
        if self.random.random() < 0.4:  # The arguments are temporary expressions.
            other = self.draw_tensor(self.narrowed(axes))
            pattern, function = self.random.choice([("({} + {})", v.add), ("({} * {})", v.multiply)])
            tensors = [tensor.then(pattern, function, other) for tensor in tensors]
        scalars = [self.draw_scalar(), self.draw_scalar()]
        calls = [call_function(tensors[0], scalars[0])]
        if self.random.random() < 0.5:
            calls[0] = self.define_name(calls[0])
        result = calls[0]
        for _ in range(self.random.choice([1, 1, 2, 4])):
            if self.random.random() < 0.15:
                result = call_function(result, self.random.choice(scalars))
            else:
                calls.append(call_function(self.random.choice(tensors), self.random.choice(scalars)))
                result = self.binary(result, self.draw_use(calls[-1], axes))
        return self.draw_outputs(destination, result, calls, axes)

    def draw_equal_types(self):
        """Names expressions or reductions of one type over different tensors and scalars, and uses each twice."""
        axes = self.draw_axes()
        destination, destination_node = self.destination(axes)
        is_reduction, instance_count = self.random.random() < 0.65, self.random.choice([2, 2, 3])
        random_state, nodes = self.random.getstate(), []
        for _ in range(instance_count):
            self.random.setstate(random_state)
            node = self.draw_source(axes, destination_node)
            if is_reduction:
                node = self.draw_reduction(node, self.some_axes(axes), True)
            nodes.append(self.define_name(node))
        result = self.draw_tensor(axes)
        for node in self.random.sample(nodes * 2, 2 * instance_count):
            result = self.binary(result, node)
        return self.draw_outputs(destination, result, [result] if is_reduction else nodes, axes)

    def draw_stencil(self):
        """Reads a named expression with a halo of 2 through shifted slices and lookups."""
        axes = self.draw_axes()
        halo_axes = self.random.sample(range(len(axes)), self.random.randint(1, min(len(axes), 2)))
        source_axes = tuple(f"({size} + 2)" if i in halo_axes else size for i, size in enumerate(axes))
        source = self.define_name(self.draw_source(source_axes))
        taps = []
        for _ in range(self.random.randint(2, 5)):
            tap = source
            for axis in halo_axes:
                if self.random.random() < 0.2:
                    _, indices = self.operand("int32_t", (axes[axis],), source_axes[axis])
                    tap = take_elements(tap, indices, axis, along=False)
                else:
                    tap = self.cut(tap, axis, self.random.randint(0, 2), axes[axis])
            taps.append(self.define_name(tap) if self.random.random() < 0.3 else tap)
        result = taps[0]
        for tap in taps[1:]:
            result = self.binary(result, tap)
        outputs = self.draw_outputs(self.destination(axes)[0], result, taps, axes)
        return outputs + [self.draw_output(source, source_axes)] * (self.random.random() < 0.2)

    def draw_transposed(self):
        """Combines a square named expression, or its row reduction, with its transpose."""
        axes = ("(n0 % 331)",) * 2  # The modulus bounds the element count, since the size occurs twice.
        destination, destination_node = self.destination(axes)
        other = destination_node if self.random.random() < 0.4 else self.draw_scalar()
        source = self.define_name(self.draw_arithmetic(self.draw_tensor(axes), other))
        node = source
        if self.random.random() < 0.4:
            node = self.define_name(self.draw_reduction(source, [self.random.randrange(2)], True))
        result = self.binary(node, node.moved("transpose({})", lambda x, _: x.T))
        return self.draw_outputs(destination, self.draw_combination(result, source, axes), [source], axes)

    def draw_faulting_node(self, axes, destination_node):
        """Returns a named node that faults for some keys, the keys, and the condition that a key is valid."""
        operation = self.random.choice(["take", "take_along", "check"])
        # With no `below`, the elements of `keys` lie in [-3, 4]; only those in [0, 2] are valid.
        _, keys = self.operand("int32_t", axes[-1:] if operation == "take" else axes)
        is_valid = compare_with_constant(keys, ">=", np.greater_equal, 0).then(
            "({} && {})", v.comparison(np.logical_and), compare_with_constant(keys, "<", np.less, 3)
        )
        if operation == "check":
            source = self.draw_source(axes, destination_node)
            faulting = Node(f'check({source.text}, {is_valid.text}, "invalid key")', source.value)
        else:
            table = self.draw_tensor(replaced(axes, len(axes) - 1, "3"))
            faulting = take_elements(table, keys, len(axes) - 1, along=operation == "take_along")
        return self.define_name(self.draw_arithmetic(faulting, self.draw_scalar())), keys, is_valid

    def draw_long_chain(self):
        """Rearranges or masks a chain that is too large to inline, so that it is stored or its faults are split off."""
        axes = self.draw_axes()
        destination, destination_node = self.destination(axes)
        is_valid = None
        if self.random.random() < 0.5:
            node, _, is_valid = self.draw_faulting_node(axes, destination_node)
        else:
            node = self.define_name(self.draw_source(axes, destination_node))
        for _ in range(4):
            node = self.define_name(self.draw_arithmetic(node, node.then("tanh({})", UNARY["tanh({})"])))
        if is_valid:
            node = self.define_name(is_valid.then("where({}, {}, {})", v.where, node, self.draw_tensor(axes)))
        return self.draw_outputs(destination, self.binary(node, self.draw_view(node, axes)), [node], axes)

    def draw_guarded_fault(self):
        """Uses a named node that would fault under two `where` conditions, each of which excludes the faults."""
        axes = self.draw_axes()
        destination, destination_node = self.destination(axes)
        faulting, keys, is_valid = self.draw_faulting_node(axes, destination_node)
        guarded = [
            condition.then("where({}, {}, {})", v.where, node, self.draw_tensor(self.narrowed(axes)))
            for condition, node in [
                (compare_with_constant(keys, "==", np.equal, 1), self.draw_unary(faulting)),
                (is_valid, faulting),
            ]
        ]
        return self.draw_outputs(destination, self.binary(*guarded), guarded, axes)
