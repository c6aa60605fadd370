"""certify verify"""

import click

from certify.cli.options import json_option


@click.command("verify")
@click.argument("proof")
@click.argument("file")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, for a folder of Parquet files.")
@json_option
def command(proof: str, file: str, scheduler: str | None, as_json: bool) -> int:
    """Check a proof against the data, without trusting the solver."""
    import json

    from certify.cli.scheduler import connected
    from certify.proof.verification import verify

    with connected(scheduler) as executor:
        verification = verify(proof, file, executor)
    click.echo(json.dumps(verification.as_record(), allow_nan=False) if as_json else verification.summary())
    return 0 if verification.valid else 1
