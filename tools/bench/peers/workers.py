"""Shares the peers' cells among processes, which compile at the same time and then are timed one at a time."""

import multiprocessing
import os
import pkgutil
import sys
import traceback

COMPILED = ("torch_compile", "torch_graph")


def serve(pipe, cells, peers, device, threads, cell_class_name):
    """Sends None when it is ready; on its turn, sends a row for each time or a line for each failure, and None."""
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # The workers already take every core.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import torch

    cell_class = pkgutil.resolve_name(cell_class_name)
    if device == "cpu":
        torch.set_num_threads(threads)
    ready, failures = [], []
    for case, shape in cells:
        try:
            cell = cell_class(case, shape, device)
            if set(peers) & set(COMPILED):
                cell.compile()
            ready.append((case, shape, cell))
        except Exception:
            failures.append(f"{case}, {shape}: {traceback.format_exc(limit=-3)}")
    pipe.send(None)
    pipe.recv()
    for failure in failures:
        pipe.send(failure)
    for case, shape, cell in ready:
        for peer in peers:
            try:
                microseconds, right = getattr(cell, peer)()
                pipe.send((peer, case, shape, microseconds))
                if not right:
                    pipe.send(f"{peer}, {case}, {shape}: the result is outside the tolerance")
                cell.release()
            except Exception:
                pipe.send(f"{peer}, {case}, {shape}: {traceback.format_exc(limit=-3)}")
    pipe.send(None)
    pipe.recv()  # Leaving now would disturb the next worker's timing.


def time_peers(cells, peers, device, threads, jobs, cell_class_name="cell:Cell"):
    """Yields (peer, case, shape, microseconds), or a string for a failure."""
    compiled = [peer for peer in peers if peer in COMPILED]
    count = min(jobs, len(cells))
    shares = [(cells[first::count], compiled) for first in range(count) if compiled]
    # XLA tunes on the GPU while it compiles, so JAX does both on its turn.
    shares += [(cells, [peer]) for peer in peers if peer not in COMPILED]

    context = multiprocessing.get_context("spawn")
    workers = []
    try:
        for share in shares:
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(theirs, *share, device, threads, cell_class_name))
            process.start()
            theirs.close()
            workers.append((process, ours))
        waiting = []
        for _, pipe in workers:
            try:
                pipe.recv()
                waiting.append(pipe)
            except EOFError:
                yield "a worker ended while it was starting"
        print("the peers are ready", file=sys.stderr)
        for pipe in waiting:
            try:
                pipe.send(None)
                yield from iter(pipe.recv, None)
            except (EOFError, OSError):
                yield "a worker ended while it was being timed"
    finally:
        for process, _ in workers:
            process.terminate()
        for process, _ in workers:
            process.join()
