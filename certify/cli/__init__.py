"""The `certify` command. Each subcommand imports what it needs when it runs, so that help is instant."""

import io
import sys
from collections.abc import Sequence

import click

from certify.cli import audit, example, export, solve, stability, sweep, verify
from certify.model.display import printable
from certify.model.errors import InputError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="certify-clustering")
def certify() -> None:
    """Cluster by k-median or k-means, and prove how far from the best possible the result is."""


for module in (solve, stability, audit, sweep, verify, export, example):
    certify.add_command(module.command)


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 for an answer, 1 for a proof that doesn't verify, 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack β, or a user's letters
    try:
        return int(certify.main(arguments, "certify", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as usage:
        click.echo(usage.format_message(), err=True)
        return 2
    except click.ClickException as error:
        return _refuse(error.format_message())
    except InputError as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("the problem is too large for this machine's memory")
    except click.Abort:
        click.echo("certify: interrupted", err=True)
        return 130


def _refuse(message: str) -> int:
    click.echo(f"certify: {printable(message)}", err=True)
    return 2
