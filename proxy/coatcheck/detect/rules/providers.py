"""Keys and tokens that announce themselves with a prefix."""

import re

from coatcheck.detect.lexicon import key_formats
from coatcheck.detect.rule import Haystack, Pattern, Rule
from coatcheck.detect.rules.literals import AFTER_HASH_NAME, is_filler, is_random

FORMATS = key_formats()
_CLASSES = {"H": "[0-9a-fA-F]", "A": "[A-Za-z0-9]", "U": "[A-Z0-9]", "W": r"[\w-]", "B": "[A-Za-z0-9+/=]"}


def body_pattern(body: str) -> str:
    return re.sub(r"([HAUWB])(?=\{)", lambda match: _CLASSES[match[1]], body)


_KEY = Pattern(
    "(?:"
    + "|".join(f"(?:{prefix})({body_pattern(body)})" for _, prefix, body, _ in FORMATS)
    + r")(?![A-Za-z0-9])"
)
_AWS_SECRET = Pattern(r"(?<![\w+/])(?=\S{0,39}[a-z])(?=\S{0,39}[A-Z])[A-Za-z\d+/]{40}(?![\w+/=])")
_WORD = Pattern(r"[\w-]*")
_WORDLIKE_PREFIX = Pattern(
    r"sk-(?!ant-|proj-)|key-|secret_|hf_|cio|fw_|napi_|rnd_|BSA|AP(?!I-)|AKC|AC(?!CA)|SK|sl\.|re_|pa-|al-"
    r"|EAA|AAAA"
)
_INSIDE_BASE64 = Pattern(r"[A-Za-z0-9+/]{20}[+/]\Z")


_PREFIX = Pattern("|".join(f"({each.prefix})" for each in FORMATS))


def issuer(key: str) -> list[str]:
    """The hosts of the provider whose keys start like this one."""
    prefix = _PREFIX.re.match(key)
    return FORMATS[(prefix.lastindex or 1) - 1].hosts.split() if prefix else []


def _read_key(page: Haystack, start: int, _: int) -> int:
    view = page.view
    start += view[start] == "_"
    if not (key := _KEY.re.match(view, start)):
        return 0
    body = key[key.lastindex or 0]
    # Where a prefix is also the start of ordinary names, the rest must look like a key.
    if is_filler(body) or (
        _WORDLIKE_PREFIX.re.match(key[0]) and not is_random(key[0] if key[0].isalnum() else body)
    ):
        return key.end()
    if _INSIDE_BASE64.behind(view, start, 21) and key[0].isalnum():
        return key.end()
    if AFTER_HASH_NAME.behind(view, start, 90):
        return key.end()
    page.label = FORMATS[(key.lastindex or 1) - 1].provider
    if page.label == "AWS":  # an id, whose secret has no prefix
        for secret in _AWS_SECRET.re.finditer(view, max(0, start - 120), key.end() + 200):
            if not view[secret.end() : secret.end() + 1].isalnum() and is_random(secret[0]):
                page.add(*secret.span(), "secret")
    return page.add(start, key.end(), "secret", by_shape=True)


_PREFIXES = "|".join(prefix for _, prefix, _, _ in FORMATS if prefix[0] != "\\")
_HASHES = "|".join(prefix for _, prefix, _, _ in FORMATS if prefix[0] == "\\")

_PREFIXED = Pattern(
    r"(?<![\w/+.-])((?:[a-z][a-z\d]{0,11}[_-]){1,4})([A-Za-z\d][A-Za-z\d-]{15}[\w-]*+=*)(?![./]\w|[+/(])"
)
_TELLING_PREFIX = Pattern(
    r"(?:\A|[_-])(?:[a-z]{0,2}[aps]k[a-z]?|[a-z]?pat|key|tok|token|secret|api|apikey|auth|live|prod|"
    r"(?<=_)test)[_-]"
)
_OBJECT_PREFIX = Pattern(
    r"(?:call|tool\w*|msg|resp|req|file|run|cs|rs|fc|ws|sha\d*|md5|chatcmpl|task|disk|desk|risk"
    r"|[a-z]*ask|kiosk)[_-]"
)
_BRAND = Pattern(r"\w+_|[a-z]{3,}-")
_LONG_AND_MIXED = Pattern(r"(?=(?:[A-Za-z]*+\d){3})(?=\w*[A-Z])(?=\w*[a-z])[A-Za-z\d]{32}")


def _read_unlisted(page: Haystack, sign: int, end: int) -> int:
    """A provider that is not listed: its prefix speaks of a key, or its body is longer than an id."""
    view = page.view
    found = _PREFIXED.re.search(view, max(0, sign - 52), end + 400)
    if found and found.start() <= sign and not _OBJECT_PREFIX.re.match(found[1]) and not is_filler(found[2]):
        telling = _TELLING_PREFIX.re.search(found[1]) and is_random(found[2]) and not found[2].isdigit()
        long = _BRAND.re.fullmatch(found[1]) and _LONG_AND_MIXED.re.match(found[2])
        if (telling or long) and not AFTER_HASH_NAME.re.search(view, max(0, sign - 90), found.start()):
            return page.add(*found.span(), "secret", by_shape=True)
    return _WORD.end(view, end)


# In examples, <A20> stands for twenty random characters of class A.
RULES = (
    Rule(
        ("secret",),
        _read_key,
        (
            "«ghp_<A36>»",
            "«AKIA<U16>»\n«<A20>/<A19>»\n<H40>",
            "risk-assessment-pipeline-nightly",
            "sk-learn-compatible-estimators",
            "ghp_" + "x" * 36,
        ),
        shape=rf"(?:\b|_)(?:{_PREFIXES})[\w+/=.:-]{{10}}|{_HASHES}",
    ),
    Rule(
        ("secret",),
        _read_unlisted,
        (
            "«acme_1a2B3<A40>»",
            "«acme_sk_<H32>»",
            "«bpk-<H32>»",
            "«acme-1a2B3<A30>»",
            "«acme_live_<H8>-<H4>-<H4>-<H4>-<H12>»",
            "call_<A40>",
            "user_<H32>",
            "disk-<H32>",
        ),
        shape=r"[_-][A-Za-z0-9]{32}|(?:sk|pat|live)_[A-Za-z0-9-]{30}"
        r"|(?:k[a-z]?|pat|key|token|secret|api|auth|live|prod|test|staging)[_-][A-Za-z0-9]{20}",
    ),
)
