"""Through the proxy and its real detector: files come back whole, and a shell gets the exact value."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.agents import STATELESS, tool
from tests.support.script import call
from tests.support.values import TOKEN, api_key, card, password, pesel, token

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
    "id_key": WHOLE + "\n",
}
# How a tool shows a file, and how a model reads the file out of that.
READERS = {
    "raw": (str, str),
    "json": (lambda text: json.dumps({"content": text}), lambda shown: json.loads(shown)["content"]),
    "numbered": (
        lambda text: "".join(f"{n:6}\t{line}" for n, line in enumerate(text.splitlines(True), 1)),
        lambda shown: re.sub(r"(?m)^ *\d+\t", "", shown),
    ),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("path", FILES)
def test_a_file_is_written_back_byte_for_byte(make_agent, provider, path, reader):
    show, read = READERS[reader]
    api = list(STATELESS)[(list(FILES).index(path) + list(READERS).index(reader)) % 3]
    agent = make_agent(api, True, tools=[tool("read_file"), tool("write_file")])
    provider.will(
        call("read_file", path=path), lambda seen: call("write_file", path=path, text=read(seen.results[0]))
    )
    agent.say("Save the file again.")
    got = agent.answer(show(FILES[path]))
    assert got.calls, provider.last.results[-1]
    assert got.calls[0][1]["text"] == FILES[path]
    assert TOKEN.search(provider.last.results[0])
    assert not [value for value in (KEY, CARD, PESEL, *BODY) if value in provider.everything]


@pytest.mark.parametrize("position", ["§", "'§'", '"§"'])
@pytest.mark.parametrize("secret", ["Zq7 it's $HOME", "Zq7 $(touch ran)", "Zq7'; touch ran; '"])
def test_a_shell_hands_a_program_the_exact_password(agent, provider, tmp_path, position, secret):
    """The model writes the token in one position, and follows the advice if it is refused."""
    echo = f"{sys.executable} -ISc 'import sys; print(sys.argv[1:])' "

    def write(seen):
        ticket = token(seen.text, "secret")
        if not seen.results:
            return call("Bash", command=echo + position.replace("§", ticket))
        advised = re.search(rf"""(?s)"\$\(cat.*\)"|'{ticket}'|"{ticket}\"""", seen.results[0])
        return call("Bash", command=echo + advised[0])

    provider.will(write, write)
    ((_, arguments),) = agent(tools=[tool("Bash")]).say(json.dumps({"password": secret})).calls
    ran = subprocess.run(["bash", "-c", arguments["command"]], capture_output=True, text=True, cwd=tmp_path)
    assert ran.stdout == f"{[secret]}\n"
    assert not list(tmp_path.iterdir())
