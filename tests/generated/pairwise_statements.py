"""Random statements over all pairs (i, j) of two point sets, such as kernel sums, nearest neighbours and n-body forces.

An axis has a role: "i", "j", "feature" or "batch". `roles` lists them in the order of the current node's axes.
"""

import math

import values as v
from named_statements import (
    NamedStatement,
    compute_rsqrt,
    insert_axis,
    multiply_nodes,
    negate,
    permute_axes,
    square_node,
    subtract_nodes,
)
from statements import UNARY

MIN_TILED_PAIRS = 1 << 16  # The streaming and tiled kernels are selected from about this pair count.
MAX_FEATURES = 40
OUTER_REDUCERS = ["sum", "sum", "sum", "min", "max", "argmin", "logsumexp"]
AXIS_ORDERS = [["i", "j", "feature"]] * 4 + [["i", "feature", "j"], ["feature", "i", "j"], ["j", "i", "feature"]]


class PairwiseStatement(NamedStatement):
    def get_forms(self):
        return [self.draw_pair_reduction] * 5 + [self.draw_forces] * 2 + [self.draw_attention]

    def draw_sizes(self, random, max_elements, shape_index):
        """Only 2 of every 16 shapes have `MIN_TILED_PAIRS`, because the reference stores every pair's features."""
        feature_count = 1
        if self.has_features:
            feature_count = int(random.integers(1, random.choice([4, 16, MAX_FEATURES]) + 1))
        batch_size = int(random.integers(1, 4)) if self.has_batch else 1
        if shape_index % 16 in (2, 3):
            pair_count = max(1.05 * MIN_TILED_PAIRS, max_elements * random.random() ** 2 / feature_count / batch_size)
            batch_size = min(batch_size, 1 + 16 // feature_count)
        else:
            pair_count = (MIN_TILED_PAIRS / feature_count / batch_size) ** random.random()
        is_skewed = not self.is_self_pairing and random.random() < 0.4
        exponent = random.random() if is_skewed else 0.5 if self.is_self_pairing else random.uniform(0.4, 0.6)
        i_count = math.ceil(pair_count**exponent)
        sizes = {"n0": i_count, "n1": math.ceil(pair_count / i_count), "n2": feature_count, "n3": batch_size}
        if random.random() < 0.2:  # Full tiles, which may take a path with no masks.
            sizes |= {name: -(-sizes[name] // 64) * 64 for name in ("n0", "n1") if sizes[name] > 32}
        if pair_count < MIN_TILED_PAIRS and random.random() < 0.03:
            sizes[random.choice(list(sizes))] = 0
        return sizes

    def draw_iteration_space(self, has_features=True):
        self.has_features, self.has_batch = has_features, self.random.random() < 0.25
        self.is_self_pairing = self.random.random() < 0.2
        order = AXIS_ORDERS[0] if self.is_self_pairing else self.random.choice(AXIS_ORDERS)
        self.roles = ["batch"] * self.has_batch + [role for role in order if has_features or role != "feature"]
        self.role_sizes = {"i": "n0", "j": "n0" if self.is_self_pairing else "n1", "feature": "n2", "batch": "n3"}
        self.runtime_broadcast_probability = self.random.choice([0, 0, 0, 0.5, 1])

    def get_shape(self):
        return tuple(self.role_sizes[role] for role in self.roles)

    def draw_operand(self, *varying_roles):
        """Returns a node that broadcasts to the current shape, and varies only along `varying_roles` and the batch."""
        varying_roles += ("batch",) * ("i" in varying_roles or self.random.random() < 0.7)
        methods = []  # for each axis, how it is obtained
        for role in self.roles:
            if role in varying_roles:
                methods.append("full")
            elif self.random.random() < self.runtime_broadcast_probability:
                methods.append("runtime")
            elif set(methods) <= {"omitted"} and self.random.random() < 0.7:
                methods.append("omitted")
            else:
                methods.append("keepdims" if self.random.random() < 0.15 else "unsqueeze")
        axes = [(method, size) for method, size in zip(methods, self.get_shape(), strict=True) if method != "omitted"]
        shape = [{"runtime": "1", "keepdims": "2"}.get(method, size) for method, size in axes if method != "unsqueeze"]
        if len(shape) > 1 and self.random.random() < 0.15:
            node = permute_axes(self.draw_tensor(shape[::-1]), list(range(len(shape)))[::-1])
        else:
            node = self.draw_tensor(shape)
        if self.random.random() < 0.15:
            node = self.draw_arithmetic(node, self.draw_scalar())
        for axis, (method, _) in enumerate(axes):
            if method == "unsqueeze":
                node = insert_axis(node, axis)
            elif method == "keepdims":
                node = self.draw_reduction(node, [axis], True, ["sum", "max"])
        return node

    def draw_point_sets(self):
        """Returns the points indexed by i and those indexed by j."""
        if not self.is_self_pairing:
            return self.draw_operand("i", "feature"), self.draw_operand("j", "feature")
        i_axis = self.roles.index("i")
        points = self.draw_tensor(self.role_sizes[role] for role in self.roles if role != "j")
        return insert_axis(points, i_axis + 1), insert_axis(points, i_axis) if self.has_batch else points

    def reduce_features(self, node, keepdims, reducer_names):
        result = self.draw_reduction(node, [self.roles.index("feature")], keepdims, reducer_names)
        if keepdims:
            self.role_sizes["feature"] = "1"
        else:
            self.roles.remove("feature")
        return result

    def draw_pair_term(self):
        left, right = self.draw_point_sets()
        choice = self.random.random()
        if choice < 0.35:
            return square_node(subtract_nodes(left, right))
        if choice < 0.5:
            return subtract_nodes(left, right).then("abs({})", UNARY["abs({})"])
        if choice < 0.6:
            difference = self.define_name(subtract_nodes(left, right))
            return multiply_nodes(difference, difference)
        return multiply_nodes(left, right) if choice < 0.75 else self.binary(left, right)

    def draw_radial_function(self, node):
        choice = self.random.random()
        if choice < 0.25:
            return node.then("exp(-abs({}))", lambda a: UNARY["exp({})"](negate(UNARY["abs({})"](a))))
        if choice < 0.4:
            return compute_rsqrt(node)
        return self.draw_unary(node) if choice < 0.55 else node

    def draw_outer_reduction(self, node, reducer_names=OUTER_REDUCERS):
        reduced_roles = self.random.choice([["j"], ["j"], ["j"], ["i"], ["i"], ["i", "j"]])
        reduced_axes = sorted(self.roles.index(role) for role in reduced_roles)
        return self.draw_reduced_output(node, self.get_shape(), reduced_axes, reducer_names)

    def draw_pair_reduction(self):
        """An optional reduction over the features, a function with weights, and optional reductions over i and j."""
        self.draw_iteration_space(has_features=self.random.random() < 0.85)
        node = self.draw_pair_term()
        if self.has_features:
            if self.random.random() < 0.2:
                node = multiply_nodes(node, self.draw_operand("feature"))
            node = self.reduce_features(node, self.random.random() < 0.25, ["sum"] * 5 + ["min", "max", "mean"])
        node = self.draw_radial_function(node)
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            node = self.binary(node, self.draw_operand(*self.random.choice([["j"], ["j"], ["i"], ["i", "j"]])))
        choice = self.random.random()
        if choice < 0.2:
            return [self.draw_output(node, self.get_shape())]
        if choice < 0.4:
            node = self.define_name(node)
            return [self.draw_outer_reduction(node), self.draw_outer_reduction(node)]
        return [self.draw_outer_reduction(node)]

    def draw_forces(self):
        """The output keeps the feature axis, which an inner reduction also consumes."""
        self.draw_iteration_space()
        difference = self.define_name(subtract_nodes(*self.draw_point_sets()))
        distance = self.draw_reduction(square_node(difference), [self.roles.index("feature")], True, ["sum"])
        strength = self.define_name(self.draw_radial_function(distance))
        factor = multiply_nodes(strength, square_node(strength)) if self.random.random() < 0.3 else strength
        if self.random.random() < 0.7:
            factor = multiply_nodes(self.draw_operand("j"), factor)
        outputs = [self.draw_outer_reduction(multiply_nodes(difference, factor), ["sum"] * 5 + ["max"])]
        if self.random.random() < 0.25:
            self.role_sizes["feature"] = "1"
            outputs.append(self.draw_outer_reduction(strength))
        return outputs

    def draw_attention(self):
        """Sums values that vary with j and the feature, weighted by a softmax over j of the pairs' scores."""
        self.draw_iteration_space()
        j_axis = self.roles.index("j")
        scores = self.draw_reduction(self.draw_pair_term(), [self.roles.index("feature")], True, ["sum"])
        weights = scores.then(
            f"softmax<{j_axis}>({{}})", lambda a: UNARY["exp({})"](v.subtract(a, v.logsumexp(a, (j_axis,))))
        )
        weighted = multiply_nodes(weights, self.draw_operand("j", "feature"))
        return [self.draw_reduced_output(weighted, self.get_shape(), [j_axis], ["sum"])]
