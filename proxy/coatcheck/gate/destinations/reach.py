"""The hosts and recipients that a text would reach, read in its own language and in those inside it."""

import re
from itertools import pairwise

from coatcheck.gate.destinations import files, hosts, programs
from coatcheck.gate.placeholders import ANY, PLACEHOLDER, unescape
from coatcheck.gate.syntax import languages, sql
from coatcheck.gate.syntax.languages import Piece
from coatcheck.gate.syntax.roles import Programs
from coatcheck.gate.syntax.shell import Command

EMAIL = re.compile(r"(?<![\w.%+'-])[\w.%+'-]++@[\w-]+(?:\.[\w-]+)+")

_PUNCTUATED = re.compile(rf"[.:/@\\{ANY}]")  # a text without these holds no address
_ADDRESSED = re.compile(rf"\b(?:to|cc|bcc|recipients?)\W{{1,8}}(?:email\W{{1,8}})?({EMAIL.pattern})", re.I)
_SIGN_IN = re.compile(rf"""(?:login\(|\[["']from["']\])\W{{0,8}}{EMAIL.pattern}""")
_MESSAGE_OPTION = re.compile(r"-[a-z]?m|--(?:message|body|title|notes|description)")
_HOME = re.compile(r"(?:/home/|/Users/|\w:\\+Users\\+)[\w.-]+")
_CONCATENATION = re.compile(r"""["']\s*(?:\|\||\+)\s*["']""")
_STRING = re.compile(r"""(?<!\\)(["'`])((?:[^\\\n]|\\.)*?)\1""", re.S)
_RUNS_COATCHECK = re.compile(r"\bcoatcheck(?:\.exe)?\W{1,9}(?:allow|audit|forget|reveal|scan)\b")
_MAIL_CODE = re.compile("smtp|sendmail|mailer")
_NETWORK_CODE = re.compile("socket|connect|smtp|http|ftp|host|fetch|request|dns|curl|wget")
_QUOTED_NAME = re.compile(r"""["']([\w.-]+)(?::\d+)?["'/]""")
_CONNECTS_TO = re.compile(
    r"(?:(?:connect(?:ion)?|socket\.new|gethost\w+|getaddrinfo|smtp\w*|ftp)[(\s]+|host(?:name)?\s*[=:]\s*)"
    r"""["']([\w.-]+)"""
)


def emails(text: str) -> list[str]:
    return [email.lstrip("'") for email in EMAIL.findall(text.lower())] if "@" in text else []


class Reach:
    """Gathers them. A `template` is a call's text with placeholders where its tokens stood."""

    def __init__(self, real: dict[str, str], known: Programs) -> None:
        self.hosts: set[str] = set()
        self.recipients: set[str] = set()
        self.published: set[str] = set()  # placeholders, where only part of a command is public
        self.homes: set[str] = set()  # those of home directories that only say where a command runs
        self.files: dict[str, set[str]] = {}  # by placeholder: those that it is written to
        self.existing: set[tuple[str, str]] = set()  # a value, and a file that the call shows to hold it
        self.runs_coatcheck = False
        self._real = real
        self._programs = known

    def real(self, template: str) -> str:
        """Put values in place of the placeholders, since a token can be a host or a recipient itself."""
        if template.isascii():
            return template
        return PLACEHOLDER.sub(lambda match: self._real.get(match[0], ""), template)

    def write(self, written: files.Written) -> None:
        for placeholder, path, existing in written:
            if existing:
                self.existing.add((self.real(placeholder), path))
            if not path.startswith("/dev/"):
                self.files.setdefault(placeholder, set()).add(path)

    def folder(self, path: str) -> None:
        if PLACEHOLDER.match(path) and _HOME.fullmatch(self.real(path[0])):
            self.homes.add(path[0])

    def read(self, piece: Piece, is_path: bool = False) -> None:
        language, template = piece.language, piece.text
        if language in ("shell", "windows"):
            self.script(piece.shell().commands)
        elif _PUNCTUATED.search(template):
            if language in ("sql", "code"):
                template = _CONCATENATION.sub("", template)
            if ("." in template or "//" in template) and not template.isascii() and not is_path:
                self.hosts.update(
                    hosts.carrying_placeholders(template, self.real, in_prose=language == "prose")
                )
            # In prose and in a table's rows, any other link is only a link.
            if language != "prose" and not (language == "sql" and sql.stays_inside(piece.text)):
                self._text(template, language)

    def _text(self, template: str, language: str) -> None:
        text = self.real(template)
        text = (unescape(text) if language in ("json", "code") else text).lower()
        self.hosts.update(hosts.in_urls(text))
        if "@" in text:
            self.recipients.update(email.lstrip("'") for email in _ADDRESSED.findall(text))
        if " " in text and self._programs.mentioned.search(text):
            for each in (template, *(unescape(body) for _, body in _STRING.findall(template))):
                for line in self._programs.command_line.findall(each):
                    self.read(Piece(line, "shell"))
        if language == "code":
            self._code(text)
        elif "=" in text:
            self.hosts.update(hosts.in_settings(text))
        if language == "sql":
            self.hosts.update(hosts.in_words(" ".join(sql.literals(template))))

    def _code(self, text: str) -> None:
        self.runs_coatcheck |= bool(_RUNS_COATCHECK.search(text))
        if _MAIL_CODE.search(text):
            self.recipients.update(emails(_SIGN_IN.sub(" ", text)))
        if _NETWORK_CODE.search(text):
            self.hosts.update(filter(hosts.looks_like_host, _QUOTED_NAME.findall(text)))
            self.hosts.update(filter(hosts.may_be_host, _CONNECTS_TO.findall(text)))

    def script(self, commands: list[Command]) -> None:
        known = self._programs
        for command in commands:
            self.write(files.of_command(command))
        if not all(programs.is_local(known, command) for command in commands):
            places = [place for command in commands for place in self._command(command)]
            supplied = list(programs.supplied_hosts(commands, places))
            if supplied and len(commands) > 1 and any(programs.is_network(known, each) for each in commands):
                self.hosts.update(supplied)
            self.published.update(programs.published(known, commands))

    def _command(self, command: Command) -> list[str]:
        """Returns the words that stand where a host is expected."""
        only_writes = command.files and programs.is_local(self._programs, command) and not command.piped_to
        words = [] if only_writes else list(map(self.real, command.words))
        if command.program == "cd":
            self.folder(command.words[-1])
        self.runs_coatcheck |= command.program == "coatcheck" or any(
            _RUNS_COATCHECK.fullmatch(f"{word.rpartition('/')[2]} {after}") for word, after in pairwise(words)
        )
        mails = False
        for word in words:
            if hosts.is_url(word):
                self.hosts.update(hosts.of_address(word))
            elif mails:
                self.recipients.update(emails(word))
            mails = mails or bool(self._programs.mails(word))
        places = list(programs.places(self._programs, command.program, words))
        self.hosts.update(
            *map(hosts.of_operand, places), programs.sockets(self.real(" ".join(command.files)))
        )
        self._words(command)
        return places

    def _words(self, command: Command) -> None:
        previous = ""
        for piece in languages.of_command(command):
            if _MESSAGE_OPTION.fullmatch(previous) or (
                files.commits(command) and piece.text in command.inputs
            ):
                piece.language = "prose"
            elif piece.language == "file":  # a script may be run by the next command
                written = languages.of_file(piece.path, piece.text)
                piece.language = written if written in ("shell", "code") else ""
            if piece.language in ("shell", "windows") and len(piece.text.split(maxsplit=1)) < 2:
                piece.language = "plain"  # one word would be read as itself for ever
            if piece.language:
                self.read(piece)
            previous = piece.text
