"""Runs a generator in a child process, so that a crash, a hang or a lost GPU context cannot affect the parent."""

import multiprocessing


class ChildError(Exception):
    """The child process crashed or timed out."""


def send_results(connection, generator_function, arguments):
    for result in generator_function(*arguments):
        connection.send(result)
    connection.send(None)


def iterate_in_child(generator_function, arguments, timeout):
    """Yields the results of `generator_function(*arguments)`, which must not be None, within `timeout` seconds each."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=send_results, args=(sender, generator_function, arguments), daemon=True)
    process.start()
    sender.close()
    try:
        while receiver.poll(timeout):
            result = receiver.recv()
            if result is None:
                process.join(timeout)
                return
            yield result
        raise ChildError(f"the process exceeded the timeout of {timeout} s")
    except EOFError:
        process.join()
        raise ChildError(f"the process exited with status {process.exitcode}") from None
    finally:
        process.kill()
        process.join()
        receiver.close()
