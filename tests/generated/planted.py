#!/usr/bin/env python3
"""Plants faults in a copy of the headers, one at a time, and fails unless the random statements catch each."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent

# For each device: a fault's name, its file, the original text and its replacement.
FAULTS = {
    "cpu": [
        ("no overlap check", "plan/hazards.hpp", "&& overlap(program, output, leaf));", "&& false);"),
        ("a shifted operand counts as read in step", "plan/hazards.hpp",
         "program.layout(leaf).origin != program.layout(output).origin)", "false)"),
        ("a region is one stride short", "core/impl/region.hpp", "add({std::abs(stride), size - 1});",
         "add({std::abs(stride), size - 2});"),
        ("any shared nodes of one type are equal", "plan/impl/link.hpp",
         "const SlotInfo& info = program_->slots[instance];\n    for (int i = 0; i < std::ssize(targets); ++i) {",
         "const SlotInfo& info = program_->slots[instance];\n    for (int i = 0; i < 0; ++i) {"),
        ("a reduction of other axes fuses", "plan/plan.hpp", "same_reduced_axes(anchor, reduction, *link);", "true;"),
        ("axes merge whatever their strides", "core/axes.hpp", "if (!merges) original_axes", "if (rank == 0) original_axes"),
        ("a tail of one is skipped", "cpu/write.hpp", "if (column < frame.columns) {", "if (column + 1 < frame.columns) {"),
        ("masked lanes are reduced", "cpu/reduce.hpp", "select(at.live(), stepped, field)", "stepped"),
        ("a tail is stored unmasked", "cpu/transfer.hpp", "if constexpr (Full) {\n    if constexpr (sizeof raw",
         "if constexpr (true) {\n    if constexpr (sizeof raw"),
        ("the last part is not merged", "cpu/executor.hpp", "part + gap < parts; part += 2 * gap) first_worker",
         "part + gap + 1 < parts; part += 2 * gap) first_worker"),
        ("a buffer is never refilled", "cpu/worker.hpp", "buffer_key[0] != from.origin || ", ""),
        ("a joined row's last states are lost", "cpu/reduce.hpp", "i < half;", "i + 1 < half;"),
        ("a bounds predicate is off by one", "expr/evaluate.hpp", "in_range(first, size) && in_range(last, size)",
         "in_range(first, size) && in_range(last, size + 1)"),
    ],
    "gpu": [
        ("no barrier before a block merges", "cuda/kernels/combine.hpp", "__syncthreads();", ""),
        ("a block group's last block is omitted", "cuda/kernels/reduce.hpp", "member < mapping.block_group_size;",
         "member < mapping.block_group_size - 1;"),
    ],
}


def plant(directory, file, right, wrong):
    shutil.copytree(HERE.parents[1] / "include", directory, dirs_exist_ok=True)
    text = (directory / "weft" / file).read_text()
    if text.count(right) != 1:
        sys.exit(f"{file} no longer has `{right}` exactly once")
    (directory / "weft" / file).write_text(text.replace(right, wrong))


def statements_needed(compiler, directory):
    """Returns None if a hundred do not catch the fault. A crash counts as catching it."""
    for first in range(0, 100, 10):
        command = [sys.executable, HERE / "run.py", "--compiler", f"{compiler} -I{directory}", "--first", str(first)]
        result = subprocess.run([*command, "--statements", "10"], cwd=directory, capture_output=True, text=True)
        if result.returncode == 77 or "do not compile" in result.stdout:
            sys.exit(result.stderr or "there is no usable GPU")
        if result.returncode != 0:
            return first + 10
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=FAULTS)
    device = parser.parse_args().device
    missed = 0
    for name, *change in FAULTS[device]:
        with tempfile.TemporaryDirectory() as directory:
            plant(Path(directory), *change)
            needed = statements_needed("c++ -O1" if device == "cpu" else "nvcc -O1 -arch=native", directory)
        missed += needed is None
        print(f"{name}: " + (f"caught within {needed} statements" if needed else "MISSED"), flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
