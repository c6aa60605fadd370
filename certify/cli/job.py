"""What the subcommands that search have in common: check the paths, run, then write and print."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import click

from certify.cli.options import stated
from certify.cli.terminal import showing_progress
from certify.model.errors import InputError
from certify.model.output import check_writable, is_same_file
from certify.model.results import Certificate
from certify.model.validation import check_search_options
from certify.reporting import records, text


@dataclass(frozen=True)
class Job:
    file: str
    gap: float
    time_limit: float | None
    seed: int
    scheduler: str | None
    output: str | None
    save: str | None
    report: str | None
    as_json: bool
    problem: dict[str, Any]

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> "Job":
        own = {name: options.pop(name) for name in cls.__annotations__ if name != "problem"}
        return cls(**own, problem=stated(options))

    @contextmanager
    def running(self, labels: str | None = None, parts: tuple[str, ...] = ("",)) -> Iterator[dict[str, Any]]:
        """Yields the keywords of a search, once it is sure that the results can be written."""
        check_search_options(self.gap, self.time_limit, self.seed)
        self._check_paths(labels, parts)
        with ExitStack() as stack:
            executor = None
            if self.scheduler is not None:
                from certify.workflows.cluster import connected

                executor = stack.enter_context(connected(self.scheduler))
            progress = stack.enter_context(showing_progress())
            limits = {"gap": self.gap, "time_limit": self.time_limit, "seed": self.seed}
            yield {**limits, "progress": progress, "executor": executor}

    def finish(self, result: Any, certificates: Mapping[str, Certificate]) -> None:
        """Several certificates are told apart by their keys, in file names and titles.

        Files come first, as a closed pipe mustn't lose them; the result is printed whatever befalls them.
        """
        with showing_progress():
            try:
                self._write(certificates)
            finally:
                click.echo(records.as_json(result) if self.as_json else text.summary(result))
            if self.report:
                from certify.reporting.document import report

                report(result, self.report, proof=self.save if "" in certificates else None)
                _announce(self.report)

    def _write(self, certificates: Mapping[str, Certificate]) -> None:
        for part, certificate in certificates.items() if self.save else ():
            from certify.proof.saving import save

            save(certificate, self._proof(part))
            _announce(self._proof(part))
        if not self.output:
            return
        found = {part: one.clustering for part, one in certificates.items() if one.clustering}
        found |= {f"{part}_better": one.better for part, one in certificates.items() if one.better}
        if not found:
            click.echo(f"certify: there is no clustering to write to {self.output}", err=True)
            return
        from certify.reporting.rows import write_rows

        write_rows(found, self.output)
        _announce(self.output)

    def _proof(self, part: str) -> str:
        path = Path(str(self.save))
        return str(path.with_stem(path.stem + part) if part and path.name else self.save)

    def _check_paths(self, labels: str | None, parts: tuple[str, ...]) -> None:
        inputs = [self.file, labels, *map(self.problem.get, ("weights", "candidates", "fixed"))]
        proofs = [] if self.save is None else [self._proof(part) for part in parts]
        others = [path for path in (self.output, self.report) if path is not None]
        for path in (*others, *proofs):
            check_writable(path, *inputs)
        for first, second in (*combinations(others, 2), *((a, b) for a in others for b in proofs)):
            if is_same_file(first, second):
                raise InputError(f"{second} is named for two outputs; give each a file of its own")
        if self.report:
            from certify.reporting.formats import report_format

            report_format(self.report)
        if self.output:
            from certify.reporting.rows import check_rows_path

            check_rows_path(self.output)


def _announce(path: str) -> None:
    click.echo(f"certify: wrote {click.format_filename(path)}", err=True)
