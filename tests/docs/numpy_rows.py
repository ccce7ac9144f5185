"""Runs both sides of each row of a `| NumPy | weft |` table on the same operands, for blocks.py."""

import ast
import math
import re

OPERANDS = """
x = np.array([[3., 1, 2], [4, 6, 5]])
y = np.array([[10., 20, 30], [40, 50, 60]])
v = np.array([7., 8])
i = np.array([1, 0])
"""

PRELUDE = r"""
struct RowOperands {
  Tensor<cpu, 2> x = {{3, 1, 2}, {4, 6, 5}};
  Tensor<cpu, 2> y = {{10, 20, 30}, {40, 50, 60}};
  Tensor<cpu, 1> v = {7, 8};
  Tensor<cpu, 1, std::int64_t> i = {1, 0};
};

template <Expression E>
void show_row(const E& e) {
  std::cout << e.shape() << ", [";
  for (const auto element : to_vector(e)) std::cout << +element << ", ";
  std::cout << "]\n";
}

void show_row(bool value) { std::cout << "(), [" << value << "]\n"; }
"""


def is_statement(python):
    return not isinstance(ast.parse(python).body[0], ast.Expr) or ".at(" in python


def rows_of(page):
    """Gives each row's line, its Python, and C++ that prints its result, which for a statement is `x`."""
    for table in re.finditer(r"^\| NumPy \| weft \|.*\n.*\n((?:\|.*\n)+)", page, re.M):
        for line, row in enumerate(table[1].splitlines(), page.count("\n", 0, table.start(1)) + 1):
            python, cpp = (cell.strip(" `") for cell in row.split("|")[1:3])
            shown = f"{cpp}; show_row(x);" if is_statement(python) else f"show_row({cpp});"
            yield line, python, "auto [x, y, v, i] = RowOperands(); " + shown


def complaint(python, output):
    import numpy as np  # Only running needs it.

    names = {"np": np, "math": math}
    exec(OPERANDS, names)
    if is_statement(python):
        exec(python, names)
    want = np.asarray(eval("x" if is_statement(python) else python, names))
    shape, elements = ast.literal_eval(output)
    if tuple(np.ravel(shape)) != want.shape or not np.allclose(elements, want.ravel()):
        return f"weft gives {output.strip()}, but NumPy gives {want.shape}, {want.ravel().tolist()}"
