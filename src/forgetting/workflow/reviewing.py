"""`forgetting review`: the audit, then its page until Ctrl-C."""

import logging
import os
import secrets
import socket
from pathlib import Path
from typing import Any

import waitress

from forgetting.auditing.page.report import Report
from forgetting.auditing.served.app import app
from forgetting.auditing.served.ledger import Ledger
from forgetting.config import paths
from forgetting.config.pasting import command
from forgetting.config.settings import validate
from forgetting.core import home
from forgetting.core.errors import UserError
from forgetting.core.store import unused_path
from forgetting.steps import export
from forgetting.steps.correct import mark_of
from forgetting.workflow import exporting, making, publish, stamp
from forgetting.workflow.study import open_study

THREADS = 8  # more than a browser's connections, so that a decision waits for no picture


def _named_after(source: str, ending: str) -> Path:
    """In the working folder, unless that is part of the data."""
    data = home.shortest(source)
    whole = data.resolve()
    if Path.cwd().is_relative_to(whole):
        return whole.with_name(f"{whole.name}-{ending}")
    folders = () if data.is_absolute() else data.parent.parts
    return Path("-".join([*folders, data.stem if data.is_file() else data.name, ending]))


def _require_fit_for_decisions(file: Path, source: str) -> None:
    advice = "Name another with --corrections."
    if file.suffix.lower() != ".csv":
        raise UserError(f"Decisions are saved as CSV, which {file} is not. {advice}")
    if file.resolve().is_relative_to(Path(source).expanduser().resolve()):
        raise UserError(f"Decisions in {file} would change the data. {advice}")
    if not file.parent.is_dir() or not os.access(file.parent, os.W_OK):
        raise UserError(f"Cannot write {file}: its folder is missing or read-only. {advice}")
    stamp.refuse_if_moved(str(file))


def _itself(report: Report) -> Report:
    return report


class Review:
    """The page shows the labels as they were given, with the file's decisions over them."""

    def __init__(self, settings: dict[str, Any], to: Path | None, cores: str | None) -> None:
        source, self.given, self.cores = (
            settings["dataset"],
            settings | {"corrections": None},
            cores,
        )
        file = settings.get("corrections") or _named_after(source, "corrections.csv")
        self.file = Path(file).expanduser()
        self.cleaned = (to or _named_after(source, "cleaned")).expanduser()
        self.token = secrets.token_urlsafe(24)
        export.require_free(self.cleaned if to else unused_path(self.cleaned), source)
        with making.turn(self.given):
            _require_fit_for_decisions(self.file, source)
            study = open_study(self.given)
            making.make(study, [job := study.job(paths.page("report"))], cores)
            report = publish.with_needs(_itself, job)
            self.app = app(report, self._ledger(report), self.write_cleaned, self.token)

    def _ledger(self, report: Report) -> Ledger:
        assert report.source
        try:
            return Ledger(self.file, report.deck, mark_of(report.source))
        except UserError as error:
            advice = "To start a new review, name another file with --corrections."
            raise UserError(f"{error}\n{advice}") from error

    def write_cleaned(self) -> Path:
        settings = self.given | {"corrections": str(self.file), "runs": []}
        with making.turn(settings):
            folder = unused_path(self.cleaned)
            exporting.export_to(open_study(settings), None, folder, self.cores)
        print(f"Wrote {folder.resolve()}", flush=True)
        return folder.resolve()

    def export_command(self) -> str:
        options = "--corrections", str(self.file), "--to", str(unused_path(self.cleaned))
        return command("export", validate(self.given | {"runs": []}), *options)


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot use port {port}: {error}. Choose another with --port.") from error


def serve(settings: dict[str, Any], to: Path | None, port: int, cores: str | None) -> None:
    with _listening(port) as listening:  # before any training
        review = Review(settings, to, cores)
        server = waitress.create_server(review.app, sockets=[listening], threads=THREADS)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        print(f"Decisions are saved in {review.file}. Press Ctrl-C to stop.")
        print(f"Open http://127.0.0.1:{listening.getsockname()[1]}/{review.token}/", flush=True)
        server.run()
    if review.file.exists():
        print(f"\nTo write the cleaned data, run: {review.export_command()}")
