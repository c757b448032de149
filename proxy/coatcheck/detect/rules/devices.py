"""The configuration of a router or a switch, where only a keyword stands before a secret."""

from coatcheck.detect.rule import MASKED, Haystack, Pattern, Rule, vocabulary
from coatcheck.detect.rules.literals import is_placeholder
from coatcheck.detect.rules.secret_values import PLAIN_WORDS

_STATEMENT = Pattern(r"(?m)^ *+(?!no |description |remark |banner |service )[a-z][^\n\r]{0,300}+(?=\r|$)")
_SECRET = Pattern(
    r"""(?x) (?<!\S)
    (?: pass(?:word|wd) | secret | key | key-string | (?:authentication|server)-key
      | pre-shared-key(?:[ ](?:local|remote))? | md5 | sha
      | priv[ ](?:3?des|aes[ ]\d+) | version[ ](?:1|2c) | (?<=\d[ ])authentication(?:[ ]text)? )
    (?:[ ](?:\d|encrypted|clear|cipher|simple))?+ [ ]"? ([^\s"(=]\S{2,}?) "?
    (?= [ ]*$ | [ ](?:\d$|address|encrypted|priv|role|timeout) )"""
)
_KEYWORDS = PLAIN_WORDS | vocabulary(
    "md5 sha sha1 aes rsa encryption chain strength-check management recovery message-digest pre-share"
)


def _read(page: Haystack, *_: int) -> int:
    view = page.view
    for statement in _STATEMENT.re.finditer(view):
        for secret in _SECRET.re.finditer(view, *statement.span()):
            text = secret[1].replace(MASKED, "")
            if not (is_placeholder(text) or text in _KEYWORDS or (text.isdigit() and len(text) < 4)):
                page.add(*secret.span(1), "secret")
    return len(view)


RULES = (
    Rule(
        ("secret",),
        _read,
        (
            "line vty 0 4\n password «plover»\n login\nno password strength-check",
            "enable secret «plover»\nkey chain A\n key 1\n  key-string «shrike»\nservice password-encryption",
            "interface Vlan1\n standby 1 authentication «plover»\n ip ospf message-digest-key 1 md5 «shrike»",
            "snmp-server user ops all v3 auth sha «plover» priv aes 128 «shrike»",
            "username and password required",
        ),
        shape=r"(?m:^)(?:!\r?\n[a-z]{2,}[ -]|interface [A-Za-z-]+ ?\d[\d/.]*\r?\n|line (?:vty|con) \d"
        r"|(?:snmp|radius|tacacs)-server [a-z]|router (?:bgp|ospf) \d| +key-string | +neighbor \d"
        r"|(?:enable|vtp|username \S+(?: privilege \d+)?) (?:password|secret) \S+(?:\r?\n|$))",
    ),
)
