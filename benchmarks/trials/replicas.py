"""Two replicas on PostgreSQL send what one proxy on SQLite sends, and release a `once` call once."""

import asyncio
import itertools
import subprocess

from benchmarks.trials.rig import ONCE, Rig, count, request, run
from tests.support.agents import STATEFUL, STATELESS, tool
from tests.support.process import COATCHECK, Served
from tests.support.provider import Provider
from tests.support.script import Say, call
from tests.support.values import card, orders_json, token

RACERS = 16


def converse(provider: Provider, proxies: list[Served]) -> list[bytes]:
    """On every API, a story with a clock, a handle, a hidden turn and a restore. Proxies take turns."""
    provider.reset()
    provider.numbers = itertools.count()
    for (name, kind), stream in itertools.product((STATELESS | STATEFUL).items(), (False, True)):
        agent = kind(proxies[0], stream, [tool("orders"), tool("pay", card="string")])
        if name == "conversation":
            agent.options["conversation"] = f"conv_{len(provider.seen)}"
        provider.apis["/responses"].__init__()
        provider.will(
            Say(calls=[("orders", {})], thinking=True),
            lambda seen: call("fetch_slice", handle=token(seen.text, "w"), sql="SELECT max(kwota) FROM data"),
            lambda seen: call("pay", card=token(seen.text, "k")),
        )
        steps = (
            ("say", f"Pay with {card()}"),
            ("answer", orders_json()),
            ("answer", card()),
            ("say", "Thanks"),
        )
        for minute, ((verb, text), proxy) in enumerate(zip(steps, itertools.cycle(proxies))):
            agent.system = f"Be brief.\nCurrent time: 10:0{minute}"
            with agent.connect(proxy, f"sk-{name}-{stream}") as agent.sdk:
                getattr(agent, verb)(text)
    assert not provider.rejected
    return [seen.raw for seen in provider.seen]


async def trial(rig: Rig) -> None:
    provider = Provider()
    with await rig.serve():  # makes the working keys, which both stores then share
        rig.use_postgres()
    move = [COATCHECK, "move", "--data-dir", rig.data_dir, "--database", rig.database]
    await asyncio.to_thread(subprocess.check_output, move)
    alone = converse(provider, [await rig.serve(upstream=provider.url, database=None)])
    in_turn = converse(provider, [await rig.serve(upstream=provider.url) for _ in range(2)])
    assert alone == in_turn
    print(f"all {len(alone)} upstream bodies are the same, byte for byte")

    replicas, races = (
        [await rig.serve(ONCE + "\nbudget: {daily_tokens: 1000000000}") for _ in range(2)],
        count(100),
    )
    for order in range(races):
        asks = (rig.ask(replicas[n % 2], request(order, card(order))) for n in range(RACERS))
        assert len([call for call in await asyncio.gather(*asks) if call]) == 1
    print(f"{races} races of {RACERS} requests each released one call; {await rig.check_audit()}")
    assert "deadlock" not in (rig.cluster.folder / "log").read_text()


if __name__ == "__main__":
    run(trial)
