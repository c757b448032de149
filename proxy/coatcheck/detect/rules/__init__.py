"""The built-in rules."""

from coatcheck.detect.rules import (
    addresses,
    cards,
    credentials,
    emails,
    identifiers,
    markings,
    passwords,
    people,
    phones,
    providers,
    traces,
)

RULES = tuple(
    rule
    for module in (
        cards,
        identifiers,
        phones,
        emails,
        providers,
        credentials,
        passwords,
        addresses,
        traces,
        markings,
        people,
    )
    for rule in module.RULES
)
