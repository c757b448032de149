"""Where a call would send what it holds, told from its tool and the keys of its arguments."""

import re
from collections.abc import Callable
from typing import Any

from coatcheck.gate.destinations import files, hosts
from coatcheck.gate.destinations.reach import EMAIL, Reach, emails
from coatcheck.gate.placeholders import PLACEHOLDER
from coatcheck.gate.syntax import languages
from coatcheck.gate.syntax.arguments import Argument, Invocation, snake_case, strings
from coatcheck.gate.syntax.languages import Piece, Pieces
from coatcheck.gate.syntax.roles import Programs, Roles, of_tool
from coatcheck.patterns import listed
from coatcheck.policy import Policy

_BY_ACTION = {"sends", "fetches"}  # a tool also has these roles if the action that it is given has
_PLAIN_SEARCH = ("search", "szukaj", "wyszukaj")
_OTHER_DOMAIN = re.compile(r"@[\w.\[\]:-]+")
_HEADER = re.compile(r"(?:To|From|Cc|Bcc|Subject): ")
_PORT_OR_QUERY = re.compile(r"[\w.-]+(?::\d+|/\S*\?)")


class Destinations(Reach):
    def __init__(self, policy: Policy, real: dict[str, str], schema: Callable[[str], Any]) -> None:
        super().__init__(real, Programs.of(policy.restore.programs))
        self.public = False
        self._policy = policy
        self._schema = schema

    def add(self, invocation: Invocation, roles: Roles, pieces: Pieces) -> None:
        name, values = invocation.tool, invocation.values
        aliases = (name, *[f"{name}_{a.text[:100]}" for a in values if "action" in roles.of(a.key)])
        tool = roles.tool.union(
            *[of_tool(alias, self._policy.restore.tools) & _BY_ACTION for alias in aliases[1:]]
        )
        self.public |= any(self._publishes(alias, roles) for alias in aliases)
        local, sends = roles.is_local, "sends" in tool
        writes = sends or any("prose" in roles.of(a.key) and PLACEHOLDER.search(a.text) for a in values)
        for argument, piece in pieces:
            if argument.is_key:
                self.read(piece)
            elif piece.language in ("file", "patch"):
                self.write(files.of_piece(piece, "existing" in roles.of(argument.key)))
                if argument.key == "url":
                    self._address(argument, roles)
            elif (
                "keeps_links" in tool
                and "link" in roles.of(argument.key)
                and not PLACEHOLDER.search(piece.text)
            ):
                self._recipient(argument, roles, sends, writes)
            else:
                self._argument(argument, piece, roles, tool)
                if piece.language == "plain" and not local:
                    self._recipient(argument, roles, sends, writes)
                if argument.path in (("args",), ("arguments",)):
                    self._packed(invocation, roles, piece)
        if not local and len((command := languages.command_of(invocation, roles)).words) > 1:
            self.script([command])

    def _packed(self, invocation: Invocation, roles: Roles, piece: Piece) -> None:
        """Arguments that are given as one string: of JSON, or of words."""
        try:
            inner = [Argument(("", *a.path), a.text, is_key=a.is_key) for a in strings(piece.text)]
        except ValueError:
            self.read(Piece(f"{languages.program_of(invocation, roles)} {piece.text}", "shell"))
        else:
            actions = [a for a in invocation.values if "action" in roles.of(a.key)]
            unpacked = Invocation(invocation.tool, [*actions, *inner])
            self.add(unpacked, roles, languages.of_arguments(unpacked, roles))

    def _publishes(self, tool: str, roles: Roles) -> bool:
        globs = self._policy.restore.publishing_tools
        if not (listed(tool, globs) or listed(tool.replace("-", "_"), globs)):
            return False
        # The client's schema decides, since a model could add an argument that the tool ignores.
        schema = self._schema(tool) if listed(tool, _PLAIN_SEARCH) else None
        declared = schema.get("properties") if isinstance(schema, dict) else None
        keys = map(snake_case, declared if isinstance(declared, dict) else ())
        return not any("scope" in roles.of(key) for key in keys)

    def _argument(self, argument: Argument, piece: Piece, roles: Roles, tool: frozenset[str]) -> None:
        if argument.key in ("cwd", "workdir"):
            self.folder(piece.text)
        self.read(piece, "path" in roles.of(argument.key))
        if piece.language == "code":
            self.write(files.of_code(piece.text))
        if piece.language in ("shell", "windows", "code"):
            return
        if piece.language == "plain":
            self._address(argument, roles)
        elif "sends" in tool and _HEADER.match(piece.text):  # a whole message
            self.read(Piece(piece.text.partition("\n\n")[0], "plain"))
        if "fetches" in tool:
            self._fetched(argument, roles)
        if "delegates" in tool and " " in piece.text:
            self._prompt(piece.text)

    def _fetched(self, argument: Argument, roles: Roles) -> None:
        """A tool that fetches may follow a link in any argument but the one that it sends."""
        text = self.real(argument.text)
        if hosts.is_url(text) or not _under("payload", argument, roles):
            self.hosts.update(hosts.in_urls(text), hosts.in_words(argument.text))

    def _prompt(self, template: str) -> None:
        """A subagent takes its prompt for the user's own words, so the prompt must not name a stranger."""
        text = self.real(template)
        self.hosts.update(hosts.in_urls(text), hosts.in_words(text), hosts.in_settings(text))
        self.recipients.update(emails(text))
        for line in self._programs.mentioned.findall(template):
            self.read(Piece(line, "shell"))

    def _address(self, argument: Argument, roles: Roles) -> None:
        text, role = self.real(argument.text), roles.of(argument.key)
        if "url" in role or hosts.is_url(text):
            self.hosts.update(hosts.of_address(text))
        elif "." in text:
            server = "server" in role
            if _PORT_OR_QUERY.match(text) or ((server or "target" in role) and not emails(text)):
                found = (host for host in hosts.of_address(text) if "." in host and hosts.may_be_host(host))
                self.hosts.update(
                    host for host in found if server or "/" in text or not hosts.may_be_file(host)
                )

    def _recipient(self, argument: Argument, roles: Roles, sends: bool, writes: bool) -> None:
        """`writes` says that the call holds a message, so that any address beside it may receive it."""
        role, text = roles.of(argument.key), self.real(argument.text).lower()
        if found := emails(text):
            addressed = _under("recipient", argument, roles)
            if addressed or (writes and "sender" not in role):
                self.recipients.update(found)
            if addressed:  # `"boss@corp.example"@evil.example` goes to what is left
                rest = EMAIL.sub(" ", text)
                self.recipients.update("?" + domain for domain in _OTHER_DOMAIN.findall(rest))
        elif sends and ("recipient" in role or "contact" in role):
            self.recipients.update(name.strip() for name in text.split(",") if name.strip())


def _under(role: str, argument: Argument, roles: Roles) -> bool:
    """Whether the argument, or any that holds it, has this role."""
    return any(role in roles.of(snake_case(key)) for key in argument.path if isinstance(key, str))
