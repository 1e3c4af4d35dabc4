"""Recognise files that are credentials. A log that merely quotes one is not: the core masks what it quotes."""

import re

from otelconv.core.skim import WordSearch

# The patterns are compiled on first use, since a plain log needs none of them.
_NAME = r"""(?ix)
    (?:.*[-._])?(?:kubeconfig|tokens?|passwords?|passwd|htpasswd|credentials?|creds|secrets?|api[-_]?key)
        (?:\.(?:ya?ml|json|txt|csv|conf|cfg|ini|toml|bak|old))?
  | kubeconfig[-._].* | (?:super-)?admin\.conf
  | .*\.(?:key|pem|p8|p12|pfx|jks|keystore|keytab|ppk|kdbx|jwt|env|tfvars|tfstate)
  | \.env\..* | \.envrc | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)? | ssh_host_\w+_key | g?shadow-?
  | [._](?:netrc|pgpass|npmrc|pypirc|dockercfg|dockerconfigjson|s3cfg|boto)
"""
_FOLDER = r"/(?:\.ssh|\.gnupg|kubernetes\.io~(?:secret|projected)|image-pull-secrets|run/secrets)/"

# This finds a Kubernetes Secret in a YAML or JSON document, whatever the file's name.
SECRET_OBJECT = rb"""kind(?<!\wkind)["']?: ?["']?Secret(?:List)?\b"""
# A pattern is tried only if its word occurs.
_CERTAIN = {
    b"Secret": SECRET_OBJECT,
    b"EncryptionConfiguration": rb'kind"?: ?"?EncryptionConfiguration\b',
    b"users:": rb"(?m)users:(?<=^users:)\r?\n *- (?:name|user):",
    **{
        key: rb'%b(?<!\w%b)"?\s*[:=]' % (key, key)
        for key in (b"client-key-data", b"current-context", b"auths", b"private_key", b"aws_secret_access_key")
    },
    b".dockerconfigjson": rb'\.dockerconfigjson"?\s*[:=]',
}
_CERTAIN_WORDS = WordSearch(list(_CERTAIN))
# Operators have objects of the kind Config too, but unlike a kubeconfig those have metadata.
_KUBECONFIG = rb'kind"?: ?"?Config\b'
# The three patterns for passwords are matched against lower-case text.
_HAS_VALUE = rb"""["']? ?[:=] ?(?!true|false|null)["']?[^\s"'{\[]"""
_SECRET_WORDS = (b"token", b"password", b"passwd", b"secret", b"key")
_SECRET_KEY = (
    rb"""(?:\n[ \t-]*|[{,] ?)["']?[-.\w]{0,60}"""
    rb"""(?:token|password|passwd|secret|(?:access|api|private|secret)[-_]?key)\Z"""
)
_MAX_KEY_BYTES = 256  # The limit includes the key's indentation.
_WHOLE_FILE = rb"""(?x)\s*(?:
    (?:Bearer\ )?(?=\S*\d)(?=\S*[A-Za-z])[-\w.~+/=]{20,8192}\s*\Z               # a token
  | (?:(?:\#.*|(?:export\ )?[A-Z][A-Z0-9_]*=(?:".*"|'.*'|\S*))(?:\s*?\n\s*|\Z))++\Z   # an environment file
  | machine\s+\S+\s+login\s+\S+\s+password\s                                    # .netrc
  | (?:https?://[^\s:/]+:[^\s@]+@\S+\s*)++\Z                                    # git's store
  | [-\w.]+:\$\w+\$ | root:[*!]+:\d                                             # password hashes
  | PuTTY-User-Key-File | AGE-SECRET-KEY-
)"""
_PLAIN_WORD = rb"[a-z][a-z']{0,15}[.,!]{0,3}|\d{1,3}[.,]?|(?:info|debug|warn|warning|error):"
_PROGRESS_WORD = rb"(?:[a-z]{3,}(?:ed|ing)|info|debug|warn|errors?|done|ready|ok)\b"
_CREDENTIAL_WORD = rb"\b(?:pass(?:word|wd|phrase)?|pin|token|key)\b|\bsecret is\b"
_PEM_OPENING = rb"(?:\s*#.*\n)*+\s*(?:-----BEGIN |Bag Attributes|Certificate:)"


def has_credential_name(path: str) -> bool:
    return bool(re.fullmatch(_NAME, path.rpartition("/")[2])) or is_in_credential_folder(path)


def is_in_credential_folder(path: str) -> bool:
    return bool(re.search(_FOLDER, path))


def is_plain_report(text: bytes) -> bool:
    """Whether the text is lines of ordinary words about a program's progress, and so no password or passphrase."""
    lines = [line.split() for line in text.lower().splitlines() if line.strip()]
    if len(lines) < 2 or re.search(_CREDENTIAL_WORD, text.lower()):
        return False
    is_plain = all(re.fullmatch(_PLAIN_WORD, word) for words in lines for word in words)
    return is_plain and all(any(re.match(_PROGRESS_WORD, word) for word in words) for words in lines)


def is_bare_credential(text: bytes) -> bool:
    """Whether `text`, which holds no log entry, is a key, a token or a list of them."""
    if re.match(_PEM_OPENING, text):
        return b"PRIVATE KEY" in text
    return bool(re.match(_WHOLE_FILE, text) and re.search(rb"(?m)^[ \t]*[^#\s]", text))


def holds_credential(document: bytes, *, certainly: bool) -> bool:
    """Whether a document is a Secret, a kubeconfig or the like; unless `certainly`, any password in it counts."""
    if any(re.search(_CERTAIN[word], document) for word in _CERTAIN_WORDS.found_in(document)):
        return True
    if b"metadata" not in document and re.search(_KUBECONFIG, document):
        return True
    return not certainly and (b"PRIVATE KEY-----" in document or _has_password(b"\n" + document.lower()))


def _has_password(text: bytes) -> bool:
    for word in _SECRET_WORDS:
        for match in re.finditer(word + _HAS_VALUE, text) if word in text else ():
            end = match.start() + len(word)
            if re.search(_SECRET_KEY, text[max(end - _MAX_KEY_BYTES, 0) : end]):
                return True
    return False
