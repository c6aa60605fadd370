"""certify verify"""

import click

from certify.cli.options import json_option


@click.command("verify")
@click.argument("proof")
@click.argument("file")
@json_option
def command(proof: str, file: str, as_json: bool) -> int:
    """Check a proof against the data, without trusting the solver."""
    import json

    from certify.proof.verification import verify

    verification = verify(proof, file)
    click.echo(json.dumps(verification.as_record(), allow_nan=False) if as_json else verification.summary())
    return 0 if verification.valid else 1
