"""Any text as a call with tokens in it, and as a reply that may hold calls. Nothing is run.

An input is a byte that chooses the tool, and the text. A control character stands for a token.
"""

import ast
import json
import warnings
from contextlib import suppress

from coatcheck import tokens
from coatcheck.gate import Release, calls_within
from coatcheck.gate.prose import Prose
from coatcheck.gate.syntax import heredocs, trees
from coatcheck.gate.text import calls
from coatcheck.gate.text.blocks import Block, Splitter
from coatcheck.gate.text.forms import Forms, asked_for, split_relayed
from coatcheck.wire.call import Call
from tests.gate.helpers import ADDRESS, CARD, EMAIL, PASSWORD, ask, value

AWKWARD = value("address", "z'q\"; k $(x) `y` \\")
VALUES = AWKWARD, EMAIL, CARD, ADDRESS, PASSWORD
TOKENS = {number: each.token for number, each in enumerate(VALUES, 1)}
USER = f"Use api.github.com, h, [::1] and {EMAIL.text}."
FORMS = Forms(
    edits=True,
    patches=True,
    listings=True,
    actions=True,
    fences={"bash": "command", "python": "code", "json": "json", "diff": "diff"},
    tools=frozenset({"write_to_file", "tool_call"}),
    tags=frozenset({"write_to_file", "tool_call", "path", "content"}),
    json=True,
)
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@ def f\n-k = '\4'\n+k = '\1'\n*** End Patch\n"
# A tool, the argument that takes the text, and what to start from. With no tool, it is a reply.
TOOLS = [
    ("bash", "command", "printf '%s' \"\1\" $'\1' a\1 | grep -F \2 > .env; (cd x && K=\5 make) # \1"),
    ("bash", "command", "cat > a.json <<'E'\n{\"k\": \"\1\"}\nE\ncat <<-E | psql\n\tSELECT '\1';\n\tE\n"),
    ("bash", "command", "curl -d '{\"a\":\"\2\"}' api.github.com/?q=\2 && ssh h 'ls \2'"),
    ("bash", "command", "sed -i 's/\2/\1/g' a.yaml; python -c 'print(\"\1\")'; sh -c \"echo `echo \1`\""),
    ("python", "code", "import os\nk = '\1' + r\"\4\" + f'{k}\1'  # \1\nos.system(\"echo '\1'\")\nn = \3\n"),
    ("run_sql", "query", "UPDATE t SET a = '\1', b = E'\2', \"c\" = $$\4$$ WHERE n = \3 -- \1\n/* \2 */"),
    ("exec", "", "const r = await tools.exec_command({cmd: 'echo \1'}); text(`${r} \2`); tools.a({b: [\3]})"),
    ("apply_patch", "", PATCH),
    ("apply_patch", "patch", "--- a/a.yaml\n+++ b/a.yaml\n@@ -1 +1 @@\n-k: \4\n+k: \"\1\"\n"),
    ("send", None, '{"to": ["\2"], "url": "http://[::1]:80/\2", "n": "{\\"a\\": \\"\1\\"}"}'),
    ("write_file", None, '{"path": "a.xml", "content": "<a b=\'\1\'>\1</a>\\nk: \1\\na,\\"\4\\""}'),
    ("", "", "[\2](//a/\3)\na.py\n```\n<<<<<<< SEARCH\n\4\n=======\n'\1'\n>>>>>>> REPLACE\n```\n"),
    ("", "", PATCH),
    ("", "", 'Action: send\nAction Input: {"to": "\2"}\nObservation: a\n```bash\necho \1\n```\n'),
    ("", "", '<write_to_file><path>a</path><content>\1</content></write_to_file>'),
    ("", "", '<tool_call>{"a":"\2"}</tool_call>'),
]  # fmt: skip
warnings.simplefilter("ignore")  # Python's, about the code that it parses


def seeds() -> list[bytes]:
    found = [bytes([number]) + text.encode() for number, (*_, text) in enumerate(TOOLS)]
    return found + [seed[:1] + seed[1:].replace(b"\1", b"\2") for seed in found]  # fewer are refused


def _shape(tool: str, text: str) -> object:
    """What a value must not change. None, if the text does not parse."""
    with suppress(SyntaxError, ValueError, RecursionError):
        if tool == "python":
            return [type(node) for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt | ast.Call)]
        if tool == "bash" and "\0" not in text:  # no shell can be given one
            root = trees.parse("bash", heredocs.lift(text)[0])
            return root and str(root).count("(command ")
        if tool in ("send", "write_file"):
            return json.loads(text, object_pairs_hook=len)
    return None


def _call(tool: str, argument: str | None, text: str) -> None:
    calls_within(Call("", tool, text, free_text=argument == ""))
    verdict = ask(tool, {argument: text} if argument else text, AWKWARD, raw=argument is None, user=USER)
    if isinstance(verdict, Release):
        written = json.loads(verdict.arguments)[argument] if argument else verdict.arguments
        assert verdict.restored or written == text, "changed"
        assert _shape(tool, text) in (None, _shape(tool, written)), f"a value became syntax for {tool}"


def _reply(text: str, piece: int) -> None:
    asked_for(text, has_tools=False)
    assert "".join(split_relayed(text)) == text, "lost text"
    splits, shown = [], set()
    for pieces in ([text], [text[at : at + piece] for at in range(0, len(text), piece)]):
        splitter = Splitter(FORMS)
        parts = [part for each in pieces for part in splitter.feed(each)] + splitter.feed("", final=True)
        assert "".join(getattr(part, "text", part) for part in parts) == text, "lost text"
        splits.append([part for part in parts if isinstance(part, Block)])
        prose = Prose({tokens.ticket(each.token): each for each in VALUES}, hints=False)
        shown.add("".join(prose.feed(0, each) for each in pieces) + prose.flush(0))
    assert splits[0] == splits[1], "blocks depend on the chunks"
    assert len(shown) == 1, "prose depends on the chunks"
    for call in filter(None, (calls.call_of(block, FORMS) for block in splits[0])):
        assert all(0 <= start <= end <= len(call.block.text) for _, start, end in call.spans), "span outside"
        if isinstance(verdict := ask(call.name, call.arguments, AWKWARD, raw=True), Release):
            calls.restore(call, verdict)


def run(data: bytes) -> None:
    choice, text = sum(data[:1]), data[1:].decode(errors="ignore").translate(TOKENS)
    tool, argument, _ = TOOLS[choice % len(TOOLS)]
    if tool:
        _call(tool, argument, text)
    else:
        _reply(text, choice // len(TOOLS) + 1)
