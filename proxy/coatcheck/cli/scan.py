"""`coatcheck scan`."""

import json
from base64 import b64encode
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import TYPE_CHECKING

import click

from coatcheck.cli.options import option, policy_option
from coatcheck.cli.terminal import one_line, text_file
from coatcheck.errors import CoatcheckError

if TYPE_CHECKING:
    from coatcheck.detect import Detector, Span

_CONTEXT = 40  # characters shown on each side of a finding


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@policy_option
@option("--explain", is_flag=True, help="Say which rule and label found each value.")
@option("--jsonl", is_flag=True, help='Read {"text": …} lines, and write {"spans": […]} lines.')
def scan(files: tuple[str, ...], policy: str, explain: bool, jsonl: bool) -> None:
    """Show what the proxy would mask in FILES, or in standard input.

    A file may be text, a PDF, an office file, an e-mail or an image.
    """
    from coatcheck.detect import Detector
    from coatcheck.policy import load_policy

    detector = Detector(load_policy(policy).kinds)
    found: Counter[str] = Counter()
    for path in files or ("-",):
        name = "stdin" if path == "-" else path
        if jsonl:
            with text_file(path) as file:
                _answer_lines(detector, file, name, explain)
            continue
        with click.open_file(path, "rb") as binary:
            text = _text(detector, binary.read(), name)
        spans = detector.scan(text)
        found.update(span.kind for span in spans)
        for span, line in zip(spans, _findings(text, spans), strict=True):
            click.echo(f"{name}:{line}{_reason(span) if explain else ''}")
    if not jsonl:
        counts = ", ".join(f"{count} {kind}" for kind, count in found.most_common())
        click.echo(f"Found {counts or 'nothing'}.", err=True)


def _text(detector: "Detector", data: bytes, name: str) -> str:
    """Plain text as it is, and a document or an image as the proxy reads it."""
    from coatcheck.formats.attachments import is_mail

    with suppress(UnicodeDecodeError):
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        # UTF-16 decodes as UTF-8, and then nothing would be found.
        if not ("\0" in text[:4] or text.startswith(("%PDF-", "PK\3\4")) or is_mail(text)):
            return text
    from coatcheck.documents.jobs import Failure
    from coatcheck.documents.workers import open_file
    from coatcheck.wire.walk import File, Media

    media = Media("", "", None, file=File(b64encode(data[:30]).decode()))
    opened = open_file(data, media.type == "images", detector)
    if isinstance(opened, Failure):
        raise CoatcheckError(f"{name} is not UTF-8 text, and cannot be read as a file. {opened.cause}")
    click.echo(f"{name}: {one_line(opened.about)}", err=True)
    return opened.text


def _answer_lines(detector: "Detector", file: Iterable[str], name: str, explain: bool) -> None:
    keys = ("start", "end", "kind", *(("rule", "label") if explain else ()))
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            text = json.loads(line)["text"]
        except json.JSONDecodeError as error:
            cause = f"{error.msg} (column {error.colno}). Each line must be one whole JSON object."
            raise CoatcheckError(f"{name}, line {number}: {cause}") from None
        except (ValueError, KeyError, TypeError, RecursionError):
            text = None
        if not isinstance(text, str):
            raise CoatcheckError(f'{name}, line {number}: expected a JSON object with a string under "text"')
        spans = [{key: getattr(span, key) for key in keys} for span in detector.scan(text)]
        print(json.dumps({"spans": spans}), flush=True)


def _reason(span: "Span") -> str:
    return f"  [rule: {span.rule}" + (f", label: {one_line(span.label)}]" if span.label else "]")


def _findings(text: str, spans: Sequence["Span"]) -> Iterator[str]:
    starts = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
    for span in spans:
        line = bisect_right(starts, span.start)
        before = text[max(starts[line - 1], span.start - _CONTEXT) : span.start].lstrip()
        after = text[span.end : span.end + _CONTEXT].partition("\n")[0].rstrip()
        value = text[span.start : span.end]
        shown = value if len(value) <= 2 * _CONTEXT else value[: 2 * _CONTEXT] + "…"
        finding = click.style(f"«{one_line(shown)}»", fg="red", bold=True)
        yield (
            f"{line}:{span.start - starts[line - 1] + 1}: {click.style(span.kind, fg='cyan')}: "
            f"{one_line(before)}{finding}{one_line(after)}"
        )
