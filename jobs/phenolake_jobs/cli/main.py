"""The `phenolake` program: finds the commands, and turns errors into messages and exit codes."""

import gc
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from copy import copy
from importlib import import_module

from typer import Typer
from typer.main import get_command_name

from phenolake.errors import PhenolakeError
from phenolake.io.memory import ADVICE, TooLarge, fit_address_space, is_out_of_memory
from phenolake_jobs.cli import commands
from phenolake_jobs.cli.common import app, say

# Importing pandas makes this many lasting objects, and looking through them adds a tenth to a cold query.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def program() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    fit_address_space()
    try:
        main()
    finally:
        gc.freeze()


def load_commands(first_argument: str = "") -> Typer:
    """Typer prepares every command that it has, so one that is named comes alone."""
    for module in pkgutil.walk_packages(commands.__path__, f"{commands.__name__}."):
        import_module(module.name)
    named = [
        command
        for command in app.registered_commands
        if first_argument
        == (command.name or get_command_name(command.callback.__name__ if command.callback else ""))
    ]
    chosen = copy(app)
    chosen.registered_commands = named or app.registered_commands
    return chosen


def main(arguments: Sequence[str] | None = None) -> None:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"Note: {message}")
        try:
            load_commands(*(sys.argv[1:] if arguments is None else arguments)[:1])(
                arguments, prog_name="phenolake"
            )
        except PhenolakeError as error:
            say(f"Error: {error}")
            sys.exit(error.exit_code)
        except Exception as error:
            if is_out_of_memory(error):
                say(f"Error: {error if isinstance(error, TooLarge) else f'out of memory. {ADVICE}'}")
            elif isinstance(error, OSError):
                say(f"Error: {error}")
            else:
                raise
            sys.exit(1)
