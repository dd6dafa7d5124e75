"""`kiln keys`: the fabric's keys, which never exist on disk unencrypted."""

from __future__ import annotations

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from ...module_utils.errors import KilnError
from ..fabric import keys as fabric_keys
from .output import json_option, print_json


@click.group()
def keys() -> None:
    """Make the keys of an InfiniBand fabric."""


@keys.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--vault-id", metavar="[LABEL@]SOURCE", help="A password file, a client script, or `prompt`.")
@click.option("--vault-password-file", "--vault-pass-file", metavar="FILE", help="A password file or script.")
@click.option(
    "--ask-vault-password", "--ask-vault-pass", "-J", "ask", is_flag=True, help="Ask for a password."
)
@json_option
def generate(
    file: Path, vault_id: str | None, vault_password_file: str | None, ask: bool, as_json: bool
) -> None:
    """Write new keys to FILE, encrypted with Ansible Vault. An existing file is never overwritten.

    Without an option, the password is the one that Ansible is configured to use, or else is asked for.
    """
    if sum(map(bool, (vault_id, vault_password_file, ask))) > 1:
        raise KilnError("Give only one of --vault-id, --vault-password-file and --ask-vault-password.")
    if os.path.lexists(file):
        raise _exists(file)
    variables = fabric_keys.generate()
    text = "".join(["---\n", *(f'{name}: "{key}"\n' for name, key in variables.items())])
    source = "prompt" if ask else vault_id or (vault_password_file and f"@{vault_password_file}")
    _create(file, _encrypt(text, source))
    if as_json:
        print_json({"file": str(file), "variables": list(variables)})
    else:
        click.echo(f"Wrote {', '.join(variables)} to {file}. Back it up: a lost M_Key locks the fabric.")


def _encrypt(text: str, source: str | None) -> bytes:
    # Ansible takes long to import, and no other command should wait for it.
    from ansible.errors import AnsibleError
    from ansible.parsing.dataloader import DataLoader
    from ansible.parsing.vault import VaultLib, VaultSecret, get_file_vault_secret

    source = source or _configured_source()
    label, place = source.split("@", 1) if "@" in source else ("", source)
    try:
        if place == "prompt":
            secret = VaultSecret(_ask().strip().encode())
        else:
            secret = get_file_vault_secret(filename=place, vault_id=label or None, loader=DataLoader())
            secret.load()
        if not secret.bytes:
            raise KilnError("The vault password is empty. Choose another.")
        return bytes(VaultLib().encrypt(text, secret, vault_id=label or None))
    except (AnsibleError, OSError) as error:
        raise KilnError(f"The vault password cannot be read from {place}: {error}") from None


def _configured_source() -> str:
    from ansible import constants

    file, chosen = constants.DEFAULT_VAULT_PASSWORD_FILE, constants.DEFAULT_VAULT_ENCRYPT_IDENTITY
    sources = [*constants.DEFAULT_VAULT_IDENTITY_LIST, *([f"@{file}"] if file else [])]
    sources = [each for each in sources if each.partition("@")[0] == chosen] or sources
    if len(sources) > 1:
        raise KilnError("Ansible is configured with several vault passwords. Choose one with --vault-id.")
    return str(sources[0]) if sources else "prompt"


def _ask() -> str:
    if not sys.stdin.isatty():
        raise KilnError("There is no terminal to ask for a vault password on. Give --vault-password-file.")
    return str(click.prompt("New vault password", hide_input=True, confirmation_prompt=True, err=True))


def _create(file: Path, content: bytes) -> None:
    """A link, unlike a rename, fails if the name has been taken meanwhile."""
    try:
        # A file in a folder's place is reported by the next line, and not as a name that is taken.
        with suppress(FileExistsError):
            file.parent.mkdir(parents=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, prefix=f".{file.name}.") as draft:
            draft.write(content)
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, file)
    except FileExistsError:
        raise _exists(file) from None
    except OSError as error:
        raise KilnError(f"Cannot write {file}: {error.strerror}. Check the path.") from None


def _exists(file: Path) -> KilnError:
    return KilnError(f"{file} exists, and may hold the only copy of a fabric's keys. Name a new file.")
