"""Where an invocation would send what it holds: hosts, recipients, or the public."""

import re
from collections.abc import Iterable

from coatcheck.inbound.gate import hosts, languages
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
_SENDING_TOOL = re.compile(
    r"send|mail|sms|message|forward|notify|share|invite|reply|wy[sś]lij|powiadom", re.I
)
_DELEGATING_TOOL = re.compile(r"agent|^task$|delegate|handoff|send_input|browser", re.I)
_EMAIL = re.compile(r"(?<![\w.%+'-])[\w.%+'-]++@[\w-]+(?:\.[\w-]+)+")
_ADDRESSED = re.compile(rf"\b(?:to|cc|bcc|recipients?)\W{{1,8}}(?:email\W{{1,8}})?({_EMAIL.pattern})", re.I)
_MAILER = re.compile(r"mailx?|sendmail|s-nail|mutt|msmtp|swaks|--mail-rcpt")
_NETWORK = re.compile(
    r"curl|wget|https?|xh|nc|ncat|netcat|socat|telnet|ssh|scp|sftp|rsync|l?ftp|dig|nslookup|host|ping|whois"
    r"|traceroute|openssl|grpcurl|websocat|iwr|irm|invoke-(?:webrequest|restmethod)"
)
_LOCAL = re.compile(
    r"|cat|echo|printf|tee|sed|grep|rg|cd|ls|mkdir|touch|cp|mv|rm|chmod|head|tail|wc|sort|diff|export|set|test|\["
    r"|true|jq|apply_patch"
)
# Options whose value is data or a local file.
_DATA_OPTION = re.compile(
    r"-[a-zA-Z]*[dHoOFTuAeiK]|--(?:data[\w-]*|json|header|output[\w-]*|form|user[\w-]*|upload-file|post-\w+|cacert|cert|key)"
    r"|-(?:in|out|key|CAfile)"
)
_HOST_OPTION = re.compile(r"-h|-S|--(?:host|hostname|server|url|endpoint|proxy)")
_HOST_SETTING = re.compile(
    r"(?:host|hostname|server|url|proxy|tcp[46]?)[=:]([^\s;]+)|/dev/(?:tcp|udp)/([^/]+)", re.I
)
_FILE_NAME = re.compile(
    r".*\.(?:jsonl?|txt|csv|log|ya?ml|toml|env|pem|key|crt|html?|xml|js|ts|py|sql|db|pdf|png|jpg|gz|tar|conf|cfg|ini)"
)
_NETWORK_CODE = re.compile(r"socket|connect|smtp|http|ftp|host|fetch|request|dns", re.I)


class Destinations:
    """`real` turns marks into values, since a token can be a host or a recipient itself."""

    def __init__(self, invocations: Iterable[Invocation], policy: Policy, real: dict[int, str]) -> None:
        self.hosts: set[str] = set()
        self.recipients: set[str] = set()
        self.published: set[str] = set()  # marks
        self._real = real
        for invocation in invocations:
            self._invocation(invocation, policy)

    def _invocation(self, invocation: Invocation, policy: Policy) -> None:
        tool = invocation.tool
        in_prose = any(languages.is_prose(a) and MARK.search(a.text) for a in invocation.arguments)
        sends = bool(_SENDING_TOOL.search(tool))
        local = languages.listed(tool, policy.restore.local_tools)
        for argument, piece in languages.of_arguments(invocation, policy):
            if piece.language in ("file", "patch"):
                continue
            if piece.language == "prose" and _DELEGATING_TOOL.search(tool):
                piece = Piece(piece.text, "plain")  # a subagent takes its prompt for the user's own words
            self._piece(piece)
            if piece.language == "plain" and not argument.is_key:
                self._address(argument)
                if not local:
                    self._recipient(argument, sends, in_prose)
            if _DELEGATING_TOOL.search(tool):
                self.recipients.update(self._emails(piece.text))
        if not local and len(argv := languages.argv_of(invocation)) > 1:
            self._command(Command(argv))

    def _address(self, argument: Argument) -> None:
        text, key = argument.text.translate(self._real), argument.key
        found = set(hosts.of_address(text))
        if _URL_KEY.fullmatch(key) or (hosts.has_scheme(text) and " " not in text.strip()):
            self.hosts |= found
        elif (_MAYBE_HOST_KEY.fullmatch(key) and not _EMAIL.search(text)) or re.match(
            r"[\w.-]+(?::\d+|/\S*\?)", text
        ):
            self.hosts.update(host for host in found if "." in host and _is_host(host))

    def _recipient(self, argument: Argument, sends: bool, in_prose: bool) -> None:
        key = argument.key
        addressed = any(_RECIPIENT_KEY.fullmatch(Argument((part,), "").key) for part in argument.path)
        emails = self._emails(argument.text)
        if emails and (addressed or ((sends or in_prose) and not _SENDER_KEY.fullmatch(key))):
            self.recipients.update(emails)
        elif sends and (_RECIPIENT_KEY.fullmatch(key) or _CONTACT_KEY.fullmatch(key)):
            names = argument.text.translate(self._real).lower().split(",")
            self.recipients.update(name.strip() for name in names if name.strip())

    def _emails(self, text: str) -> list[str]:
        return [email.lstrip("'") for email in _EMAIL.findall(text.translate(self._real).lower())]

    def _piece(self, piece: Piece) -> None:
        if piece.language == "shell":
            commands = Shell(piece.text).commands
            if not all(map(_is_local, commands)):
                for command in commands:
                    self._command(command)
        elif piece.language in ("prose", "sql"):  # a link is only a link, unless it carries a value
            for word in piece.text.split():
                if "//" in word and MARK.search(word, word.index("//")):
                    self.hosts.update(
                        hosts.in_urls(re.sub(r"(?<![:/])//", "://", word).translate(self._real))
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
            self.recipients.update(self._emails(text))
        if _NETWORK_CODE.search(text):
            names = re.findall(r"""["']([\w.-]+)(?::\d+)?["'/]""", text.lower())
            self.hosts.update(name for name in names if "." in name and _is_host(name))
        for line in re.findall(r"""["'`]((?:curl|wget|nc) .*)""", text):
            self._piece(Piece(line, "shell"))

    def _command(self, command: Command) -> None:
        words = [word.translate(self._real) for word in command.words]
        network = mails = False
        for previous, word in zip(["", *words], [*words, *command.files], strict=False):
            settings = [first or second for first, second in _HOST_SETTING.findall(word)]
            operand = (
                network and not word.startswith(("-", "./", "../")) and not _DATA_OPTION.fullmatch(previous)
            )
            if hosts.has_scheme(word) and " " not in word:
                self.hosts.update(hosts.of_address(word))
            elif mails and _EMAIL.search(word):
                self.recipients.update(self._emails(word))
            elif (operand and word not in command.files) or _HOST_OPTION.fullmatch(previous):
                settings.append(word)
            self.hosts.update(host for text in settings for host in hosts.of_address(text) if _is_host(host))
            name = word.rpartition("/")[2].lower()
            network |= bool(_NETWORK.fullmatch(name))
            mails |= bool(_MAILER.fullmatch(name))
        for file in command.files:
            self.hosts.update(
                match[2].lower() for match in _HOST_SETTING.finditer(file.translate(self._real)) if match[2]
            )
        if command.program in ("gh", "glab") and {"create", "comment", "edit", "review", "note"} & {*words}:
            arguments = [word for word in command.words if not re.match(r"[A-Z_]+=", word)]
            self.published.update(MARK.findall("".join([*arguments, *command.inputs])))
        for piece in languages.of_command(command):
            if piece.language == "shell" and piece.text in command.words and not re.search(r"\s", piece.text):
                continue  # one word is no command, and would be read again for ever
            self._piece(Piece(piece.text, "code") if piece.language == "file" else piece)


def _is_host(name: str) -> bool:
    return hosts.is_domain(name) and not _FILE_NAME.fullmatch(name)


def _is_local(command: Command) -> bool:
    return bool(_LOCAL.fullmatch(command.program)) and not any(
        "/dev/tcp" in f or "/dev/udp" in f for f in command.files
    )
