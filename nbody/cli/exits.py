"""Turns errors and warnings into plain messages on stderr, and into the exit status."""

import io
import os
import signal
import sys
import warnings
from enum import IntEnum
from typing import Any, NoReturn

import click

from nbody.errors import (
    AccuracyWarning,
    IntegrationError,
    RunFileError,
    ScenarioError,
    ScenarioWarning,
)


class Exit(IntEnum):
    NOT_WRITTEN = 1
    BAD_INPUT = 2
    INTEGRATION_FAILED = 3
    INTERRUPTED = 130


class BadInput(Exception):
    """A fault in a command's arguments that shows only once it has started."""


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for names that a console lacks
        # `kill` and batch queues send this, and the frames so far are worth as much as on Ctrl-C.
        on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                for category in AccuracyWarning, ScenarioWarning:
                    warnings.simplefilter("default", category)
                return super().invoke(ctx)
        except (ScenarioError, RunFileError, BadInput) as error:
            _fail(str(error), Exit.BAD_INPUT)
        except IntegrationError as error:
            _fail(str(error), Exit.INTEGRATION_FAILED)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            _fail(
                f"cannot write {error.filename or 'the output'}: {error.strerror or error}",
                Exit.NOT_WRITTEN,
            )
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            sys.stdout.flush()
            # An ordinary exit would wait for the compiler, or for a long step, to finish.
            os._exit(Exit.INTERRUPTED)
        finally:
            signal.signal(signal.SIGTERM, on_terminate)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"warning: {message}", err=True)


def _fail(message: str, status: Exit) -> NoReturn:
    for line in message.splitlines():
        click.echo(f"error: {line}", err=True)
    sys.exit(status)
