"""What will read a piece of text: a shell, a database, a compiler, or nobody but a person.

Tools do not declare this, so it is told from the names of tools, arguments, programs and files.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from coatcheck.inbound.gate.arguments import Argument, Invocation
from coatcheck.inbound.gate.marks import ANY
from coatcheck.inbound.gate.shell import Command
from coatcheck.policy import Policy


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    language: str  # shell, sql, code, json, form, sed, printf, patch, file, prose or plain
    path: str = ""  # of the file, for `file` and `patch`


SHELL_TOOL = re.compile(
    r"bash|shell|terminal|(?:exec|execute|run)_?(?:command|cmd)|^(?:sh|zsh|cmd|write_stdin)$", re.I
)
_CODE_TOOL = re.compile(
    r"python|javascript|jupyter|interpreter|repl\b|evaluate|(?:run|exec|execute)_?(?:code|js)", re.I
)
_SHELL_KEY = re.compile(
    r"(?:\w+_)?(?:commands?|cmds?|cmdline|command_line|polecenie|komenda)|shell|bash|argv"
)
_CODE_KEY = re.compile(
    r"(?:\w+_)?script|(?:source_|python_|js_)?code|python|javascript|js|expression|function"
)
_PATH_KEY = re.compile(r"(?:\w+_)?(?:path|file|filename|file_name|filepath)|plik|sciezka")
_PROSE_KEY = re.compile(
    r"(?:\w+_)?(?:body|text|contents?|message|msg|subject|title|notes?|comment|description|summary|reason|html"
    r"|markdown|justification|explanation|thought|answer|question|tre[sś][cć]|temat|wiadomo[sś][cć]|opis|notatka)"
)
_SQL = re.compile(
    r"""\s*(?:--[^\n]*\n\s*|begin;\s*)*(?:select\s.{0,2000}?\bfrom\s|select\s+[\w.]*[('*/]
    |(?:insert|replace|merge)\s+(?:\w+\s+){0,2}into\s
    |update\s+\S+\s+(?:\w+\s+){0,2}set\s|delete\s+from\s|with\s+(?:recursive\s+)?\w+\s+as\s*\(
    |(?:create|alter)\s+(?:user|role|login|table)\s|grant\s+\w+.{0,200}?\son\s|(?:call|exec)\s+[\w.]+\s*\()""",
    re.I | re.S | re.X,
)
_JSON = re.compile(r'\s*(?:\[\s*)*(?:\{\s*"|\[\s*")')
_JSON_MEMBER = re.compile(rf'"\s*:\s*"[{ANY}]"')
_SHELLS = re.compile(r"(?:ba|z|da|k|a)?sh|su")
_INTERPRETERS = re.compile(r"python[\d.]*|node|deno|bun|ruby|perl|php|mongosh")
_DATABASES = re.compile(r"psql|mysql|mariadb|sqlite3?|duckdb|sqlcmd|clickhouse(?:-client)?")
_FILES = {
    "json": "json jsonl ndjson jsonc ipynb",
    "code": "py js mjs cjs jsx ts tsx go rs java kt scala c h cc cpp cs swift rb php pl"
    " dart lua toml tf groovy gradle",
    "shell": "sh bash zsh bashrc zshrc profile envrc",
    "sql": "sql",
    "csv": "csv",
    "yaml": "yaml yml",
    "plain": "md txt rst html xml log eml ini properties tsv",
}
_BY_EXTENSION = {extension: name for name, extensions in _FILES.items() for extension in extensions.split()}


@lru_cache(maxsize=4096)
def listed(tool: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(tool.lower(), glob.lower()) for glob in globs)


def is_prose(argument: Argument) -> bool:
    return bool(_PROSE_KEY.fullmatch(argument.key))


def of_arguments(invocation: Invocation, policy: Policy) -> Iterator[tuple[Argument, Piece]]:
    local = listed(invocation.tool, policy.restore.local_tools)
    values = [argument for argument in invocation.arguments if not argument.is_key]
    path = next((argument.text for argument in values if _PATH_KEY.fullmatch(argument.key)), "")
    argv = [argument for argument in values if not local and _is_argv(argument)]
    if argv:
        program = [argument.text for argument in values if argument.path in (("command",), ("program",))]
        pieces = list(of_command(Command([*program, *(argument.text for argument in argv)])))
        yield from zip(argv, pieces[len(program) :], strict=True)
    for argument in invocation.arguments:
        text, key = argument.text, argument.key
        if argument.is_key:
            yield argument, Piece(text, "plain")
        elif text.lstrip().startswith("*** Begin Patch") or (
            local and key in ("diff", "patch") and "\n" in text
        ):
            yield argument, Piece(text, "patch", path)
        elif local:
            yield argument, Piece(text, "plain") if _PATH_KEY.fullmatch(key) else Piece(text, "file", path)
        elif not _is_argv(argument):
            yield argument, Piece(text, _language(invocation.tool, argument))


def argv_of(invocation: Invocation) -> list[str]:
    return [a.text for a in invocation.arguments if _is_argv(a) or a.path == ("command",)]


def _is_argv(argument: Argument) -> bool:
    in_list = bool(argument.path) and isinstance(argument.path[-1], int) and not argument.is_key
    return in_list and argument.key in ("command", "cmd", "argv", "args")


def _language(tool: str, argument: Argument) -> str:
    key, text = argument.key, argument.text
    main = key in ("", "input", "script", "code", "chars")
    if key in ("sql", "sql_query", "zapytanie_sql") and len(text) > 1:
        return "sql"
    if (_SHELL_KEY.fullmatch(key) and not _SQL.match(text)) or (main and SHELL_TOOL.search(tool)):
        return "shell"
    if len(text) > 1 and (_CODE_KEY.fullmatch(key) or (main and _CODE_TOOL.search(tool))):
        return "sql" if _SQL.match(text) else "code"
    if key in ("body", "data", "form") and re.fullmatch(r"[\w.\[\]-]+=\S*", text):
        return "form"
    if is_prose(argument):
        return "json" if _JSON.match(text) else "prose"
    return sniff(text)


def sniff(text: str) -> str:
    if _SQL.match(text):
        return "sql"
    return "json" if _JSON.match(text) or _JSON_MEMBER.search(text) else "plain"


def of_file(path: str, text: str) -> str:
    known = _BY_EXTENSION.get(path.rpartition(".")[2].lower())
    if known in (None, "plain") and sniff(text) == "json":
        return "json"
    return known or ("shell" if re.match(r"#!.*sh\b", text) else "config")


def of_command(command: Command) -> Iterator[Piece]:
    """Each word of a command, then each of its inputs."""
    program, previous, runner = command.program, "", ""
    receiver = _reader(command.piped_to) if command.piped_to and program in ("echo", "printf", "cat") else ""
    file = next((f for f in command.files if not f.isdigit()), command.words[-1] if program == "tee" else "")
    for word in command.words:
        if runner and re.fullmatch(r"-[a-z]*[ceQ]|-r|--(?:command|execute|eval|query)", previous):
            yield Piece(word, runner)
        elif program in ("ssh", "eval", "watch") and previous:
            yield Piece(word, "shell")
        elif program == "sed" or (program == "printf" and previous == "printf"):
            yield Piece(word, program)
        elif previous in ("-d", "--data", "--data-raw", "--post-data") and re.match(r"[\w.\[\]-]+=", word):
            yield Piece(word, "form")
        elif word.startswith("*** Begin Patch"):
            yield Piece(word, "patch")
        elif program == "echo" and file:
            yield Piece(word, "file", file)
        else:
            yield Piece(word, receiver or sniff(word))
        previous, runner = word, _runs(word) or runner
    for text in command.inputs:
        if text.startswith("*** Begin Patch"):
            yield Piece(text, "patch")
        elif program in ("cat", "tee") and file:
            yield Piece(text, "file", file)
        else:
            yield Piece(text, _reader(command) or receiver or sniff(text))


def _reader(command: Command) -> str:
    """The language in which a command reads its standard input, if it runs it."""
    for index, word in enumerate(command.words):
        language = _runs(word)
        if language == "sql" or (language and all(w.startswith("-") for w in command.words[index + 1 :])):
            return language
    return "shell" if command.program == "ssh" else ""


def _runs(word: str) -> str:
    name = word.rpartition("/")[2]
    if _SHELLS.fullmatch(name):
        return "shell"
    return "code" if _INTERPRETERS.fullmatch(name) else "sql" if _DATABASES.fullmatch(name) else ""
