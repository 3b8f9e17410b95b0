"""What the served page can ask for. Every address starts with the token."""

import io
import json
import secrets
import urllib.parse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, send_file
from PIL import Image

from forgetting.auditing.page.report import Report, markup
from forgetting.auditing.served.learner import Learner
from forgetting.auditing.served.ledger import Ledger
from forgetting.core.errors import UserError
from forgetting.data.dataset import File
from forgetting.data.examples import NO_LABEL
from forgetting.steps.correct import COLUMNS

LOOPBACK = ("127.0.0.1", "localhost", "::1")  # with any port, as a tunnel may have its own
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
TEXT = {"Content-Type": "text/plain; charset=utf-8"}


def _refuse_strangers(token: str) -> None:
    """A page from elsewhere has another Origin, or another Host if its name was pointed here."""
    is_local = urllib.parse.urlsplit(f"//{request.host}").hostname in LOOPBACK
    is_our_page = request.origin in (None, f"http://{request.host}")
    given = request.path.split("/")[1].encode()
    if not (is_local and is_our_page and secrets.compare_digest(given, token.encode())):
        abort(403, "Open the whole address that `forgetting review` printed.")


def _media_type(file: File, kind: str) -> str:
    """By its content, so that no file is ever taken for a page."""
    if kind == "audio":
        import soundfile

        return f"audio/{soundfile.info(file).format.lower()}".replace("wavex", "wav")
    with Image.open(file) as image:
        return image.get_format_mimetype() or "application/octet-stream"


def _json(**content: Any) -> Response:
    return Response(json.dumps(content, separators=(",", ":")), mimetype="application/json")


def _routes(report: Report, ledger: Ledger, write: Callable[[], Path]) -> Blueprint:
    routes, deck, learner = Blueprint("review", __name__), report.deck, Learner(report.evidence)
    examples = deck.examples
    # The longest list is fetched when it is opened.
    lists = [replace(c, rows=c.rows[:0]) if c.name == "doubtful" else c for c in report.lists]
    page = markup(report, lists, deck.rows.index, served=True, file=str(ledger.path))

    def position_of(key: str) -> int:
        split, _, number = key.rpartition(":")
        if not number.isdecimal() or int(number) >= examples.splits.get(split, 0):
            abort(404)
        position = examples.span(split).start + int(number)
        return position if examples.given_labels[position] != NO_LABEL else abort(404)

    @routes.get("/")
    def index() -> bytes:
        return page

    @routes.get("/tables/<name>")
    def table(name: str) -> Response:
        paths = {path.name: path.resolve() for path in report.tables if path.exists()}
        return send_file(paths.get(name) or abort(404), "text/csv", as_attachment=True)

    @routes.get("/lessons")
    def lessons() -> Response:
        learner.learn(ledger.decided())
        flagged, others = deck.entries(learner.lists["flagged"]), len(learner.lists["doubtful"])
        return _json(flagged=flagged, others=others, stillWrong=learner.still_wrong())

    @routes.get("/doubtful")
    def doubtful() -> Response:
        rows = learner.lists["doubtful"].iloc[: request.args.get("first", type=int)]
        return _json(entries=deck.entries(rows))

    @routes.post("/cards")
    def cards() -> Response:
        positions = [position_of(key) for key in request.get_json()["keys"]]
        explained = positions if request.get_json()["withReasons"] else []
        found = deck.by_key(deck.cards(positions, learner.suggestions(explained)))
        for key, card in found.items() if deck.media else ():
            card["preview"] = f"previews/{urllib.parse.quote(key)}"
            if examples.items:
                card["original"] = f"files/{urllib.parse.quote(key)}"
        return _json(cards=found)

    @routes.get("/previews/<key>")
    def preview(key: str) -> Response:
        kind, content = (deck.media or abort(404)).preview(position_of(key))
        return send_file(io.BytesIO(content), kind)

    @routes.get("/files/<key>")
    def original(key: str) -> Response:
        if not deck.media or not examples.items:
            abort(404)
        position = position_of(key)
        kind, file = _media_type(deck.media.file(position), deck.kind), deck.media.file(position)
        name = Path(deck.rows["name"][position]).name
        return send_file(
            file.resolve() if isinstance(file, Path) else file, kind, download_name=name
        )

    @routes.get("/decisions")
    def decisions() -> Response:
        return _json(rows=deck.review_rows(ledger.decided()))

    @routes.post("/decisions")
    def decide() -> Response:
        given = request.get_json()
        rows = [{name: str(row.get(name, "")).strip() for name in COLUMNS} for row in given["rows"]]
        ledger.change(rows, [position_of(key) for key in given["cleared"]])
        return _json()

    @routes.post("/cleaned")
    def cleaned() -> Response:
        ledger.change([])
        return _json(folder=str(write()))

    return routes


def app(report: Report, ledger: Ledger, write: Callable[[], Path], token: str) -> Flask:
    """`write` makes the cleaned data, and returns its folder."""
    served = Flask(__name__, static_folder=None)
    served.register_blueprint(_routes(report, ledger, write), url_prefix=f"/{token}")
    served.before_request(lambda: _refuse_strangers(token))
    served.register_error_handler(UserError, lambda error: (str(error), 409, TEXT))
    served.register_error_handler(FileNotFoundError, lambda error: ("It is gone.", 404, TEXT))

    @served.after_request
    def with_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return served
