"""The errands of files and batches.

A provider tells callers apart by their keys. Named clients may share one key, so each sees only what it
has a slip for.
"""

from contextlib import closing
from hashlib import sha256
from pathlib import PurePath

from coatcheck.errors import Refused
from coatcheck.masking.findings import Findings, Place
from coatcheck.pipeline import batches, late, slips, values
from coatcheck.pipeline.attachments import inspected_upload, with_files
from coatcheck.pipeline.errand import Errand, not_found
from coatcheck.pipeline.ports import Upload
from coatcheck.pipeline.prepared import Report, Writes
from coatcheck.pipeline.spool import Spool
from coatcheck.pipeline.uploads import is_plain_text, mask_file
from coatcheck.store.entries import Denial
from coatcheck.wire import lists
from coatcheck.wire.api import malformed
from coatcheck.wire.batches import MAX_LINE, Batches
from coatcheck.wire.json import dumps
from coatcheck.wire.lists import Entry
from coatcheck.wire.walk import TEXT

_REQUESTS = "batch"  # in place of a route, on the slip of a file of requests


def _api(errand: Errand) -> Batches:
    assert isinstance(errand.incoming.api, Batches)
    return errand.incoming.api


async def upload(errand: Errand) -> None:
    api, given, session = _api(errand), errand.incoming.upload, errand.session
    assert given
    if api.holds_requests(given.fields):
        async with batches.masked_lines(errand, api, given.content) as masked:
            name, _ = await session.work.run(_record_file(errand, given, None))
            file = await _send(errand, Upload(masked, given.fields, name, "application/jsonl"))
        return await _created(errand, file, _REQUESTS)
    with closing(Spool(session.store.keys)) as content:
        name, found = await session.work.run(_record_file(errand, given, content))
        sent = (
            given
            if errand.monitoring
            else Upload(content, given.fields, name, _media_type(content, given, name))
        )
        file = await _send(errand, sent)
    if found and not (found.uninspected or errand.monitoring):
        await session.store.journal.commit([inspected_upload(session, lists.id_of(file), found)])
    errand.recorder.ended.kept_as = lists.id_of(file)
    return await _created(errand, file)


async def _record_file(errand: Errand, given: Upload, content: Spool | None) -> tuple[str, Findings | None]:
    """Mask the file's name, and into `content` the file itself. The audit log keeps the name with the text,
    or with a digest of what is not text."""
    session, found = errand.session, None
    await values.learn(session, {}, 0)
    place = Place("the file's name", sealing=False)
    name, in_name = await with_files(
        session, given.content.size, session.masker.mask, given.name, TEXT, place
    )
    kept: Entry = {}
    try:
        if content is not None:
            if not given.content.size:
                raise malformed("the file is empty")
            if given.content.size > MAX_LINE:
                raise Refused(
                    "request_too_large", f"Only a batch may be larger than {MAX_LINE >> 20} MB.", 413
                )
            masked, found = await mask_file(session, data := b"".join(given.content), given.name)
            if isinstance(masked, bytes):
                kept = {"type": "file", "sha256": sha256(masked).hexdigest()}
            elif is_plain_text(data):
                kept = {"text": (masked := masked.partition("\n")[2])}  # without the heading that names it
            else:
                kept, name = {"text": masked}, f"{PurePath(name).stem}.txt"
            content.write(masked if isinstance(masked, bytes) else masked.encode())
    except Refused as refused:
        if not errand.monitoring:
            raise
        errand.recorder.ended.denied.append(Denial(code=refused.code))
    report, writes = Report([in_name, *filter(None, [found])]), Writes(await values.new_values(session))
    await errand.recorder.single(dumps({"filename": name} | kept), {}, report, writes)
    return given.name if errand.monitoring else name, found


def _media_type(content: Spool, given: Upload, name: str) -> str:
    """A painted image may have changed its format."""
    start = next(iter(content))[:8]
    if name.endswith(".txt"):
        return "text/plain"
    return (
        "image/png"
        if start.startswith(b"\x89PNG")
        else "image/jpeg"
        if start.startswith(b"\xff\xd8")
        else given.media_type
    )


async def _send(errand: Errand, masked: Upload) -> Entry:
    async with errand.provider.upload(masked) as answer:
        return await errand.read(answer)


async def create_from_lines(errand: Errand) -> None:
    given = errand.incoming.upload
    assert given
    async with batches.masked_lines(errand, _api(errand), given.content) as masked:
        await errand.record()
        batch = await _send(errand, Upload(masked))
    await _created(errand, batch)


async def create_from_file(errand: Errand) -> None:
    found = await slips.find(errand.session, _api(errand).input_file(errand.incoming.request.params))
    if not (errand.monitoring or (found and found.slip.route == _REQUESTS)):
        raise not_found("file of requests")
    body, *_ = await errand.record()
    await _created(errand, await errand.ask(body=body))


async def _created(errand: Errand, made: Entry, route: str = "") -> None:
    await _own(errand, [lists.id_of(made)], route)
    await errand.respond(await _shown(errand, made))


async def _own(errand: Errand, names: list[str], route: str = "") -> None:
    session = errand.session
    if new := [name for name in names if not await slips.find(session, name)]:
        await late.keep(
            session, [slips.turn_for(session, name, slips.Slip(session.owner, route)) for name in new]
        )


async def _shown(errand: Errand, kept: Entry) -> Entry:
    await _own(errand, _api(errand).result_files(kept))
    return _api(errand).shown(kept)


async def _may_see(errand: Errand, name: str) -> bool:
    return not errand.session.client or bool(await slips.find(errand.session, name))


async def _begin(errand: Errand) -> bytes:
    if not await _may_see(errand, errand.name):
        raise not_found("id")
    return (await errand.record())[0]


async def one(errand: Errand) -> None:
    """Retrieve, cancel or delete a file or a batch."""
    await errand.respond(await _shown(errand, await errand.ask(body=await _begin(errand))))


async def listing(errand: Errand) -> None:
    async def show(found: list[Entry]) -> list[Entry]:
        return [await _shown(errand, each) for each in found if await _may_see(errand, lists.id_of(each))]

    await errand.record()
    await errand.respond(await errand.page(_api(errand).cursor, show))


async def results(errand: Errand) -> None:
    await _begin(errand)
    await batches.relay_results(errand, _api(errand))


async def content(errand: Errand) -> None:
    """Any other file than a batch's results comes as the provider has it, with its tokens."""
    await _begin(errand)
    if _api(errand).holds_results(await errand.ask(errand.provider.parent())):
        return await batches.relay_results(errand, _api(errand))
    async with errand.provider.send(b"") as answer:
        await errand.check(answer)
        await errand.client.start(200, answer.headers, None)
        async for chunk in answer.chunks():
            errand.client.write(chunk)
    errand.recorder.close()
    return await errand.client.end(b"")
