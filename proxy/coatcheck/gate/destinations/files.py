"""The files that a call writes values into, and which of those may take a secret."""

import re
from collections.abc import Iterator
from itertools import pairwise

from coatcheck.gate.placeholders import PLACEHOLDER
from coatcheck.gate.syntax import languages
from coatcheck.gate.syntax.languages import Piece
from coatcheck.gate.syntax.shell import Command
from coatcheck.gate.verdict import Context
from coatcheck.patterns import listed
from coatcheck.policy.schema import Restore
from coatcheck.tokens import Value

COMMIT_MESSAGE = "a commit message"
_COPIES_ITS_TEXT = ("echo", "printf", "cat", "tee", "sed")
_MESSAGE = re.compile(r"-[a-z]*m|--message")
_IN_PLACE = re.compile(r"-[a-zA-Z]*i\S*|--in-place\S*")
# One command of a sed script, with what its address and its substitution look for.
_SED_COMMAND = re.compile(
    r"[\s\d,$;{}]*+(?:/(?P<address>(?:\\.|[^\\/])*+)/[\s!{]*+)?"
    r"(?:s(?P<mark>[^\w\s])(?P<old>(?:\\.|(?!(?P=mark)).)*+)(?P=mark)(?:\\.|(?!(?P=mark)).)*+(?P=mark)\w*|d)"
)
# Code that loads no other library than these, and starts nothing, can only print a value or write it down.
_FOR_TEXT = {
    "os",
    "sys",
    "re",
    "io",
    "json",
    "yaml",
    "csv",
    "pathlib",
    "fileinput",
    "configparser",
    "fs",
    "path",
}
_LOADS = re.compile(r"""(?:^|[;=({])\s*(?:from|use|require|import)[ ("']+(?:node:)?((?:\w+, *)*\w+)""", re.M)
_STARTS = re.compile(r"\b(?:fetch|system|popen|exec|spawn|curl_)")
_WRITES = re.compile(r"(?i)write|append|put_contents|dump\(|file=|inplace|['\"]>")
_READS = re.compile(
    r"""\b(?:read\w*\([^)]*|open\(\s*(["'])[^"']*\1(?!\s*,\s*(?:mode=)?["'](?:[wax>]|r\+)))"""
)
_QUOTED = re.compile(r"""["']>*([^\s"']+)(?=["'])""")
_PATH = re.compile(r"[\w./~-]*(?:\.[A-Za-z]\w{0,7}|[a-z]file)")
_SOUGHT_IN_CODE = re.compile(r"""(?:replace\w*|sub)\(\s*r?(["'/])(.*?)\1|\bs([/|#])(.*?)\3""")

Written = Iterator[tuple[str, str, bool]]  # a placeholder, its file, and whether the file holds it already


def of_piece(piece: Piece, existing: bool = False) -> Written:
    """`existing` says that the piece quotes the file, as the text that an edit replaces does."""
    if piece.language == "file" and piece.path:
        yield from ((each, piece.path, existing) for each in PLACEHOLDER.findall(piece.text))
    elif piece.language == "patch":
        for path, lines in languages.patch_sections(piece):
            for sign, text in lines if path else ():
                yield from ((each, path, sign in ("-", " ")) for each in PLACEHOLDER.findall(text))


def of_code(code: str, command: Command | None = None) -> Written:
    """The files that it names count, unless it only reads them. So do those of the `command` that runs it."""
    words = command.words if command else []
    placeholders = PLACEHOLDER.findall("".join([code, *words]))
    libraries = {name.strip() for names in _LOADS.findall(code) for name in names.split(",")}
    if not placeholders or libraries - _FOR_TEXT or _STARTS.search(code):
        return
    paths = [*command.outputs] if command else []
    if _WRITES.search(code) or any(map(_IN_PLACE.fullmatch, words)):
        paths += filter(_PATH.fullmatch, _QUOTED.findall(_READS.sub("", code)))
        paths += filter(_PATH.fullmatch, words[words.index(code) + 1 :] if code in words else ())
    sought = "".join(match[0] for match in _SOUGHT_IN_CODE.finditer(code))
    yield from ((each, path, each in sought) for path in paths for each in placeholders)


def of_command(command: Command) -> Written:
    if not (placeholders := PLACEHOLDER.findall("".join([*command.words, *command.inputs]))):
        return
    for piece in languages.of_command(command):
        if piece.language == "patch":
            yield from of_piece(piece)
        elif piece.language == "code":
            yield from of_code(piece.text, command)
    paths: list[str] = []
    passing: Command | None = command
    while passing:
        if commits(passing):
            paths.append(COMMIT_MESSAGE)
        if passing.program not in _COPIES_ITS_TEXT:
            break
        paths += passing.outputs + _operands(passing)
        passing = passing.piped_to or passing.part_of
    if commits(command):  # its settings and its environment are no part of the message
        given = (
            word
            for before, word in pairwise(command.words)
            if _MESSAGE.match(word) or _MESSAGE.fullmatch(before)
        )
        placeholders = PLACEHOLDER.findall("".join([*given, *command.inputs]))
    sought = set(PLACEHOLDER.findall("".join(_sought_by_sed(command))))
    yield from ((each, path, each in sought) for path in paths for each in placeholders)


def _sought_by_sed(command: Command) -> Iterator[str]:
    """Like the text that an edit replaces, these quote the file."""
    scripts = languages.sed_scripts(command.words) if command.program == "sed" else ()
    for script in (word for n, word in enumerate(command.words) if n in scripts):
        at = 0
        while step := _SED_COMMAND.match(script, at):
            yield from filter(None, step.group("address", "old"))
            at = step.end()


def commits(command: Command) -> bool:
    return (
        "git" in command.words
        and command.program == "git"
        and not {"commit", "tag"}.isdisjoint(command.words)
    )


def _operands(command: Command) -> list[str]:
    """The files that a program is told to write."""
    if command.program == "sed" and any(map(_IN_PLACE.fullmatch, command.words)):
        scripts = languages.sed_scripts(command.words)
        return [
            word
            for n, word in enumerate(command.words[1:], 1)
            if word and word[0] != "-" and n not in scripts
        ]
    return [word for word in command.words[1:] if word[:1] != "-"] if command.program == "tee" else []


def may_hold(path: str, secret: Value, restore: Restore, context: Context) -> bool:
    """A secret goes only to the file that it came from, a file meant for secrets, or where the user asked."""
    path = "/" + path.replace("\\", "/")
    name = "commit" if path.endswith(COMMIT_MESSAGE) else path.rpartition("/")[2]
    is_named = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", re.I).search
    public = path.endswith(COMMIT_MESSAGE) or _among(path, restore.public_files)
    if not public and _among(path, restore.secret_files):
        return True
    if not path.endswith(COMMIT_MESSAGE) and is_named(context.source(secret)):
        return True
    # To mention a file that others read, as in "write .env.example", is not yet to ask for the secret in it.
    asked = [(secret.source in text, bool(is_named(text))) for text in context.typed_by_user()]
    return any(map(all if public else any, asked))


def _among(path: str, globs: tuple[str, ...]) -> bool:
    """A glob with a slash matches the end of the path, and any other the file's name."""
    name = path.rpartition("/")[2]
    return any(listed(path, (f"*/{glob}",)) if "/" in glob else listed(name, (glob,)) for glob in globs)
