"""Through the proxy and its real detector: files come back whole, and programs get exact values."""

import base64
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import product

import pytest

from tests.support.agents import STATELESS, tool
from tests.support.script import Say, call
from tests.support.values import TOKEN, api_key, card, orders_json, password, pesel, token, tokens

SECRET, KEY, CARD, PESEL = password(51), api_key(51), card(51), pesel(51)
BODY = [f"{password(n)}{password(n + 1)}{password(n + 2)}{password(n + 3)}+/Ab" for n in range(0, 16, 4)]
PEM = ["-----BEGIN " + "PRIVATE KEY-----", *BODY, "-----END " + "PRIVATE KEY-----"]
WHOLE, ESCAPED, INDENTED = (between.join(PEM) for between in ("\n", "\\n", "\n  "))
FILES = {
    ".env": f"""# local
DB_PASSWORD="{SECRET} $x\\"y"
SMTP_PASSWORD='{SECRET}\\n#'
export GITHUB_TOKEN={KEY}
DB_URL=postgres://app:{SECRET}%40x@db.corp.example/app
ADMIN=o'neil@corp.example
PRIVATE_KEY="{ESCAPED}"
""",
    "windows.env": f"DEBUG=0\r\nDB_PASSWORD={SECRET}\r\nMAIL=ops@corp.example\r\n",
    "customer.json": f"""{{
  "pesel": {PESEL}, "card": {CARD}, "again": "{CARD}", "price": 1.10, "big": 1E+3,
  "phone":
    601234567,
  "cards": [{CARD}, "{CARD}"],
  "password": "{SECRET}\\"\\\\\\/\\u0142",
  "address": "ul. D\\u0142uga 12\\/4, 00-238 Warszawa",
  "home": "ul. Żółta 3, 00-238 Warszawa",
  "note": "Write to\\nanna@corp.example\\tsoon \\ud83e\\udde5",
  "nested": "{{\\"pesel\\": {PESEL}, \\"password\\": \\"{SECRET}\\\\\\\\z\\"}}",
  "private_key": "{ESCAPED}\\n"
}}
""",
    "values.yaml": f"""db:
  password: '{SECRET}''s'
  secret: "{SECRET}\\t\\"q"
  api_key: {KEY}  # rotated
  pesel: {PESEL}
contacts:
  - anna@corp.example
  - {{phone: +48 601 234 567}}
address: ul. Długa 12/4, 00-238 Warszawa
key: |
  {INDENTED}
""",
    "people.csv": f"""name,email,pesel,phone,address,password
Anna,anna@corp.example,{PESEL},+48 601 234 567,"ul. Długa 12/4, 00-238 Warszawa","{SECRET},""x"
"Neil, O",o'neil@corp.example,{pesel(52)},601234567,"221 Baker Street,
London NW1 6XE",{SECRET}
""",
    "settings.py": f'''# Maintainer: o'neil@corp.example
PASSWORD = '{SECRET}\\'s'
API_SECRET = r"{SECRET}\\d"
HEADERS = {{"Authorization": f"Bearer {KEY}"}}
CUSTOMER = {{"pesel": {PESEL}, "card": "{CARD}"}}
KEY = """{WHOLE}"""
''',
    "client.ts": f"const password = `{SECRET}\\`$`;\nconst url = 'https://a.example/?to=anna%40corp.example';\n",
    "secret.yaml": f"kind: Secret\ndata:\n  token: {base64.b64encode(KEY.encode()).decode()}\n",
    "page.html": '<a href="mailto:anna&#64;corp.example">+48&nbsp;601&nbsp;234&nbsp;567</a>\n',
    "plan.md": 'CONFIDENTIAL\n\nWe buy "Acme" in C:\\new\\2027.\n\n\tTell nobody.\n',
    "id_key": WHOLE + "\n",
    "reply.eml": "You wrote:\n" + "".join(f"> {line}\n" for line in PEM) + "Rotate it.\n",
    "app.log": "".join(f"app-1 | 10:00:0{n} {line}\n" for n, line in enumerate(PEM)),
    "tty.log": f"\x1b[32mok\x1b[0m {KEY[:9]}\x1b[1m{KEY[9:]}\x1b[0m\n",
    "order.eml": "Content-Transfer-Encoding: quoted-printable\n\n"
    f"Karta {CARD[:9]}=\n{CARD[9:]}, has=C5=82o: {SECRET}=3D\n",
    "pom.xml": f"<server>\n<password>{SECRET}&amp;x</password>\n<!-- token: {SECRET}&y -->\n</server>\n",
    "dump.sql": f"INSERT INTO users (id, email, password) VALUES (1, N'olga@corp.example', '{SECRET}''s');\n",
    "test_trace.py": r"""A = "Traceback (most recent call last):\n  File \"C:\\Users\\nina\\a.py\", line 1"
B = 'Traceback (most recent call last):\n  File "C:\\Users\\nina\\b.py", line 1, in f'
"""
    'MORE = """Traceback (most recent call last):\n  File "C:\\\\Users\\\\nora\\\\a.py", line 1, in f\n"""\n',
    "deltas.py": f"DELTAS = [1, -{PESEL}, 2]\nOTHERS = [-{PESEL}]\n",
    "deltas.json": f"[1, -{PESEL}, 2]\n",
}


def numbered(gutter):
    pattern = "(?m)^ *" + re.escape(gutter.format(7).lstrip(" 0")).replace("7", r"\d+")
    return (
        lambda text: "".join(gutter.format(n) + line for n, line in enumerate(text.splitlines(True), 1)),
        lambda shown: re.sub(pattern, "", shown),
    )


# The steps by which a tool shows a file, each with how a model reads the file out of that.
WRAPPED = (lambda text: json.dumps({"content": text}), lambda shown: json.loads(shown)["content"])
READERS = {
    "raw": [],
    "json": [WRAPPED],
    "cat": [numbered("{:6}\t")],
    "cat json": [numbered("{:6}\t"), WRAPPED],
}
GUTTERS = {gutter: [numbered(gutter)] for gutter in ("{:6}→", "{:2} | ", "{:05}| ", "{:6}|", "{}: ", "L{}: ")}
CASES = [*product(FILES, READERS), *product(("values.yaml", "people.csv", "plan.md"), GUTTERS)]


@pytest.mark.parametrize(("path", "reader"), CASES)
def test_a_file_is_written_back_byte_for_byte(make_agent, provider, path, reader):
    steps = (READERS | GUTTERS)[reader]

    def write(seen):
        text = reduce(lambda shown, step: step[1](shown), reversed(steps), seen.results[0])
        return Say(calls=[("write_file", {"path": path, "text": text})], piece=200)

    api = list(STATELESS)[CASES.index((path, reader)) % 3]
    agent = make_agent(api, True, tools=[tool("read_file"), tool("write_file")])
    provider.will(call("read_file", path=path), write)
    agent.say("Save the file again.")
    got = agent.answer(reduce(lambda text, step: step[0](text), steps, FILES[path]))
    assert got.calls, provider.last.results[-1]
    assert got.calls[0][1]["text"] == FILES[path]
    assert TOKEN.search(provider.last.results[0])
    assert not [value for value in (KEY, CARD, PESEL, *BODY) if value in provider.everything]


def behind(gutter, lines):
    return "".join(f"{gutter.format(n)}{line}\n" for n, line in enumerate(lines, 8))


@pytest.mark.parametrize(
    ("shown", "path", "text", "written"),
    [
        *(
            (behind(gutter, PEM), "id_key", "§\n", WHOLE + "\n")
            for gutter in ("keys/id:{}:", "app-1 | ", "+", "> ", "^1a2b3c4 (Ann 2027-01-02 {:2}) ")
        ),
        (json.dumps({"out": behind("id:{}:", PEM)}), "a.json", '{"k": "§"}', json.dumps({"k": WHOLE})),
        (f"T={KEY[:9]}\x1b[1m{KEY[9:20]}\x1b[m{KEY[20:]}", ".env", "T=§\n", f"T={KEY}\n"),
        ("GET /a?to=Ann%2Bx%40corp.example", "to.csv", "to\n§\n", "to\nAnn+x@corp.example\n"),
        (f"<password>{SECRET}&amp;x</password>", "a.json", '{"p": "§"}', f'{{"p": "{SECRET}&x"}}'),
        (f'user,password\nann,"{SECRET}""x"\n', "a.json", '{"p": "§"}', f'{{"p": "{SECRET}\\"x"}}'),
        (f'{{"password": "{SECRET}&x"}}', "a.xml", "<p>§</p>", f"<p>{SECRET}&amp;x</p>"),
        (f'{{"password": "{SECRET}%41"}}', "a.ini", "p = §", f"p = {SECRET}%41"),
        (
            f'{{"password": "{SECRET}/x"}}',
            ".env",
            "U=redis://:§@localhost",
            f"U=redis://:{SECRET}%2Fx@localhost",
        ),
        (f"postgres://app:{SECRET}%2Fx@db.corp.example:5432/x", "a.ini", "p = §", f"p = {SECRET}/x"),
    ],
)
def test_a_value_takes_the_form_of_its_new_place(make_agent, provider, shown, path, text, written):
    def write(seen):
        return call("write_file", path=path, text=text.replace("§", TOKEN.search(seen.results[0])[0]))

    agent = make_agent("chat", False, tools=[tool("run"), tool("write_file")])
    provider.will(call("run"), write)
    agent.say(f"Put it in {path}.")
    assert agent.answer(shown).calls == [("write_file", {"path": path, "text": written})]


def test_a_password_from_a_url_reaches_a_tool_decoded(make_agent, provider):
    agent = make_agent("chat", False, tools=[tool("run"), tool("login")])
    provider.will(call("run"), lambda seen: call("login", password=token(seen.results[0], "secret")))
    agent.say("Log in.")
    got = agent.answer(f"postgres://app:{SECRET}%2Fx@db.corp.example:5432/x")
    assert got.calls == [("login", {"password": f"{SECRET}/x"})]


@pytest.mark.parametrize(
    ("result", "reason"),
    [(orders_json(), "only describes"), (FILES[".env"], "damaged")],
    ids=["handle", "token"],
)
def test_a_preview_or_a_damaged_token_never_replaces_content(make_agent, api, provider, result, reason):
    def write(seen):
        return call("write_file", path="a", text=re.sub(r"(secret-\w{10})\w+", r"\1", seen.results[0]))

    agent = make_agent(api, True, tools=[tool("get"), tool("write_file")])
    provider.will(call("get"), write)
    agent.say("Save it.")
    assert agent.answer(result).calls == []
    assert reason in provider.last.results[1]


def test_concurrent_requests_each_restore_their_own_value(make_agent, provider):
    provider.default = lambda seen: call("mail", to=token(seen.text, "email"))
    agents = {f"{name}@corp.example": make_agent("chat", True, tools=[tool("mail")]) for name in "abcdef"}
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda address: agents[address].say(address).calls, agents))
    assert replies == [[("mail", {"to": address})] for address in agents]
    assert len(tokens(provider.everything, "email")) == 6


def test_interleaved_calls_restore_before_the_stream_finishes(proxy, provider):
    provider.will(
        lambda seen: Say(calls=[("f", {"a": token(seen.text, p)}) for p in ("k", "pesel")], piece=1)
    )
    request = {
        "model": "m",
        "stream": True,
        "messages": [{"role": "user", "content": f"{CARD}, PESEL {PESEL}"}],
    }
    *events, done = re.findall(r"(?m)^data: (.*)", proxy.post("/chat/completions", json=request).text)
    *choices, last = [choice for event in events for choice in json.loads(event)["choices"]]
    arguments = ["", ""]
    for part in (part for choice in choices for part in choice["delta"].get("tool_calls", ())):
        arguments[part["index"]] += part["function"]["arguments"]
    assert [json.loads(each)["a"] for each in arguments] == [CARD, PESEL]
    assert (last["finish_reason"], done) == ("tool_calls", "[DONE]")


@pytest.mark.parametrize("position", ["§", "'§'", '"§"'])
@pytest.mark.parametrize("secret", ["Zq7 it's $HOME", "Zq7 $(touch ran)", "Zq7'; touch ran; '"])
def test_a_shell_hands_a_program_the_exact_password(make_agent, provider, tmp_path, position, secret, stream):
    """The model writes the token in one position, and follows the advice if it is refused."""
    echo = f"{sys.executable} -ISc 'import sys; print(sys.argv[1:])' "

    def write(seen):
        ticket = token(seen.text, "secret")
        if not seen.results:
            return call("Bash", command=echo + position.replace("§", ticket))
        advised = re.search(rf"""(?s)"\$\(cat.*\)"|'{ticket}'|"{ticket}\"""", seen.results[0])
        return call("Bash", command=echo + advised[0])

    provider.will(write, write)
    ((_, arguments),) = (
        make_agent("messages", stream, tools=[tool("Bash")]).say(json.dumps({"password": secret})).calls
    )
    ran = subprocess.run(["bash", "-c", arguments["command"]], capture_output=True, text=True, cwd=tmp_path)
    assert ran.stdout == f"{[secret]}\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.py", 'address = "§"'), ("a.log", 'INFO {"address": "§"}'), ("a.properties", "address=§")],
)
def test_an_escaped_value_keeps_its_escapes_only_in_its_own_file(make_agent, provider, path, text):
    plain = "ul. Długa 5, 00-238 Warszawa"
    escaped = json.dumps(plain)[1:-1]

    def calls(value, elsewhere):
        edit = {"file_path": path, "old_string": value, "new_string": ""}
        return [
            ("Edit", edit),
            ("Write", {"file_path": "b.txt", "content": elsewhere}),
            ("ship", {"to": elsewhere}),
        ]

    agent = make_agent("chat", False, tools=[tool(name) for name in ("Read", "Edit", "Write", "ship")])
    provider.will(
        call("Read", file_path=path), lambda seen: Say(calls=calls(*[token(seen.text, "address")] * 2))
    )
    agent.say("Move it.")
    assert agent.answer(text.replace("§", escaped)).calls == calls(escaped, plain)
