"""Sharded safetensors checkpoints, transposed by the binary and loaded as transformers does."""

import json
import os
import resource
import shutil
import subprocess

import numpy as np
import pytest

files = pytest.importorskip("safetensors.numpy")

INDEX = "model.safetensors.index.json"
NAMES = [f"model-0000{number}-of-00003.safetensors" for number in (1, 2, 3)]
SHARDS = [
    {"embed": np.arange(12.0).reshape(3, 4), "layers.0.w": np.arange(6, dtype="f2").reshape(2, 3)},
    {"layers.1.w": np.arange(70_000, dtype="f4").reshape(200, 350)},
    {"norm": np.ones(4, "f4")},
]
TENSORS = {name: tensor for shard in SHARDS for name, tensor in shard.items()}
TURNED = TENSORS | {name: TENSORS[name].T for name in ("layers.0.w", "layers.1.w")}


def save(directory, shards=SHARDS, names=NAMES):
    directory.mkdir()
    weight_map = {}
    for name, shard in zip(names, shards, strict=True):
        (directory / name).parent.mkdir(exist_ok=True)
        files.save_file(shard, directory / name, {"format": "pt"})
        weight_map |= dict.fromkeys(shard, name)
    index = {"metadata": {"total_size": 123}, "weight_map": dict(sorted(weight_map.items()))}
    (directory / INDEX).write_text(json.dumps(index, indent=2))
    return directory / INDEX


def assert_loads(index, expected):
    contents = json.loads(index.read_text())
    assert contents["metadata"] == {"total_size": 123}
    assert contents["weight_map"].keys() == expected.keys()
    for name, shard in contents["weight_map"].items():
        tensor = files.load_file(index.parent / shard)[name]
        np.testing.assert_array_equal(tensor, expected[name], strict=True)


def snapshot(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def link_all(source, directory):
    directory.mkdir()
    for path in source.iterdir():
        (directory / path.name).symlink_to(os.path.relpath(path, directory))
    return directory / INDEX


@pytest.fixture
def index(tmp_path):
    (tmp_path / "out").mkdir()
    return save(tmp_path / "in")


@pytest.fixture
def transpose(cornerturn):
    def run(source, target, glob="layers.*", *options):
        done = cornerturn("transpose", source, target, "--tensor", glob, *options)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run


@pytest.fixture
def refusal(cornerturn, tmp_path):
    """The message of a run that must fail and change nothing."""

    def run(source, target, *options):
        before = snapshot(tmp_path)
        done = cornerturn("transpose", source, target, *(options or ["--tensor=layers.*"]))
        assert done.returncode in (1, 2)
        assert snapshot(tmp_path) == before
        return done.stderr

    return run


def test_another_directory_gets_the_same_names(transpose, index, tmp_path):
    target = tmp_path / "out" / INDEX
    transpose(index, target, "embed", "--format=safetensors")
    note = transpose(index, target)
    assert note.endswith('transposed 2 tensors in 2 of 3 shards: "layers.0.w", "layers.1.w"\n')
    assert sorted(os.listdir(target.parent)) == [*NAMES, INDEX]
    assert target.read_bytes() == index.read_bytes()
    assert_loads(target, TURNED)
    assert_loads(index, TENSORS)


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("t.safetensors.index.json", "t"),
        ("model.safetensors.index.é.json", "model.é"),
        ("t.json", "t"),
    ],
)
def test_another_name_gives_the_shards_theirs(transpose, index, name, stem):
    transpose(index, index.with_name(name))
    assert index.with_name(f"{stem}-00003-of-00003.safetensors").exists()
    assert_loads(index.with_name(name), TURNED)
    assert_loads(index, TENSORS)


def test_in_place(transpose, index):
    index.with_name(NAMES[0]).chmod(0o640)
    untouched = index.with_name(NAMES[2]).stat().st_ino
    transpose(index, index.parent / ".." / "in" / INDEX)
    assert_loads(index, TURNED)
    assert sorted(os.listdir(index.parent)) == [*NAMES, INDEX]
    assert index.with_name(NAMES[0]).stat().st_mode & 0o777 == 0o640
    assert index.with_name(NAMES[2]).stat().st_ino == untouched


def test_links_are_read_through_and_never_written_through(transpose, refusal, index, tmp_path):
    """Snapshots in the Hugging Face cache are links to files that they share."""
    one, two = (link_all(index.parent, tmp_path / name) for name in ("one", "two"))
    assert "part of the input" in refusal(one, index)
    transpose(one, two)
    assert_loads(one, TENSORS)
    transpose(one, one)
    assert_loads(one, TURNED)
    assert_loads(two, TURNED)
    assert_loads(index, TENSORS)


def test_shards_in_a_subdirectory(transpose, tmp_path):
    index = save(tmp_path / "in", names=["./a.safetensors", "sub/a.safetensors", "sub/b.gz"])
    for target in tmp_path / INDEX, index:
        transpose(index, target)
        assert_loads(target, TURNED)


def test_a_tensor_that_the_index_omits_is_transposed_too(transpose, index):
    index.write_text(index.read_text().replace('"embed"', '"layers.0.w"'))
    transpose(index, index, "embed")
    assert files.load_file(index.with_name(NAMES[0]))["embed"].shape == (4, 3)


def test_many_tensors_are_listed_by_kind(transpose, tmp_path):
    shards = [{f"layers.{n}.{kind}": np.eye(2) for kind in "qk"} for n in range(20)]
    index = save(tmp_path / "in", shards, [f"{n}.safetensors" for n in range(20)])
    assert transpose(index, index).endswith(': "layers.*.k" (20), "layers.*.q" (20)\n')


def test_info(cornerturn, index):
    assert all(name in cornerturn("info", index).stdout for name in [*TENSORS, *NAMES])
    report = cornerturn("info", index, "--tensor=*.1.*").stdout
    assert ("350x200" in report, "embed" in report) == (True, False)


def test_a_failure_in_a_later_shard_replaces_nothing(index, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    before = snapshot(tmp_path)
    command = [os.environ["CORNERTURN"], "transpose", index, index, "--tensor=layers.*"]
    done = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"cannot write {index.with_name(NAMES[1])}" in done.stderr
    assert snapshot(tmp_path) == before


def test_outputs_that_are_refused(refusal, index, tmp_path):
    assert "part of the input" in refusal(index, index.with_name("model.index.json"))
    assert "plain file" in refusal(index, "-")
    assert "choose another extension" in refusal(index, tmp_path / "out.safetensors")
    shutil.copy(index.with_name(NAMES[1]), tmp_path / "out")
    assert "no shard of an earlier" in refusal(index, tmp_path / "out" / INDEX)


def test_inputs_that_are_refused(refusal, index, tmp_path):
    target, text = tmp_path / "out" / INDEX, index.read_text()
    assert str(index) in refusal(index.parent, target)
    assert "name the tensors" in refusal(index, target, "--threads=1")
    assert "matches no tensor" in refusal(index, target, "--tensor=embed", "--tensor=x*")
    assert 'tensor "norm"' in refusal(index, target, "--tensor=*", "--axes=1,0")
    for name, message in [
        ("absent.safetensors", "absent.safetensors is missing"),
        (NAMES[0], 'tensor "norm"'),
        (f"../in/{NAMES[2]}", "no file within"),
        (str(index.with_name(NAMES[2])), "no file within"),
        ("", "no file within"),
    ]:
        index.write_text(text.replace(NAMES[2], name))
        assert message in refusal(index, target)
    index.write_text('{"metadata": {}}')
    assert "weight_map" in refusal(index, target)

    index.write_text(text)
    last = index.with_name(NAMES[2])
    for contents, message in [
        (last.read_bytes()[:-1], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\3\4" + bytes(26) + b"archive/data.pkl", "PyTorch"),
    ]:
        last.write_bytes(contents)
        assert message in refusal(index, target)
