import ast
import json
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from conftest import NATIVE, NATIVE_TEXT, ROOT

import capl
from capl.core.files import read_text
from capl.text.cmudict import cmudict
from capl_lexicon import VENDOR

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
NEVER_IMPORTED = {"python-multipart", "websockets"}  # FastAPI and uvicorn need them, and leave declaring them to us
IN_EXTRAS = ("torch", "transformers", "onnx", "sklearn", "matplotlib", "pocketsphinx")


def names(requirements):
    return {re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-") for requirement in requirements}


def imported_modules():
    for folder in ("capl", "plugins", "lexicon"):
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module.partition(".")[0]


def test_dependencies_are_what_is_imported():
    foreign = {
        name for name in imported_modules() if name not in sys.stdlib_module_names and not name.startswith("capl")
    }
    homes = packages_distributions()
    imported = names(homes.get(name, [name])[0] for name in foreign)
    extras = ("gpu", "free", "train", "long", "cluster")
    optional = names(requirement for extra in extras for requirement in PROJECT["optional-dependencies"][extra])
    assert imported - optional == names(PROJECT["dependencies"]) - NEVER_IMPORTED


_WITHOUT_EXTRAS = f"""
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *where: None if name in {IN_EXTRAS} else find(name, *where)
from capl.cli import main
main()
"""


def without_extras(*arguments):
    command = [sys.executable, "-c", _WITHOUT_EXTRAS, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
def test_assessing_needs_no_extra():
    finished = without_extras("assess", NATIVE, "--text", NATIVE_TEXT, "--format", "json")
    assert finished.returncode == 0, finished.stderr
    assert json.loads(finished.stdout)["completeness"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (("assess", NATIVE, "--free"), "free"),
        (("assess", NATIVE, "--text", NATIVE_TEXT, "--device", "cuda"), "gpu"),
        (("assess", NATIVE, "--text", NATIVE_TEXT, "--model", ROOT / "tests/stored/0.2.0/model"), "gpu"),
        (("train", "recognizer", "--native", "a", "--learner", "b", "--spoken", "c", "-o", "model"), "train"),
    ],
)
def test_a_missing_extra_is_named_in_one_line(arguments, extra, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    finished = without_extras(*arguments, *([] if "--device" in arguments else ["--device", "cpu"]))
    assert finished.returncode == 2 and finished.stderr.count("\n") == 1
    assert f'pip install ".[{extra}]"' in finished.stderr


@pytest.mark.parametrize(
    ("word", "history", "unpruned"),
    [
        ("the", [], -1.3895),
        ("road", ["the"], -2.8171),
        ("i", ["<s>"], -1.0624),
        ("lot", ["it's", "quite", "a"], -0.9958),
        ("giraffe", ["of", "the"], -5.4962),
        ("road", ["zzzq", "the"], -2.8171),
        ("road", ["the", "zzzq"], -3.9588),
        ("zzzq", ["the"], -9),
    ],
)
def test_ngrams_keep_the_whole_models_values(word, history, unpruned):
    assert capl.ngram_score(word, history) == pytest.approx(unpruned, abs=0.001)


def test_the_ngram_table_is_small():
    assert (VENDOR / "ngrams.safetensors").stat().st_size < 10_000_000


def test_every_dictionary_word_can_be_found():
    words = list(cmudict())
    assert words == sorted(set(words)) and words[0] in cmudict() and words[-1] in cmudict()
    assert cmudict()["read"] == ["R EH1 D", "R IY1 D"]
    assert not any(word in cmudict() for word in ("", "rea d", "read R", "zzzzzz", "é"))


@pytest.mark.parametrize(
    ("saved_as", "option"), [("utf-16-le", "utf-16"), ("utf-16-be", "utf-16"), ("utf-32-le", "utf-32")]
)
def test_a_byte_order_mark_names_the_option(saved_as, option, tmp_path):
    path = tmp_path / "passage.txt"
    path.write_bytes("\ufeffHello there.\r\n".encode(saved_as))
    with pytest.raises(capl.CaplError, match=f"Give --encoding {option},"):
        read_text(path)
    assert read_text(path, option) == "Hello there.\n"


def test_the_passage_is_saved_as_utf8(run, tmp_path):
    assert run("passage", "-o", tmp_path / "passage.txt").code == 0
    assert read_text(tmp_path / "passage.txt") == run("passage").out
