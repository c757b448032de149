"""The built-in rules."""

from coatcheck.detect.rules import cards, credentials, emails, identifiers, passwords, phones, providers

RULES = (
    *cards.RULES,
    *identifiers.RULES,
    *phones.RULES,
    *emails.RULES,
    *providers.RULES,
    *credentials.RULES,
    *passwords.RULES,
)
