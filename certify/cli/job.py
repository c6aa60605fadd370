"""What the subcommands that search have in common: check the paths, run, then write and print."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from certify.cli.options import stated
from certify.cli.terminal import showing_progress
from certify.errors import InputError
from certify.files import check_writable, holding_signals, is_same_file
from certify.problem.keywords import FROM_FILES
from certify.problem.validation import check_search_options
from certify.reporting import records, text
from certify.results.certificate import Certificate, Status
from certify.results.relaxation import IntegralityGap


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

    @property
    def draws_a_map(self) -> bool:
        return Path(self.output or "").suffix.lower() == ".geojson"

    def data(self) -> Any:
        """The file. For a map it is read at once, so that data without places is refused before the search."""
        if not self.draws_a_map:
            return self.file
        from certify.readers import read_instance
        from certify.reporting.places import check_places

        check_places(instance := read_instance(self.file, **self.problem))
        return instance

    @contextmanager
    def running(self, labels: str | None = None, part: str = "") -> Iterator[dict[str, Any]]:
        """Yields the keywords of a search, once it is sure that the results can be written."""
        check_search_options(self.gap, self.time_limit, self.seed)
        self._check_paths(labels)
        self.check_proof(part, labels)
        with ExitStack() as stack:
            executor = None
            if self.scheduler is not None:
                from certify.cli.scheduler import connected

                executor = stack.enter_context(connected(self.scheduler))
            progress = stack.enter_context(showing_progress())
            limits = {"gap": self.gap, "time_limit": self.time_limit, "seed": self.seed}
            yield {**limits, "progress": progress, "executor": executor}

    def check_proof(self, part: str, labels: str | None = None) -> None:
        if self.save is not None:
            self._check_path(self._proof(part), labels, self.output, self.report)

    def finish(
        self, result: Any, certificates: Mapping[str, Certificate], verdicts: Mapping[str, Any] = {}
    ) -> None:
        """Several certificates are told apart by their keys, in file names and titles. Proofs hold their `verdicts`.

        An output that fails costs no other, and the first failure is raised at the end.
        """
        failures: list[Exception] = []

        def attempt(step: Callable[..., None], *arguments: Any) -> bool:
            try:
                step(*arguments)
            except Exception as error:
                failures.append(error)
                return False
            return True

        with holding_signals(forget_ctrl_c=True), showing_progress():
            saved = [
                part
                for part, one in certificates.items()
                if self.save
                and one.status is not Status.INFEASIBLE
                and attempt(self._save, verdicts.get(part) or one, part)
            ]
            if self.output:
                attempt(_write_rows, result, self.output)
            attempt(lambda: click.echo(records.as_json(result) if self.as_json else text.summary(result)))
            if self.report:
                attempt(
                    _write_report, result, self.report, self.save if "" in saved else None, self.time_limit
                )
        if failures:
            raise failures[0]

    def _save(self, result: Any, part: str) -> None:
        from certify.proof.saving import save

        save(result, self._proof(part))
        _announce(self._proof(part))

    def _proof(self, part: str) -> str:
        path = Path(str(self.save))
        return str(path.with_stem(path.stem + part) if part and path.name else self.save)

    def _check_paths(self, labels: str | None) -> None:
        if self.output is not None:
            from certify.reporting.outputs.writing import rows_format

            self._check_path(self.output, labels, self.report)
            rows_format(self.output)
        if self.report is not None:
            from certify.reporting.pages.formats import report_format

            self._check_path(self.report, labels)
            report_format(self.report)

    def _check_path(self, path: str, labels: str | None, *other_outputs: str | None) -> None:
        check_writable(path, self.file, labels, *map(self.problem.get, FROM_FILES))
        if any(other is not None and is_same_file(path, other) for other in other_outputs):
            raise InputError(f"{path} is named for two outputs; give each a file of its own")


def _write_rows(result: Any, path: str) -> None:
    from certify.reporting.outputs.writing import clusterings_in, write_assignments, write_fractional

    if isinstance(result, IntegralityGap):
        write_fractional(result.relaxation, path)
    elif clusterings_in(result):
        write_assignments(result, path)
    else:
        click.echo(f"certify: there is no clustering to write to {path}", err=True)
        return
    _announce(path)


def _write_report(result: Any, path: str, proof: str | None, time_limit: float | None) -> None:
    from certify.reporting.pages.document import STABILITY_TIME, report

    seconds = STABILITY_TIME if time_limit is None else min(time_limit, STABILITY_TIME)
    is_interrupted = isinstance(result, Certificate) and Status.INTERRUPTED in (
        result.status,
        result.better_status,
    )
    report(result, path, proof=proof, stability_time=0 if is_interrupted else seconds)
    _announce(path)


def _announce(path: str) -> None:
    click.echo(f"certify: wrote {click.format_filename(path)}", err=True)
