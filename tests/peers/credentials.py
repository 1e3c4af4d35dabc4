"""Throw-away keys, tokens and kubeconfigs for a control plane."""

import json
import secrets
import subprocess
from pathlib import Path

USERS = ("admin", "system:kube-controller-manager", "system:kube-scheduler")


def kubeconfig_name(user: str) -> str:
    return f"{user.removeprefix('system:')}.kubeconfig"


def write_credentials(directory: Path, server: str) -> str:
    """Write server.crt, server.key, tokens.csv and a kubeconfig for each user. Return the admin's token."""
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=kube-apiserver"
        " -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.crt"
    )
    subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)

    tokens = {user: secrets.token_hex(16) for user in USERS}
    rows = [f"{token},{user},{user},system:masters\n" for user, token in tokens.items()]
    (directory / "tokens.csv").write_text("".join(rows))
    for user, token in tokens.items():
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": {"server": server, "certificate-authority": "server.crt"}}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
            "current-context": "local",
        }
        (directory / kubeconfig_name(user)).write_text(json.dumps(kubeconfig))
    return tokens["admin"]
