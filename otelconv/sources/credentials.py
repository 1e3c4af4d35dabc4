"""Recognise files that are credentials. A log that merely quotes one is not: the core masks what it quotes."""

import re

# Patterns stay text until first use, since a plain log needs none of them.
_NAME = r"""(?ix)
    (?:.*[-._])?(?:kubeconfig|tokens?|passwords?|passwd|htpasswd|credentials?|creds|secrets?|api[-_]?key)
        (?:\.(?:ya?ml|json|txt|csv|conf|cfg|ini|toml|bak|old))?
  | kubeconfig[-._].* | (?:super-)?admin\.conf
  | .*\.(?:key|pem|p8|p12|pfx|jks|keystore|keytab|ppk|kdbx|jwt|env|tfvars|tfstate)
  | \.env\..* | \.envrc | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)? | ssh_host_\w+_key | g?shadow-?
  | [._](?:netrc|pgpass|npmrc|pypirc|dockercfg|dockerconfigjson|s3cfg|boto)
"""
_FOLDER = r"/(?:\.ssh|\.gnupg|kubernetes\.io~(?:secret|projected)|image-pull-secrets|run/secrets)/"

# In a YAML, JSON or INI document, whatever its name.
SECRET_OBJECT = rb"""\bkind["']?: ?["']?Secret(?:List)?\b"""
_CERTAIN = (
    SECRET_OBJECT
    + rb"""|\b(?:client-key-data|current-context|auths|private_key|aws_secret_access_key|\.dockerconfigjson)"?\s*[:=]"""
    + rb"""|\bkind"?: ?"?(?:Config|EncryptionConfiguration)\b|(?m:^users:\r?\n *- (?:name|user):)"""
)
_LIKELY = (
    rb"""(?im)(?:^[ \t-]*|[{,] ?)["']?[-.\w]{0,60}"""
    rb"""(?:token|password|passwd|secret|(?:access|api|private|secret)[-_]?key)"""
    rb"""["']? ?[:=] ?(?!true|false|null)["']?[^\s"'{\[]"""
    rb"""|PRIVATE KEY-----"""
)
_WHOLE_FILE = rb"""(?x)\s*(?:
    (?:Bearer\ )?(?=\S*\d)(?=\S*[A-Za-z])[-\w.~+/=]{20,8192}\s*\Z               # a token
  | (?:(?:\#.*|(?:export\ )?[A-Z][A-Z0-9_]*=(?:".*"|'.*'|\S*))(?:\s*?\n\s*|\Z))++\Z   # an environment file
  | machine\s+\S+\s+login\s+\S+\s+password\s                                    # .netrc
  | (?:https?://[^\s:/]+:[^\s@]+@\S+\s*)++\Z                                    # git's store
  | [-\w.]+:\$\w+\$ | root:[*!]+:\d                                             # password hashes
  | PuTTY-User-Key-File | AGE-SECRET-KEY-
)"""
_PEM_OPENING = rb"(?:\s*#.*\n)*+\s*(?:-----BEGIN |Bag Attributes|Certificate:)"


def has_credential_name(path: str) -> bool:
    return bool(re.fullmatch(_NAME, path.rpartition("/")[2]) or re.search(_FOLDER, path))


def is_bare_credential(text: bytes) -> bool:
    """Whether `text`, which holds no log entry, is a key, a token or a list of them."""
    if re.match(_PEM_OPENING, text):
        return b"PRIVATE KEY" in text
    return bool(re.match(_WHOLE_FILE, text) and re.search(rb"(?m)^[ \t]*[^#\s]", text))


def holds_credential(document: bytes, *, certainly: bool) -> bool:
    """Whether a document is a Secret, a kubeconfig or the like; unless `certainly`, any password in it counts."""
    return bool(re.search(_CERTAIN, document) or (not certainly and re.search(_LIKELY, document)))
