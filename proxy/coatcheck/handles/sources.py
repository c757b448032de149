"""Where a result came from, as its call tells. In doubt it is a file, which is never respelled."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from coatcheck.patterns import listed
from coatcheck.wire.call import Call
from coatcheck.wire.json import loads

Source = Literal["file", "command", "data"]

_COMMAND_KEYS = {"command", "commands", "cmd", "script", "code"}
_RUNS = re.compile(r"bash|shell|terminal|stdin|python|(?<![a-z])(?:run|exec)(?![a-z])")
_FILE_WORDS = re.compile(r"file|path|grep|blob|notebook|plik|(?<![a-z])uri")
_FILE_NAME = re.compile(r"(?i)\.(?:\w*json\w?|ipynb|lock|map|har|tfstate|txt|md|ya?ml|py|[jt]s)(?![\w./-])")
# After a pipe, these programs only filter what another has written.
_PRINTS_A_FILE = re.compile(
    r"(?<![\w./-])(?<!\|)(?<!\| )(?:/[\w/]{0,30}/)?(?:[bz]?cat|tac|head|tail|sed|awk|nl|less|more|type"
    r"|[ef]?grep|rg|jq|cut|diff|show|blame|Get-Content|open|read\w*)(?![\w.-])"
)
_FETCHES = re.compile(r"\b(?:curl|gh|aws|az|gcloud|kubectl) [^;\n]*")
_DOWNLOADS = re.compile(
    r"(?i)(?<![a-z])(?:cp|download|raw|contents?|blobs?|gists?|alt=media|base64)(?![a-z])"
)


def _arguments(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string, with the key that it stands under."""
    if type(value) is str:
        yield key, value
    elif type(value) is dict:
        for name, item in value.items():
            yield from _arguments(item, name.lower())
    elif type(value) is list:
        for item in value:
            yield from _arguments(item, key)


def source_of(call: Call, file_tools: tuple[str, ...]) -> Source:
    try:
        arguments = list(_arguments(loads(call.arguments or "{}")))
    except (ValueError, RecursionError):
        arguments = [("command", call.arguments)]
    keys = {key for key, _ in arguments}
    # A gateway's one tool names the real one in an argument.
    names = [name.lower() for name in (call.name, *(value for key, value in arguments if "tool" in key))]
    reads_files = any(listed(name[:200], file_tools) for name in names)
    if reads_files and "query" not in keys:  # with a query it discovers tools
        return "file"
    if _FILE_WORDS.search(" ".join([*names, *keys]).replace("profile", "")):
        return "file"
    if command := " ".join(value for key, value in arguments if key in _COMMAND_KEYS):
        if _PRINTS_A_FILE.search(command):
            return "file"
        fetches = _FETCHES.findall(command)
        if any(_FILE_NAME.search(each) or _DOWNLOADS.search(each) for each in fetches):
            return "file"
        return "data" if fetches == [command] else "command"
    if any(map(_RUNS.search, names)):
        return "file" if any(_PRINTS_A_FILE.search(value) for _, value in arguments) else "command"
    return "file" if any(_FILE_NAME.search(value[-20:]) for _, value in arguments) else "data"
