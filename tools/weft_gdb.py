"""gdb pretty-printers for weft's tensors, views, shapes and element types. Load them with gdb's `source`."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass

import gdb
import gdb.printing

MAX_EDGE_COUNT = 3  # elements shown at each end of an abbreviated axis


def read_integers(array: gdb.Value, count: int) -> list[int]:
    """Returns the first `count` elements of a std::array, whose one member's name depends on the standard library."""
    return [int(array[array.type.strip_typedefs().fields()[0]][index]) for index in range(count)]


def read_sizes(shape: gdb.Value) -> list[int]:
    return read_integers(shape["sizes_"], int(shape.type.strip_typedefs().template_argument(0)))


def format_shape(shape: gdb.Value) -> str:
    return f"({', '.join(map(str, read_sizes(shape)))})"


def format_half(value: gdb.Value) -> str:
    bits = int(value["bits"])
    if "Brain16" in str(value.type.strip_typedefs()):
        (number,) = struct.unpack("<f", struct.pack("<I", bits << 16))
    else:
        (number,) = struct.unpack("<e", struct.pack("<H", bits))
    return f"{number:.5g}"


def format_complex(value: gdb.Value) -> str:
    imaginary_part = str(value["im"])
    return f"{value['re']}{'' if imaginary_part.startswith('-') else '+'}{imaginary_part}i"


def format_element(value: gdb.Value) -> str:
    element_type = value.type.strip_typedefs()
    is_character = element_type.sizeof == 1 and element_type.code != gdb.TYPE_CODE_BOOL
    return str(int(value) if is_character else value)


def choose_edge_count(sizes: list[int]) -> int | None:
    """Returns how many elements to show at each end of an axis under `set print elements`, or None to show all."""
    limit = gdb.parameter("print elements")
    if not limit or math.prod(max(size, 1) for size in sizes) <= limit:
        return None
    counts = range(MAX_EDGE_COUNT, 1, -1)
    return next((count for count in counts if math.prod(min(size, 2 * count) for size in sizes) <= limit), 1)


def format_elements(address: int, axes: list[tuple[int, int]], element_type: gdb.Type, edge_count: int | None) -> str:
    """Formats nested lists. Each of `axes` is a size and a stride in bytes."""
    if not axes:
        return format_element(gdb.Value(address % 2**64).cast(element_type.pointer()).dereference())
    size, stride = axes[0]

    def format_range(begin: int, end: int) -> list[str]:
        addresses = (address + index * stride for index in range(begin, end))
        return [format_elements(item_address, axes[1:], element_type, edge_count) for item_address in addresses]

    if edge_count is None or size <= 2 * edge_count:
        items = format_range(0, size)
    else:
        items = [*format_range(0, edge_count), "...", *format_range(size - edge_count, size)]
    return "{" + ", ".join(items) + "}"


def format_array(array: gdb.Value) -> str:
    """Formats a Tensor or a View. It calls no function of the program, so it works on a core file too."""
    array_type = array.type.strip_typedefs().unqualified()
    kind = array_type.tag.removeprefix("weft::").partition("<")[0]
    device = array_type.template_argument(0).tag.removeprefix("weft::")
    window = array["window_"]
    if int(window["source"]["storage"]["object_"]) == 0:
        return f"{device} {kind} with no storage"
    summary = f"{device} {kind} of shape {format_shape(window['shape'])}"
    if device != "cpu":
        return summary

    sizes = read_sizes(window["shape"])
    if any(size <= 0 for size in sizes):
        return summary + " = {}"
    layout = window["source"]["layout"]
    axes = list(zip(sizes, reversed(read_integers(layout["strides"], len(sizes))), strict=True))
    try:
        elements = format_elements(
            int(layout["origin"]), axes, array_type.template_argument(2), choose_edge_count(sizes)
        )
    except gdb.MemoryError as error:  # The variable is not constructed yet, or its memory is not in the core file.
        elements = f"<{error}>"
    return f"{summary} = {elements}"


@dataclass
class Printer:
    value: gdb.Value
    format_value: Callable[[gdb.Value], str]

    def to_string(self) -> str:
        is_reference = self.value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
        return self.format_value(self.value.referenced_value() if is_reference else self.value)


def register_printers() -> None:
    printers = gdb.printing.RegexpCollectionPrettyPrinter("weft")
    printers.add_printer("array", "^weft::(Tensor|View)<.*>$", lambda value: Printer(value, format_array))
    printers.add_printer("shape", "^weft::Shape<.*>$", lambda value: Printer(value, format_shape))
    printers.add_printer("half", "^weft::detail::Half<.*>$", lambda value: Printer(value, format_half))
    printers.add_printer("complex", "^weft::detail::math::ComplexOf<.*>$", lambda value: Printer(value, format_complex))
    gdb.printing.register_pretty_printer(gdb.current_objfile(), printers, replace=True)


register_printers()
