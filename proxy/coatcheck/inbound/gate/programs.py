"""What the words of a shell command say about where it sends things."""

import re
from collections.abc import Iterator
from itertools import pairwise

from coatcheck.inbound.gate.marks import MARK
from coatcheck.inbound.gate.shell import Command

MAILER = re.compile(r"mailx?|sendmail|s-nail|mutt|msmtp|swaks|--mail-rcpt")
NETWORK = re.compile(
    r"curl|wget|https?|xh|nc|ncat|netcat|socat|telnet|ssh|scp|sftp|rsync|l?ftp|dig|nslookup|host|ping|whois"
    r"|traceroute|openssl|grpcurl|websocat|iwr|irm|invoke-(?:webrequest|restmethod)"
)
_LOCAL = re.compile(
    r"|cat|echo|printf|tee|sed|grep|rg|cd|ls|mkdir|touch|cp|mv|rm|chmod|head|tail|wc|sort|diff|export|set|test|\["
    r"|true|jq|apply_patch|du|df"
)
# Options whose value is data or a local file. A letter that takes one in one program is a switch in another.
_DATA_OPTIONS = {
    "curl": re.compile(
        r"-[sSLkfvigGO]*[dHoFTuAeKbcwDE]|--(?:data[\w-]*|json|header|output[\w-]*|form|user[\w-]*|upload-file"
        r"|cacert|cert|key|cookie(?:-jar)?|write-out|dump-header)"
    ),
    "wget": re.compile(r"-[qcv]*[oOPiU]|--(?:header|output[\w-]*|user[\w-]*|post-\w+|directory-prefix)"),
    "openssl": re.compile(r"-(?:in|out|key|CAfile)"),
}
_HOST_OPTION = re.compile(r"-[hSJ]|--(?:host|hostname|server|url|endpoint|proxy)")
_HOST_SETTING = re.compile(r"(?:(?:host|hostname|server|url|proxy(?:jump)?|tcp[46]?)[=:]|^-h)([^\s;]+)", re.I)
_SOCKET_FILE = re.compile(r"/dev/(?:tcp|udp)/([^/]+)")


def places(program: str, words: list[str]) -> Iterator[str]:
    """The words, or parts of them, that stand where a host is expected."""
    network, takes_hosts = "", program != "git" and not _LOCAL.fullmatch(program)
    for previous, word in pairwise(["", *words]):
        yield from _HOST_SETTING.findall(word)
        if previous in ("--resolve", "--connect-to"):
            yield from word.split(":")
        elif (takes_hosts and _HOST_OPTION.fullmatch(previous)) or _is_operand(network, previous, word):
            yield word
            if network == "ssh" and not previous.startswith("-"):
                network = ""  # the rest is a command for that host
        elif program == "git" and {"clone", "push", "fetch", "pull", "remote", "ls-remote"} & {*words[:4]}:
            yield from re.findall(r"^[\w.@-]+:", word)
        elif program in ("docker", "podman") and "login" in words[:3] and not previous.startswith("-"):
            yield word
        name = word.rpartition("/")[2].lower()
        network = network or (name if NETWORK.fullmatch(name) else "")


def _is_operand(program: str, previous: str, word: str) -> bool:
    if not program or word.startswith(("-", "./", "../")):
        return False
    if program in ("scp", "rsync"):
        return ":" in word
    return program not in _DATA_OPTIONS or not _DATA_OPTIONS[program].fullmatch(previous)


def sockets(files: str) -> list[str]:
    return _SOCKET_FILE.findall(files.lower())


def is_local(command: Command) -> bool:
    return bool(_LOCAL.fullmatch(command.program)) and not sockets(" ".join(command.files))


def published(command: Command) -> list[str]:
    """The marks that a command posts to a code host, itself or through a pipe."""
    arguments = (word for word in command.words if not re.match(r"[A-Z_]+=", word))
    marks, last = MARK.findall("".join([*arguments, *command.inputs])), command
    while marks and last.piped_to and not _posts(last):
        last = last.piped_to
    return marks if _posts(last) else []


def _posts(command: Command) -> bool:
    words = set(command.words)
    writes = {"create", "comment", "edit", "review", "note"} & words or (
        "api" in words and {"-f", "-F"} & words
    )
    return command.program in ("gh", "glab") and bool(writes)
