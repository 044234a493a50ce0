"""Answers go to standard output; progress, notes and errors to standard error."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from eigenspike.cli.flags import with_flags

if TYPE_CHECKING:
    from eigenspike.api.results.result import Result
    from eigenspike.data import Progress

FAILED, INTERRUPTED = 1, 130


def say(text: str) -> None:
    # A Windows pipe or an ASCII terminal cannot show every µ and ×.
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(with_flags(text).encode(encoding, "replace").decode(encoding) + "\n")


def note(text: str) -> None:
    sys.stderr.write(" ".join(with_flags(text).splitlines()) + "\n")


def conclude(result: "Result", place: Path) -> None:
    say(result.headline)
    for line in result.attention:
        say(f"  - {line}")
    say(f"Report: {place / 'report.html'}")


def explained(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's warnings, and the failures that are not bugs, as one line each."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            from eigenspike.data import EigenspikeError

            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *where: note(f"Note: {message}")
                command(**arguments)
        except KeyboardInterrupt:
            _stop("Interrupted. No half-written result was left.", INTERRUPTED)
        except BrokenPipeError:
            raise
        except (EigenspikeError, OSError) as error:
            _stop(f"Error: {error}", FAILED)
        except MemoryError:
            _stop(
                "Error: The memory ran out. Close other programs, or use a larger machine.", FAILED
            )

    return run


def _stop(message: str, status: int) -> NoReturn:
    note(message)
    raise typer.Exit(status)


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """A bar a stage with the time left, on a terminal; and a word when kernels are compiling."""
    from eigenspike.data import silent

    display = _bars() if sys.stderr.isatty() else nullcontext(silent)
    with display as progress, _announced_compiling():
        yield progress


@contextmanager
def _bars() -> Iterator["Progress"]:
    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=5,
    )
    tasks: dict[str, bars.TaskID] = {}

    def progress(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = display.add_task(stage[:1].upper() + stage[1:], total=total)
        display.update(tasks[stage], completed=done, total=total)

    with display:
        yield progress


@contextmanager
def _announced_compiling() -> Iterator[None]:
    from numba.core import event

    unsaid = ["Compiling for this processor. This takes about a minute, and only once."]

    class Announcer(event.Listener):
        def on_start(self, compilation: event.Event) -> None:
            if unsaid:
                note(unsaid.pop())

        def on_end(self, compilation: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
