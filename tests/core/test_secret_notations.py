"""Secrets in the notations of other languages and tools are masked, however often a line has been escaped."""

import json

import pytest

from tests.core.rig import KLOG, convert
from tests.core.senders import request_of, sent
from tests.core.test_redaction import MASK, cleaned
from tests.core.test_relay import relayed

# The secrets stand between « and ».
LINES = [
    "DB_PASSWORD_PROD=«swordfish» SMTP_PASS_ORDERS=«swordfish» USER=till",
    'password_confirmation="«swordfish»" apiKeyOld=«swordfish» GITHUB_TOKEN_2=«swordfish»',
    "STRIPE_TOKEN_ACME=«n0tR3alN0tR3al» apiKeyForBilling=«0f1e2d3c4b5a6978» SECRET_ACME=«n0tR3alN0tR3al»",
    '[{"name":"DB_PASSWORD_EU","value":"«swordfish»"}]',
    "REDIS_AUTH=«swordfish» BASIC_AUTH=«till:swordfish» PROXY_AUTH=«n0tR3alN0tR3al» --redis-auth «swordfish»",
    'tokens=["«n0tR3alN0t»", "«0f1e2d3c4b»"] api_keys=[«n0tR3alN0t 0f1e2d3c4b»]',
    '--bind-pw="«swordfish»" --admin-pw «swordfish» DB_PW=«swordfish» {"bindpw":"«swordfish»","pw":"«swordfish»"}',
    '{"password"=>"«sword fish»", :token=>"«swordfish»", "user"=>"till"}',
    'Array ( [password] => «swordfish» ) password := "«swordfish»"',
    r'{"password"=\u003e"«swordfish»"}',
    "<login><user>till</user><password>«sword fish»</password></login>",
    '<wsse:Password Type="text">«swordfish»</wsse:Password><apiKey><![CDATA[«sword<fish»]]></apiKey>',
    r"\u003cpassword\u003e«swordfish»\u003c/password\u003e \u003ca:Token\u003e«swordfish»\u003c/a:Token\u003e",
    '<name>db.password</name><value>«swordfish»</value> <add key="Password" value="«swordfish»"/>',
    r"{\u0022password\u0022:\u0022«sword\\u0022fish»\u0022,\u0022user\u0022:\u0022till\u0022}",
    r"{\u0022kind\u0022:\u0022Secret\u0022,\u0022data\u0022:{\u0022dsn\u0022:\u0022«swordfish»\u0022}}",
    r"{\x22token\x22:\x22«swordfish»\x22} {\u0027password\u0027: \u0027«swordfish»\u0027}",
    "{&quot;password&quot;:&quot;«swordfish»&quot;} body=%7B%22password%22%3A%22«swordfish»%22%7D",
    "[etcdctl --endpoints db:2379 --user root:«swordfish»]",
    '["etcdctl","--user=root:«swordfish»","get"] ["curl", "-su", "till:«swordfish»"]',
    "mysql -uroot -p«swordfish» shop && mysqldump -h mysql -p'«sword fish»' shop",
    '["mysql","-uroot","-p«swordfish»","shop"]',
    "sshpass -p «swordfish» ssh -p 22 db; redis-cli -p 6379 -a «swordfish» ping",
    "docker login -u till -p '«sword fish»' quay.io",
    '["redis-cli","-a","«swordfish»","ping"]',
    "ALTER ROLE till WITH ENCRYPTED PASSWORD '«sword''fish»' LOGIN",
    "create user 'till'@'%' identified with caching_sha2_password by '«swordfish»';",
    "SET PASSWORD FOR till = '«swordfish»'; SELECT PASSWORD('«swordfish»')",
    'the password is "«swordfish»"',
    "jdbc:oracle:thin:till/«sword@fish»@//db:1521/shop sqlplus -S till/«swordfish»@shop",
    "https://«n0tR3alN0tR3al»@git.example/a https://«0f1e2d3c4b5a69780f1e:x-oauth-basic»@git.example/a",
    "password:\t«swordfish»",
    '"password":\t"«swordfish»", token\t=\t«swordfish»',
    r"postgres:\/\/till:«swordfish»@db\/shop",
]
DIFFS = [
    "data:\n  key: |\n    «+3dvcmRmaXNo»\nkind: Secret",
    " kind: Secret\n data:\n-  dsn: «swordfish»\n+  dsn: «sword fish»\n type: Opaque",
    "+apiVersion: v1\n+data:\n+  dsn: «c3dvcmRmaXNo»\n+kind: Secret",
    "+++ /tmp/MERGED-1/v1.Secret.shop.db\n@@ -7,2 +7,2 @@\n   a: «c3dvcmRmaXNo»\n@@ -17,2 +17,2 @@\n"
    "+  b: «c3dvcmRmaXNo»\n metadata:\n   name: till",
    "   - name: DB_PASSWORD\n-    value: «swordfish»\n+    value: «swordfish»\n   - name: A\n+    value: b",
    " login:\n+  password: «swordfish»",
    '  &v1.Secret{\n  \tData: map[string][]uint8{\n- \t\t"a": «[]uint8("swordfish"),»\n+ \t\t"b": {\n'
    '+ \t\t\t«0x73, 0x77, // |swordfish|»\n+ \t\t},\n  \t\t... // 2 identical entries\n  \t},\n  \tType: "Opaque",',
    '\xa0\xa0\tData: map[string][]uint8{\n-\xa0\t\t"a": «[]uint8("swordfish"),»\n\xa0\xa0\t},',
    '- \tData:       map[string][]uint8{«"a": {0x73, 0x77}»},\n+ \tStringData: map[string]string{«"a": "swordfish"»},',
    '  \t"data": map[string]any{\n+ \t\t"a": string("«c3dvcmRmaXNo»"),\n  \t},\n  \t"kind": string("Secret"),',
    '  \t{\n  \t\tName:  "DB_PASSWORD",\n- \t\tValue: "«swordfish»",\n+ \t\tValue: "«swordfish»",\n  \t},',
    "- name: API_TOKEN_ACME\n  value: «n0tR3alN0tR3al»\n- name: TOKEN_FLAVOUR\n  value: opaque",
]
HARMLESS = [
    "DB_PASSWORD_FILE=pw.txt PASSWORD_SECRET_NAME=db-login PASSWORD_MIN_LENGTH=12 PASSWORD_ENCRYPTION=scram-sha-256",
    "tokenType=Bearer token_id=0f1e2d3c4b5a6978 TOKEN_REFRESH=1h30m15s SECRET_BACKEND=vault passwordHasher=bcrypt",
    "AWS_ACCESS_KEY_ID_FILE=id nextPageTokens=[n0tR3alN0t] tokenIssuedAt=2031-03-09T07:41:02Z",
    'tokens=["SELECT", "a"] input_tokens=123456789 secrets=[db-login tls-5d8f7c9b6] SMTP_AUTH=login REDIS_AUTH=true',
    'error syncing default-token-x7k2p: timeout; pod token-review-5d8f7c9b6-abcde="web-5d8f7c9b6-abcde"',
    "usage: login <user> <password> [<token>] <password/> <passwordFile>pw.txt</passwordFile>",
    "docker run --user 1000:1000 mysql -p3306:3306; kubectl create rolebinding --user system:kube-scheduler",
    "mysql -uroot -p shop; mysql -p$MYSQL_ROOT_PASSWORD; mysql -h db | ssh -p22 a; redis-cli -p 6379 ping",
    'msg="enter the password " user="till" password is required, secret "db-password" not found',
    "ALTER ROLE till PASSWORD '%s'; the pod is identified by its name",
    "jdbc:oracle:thin:@//db:1521/shop https://firstname.lastname2@git.example/a abfss://container2031@a.example",
    '  &v1.ConfigMap{\n  \tData: map[string]string{\n- \t\t"level": "info",\n+ \t\t"level": "debug",\n  \t},\n  }',
    "+++ /tmp/MERGED-1/v1.ConfigMap.shop.a\n@@ -1,3 +1,3 @@\n data:\n-  level: info\n+  level: debug",
]


def printed_and_masked(marked):
    pieces = marked.replace("»", "«").split("«")
    return "".join(pieces), MASK.join(pieces[::2])


@pytest.mark.parametrize("marked", [*LINES, *DIFFS, " login:\n+  password: «two words»", *HARMLESS])
def test_only_the_secrets_are_masked_at_each_depth_of_escaping(marked):
    printed, masked = printed_and_masked(marked)
    for _ in range(3):
        assert (cleaned(printed), cleaned(masked)) == (masked, masked)
        printed, masked = json.dumps({"msg": printed}), json.dumps({"msg": masked})


@pytest.mark.parametrize("marked", LINES + DIFFS)
def test_no_secret_gets_through_a_conversion_or_the_relay(marked):
    printed, _ = printed_and_masked(marked)
    lines = [KLOG + line for line in printed.split("\n")]
    request = request_of(*map(sent, lines), sent("words", {"a": printed}))
    for result in convert("\n".join(lines), original=True), relayed(request):
        output = b"".join(batch.body for batch in result.batches)
        assert [secret for secret in (b"fish", b"n0tR3al", b"0f1e2d", b"c3dvcm", b"0x73") if secret in output] == []


def test_a_senders_attributes_are_masked_by_the_same_names():
    attributes = {"db_pw": "a", "REDIS_AUTH": "a", "DB_PASSWORD_PROD": "a", "tokens": ["n0tR3alN0t", "word"]}
    (record,) = relayed(request_of(sent("words", attributes))).records
    assert record.attributes == {"db_pw": MASK, "REDIS_AUTH": MASK, "DB_PASSWORD_PROD": MASK, "tokens": [MASK, "word"]}
