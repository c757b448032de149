"""Judges fields whose label is not just before them: it is a sibling's value, a parent's key or a flag.

Reading every field of a text is slow, so it happens only where a cue shows that there is such a field.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from coatcheck.detect.lexicon import rows
from coatcheck.detect.rule import MASKED, Haystack, Pattern, Rule, phrases, vocabulary
from coatcheck.detect.rules.literals import is_placeholder, is_random
from coatcheck.detect.rules.names import NAME_PARTS, Strength, strength
from coatcheck.detect.rules.secret_values import is_literal, is_mixed
from coatcheck.formats.fields import Field, Record, data_fields, markup_fields
from coatcheck.formats.nesting import at_depth, depths

Fill = Callable[[Haystack, int, int, str], object]

# Keys that say nothing of their own, and the keys of siblings that say it for them.
_MUTE = vocabulary("""value values val number num nr content text data default string line lines plain
    plaintext raw othr extension valuestring answer identification s n""").union(
    phrases(
        "{parameter,output,option,meta,setting,field,string,default,current}{,_}value; plain_text; rich_text"
    )
)
_NAMING = tuple(
    phrases("""name; key; system; type; field; label; variable; question; title;
    {key,parameter,output,option,meta,setting,field}{,_}{name,key};
    {device,document,id,identifier,contact}{,_}type; scheme{,_}name""")
)
# Keys that finish their parent's: `phone.national_number`, `address.lineOne`, `card.code`.
_PARTIAL = re.compile(r"(?i:code|.*number|(?:num|nr|lines?)[\d_]*|line_?(?:one|two))\Z")
_FLAGS = ("sensitive", "secret", "issecret", "is_secret", "secured", "masked")
_SECRET_TYPES = vocabulary("securestring secret concealed password encrypted")
_SECRET_PARTS = {  # a field and its value, and the keys below that record which hold nothing but secrets
    ("kind", "Secret"): ("data", "stringData"),
    ("kind", "SecretList"): ("data", "stringData"),
    ("type", "random_password"): ("result",),
    ("type", "kubernetes_secret"): ("data",),
}
_SECRET_KEYS = {key for keys in _SECRET_PARTS.values() for key in keys}
_PRIVATE_PARTS = vocabulary("d p q dp dq qi k")  # of a JSON Web Key
_PEOPLE = ("Patient", "Person", "RelatedPerson", "Practitioner", "patientRole")
_IDENTIFIERS = (("identifier", "value"), ("id", "extension"))  # in FHIR, and in CDA
_REGISTERS = {row[0]: row[1] for row in rows("registers")}
_ACCOUNTS = ("Othr", "FinancialAccount")  # whose id is their number, in ISO 20022 and in UBL
_COLLECTIONS = vocabulary("secrets passwords credentials tokens keys apikeys")
_SESSION = re.compile(r"(?i)sess|sid|auth|token|jwt|login|remember")

# After a label: it is a key that opens a record or a list, or it is in a tag.
_OPENS = Pattern(
    r"""\w{0,20}+(?:(?P<data>["']? ?[:=] ?(?:\{\s*+["'\w]|\[\s*+["'{])|: *\r?\n *+(?:- |[\w.-]++:\s))"""
    r"""|(?P<tag>(?: [\w:]++="[^<>]{0,200})?/?>)|(?P<named>[\w .?-]{0,20}+(?:["'}]|\r?\n|</|, ?value)))"""
)
_KEY_REVERSED = Pattern(r"""[\w-]{0,40}+(?:["']|[ \t-]*+(?:\n|\Z))""")
_TAG_REVERSED = Pattern(r"[\w:.-]{0,40}+<")
_NAMED_REVERSED = Pattern(
    rf"""(?i)(?=[^:=>]{{0,62}}+[:=>])[\w ./:-]{{0,60}}?(?:["']? ?[:=] ?["']?|>|"=eulav )"""
    rf"""(?:{"|".join(key[::-1] for key in _NAMING)})\b"""
)


def notice(haystack: Haystack, start: int, end: int) -> None:
    """Asks for a reader if the label here may describe more than what follows it."""
    if not (opens := _OPENS.re.match(haystack.view, end)):
        return
    before = haystack.before(start, 80)[::-1]
    if opens.lastgroup == "data":
        if _KEY_REVERSED.re.match(before):
            haystack.readers.add(data_fields)
    elif opens.lastgroup == "tag":
        if _TAG_REVERSED.re.match(before):
            haystack.readers.add(markup_fields)
    elif _NAMED_REVERSED.re.match(before):
        in_a_tag = "<" in before and before.find("<") < (before + "\n").find("\n")
        haystack.readers.add(markup_fields if in_a_tag else data_fields)


def _ask(haystack: Haystack, start: int, _: int) -> None:
    in_a_tag = haystack.view[start] == "<" or haystack.before(start, 10).endswith(('root="', '="urn:oid:'))
    haystack.readers.add(markup_fields if in_a_tag else data_fields)


RULE = Rule(
    ("secret", "national_id"),
    _ask,
    (),
    shape=r"""kind["']?: ?["']?Secret|(?:ensitive|ecret|ecured|masked)["']? *[:=] ?["']?[Tt]rue"""
    r"""|SecureString|CONCEALED|"random_password"|"kubernetes_secret"|"resourceType": ?"(?:P|Rel)"""
    r"""|\bkty["']?:|"(?:routing|sort_code)": ?"\d"""
    rf"|\.net/secrets/|<patientRole|{'|'.join(map(re.escape, _REGISTERS))}",
)


def read(haystack: Haystack, fill: Fill) -> None:
    for reader in (data_fields, markup_fields):
        markup = reader is markup_fields
        for depth in depths(haystack.text, '"n') if reader in haystack.readers else ():
            for field in reader(at_depth(haystack.text, depth)):
                if field.end > field.start and (labels := list(_labels(field, markup))):
                    start, end = haystack.read(field.start), haystack.read(field.end)
                    _judge(haystack, start, end, labels, fill)


def _judge(haystack: Haystack, start: int, end: int, labels: list[tuple[str, str]], fill: Fill) -> None:
    text = haystack.view[start:end]
    for label, verdict in labels:
        haystack.rule, haystack.label = "records", label
        if not verdict:
            if "\n" not in text or len(text) < 200:
                fill(haystack, start, end, label[-64:])
        elif verdict == "national_id":
            if (
                not is_placeholder(text)
                and sum(map(str.isdigit, text)) > 2
                and (label == "id" or text.count("-") != 4)
            ):
                haystack.add(start, end, verdict)
        elif not is_placeholder(text.replace(MASKED, "")) and _SECRET_IF[verdict](text):
            haystack.add(start, end, "secret")


_SECRET_IF: dict[str, Callable[[str], bool]] = {
    "anything": lambda text: True,
    "long": lambda text: len(text) >= 12,
    "generated": lambda text: len(text) >= 12 and is_random(text),
    "mixed": lambda text: is_literal(text, "", Strength.NEAR) and " " not in text and is_mixed(text),
}


@lru_cache(4096)
def _last_word(key: str) -> str:
    return "".join(NAME_PARTS.re.findall(key)[-1:]).lower()


def _is_mute(key: str) -> bool:
    return not (word := key.lower().rstrip("0123456789_")) or word in _MUTE


def _labels(field: Field, markup: bool) -> Iterator[tuple[str, str]]:
    """Each label that the field has, with how to judge the value, or with "" to ask the lexicon."""
    key, record = field.key, field.record
    holder = record if record.key or not record.parent else record.parent  # a list, for one of its records
    if (record.key in _SECRET_KEYS or key in _SECRET_KEYS) and (context := _secret_context(key, record)):
        yield context, "anything"
    if not field.literal:
        return
    if key in _PRIVATE_PARTS and "kty" in record.values:
        yield "kty", "long"
    if key == "account" and not record.values.keys().isdisjoint(("routing", "sort_code")):
        yield "account number", ""
    if markup and key:
        yield key, ""
    if not _is_mute(key) and not (key in ("Id", "ID") and holder.key.endswith(_ACCOUNTS)):
        if holder.key and _PARTIAL.match(key):
            yield f"{holder.key} {key}", ""
        if _last_word(holder.key) in _COLLECTIONS and holder is record and strength(key + "_secret"):
            sure = _last_word(holder.key) == "passwords"
            if _last_word(key) not in (
                "name",
                "id",
                "type",
                "path",
                "file",
                "url",
                "user",
                "username",
                "region",
            ):
                yield (
                    holder.key,
                    "anything" if sure else "generated" if "key" in holder.key.lower() else "mixed",
                )
        return
    values = record.values
    if key and (flag := next((flag for flag in _FLAGS if values.get(flag) in ("true", "True")), "")):
        yield flag, "anything"
    if key and values.get("type", "").lower() in _SECRET_TYPES:
        yield values["type"], "anything"
    if key == "value" and "/secrets/" in values.get("id", ""):  # in Azure's Key Vault
        yield "secrets", "anything"
    if key == "value" and holder.key.lower() == "cookies":
        yield holder.key, "anything" if _SESSION.search(values.get("name", "")) else "long"
    named = [values[naming] for naming in _NAMING if naming in values] if key or markup else []
    yield from ((name, "") for name in named)
    oid = values.get("root", values.get("system", "")).removeprefix("urn:oid:")
    if register := _REGISTERS.get(oid) or _REGISTERS.get(oid.rstrip("0123456789")):
        yield register, ""
    for above in record.lineage():
        if not _is_mute(above.key) and above.key != "Id":
            if (above.key, key) in _IDENTIFIERS and _is_about_a_person(above):
                yield above.key, "national_id"
            elif values.keys().isdisjoint(("name", "key")):  # as the items of `keys: […]` may have
                yield f"{above.key} {key}" if _PARTIAL.match(key) else above.key, ""
            if not above.parent or above.parent.values.get("type") != above.key:  # not a tagged union's tag
                break


def _secret_context(key: str, record: Record) -> str:
    path = {key} if record.key == "attributes" else set()
    for above in record.lineage():
        for name in ("kind", "type") if path else ():
            if not path.isdisjoint(_SECRET_PARTS.get((name, above.values.get(name, "")), ())):
                return f"{name}: {above.values[name]}"
        if above.key:
            path.add(above.key)
    return ""


def _is_about_a_person(identifier: Record) -> bool:
    owner = identifier.parent
    return bool(owner and (owner.values.get("resourcetype") in _PEOPLE or owner.key in _PEOPLE))
