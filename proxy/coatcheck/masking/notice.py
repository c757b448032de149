"""What the model is told about tokens. Every request pays for it, so it has only what cannot be asked for."""

from coatcheck.policy import Policy

_TOKENS = (
    "Tokens like email-… hide values (_suffix: same value respelt). "
    "Give tools tokens or parts: TOKEN.street, .city."
)


def notice(policy: Policy) -> str:
    masked = [name for name, kind in policy.kinds.items() if kind.action == "token"]
    shown = [name for name in masked if name in policy.restore.text]
    if not (shown or policy.restore.links):
        return f"{_TOKENS} Replies don't restore them: tell the user it's hidden, and where to look."
    if shown == masked:
        return f"{_TOKENS} Write them in replies too: the user sees the values."
    restored = ", ".join([*shown, "copied links"]) if policy.restore.links else f"{', '.join(shown)} tokens"
    return f"{_TOKENS} Replies restore {restored}; say others are hidden."
