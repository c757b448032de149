import json
import os
import random
import string
from concurrent.futures import ThreadPoolExecutor
from re._parser import parse

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coatcheck.detect import Detector, Known, canonicals, merge, spreads
from coatcheck.detect.rules import RULES
from coatcheck.detect.rules.providers import FORMATS, body_pattern
from coatcheck.errors import CoatcheckError
from coatcheck.policy.schema import Kind
from coatcheck.tokens import Value
from tests.detect.marked import TOKEN, check, detector, generated, masked

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)
PIECES = [
    *"\"'\\\n\t :=,;&%{}[]<>-@.ż🧥\u200b",
    *[
        "password",
        "token",
        "PESEL",
        "tel",
        "address",
        "card",
        "cvv",
        "abc",
        "Bearer ",
        "%22",
        "&quot;",
        "\\n",
        "\\u0041",
    ],
    *[
        "4111111111111111",
        "44051401359",
        "ops@corp.test",
        "+48 601 234 567",
        "ul. Polna 3",
        "123",
        "\nCONFIDENTIAL\n",
    ],
    *[
        "://a:",
        "Traceback (most recent call last):\n  /home/",
        "curl -u a:",
        "Cookie: sid=",
        "“",
        "-password",
        "Mr ",
        "Ann ",
        "a b c d ",
    ],
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
documents = st.recursive(
    texts | st.sampled_from([4111111111111111, -44051401359, 4111111111111111.0, 1234, None, True]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["password", "pin", "pesel", "phone", "address", "x"]), inner, max_size=3
        )
        | inner.map(lambda value: json.dumps([value]))
    ),
    max_leaves=6,
)


def spelled(pattern, rng):
    """A random text that matches a parsed pattern. Hypothesis would draw `0000…`, which is a placeholder."""
    text = ""
    for operation, argument in pattern:
        match operation.name:
            case "LITERAL":
                text += chr(argument)
            case "BRANCH":
                text += spelled(rng.choice(argument[1]), rng)
            case "MAX_REPEAT":
                text += "".join(spelled(argument[2], rng) for _ in range(min(argument[1], argument[0] + 8)))
            case "IN":
                ranges = [range(item[0], item[1] + 1) for kind, item in argument if kind.name == "RANGE"]
                singles = [chr(item) for kind, item in argument if kind.name == "LITERAL"]
                words = any(kind.name == "CATEGORY" for kind, _ in argument)
                chars = [chr(code) for codes in ranges for code in codes]
                text += rng.choice(string.ascii_letters + string.digits if words else chars or singles)
    return text


def value(kind, text, canonical=None):
    return Value(TOKEN, kind, text, text, canonical or text)


@seeded
@given(texts | st.text())
def test_spans_are_ordered_and_apart(text):
    edges = [edge for span in detector().scan(text) for edge in (span.start, span.end - 1, span.end - 0.5)]
    assert edges == sorted(edges)
    assert all(0 <= edge < len(text) for edge in edges)


@seeded
@given(documents, st.booleans(), st.sampled_from([None, 2]))
def test_json_stays_json(document, ascii_only, indent):
    text = json.dumps([document], ensure_ascii=ascii_only, indent=indent)
    assert len(json.loads(masked(text))) == 1


@seeded
@given(st.text(st.sampled_from("ab1\"\\'&;, {}ż"), min_size=1, max_size=8), st.integers(1, 3))
def test_a_password_in_json_is_read_exactly(middle, depth):
    password = f"Q7{middle}z9".replace(" ", "_").replace("{", "(")
    text = json.dumps({"password": password, "user": "ann"})
    for _ in range(depth - 1):
        text = json.dumps({"body": text})
    assert [span.text for span in detector().scan(text)] == [password]


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ('{"n": 4111111111111111}', '"'),
        ("[1, 4111111111111111.0, 2]", '"'),
        (json.dumps({"body": '{"n": 4111111111111111}'}), '\\"'),
        ('{"n": "4111111111111111"}', ""),
        ("1,4111111111111111,2", ""),
    ],
)
def test_a_bare_number_names_its_quote(text, quote):
    assert [span.quote for span in detector().scan(text)] == [quote]


@pytest.mark.parametrize(
    ("label", "text", "kinds"),
    [
        ("password", "abc", ["secret"]),
        ("hasło", "a b", ["secret"]),
        ("userSsn", "536904399", ["national_id"]),
        ("pesel", "44051401358", ["pesel"]),
        ("address1", "Polna 3", ["address"]),
        ("homePhone", "601234567", ["phone"]),
        ("Authorization", "Bearer abc123", ["secret"]),
        ("cvv", "123", ["card_code"]),
        ("date_of_birth", "1990-04-05", ["birth_date"]),
        ("last_name", "Li", ["person"]),
        ("password", TOKEN, []),
        ("password", "", []),
        ("password_file", "abc", []),
        ("address", "10.0.0.1", []),
        ("key", "created_at", []),
    ],
)
def test_a_key_describes_its_value(label, text, kinds):
    assert [span.kind for span in detector().scan(text, label=label)] == kinds


def test_evident_values_need_no_label():
    spans = detector().scan("ops@corp.test password=abc12")
    assert [span.by_shape for span in spans] == [True, False]


def test_system_prompts_seal_nothing():
    check(
        "CONFIDENTIAL\nYou are the helper of «ops@corp.test» today.",
        lambda text: detector().scan(text, sealing=False),
    )


def test_an_allowed_kind_shadows_no_other():
    allowing = Detector({"confidential": Kind(action="allow"), "email": Kind()})
    check("CONFIDENTIAL\nWrite to «ops@corp.test» about 4111111111111111.", allowing.scan)


def test_a_key_that_starts_like_a_token_is_found():
    check("«sk-3abcdefabcde<H20>»")


@pytest.mark.parametrize(
    ("prefix", "body"), [entry[1:3] for entry in FORMATS], ids=[entry[0] for entry in FORMATS]
)
def test_each_format_is_found_with_no_label(prefix, body):
    rng = random.Random(prefix)
    key = spelled(parse(f"(?:{prefix}){body_pattern(body)}"), rng)
    check(f"see «{key}» here")


def test_a_telling_prefix_needs_no_random_look():
    check("«" + "ACCA" + "BANANAPAPAYAMELO» and «" + "xoxb" + "-banana-papaya»")


def test_threads_share_a_detector():
    text = generated("ops@corp.test ghp_<A36> ul. Polna 3 ") * 200
    with ThreadPoolExecutor(4) as pool:
        assert {
            len(spans) for spans in pool.map(Detector({"email": Kind(), "secret": Kind()}).scan, [text] * 8)
        } == {400}


def test_own_kinds():
    own = Detector(
        {
            "customer": Kind(pattern=r"KL-\d{4}", fields=("customerRef",), exceptions=("KL-0000",)),
            "project": Kind(words=("Elm", "Żuraw Biały", *(f"word{n}x" for n in range(5000)))),
            "email": Kind(exceptions=("@corp.test", "help@other.test")),
        }
    )
    check("«Elm» uses Elmwood, risk-assessment-pipeline-nightly, «żuraw biały» and «word77x»", own.scan)
    check('🧥 «KL-1234» «KL-１２３４» KL-0000 {"customer_ref": «77», "other_customer_ref": 1}', own.scan)
    check("ops@corp.test Help@other.test «ann@other.test» customer-3fqa2mx5d7bc", own.scan)
    assert [span.kind for span in own.scan("x", label="customerRef")] == ["customer"]


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (Kind(pattern="(a"), "missing \\)"),
        (Kind(pattern="a*"), "empty"),
        (Kind(model="any"), "only `person`"),
    ],
)
def test_a_bad_kind_names_its_fault(kind, cause):
    with pytest.raises(CoatcheckError, match=f"kinds.customer.*{cause}"):
        Detector({"customer": kind})


@pytest.mark.skipif(
    "COATCHECK_TEST_MODEL" not in os.environ, reason="set COATCHECK_TEST_MODEL to a NER model"
)
@pytest.mark.filterwarnings("ignore")
def test_a_model_finds_names():
    model = Detector({"person": Kind(model=os.environ["COATCHECK_TEST_MODEL"])})
    assert model.slow
    check("It rained all day. " * 200 + "Then «Sarah Connor» flew to Paris.", model.scan)


def test_a_model_that_cannot_load_stops_start_up(tmp_path):
    with pytest.raises(CoatcheckError, match=r"kinds\.person\.model"):
        Detector({"person": Kind(model=str(tmp_path))})


def test_known_values_are_found_in_any_spelling():
    known = Known(
        [
            value("secret", 'p@ss "w\\0rd'),
            value("secret", "nasty123"),
            value("phone", "601 234 567", "+48601234567"),
            value("pesel", "44051401358"),
        ]
    )
    check('«p@ss "w\\0rd» «p%40ss%20%22w%5C0rd» "«p@ss \\"w\\\\0rd»" «bmFzdHkxMjM=»', known.find)
    check("«nasty123», C:\\«nasty123», NASTY123 dynasty123 nasty1234", known.find)
    spans = check("«601-234-567» «+48 601234567» «440514 01358» 9601234567", known.find)
    assert [span.canonical for span in spans] == ["+48601234567", "+48601234567", "44051401358"]
    assert [span.quote for span in known.find('{"a": 44051401358}')] == ['"']


def test_a_known_value_takes_no_quote_of_json():
    check('{"abc123": "«abc123\\"»"}', Known([value("secret", 'abc123"')]).find)


def test_short_values_and_plain_words_do_not_spread():
    values = [value("secret", "postgres"), value("card_code", "123"), value("secret", "secret")]
    assert not any(map(spreads, values))
    check("postgres 123", Known(values).find)
    check(f"«postgres» «123» 1234 {TOKEN} [redacted secret]", Known(values, everywhere=False).find)


def test_overlaps_become_one_span():
    text = "a «hunter2 ops@corp.test», thanks"
    known = Known([value("secret", "hunter2 ops")])
    (span,) = check(text, lambda text: merge(text, detector().scan(text) + known.find(text)))
    assert span.text == "hunter2 ops@corp.test"


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("4111-1111-1111-1111", "4111 1111 1111 1111"),
        ("601234567", "+48 601 234 567"),
        ("OPS@corp.test ", "ops@corp.test"),
        ("Hunter2", "password=Hunter2"),
        ("123-456-32-18", "NIP PL1234563218"),
        ("ul. polna 3", "ul. Polna 3"),
    ],
)
def test_a_typed_value_leads_to_its_canonical_form(typed, text):
    (span,) = detector().scan(text)
    assert (span.kind, span.canonical) in canonicals(typed)


def test_an_excepted_number_does_not_excuse_another_inside_it():
    finder = Detector({"phone": Kind(exceptions=("+49*",)), "pesel": Kind()})
    check("+49 «44051401359», thanks", finder.scan)


def test_a_batch_finds_in_each_text_what_it_would_find_alone():
    examples = [generated(text).replace("«", "").replace("»", "") for rule in RULES for text in rule.examples]
    halves = [half for text in examples for half in (text[: len(text) // 2], text[len(text) // 2 :])]
    texts = [(text, "", True) for text in (*examples, "", *halves, "x " * 30_000 + examples[0], *examples)]
    texts += [("otter", "password", True), ("otter", "", True), *((text, "", False) for text in examples)]

    alone = [detector().scan(text, label=label, sealing=sealing) for text, label, sealing in texts]

    assert detector().scan_all(texts, {}) == alone


@pytest.mark.parametrize(
    "example",
    [
        "«+49 4111 1111 1111 1111»",
        "tel. «+48 601 234 567» lub «602345678»",
        "tel. «(415) 555-0132 12»",
        '"cards": ["«4111111111111111»", "«501800000009»"]',
    ],
)
def test_a_settled_number_hides_none_that_overlaps_or_follows_it(example):
    check(example)
