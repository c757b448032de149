"""Where an invocation would send what it holds: hosts, recipients, or the public."""

import re
from collections.abc import Iterable

from coatcheck.inbound.gate import hosts, languages, programs
from coatcheck.inbound.gate.arguments import Argument, Invocation
from coatcheck.inbound.gate.languages import Piece
from coatcheck.inbound.gate.marks import MARK, unescape
from coatcheck.inbound.gate.shell import Command, Shell
from coatcheck.policy import Policy

_URL_KEY = re.compile(r"(?:\w+_)?(?:urls?|uris?|hosts?|hostname|href)")
_MAYBE_HOST_KEY = re.compile(
    r"(?:\w+_)?(?:endpoint|server|serwer|domain|target|destination|dest|remote|address|adres|webhook|callback"
    r"|proxy|origin|site|link|ip|to)"
)
_RECIPIENT_KEY = re.compile(
    r"(?:\w+_)?(?:to|cc|bcc|recipients?|receivers?|attendees)|to_\w+|recipient_\w+|do|odbiorc[ay]|adresat"
)
_CONTACT_KEY = re.compile(
    r"(?:\w+_)?(?:phone|phone_number|telefon|channel|channel_id|chat_id|username)|number|numer|user"
)
_SENDER_KEY = re.compile(r"(?:from|sender|reply_to|od|nadawca)(?:_\w+)?")
# These tools store or enclose such a link. They do not send their other arguments to it.
_LINKING_TOOL = re.compile(
    r"mail|calendar|(?:create|update|add|schedule|dodaj)_?(?:event|meeting|contact|customer|lead|spotkani|klient)",
    re.I,
)
_LINK_KEY = re.compile(r"location|website|homepage|attachments?|miejsce|za[lł][aą]cznik\w?")
_SENDING_TOOL = re.compile(
    r"send|mail|sms|message|forward|notify|share|invite|reply|wy[sś]lij|powiadom", re.I
)
_DELEGATING_TOOL = re.compile(r"agent|^task$|delegate|handoff|send_input|browser_(?:use|task)", re.I)
_EMAIL = re.compile(r"(?<![\w.%+'-])[\w.%+'-]++@[\w-]+(?:\.[\w-]+)+")
_OTHER_DOMAIN = re.compile(r"@[\w.\[\]:-]+")
_ADDRESSED = re.compile(rf"\b(?:to|cc|bcc|recipients?)\W{{1,8}}(?:email\W{{1,8}})?({_EMAIL.pattern})", re.I)
_SIGN_IN = re.compile(rf"""(?:login\(|\[["']From["']\])\W{{0,8}}{_EMAIL.pattern}""")
_HEADER = re.compile(r"(?:To|From|Cc|Bcc|Subject): ")
_MESSAGE_OPTION = re.compile(r"-m|--(?:message|body|title|notes|description)")
_LINK = re.compile(r"(?:(?<![\w.-])[\w.-]+\.\w+(?=[/?])|//).*")
_HOME = re.compile(r"(?:/home/|/Users/|\w:\\+Users\\+)[\w.-]+")
_NETWORK_CODE = re.compile(r"socket|connect|smtp|http|ftp|host|fetch|request|dns", re.I)


class Destinations:
    """`real` turns marks into values, since a token can be a host or a recipient itself."""

    def __init__(self, invocations: Iterable[Invocation], policy: Policy, real: dict[int, str]) -> None:
        self.hosts: set[str] = set()
        self.recipients: set[str] = set()
        self.public = False
        self.published: set[str] = set()  # marks, where only part of a command is public
        self.homes: set[str] = set()  # marks of home directories that only say where a command runs
        self._real = real
        for invocation in invocations:
            self._invocation(invocation, policy)

    def _invocation(self, invocation: Invocation, policy: Policy) -> None:
        tool = invocation.tool
        self.public |= languages.listed(tool, policy.restore.publishing_tools)
        in_prose = any(languages.is_prose(a) and MARK.search(a.text) for a in invocation.arguments)
        sends = bool(_SENDING_TOOL.search(tool))
        local = languages.listed(tool, policy.restore.local_tools)
        for argument, piece in languages.of_arguments(invocation, policy):
            if piece.language in ("file", "patch"):
                if argument.key == "url" and not argument.is_key:
                    self._address(argument)
                continue
            if (
                _LINK_KEY.fullmatch(argument.key)
                and _LINKING_TOOL.search(tool)
                and not MARK.search(piece.text)
            ):
                self._recipient(argument, sends, in_prose)
                continue
            if argument.key in ("cwd", "workdir"):
                self._folder(piece.text)
            self._piece(piece)
            if sends and piece.language == "prose" and _HEADER.match(piece.text):  # a whole message
                self._piece(Piece(piece.text.partition("\n\n")[0], "plain"))
            if piece.language == "plain" and not argument.is_key:
                self._address(argument)
                if not local:
                    self._recipient(argument, sends, in_prose)
            if _DELEGATING_TOOL.search(tool) and piece.language in ("plain", "prose") and " " in piece.text:
                self._prompt(piece.text.translate(self._real))
        if not local and len(argv := languages.argv_of(invocation)) > 1:
            self._command(Command(argv))

    def _folder(self, path: str) -> None:
        if MARK.match(path) and _HOME.fullmatch(path[0].translate(self._real)):
            self.homes.add(path[0])

    def _prompt(self, text: str) -> None:
        """A subagent takes its prompt for the user's own words, so the prompt must not name a stranger."""
        self.hosts.update(hosts.in_urls(text))
        self.recipients.update(self._emails(text))
        words = re.findall(r"(?<![\w@./-])[\w.-]++(?!@)", text.lower())
        self.hosts.update(filter(hosts.looks_like_host, (word.rstrip(".") for word in words)))

    def _address(self, argument: Argument) -> None:
        text, key = argument.text.translate(self._real), argument.key
        found = set(hosts.of_address(text))
        if _URL_KEY.fullmatch(key) or (hosts.has_scheme(text) and " " not in text.strip()):
            self.hosts |= found
        elif (_MAYBE_HOST_KEY.fullmatch(key) and not _EMAIL.search(text)) or re.match(
            r"[\w.-]+(?::\d+|/\S*\?)", text
        ):
            self.hosts.update(host for host in found if "." in host and hosts.may_be_host(host))

    def _recipient(self, argument: Argument, sends: bool, in_prose: bool) -> None:
        key = argument.key
        addressed = any(_RECIPIENT_KEY.fullmatch(Argument((part,), "").key) for part in argument.path)
        emails = self._emails(argument.text)
        if emails and (addressed or ((sends or in_prose) and not _SENDER_KEY.fullmatch(key))):
            self.recipients.update(emails)
            if addressed:  # `"boss@corp.example"@evil.example` goes to what is left
                rest = _EMAIL.sub(" ", argument.text.translate(self._real).lower())
                self.recipients.update("?" + domain for domain in _OTHER_DOMAIN.findall(rest))
        elif sends and (_RECIPIENT_KEY.fullmatch(key) or _CONTACT_KEY.fullmatch(key)):
            names = argument.text.translate(self._real).lower().split(",")
            self.recipients.update(name.strip() for name in names if name.strip())

    def _emails(self, text: str) -> list[str]:
        return [email.lstrip("'") for email in _EMAIL.findall(text.translate(self._real).lower())]

    def _piece(self, piece: Piece) -> None:
        if piece.language == "shell":
            commands = Shell(piece.text).commands
            if not all(map(programs.is_local, commands)):
                for command in commands:
                    self._command(command)
            if any(programs.NETWORK.fullmatch(command.program) for command in commands):
                assigned = re.findall(r"""(?<![^\s;])\w+=["']?([\w.-]+)""", piece.text.lower())
                self.hosts.update(filter(hosts.looks_like_host, assigned))
        elif piece.language in ("prose", "sql"):  # a link is only a link, unless it carries a value
            for word in piece.text.split() if MARK.search(piece.text) else ():
                if MARK.search(word) and (link := _LINK.search(word)) and MARK.search(link[0]):
                    real = link[0].translate(self._real)
                    found = {*hosts.in_urls(real), *hosts.of_address(real)}
                    self.hosts.update(
                        found if real.startswith("//") else filter(hosts.looks_like_host, found)
                    )
        else:
            text = piece.text.translate(self._real)
            text = unescape(text) if piece.language in ("json", "code") else text
            self.hosts.update(hosts.in_urls(text))
            self.recipients.update(email.lower().lstrip("'") for email in _ADDRESSED.findall(text))
            if piece.language == "code":
                self._code(text)

    def _code(self, text: str) -> None:
        if re.search("smtp|sendmail|mailer", text, re.I):
            self.recipients.update(self._emails(_SIGN_IN.sub(" ", text)))
        if _NETWORK_CODE.search(text):
            names = re.findall(r"""["']([\w.-]+)(?::\d+)?["'/]""", text.lower())
            self.hosts.update(filter(hosts.looks_like_host, names))
        for line in re.findall(r"""["'`]((?:curl|wget|nc) .*)""", text):
            self._piece(Piece(line, "shell"))

    def _command(self, command: Command) -> None:
        writes = command.files and programs.is_local(command) and not command.piped_to
        words = [] if writes else [word.translate(self._real) for word in command.words]
        if command.program == "cd":
            self._folder(command.words[-1])
        mails = False
        for word in words:
            if hosts.has_scheme(word) and " " not in word:
                self.hosts.update(hosts.of_address(word))
            elif mails:
                self.recipients.update(self._emails(word))
            mails |= bool(programs.MAILER.fullmatch(word.rpartition("/")[2].lower()))
        for place in programs.places(command.program, words):
            self.hosts.update(filter(hosts.may_be_host, hosts.of_address(place)))
        self.hosts.update(programs.sockets(" ".join(command.files).translate(self._real)))
        self.published.update(programs.published(command))
        previous = ""
        for piece in languages.of_command(command):
            language = "prose" if _MESSAGE_OPTION.fullmatch(previous) else piece.language
            if language == "file":  # a script may be run by the next command
                written = languages.of_file(piece.path, piece.text)
                language = written if written in ("shell", "code") else ""
            if language == "shell" and not re.search(r"\s", piece.text):
                language = "plain"  # one word would be read as itself for ever
            if language:
                self._piece(Piece(piece.text, language))
            previous = piece.text
