"""Labels are data: each line counts, in any syntax."""

import json

import pytest

from coatcheck.detect.lexicon import examples, labels, rows, schemes
from coatcheck.detect.rule import phrases
from tests.detect.marked import check, detector

NUMBERS = [
    ("national_id", "SSN «536904399»"),
    ("national_id", "NHS number «943 476 5919»"),
    ("national_id", "national ID: «X1234567»"),
    ("national_id", "Personalausweisnummer: «L01X00T47»"),
    ("national_id", "n° de sécurité sociale : «295109912611193»"),
    ("national_id", "DNI «54362315-Z»"),
    ("national_id", "codice fiscale «00743110157»"),
    ("national_id", "BSN «1112.22.333»"),
    ("national_id", "CPF «390.533.447-05»"),
    ("national_id", "rodné číslo «7103192745»"),
    ("national_id", "CPR-nr. «211062-5629»"),
    ("national_id", "isikukood «36805280109»"),
    ("national_id", "CNP «1630615123457»"),
    ("national_id", "TAJ szám: «123 456 788»"),
    ("national_id", "OIB «33392005961»"),
    ("national_id", "ЕГН «7523169263»"),
    ("national_id", "PPSN «6433435F»"),
    ("tax_id", "Tax ID: «12-3456789»"),
    ("tax_id", "Faktura VAT 112/03/2025\n\nVAT no. «GB 980 7806 84»"),
    ("tax_id", "Steuer-ID: «36 574 261 809»"),
    ("tax_id", "SIRET «732 829 320 00074»"),
    ("tax_id", "NIF «501964843»"),
    ("tax_id", "DIČ: «CZ25123891»"),
    ("tax_id", "adóazonosító jel: «8071592153»"),
    ("tax_id", "CVR «13585628»"),
]
SAMPLES = [
    *((words, "4839201756") for kind in ("national_id", "tax_id") for _, words in schemes(kind)),
    (labels("password"), "Otter-quilt9"),
    (labels("phone"), "601234567"),
    (labels("address"), "Kestrel Rise 5"),
    (labels("card", "card number"), "9000000000000001"),
    (labels("passport", "driving licence"), "ZS0000177"),
]


@pytest.mark.parametrize("example", [example for row in rows("pairs") for example in examples(row[3:])])
def test_a_way_to_print_a_label_with_its_value(example):
    assert len(detector().scan(json.dumps(example.replace("«", "").replace("»", "")))) == len(check(example))


@pytest.mark.parametrize(("kind", "example"), NUMBERS)
def test_a_number_after_its_label(kind, example):
    assert [span.kind for span in check(example)] == [kind]


@pytest.mark.parametrize(
    "syntax",
    [
        lambda key, value: json.dumps({key: value}),
        "{}: {}".format,
        "id,{}\n1,{}\n".format,
        "<{0}>{1}</{0}>".format,
    ],
    ids=["json", "yaml", "csv", "xml"],
)
def test_every_label_works_in_every_syntax(syntax):
    keys = [(word.strip("*").replace(" ", "_"), value) for words, value in SAMPLES for word in phrases(words)]
    missed = [
        key for key, value in keys if value not in [s.text for s in detector().scan(syntax(key, value))]
    ]
    assert [key for key in missed if key not in ("l_k", "r_c")] == []  # two letters alone may be variables
