#!/usr/bin/env python3
"""Times weft and its peers on this machine, one after another, and prints them side by side.

The exit status is 1 if a result is wrong or a case fails. Peers need PyTorch, and `jax` also JAX.
"""

import argparse
import csv
import os
import subprocess
import sys
from pathlib import Path

import cases
import report
from workers import time_peers

PEERS = {"gpu": ["torch_eager", "torch_compile", "torch_graph", "jax"], "cpu": ["torch_eager"]}
# The columns of the C++ benchmark that hold times.
COLUMNS = {"called": "weft", "replayed": "weft_graph", "weft": "weft", "Eigen": "eigen", "xtensor": "xtensor"}
HEADER = ["peer", "case", "shape", "microseconds"]


def parse_options():
    def names(text):
        return [name for name in text.split(",") if name]

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", choices=PEERS, default="gpu")
    add("--case", type=names, default=["board", "extra"], help="names, `board` or `extra`; default: both")
    add("--shape", type=names, default=list(cases.SHAPES), help="names, or ROWSxCOLUMNS; default: all the named ones")
    add("--peer", type=names, help=f"whom to time, from weft,{','.join(PEERS['gpu'])}; default: all of the device")
    add("--threads", type=int, default=1, help="CPU threads of weft and PyTorch; default: 1")
    add("--jobs", type=int, default=os.cpu_count(), help="processes that compile; default: one for each core")
    add("--bench", type=Path, default=Path(__file__).parents[3] / "build/tools/bench/bench", help="weft's benchmark")
    add("--load", type=Path, action="append", default=[], metavar="CSV", help="also show times saved earlier")
    add("--save", type=Path, metavar="CSV", help="save each time as it is taken")
    add("--chart", type=Path, metavar="PNG", help="draw the ratios; needs matplotlib")
    options = parser.parse_args()

    groups = {"board": cases.BOARD, "extra": cases.EXTRA}
    options.case = list(dict.fromkeys(case for name in options.case for case in groups.get(name, [name])))
    known = ["weft", *PEERS[options.device]]
    options.peer = known if options.peer is None else options.peer
    for kind, given, allowed in ("case", options.case, cases.BOARD + cases.EXTRA), ("peer", options.peer, known):
        if unknown := [name for name in given if name not in allowed]:
            parser.error(f"there is no {kind} '{unknown[0]}'; there are: {' '.join(allowed)}")
    for shape in options.shape:
        try:
            cases.size_of(shape)
        except ValueError:
            parser.error(f"shape '{shape}' is neither a name nor ROWSxCOLUMNS")
    if min(options.jobs, options.threads) < 1:
        parser.error("--jobs and --threads must be at least 1")
    for path in options.load + [options.bench] * ("weft" in options.peer):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    return options


def time_weft(options):
    command = [options.bench.resolve(), "--csv", "--device", options.device, "--threads", str(options.threads)]
    command += ["--case", ",".join(options.case), "--shape", ",".join(options.shape)]
    return run_benchmark(command)


def run_benchmark(command):
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    for row in csv.DictReader(result.stdout.splitlines()):
        yield from ((who, row["case"], row["shape"], float(row[key])) for key, who in COLUMNS.items() if row.get(key))
    if result.returncode != 0:
        yield f"weft's benchmark ended with status {result.returncode}"


def time_everyone(options):
    if "weft" in options.peer:
        yield from time_weft(options)
    cells = list(dict.fromkeys((cases.peer_case(case), shape) for shape in options.shape for case in options.case))
    if peers := [peer for peer in options.peer if peer != "weft"]:
        yield from time_peers(cells, peers, options.device, options.threads, options.jobs)


def load_times(paths):
    rows = (row for path in paths for row in csv.DictReader(path.read_text().splitlines()) if row["microseconds"])
    return {(row["peer"], row["case"], row["shape"]): float(row["microseconds"]) for row in rows}


def record_times(rows, times, output_path):
    """Adds `rows` to `times` and to the CSV file at `output_path`, if any. Returns whether a row was a failure."""
    failed = False
    with open(output_path or os.devnull, "w", buffering=1, newline="") as file:
        saved = csv.writer(file, lineterminator="\n")
        saved.writerow(HEADER)
        for row in rows:
            if isinstance(row, str):
                failed = True
                print("FAILED", row, file=sys.stderr)
            else:
                times[row[:3]] = row[3]
                saved.writerow([*row[:3], f"{row[3]:.3f}"])
    return failed


def main():
    options = parse_options()
    wanted = {*options.case, *map(cases.peer_case, options.case)}
    times = {key: time for key, time in load_times(options.load).items() if key[1] in wanted and key[2] in options.shape}
    failed = record_times(time_everyone(options), times, options.save)
    print(report.table(times))
    if options.chart:
        report.draw(times, options.chart)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
