"""Which forms of call a prompt asks for. Without the asking, the same text in a reply is prose."""

import re

import msgspec

_CUES = (b"SEARCH", b"Action Input", b"Begin Patch", b"```", b"</", b"JSON", b"json", b"listing")
_MOST_CHARACTERS = 200_000
# The next three read lower case, and start at the sign before a word: `(?i)\b` is several times slower.
_ONE_COMMAND = re.compile(
    r"\W(?:(?:one|single)\W{1,4}(?:\w+ ){0,2}(?:command|code block)\b(?=(?s:.{0,2000}?)\b(?:execut|run\b))"
    r"|(?:execut\w+|run)\b[^.\n]{0,80}\b(?:one|single) (?:\w+ )?command|suggest (?:\w+ )?shell commands"
    r"|(?:exactly|only) \W*one\W* (?:bash |shell )(?:command|code block))"
)
_ASKS_FOR_JSON = re.compile(
    r"\W(?:(?:repl[iy]|respon[ds]|answer|output|return|format|emit|produce|odpowie|zwróć)[^.\n]{0,80}\bjson\b"
    r"|json\b[^.\n]{0,20}\b(?:only|format|output|response))"
)
_SPEAKS_OF_TOOLS = re.compile(
    r"\W(?:(?:tool|function)s?\b[^.\n]{0,120}\b(?:xml|tags?|format)|(?<=<)(?:tool_|function|execute_))"
)
_SHELL_FENCE = re.compile(r"```(\w*(?:bash|shell)\w*|z?sh)\b")
_CODE = re.compile(r"(?s)```(?:py|python|tool_code)\b.{0,2000}?\bObservation\b")
_PARSES_JSON = re.compile(r"json(?<!\wjson) (?:instance|blob)\b")
_IN_A_SCHEMA = "code snippet formatted in the following schema"
_TAG = re.compile(r"</([\w:.-]{1,64})>")
_WITH_ARGUMENTS = re.compile(r"<([\w:.-]{1,64})(?:[ =][^<>\n]{0,100})?>\s*<[\w:.-]{1,64}[ =>]")
_CALL_TAG = re.compile(r"(?:tool|function)_(?:call|use|code)|execute_\w+|bash")


class Forms(msgspec.Struct, frozen=True):
    edits: bool = False  # search-and-replace blocks
    patches: bool = False
    listings: bool = False  # a file's name, then all of it in a fence
    actions: bool = False  # `Action:` and `Action Input:`
    fences: dict[str, str] = {}  # by a fence's language: the argument that its text is
    tools: frozenset[str] = frozenset()  # tags that are calls
    tags: frozenset[str] = frozenset()  # and all that the prompt shows, which may be their arguments
    json: bool = False  # a reply that is only JSON

    @property
    def runs_tools(self) -> bool:
        """Whether the client acts on replies, and so relays files and output as user text."""
        fenced = set(self.fences.values()) - {"json"}
        return bool(self.edits or self.patches or self.listings or self.actions or fenced or self.tools)


def may_ask(body: bytes) -> bool:
    """A quick look at a prompt that is still encoded."""
    return any(cue in body for cue in _CUES)


def asked_for(prompt: str, has_tools: bool) -> Forms | None:
    """A client that has tools makes its calls with those, and may only want its last reply as JSON."""
    prompt = prompt[:_MOST_CHARACTERS]
    lower = f" {prompt.lower()}"
    named_json = "JSON" in prompt or "json" in prompt
    parses_json = named_json and bool(_IN_A_SCHEMA in lower or _PARSES_JSON.search(lower))
    fences = {"json": "json", "": "json"} if parses_json else {}
    forms = Forms(
        fences=fences,
        json=parses_json or (named_json and bool(_ASKS_FOR_JSON.search(_around("json", lower)))),
    )
    if not has_tools:
        tags = (
            frozenset(_TAG.findall(prompt))
            if "</" in prompt and _SPEAKS_OF_TOOLS.search(lower)
            else frozenset[str]()
        )
        forms = Forms(
            edits="<<<<<<< SEARCH" in prompt or "SEARCH/REPLACE" in prompt,
            patches="*** Begin Patch" in prompt,
            listings="*file listing*" in prompt,
            actions="Action Input:" in prompt,
            fences=fences | _fences(prompt, lower),
            tools=tags & {*_WITH_ARGUMENTS.findall(prompt), *filter(_CALL_TAG.fullmatch, tags)}
            if tags
            else tags,
            tags=tags,
            json=forms.json,
        )
    return forms if forms.json or forms.runs_tools else None


def _fences(prompt: str, lower: str) -> dict[str, str]:
    fences = {"diff": "diff"} if "```diff" in prompt and "unified diff" in prompt else {}
    if _CODE.search(prompt):
        fences |= dict.fromkeys(("py", "python", "tool_code"), "code")
    near = (_around(word, lower, after=2020) for word in ("command", "code block"))
    if ("```" in prompt or "code block" in prompt) and any(map(_ONE_COMMAND.search, near)):
        fences |= dict.fromkeys(("bash", "sh", "shell", *(_SHELL_FENCE.findall(prompt) or [""])), "command")
    return fences


def _around(word: str, text: str, after: int = 200, before: int = 200) -> str:
    """`text` without what lies far from `word`. A pattern reads a long paste far more slowly than this."""
    gaps = text.split(word)
    return word.join(gap if len(gap) < after + before else f"{gap[:after]}\n{gap[-before:]}" for gap in gaps)


_FENCE = re.compile(r"^(?:`{3,}|<(?:file_content|source|output|returncode)\b)", re.M)
_STEP = re.compile(r"^(?:Action:|Observation:|<environment_details>)", re.M)


def split_relayed(text: str) -> tuple[str, str]:
    """A user's message, as what a person may have typed and what the client has added: files, the state
    of an editor, and the steps so far of an agent that keeps them in its one message."""
    step = _STEP.search(text, text.find("Final Answer:") + 1 if "Action Input:" in text else 0)
    fence = _FENCE.search(text)
    at = min(step.start() if step else len(text), fence.start() if fence else len(text))
    at = (
        text.rfind("\n", 0, max(at - 1, 0)) + 1 if fence and at == fence.start() else at
    )  # with the file's name
    return text[:at], text[at:]
