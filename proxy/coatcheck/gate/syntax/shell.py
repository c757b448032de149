"""A shell script as its commands' words, and how each placeholder in it is quoted.

The grammar is not bash's own. Wherever the two are known to read a text differently, the script
counts as not `readable`, as it does when the grammar finds an error.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from coatcheck.gate.placeholders import PLACEHOLDER, unescape
from coatcheck.gate.syntax import heredocs, trees
from coatcheck.meter import tick

if TYPE_CHECKING:
    from tree_sitter import Node

_SIMPLE = {"command", "declaration_command", "unset_command", "test_command", "for_statement", "ERROR"}
_ASSIGNMENTS = {"variable_assignment", "variable_assignments"}
_GROUPS = {"subshell", "compound_statement", "do_group"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_JOINED = {
    "concatenation",
    "command_name",
    "variable_assignment",
    "array",
    "binary_expression",
    "unary_expression",
}
_WORDS = {
    "word",
    "string",
    "raw_string",
    "ansi_c_string",
    "concatenation",
    "extglob_pattern",
    *_SUBSTITUTIONS,
}
_QUOTED_TEXT = ("string", "raw_string", "ansi_c_string", "comment", "heredoc")  # how their types start

_ASSIGNMENT = re.compile(r"\w+=")
_WRAPPERS = frozenset({"sudo", "time"})
_ONE_WORD = re.compile(r"""(?:[^ \t\n;&|<>()'"`\\]|\\[^\n])*""")
_ANSI_STRING = re.compile(r"\$'(?:[^'\\]|\\.)*'", re.S)
_JOINS_WORDS = re.compile(r"(?<=[^ \t\n])\\\n(?=[^ \t\n])")
_DELIMITER = re.compile(r"""'([^'\n]+)'|"([^"\\\n]+)"|\\([\w.-]+)|([\w.-]+)""")
_HEREDOC = re.compile(r"""<<(-?)[ \t]*['"\\]?(\w[\w.-]{0,99})""")
_MOST_DELIMITERS = 16
_MOST_PIPES = 3000  # the grammar's time for a broken pipeline is quadratic, and cannot be cut short
_ESCAPES = {"bare": re.compile(r"\\(.)", re.S), "double": re.compile(r'\\(["$`\\])')}
_RUNS = re.compile(r"\$[({\[]|`")


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)  # here-documents and here-strings
    files: list[str] = field(default_factory=list)  # the targets of redirections
    outputs: list[str] = field(default_factory=list)  # those of them that it writes
    piped_to: "Command | None" = None
    part_of: "Command | None" = None  # the command among whose words its output stands

    @cached_property
    def program(self) -> str:
        words = (word for word in self.words if word not in _WRAPPERS and not _ASSIGNMENT.match(word))
        return next(words, "").rpartition("/")[2]


class Shell:
    def __init__(self, text: str) -> None:
        self._text = text
        self._substitutions: dict[str, list[Command]] = {}  # or nested documents would double the readings
        self._read(text, {})
        if not self.readable and "<<" in text and (lifted := heredocs.lift(text))[1]:
            self._read(*lifted)

    def _read(self, text: str, lifted: dict[int, heredocs.Heredoc]) -> None:
        self.commands: list[Command] = []
        self.quoting: dict[str, str] = {}  # by placeholder, where that is certain
        self.delimiters: dict[str, str] = {}  # by placeholder, inside here-documents
        self._lifted = lifted
        self._certain = True  # false where the shell reads a text twice, as in backticks or an unquoted $(…)
        root = trees.parse("bash", _without_false_ends(text)) if text.count("|") <= _MOST_PIPES else None
        self.readable = root is not None and not root.has_error and not _joins_words(root, text)
        if root is not None:
            self._statement(root)
        self.readable &= not self._lifted  # what looked like an operator was none

    def _statement(self, node: "Node") -> list[Command]:
        """The commands of `node` whose output is its own."""
        if node.type in _SIMPLE or node.type in _ASSIGNMENTS or node.type in _WORDS:
            return self._simple(node)
        if node.type == "comment":
            self._comment(node)
            return []
        if node.type == "redirected_statement":
            body = node.child_by_field_name("body")
            commands = (self._statement(body) if body else []) or [self._new()]
            for child in node.named_children[bool(body) :]:
                self._redirect(child, commands if body and body.type in _GROUPS else commands[-1:])
            return commands
        parts = [commands for child in node.named_children if (commands := self._statement(child))]
        if node.type == "pipeline":
            for earlier, later in pairwise(parts):
                _pipe(earlier, later)
            parts = parts[-1:]
        return [command for commands in parts for command in commands]

    def _new(self) -> Command:
        tick()
        self.commands.append(Command())
        return self.commands[-1]

    def _simple(self, node: "Node") -> list[Command]:
        commands = [command := self._new()]
        for child in node.children if node.type in _SIMPLE or node.type == "variable_assignments" else [node]:
            if child.type.endswith("_redirect"):
                self._redirect(child, [command])
            elif child.type in _GROUPS or child.type in _SIMPLE or child.type == "comment":
                commands += self._statement(child)
            else:
                command.words.append(self._word(child, command))
        return commands

    def _redirect(self, node: "Node", commands: list[Command]) -> None:
        last, named = (
            commands[-1],
            [child for child in node.named_children if child.type != "file_descriptor"],
        )
        if node.type == "heredoc_redirect":
            self._heredoc(node, commands)
        elif node.type == "file_redirect" and (lifted := self._lifted.pop(node.start_byte, None)):
            self.readable &= lifted.follows(node)
            last.words += [self._word(child, last) for child in named[1:]]
            self._input(lifted.text, lifted.delimiter, lifted.expands, commands)
        elif node.type == "comment":
            self._comment(node)
        elif words := [self._word(child, last) for child in named]:
            last.words += words[1:]  # the grammar takes the words after a redirection for more targets
            writes = any(">" in child.type for child in node.children) and not words[0].isdigit()
            for command in commands:
                (command.inputs if node.type == "herestring_redirect" else command.files).append(words[0])
                command.outputs += words[:writes]

    def _heredoc(self, node: "Node", commands: list[Command]) -> None:
        """The grammar keeps the rest of the line inside this node, between the delimiter and the body."""
        word, line_end, body = "", node.start_byte, None
        for child in node.children:
            if child.type in ("heredoc_body", "heredoc_end"):
                body = body or child
                continue
            line_end = child.end_byte
            if child.type == "heredoc_start":
                word = self._of(child)
            elif child.type.endswith("_redirect"):
                self._redirect(child, commands)
            elif child.type in _WORDS:
                commands[-1].words.append(self._word(child, commands[-1]))
            elif child.is_named and (later := self._statement(child)) and self._of(child).startswith("|"):
                _pipe(commands, later)

        given = _DELIMITER.fullmatch(word)
        delimiter, expands = (given[given.lastindex or 0], bool(given[4])) if given else (word, True)
        start = self._text.find("\n", line_end) + 1
        tabs = "\t*" if any(child.type == "<<-" for child in node.children) else ""
        end = re.compile(f"^{tabs}{re.escape(delimiter)}$", re.M).search(self._text, start)
        text = self._text[start : end.start() if end else node.end_byte]
        line = self._text[node.start_byte : line_end].replace("\\\n", "")
        starts_alike = start and "\n" not in line and not self._text[line_end:start].strip()
        ends_alike = end and end.end() == node.end_byte and not (expands and text.endswith("\\\n"))
        self.readable &= bool(given and starts_alike and ends_alike)
        self._input(text, delimiter, expands, commands)

    def _input(self, text: str, delimiter: str, expands: bool, commands: list[Command]) -> None:
        # A substitution can span lines, so only the text before it is plain.
        if expands and _RUNS.search(text):
            plain, *_ = _RUNS.split(text, 1)
            self._note(plain, "heredoc")
            if (rest := text[len(plain) :].replace('"', " ")) not in self._substitutions:
                self._substitutions[rest] = Shell(f'"{rest}"').commands[1:]
            self.commands += self._substitutions[rest]
        else:
            self._note(text, "heredoc" if expands else "literal")
        self.delimiters |= dict.fromkeys(PLACEHOLDER.findall(text), delimiter)
        for command in commands:
            command.inputs.append(text.removesuffix("\n"))

    def _word(self, node: "Node", command: Command, around: str = "bare") -> str:
        """The text that a program gets for a word, or for a part of one."""
        kind, text = node.type, self._of(node)
        if kind == "raw_string":
            return self._note(text[1:-1], "single")
        if kind == "ansi_c_string":
            self.readable &= bool(_ANSI_STRING.fullmatch(text))
            return unescape(self._note(text[2:-1], "ansi"))
        if kind in _SUBSTITUTIONS:
            return self._substitution(node, command, around)
        if kind == "string" or kind in _JOINED:
            around, edge = ("double", 1) if kind == "string" else (around, 0)
            parts, at = list[str](), node.start_byte + edge
            for child in node.named_children:
                if child.type != "string_content":
                    parts += (
                        self._plain(self._text[at : child.start_byte], around),
                        self._word(child, command, around),
                    )
                    at = child.end_byte
            return "".join([*parts, self._plain(self._text[at : node.end_byte - edge], around)])
        if kind == "word":
            self.readable &= not self._certain or bool(_ONE_WORD.fullmatch(text))
            return self._plain(text, "bare")
        certain, self._certain = self._certain, False
        for child in node.named_children:  # an expansion stays as it is written, but may run commands
            self._word(child, command)
        self._certain = certain
        return text

    def _substitution(self, node: "Node", outer: Command, around: str) -> str:
        holder = node.parent.parent if node.parent and node.parent.type == "concatenation" else node.parent
        splits = around != "double" and not (holder and holder.type == "variable_assignment")
        certain, first = self._certain, len(self.commands)
        self._certain &= node.children[0].type in ("<(", ">(") or (
            "`" not in node.children[0].type and not splits
        )
        commands = [command for child in node.named_children for command in self._statement(child)]
        self._certain = certain
        only = self.commands[-1] if len(self.commands) == first + 1 else None
        if only and only.words == ["cat"] and only.inputs and not only.files:  # the usual long argument
            return self.commands.pop().inputs[-1]
        for command in commands:
            command.part_of = outer
        return "$_"

    def _comment(self, node: "Node") -> None:
        self.readable &= self._text[node.start_byte - 1 : node.start_byte] in " \t\n;&|("
        self._note(self._of(node), "comment")

    def _plain(self, text: str, around: str) -> str:
        self._note(text, around)
        return _ESCAPES[around].sub(r"\1", text) if "\\" in text else text

    def _of(self, node: "Node") -> str:
        return self._text[node.start_byte : node.end_byte]

    def _note(self, text: str, quoting: str) -> str:
        if self._certain and not text.isascii():
            for found in PLACEHOLDER.finditer(text):
                if text[found.start() - 1 : found.start()] != "$" or quoting in ("single", "literal"):
                    self.quoting[found[0]] = quoting
        return text


def _pipe(earlier: list[Command], later: list[Command]) -> None:
    for command in earlier:
        command.piped_to = later[0]


def _without_false_ends(text: str) -> str:
    """The grammar ends a here-document at any line that starts with the delimiter, as `ENDPOINT=…` may."""
    for dash, word in list(dict.fromkeys(_HEREDOC.findall(text)))[:_MOST_DELIMITERS] if "<<" in text else ():
        true_end = ("\t*" if dash else "") + re.escape(word)
        other = "y" if word[0] == "x" else "x"
        text = re.sub(rf"(?m)^(?!{true_end}$)([ \t]*+)(?={re.escape(word)}).", rf"\1{other}", text)
    return text


def _joins_words(root: "Node", text: str) -> bool:
    """To the grammar, a backslash at the end of a line is a blank. To bash it is nothing."""
    nodes = (root.descendant_for_byte_range(*each.span()) for each in _JOINS_WORDS.finditer(text))
    return any(node is None or not node.type.startswith(_QUOTED_TEXT) for node in nodes)
