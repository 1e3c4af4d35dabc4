description: What is masked unless --no-redact is given.

# docs/secrets.md describes the settings. A Secret's values and a URL's password are found by otelconv/core/redaction.
# Some clues are cut short, because the search stops wherever the text has four of a clue's first six bytes in a row.
secrets:
  private key:
    clue: PRIVATE KEY
    pattern: '-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----'
    until: '-----END '
  private key in base64, as kubeconfigs and Secrets hold it:
    clue: LS0tLS1CRUdJT
    pattern: 'LS0tLS1CRUdJTi(?:BQUklWQVRFIEtFW|BSU0EgUFJJVkFURS|BFQyBQUklWQVRF|BPUEVOU1NIIFBSSV|BFTkNSWVBURUQgUFJJ)[A-Za-z0-9+/]*=*'
  JSON Web Token:
    clue: eyJ
    # After an escape such as \n, %20 or a colour a token can follow a letter or digit.
    # A token is cut short if it has only two parts, if its header ends the line, or if its header's start is missing.
    pattern: '(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\dm)|(?<=\[m)|(?<=[%x][0-9A-Fa-f]{2})|(?<=\\u00[0-9a-f]{2}))eyJ(?:(?:(?![_m-]eyJ)[\w-]){5,8000}+\.(?:[\w-]*+(?:\.[\w-]*+){1,3}|eyJ[\w-]*+)|(?:(?:hbGci|0eXAi|raWQi)[\w-]{0,512}+(?:\.e?y?)?|\w{0,4})(?![^\n])|(?<=[\w-]\.eyJ)(?:[\w-]{16}[\w.-]*+|[\w-]*+(?![^\n])))'
  bearer token:
    clue: ['bearer ', bearer%20, bearer+, bearer\t, "bearer\t"]
    # A word of letters alone, as in "bearer authentication", is a token only if it is long.
    pattern: '(?i)bearer(?:[ \t]++(?:(?:\x1b|\\u001b|\\x1b)\[[\d;]{0,16}m)?|%20|\+|\\t)(?P<secret>(?=[\w.~+/:-]{0,63}[0-9]|[\w.~+/-]{20})[\w.~+/-]{6,}+(?::[\w.~+/-]++)*+=*)'
  token with a well-known prefix:
    clue: [ghp_, gho_, ghu_, ghs_, ghr_, github_pat_, glpat-, glrt-, gldt-, glptt-, glsa_, xoxb-, xoxp-, xoxa-, xoxs-, xapp-,
           sk_live_, sk_test_, rk_live_, whsec_, sk-proj-, sk-ant-, sk-svcacct-, npm_, pypi-AgE, dckr_pat_, dop_v1_, doo_v1_,
           shpat_, hvs., hvb., ya29., GOCSPX-, AGE-SECRET-KEY-1, tskey-]
    pattern: '(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))(?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|glsa_|xox[bpas]-|xapp-|[sr]k_(?:live|test)_|whsec_|sk-(?:proj|ant|svcacct)-|npm_(?=[A-Za-z0-9]{36})|pypi-AgE|dckr_pat_|do[po]_v1_|shpat_|hv[sb]\.|ya29\.|GOCSPX-|AGE-SECRET-KEY-1|tskey-)(?=[\w.-]{0,64}[A-Z0-9])[\w.-]{15,}[\w]'
  cloud access key:
    clue: [AKIA, ASIA, AIza]
    pattern: '(?:(?<![A-Za-z0-9+/])|(?<=\\[nrt]))(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{35})(?![A-Za-z0-9+])'
  OpenAI, Hugging Face or SendGrid key:
    clue: [T3BlbkFJ, ' hf_', '"hf_', =hf_, ' SG.', '"SG.', =SG.]
    pattern: '\b(?:sk-[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20}|hf_[A-Za-z0-9]{34}\b|SG\.[\w-]{22}\.[\w-]{43})'
  OpenShift access token:
    # The name of an OAuthAccessToken object has the same form, and is the token's hash.
    clue: sha256~
    pattern: '(?<!tokens/)sha256~[\w-]{43}'
  k3s or RKE2 join token:
    clue: ['::ser', '::node:']
    pattern: 'K10[0-9a-f]{64}::(?:server|node):(?P<secret>[\w.-]++)'
  Slack webhook:
    clue: slack.com/
    pattern: 'hooks\.slack\.com/(?:services|workflows|triggers)/(?P<secret>[\w/]{20,}+)'
  # The next rules read a command, which may be printed as a list of quoted arguments. Only the program says what its
  # short flags mean: `--user` is an identity for kubectl and docker, and `-p` is mostly a port.
  user and password of curl or etcdctl:
    clue: ['curl ', 'curl",', 'curl\",', 'curl\\', "curl',", cdctl]
    pattern: '(?:curl|etcdctl)(?=[ "''\\])(?:(?!curl|etcdctl)[^\n]){0,1000}?(?<=[ "''])(?:-[a-zA-Z]{0,4}[uU]|--(?:proxy-)?user=?)[ ,"''\\]{0,12}+(?!-)[^\s:"''\\]{0,128}+:(?P<secret>(?!\$[({A-Z])(?:\[REDACTED\]|[^\s"''\\\]]|\](?=\w))++)'
  password of a MySQL client:
    clue: ['mysql ', 'mysql",', 'mysql\', "mysql',", mysqldump, mysqladmin, mysqlcheck, mysqlimport, mysqlsh, 'mariadb ', 'mariadb",', 'mariadb\', mariadb-dump, mariadb-admin]
    pattern: '(?:mysql[a-z]*+|mariadb(?:-[a-z]++)?)(?=[ "''\\])(?:(?!mysql |mariadb | [|&;])[^\n]){0,500}?(?<=[ "''])-p(?P<quote>\\*+["''](?![,\]} ]))?(?P<secret>(?!\$[({A-Z]|\d++:\d)(?(quote)(?:(?!(?P=quote))[^\n"]){1,256}+|(?:\[REDACTED\]|[^\s"''\\\]]|\](?=\w))++))'
  password after a short flag:
    clue: [sshpass, redis-cli, valkey-cli, 'er login', 'an login', 'oc login', 'az login', 'ry login', mongosh, mongodump, mongorestore,
           ldapsearch, ldapadd, ldapmodify, sqlcmd]
    pattern: '(?:sshpass(?=[ ,"''\\]++-p)|(?:(?:docker|podman|oc|az|registry) login|mongo(?:sh|dump|restore))|(?P<a>-cli)|(?P<w>ldap(?:search|add|modify))|(?P<P>sqlcmd))(?=[ "''\\])(?:(?! [|&;])[^\n]){0,300}?(?<=[ "''])-(?(a)a|(?(w)w|(?(P)P|p)))[ ,"''\\]{0,12}?(?P<quote>\\*+["''])?(?P<secret>(?![-$, ])(?(quote)(?:(?!(?P=quote))[^\n"]){1,256}+|(?:\[REDACTED\]|[^\s"''\\\]]|\](?=\w))++))'
  password in an Oracle address:
    clue: ['jdbc:oracle:', 'sqlplus ']
    pattern: '(?:jdbc:oracle:\w++:|sqlplus (?:-\w++ )*+)[\w$#]++\\*+/(?P<secret>[^\s]{1,128}?)@(?![^\s"]{0,64}@)'
  quoted password in SQL or in a sentence:
    clue: ["password '", "password e'", "password('", 'password \', 'password "', 'password is ', 'password for ', 'identified by ', 'identified with ']
    pattern: '(?:(?<![\w/.-])|(?<=\\[nt]))(?:(?i:password(?: for \S{1,128}+ =)?(?: e?|\()(?=\\*+''|\\++u0027)|password is |identified (?:with \w++ )?(?:by|as) )|PASSWORD )(?P<quote>\\*+["'']|\\++u002[27])(?P<secret>(?![ ,}]|[$%][({\dsv]|\*++\W)(?:(?P=quote){2}|\\\\?''(?=\w)|(?!(?P=quote))[^\n]){1,256}+)(?P=quote)'

  # A `name` is searched for in the word around the keyword, with `_` between its parts: `db.rootPassword` is read as
  # `db_root_Password`, and `--api-key` as `__api_key`. A query parameter has `?` before it. The first rule that fits holds.
  Authorization header:
    clue: horization
    name: '(?i)(?:^\??|_)authorization$'
    after: '(?i:bearer|basic|token|digest|negotiate|ntlm|oauth|aws4-hmac-sha256|api-?key)(?:[ \t]++(?:(?:\x1b|\\u001b)\[[\d;]{0,16}m)?|%20|\+)'
    unless: '(?i)b[aeirs]{0,4}|[a-z]++_[a-z]++|name|bearer|basic|webhook|rbac|node|alwaysallow|allow(?:ed)?|den(?:y|ied)|forbid(?:den)?|required|failed|unauthorized'
  password:
    clue: [pass, _pwd, -pwd, ;pwd, ' pwd', '"pwd', '&pwd', '?pwd', dbpw, inpw, erpw, otpw, bindpw,
           _pw=, -pw=, .pw=, ' pw=', '_pw:', '-pw:', '_pw ', '-pw ', '_pw,', '_pw"', '-pw"', '"pw"', '_pw\', '-pw\', '"pw\', "_pw\x12"]
    name: '(?!^PASS$)(?i:(?:pass_?(?:word|wd|phrase|code)s?(?:_?(?:\d++|hash|value|b64|base64))?|(?:^\?|_)(?<!first_)(?<!second_)(?<!single_)(?<!proxy_)pass|^pass|(?:require|store|key|db)pass|(?:^\??|_|db|admin|user|root|bind)pwd?))$'
    unless: '(?i)ok|[0-9]|pass(?:ed)?|required|invalid|incorrect|expired|missing'
  token:
    clue: token
    name: '(?i)^(?!.*(?:continu(?:e|ation)|next|page|pagination|sync|resume|idempotency|cancel(?:lation)?|fencing|lock|client_request|initial_cluster)_?token$).*token(?:_?(?:value|string|secret))?$'
    unless: '(?i)[\d.]{1,9}|(?:[\d.]++(?:h|m|s|ms))++|\W{1,2}|eof|required|invalid|expired|missing|unauthorized|forbidden|timeout|error|failed'
  secret that is no object's name:
    clue: secret
    name: '(?i:(?:client|app|api|jwt|shared|session|cookie|signing|consumer|hmac|oauth2?|access|key|totp|encryption)_?secret|secret_?(?:value|string|data)|^\?secret)$|^(?!.*(?:PULL|TLS|CERT|CA|EXISTING)_SECRET)[A-Z0-9_]*SECRET$'
    unless: '[a-z0-9-]++/[a-z0-9.-]++'
  key:
    clue: [_key, -key, .key, apikey, esskey, retkey, atekey, rivkey, uthkey, untkey, entkey, appkey, ionkey, nsekey, terkey,
           ingkey, redkey, tlskey, sshkey, mackey, minkey, ealkey, '?key=', '&key=']
    name: '(?i:(?:api|access|secret|private|priv|auth|account|client|app|application|license|master|encryption|signing|session|shared|subscription|certificate|tls|ssh|hmac|admin|unseal)_?key(?:_?(?:data|base|base64))?|^\?key)$|^(?!.*(?:PUBLIC|PUB|LABEL|ANNOTATION|TOPOLOGY|TAINT|CACHE|PARTITION|SORT|PRIMARY|ROUTING|OBJECT|CONFIG|CONFIGMAP|GPG|LOCK|TAG)_KEY)[A-Z0-9_]++(?<=_KEY)$'
    # These are a file, and the name of a Secret or of one of its keys.
    unless: '[\w./-]+\.(?:key|pem|crt|json)|[a-z0-9-]++/[a-z0-9.-]++|[0-9]{1,4}'
  login of Redis or of basic authentication:
    clue: [_auth, redisauth, redis-auth, redis.auth, erauth, basicauth, basic-auth]
    name: '(?i)(?:(?:redis|valkey|sentinel|basic|npm_config)_*|master|^_)auth$'
    unless: '(?i)[01]|optional|required|failed|ok'
  # These names go on after the secret word. A known ending only says which secret is meant. After any other, a variable
  # in capitals still holds a password, unless one of its words says that it holds a setting.
  secret word before an environment or a version:
    clue: [pass, token, secret, _key, apikey]
    name: '(?i)(?:pass(?:word|wd|phrase)|_pass|_pwd|(?:^|api|auth|access|refresh|bearer|bot|git[a-z]*)_?token|(?:client|app|api|jwt)_?secret|(?:api|access|secret|private)_?key)(?:_(?:prod(?:uction)?|stag(?:e|ing)|dev(?:elopment)?|test|qa|uat|live|old|new|current|previous|primary|secondary|backup|replica|r[ow]|admin|root|confirm(?:ation)?|plain(?:text)?|raw|v?\d{1,2}))++$'
    unless: '(?i)\d{1,3}|ok|required|invalid|expired|missing|failed|[a-z0-9-]++/[a-z0-9.-]++'
  password in the middle of a variable's name:
    clue: pass
    name: '^[A-Z0-9_]*?(?:PASS(?:WORD|WD|PHRASE)|_PASS)(?:_(?!(?:FILE|FILENAME|PATH|DIR|NAME|NAMESPACE|SECRET|REF|ID|ARN|UR[LI]|HOST|PORT|SERVICE|ENV|VAR|FIELD|PARAM|PARAMETER|ATTRIBUTE|HEADER|COMMAND|CMD|SOURCE|PROVIDER|STORE|BACKEND|POLICY|MODE|TYPE|METHOD|FORMAT|SCHEME|ALGO|ALGORITHM|ENCRYPTION|ENCODER|ENCODING|HASHERS?|HASHING|AUTH|AUTHENTICATION|MIN|MAX|LENGTH|PATTERN|REGEX|COMPLEXITY|STRENGTH|RESET|CHANGE|EXPIRY|EXPIRATION|ROTATION|REQUIRED|ENABLED|PROMPT|USER|USERNAME|THROUGH|RATE|COUNT|STATUS|ERROR)(?:_|$))[A-Z0-9]++)++$'
    unless: '\d{1,3}|(?:\d++[dhms])++'
  value that is secret only if it looks generated:
    clue: [secret, credential, --key, '"auth":', '"auth\"', '"auth\\', '?sig=', '&sig=', signature=, .dockerc]
    name: '(?i)(?:secret|credentials?|^__key|^auth|^\?sig|(?:amz|goog)_signature|^\?signature|dockerc(?:onfigjson|fg))$'
    # These are names of objects, with or without a namespace, files, words, and a Go struct with a name.
    unless: '(?![a-z]*+\d[a-z0-9]{15,}$)[a-z0-9][a-z0-9./:_,-]*+|[A-Za-z]{1,23}|[A-Z_]++|.* .*|.{0,8}|[\w./-]+\.(?:key|pem|json)'
  secret word anywhere in a name, or in the plural, with a generated value:
    clue: [pass, token, secret, _key, -key, apikey, _auth]
    name: '(?i:^(?!.*(?:continu(?:e|ation)|next|page|pagination|sync|resume|idempotency|cancel(?:lation)?|fencing|lock|request|cluster|public)_?(?:token|key))(?!.*_(?:u?u?ids?|names?|namespaces?|refs?|hash|digest|checksum|sha\d*|fingerprint|accessor|version|revision|arn|files?|path|dir|ur[li]|host|prefix|owner|type|class|algorithm|audiences?|issuer|exception|error)$).*(?:(?:password|passwd|token|(?:client|app|api)_?secret|(?:api|access|secret|private)_?key)(?:s$|s?_)|_auth$))|^(?![A-Z0-9_]*_(?:IDS?|NAMES?|NAMESPACE|REF|HASH|VERSION|ARN|FILE|PATH|DIR|UR[LI]|HOST|PREFIX|TYPE)$)(?:[A-Z0-9]++_)*?SECRET_[A-Z0-9_]++$'
    # Letters and digits are mixed: at the start, in both cases, or for longer than in an object's name. Or it is a UUID.
    only: '^(?=[A-Za-z]*+\d++[A-Za-z]|[A-Za-z]++\d{3})[A-Za-z0-9]{8}|(?<![A-Za-z0-9])(?=[A-Za-z]*+\d++[A-Za-z])(?:[A-Za-z0-9]{16}|(?=[a-z0-9]*+[A-Z])(?=[A-Z0-9]*+[a-z])[A-Za-z0-9]{10})|^[0-9a-f]{8}-[0-9a-f]{4}-'
    unless: '(?:[\d.]++(?:h|m|s|ms|us|ns))++|\d{8}T\d++Z?|0x[0-9a-f]++|sha\d++:\w++'

examples:
  - line: 'I0309 07:41:02.000100       1 client.go:9] curl -H "Authorization: Basic bm90OnJlYWw=" /version'
    body: 'curl -H "Authorization: Basic [REDACTED]" /version'
  - line: '{"level":"debug","ts":1930808462,"msg":"Request","authorization":"Basic bm90OnJlYWw="}'
    attributes: {authorization: "Basic [REDACTED]"}
  - line: 'I0309 07:41:02.000100       1 client.go:9] curl -H "Authorization: Bearer abcdef.0123456789abcdef" /version'
    body: 'curl -H "Authorization: Bearer [REDACTED]" /version'
  - line: 'E0309 07:41:02.000100       1 auth.go:9] "Rejected" err="invalid bearer token, bearer authentication failed"'
    attributes: {exception.message: "invalid bearer token, bearer authentication failed"}
  - line: '{"level":"debug","ts":1930808462,"msg":"Minted","token":"eyJhbGciOiJub25lIn0.eyJzdWIiOiJjaSJ9.c2ln"}'
    attributes: {token: "[REDACTED]"}
  - line: '{"level":"debug","ts":1930808462,"msg":"Loaded","pem":"-----BEGIN EC PRIVATE KEY-----\nbm90IGEga2V5\n-----END EC PRIVATE KEY-----"}'
    attributes: {pem: "-----BEGIN EC PRIVATE KEY-----[REDACTED]-----END EC PRIVATE KEY-----"}
  - line: 'I0309 07:41:02.000100       1 config.go:9] client-key-data: LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQpub25l'
    body: "client-key-data: [REDACTED]"
  - line: 'E0309 07:41:02.000100       1 db.go:9] cannot reach amqp://till:n0t-real@queue:5672/sales'
    body: "cannot reach amqp://till:[REDACTED]@queue:5672/sales"
  - line: 'I0309 07:41:02.000100       1 run.go:9] till --api-key n0t-real --token-file=/etc/till/token DB_PASS=n0t-real'
    body: "till --api-key [REDACTED] --token-file=/etc/till/token DB_PASS=[REDACTED]"
  - line: 'I0309 07:41:02.000100       1 sync.go:9] "Synced" key="shop/till" secret="shop/till-login" clientSecret="n0t-real"'
    attributes: {key: shop/till, secret: shop/till-login, clientSecret: "[REDACTED]"}
  - line: 'I0309 07:41:02.000100       1 get.go:9] GET /sales?access_token=n0t-real&limit=5'
    body: "GET /sales?access_token=[REDACTED]&limit=5"
  - line: 'I0309 07:41:02.000100       1 git.go:9] cloning with glpat-N0tReal0N0tReal0N0tR'
    body: "cloning with [REDACTED]"
