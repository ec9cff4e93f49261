"""Imports flow one way: within each crate, no module depends on one that depends on it."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

CRATES = sorted((Path(__file__).parents[1] / "crates").glob("*/src"))

# Comments, strings and the tests at the end of a file hold no dependencies.
IGNORED = re.compile(r"""//.*|'\\?"'|"(?:[^"\\]|\\[\s\S])*"|#\[cfg\(test\)\]\s*mod \w+ \{[\s\S]*""")
USE = re.compile(r"\b(pub(?:\([\w :]+\))? )?use ([^;]+);")
VISIBILITY = re.compile(r"\bpub\(in [\w:]+\)")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def flatten(tree):
    """The paths of a `use` tree, each with the name that it brings into scope."""
    prefixes, path, alias = [[]], [], None
    tokens = iter([*re.findall(r"\w+|[{},*]", tree), ","])
    for token in tokens:
        if token == "{":
            prefixes.append(prefixes[-1] + path)
            path = []
        elif token in ",}":
            if path:
                whole = prefixes[-1] + (path if path != ["self"] else [])
                yield tuple(whole), alias or whole[-1]
            path, alias = [], None
            if token == "}":
                prefixes.pop()
        elif token == "as":
            alias = next(tokens)
        else:
            path.append(token)


def dependencies(sources):
    """For each module, the modules that define what it uses. Re-exports are seen through."""
    code = {module: IGNORED.sub("", text) for module, text in sources.items()}
    uses = {
        module: [
            (path, name, bool(public))
            for public, tree in USE.findall(text)
            for path, name in flatten(tree)
        ]
        for module, text in code.items()
    }

    def home(module, path, followed=()):
        """The module that defines `path`, as written in `module`."""
        name, *rest = path
        if name in ("crate", "super", "self") or (*module, name) in code:
            inner = {"crate": (), "super": module[:-1], "self": module}.get(name, (*module, name))
            return home(inner, rest) if rest else inner
        for target, alias, _ in uses[module]:
            if alias == name and target not in followed:
                return home(module, (*target, *rest), (*followed, target))
        for target, alias, _ in uses[module]:
            if alias == "*" and target[0] != name and target not in followed:
                inner = home(module, target[:-1], (*followed, target))
                if inner != module and re.search(rf"\b{name}\b", code[inner]):
                    return home(inner, path)
        return module

    def used(module):
        body = VISIBILITY.sub("", USE.sub("", code[module]))
        # A re-export is a dependency only if the module uses the name itself.
        for path, name, is_public in uses[module]:
            if not is_public or (name != "*" and re.search(rf"\b{name}\b", body)):
                yield home(module, path)
        yield from (home(module, path.split("::")) for path in PATH.findall(body))

    return {module: set(used(module)) - {module} for module in code}


def find_circle(sources):
    """A circle among the files and folders of any one folder, or None."""
    graph = defaultdict(set)
    for user, homes in dependencies(sources).items():
        for home in homes:
            shared = next(
                (at for at, (a, b) in enumerate(zip(user, home, strict=False)) if a != b),
                min(len(user), len(home)),
            )
            # A folder's own mod.rs is one of its files.
            one, other = ("::".join((*module, "(itself)")[: shared + 1]) for module in (user, home))
            graph[one].add(other)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return " uses ".join(reversed(error.args[1]))
    return None


@pytest.mark.parametrize("folder", CRATES, ids=lambda folder: folder.parent.name)
def test_no_crate_has_an_import_circle(folder):
    sources = {}
    for file in folder.rglob("*.rs"):
        if file.name not in ("main.rs", "tests.rs", "testing.rs"):
            parts = file.relative_to(folder).with_suffix("").parts
            sources[parts[:-1] if parts[-1] in ("mod", "lib") else parts] = file.read_text()
    assert find_circle(sources) is None


@pytest.mark.parametrize(
    ("changed", "is_circle"),
    [
        ({}, False),
        ({("low",): "use crate::High; pub struct Low;"}, True),
        ({("low",): "fn f() { crate::top::inner::g() }"}, True),
        ({("low",): "use super::top::{self as t}; fn f() { t::h() }"}, True),
        (
            {
                ("top",): "mod inner; pub use inner::High; fn h() { inner::g() }",
                ("top", "inner"): "use super::h;",
            },
            True,
        ),
        ({("low",): "// use crate::High;\n#[cfg(test)]\nmod tests { use crate::High; }"}, False),
    ],
)
def test_a_circle_is_found_however_it_is_written(changed, is_circle):
    sources = {
        (): "mod low; mod top; pub use low::Low; pub use top::High;",
        ("low",): "pub struct Low;",
        ("top",): "mod inner; pub use inner::High;",
        ("top", "inner"): "use crate::{Low, low}; pub struct High(Low);",
    }
    assert (find_circle(sources | changed) is not None) == is_circle
