#!/usr/bin/env python3
"""Compiles seeded random statements, runs each on many shapes and layouts, and compares the results with NumPy's."""

import argparse
import ctypes
import os
import re
import shlex
import sys
import tempfile
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from compiler import CompileError, Compiler, is_nvcc
from isolation import ChildError, iterate_in_child
from memory import Instance
from nested_statements import NestedStatement
from pairwise_statements import PairwiseStatement
from shared_statements import SharedStatement
from statements import Statement

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
ROUNDING = {"f16": (2.0**-11, 2.0**-25, 65000), "bf16": (2.0**-8, 1e-36, 1e30), "float": (2.0**-24, 1e-36, 1e30),
            "double": (0, 0, 1e30)}  # relative, absolute, and the greatest value to check
SKIPPED = 77
NAMED_KINDS = {"shared": SharedStatement, "nested": NestedStatement, "pairwise": PairwiseStatement}
DEFAULT_KINDS = ["tree", "shared", "tree", "pairwise", "shared", "tree", "nested", "pairwise"]
DIAGNOSTIC_LINES, DIAGNOSTIC_COLUMNS = 6, 400

PROGRAM = """#include "{here}/harness.hpp"
#include <fstream>
#include <iostream>

{source}
int main() {{
  const std::int64_t numbers[] = {{{numbers}}};
  std::vector<std::uint8_t> memory({bytes});
  std::ifstream("{data}").read(reinterpret_cast<char*>(memory.data()), {bytes});
  const char* error = run(statement_{seed}, reinterpret_cast<const Numbers*>(numbers), memory.data(), {bytes}, {small:d});
  std::cout << (error ? error : "") << +*reinterpret_cast<{element}*>(&memory[{offset}]) << '\\n';
}}
"""


class Wrong(Exception):
    """What is wrong, and the type and offset of an element that shows it."""


@dataclass
class Results:
    failures: list = field(default_factory=list)  # one report for each failed statement
    counts: np.ndarray = field(default_factory=lambda: np.zeros(2, np.int64))  # as `check` returns them
    reached: Counter = field(default_factory=Counter)  # runs for each schedule
    gpu_missing: bool = False

    def merge(self, other):
        self.failures += other.failures
        self.counts += other.counts
        self.reached += other.reached
        self.gpu_missing |= other.gpu_missing


def get_kind(options, seed):
    return options.kinds[seed % len(options.kinds)]


def draw_statement(options, seed):
    kind = get_kind(options, seed)
    return Statement(seed, options.depth) if kind == "tree" else NAMED_KINDS[kind](seed, options.max_operations)


def schedules(options):
    """Every schedule that the device's headers name."""
    headers = (INCLUDE / "weft" / ("cuda" if is_nvcc(options.compiler) else "cpu")).rglob("*.hpp")
    return [name for header in sorted(headers) for name in re.findall(r'WEFT_SCHEDULE\("(.*?)"', header.read_text())]


def check(instance, after, error):
    """Returns how many elements were compared, and how many there are."""
    try:
        expected = [(operand, instance.of(node)) for operand, node in instance.statement.outputs]
    except ValueError as reason:  # NumPy too refuses the greatest of no elements, and also where no result needs it
        if "zero-size" not in str(reason) or (error and "empty axis" not in error):
            raise Wrong(f"{error}, where NumPy says: {reason}", "uint8_t", 0) from reason
        return 0, 0
    if error:
        raise Wrong(error, "uint8_t", 0)
    compared = count = 0
    untouched = after.copy()
    for operand, value in expected:
        got = instance.elements(operand, after)
        relative, absolute, greatest = ROUNDING[operand.type]
        at, reach = (np.broadcast_to(x, got.shape) for x in (value.at, np.abs(value.at) + value.bound))
        bound = np.where(reach < greatest, value.bound + relative * reach + absolute, np.inf)
        wrong = np.argwhere(~(np.abs(got.astype(np.float64) - at) <= bound) & (bound < np.inf))
        if len(wrong):
            i = tuple(map(int, wrong[0]))
            offset = instance.places[operand.name][0] + int(np.dot(i, got.strides))
            raise Wrong(f"{operand.name}{list(i)} is {got[i]}, not {at[i]} within {bound[i]:.3g}; {len(wrong)} of "
                        f"{got.size} are wrong", operand.type, offset)
        compared, count = compared + int((bound <= 1e-2 * (1 + reach)).sum(where=bound < np.inf)), count + got.size
        instance.elements(operand, untouched)[...] = instance.elements(operand)
    if not np.array_equal(untouched, instance.memory):
        offset = int(np.argmax(untouched != instance.memory))
        raise Wrong(f"byte {offset}, outside the destinations, was changed", "uint8_t", offset)
    return compared, count


def report(instance, small, wrong):
    message, element, offset = wrong.args
    statement = instance.statement
    data = Path(f"statement_{statement.seed}.bin").resolve()
    instance.memory.tofile(data)
    places = "".join(f"// {name}: offset, shape and strides {place}\n" for name, place in instance.places.items())
    return f"// Statement {statement.seed}: {message}\n{places}" + PROGRAM.format(
        here=HERE, source=statement.source(), numbers=", ".join(map(str, instance.numbers())), bytes=instance.bytes,
        data=data, seed=statement.seed, small=small, element=element, offset=offset)


def format_reproduction(options, seed):
    command = [sys.executable, os.path.relpath(__file__), "--kinds", get_kind(options, seed), "--first", seed,
               "--statements", 1]
    for name in ["compiler", "shapes", "data_seed", "elements", "depth", "max_operations"]:
        command += ["--" + name.replace("_", "-"), getattr(options, name)]
    return f"// Reproduce with: {shlex.join(map(str, command))}\n"


def format_failure(options, seed, message):
    """The report of a failure that has no wrong element to show."""
    comment = f"Statement {seed}: {message}".replace("\n", "\n// ")
    return f"// {comment}\n{draw_statement(options, seed).source()}{format_reproduction(options, seed)}"


def summarize_diagnostics(error):
    lines = str(error).splitlines()
    lines = [line for line in lines if re.search(r"\berror\b", line)] or lines
    return "\n".join(line[:DIAGNOSTIC_COLUMNS] for line in lines[:DIAGNOSTIC_LINES])


def run_shapes(options, library, seed, small):
    """Runs a statement on the even-numbered shapes, or with `small` on the odd-numbered ones, until one fails."""
    statement, results = draw_statement(options, seed), Results()
    random = np.random.default_rng([seed, options.data_seed, small])
    for round_ in range(small, options.shapes, 2):
        instance = Instance(random, statement, options.elements, round_)
        try:
            for again in range(2 if round_ % 5 == 0 else 1):  # a repeated launch must see new scalars
                if again:
                    instance.refill(random)
                after, numbers = instance.memory.copy(), instance.numbers()
                error = library.run(library[f"statement_{seed}"], numbers.ctypes, after.ctypes,
                                    ctypes.c_int64(after.size), small)
                if error and b"no usable GPU" in error and os.environ.get("WEFT_REQUIRE_GPU") != "1":
                    return Results(gpu_missing=True)
                results.reached.update(library.take_schedules().decode().splitlines())
                results.counts += check(instance, after, error and error.decode())
        except Wrong as wrong:
            results.failures.append(report(instance, small, wrong) + format_reproduction(options, seed))
            break
    return results


def run_tasks(options, library_path, tasks):
    """Yields the results of each (seed, small) pair. Stops at a failure, which may have corrupted the process."""
    np.seterr(all="ignore")
    library = ctypes.CDLL(library_path)
    library.run.restype = library.take_schedules.restype = ctypes.c_char_p
    for seed, small in tasks:
        results = run_shapes(options, library, seed, small)
        yield results
        if results.failures:
            return


def run_batch(options, compiler, definitions_job, seeds):
    statements_object = compiler.compile_statements([draw_statement(options, seed) for seed in seeds])
    library_path = compiler.link_library(statements_object, definitions_job.result())
    # A kernel's allowance of shared memory is set at its first launch, so the small GPU comes last.
    tasks = [(seed, small) for small in (False, True) for seed in seeds] if options.shapes else []
    total = Results()
    while tasks:
        failed_seed = None
        try:
            for results in iterate_in_child(run_tasks, (options, library_path, tasks), options.timeout):
                seed, _ = tasks.pop(0)
                total.merge(results)
                failed_seed = seed if results.failures else None
        except ChildError as error:
            failed_seed = tasks[0][0]
            total.failures.append(format_failure(options, failed_seed, error))
        tasks = [task for task in tasks if task[0] != failed_seed]
    return total


def run_statements(options, seeds, pool):
    """Prints each batch's failures as it finishes. Returns the results and how many statements did not compile."""
    compiler = Compiler(options.compiler, options.build_directory, options.timeout)
    definitions_job = pool.submit(compiler.compile_definitions)
    jobs, total, finished_count, compile_failure_count = {}, Results(), 0, 0

    def submit_batches(batch_seeds, size):
        for i in range(0, len(batch_seeds), size):
            batch = batch_seeds[i : i + size]
            jobs[pool.submit(run_batch, options, compiler, definitions_job, batch)] = batch

    submit_batches(seeds, options.batch or max(1, min(10, -(-len(seeds) // options.jobs))))
    definitions_job.result()
    while jobs and not total.gpu_missing:
        job = wait(jobs, return_when=FIRST_COMPLETED).done.pop()
        batch = jobs.pop(job)
        try:
            results = job.result()
        except CompileError as error:
            if len(batch) > 1:
                submit_batches(batch, 1)
                continue
            results = Results([format_failure(options, batch[0], f"does not compile\n{summarize_diagnostics(error)}")])
            compile_failure_count += 1
        total.merge(results)
        finished_count += len(batch)
        print(*results.failures, f"// Statements {batch[0]} to {batch[-1]}: {len(results.failures)} failed; so far "
              f"{len(total.failures)} of {finished_count}", sep="\n", flush=True)
    return total, compile_failure_count


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--compiler", default="c++ -O1 -fopenmp", help="with its flags; nvcc tests the GPU")
    parser.add_argument("--kinds", nargs="+", choices=["tree", *NAMED_KINDS], default=DEFAULT_KINDS,
                        help="consecutive seeds cycle through these")
    parser.add_argument("--first", type=int, default=0, help="the first statement's seed")
    parser.add_argument("--statements", type=int, default=20, help="how many")
    parser.add_argument("--shapes", type=int, default=50, help="for each statement; with 0 they are only built")
    parser.add_argument("--data-seed", type=int, default=0, help="of the shapes, layouts and elements")
    parser.add_argument("--elements", type=int, default=1 << 20, help="in the largest shapes")
    parser.add_argument("--depth", type=int, default=3, help="of the trees")
    parser.add_argument("--max-operations", type=int, default=50,
                        help="approximate limit for the other kinds, with each name expanded at every use")
    parser.add_argument("--batch", type=int, help="statements in one file; by default up to 10, so that every job has some")
    parser.add_argument("--timeout", type=int, default=600, help="seconds to compile a file, or to run a statement")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="batches at once")
    parser.add_argument("--build-directory", type=Path, help="keeps what is built, and reuses it even if the headers change")
    parser.add_argument("--every-schedule", action="store_true", help="fail unless each schedule is reached")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.statements)
    # Concurrent batches oversubscribe the cores, so idle OpenMP threads must not spin.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        options.build_directory = (options.build_directory or Path(scratch)).resolve()
        options.build_directory.mkdir(parents=True, exist_ok=True)
        try:
            results, compile_failure_count = run_statements(options, seeds, pool)
        except CompileError as error:
            print(f"The definitions do not compile:\n{error}")
            return 1
        finally:
            pool.shutdown(cancel_futures=True)
    if results.gpu_missing:
        return SKIPPED
    failed, counts, reached = len(results.failures), results.counts, results.reached
    if compile_failure_count:
        print(f"{compile_failure_count} statements do not compile.")
    print(f"{len(seeds)} statements on {options.shapes} shapes each, {failed} failed. Of {counts[1]} elements, "
          f"{counts[0] / max(counts[1], 1):.1%} had a bound under 1%.")
    runs = {name: reached[name] for name in schedules(options)}
    print("Runs that reached each schedule:", "; ".join(f"{name} {count}" for name, count in runs.items()))
    return int(failed > 0 or (options.every_schedule and 0 in runs.values()))


if __name__ == "__main__":
    sys.exit(main())
