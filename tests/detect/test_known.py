"""The quick test for known values must never rule out one that the full search would find."""

from hypothesis import given, settings
from hypothesis import strategies as st

from coatcheck.detect import Known
from coatcheck.tokens import Value
from tests.detect.marked import detector, generated


def value(kind, text, canonical=None):
    return Value(f"{kind}-222222222222", kind, text, text, canonical or text)


PHONE = value("phone", "+48 601 234 567", "+48601234567")
KNOWN = Known([value("secret", "ops@corp.test!x9"), value("secret", "nasty123")], [Known([PHONE])])
PIECES = [
    *("ops@corp.test", "!x9", "nasty123", "\\nasty123", "nasty%3123", "bmFzdHkxMjM=", "password="),
    *("+48 ", "601 234 567", "601%20234567", "601234567", "６01234567", "tel. "),
    *" \n\"',\\%",
]


def pieces(text):
    return [text[span.start : span.end] for span in detector().scan(text)]


def covered(text, spans):
    return {at for span in spans for at in range(span.start, span.end) if text[at].isalnum()}


@settings(max_examples=500)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), max_size=3))
def test_no_value_is_ruled_out(texts):
    bare = any(covered(text, KNOWN.find(text)) - covered(text, detector().scan(text)) for text in texts)
    assert KNOWN.adds_to(texts, [piece for text in texts for piece in pieces(text)]) or not bare


def test_a_number_after_a_percent_sign_is_no_escape():
    known, text = Known([PHONE]), "WHERE phone LIKE %601234567%"
    assert known.adds_to([text], pieces(text))
    assert [text[span.start : span.end] for span in known.find(text)] == ["601234567"]


def test_values_that_rules_found_need_no_second_search():
    text = "password=nasty123 tel. +48 601 234 567"
    assert not KNOWN.adds_to([text], pieces(text))
    assert KNOWN.adds_to([text, "ref 601234567"], pieces(text))


def test_a_secret_with_signs_is_found_when_cut_short():
    secret = generated("Zq8$<A26>")
    text = f"using {secret[:22]}..."
    assert [span.text for span in Known([value("secret", secret)]).find(text)] == [secret[:22]]


def test_a_value_too_long_for_an_automaton_is_found():
    text = " ".join(f"word{n}" for n in range(20_000))
    known = Known([Value("confidential-2aaaaaaaaaaa", "confidential", text, text, text)])
    assert [span.text for span in known.find(f"One: {text}. Two: {text}. No: {text[:-1]}")] == [text] * 2
