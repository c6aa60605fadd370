"""certify export"""

from typing import Any

import click

from certify.cli.options import k_option, problem_options, stated


@click.command("export")
@k_option
@click.option("--output", "-o", required=True, metavar="FILE", help="The model, as .lp or .mps.")
@click.option("--integer", is_flag=True, help="Open each centre fully or not at all.")
@problem_options
def command(file: str, k: int | None, output: str, integer: bool, **options: Any) -> None:
    """Write the LP relaxation or the integer programme for another solver."""
    from certify.cli.terminal import showing_progress
    from certify.reporting.outputs.model import export, key_path

    with showing_progress():
        export(file, k, output, integer, **stated(options))
    kind = "integer programme" if integer else "LP relaxation"
    click.echo(f"certify: wrote {output}, the {kind} with centres among the candidates", err=True)
    click.echo(f"certify: wrote {key_path(output)}, the key from its variables to your names", err=True)
