"""Passwords and keys that a name gives away, in settings, code, commands and prose.

The name says how much to believe. After a strong one (`password`, `api_key`) any literal is a secret,
however short. After a weak one (`key`, `token`, a vendor) the value must also look generated.
"""

from enum import IntEnum
from functools import lru_cache

from coatcheck.detect.reading import fold
from coatcheck.detect.rule import MASKED, NEWLINE, Page, Pattern, Rule, phrases, vocabulary
from coatcheck.detect.rules.literals import is_placeholder, is_random
from coatcheck.detect.values import Value, assigned, value_at

_PASSWORDS = """password; passwords; passwd; passphrase; passcode; passwort; kennwort; hasł{o,a,em}; haśle;
    wachtwoord; contraseña; senha; mot de passe; motdepasse; lösenord; salasana; heslo; jelszó; adgangskode;
    parola; парола; пароль"""
_VENDORS = """adafruit; adobe; airtable; algolia; alibaba; anthropic; asana; atlassian; aws; azure; beamer;
    bitbucket; bittrex; cloudant; cloudflare; codecov; cohere; coinbase; confluence; confluent; contentful;
    datadog; discord; droneci; dropbox; etsy; facebook; fastly; finicity; finnhub; flickr; freshbooks;
    gitter; gocardless; heroku; hubspot; ibm; intercom; jfrog; jira; kraken; kucoin; launchdarkly; linkedin;
    looker; mailchimp; mailgun; mapbox; mattermost; meraki; messagebird; mistral; netlify; newrelic;
    nytimes; okta; openai; plaid; rapidapi; sendbird; sendgrid; snyk; softlayer; sonar; squarespace; stripe;
    sumo; travis; twilio; twitch; twitter; typeform; yandex; zendesk"""
_PASSWORD_ENDINGS = tuple(word.replace(" ", "") for word in phrases(_PASSWORDS))
_SHORT_FOR_PASSWORD = frozenset(["pwd", "pass", "pw", "pswd", "psw", "passw", "psk"])
_KEY_ENDINGS = ("key", "keys", "token", "tokens", "secret", "secrets", "credential", "credentials", "creds")
_WEAK = frozenset(
    [
        *phrases(_VENDORS),
        *[
            "auth",
            "access",
            "private",
            "api",
            "apikey",
            "bearer",
            "salt",
            "nonce",
            "sig",
            "klucz",
            "klucza",
            "kluczem",
            "tokenu",
            "sekret",
        ],
    ]
)
_QUALIFIERS = vocabulary("""api access secret private auth app client master encryption signing license
    account refresh bearer session bot admin consumer shared subscription webhook jwt oauth personal
    service""")
_HARMLESS = vocabulary("""public pub primary foreign sort partition cache idempotency page next continuation
    pagination cursor sync row object routing dedup lookup host publishable""")
_NEUTRAL_ENDINGS = vocabulary(
    "value val str string text plain raw old new confirm confirmation prod dev test base b hex data again"
)
_OTHER_ENDINGS = vocabulary("""file path dir url uri name names type types length len size count field label
    prompt policy format version endpoint header prefix suffix pattern regex error message msg time at date
    env var sha commit checksum digest ref fingerprint algorithm method mode class arn region host domain
    description title index""")


class Strength(IntEnum):
    NONE = 0
    WEAK = 1
    KEY = 2
    PASSWORD = 3


_WORDS = Pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@lru_cache(4096)
def strength(name: str) -> Strength:
    words = [word.lower() for word in _WORDS.re.findall(name)]
    while len(words) > 1 and words[-1] in _NEUTRAL_ENDINGS:
        words.pop()
    if not words or words[-1] in _OTHER_ENDINGS:
        return Strength.NONE
    last, joined = words[-1], "".join(words)
    if joined.endswith(_PASSWORD_ENDINGS):
        return (
            Strength.NONE
            if words[0] in ("has", "is", "no", "show", "use", "forgot", "ask")
            else Strength.PASSWORD
        )
    if last in _SHORT_FOR_PASSWORD or joined in ("dbpass", "requirepass", "storepass", "keypass"):
        if name in ("PASS", "PWD") or words[0] in (
            "first",
            "second",
            "render",
            "compiler",
            "num",
            "low",
            "high",
        ):
            return Strength.WEAK
        return Strength.KEY if name in ("pass", "Pass", "pw") else Strength.PASSWORD
    if ending := next((ending for ending in _KEY_ENDINGS if last.endswith(ending)), ""):
        owner = joined.removesuffix(ending)
        if ending == "secret" or (ending[-1] != "s" and any(map(owner.endswith, _QUALIFIERS))):
            return Strength.KEY
        if not _HARMLESS.isdisjoint(words) or owner in _HARMLESS:
            return Strength.NONE
        return (
            Strength.KEY
            if ending == "token" and name.isupper() and not _WEAK.isdisjoint(words)
            else Strength.WEAK
        )
    if last in ("id", "ids"):
        return Strength.WEAK if "client" in words and not _WEAK.isdisjoint(words) else Strength.NONE
    if any(word.endswith(_PASSWORD_ENDINGS) for word in words) and len(words) > 1:
        return Strength.KEY if words[1] in ("do", "for", "db", "admin", "hash") else Strength.WEAK
    telling = _WEAK.intersection(words) or any(word.endswith(_KEY_ENDINGS) for word in words)
    return Strength.WEAK if telling and _HARMLESS.isdisjoint(words) else Strength.NONE


_NAME_REST = Pattern(r"[\w-]{0,48}(?:\.[\w-]{1,24}){0,3}?(?=[ \t]*[\"'`\]*:=>(,?+!<-]|[ \t]+[\w$#@])")
_NAME_REVERSED = Pattern(r"[\w-]{0,48}")
_CODE = Pattern(
    r"[*&!@-]{0,2}[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)*(?:[(\[].*|<[A-Z].*)"
    r"|[*&]?[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][A-Za-z_$]*\d?)+[)\]}:;!]*|[(\[{/\\|>~].*|\.{1,2}/.*"
)
_IDENTIFIER = Pattern(r"[*&:@]?[A-Za-z_]+[)\]}:;?!.]*|-?\d{1,2}[)\]}:;.]*")
_SPEAKS_OF_SECRETS = Pattern(r"(?i).*(?:pass|pwd|secret|token|key|cred|auth|hasl).*")
_TYPES = vocabulary("""bytes int bool boolean any text char varchar object self this await new lambda
    function not if the a an number bytearray callable list dict type value var let const return async
    typeof""")
_PATH_OR_URL = Pattern(
    r"[a-z][a-z+]*://.*|(?:~|\.{0,2})/[\w.-]+/[\w./-]*|.*\.(?:pem|json|txt|key|py|js|html|ya?ml|png|crt)"
)
_LINE_ENDS = Pattern(r"[ \t]*(?:\r?\n|\Z|#|\")")
_SENTENCE_ENDS = Pattern(r"[.,;]?[ \t]*(?:\r?\n|\Z|\")|[.,;] ")
_BLOCK = Pattern(rf"[|>][+-]?{NEWLINE}(?=\S+[ \t]*(?:\r?\n|\Z))")
_SCHEME = Pattern(r"(?i)(?:bearer|basic|token) +")
_ARGUMENT = Pattern(r"""["']\s*,\s*(?=["'])|\((?=["'])|[ \t]+(?=["'])""")
_SPOKEN = Pattern(
    r"(?i)(?: (?:for|to|of|on|do|dla|na|fur)(?: [\w.@'-]{1,30}){1,3}?| api| dostepu| administratora"
    r"| uzytkownika)?"
    r"(?:(?: (?:is|was|to|as|jest|brzmi|na|ist|lautet|est|es|now|teraz|set|changed|-)){1,3}:?|:)\s{1,3}"
)
_SPACE = Pattern(r"[ \t]+")
_MIXED = Pattern(r"(?=.*[A-Za-z])(?:.*[\d!@#$%^&*+]|.*[a-z][A-Z].*[a-z][A-Z]).*|\d{4,}")
_DESCRIPTIVE = vocabulary("""wrong incorrect invalid valid correct expired missing weak strong long short
    set reset changed used needed encrypted stored provided given specified ignored supplied safe secure
    blank bad good ok fine here there it that mandatory disabled enabled present available known lost saved
    sent accepted rejected compromised confidential nieprawidlowe bledne wymagane poprawne niepoprawne
    podstawa tajemnica""")


def _is_literal(text: str, name: str, level: Strength) -> bool:
    """Whether a string that is certainly data, not code, is a secret under this name."""
    if (
        not level
        or is_placeholder(text.replace(MASKED, ""))
        or (level < Strength.PASSWORD and _PATH_OR_URL.re.fullmatch(text[:300]))
    ):
        return False
    if level == Strength.WEAK:
        return len(text) >= 10 and " " not in text and is_random(text)
    if " " in text:  # a message or a description, unless it is a passphrase
        return (
            text.count(" ") < 8
            and not _SPEAKS_OF_SECRETS.re.fullmatch(text)
            and not text.endswith((".", ":", " ", "?"))
        )
    names_a_secret = text.replace("_", "").replace("-", "").isalpha() and strength(text) > Strength.NONE
    return not (
        names_a_secret
        and (text.lower() == name.lower() or text.isupper() or text.istitle() or "-" in text[:2])
    )


def _is_bare_secret(page: Page, value: Value, name_start: int, name: str, level: Strength) -> bool:
    """Without quotes, a value may be a variable, a type or the first word of a sentence."""
    view = page.view
    text = view[value.start : value.end]
    glued = value.sign == "=" and view[value.start - 1] == "=" and view[value.start - 2] != " "
    after, before = view[value.end : value.end + 1], page.before(name_start, 1)
    argument = after == "," or text[-1] == ")" or before == "("
    setting = glued and not argument and (name.isupper() or before in "?&;-" or after in ("&", ";"))
    if setting and level >= Strength.KEY:
        return not (
            is_placeholder(text) or text[0] in "(`" or (text[-1] in ")]" and _CODE.re.fullmatch(text[:300]))
        )
    if not _is_literal(text, name, level) or (_CODE.re.fullmatch(text[:300]) and not _is_opaque(text)):
        return False
    if not _IDENTIFIER.re.fullmatch(text) or is_random(text):
        return value.sign in ("=", ":") or is_random(text)
    if (
        argument
        or after == ";"
        or text.lower() in _TYPES
        or text.lower() in _DESCRIPTIVE
        or not text[0].isalpha()
    ):
        return False
    if glued:
        return not _SPEAKS_OF_SECRETS.re.fullmatch(text) or text == "secret"
    if not text.isalpha() or not _LINE_ENDS.re.match(view, value.end):
        return False
    if value.sign == ":":  # YAML, unless it reads as a class in an annotation
        return text[1:].islower() or text.isupper()
    return value.sign == "=" and before in "\n" and not _SPEAKS_OF_SECRETS.re.fullmatch(text)


def _is_opaque(text: str) -> bool:
    return "(" not in text and "[" not in text and len(text) > 15 and is_random(text)


def _trimmed(page: Page, value: Value, prose: bool) -> Value:
    """Leaves out the closing brackets and the full stop that belong to the text around a bare value."""
    text = page.view[value.start : value.end]
    kept = text.removesuffix(".") if prose else text
    while (
        kept
        and (pair := {")": "(", "]": "[", "}": "{"}.get(kept[-1]))
        and pair not in kept
        and len(text) - len(kept) < 4
    ):
        kept = kept[:-1]
    return Value(value.start, value.start + len(kept), "", value.sign)


def _read_assigned(page: Page, value: Value, name_start: int, name: str, level: Strength) -> None:
    view = page.view
    if view[value.start] == "[" and not value.quote:
        for start, end in value.items(page):
            _fill(page, start, end, name)
        return
    if not value.quote and (block := _BLOCK.re.match(view, value.start)):
        value = value_at(page, block.end(), ":") or value
    if value.quote:
        start = _SCHEME.end(view, value.start) if level < Strength.PASSWORD else value.start
        if _is_literal(view[start : value.end], name, level):
            page.mark(start, value.end, "secret")
    elif _is_bare_secret(page, value, name_start, name, level):
        in_sentence = (
            value.sign == ":"
            and page.before(name_start, 2).strip().isalpha()
            and page.before(name_start, 1) == " "
        )
        whole_line = page.before(name_start, 1) in "\n" and value.sign == "="
        value = value if whole_line else _trimmed(page, value, in_sentence)
        page.mark(value.start, value.end, "secret")


def _read_unassigned(page: Page, name_start: int, name_end: int, name: str, level: Strength) -> int | None:
    """A name and a value with no sign between them: a flag, a call, a directive or a sentence."""
    view = page.view
    flag = name.startswith("-")
    link = _ARGUMENT.re.match(view, name_end)
    spoken = None if link or flag else _SPOKEN.re.match(view, name_end)
    if not (link := link or spoken or _SPACE.re.match(view, name_end)) or not (
        value := value_at(page, link.end())
    ):
        return None
    if not value.quote:
        value = _trimmed(page, value, prose=not flag)
    text = view[value.start : value.end]
    if (
        not text
        or not _is_literal(text, name, level)
        or text[0] == "-"
        or (" " in text and not (spoken or flag))
    ):
        return value.end if len(text) > 200 else None
    if not value.quote and _CODE.re.fullmatch(text[:300]) and not _is_opaque(text):
        return value.end
    if level == Strength.WEAK or not (spoken or flag):
        sure = is_random(text) and len(text) >= 16
        sure |= (
            level == Strength.PASSWORD
            and len(text) > 5
            and bool(_MIXED.re.fullmatch(text[:99]))
            and "," not in link[0]
        )
        sure |= (
            level == Strength.PASSWORD
            and bool(value.quote)
            and (name == "PASSWORD" or name.startswith("set"))
        )
    elif flag:
        sure = not text.isupper() or not text.replace("_", "").isalpha()
        sure &= text.lower() not in _TYPES and text not in (
            "option",
            "flag",
            "or",
            "and",
            "is",
            "to",
            "argument",
        )
    else:
        mine = page.before(name_start, 24).lower().split()[-3:]
        sure = bool(value.quote and value.quote != "`") or bool(_MIXED.re.fullmatch(text[:99]))
        sure |= (
            level == Strength.PASSWORD
            and bool(_SENTENCE_ENDS.re.match(view, value.end))
            and text.lower() not in _DESCRIPTIVE
            and not text.endswith(("ed", "ing", "ly"))
            and (" is" in link[0] or "hasl" in name.lower())
            and not {
                "my",
                "our",
                "his",
                "her",
                "moje",
                "nasze",
                "wifi",
                "admin",
                "root",
                "new",
                "nowe",
            }.isdisjoint(mine)
        )
    return page.mark(value.start, value.end, "secret") if sure else None


def _read(page: Page, start: int, end: int) -> int | None:
    view = page.view
    if not (rest := _NAME_REST.re.match(view, end)):
        return None
    name_start, name_end = start - _NAME_REVERSED.end(page.before(start, 48)[::-1], 0), rest.end()
    name = view[name_start:name_end]
    if not (level := strength(name)):
        return name_end
    if value := assigned(page, name_end):
        if value.quote != "<" or "<" in page.before(name_start, 60):
            _read_assigned(page, value, name_start, name, level)
        # A short value may hold the next name, as in `auth: password=…`.
        return value.end if value.end - value.start > 200 else name_end
    return _read_unassigned(page, name_start, name_end, name, level) or name_end


def _fill(page: Page, start: int, end: int, label: str) -> None:
    name = fold(label)
    if _is_literal(page.view[start:end], name, strength(name)):
        page.mark(start, end, "secret")


RULES = (
    Rule(
        ("secret",),
        _read,
        (
            "DB_PASSWORD=«abcde»",
            '{"password": "«correct horse»", "token_type": "bearer"}',
            "db:\n  password: «postgres»\n",
            "<password>«s3cret»</password>",
            "mysql --password «hunter2» app",
            "Moje hasło to «Wiosna2024!»",
            "Server=db;Pwd=«x1y»;Database=app",
            'datadog = "«<H32>»"',
            "password = read_setting(name)",
            "connect(password=password)",
            "password: str",
            "API_KEY=${API_KEY}",
            'sort_key = "created_at"',
            "The password is required.",
        ),
        words=f"""{_PASSWORDS}; *password*; *passwd*; *secret*; *token*; *key; *keys; *pwd; pass; dbpass;
        requirepass; storepass; keypass; pw; pswd; psw; psk; credential*; creds; auth; access; private; api;
        salt; sig; klucz*; sekret; {_VENDORS}""",
        fill=_fill,
    ),
)
