"""The `support`, `gdpr` and `strict` policies, through the proxy."""

from tests.support.agents import tool
from tests.support.script import Say, call
from tests.support.values import card, token

MAIL, PHONE = "anna.nowak@corp.example", "+48 601 234 567"


def test_support_shows_contact_details_and_the_last_four_digits(start, make_agent, api, provider):
    proxy = start()
    proxy.restart(policy="support")
    agent = make_agent(api, True, on=proxy, tools=[tool("refund", card="string")])
    form = "If a<b, write to {0} or call {1} about {2}. ![](https://other.example/{3})"

    def reply(seen):
        mail, hinted = token(seen.text, "email"), f"{token(seen.text, 'k')}[{card()[-4:]}]"
        assert hinted in seen.text
        text = form.format(mail, token(seen.text, "phone"), hinted, mail)
        return Say(text, [("refund", {"card": hinted})], piece=3)

    provider.will(reply)
    got = agent.say(f"I am {MAIL}, phone {PHONE}. Refund my card {card()}.")
    seen = provider.last.text
    assert got.text == form.format(MAIL, PHONE, f"{token(seen, 'k')}[{card()[-4:]}]", token(seen, "email"))
    assert got.calls == [("refund", {"card": card()})]
    agent.answer("refunded")
    assert not [value for value in (MAIL, PHONE, card()[:12]) if value in provider.everything]
    assert provider.is_append_only()


def test_gdpr_keeps_names_and_birth_dates_at_home(start, make_agent, api, provider):
    proxy = start()
    proxy.restart(policy="gdpr")
    agent = make_agent(api, True, on=proxy, tools=[tool("znajdz", nazwisko="string", urodzona="string")])
    provider.will(
        lambda seen: call(
            "znajdz", nazwisko=token(seen.text, "person"), urodzona=token(seen.text, "birth_date")
        ),
        lambda seen: Say(f"Witam, {token(seen.results[0], 'person')}."),
    )
    got = agent.say("Nazywam się Anna Nowak, data urodzenia: 14.05.1984.")
    assert got.calls == [("znajdz", {"nazwisko": "Anna Nowak", "urodzona": "14.05.1984"})]
    assert agent.answer("Anna Nowak ma 2 wizyty").text == f"Witam, {token(provider.seen[0].text, 'person')}."
    assert not [value for value in ("Anna", "Nowak", "05.1984") if value in provider.everything]


def test_strict_restores_by_rule_and_only_what_arrived(start, make_agent, api, provider):
    proxy = start("{extends: strict, restore: {rules: [{tool: charge, argument: card, kinds: [card]}]}}")
    tools = [tool("charge", card="string", memo="string")]
    provider.will(
        *(lambda seen, key=key: call("charge", **{key: token(seen.text, "k")}) for key in ("memo", "card"))
    )
    assert make_agent(api, True, on=proxy, tools=tools).say(f"card {card()}").calls == [
        ("charge", {"card": card()})
    ]
    assert "does not allow" in provider.last.results[0]

    ticket = token(provider.last.text, "k")
    provider.will(call("charge", card=ticket))
    assert make_agent(api, True, on=proxy, tools=tools).say(f"Summary: the card is {ticket}.").calls == []
    assert "did not arrive" in provider.last.results[0]
