"""certify example"""

import random
from pathlib import Path

import click

from certify.cli import solve
from certify.errors import InputError
from certify.files import writing

_TOWNS = {"north": (20, 80), "east": (85, 60), "centre": (50, 45), "west": (10, 30), "south": (60, 10)}


@click.command("example")
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Generate a small table in FOLDER, solve it, and write a report and a proof."""
    table, report, proof = (folder / f"certify-example.{suffix}" for suffix in ("csv", "pdf", "proof"))
    content = _homes().encode()
    if table.is_file() and table.read_bytes() != content:
        raise InputError(f"{table} exists and isn't the example; move it, or name another folder")
    with writing(table) as scratch:
        scratch.write_bytes(content)
    arguments = [str(table), "-k", "5", "--weights", "people", "--report", str(report), "--save", str(proof)]
    click.echo(f"$ certify solve {' '.join(arguments)}", err=True)
    solve.command.main(arguments, "certify solve", standalone_mode=False)
    click.echo(f"\nTo check the proof: certify verify {proof} {table}", err=True)


def _homes() -> str:
    rng = random.Random(0)
    rows = [
        f"{town}-{number},{rng.gauss(x, 8):.2f},{rng.gauss(y, 8):.2f},{rng.randint(1, 6)}\n"
        for town, (x, y) in _TOWNS.items()
        for number in range(1, 61)
    ]
    return "home,x,y,people\n" + "".join(rows)
