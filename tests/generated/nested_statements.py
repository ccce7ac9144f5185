"""Random statements with reductions over different axes, nested in each other or side by side in a bundle."""

import numpy as np
import values as v
from named_statements import (
    NamedStatement,
    add_nodes,
    compute_rsqrt,
    get_reduced_shape,
    insert_axis,
    multiply_nodes,
    square_node,
    subtract_nodes,
)
from statements import SIZES, UNARY


def compute_log_softmax(value, axis):
    shifted = v.subtract(value, v.best(np.max)(value, (axis,)))
    return v.subtract(shifted, v.monotone(np.log)(v.total(UNARY["exp({})"](shifted), (axis,))))


class NestedStatement(NamedStatement):
    def get_forms(self):
        forms = [self.draw_reduction_chain] * 3 + [self.draw_rows_and_columns] * 3
        forms += [self.draw_log_softmax_pair] * 2
        return [*forms, self.draw_alternating_axes, self.draw_alternating_axes, self.draw_norm_gradients]

    def draw_axis_partition(self):
        """Returns a shape, the axes along a row (most often the last one), and the other axes."""
        axes = tuple(self.random.sample(SIZES, self.random.choice([2, 2, 2, 3, 3, 4])))
        row_axes = [len(axes) - 1]
        if self.random.random() < 0.4:
            row_axes = sorted(self.random.sample(range(len(axes)), self.random.randint(1, len(axes) - 1)))
        return axes, row_axes, [axis for axis in range(len(axes)) if axis not in row_axes]

    def draw_source(self, axes):
        node = self.draw_tensor(axes)
        return self.binary(node, self.draw_tensor(self.narrowed(axes))) if self.random.random() < 0.6 else node

    def draw_broadcast_reduction(self, node, reduced_axes):
        """Returns a reduction that broadcasts against `node`, through `keepdims`, `unsqueeze` or a lower rank."""
        if self.random.random() < 0.7:
            return self.draw_reduction(node, reduced_axes, True)
        result = self.draw_reduction(node, reduced_axes, False)
        if reduced_axes != list(range(len(reduced_axes))):
            for axis in reduced_axes:
                result = insert_axis(result, axis)
        return result

    def draw_log_softmax_pair(self):
        """Two calls of a library function, whose operands are equal in some instances, as in a KL divergence."""
        axes = tuple(self.random.sample(SIZES, self.random.choice([1, 2, 2, 3])))
        axis = self.random.choice([len(axes) - 1, len(axes) - 1, self.random.randrange(len(axes))])
        element_type = self.random.choice(self.types)
        a, b = (
            operand.then(f"log_softmax<{axis}>({{}})", lambda x: compute_log_softmax(x, axis))
            for _, operand in (self.operand(element_type, axes), self.operand(element_type, axes))
        )
        node = self.define_name(self.binary(a, b))
        outputs = [self.draw_output(node, axes), self.draw_reduced_output(node, axes, [axis])]
        return self.random.sample(outputs, self.random.randint(1, 2))

    def draw_reduction_chain(self):
        """Each reduction consumes the previous one, over axes that the previous one kept."""
        axes = tuple(self.random.sample(SIZES, self.random.choice([2, 3, 3, 4])))
        node, outputs = self.draw_source(axes), []
        for level in range(self.random.randint(2, min(len(axes), 3))):
            candidates = [axis for axis, size in enumerate(axes) if size != "1"]
            if not candidates:
                break
            if level > 0:
                if self.random.random() < 0.25:
                    node = self.define_name(node)
                    outputs.append(self.draw_output(node, axes))
                if self.random.random() < 0.5:
                    node = self.draw_unary(node)
                if self.random.random() < 0.5:
                    node = self.binary(node, self.draw_tensor(self.narrowed(axes)))
            axis_count = 2 if len(candidates) > 2 and self.random.random() < 0.3 else 1
            reduced_axes, keepdims = self.random.sample(candidates, axis_count), self.random.random() < 0.4
            node = self.draw_reduction(node, reduced_axes, keepdims)
            axes = get_reduced_shape(axes, reduced_axes, keepdims)
        return [*outputs, self.draw_output(node, axes)]

    def draw_alternating_axes(self):
        """Combines an expression with its reductions along rows and columns in turn, as Sinkhorn's iteration does."""
        axes, *axis_groups = self.draw_axis_partition()
        self.random.shuffle(axis_groups)
        destination, destination_node = self.destination(axes)
        node = destination_node if self.random.random() < 0.25 else self.draw_source(axes)
        step_count = self.random.randint(1, 3)
        for step in range(step_count):
            node = self.define_name(node)
            node = self.binary(node, self.draw_broadcast_reduction(node, axis_groups[step % 2]))
        if step_count == 1 or self.random.random() < 0.5:
            return [self.draw_reduced_output(node, axes, axis_groups[step_count % 2])]
        return [(destination, node)]

    def draw_rows_and_columns(self):
        """A bundle of column reductions with a row reduction, or with an element-wise output that consumes one."""
        axes, row_axes, column_axes = self.draw_axis_partition()
        destination, destination_node = self.destination(axes)
        source = self.define_name(self.draw_source(axes))
        other = destination_node if self.random.random() < 0.3 else self.draw_tensor(axes)
        normalized = self.define_name(self.binary(source, self.draw_broadcast_reduction(source, row_axes)))
        candidates = [source, other, normalized, multiply_nodes(normalized, other), multiply_nodes(source, other)]
        outputs = [
            self.draw_reduced_output(node, axes, column_axes)
            for node in self.random.sample(candidates, self.random.randint(1, 2))
        ]
        has_full_output = self.random.random() < 0.7
        if has_full_output:
            outputs.append((destination, self.binary(normalized, other)))
        if not has_full_output or self.random.random() < 0.3:
            outputs.append(self.draw_reduced_output(self.random.choice(candidates), axes, row_axes))
        if self.random.random() < 0.15:
            outputs.append(self.draw_reduced_output(source, axes, range(len(axes))))
        self.random.shuffle(outputs)
        return outputs

    def draw_norm_gradients(self):
        """The gradients of an RMS norm or a layer norm with respect to its input, weight and bias."""
        axes, row_axes, column_axes = self.draw_axis_partition()

        def compute_row_mean(node):
            return self.draw_reduction(node, row_axes, True, ["mean"])

        x, output_gradient = self.draw_tensor(axes), self.draw_tensor(axes)
        weight = self.draw_tensor(get_reduced_shape(axes, column_axes, True)[row_axes[0] :])
        is_centered = self.random.random() < 0.5
        if is_centered:
            x = self.define_name(subtract_nodes(x, compute_row_mean(x)))
        scale = self.define_name(compute_rsqrt(compute_row_mean(square_node(x))))
        normalized = self.define_name(multiply_nodes(x, scale))
        gradient = self.define_name(multiply_nodes(output_gradient, weight))
        projection = multiply_nodes(normalized, compute_row_mean(multiply_nodes(gradient, normalized)))
        if is_centered:
            projection = add_nodes(projection, compute_row_mean(gradient))
        return [
            self.draw_output(multiply_nodes(subtract_nodes(gradient, projection), scale), axes),
            self.draw_reduced_output(multiply_nodes(output_gradient, normalized), axes, column_axes, ["sum"]),
            self.draw_reduced_output(output_gradient, axes, column_axes, ["sum"]),
        ]
