"""`certify solve` and `certify audit` on a folder of Parquet files."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from certify.cli.job import Job
from certify.cli.scheduler import connected
from certify.errors import InputError
from certify.files import is_same_file
from certify.proof.saving import save
from certify.reporting.partitioned_rows import check_labels_folder, write_labels


def run_on_folder(job: Job, call: Callable[..., Any], **arguments: Any) -> Any:
    """`call` takes the data and the keywords. The labels come last, as they take another pass."""
    if job.report is not None:
        raise InputError("--report can't be used with a folder of Parquet files; it needs the data in memory")
    if job.output is not None:
        check_labels_folder(job.output, job.file)
        if job.save is not None and is_same_file(job.save, job.output):
            raise InputError(f"{job.output} is named for two outputs; give each a file of its own")
    with connected(job.scheduler) as executor:  # The outputs need the workers too.
        with replace(job, output=None, scheduler=None).running() as search:
            certificate = call(job.file, **arguments, **search | {"executor": executor}, **job.problem)
        click.echo(
            json.dumps(certificate.as_record(), allow_nan=False) if job.as_json else certificate.summary()
        )
        for write, path in ((save, job.save), (write_labels, job.output)):
            if path is not None:
                write(certificate, path)
                click.echo(f"certify: wrote {click.format_filename(path)}", err=True)
    return certificate
