#!/usr/bin/env python3
"""Runs variables.cpp in gdb with tools/weft_gdb.py, and checks what gdb prints for each variable.

usage: printers.py GDB PROGRAM
"""

import re
import subprocess
import sys
from pathlib import Path

PRINTERS = Path(__file__).resolve().parents[2] / "tools/weft_gdb.py"
MATRIX = "cpu Tensor of shape (2, 3) = {{1, 2, 3}, {4, 5, 6.5}}"
EXPECTED_OUTPUTS = {
    "print matrix": MATRIX,
    "print reference": MATRIX,
    "print shape": "(2, 3)",
    "print transposed": "cpu View of shape (3, 2) = {{1, 4}, {2, 5}, {3, 6.5}}",
    "print reversed_row": "cpu View of shape (3) = {6.5, 5, 4}",
    "print bytes": "cpu Tensor of shape (2) = {-1, 65}",
    "print scalar": "cpu Tensor of shape () = 2.5",
    "print mask": "cpu Tensor of shape (2) = {true, false}",
    "print half": "cpu Tensor of shape (2) = {1.5, -65504}",
    "print brain": "cpu Tensor of shape (2) = {0.25, -3}",
    "print complex": "cpu Tensor of shape (2) = {1+2i, 3-4i}",
    "print empty": "cpu Tensor of shape (1000000000, 0) = {}",
    "print unallocated": "cpu Tensor with no storage",
    "print large": "cpu Tensor of shape (1000) = {0, 1, 2, ..., 997, 998, 999}",
    "with print elements 4 -- print large": "cpu Tensor of shape (1000) = {0, 1, ..., 998, 999}",
    "with print elements unlimited -- print large": "cpu Tensor of shape (1000) = {"
    + ", ".join(map(str, range(1000)))
    + "}",
    "print on_gpu": "gpu Tensor of shape (2, 3)",
    "print unreadable": "cpu Tensor of shape (2, 3) = <Cannot access memory at address 0x10>",
}


def main():
    gdb, program = sys.argv[1:]
    commands = [f"source {PRINTERS}", "run", "frame function main", *EXPECTED_OUTPUTS]
    arguments = [argument for command in commands for argument in ("-ex", command)]
    output = subprocess.check_output([gdb, "-batch", "-nx", *arguments, program], stderr=subprocess.STDOUT, text=True)
    print(output)
    values = re.findall(r"^\$\d+ = (.*)$", output, re.MULTILINE)
    for (command, expected), actual in zip(EXPECTED_OUTPUTS.items(), values, strict=True):
        assert actual == expected, f"{command}: expected {expected}, got {actual}"


if __name__ == "__main__":
    main()
