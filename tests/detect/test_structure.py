"""Files as people save them. Each is also read inside a JSON string, and behind a gutter."""

# ruff: noqa: E501

import json

import pytest

from tests.detect.marked import check, detector, generated

FILES = [
    # Tables
    "id,user,password\n1,ann,«otter»\n2,bo\n3\n4,cy\n5,di,«quilt»\n6,ed,«fjord»,\n",
    "user,password\nann,«otter»\nbo\ncy\ndi\ned,«quilt»\n",
    "user,2fa,note:x,password,2024\nann,on,,«otter»,1\nbo,off,x,«quilt»,2\n",
    'user,password\nann,"«ot""ter»"\n',
    "street;city;postcode\n«Kestrel Rise 5»;Salem;«01970»\n«Polna 3»;Sopot;«81-300»\n",
    "city,postcode,people\nSalem,01970,44000\n",
    "NAME    PASSWORD    AGE\nann     «otter»       3d\nbo                  4d\ncy      «quilt»       5d\n",
    "┌──────┬──────────┐\n│ user │ password │\n├──────┼──────────┤\n│ ann  │ «otter»    │\n└──────┴──────────┘\n",
    "id,card\n" + "".join(f"{n},{4111111111111112 + n}\n" for n in range(6)) + "7,«4111111111111111»\n",
    "".join(f'{{"card": "{4111111111111112 + n}"}}\n' for n in range(6)) + '{"card": "«4111111111111111»"}',
    "INSERT INTO u (id, lat, at, password) VALUES (1, -1.5, CAST(N'2027' AS Date), N'«it''s»'), (2, NULL, now(), '«b»');",
    "create table u (id int, password text);\ncreate table v (id int, note text);\n"
    "insert into u values (1, '«otter»');\ninsert into v values (1, 'quilt');",
    "INSERT INTO books VALUES (2114, N'The Long Road', 31)",
    "<table><tr><th><b>User</b></th><th><b>Password</b></th></tr>\n<tr><td>ann</td><td>«otter»</td></tr></table>",
    "| Field | Value |\n|---|---|\n| Password | «otter» |\n| Street | «Kestrel Rise 5» |\n",
    "| password | user |\n|---|---|\n| «otter» | ann |\n",
    "-[ RECORD 1 ]---\nid       | 1\npassword | «otter»\n",
    "Key         Value\n---         -----\npassword    «otter»\nusername    app\n",
    "password,«otter»\nphone,«601234567»\n",
    "<dt>Phone</dt><dd>«555 0132»</dd><tr><th>Password</th><td>«otter»</td></tr>",
    "   name      phone password\n0   Ann  «601234567»    «otter»\n1   Bob  «602345678»    «quilt»\n",
    '{"columns": ["id", "password"], "rows": [[1, "«otter»"], [2, "«quilt»"]]}',
    '{"$columns":["id","password"],"$rows":[[1,"«otter»"],[2,"«quilt»"]]}',
    '{"columns": ["password", "cvv"], "index": [0, 1], "data": [["«otter»", "«123»"], ["«quilt»", "«456»"]]}',
    '{"columns": [{"name": "id", "type": "int"}, {"name": "password"}], "data": [[1, "«otter»"]]}',
    "phone: «601 234 000», for 1 500 000",
    '{"phone": {"0": "«5550132»", "1": "«5550133»"}}',
    '{"text": [\n "id,password\\n",\n "1,«otter»\\n",\n "2,«quilt»"\n]}',
    "Recovery codes:\n«a1b2c-3d4e5»\n«f6a7b-8c9d0»\n",
    "password\nusername\nemail\n",
    # YAML, JSON and settings
    '{"password": "«Marmot$FJORD»"}',
    "db:\n  environment:\n    POSTGRES_PASSWORD: «blue_horse_stapler»\n    SMTP_PASSWORD: «Blue Horse»  # old\n",
    "db:\n  password: |-\n    «blue horse\n    stapler»\n  port: 5432\n",
    "password: '«it''s-Zq8vLp9»'\nuser: ''\n",
    "class Login:\n    password: SecretStr\n    api_key: ApiKey\n",
    "kind: Secret\nmetadata:\n  name: mail\nstringData: {smtp: «otter-quilt-nine»}\n",
    "data:\n  a: «b3R0ZXI=»\n  conf: |\n    «x = 1\n    y = 2»\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  a: otter\n",
    '{"items": [{"data": {"a": "«b3R0ZXI=»"}, "kind": "Secret"}, {"data": {"a": "b"}, "kind": "ConfigMap"}]}',
    "volumes:\n  - kind: Secret\n    name: mail\ndata:\n  a: otter\n",
    '{"a": {"value": "«marmot-fjord-lamp»", "sensitive": true}, "b": {"value": "eu-west-1", "sensitive": false}}',
    '      "value": "«marmot-fjord-lamp»",\n      "sensitive": true\n    },\n    "b": {\n      "value": "eu-w',
    '{"Name": "/app/db", "Type": "SecureString", "Value": "«otter»"}',
    '{"type": "random_password", "instances": [{"attributes": {"length": 5, "result": "«otter»"}}]}',
    '{"cookies": [{"name": "sid", "value": "«abc»"}, {"name": "x", "value": "«<A24>»"}, {"name": "l", "value": "pl"}]}',
    '[{"value": "«otter»", "name": "DB_PASSWORD"}, {"value": "quilt", "name": "DB_USER"}]',
    '{"adminPassword": {"type": "string", "value": "«otter»"}}',
    "passwords:\n  ann: «otter»\n  bo: «quilt»\nphones:\n  - «5550132»\nports:\n  - 5550133\n",
    "secrets:\n  db:\n    file: ./db.txt\n  smtp: «Otter2024x»\n  enabled: true\n",
    '{"resourceType": "Patient", "identifier": [{"system": "urn:oid:1.2.36", "value": "«900412»"}], '
    '"telecom": [{"system": "phone", "use": "home", "value": "«555 0132»"}], '
    '"address": [{"line": ["«5 Kestrel»"], "city": "Salem", "postalCode": "«01970»"}]}',
    '{"address": {"city": "Salem", "line1": "«5 Kestrel»"}, "card": {"number": "«4111111111111112»"}}',
    "db.password = «blue horse stapler»\n",
    '  ~ master_password = "«old-horse»" -> "«new-horse»"\n',
    "args:\n  - --db-password\n  - «Tundra-41»\n  - --ask-password\n  - --verbose\n",
    "Args:\n  --db-password\n  «Tundra-41»\nState: Running\n",
    "auth:\n  erlangCookie: «<U20>»\n",
    "keytool -importkeystore -srcstorepass «otter-19» -noprompt",
    "dn: uid=ann\nuserPassword:: «e1NTSEF9<A40>»\nuidNumber: 10442\n",
    'db:\n  "password": |\n    «blue horse»\n  port: 5432\n',
    '{"cookies": [{"name": "app", "value": "«marmot-fjord-lamp»"}]}',
    '1) "phone"\n2) "«6175550199»"\n3) "password"\n4) "«lakeside»"\n',
    "release {\n  keyAlias 'upload'\n  keyPassword '«ferncreek»'\n}",
    # XML
    "<cac:PayeeFinancialAccount><cbc:ID>«00400440116243»</cbc:ID></cac:PayeeFinancialAccount>",
    "<AdrLine>«Hinterhof 2»</AdrLine>",
    '<patientRole><id root="2.16.840.1.113883.19" extension="«900412»"/></patientRole><id extension="900413"/>',
    "<PstlAdr><StrtNm>«Kestrel Rise»</StrtNm><BldgNb>«5»</BldgNb><AdrLine>«Hinterhof 2»</AdrLine></PstlAdr>",
    "<Adres><AdresL1>«Wólka 12»</AdresL1><AdresL2>«00-238 Warszawa»</AdresL2></Adres>",
    "<tns:NrKontrahenta>«1234563218»</tns:NrKontrahenta><tns:K_19>1234563.21</tns:K_19>",
    "<DbtrAcct><Id><Othr><Id>«50000000054910»</Id></Othr></Id></DbtrAcct>",
    '<telecom><system value="phone"/><value value="«555 0132»"/></telecom>',
    '<entry key="db.password">«otter»</entry><entry key="db.user">ann</entry>',
    "<dict><key>Password</key><string>«otter»</string><key>User</key><string>ann</string></dict>",
    "<BANKACCTFROM>\n<ACCTID>«1452687012»\n<ACCTTYPE>CHECKING\n",
    '<id root="2.16.840.1.113883.4.1" extension="«536904399»"/><id root="2.16.840.1.113883.4.6" extension="1234567893"/>',
    '<id extension="«D4100227»" root="2.16.840.1.113883.4.3.25"/>',
    '{"system": "urn:oid:2.16.840.1.113883.4.1", "value": "«536904399»"}',
    # YAML's braces, and those of source code
    "env:\n  - {name: DB_PASSWORD, value: «otter»}\n  - {value: «quilt», name: API_KEY}\n  - {name: HOST, value: db}\n",
    "env: [\n  {name: DB_PASSWORD, value: typed},\n];\n",
    # Segments and lines
    "ST*837*1~\nNM1*IL*1*«NOWAK»*«IDA»*M***34*«536904399»~\nN3*«5 KESTREL RISE»~\nREF*6R*4100227~\n",
    "ST|837|1~PER|IC|BILLING|TE|«9785550132»~REF|SY|«536904399»~",
    "hostname a\n!\ninterface Vlan1\n description key plover\n!\nline vty 0 4\n password «otter»\n login\n",
    ":20:A1\n:25:«10020030/1234567»\n:86:?31«0234567»?32Bo\n",
    "<DowodZakupu>FZ 114/2026</DowodZakupu><AcctSvcrRef>6243268110545953</AcctSvcrRef>",
    # As editors and tools write settings
    "\ufeffkind: Secret\r\nstringData:\r\n  smtp: «otter»\r\n",
    'metadata:\n  annotations:\n    applied: |\n      {"kind":"Secret","stringData":{"smtp":"«otter»"}}\n',
    "data:\n  app.yaml: |\n    env:\n      - value: «otter»\n        name: DB_PASSWORD\n",
    "auth:\n  password: {{ .Values.db.password | b64enc }}\n  secretKeys:\n    user: name\n",
    "{\n\trecoveryCodes: [ '«7i21p-x8gv6»', '«q5g6m-cw34l»' ]\n}",
    "Env:\n\tDB_PASSWORD:  «otter1»\n\tMounts:\n\t\t/var/run/secrets from api-7xk2p (ro)\n\tReady:  True\n",
    'test: ["CMD", "mysqladmin", "ping", "-uroot", "-p«otter»"]\nrun(["mysql", "-p", "-uroot"])',
    "command:\n  - redis-cli\n  - -a\n  - «otter»\n  - ping\n",
    '{"Env": ["ADMIN_PASSWORD=«open door9»", "TZ=UTC"], "Cmd": ["sh", "-c", "PGPASSWORD=«otter» psql"]}',
    '[{"keyName": "key1", "permissions": "FULL", "value": "«<A86>==»"}]',
    '{"id": "https://kv.vault.azure.net/secrets/db/1", "name": "db", "value": "«otter»"}',
    '{"registry-auth-token": "^5.0.1", "PasswordLastUsed": "2026-10-01T08:00:00Z"}',
    "Record ID,Phone Number,City\n84176820737,«5125550135»,Austin\n",
    "Customer(street=«18 Pine Hollow», phoneNumber=«2065550189»)",
    '[{"OutputKey": "ApiSecret", "OutputValue": "«otter»"}, {"meta_key": "phone", "meta_value": "«5550132»"}]',
    "| id | name | value |\n|---|---|---|\n| 17 | smtp_pass | «otter» |\n| 18 | per_page | 10 |\n",
    '{"kty": "EC", "x": "<A43>", "d": "«<A43>»"}',
    '{"account": "«31926819»", "sort_code": "«601613»"}',
    '[["api_token", "«<A24>»"], ["phone", "«2065550188»"]]',
    "Ort\tIdNr\nFreiburg\t«86095742719»\n",
    "CLOUDINARY_URL: cloudinary://941489740201560:«<A27>»@demo",
    " src/login.ts    |  3 ++-\n src/password.ts | 12 ++++++------\n src/phone.ts    |  1 +\n",
    '<corp>\n<add key="Password" value="«otter»" />\n</corp>\n',
    "-[ RECORD 1 ]---\r\npassword | «otter»\r\nphone    | «5550132»\r\n",
    "user,password\nli,«我爱北京天安门»\nken,«さくらさくら»\nwu,●●●●●●\n",
    '{"password": "不能为空"}',
    "name,wa_id\nOla,«48601773245»\n",
    # Records
    '{"contacts": [{"wa_id": "«48601773245»", "user_id": "48601773246"}]}',
    '{"card": {"brand": "visa", "code": "«417»"}, "error": {"code": 402}}',
    '{"mobiles": [{"area": "973", "dialNumber": "«5550172»"}], "legalAddress": {"lineOne": "«8 Birch Ter»"}}',
    '{"kind":"PASSPORT","phones":[{"deviceType":"MOBILE","countryCallingCode":"34","number":"«480080076»"}]}',
    '{"SchemeName": "UK.OBIE.SortCodeAccountNumber", "Identification": "«80200110203345»"}',
    '{"PPSN": {"type": "formula", "formula": {"string": "«1234567FA»"}}}',
    '{"StreetName": "«Acacia Avenue»", "BuildingNumber": "«27»"}',
    '{"street_name": "«Av. Paulista»", "street_number": «1578», "zip_code": "«01310-200»"}',
    '{"caller_id_number": "«6175550140»", "emergencyContact": "Ann, «6125550184»", "idNumber": "«111222333»"}',
    "phone { country_code: 44 national_number: «7700900654» }",
    # Objects as programs print them
    "12:00:01 DEBUG c.a.Pay - request=Login(user=ann, password=«tigerlily», tries=2)",
    "    return Login(user=name, password=typed, tries=2)",
    'Account { id: 9, token: Some("«<A32>»") }',
    '{:db-password "«parenparty»"}',
    "[SQL: INSERT INTO u (phone, password, city) VALUES (?, ?, ?)]\n[parameters: ('«3035550121»', '«heron»', 'Reno')]",
    "CREATE USER rep IDENTIFIED BY «oracular7»;",
    # Pages and scans
    "<p>Acme<br>«42 Orchard Close<br>Reading<br>RG1 5PQ»</p>",
    "<p>«Hauptstraße 3<br />10115 Berlin»<br />Impressum</p>",
    '- textbox "Phone (optional)" [ref=e14]: "«3155550129»"',
    "«2570 24TH STREET\nSACRAMENTO, CA 95818»",
    # Prose
    "Kennwort (neu): «Herbstlaub9»\nWLAN-Schlüssel: «4471 0928 3312 7765»",
    "Mon mot de passe c'est «Chouette75» et mon code de carte bleue «5521».",
    "La contraseña del portal es «gatoNegro44». Heslo k účtu je «Pivo4ever».",
    "Salasanani on «Sauna2024x». Lösenordet är «Kanelbulle5». A jelszavam «Paprika77». Şifrem «Deniz1905».",
    "user admin pw «sunflower88», or ring me «0867712045»",
    "Speaker 1: And the account number?\nSpeaker 2: It's «4471 0928 33».",
    "Password for the elastic user (reset with `bin/reset`):\n  «<A20>»\n",
    "The password is «tundra-walnut-ember». Your password is not-yet-set.",
    "Acme Nord\n«Große Bleichen 19\n20354 Hamburg»",
    "Ich wohne jetzt «An der Alten Mühle 6 in 34117 Kassel».",
    "Context:\n\n«CONFIDENTIAL\n\nThe loan rules are strict.»\n\nQuestion: what is the fee?",
    "Context:\n\n«CONFIDENTIAL\n\nLoan rules.»\n\nQuestion: what is the fee?\nAnswer:",
    "<doc>\n«CONFIDENTIAL\nWe will buy the rival firm.»\n</doc>\nSummarise it.",
    "# Tool\n\nUse it.\n\n«## Confidential\n\nWe buy the firm.\n\n### When\n\nIn May.»\n\n## Install\n\nRun make.",
    "«Tajemnica bankowa\n\nSaldo klienta wynosi sto złotych.»",
    "«TAJEMNICA LEKARSKA\nPacjent leczy się od maja.»",
    "address: «1 Rue de la Paix, 75002 Paris, France», from January 1st",
]


@pytest.mark.parametrize("example", FILES)
def test_file(example):
    found = {span.canonical for span in check(example)}
    text = generated(example).replace("«", "").replace("»", "")
    assert {span.canonical for span in detector().scan(json.dumps({"stdout": text}))} == found
    if text.count("\n") > 1:
        grepped = "".join(f"a/b.txt:{n}:{line}" for n, line in enumerate(text.splitlines(True), 1))
        assert {span.canonical for span in detector().scan(grepped)} == found


@pytest.mark.parametrize(
    "field",
    [
        "klucz API: «Otter9fjord»",
        "Hasło tymczasowe: «Otter9fjord»",
        "access code: «Otter9fjord»",
        "Unseal key: «Otter9fjord»",
        "acct_nbr: «62817740331»",
        "from_number: «5512883421»",
    ],
)
def test_a_label_of_several_words_is_read_whole(field):
    check(field)
