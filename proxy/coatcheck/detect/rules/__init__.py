"""The built-in rules."""

from coatcheck.detect.rules import (
    address_labels,
    addresses,
    cards,
    credentials,
    emails,
    identifiers,
    introduced,
    markings,
    passwords,
    people,
    phones,
    private_keys,
    providers,
    traces,
)

RULES = tuple(
    rule
    for module in (
        cards,
        identifiers,
        phones,
        introduced,
        emails,
        providers,
        credentials,
        private_keys,
        passwords,
        addresses,
        address_labels,
        traces,
        markings,
        people,
    )
    for rule in module.RULES
)
