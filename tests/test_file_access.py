"""Replacing an output keeps its ACL and extended attributes, and gives nobody more access."""

import errno
import os
import shutil
import stat
import struct
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's ACLs")

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
STRANGER = 54_321


def acl(owner=6, stranger=6, group=0, mask=6, others=0):
    entries = [(1, owner, -1), (2, stranger, STRANGER), (4, group, -1), (16, mask, -1)]
    return struct.pack("<I", 2) + b"".join(
        struct.pack("<HHi", *entry) for entry in [*entries, (32, others, -1)]
    )


def access():
    attributes = {name: os.getxattr("out", name) for name in os.listxattr("out")}
    attributes.pop("security.selinux", None)
    return stat.S_IMODE(os.stat("out").st_mode), attributes


def replace(*launcher):
    command = [*launcher, os.environ["CORNERTURN"], "transpose", "in.csv", "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, Path("out").read_text()) == (0, "a,1\nb,2\n")
    return done.stderr


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.setenv("CORNERTURN", os.path.abspath(os.environ["CORNERTURN"]))
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("a,b\n1,2\n")
    Path("out").touch()
    try:
        os.setxattr("in.csv", ACL, acl())
        os.setxattr("in.csv", "user.a", b"")
    except OSError as error:
        if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):
            raise
        pytest.skip("the file system has no ACLs or extended attributes")


@pytest.fixture
def strangers_file():
    """Gives the output away, and returns a launcher that may write it but not keep its owners."""
    if os.geteuid() != 0 or not shutil.which("setpriv"):
        pytest.skip("only root can make a file of another user and group")
    os.chown("out", STRANGER, STRANGER)
    return ["setpriv", "--bounding-set=-chown", "--inh-caps=-chown"]


def test_the_acl_and_the_attributes_are_kept():
    attributes = {ACL: acl(), "user.origin": b"a scope", "user.empty": b""}
    for name, value in attributes.items():
        os.setxattr("out", name, value)
    assert replace() == ""
    assert access() == (0o660, attributes)


def test_the_directorys_default_acl_is_only_for_new_files():
    os.chmod("out", 0o640)
    os.setxattr(".", DEFAULT_ACL, acl())
    replace()
    assert access() == (0o640, {})
    os.remove("out")
    replace()
    assert access() == (0o660, {ACL: acl()})


@pytest.mark.usefixtures("strangers_file")
def test_root_keeps_the_owners_and_their_set_id_bits_but_no_capability():
    os.chmod("out", 0o6750)
    os.setxattr("out", "security.capability", struct.pack("<5I", 0x2000000, 1, 0, 0, 0))
    assert replace() == ""
    assert access() == (0o6750, {})
    assert (os.stat("out").st_uid, os.stat("out").st_gid) == (STRANGER, STRANGER)


@pytest.mark.parametrize(("before", "after"), [(0o6775, 0o755), (0o660, 0o600), (0o606, 0o600)])
def test_another_group_gets_only_what_all_had(strangers_file, before, after):
    os.chmod("out", before)
    assert "lost: group" in replace(*strangers_file)
    assert access() == (after, {})


def test_another_group_gets_only_what_all_had_in_an_acl(strangers_file):
    os.setxattr("out", ACL, acl(group=6, others=4))
    assert "lost: group" in replace(*strangers_file)
    assert access() == (0o664, {ACL: acl(group=4, others=4)})
