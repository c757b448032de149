"""How strongly the name of a setting, a variable or a field says that its value is a secret."""

from enum import IntEnum
from functools import lru_cache

from coatcheck.detect.lexicon import labels
from coatcheck.detect.rule import Pattern, phrases, vocabulary

CUES = labels("password", "short secret", "key", "key hint", "vendor")

_PASSWORD_ENDINGS = tuple(word.replace(" ", "") for word in phrases(labels("password")))
_SHORT_SECRETS = tuple(word.replace(" ", "") for word in phrases(labels("short secret")))
_SHORT_FORMS = vocabulary("clave pwd pass pw pswd psw psk dbpass requirepass")
_OTHER_PASSES = vocabulary(
    "first second render compiler num low high band depth on should all any one two single multi"
)
_LEXICAL = vocabulary("bos eos pad unk sep cls mask start end stop special image control")
_SWITCHES = vocabulary("has is no show use forgot ask")
_KEY_ENDINGS = ("key", "keys", "token", "tokens", "secret", "secrets", "credential", "credentials", "creds")
_VENDOR_NAMES = frozenset(phrases(labels("vendor")))
_HINTS = frozenset([*phrases(labels("key hint")), "seed"])
_QUALIFIERS = tuple(
    vocabulary(
        """api access secret private priv auth app client master encryption signing license account refresh
        bearer session bot admin consumer shared subscription webhook jwt oauth personal service db
        database"""
    )
)
_HARMLESS = vocabulary("""public pub primary foreign sort partition cache idempotency page next continuation
    pagination cursor sync row object dedup lookup host publishable""")
_NEUTRAL_ENDINGS = vocabulary(
    "value val str string text plain raw old new confirm confirmation prod dev test base b hex data again"
)
_OTHER_ENDINGS = vocabulary("""file path dir url uri name names type types length len size count field label
    prompt policy format version endpoint header prefix suffix pattern regex error message msg time at date
    env var sha commit checksum digest ref fingerprint algorithm method mode class arn region host domain
    description title index identifier hasher""")
NAME_PARTS = Pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TELLING = Pattern(r"passw|secret|(?:api|private|access)key")


class Strength(IntEnum):
    NONE = 0
    WEAK = 1  # `key`, `token`, a vendor: the value must look generated
    NEAR = 2  # `password_backup`: the value must not be a plain word
    KEY = 3  # `api_key`: any literal but a path or a URL
    PASSWORD = 4  # any literal


@lru_cache(4096)
def strength(name: str) -> Strength:
    words = [word.lower() for word in NAME_PARTS.re.findall(name)]
    while len(words) > 1 and words[-1] in _NEUTRAL_ENDINGS:
        words.pop()
    if not words or words[-1] in _OTHER_ENDINGS or words[0] in _SWITCHES:
        return Strength.NONE
    last, joined = words[-1], "".join(words)
    vendor = not _VENDOR_NAMES.isdisjoint(words)
    if joined.endswith(_PASSWORD_ENDINGS):
        return Strength.PASSWORD
    if last in _SHORT_SECRETS or "".join(words[-2:]) in _SHORT_SECRETS:
        return Strength.NEAR
    if last in _SHORT_FORMS:
        if name == "PASS" or not _OTHER_PASSES.isdisjoint(words):
            return Strength.WEAK
        return Strength.KEY if name in ("pass", "Pass", "pw", "PWD", "pwd") else Strength.PASSWORD
    if ending := next((ending for ending in _KEY_ENDINGS if last.endswith(ending)), ""):
        owner = joined.removesuffix(ending)
        in_environment = ending == "token" and name.isupper() and _LEXICAL.isdisjoint(words)
        if in_environment and _HARMLESS.isdisjoint(words):
            return Strength.NEAR if not (vendor or owner.endswith(_QUALIFIERS)) else Strength.KEY
        if ending.startswith("cred"):
            return Strength.NEAR
        if ending == "secret" or (ending[-1] != "s" and (vendor or owner.endswith(_QUALIFIERS))):
            return Strength.WEAK if "public" in words else Strength.KEY
        return Strength.WEAK if _HARMLESS.isdisjoint([*words, owner]) else Strength.NONE
    if last in ("id", "ids", "accessid"):  # the first half of a pair of credentials
        return (
            Strength.WEAK
            if (vendor and len(words) <= 3) or not {"client", "access", "secret"}.isdisjoint(words)
            else Strength.NONE
        )
    if len(words) > 1 and (_TELLING.re.search(joined) or words[0] in _PASSWORD_ENDINGS):
        return Strength.NEAR
    hinted = vendor or last in _HINTS or any(word.endswith(("key", "token")) for word in words)
    return Strength.WEAK if hinted and _HARMLESS.isdisjoint(words) else Strength.NONE
