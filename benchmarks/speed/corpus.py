"""Real text for requests: recorded conversations, and files for an agent to read."""

import itertools
import json
import random
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics

from benchmarks.speed.bodies import SYSTEM, Json, Step, tool

_READ = tool("read_file", "Read a part of a file.", "path", "offset")
_PART = 3000, 9000  # characters that one call reads
_RUN = 4  # steps in a row from one source


@dataclass(frozen=True)
class Corpus:
    systems: list[str]
    tools: list[Json]
    questions: list[str]  # what users typed
    answers: list[str]  # what models wrote
    recorded: list[list[Step]]  # for each kind of agent, in the order of its recordings
    files: dict[str, str]

    def steps(self) -> Iterator[Step]:
        """Without end. Each kind of agent gives as many steps as the files do."""
        sources = [self._reads()]
        for steps in self.recorded:
            sources.append(itertools.islice(itertools.cycle(steps), random.randrange(len(steps)), None))
        while True:
            for source in random.sample(sources, len(sources)):
                yield from itertools.islice(source, _RUN)

    def _reads(self) -> Iterator[Step]:
        for name, text in itertools.cycle(random.sample(list(self.files.items()), len(self.files))):
            size = random.randint(*_PART)
            start = random.randrange(max(1, len(text) - size))
            part = text[start : start + size]
            if part.count("\n") > 2:
                part = part[part.index("\n") + 1 : part.rindex("\n")]
            header = text[: text.index("\n") + 1] if name.endswith(".csv") else ""
            yield Step("", "", "read_file", json.dumps({"path": name, "offset": str(start)}), header + part)


def joined(texts: list[str], size: int) -> str:
    """`size` characters of texts that follow one another."""
    start, parts, length = random.randrange(len(texts)), [], 0
    for text in itertools.islice(itertools.cycle(texts), start, None):
        parts.append(text[: size - length])
        if (length := length + len(text) + 1) > size:
            break
    return "\n".join(parts)


def _text(message: Json) -> str:
    content = message["content"] or ""
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _steps(messages: list[Json]) -> Iterator[Step]:
    for reply, answer in itertools.pairwise(messages):
        if reply["role"] == "assistant" and answer["role"] != "assistant":
            call = reply["tool_calls"][0]["function"] if answer["role"] == "tool" else {}
            yield Step(_text(reply), "", call.get("name", ""), call.get("arguments", ""), _text(answer))


def _half(folder: Path, held_out: bool) -> Corpus:
    """Every second task and every second file, by name. All attempts at a task are in one half."""
    tasks: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for file in sorted(folder.glob("transcripts/*.jsonl")):
        for recording in map(json.loads, file.read_bytes().splitlines()):
            agent, task = (name.partition("-")[0] for name in recording["id"].split("/", 1))
            tasks[agent][task].append(recording)
    agents = [[one for task in sorted(of)[held_out::2] for one in of[task]] for of in tasks.values()]
    recordings = list(itertools.chain(*agents))
    messages = [message for recording in recordings for message in recording["messages"]]
    tools = {each["function"]["name"]: each["function"] for one in recordings for each in one["tools"]}

    def said(role: str) -> list[str]:
        return list(dict.fromkeys(filter(None, (_text(one) for one in messages if one["role"] == role))))

    recorded = [{step.result: step for one in agent for step in _steps(one["messages"])} for agent in agents]
    return Corpus(
        said("system"),
        list((tools | {_READ["name"]: _READ}).values()),
        said("user"),
        said("assistant"),
        [list(steps.values()) for steps in recorded if steps],
        {file.name: file.read_text("utf-8") for file in sorted(folder.glob("outputs/*"))[held_out::2]},
    )


def _library() -> Corpus:
    paragraphs = [each for topic in topics.values() for each in topic.split("\n\n")]
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    sources = {file.name: file.read_text("utf-8") for file in files if file.stat().st_size > 50_000}
    return Corpus([SYSTEM], [_READ], paragraphs, paragraphs, [], sources)


def load(folder: Path | None, held_out: bool = False) -> Corpus:
    """One half of `folder`/data, or else the manual and the code in Python's own library."""
    return _half(folder / "data", held_out) if folder else _library()
