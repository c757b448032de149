"""Declaring that a value is no secret, and taking that back. `store.allowed.every()` lists them."""

import asyncio

from coatcheck import tokens
from coatcheck.audit import operators
from coatcheck.errors import CoatcheckError
from coatcheck.store.allowed import REFRESH_SECONDS
from coatcheck.store.store import Store


async def owners(store: Store, token: str) -> list[bytes]:
    """Whom allowing this token would cover. Raises if it cannot be allowed."""
    if not (found := list(await store.vault.holding(token := _checked(token)))):
        raise CoatcheckError("The vault has no value with that token. `coatcheck tail` shows recent tokens.")
    if await store.allowed.forbidden(token):
        raise CoatcheckError("The policy that masked this value has `allow: false`, so it stays masked.")
    return found


async def allow(store: Store, token: str) -> None:
    """Returns once every worker leaves the value alone."""
    covered, token = await owners(store, token), tokens.without_suffix(_checked(token))
    write = store.allowed.add(token, covered, operators.operator())
    await operators.record(store, "allow", tokens=[token], writes=[write])
    await asyncio.sleep(REFRESH_SECONDS)


async def undo(store: Store, token: str, actor: str = "") -> None:
    """Returns once every worker masks the value again."""
    token = tokens.without_suffix(_checked(token))
    if token not in [each.token for each in await store.allowed.every()]:
        raise CoatcheckError("That token is not allowed. `coatcheck allow --list` shows those that are.")
    await operators.record(
        store, "allow --undo", tokens=[token], writes=[store.allowed.remove(token)], actor=actor
    )
    await asyncio.sleep(REFRESH_SECONDS)


def _checked(token: str) -> str:
    token = token.strip().partition("[")[0]  # without a hint
    if not tokens.TOKEN.fullmatch(token):
        raise CoatcheckError("That is no token. One looks like secret-3fqa2mx5d7bc.")
    return token
