"""Open attachments, for the masker to read. The parsers run in processes of their own."""

import asyncio
import os
import threading
from base64 import urlsafe_b64decode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from hashlib import sha256
from typing import ParamSpec, TypeVar

from coatcheck.documents.jobs import Failure, Opened, Paint
from coatcheck.masking.files import Answer, Upload, Want
from coatcheck.masking.findings import Findings
from coatcheck.meter import on_loop
from coatcheck.pipeline.session import Session
from coatcheck.store.database import Write
from coatcheck.store.turn import Mentions, StoredTurn, new_id
from coatcheck.wire.walk import File

P = ParamSpec("P")
T = TypeVar("T")
_PROCESSES = min(4, max(2, os.cpu_count() or 1))


async def with_files(
    session: Session, size: int, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs
) -> T:
    """`Work.compute`, for work that masks. It runs again whenever it has met a file that was not open."""
    files = session.masker.issuer.files
    while True:
        files.wanted.clear()
        result = await session.work.attempt(size + files.size, work, *args, **kwargs)
        if not files.wanted:
            return result
        wanted = list(dict.fromkeys(files.wanted))
        answers = await on_loop(asyncio.gather, *[_answer(session, want) for want in wanted])
        files.answers.update(zip(wanted, answers, strict=True))
        files.size += sum(len(answer.text) for answer in answers if isinstance(answer, Opened))


def inspected_upload(session: Session, file_id: str, found: Findings) -> Write:
    """Once this is committed, a part may name the file. Like a refusal, it is kept as a turn with no body."""
    key, mentions = _upload_key(session, file_id), Mentions(tokens=found.mentions({}).tokens)
    return session.store.turns.put(
        [StoredTurn(key, "user", b"", mentions=mentions, hidden=True, id=new_id(key))]
    )


def _upload_key(session: Session, file_id: str) -> bytes:
    return session.store.keys.digest(f"upload\0{session.client}\0{file_id}".encode())


async def _answer(session: Session, want: Want) -> Answer:
    if want.file.id:
        for turn in await session.store.turns.find([_upload_key(session, want.file.id)]):
            return Upload(turn.mentions.tokens)
        return Failure("That file id was not uploaded through Coatcheck. Send the file inline.")
    try:
        data, digest = await session.work.compute(len(want.file.data), _decoded, want.file)
    except ValueError:
        return Failure("Its data is not valid base64.")
    from coatcheck.documents import workers

    async def in_turn(job: Callable[[workers.Unwanted], T]) -> T:
        over = threading.Event()
        async with session.work.at_most(_PROCESSES, "documents"):
            try:
                return await asyncio.wrap_future(_threads().submit(job, over.is_set))
            finally:
                over.set()

    if want.patches is not None:
        return await in_turn(partial(workers.run, Paint(data, want.patches)))
    key = session.owner, session.policy.fingerprint, digest, want.image
    if (answer := session.caches.opened.get(key)) is None:
        answer = await in_turn(partial(workers.open_file, data, want.image, session.inspector.detector))
        if isinstance(answer, Opened) or answer.final:
            session.caches.opened.put(key, answer)
    return answer


def _decoded(file: File) -> tuple[bytes, bytes]:
    """Gemini's clients use the URL-safe alphabet, and some leave out the padding."""
    data = urlsafe_b64decode(file.data[file.start :] + "==")
    return data, sha256(data).digest()


@cache
def _threads() -> ThreadPoolExecutor:
    """Each waits for one process, so this also limits those."""
    return ThreadPoolExecutor(_PROCESSES, "documents")
