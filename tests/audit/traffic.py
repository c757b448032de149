"""A proxy, some traffic through it, and its commands."""

import json
import time

from tests.support.agents import tool
from tests.support.script import call
from tests.support.values import token

TOOLS = [tool("lookup", value="string"), tool("http_request", url="string")]


def spaced(number):
    return " ".join(number[at : at + 4] for at in range(0, len(number), 4))


class Desk:
    def __init__(self, proxy, make_agent, provider):
        self.proxy, self.provider = proxy, provider
        self._make_agent = make_agent

    def agent(self, api="chat", stream=False, **options):
        return self._make_agent(api, stream, on=self.proxy, **{"tools": TOOLS} | options)

    def look_up(self, text, prefix, **options):
        """Two exchanges: the model hands the text's token to a tool, and gets its result."""
        agent = self.agent(**options)
        self.provider.will(lambda seen: call("lookup", value=token(seen.text, prefix)))
        agent.say(text)
        agent.answer("found")
        return agent

    def run(self, *words, code=0, **options):
        self.settle()
        result = self.proxy.cli(*words, **options)
        assert result.exit_code == code, result.output
        return result

    def settle(self):
        """The end of an exchange that restored nothing is written just after its reply."""
        sql = "SELECT id FROM audit WHERE event = 'request' EXCEPT SELECT id FROM audit WHERE event = 'reply'"
        for _ in range(20):
            if not self.read(sql):
                return
            time.sleep(0.02)

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def lines(self, *words):
        return [json.loads(line) for line in self.run(*words, "--json").stdout.splitlines()]

    def ids(self, *filters):
        """Oldest first."""
        return [row["id"] for row in self.lines("audit", "list", "--limit", "1000", *filters)][::-1]

    def find(self, value, *options):
        found = self.json("audit", "find", *options, input=value + "\n")
        return found | {"how": [sighting["how"] for sighting in found["sightings"]]}

    def read(self, sql, *params):
        return self.proxy.with_store(lambda store: store.journal.read(sql, params))

    def write(self, sql, *params):
        return self.proxy.with_store(lambda store: store.journal.change((sql, [params])))

    def files(self):
        return b"".join(path.read_bytes() for path in self.proxy.settings.data_dir.iterdir())
