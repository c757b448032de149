"""The layers of quoting around each placeholder, such as SQL in a shell command, which its value needs."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from coatcheck.gate.placeholders import ANY, PLACEHOLDER, unescape
from coatcheck.gate.quoting import escapes
from coatcheck.gate.quoting.escapes import Quoting
from coatcheck.gate.syntax import languages, sql
from coatcheck.gate.syntax.languages import Piece
from coatcheck.gate.verdict import unreadable

_DOUBLE = r'"(?:[^"\\\n]++|\\.)*+"'
_STRING = re.compile(_DOUBLE)
_CODE = re.compile(
    r"""(?=[\#/"'`rRfFbB]) (?: (?P<comment>(?:(?<![^\s;])\#|(?<!:)//)[^\n]*|/\*.*?(?:\*/|\Z))
    | (?P<opening>(?:\b[rRfFbB]{1,2})?(?P<quote>\"\"\"|'''|`))(?P<body>(?:[^\\"'`]++|\\.|["'`])*?)(?P=quote)
    | (?P<short_opening>(?:\b[rRfFbB]{1,2})?(?<!\\)(?P<short>["']))
      (?P<short_body>(?:[^\\\n"']++|\\.|["'])*?)(?P=short))""",
    re.S | re.X,
)
_RUNS_SHELL = re.compile(r"(?:system|popen|exec|execSync|run|call|check_output|getoutput)\(\s*\Z", re.I)
_URL = re.compile(r"""(?<!file)://[^\s"'<>`]*""")
_SETTING = re.compile(
    rf"""(?:[=:]|^[ \t]*-)[ \t]*(?:(?P<double>{_DOUBLE})|(?P<single>'[^'\n]*')|(?P<bare>[{ANY}])[ \t]*\r?$)
    | ^(?P<indent>[ \t]+)[{ANY}]""",
    re.M | re.X,
)
_LEAD_ENDS = re.compile(f"[\n{ANY}]")
_MARKUP = re.compile(r"\.(?:xml|x?html?|svg|plist|xaml|csproj|resx)\Z", re.I)
_RAW_MARKUP = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<script\b[^>]*>(.*?)(?:</script|\Z)", re.S)


class Layer(Struct, frozen=True):
    quoting: Quoting | None = None
    in_file: bool = False
    # The text just before the placeholder. If the value arrived after the same text, this is a copy,
    # and it is written as it was found, whatever the layers inside this one would do to it.
    lead: str | None = None
    json_string: bool = False  # the placeholder is the whole of a JSON string
    line: str = ""  # in a file, the placeholder's line up to it
    file: str = ""  # and the whole text
    path: str = ""


Layers = tuple[Layer, ...]  # outermost first
_Layered = Iterator[tuple[str, Layers]]  # placeholders, each with its layers


def layers_around(piece: Piece, around: Layers = ()) -> dict[str, Layers]:
    """The layers around each placeholder in `piece`."""
    if piece.text.isascii() or not (placeholders := PLACEHOLDER.findall(piece.text)):
        return {}
    found = dict.fromkeys(placeholders, around)
    in_file = any(layer.in_file for layer in around)
    if (
        piece.language == "shell" and not in_file and not piece.shell().readable
    ):  # an edit may hold a fragment
        raise unreadable("shell command")
    for placeholder, layers in _READERS.get(piece.language, _plain)(piece):
        found[placeholder] = around + (
            tuple(replace(layer, in_file=True) for layer in layers) if in_file else layers
        )
    return found


def _within(text: str, how: Quoting, language: str = "plain") -> _Layered:
    yield from layers_around(Piece(text, language), (Layer(how),)).items()


def _every(text: str, how: Quoting) -> _Layered:
    layers = (Layer(how),)
    return ((placeholder, layers) for placeholder in PLACEHOLDER.findall(text))


def _lead(text: str, at: int) -> str:
    line = _LEAD_ENDS.split(text[max(at - 40, 0) : at])[-1]
    return line.lstrip() or line


def _plain(piece: Piece) -> _Layered:
    for text in filter(PLACEHOLDER.search, _URL.findall(piece.text)):
        path = len(re.split("[/?#]", text[3:], maxsplit=1)[0]) + 3
        host, query = text.rfind("@", 0, path), len(re.split("[?#]", text, maxsplit=1)[0])
        for match in PLACEHOLDER.finditer(text):
            at = match.start()
            part = "user" if at < host else "host" if at < path else "path" if at < query else "query"
            yield match[0], (Layer(lead=_lead(text, at)), Layer(escapes.URL[part]))


def _form(piece: Piece) -> _Layered:
    return _every(piece.text, escapes.URL["query"])


def _printf(piece: Piece) -> _Layered:
    return _every(piece.text, escapes.PRINTF)


def _sed(piece: Piece) -> _Layered:
    substitution = re.search(r"\bs([^\w\s])", piece.text)
    return _every(piece.text, escapes.sed(substitution[1] if substitution else "/"))


def _shell(piece: Piece) -> _Layered:
    shell = piece.shell()
    inner: dict[str, Layers] = {}
    for command in shell.commands:
        if any(not text.isascii() for text in (*command.words, *command.inputs)):
            for word in languages.of_command(command):
                inner |= layers_around(word)
    for placeholder in PLACEHOLDER.findall(piece.text):
        layers: Layers = (Layer(escapes.SHELL[shell.quoting.get(placeholder, "expansion")]),)
        if placeholder in shell.delimiters:
            layers += (Layer(escapes.heredoc_end(shell.delimiters[placeholder])),)
        yield placeholder, layers + inner.get(placeholder, ())


def _windows(piece: Piece) -> _Layered:
    return _every(piece.text, escapes.WINDOWS)


def _sql(piece: Piece) -> _Layered:
    yield from _every(piece.text, escapes.SQL[""])
    for match in sql.QUOTED.finditer(piece.text):
        yield from _every(match[0], escapes.SQL[match[0][0]])


def _json(piece: Piece) -> _Layered:
    if piece.path:  # an edit may start in the middle of a string
        yield from _every(piece.text, escapes.JSON)
    for match in _STRING.finditer(piece.text):
        if PLACEHOLDER.fullmatch(body := match[0][1:-1]):
            yield body, (Layer(escapes.JSON, json_string=True),)
        elif PLACEHOLDER.search(body):
            yield from _within(body := unescape(body), escapes.JSON, languages.sniff(body))


def _code(piece: Piece) -> _Layered:
    text = piece.text
    yield from _every(text, escapes.CODE)
    for match in _CODE.finditer(text):
        if match["comment"]:
            yield from _every(match[0], escapes.COMMENT)
        elif PLACEHOLDER.search(match[0]):
            body = unescape(match["body"] or match["short_body"])
            how = escapes.literal(match["opening"] or match["short_opening"], piece.path.rpartition(".")[2])
            language = languages.sniff(body)
            if language == "plain" and " " in body and _RUNS_SHELL.search(_lead(text, match.start())):
                language = "shell"
            yield from _within(body, how, language)


def _config(piece: Piece) -> _Layered:
    for match in _SETTING.finditer(piece.text):
        if match["double"]:
            yield from _every(match[0], escapes.JSON)
        elif piece.language == "yaml" and match["indent"]:
            yield from _every(match[0], escapes.line_prefix(match["indent"]))
        elif piece.language == "yaml":
            yield from _every(match[0], escapes.YAML_STRING if match["single"] else escapes.YAML_SCALAR)


def _csv(piece: Piece) -> _Layered:
    for match in re.finditer(rf'"[^"]*"|(?<![^,\n])[{ANY}](?![^,\r\n])', piece.text):
        yield from _every(match[0], escapes.CSV_STRING if match[0][0] == '"' else escapes.CSV_FIELD)


def _markup(piece: Piece) -> _Layered:
    yield from _every(piece.text, escapes.MARKUP)
    for raw in _RAW_MARKUP.finditer(piece.text):
        yield from layers_around(Piece(raw[2] or raw[1] or "", "code" if raw[2] else "plain")).items()


def _file(piece: Piece) -> _Layered:
    language = languages.of_file(piece.path, piece.text)
    if _MARKUP.search(piece.path) or piece.text.startswith("<?xml"):
        language = "markup"
    inner = layers_around(Piece(piece.text, language, piece.path), (Layer(in_file=True),))
    for match in PLACEHOLDER.finditer(piece.text):
        at = match.start()
        line = piece.text[max(at - 300, 0) : at].rpartition("\n")[2]
        yield (
            match[0],
            (
                Layer(lead=_lead(piece.text, at), line=line, file=piece.text, path=piece.path),
                *inner[match[0]],
            ),
        )


def _patch(piece: Piece) -> _Layered:
    for path, lines in languages.patch_sections(piece):
        inner = layers_around(Piece("\n".join(text for _, text in lines), "file", path))
        for sign, text in lines:
            for placeholder in PLACEHOLDER.findall(text):
                yield placeholder, (Layer(escapes.line_prefix(sign)), *inner[placeholder])


_READERS = {
    "shell": _shell,
    "windows": _windows,
    "sql": _sql,
    "json": _json,
    "code": _code,
    "form": _form,
    "printf": _printf,
    "sed": _sed,
    "config": _config,
    "yaml": _config,
    "csv": _csv,
    "markup": _markup,
    "file": _file,
    "patch": _patch,
}
