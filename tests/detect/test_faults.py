"""What must be found, and what must be left alone, beyond each rule's own examples."""

import base64
import json
import random
import textwrap
from urllib.parse import quote

import pytest

from tests.detect.marked import TOKEN, check, detector, generated, masked

FOUND = [
    '{"wanted": ["phone", "x"], "csv": "user,password\\nann,«abc»"}',
    "CPR-nr. «211062-5629» Status: open",
    '{"phone": {"home": "«415-555-0132»", "number": null}}',
    "COPY t (id, x) FROM stdin;\n1\t2\n\\.\n\nuser,password\nann,«abc»\n",
    "von «Hauptstraße 5» nach «Leopoldstr. 4»",
    "do pracy, «Domaniewska 39A, 5 piętro, 02-672 Warszawa»",
    'datadog = "«<H32>»"',
    'process.env.API_KEY || "«abc123»"',
    "${DB_PASSWORD:-«hunter2»}",
    'if ("«hunter2»" == password) {',
    "api_key = «a{b)c$d[e>f»",
    "password=«abcde», user=bob",
    "12:00:01 INFO (main) login password=«abcde», user=bob\n",
    "SMTP_PASS=«abcd efgh ijkl»\nPORT=25\nPGPASSWORD=«abc» psql app\n",
    "hasło do panelu mam «Burek#19» i nie działa",
    'getenv("SECRET_KEY", "«a#1b»")',
    '<Pass encoding="plain">«abc»</Pass>',
    "[db]\nPassword=«mypassword»\npassword = «open_door»\n",
    "MNEMONIC='«" + " ".join(["apple", "river", "stone"] * 4) + "»'",
    "login/password for the router (ann/«xK3vq9Tz»)",
    "API key\n«<H32>»\nPassword:\n«Tulip#42»\nUnseal key 2: «<A40>»",
    'variable "db_password" {\n  default = "«abc»"\n}',
    "sonar.login=«<H40>»",
    "the password's «Winter24!» and the password's length",
    "«Classification: Confidential\n\nThe board met on Monday.»",
    "File this\n\n«Acme Ltd.\nBoard minutes\n\nConfidential\nWe will buy the rival firm.»",
    "«Project Falcon - CONFIDENTIAL\nWe offer twelve million.»",
    "«RISERVATO\nIl consiglio vende la società.»",
    '{"Hasło startowe": "«Start#2026»", "phone": {"country": 1, "number": "«6175550142»"}}',
    "mount -o username=bk,password=«Nas_2026»,vers=3.0",
    "user is readonly, pass is «ro-Stg-4471»",
    "«ulica Szkolna, nr domu 14, nr lokalu 2»",
    "Nasz księgowy Leszek («605118290»), prześle",
    "COPY users (id, passwd, cell) FROM stdin;\n1\t«qwerty»\t«602334556»\n\\.\n",
    "INSERT INTO api_clients (name, secret) VALUES ('mobile', '«abcdef»');",
    "CREATE TABLE `u` (\n  `n` decimal(9,2),\n  `passwd` text,\n  `tel` text,\n  PRIMARY KEY (`n`)\n);\n"
    "INSERT INTO `u` VALUES (1,'«tulip»','«5550132»'),(2,'«daisy»',NULL);",
    "1,Mary «207-555-0199»,00192837465",
    '[{"type": "phone", "value": "«600700812»"}, {"system": "ssn", "value": "«536904399»"}]',
    "Agent: What is your SSN?\n[10:02] Ann: sure, it's «536904399»",
    "Agent: And your password?\nAnn: «Tulip#42»",
    "Your verification code is «839201».",
    "tel. «601234567», «602345678», ",
    "🧥🧥 mail «ops@corp.test» now",
    "«ops@corp.test»,«b@corp.test»;«c@corp.test»",
    "请联系«ops@corp.test»谢谢",
    "{'to': '«ops@corp.test»'}",
    "mailto:«ops@corp.test»?subject=hi",
    "https://corp.test/u?email=«ops%40corp.test»&x=1",
    "«ops&#64;corp.test» «ops＠corp.test» «op\u200bs@corp.test» «ops\\u0040corp.test»",
    "«４１１１ １１１１ １１１１ １１１１» and «4111\u00a01111\u00a01111\u00a01111»",
    "card tel PESEL «4111 1111 1111 1111», thanks",
    "«4111 1111 1111 1111» «5555 5555 5555 4444»",
    "«4111 1111 1111 1111»\n«5555 5555 5555 4444»\n«3782 822463 10005»",
    "order 12 «4111-1111-1111-1111» 2 items",
    "1001 «4111 1111 1111 1111» 2029",
    "id,note\n7,«4111111111111111»,9",
    "karta«4111111111111111»",
    "LIKE '%«44051401359»%'",
    "klient_«44051401359».pdf",
    "PESEL«44051401359» NIP«1234563218»",
    "numery PESEL: «44051401359», «02070803628»",
    "NIP-«123-456-32-18»",
    "Przelew na «PL61 1090 1014 0000 0712 1981 2874» 100 zł",
    "«FR14 2004 1010 0505 0001 3M02 606»",
    "«NL91ABNA0417164300», «NO9386011117947», «MT84MALT011000012345MTLCAST001S»",
    "nr dowodu: «ABA 300000», wydany 2020",
    "dowód osobisty seria «ABA nr 300000»",
    "Numer telefonu komórkowego to «601-234-567».",
    "tel. «(0-22) 123 45 67», fax «22 123 45 68»",
    "Telefon: «030 12345678»",
    "Tél. : «01 42 68 53 00»",
    "Phone: «+1 (415) 555-0132», «+49 30 901820»",
    '{"phone_number": "«6012345678»", "id": 6012345679}',
    "biuro w Krakowie przy «ulicy Świętego Tomasza 12 lok. 3»",
    "«ul. gen. Władysława Sikorskiego 5/7, 00-950 Warszawa»",
    "libcurl3-nss:amd64 7.88.1-10+deb12u14, libcurl3-nss_7.88.1-10+deb12u14_amd64.deb",
    "«UL. DŁUGA 5, 00-238 WARSZAWA»",
    "mieszkam na «ul. długiej 5»",
    "«Aleje Jerozolimskie 123A\n02-017 Warszawa»\nNIP",
    "«ul.Polna 3 m 4»",
    "Ship to:\nAnn Lee\n«742 Evergreen Terrace, Apt 2B\nSpringfield, IL 62704\nUSA»\nThanks",
    "«Flat 3, 10 Downing Street, London SW1A 2AA»",
    "«350 Fifth Avenue, New York, NY 10118» is far",
    "Büro in der «Goethestraße 12a, 80336 München».",
    "«Unter den Linden 77, 10117 Berlin»",
    "«Karl-Marx-Allee 90, 10243 Berlin»",
    "«8 avenue des Champs-Élysées, 75008 Paris»",
    "«Rua Augusta, 100, 1100-053 Lisboa»",
    "«Drottninggatan 53, 111 21 Stockholm»",
    "«Mannerheimintie 12 B, 00100 Helsinki»",
    "«Vinohradská 1200/45, 120 00 Praha»",
    "«1051 Budapest, Nádor utca 9»",
    "Διεύθυνση: «Ερμού 10, 105 63 Αθήνα»",
    "Адрес: «ул. Витоша 15, 1000 София»",
    "DB_PASSWORD=«postgres»\nimport postgres",
    "export DB_PASS='«a b$c\"d»' && run",
    "PASSWORD=«ab\\tcd»\nUSER=ann",
    "PASSWORD=«$ecret1»",
    "PASSWORD=«pa€ss;w0rd»",
    "PGPASSWORD=«abc» psql -h db",
    "SECRET_KEY = '«django-insecure-a(b)c#d$e%f^g»'",
    "spring.datasource.password=«changeit»",
    "password = «hunter»\n",
    "password: «Jan.Kowalski1985»",
    "hasło: «Zażółć1!»",
    "hasło: „«Tajne 123»”, login: jan",
    "Hasło do bazy to «Tajne123».",
    "my password is «swordfish».",
    'The password for admin is "«open sesame»"',
    "login: ann, password: «hunter2», port: 22",
    "https://corp.test/?user=ann&password=«a%26b»&next=1",
    "q=%7B%22password%22%3A%22«abc»%22%7D",
    "{&quot;password&quot;:&quot;«abc»&quot;}",
    '<add key="DbPassword" value="«abc»" />',
    '[{"name": "DB_PASSWORD", "value": "«abc»"}]',
    "- name: DB_PASSWORD\n  value: «abc12»\n",
    "define('DB_PASSWORD', '«abc»');",
    'os.environ["OPENAI_API_KEY"] = "«abc123»"',
    "ENV API_KEY «<A32>»",
    "aws_secret_access_key = «<A20>/<A19>»",
    "X-Api-Key: «<H32>»",
    'curl -H "Authorization: Bearer «<A24>»" localhost',
    'curl -u "ann:«abc»" localhost',
    "AccountName=a;AccountKey=«<A86>==»;EndpointSuffix=x",
    'token = "«<H8>-<H4>-<H4>-<H4>-<H12>»"',
    "COATCHECK_KEY=«<W43>»",
    "name,pesel,password\nAnn,«44051401358»,«abc»\nBob,«44051401357»,«de f»\n",
    "Users:\nimię;telefon;adres\n«Ann»;«601234567»;«Polna 3, Łódź»\n",
    "     1\tuser,password\n     2\tann,«abc»\n     3\tbob,«def»",
    "| user | password |\n|---|---|\n| ann | «abc» |\n| bob | «def» |\n",
    " id | password \n----+----------\n  1 | «abc»\n(1 row)",
    '{"csv": "user,password\\nann,«abc»\\nbob,«def»", "n": 2}',
    "INSERT INTO users (id, password) VALUES (1, '«abc»'), (2, '«def»');",
    "<tr><th>User</th><th>Password</th></tr><tr><td>ann</td><td>«abc»</td></tr>",
    '{"number": "«4111111111111111»", "exp_month": «12», "exp_year": «2029», "cvc": «123»}',
    "N° client;Tél portable;Prix €\n7;«0612345678»;12",
    "«4111 1111 1111 1111» «5555 5555 5555 4444» «3782 8224 6310 005» «4012 8888 8888 1881»",
    "Staff,,\nid,phone,password\n10,«601234567».0,«abc»\n\nbroken\n11,«602345678»,«def»\n\nThanks,all,bye",
    "id;user;password;\n1;ann;«abc»;\n",
    "id,user,password (old)\n1,ann,«abc1»\n",
    "\x1b[31m«4111111111111111»\x1b[0m \x1b[1;32m«ann@corp.test»\x1b[0m",
    "Plik PESEL-«44051401358».pdf",
    "NIP-«1234563218» NIP-«8567346215» NIP-«1234563219»",
    "".join(f"order={4111111111111112 + n}\n" for n in range(6)) + "paid with «4111111111111111»",
    "Streść to:\n\n«POUFNE\n\nZarząd planuje sprzedaż spółki w maju.»",
    "«STRICTLY CONFIDENTIAL - Project Falcon\nWe offer 12 million.»",
]

LEFT_ALONE = [
    "password = read_setting(name)",
    "connect(password=password)",
    "connect(host, password=given, user=name)",
    "connect(\n    password=given, user=name\n)",
    "password: str",
    "API_KEY=${API_KEY}",
    'sort_key = "created_at"',
    'resetPassword: "/account/reset", showPassword = "#show-password"',
    "  -W, --password       force password prompt\n  --private-key=FILE   private key file",
    'SESSION_KEY = "_auth_user_id"; PWD = "com.corp.login.password"',
    "enum Level {\n  PUBLIC,\n  CONFIDENTIAL,\n  SECRET\n} // one level for each file",
    "Public\nInternal\nConfidential\nPick one level for each file.",
    '{"created": 1700000000004, "ts": 1700000000004}',
    "commit <H40>\nsha256:<H64>",
    "id <H8>-<H4>-<H4>-<H4>-<H12> and 41111111-1111-1111-1111-111111111111",
    "52.2296756, 21.0122287 and -122.41941550000001",
    "arXiv:2301.12345v2, doi:10.1145/3292500.3330701",
    "risk-assessment-pipeline-nightly task-runner-for-the-nightly-builds",
    "password = read_setting(name)",
    "self.password = password",
    "password = os.environ['DB_PASSWORD']",
    "def login(user: str, password: str = None, token: Optional[str] = None):",
    "password: The password of the user.",
    'password = getpass("Password: ")',
    "if not password:\n    raise ValueError",
    '"password": {"type": "string", "description": "The password to log in with"}',
    '"required": ["username", "password", "email"]',
    "API_KEY=<your-api-key>\nTOKEN=${TOKEN}\nSECRET={{ secret }}\nPASSWORD=\nPASS=****",
    "max_tokens=4096, key=lambda x: x, token = 'identifier'",
    '"integrity": "sha512-<A86>=="',
    'checksum = "<H64>"\n"js-tokens": "^4.0.0"',
    "golang.org/x/oauth2 v0.15.0 h1:<A43>=",
    "PWD=/home/ann/app",
    "Failed password for root from 10.1.2.3 port 52344 ssh2",
    "git@corp.test:a/b.git react@18.2.0 @app.route x = a@b.T",
    "Kwota 123 456 789 zł, faktura 601 234 567, 2024-01-15 12:30:45",
    "+1234567890\n+ 100 200 300\n@@ -1,7 +1,7 @@ +0100",
    "6516 6517 6518 4111 1111 1111 1111 6520 6521",
    "PESEL-44051401358, NIP-1234563219 oraz REGON-123456786",
    " * GNU General Public License\n *\n * Contact Acme, 500 Elm Parkway, Salem, MA 01970",
    "corp.test/x v1.0.0 h1:<A12>tCPR+8y18Y9aB/<A20>=",
    "bytes=44051401359",
    '0x3fd3cc49123782e0 0x1aba12345678 l[k] = 123456789 r, c = 1234567890 {"dl": 123456789}',
    "First, enter the password, then confirm.\nLater, close windows, then log out.",
    "\n".join(f"id={4111111111111108 + n}" for n in range(8)),
    "a.py,sha256=be_<A40>,1830",
    "let{accessToken:e}=(0,V.f)(),x={secret:!0,apiKey:t})",
    "art. 5 ust. 2 pkt 3, Dz.U. 2020 poz. 1740",
    "This is confidential information, so be careful with it.",
    'LEVELS = ["PUBLIC", "CONFIDENTIAL", "SECRET"] and some more words',
    f"password={TOKEN} PESEL: pesel-3fqa2mx5d7bc_x7q2",
    "card k-3234567234ab[1111] email-3fqa2mx5d7bc[corp.test]",
    'password: [redacted secret] {"password": "[redacted secret]"}',
]


@pytest.mark.parametrize("example", FOUND + LEFT_ALONE)
def test_example(example):
    check(example)
    text = generated(example).replace("«", "").replace("»", "")
    assert detector().scan(masked(text)) == []


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("example", [example for example in FOUND if "\\" not in example])
def test_json_around_a_text_changes_nothing(example, depth):
    text = generated(example).replace("«", "").replace("»", "")
    expected = [(span.kind, span.text, span.canonical) for span in detector().scan(text)]
    wrapped = text
    for _ in range(depth):
        wrapped = json.dumps({"out": wrapped})
    assert [(span.kind, span.text, span.canonical) for span in detector().scan(wrapped)] == expected
    unwrapped = masked(wrapped)
    for _ in range(depth):
        unwrapped = json.loads(unwrapped)["out"]
    assert unwrapped == masked(text)


def key_lines(count=8):
    return textwrap.wrap(base64.b64encode(random.Random(1).randbytes(48 * count - 20)).decode(), 64)


def armoured(lines, what="RSA PRIVATE KEY"):
    return [f"{'-' * 5}BEGIN {what}{'-' * 5}", *lines, f"{'-' * 5}END {what}{'-' * 5}"]


def numbered(lines):
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, 40))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(armoured(key_lines())),
        "\r\n".join(armoured(key_lines())[:4]),
        "\n".join(armoured(["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,00FF", "", *key_lines()])),
        " ".join(armoured(key_lines())),
        json.dumps({"private_key": "\n".join(armoured(key_lines()))}),
        "".join(f'    "{line}\\n" +\n' for line in armoured(key_lines())),
        "".join(f"+{line}\n" for line in armoured(key_lines())),
        numbered(armoured(key_lines())),
        numbered(armoured(key_lines())[3:]),
        numbered(key_lines()[2:5]),
        numbered(key_lines()[2:5]).replace("\t", "→"),
    ],
)
def test_no_line_of_a_private_key_is_left(text):
    assert not any(line[4:20] in masked(text) for line in key_lines())


def test_a_certificate_is_no_secret():
    assert detector().scan("\n".join(armoured(key_lines(), "CERTIFICATE"))) == []


def test_a_bearer_token_ends_at_an_escaped_quote():
    command = generated('curl -H "Authorization: Bearer <A30>" localhost')
    arguments = json.loads(masked(json.dumps({"command": command})))
    assert arguments == {"command": f'curl -H "Authorization: Bearer {TOKEN}" localhost'}


@pytest.mark.parametrize(
    ("kind", "canonical", "spellings"),
    [
        (
            "card",
            "4111111111111111",
            ["4111-1111-1111-1111", "４111 1111 1111 1111", "4111%201111%201111%201111"],
        ),
        (
            "phone",
            "+48601234567",
            ["+48 601 234 567", "0048 601-234-567", "tel. 601234567", "(+48) 601234567"],
        ),
        ("phone", "+14155550132", ["(415) 555-0132", "+1 415 555 0132"]),
        (
            "iban",
            "PL61109010140000071219812874",
            ["61 1090 1014 0000 0712 1981 2874", "pl61109010140000071219812874"],
        ),
        ("email", "ops@corp.test", ["OPS@Corp.Test", quote("ops@corp.test"), "b3BzQGNvcnAudGVzdA=="]),
    ],
)
def test_spellings_share_a_canonical_form(kind, canonical, spellings):
    for spelling in spellings:
        assert [(span.kind, span.canonical) for span in detector().scan(spelling)] == [(kind, canonical)]


@pytest.mark.parametrize(
    "text",
    ["PESEL 44051401359", "Zażółć gęślą jaźń, napisz do ops@corp.test dzisiaj", "a=1\npassword=abc12\n" * 9],
)
@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes, base64.urlsafe_b64encode])
def test_base64_of_a_value_is_masked_whole(text, encode):
    check(f"data: «{encode(text.encode()).decode().strip()}» end")


def test_no_piece_of_a_fernet_ciphertext_is_a_value():
    rng = random.Random(0)
    for _ in range(1000):
        sealed = base64.urlsafe_b64encode(b"\x80\0\0\0\0" + rng.randbytes(500)).decode()
        check(json.dumps({"message": sealed}) + " for «ops@corp.test»")


@pytest.mark.parametrize("lead", ["", "a ", "ab: "])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("value", ["44051401359", "ops@corp.test"])
def test_base64_of_a_disguised_value_is_masked_whole(lead, encode, value):
    spellings = ["".join(chr(ord(char) + 0xFEE0) for char in value)]
    for sign in "\u00ad\u200b\u200d\u2060\ufe0f\ufeff":
        spellings += [sign.join(value), value[:5] + sign + value[5:]]
    for spelling in spellings:
        check(f"data: «{encode((lead + spelling).encode()).decode()}» end")


@pytest.mark.parametrize("sign", ",;\t")
def test_a_table_whose_lines_end_in_a_carriage_return(sign):
    table = "user,password,phone\rann,«tulip»,«5550132»\rbob,«daisy»,«5550133»\r".replace(",", sign)
    check(table)
    check(json.dumps({"file": table}, ensure_ascii=False))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Proszę o tel. 1234563218", "phone"),
        ("Proszę o 1234563218", "tax_id"),
        ("Proszę, SSN 536904399", "national_id"),
    ],
)
def test_a_label_names_the_kind_of_a_number_that_also_passes_a_checksum(text, kind):
    assert [span.kind for span in detector().scan(text)] == [kind]
