"""The command line: the only code that prints. Nothing heavy is imported until a command runs."""

import gc
import os
import signal
from typing import Annotated

import typer

import eigenspike
from eigenspike.cli import batch, commands, demo, stream
from eigenspike.cli.console import explained, say

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    commands.info,
    commands.sort,
    commands.curate,
    commands.bursts,
    commands.export,
    batch.batch,
    stream.stream,
):
    app.command()(explained(command))


def _show_version(asked: bool) -> None:
    if asked:
        say(f"eigenspike {eigenspike.__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Sort spikes into neurons, and find how network bursts spread. Try `eigenspike demo`."""


def main() -> None:
    # A cluster ends a job with SIGTERM; as an interrupt, it leaves no unfinished files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Our own threads fill the cores. Apple's BLAS reads this once, so it is set before NumPy loads.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    # Imports make a great many objects that all live to the end. Searching them for garbage, as
    # they are made and again on leaving, would take a tenth of a short command's time.
    gc.set_threshold(50_000)
    try:
        app(prog_name="eigenspike")
    finally:
        gc.freeze()
