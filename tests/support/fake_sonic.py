"""Stand-ins for SONiC's `config` and `sonic-cfggen`, with the refusals of the real commands."""

import json
import sys
from pathlib import Path

SECRET = "tacacs-passkey-5521"
FACTORY = {
    "PORT": {f"Ethernet{lane}": {"admin_status": "up"} for lane in range(0, 32, 4)},
    "TACPLUS": {"global": {"passkey": SECRET}},
}


def install(folder, **tables):
    """Makes `folder` a switch, for whoever has it on their PATH."""
    folder.mkdir()
    for name in ("running", "saved"):
        (folder / f"{name}.json").write_text(json.dumps({**FACTORY, **tables}))
    for program in ("config", "sonic-cfggen"):
        (folder / program).write_text(f"#!{sys.executable} -S\n{Path(__file__).read_text()}")
        (folder / program).chmod(0o755)


def load(folder, name="running"):
    return json.loads((folder / f"{name}.json").read_text())


def require(condition, complaint):
    if not condition:
        sys.exit(f"Usage: config ...\n\nError: {complaint}")


def add_member(database, vlan, port, untagged):
    members = database.setdefault("VLAN_MEMBER", {})
    require(vlan in database.get("VLAN", {}), f"{vlan} does not exist")
    require(port in database["PORT"], f"{port} does not exist")
    require(f"{vlan}|{port}" not in members, f"{port} is already a member of {vlan}")
    held = [member["tagging_mode"] for key, member in members.items() if key.endswith(f"|{port}")]
    require(not (untagged and "untagged" in held), f"{port} is already untagged member!")
    mode = database["PORT"][port].get("mode", "trunk")
    require(mode == "trunk" or (mode == "access" and untagged), f"{port} is in {mode} mode!")
    members[f"{vlan}|{port}"] = {"tagging_mode": "untagged" if untagged else "tagged"}


def config(folder, arguments):
    database, target = load(folder), "running"
    with (folder / "commands").open("a") as log:
        print(*arguments, file=log)
    require(not (folder / "locked").exists(), "Root privileges are required for this operation")
    match arguments:
        case ["vlan", "add", number]:
            require(f"Vlan{number}" not in database.setdefault("VLAN", {}), f"Vlan{number} already exists.")
            database["VLAN"][f"Vlan{number}"] = {"vlanid": number}
        case ["vlan", "member", "add", *flags, number, port] if flags in ([], ["-u"]):
            add_member(database, f"Vlan{number}", port, bool(flags))
        case ["vlan", "member", "del", number, port]:
            require(database["VLAN_MEMBER"].pop(f"Vlan{number}|{port}", None), f"{port} is not a member")
        case ["switchport", "mode", "access" | "trunk" as mode, port]:
            database["PORT"][port]["mode"] = mode
        case ["save", "-y"]:
            target = "saved"
        case _:
            require(False, "No such command.")
    (folder / f"{target}.json").write_text(json.dumps(database))


if __name__ == "__main__":
    program = Path(sys.argv[0])
    if program.name == "config":
        config(program.parent, sys.argv[1:])
    else:
        sources = {"-d --print-data": "running", "-j /etc/sonic/config_db.json --print-data": "saved"}
        print(json.dumps(load(program.parent, sources[" ".join(sys.argv[1:])])))
