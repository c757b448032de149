"""The built-in rules. Each is named after its module."""

from msgspec.structs import replace

from coatcheck.detect.rules import (
    address_labels,
    addresses,
    bare_addresses,
    cards,
    credentials,
    devices,
    emails,
    frames,
    identifiers,
    introduced,
    markings,
    mentions,
    passwords,
    people,
    phone_labels,
    phones,
    private_keys,
    providers,
    segments,
    traces,
)

RULES = tuple(
    replace(rule, name=module.__name__.rpartition(".")[2].replace("_", " "))
    for module in (
        cards,
        identifiers,
        phone_labels,
        phones,
        introduced,
        emails,
        providers,
        frames,
        credentials,
        devices,
        private_keys,
        mentions,
        passwords,
        addresses,
        bare_addresses,
        address_labels,
        segments,
        traces,
        markings,
        people,
    )
    for rule in module.RULES
)
