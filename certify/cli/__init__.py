"""The `certify` command. Each subcommand imports what it needs when it runs, so that help is instant."""

import sys
import traceback
from collections.abc import Sequence

import click

from certify.cli import audit, example, export, relaxation, solve, stability, sweep, verify
from certify.cli.streams import guarded
from certify.errors import InputError
from certify.text.sections import printable

_REFUSED, _UNEXPECTED, _INTERRUPTED = 2, 3, 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="certify-clustering")
def certify() -> None:
    """Cluster by k-median or k-means, and prove how far from the best possible the result is."""


for module in (solve, stability, audit, sweep, verify, relaxation, export, example):
    certify.add_command(module.command)


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status, as docs/commands.md lists them. Only a proof that doesn't verify gives 1."""
    with guarded("stderr"), guarded("stdout") as failures:
        status, complaint = _outcome(arguments)
        if failures and not complaint:
            status, complaint = (
                status or _REFUSED,
                f"standard output can't be written: {failures[0].strerror}",
            )
        if complaint:
            click.echo(f"certify: {printable(complaint)}", err=True)
    return status


def _outcome(arguments: Sequence[str] | None) -> tuple[int, str | None]:
    try:
        return int(certify.main(arguments, "certify", standalone_mode=False) or 0), None
    except click.exceptions.NoArgsIsHelpError as usage:
        click.echo(usage.format_message(), err=True)
        return _REFUSED, None
    except click.ClickException as error:
        return _REFUSED, error.format_message()
    except InputError as error:
        return _REFUSED, str(error)
    except MemoryError:
        return _REFUSED, "the problem is too large for this machine's memory"
    except SystemExit:  # how click ends a shell's completion
        raise
    except BaseException as error:  # a panic in a Rust library is no Exception
        return _ended_by(error)


def _ended_by(error: BaseException) -> tuple[int, str]:
    while isinstance(error, click.Abort) and error.__cause__:  # click also takes an EOFError for Ctrl-C
        error = error.__cause__
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return _INTERRUPTED, "interrupted"
    if sys.flags.dev_mode:
        traceback.print_exception(error)
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    return _UNEXPECTED, f"unexpected {cause} (PYTHONDEVMODE=1 shows where)"
