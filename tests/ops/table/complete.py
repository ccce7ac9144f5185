#!/usr/bin/env python3
"""Fails if a public operation of include/weft/ops/ is neither a row of table.hpp nor called by its own test."""

import re
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
LIBRARY = TESTS.parent / "include/weft"

# Operations that are not element-wise, and the file under tests/ that checks each. rows.hpp runs on every type; those
# outside it only set strides, or are written in terms of its rows.
ELSEWHERE = {
    "ops/floating_point.cpp": "allclose",
    "ops/generators.cpp": "full zeros ones full_like zeros_like ones_like arange linspace eye meshgrid tril triu",
    "ops/indexing.cpp": "take_along one_hot cross_entropy",
    "ops/normalise.cpp": "softmax log_softmax layer_norm rms_norm",
    "ops/products.cpp": "outer vecdot cross trace vector_norm",
    "ops/rearranging.cpp": "stack unstack split roll tile moveaxis flatten diff",
    "ops/reduce.cpp": "reduce",
    "ops/reductions.cpp": "sum_rows sum_cols sum_except",
    "ops/statistics.cpp": "nansum nanmean count_nonzero",
    "ops/table/rows.hpp": """sum prod mean var stddev logsumexp min max argmin argmax any all cumsum cumprod flip pad
        concat repeat reshape windows take""",
    "ops/views.cpp": "slice permute transpose squeeze unsqueeze diagonal broadcast_to",
    "tensor/faults.cpp": "check",
}

DETAIL = re.compile(r"^namespace (?:weft::)?detail\b.*?^}  // namespace (?:weft::)?detail\b", re.MULTILINE | re.DOTALL)
FUNCTION = re.compile(r"^(?:\[\[\w+\]\] )?[A-Za-z][\w:<>&(), ]* (operator[^\w\s(]+|\w+)\(([^)]*)", re.MULTILINE)


def operations():
    """Each header's public functions, as the start of their row."""
    for header in [*sorted(LIBRARY.glob("ops/**/*.hpp")), LIBRARY / "scan/scan.hpp"]:
        for name, parameters in FUNCTION.findall(DETAIL.sub("", header.read_text())):
            if symbol := re.fullmatch(r"operator(\W+)", name):
                name = f"x {symbol[1]} y" if "," in parameters else f"{symbol[1]}x"
            yield header.name, name


def problems():
    table = (TESTS / "ops/table/table.hpp").read_text()
    homes = {name: TESTS / path for path, names in ELSEWHERE.items() for name in names.split()}
    found = list(operations())
    if not {"exp", "x + y", "-x", "sum"} <= {name for _, name in found}:
        yield "the headers are no longer understood"
    for header, name in found:
        if name in homes:
            if not homes[name].is_file() or not re.search(rf"\b{name}[<(]", homes[name].read_text()):
                yield f"{header}: {homes[name].relative_to(TESTS)} does not call {name}"
        elif not re.search(rf"\bROW\({re.escape(name)}[<(,]", table):
            yield f"{header}: {name} is in neither table.hpp nor ELSEWHERE of {Path(__file__).name}"


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
