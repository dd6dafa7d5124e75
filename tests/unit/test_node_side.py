import ast
import sys

import pytest

from ansible_collections.kiln.cluster.plugins.module_utils import spool
from ansible_collections.kiln.cluster.plugins.module_utils.errors import KilnError
from support.commands import CHECKOUT


@pytest.fixture
def shared(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "RETRY_SECONDS", ())
    (tmp_path / "spool").mkdir(mode=0o750)
    for name in (spool.INBOX, spool.ARCHIVE, spool.REJECTED):
        (tmp_path / "spool" / name).mkdir(mode=0o750)
    return tmp_path / "spool"


def test_an_archive_outlasts_an_absent_spool(tmp_path, shared):
    with pytest.raises(FileNotFoundError):
        spool.publish("first", b"1", tmp_path / "outbox", tmp_path / "unmounted")
    spool.publish("second", b"2", tmp_path / "outbox", shared)
    assert spool.read_inbox(shared) == {
        "archives": {"first.zip": "MQ==", "second.zip": "Mg=="},
        "complete": True,
    }


def test_collection_has_a_cap_and_follows_no_link(shared, monkeypatch):
    monkeypatch.setattr(spool, "COLLECTION_BYTES", 100)
    (shared / "inbox/a").symlink_to(__file__)
    for name, size in (("b", 101), ("c", 60), ("d", 60), (".half-written", 1)):
        (shared / "inbox" / name).write_bytes(bytes(size))
    assert spool.read_inbox(shared) == {"archives": {"a": None, "b": None, "c": "A" * 80}, "complete": False}


def test_an_inbox_that_others_can_write_is_not_read(shared):
    (shared / "inbox").chmod(0o777)
    with pytest.raises(KilnError, match="service account alone"):
        spool.read_inbox(shared)


def test_a_replay_does_not_overwrite_filed_evidence(shared):
    for content in (b"first", b"replay"):
        (shared / "inbox/a.zip").write_bytes(content)
        spool.file_away(shared, {"a.zip": spool.ARCHIVE})
    assert (shared / "archive/a.zip").read_bytes() == b"first"


def test_node_side_code_needs_only_the_standard_library():
    for path in (CHECKOUT / "plugins/module_utils").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 9))):
            if isinstance(node, ast.ImportFrom) and node.level:
                assert "plugin_utils" not in (node.module or ""), path
            elif isinstance(node, ast.Import | ast.ImportFrom):
                top = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
                assert top in sys.stdlib_module_names or path.name == "module.py", path
