description: What is masked unless --no-redact is given.

# A pattern is tried only on lines that hold its clue, which is quickest to find if it has a rare capital.
# What its group `secret` matches is masked, or else all of it.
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
    # After an escape such as \n, %20 or a colour a token can follow a letter or digit. The last form is a token cut short.
    pattern: '(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\dm)|(?<=\[m)|(?<=[%x][0-9A-Fa-f]{2})|(?<=\\u00[0-9a-f]{2}))eyJ(?:(?![_m-]eyJ)[\w-]){5,8000}+\.(?:[\w-]*+(?:\.[\w-]*+){1,3}|eyJ[\w-]*+)'
  bearer token:
    clue: bearer
    # A word of letters alone, as in "bearer authentication", is a token only if it is long or follows the header's name.
    pattern: '(?i)(?P<header>authorization\W{1,8})?bearer(?:[ \t]+(?:(?:\x1b|\\u001b|\\x1b)\[[\d;]{0,16}m)?|%20|\+|\\t|[_ ]?token\\?"?[:=] ?\\?"?)(?P<secret>(?(header)|(?=[\w.~+/-]{0,63}[0-9]|[\w.~+/-]{20}))[\w.~+/-]{6,}+=*)'
  basic credentials:
    clue: Basic
    pattern: '(?i:authorization)\W{1,8}Basic (?P<secret>[A-Za-z0-9+/]{4,}+=*)'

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
