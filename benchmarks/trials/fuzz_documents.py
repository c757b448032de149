"""Any file is opened, and its text is scanned across its wrapped lines.

An input is a file, or else `ZIP` and the name and the XML of each part of an office file, divided by NUL.
"""

import copy
import io
import random
import zipfile
from contextlib import suppress
from email.message import EmailMessage
from xml.etree.ElementTree import ParseError, fromstring, tostring

import atheris
import msgspec

from coatcheck.detect import Detector
from coatcheck.documents import jobs, wraps
from coatcheck.documents.reader import Reader
from coatcheck.formats.attachments import heading
from coatcheck.formats.reading import read
from coatcheck.policy import load_policy
from tests.documents.samples import FILES
from tests.support.values import api_key, card

DETECTOR = Detector(load_policy("default").kinds)
UNREAD = ("theme", "Layout", "Master", "Props", "font", "settings", "meta.xml", "Content_Types")
ODD = "", "0", "1", "-1", "9", "64", "99999", "1e308", "nan", "%9%0", "XFD1", "true", "../a", "00-000", "[h]"
PDF = f"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[5 0 R]>>>>endobj
2 0 obj<</Type/Pages/Count 2/Kids[3 0 R 3 0 R]>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 400]/Contents 4 0 R/Annots[5 0 R 6 0 R]
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<<>>stream
BT/F 12 Tf 14 TL 9 380 Td(Card)Tj 90 0 Td({card()[:8]})Tj({card()[8:]})' 4 Ts/F 7 Tf(12)Tj
(ops@corp-)'(a.test)' ET
endstream endobj
5 0 obj<</Subtype/Widget/FT/Tx/T(Mail)/V(ann@corp.test)/Rect[9 9 99 29]>>endobj
6 0 obj<</Subtype/Text/Contents<FEFF0041D83EDDE5>/Rect[9 39 99 59]>>endobj
trailer<</Root 1 0 R>>""".encode()


def _unzipped(file: zipfile.ZipFile) -> bytes:
    names = [name for name in file.namelist() if name.endswith((".xml", ".rels"))]
    parts = {name.encode(): file.read(name) for name in names if not any(word in name for word in UNREAD)}
    return b"\0".join([b"ZIP", *(each for part in parts.items() if len(part[1]) < 30_000 for each in part)])


def _zipped(data: bytes) -> bytes:
    fields, file = data.split(b"\0")[1:], io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, part in dict(zip(fields[::2], fields[1::2], strict=False)).items():
            archive.writestr(name.decode("latin-1") or "part", part)
    return file.getvalue()


def _mail(encoding: str) -> bytes:
    inner, mail = EmailMessage(), EmailMessage()
    for message in (inner, mail):
        message["From"], message["To"], message["Subject"] = "Żak <z@corp.test>", "ops@corp.test", "Hasło"
        message["Date"] = "Fri, 01 Jan 2027 10:00:00 +0100"
        message.set_content(f"Zażółć {'it ' * 18}{api_key()[:20]}\n{api_key()[20:]}\n", cte=encoding)
    inner.add_alternative("<p>A<br>b &amp; c<table><tr><td>1</table><style>x</style>", subtype="html")
    mail.add_attachment(inner)
    mail.add_attachment(b"\x89PNG", "image", "png", filename="żółw.png")
    mail.add_attachment("a,b\n1,2\n", subtype="csv", filename="list.csv")
    mail.add_attachment(PDF, "application", "pdf", filename="form.pdf")
    return mail.as_bytes()


def seeds() -> list[bytes]:
    office = [
        _unzipped(zipfile.ZipFile(file)) for file in sorted(FILES.iterdir()) if zipfile.is_zipfile(file)
    ]
    return [*office, PDF, *map(_mail, ("8bit", "quoted-printable")), f"card {card()}".encode("utf-16")]


def mutate(data: bytes, most: int, seed: int) -> bytes:
    """Changes XML as a tree, since few changes of its bytes would get past the parser."""
    rng, fields = random.Random(seed), data.split(b"\0")
    if fields[0] != b"ZIP" or len(fields) < 3:
        return atheris.Mutate(data, most)
    at = rng.choices(range(2, len(fields), 2), [len(part) + 1 for part in fields[2::2]])[0]
    with suppress(ParseError):
        root = fromstring(fields[at])
        elements = list(root.iter())
        for _ in range(rng.randint(1, 6)):
            one, other = rng.choice(elements), rng.choice(elements)
            action, odd = rng.randrange(6), rng.choice([*ODD, *other.attrib.values()])
            if action == 0 and len(one):
                del one[rng.randrange(len(one))]
            elif action == 1 and len(other) < 9:
                one.insert(rng.randint(0, len(one)), copy.deepcopy(other))
            elif action == 2:
                one.tag = other.tag
            elif action == 3:
                one.text = rng.choice((odd, other.text))
            elif keys := list((one if action == 4 else other).attrib):
                one.set(rng.choice(keys), odd)
        fields[at] = tostring(root)
    return mutated if len(mutated := b"\0".join(fields)) <= most else data


def run(data: bytes) -> None:
    try:
        opened = Reader(None).read(_zipped(data) if data.startswith(b"ZIP\0") else data)
    except MemoryError:
        raise
    except Exception:  # the worker reports any other as an unreadable file
        return
    assert len(opened.text) <= jobs.CHARACTERS, "too long"
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(opened), type=jobs.Opened) == opened, "not passed on"
    if len(opened.text) < 100_000:
        joined = wraps.rejoined(opened, DETECTOR.scan)
        assert sorted(filter(str.isalnum, joined.text)) == sorted(filter(str.isalnum, opened.text)), (
            "lost text"
        )
        read(f"{heading('file', opened.about)}\n{joined.text}")
