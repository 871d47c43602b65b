"""The hooks for an analysis, a corpus layout and an output format. docs/plugins.md has their examples."""

import pytest
from factories import make_reading, make_result

import capl
from capl.core.options import Options
from capl.core.stored import parse_result
from capl.corpus.readers import read_by_plugin
from capl.packs.hooks import Plugins


def plugin(folder, hook, *items):
    lines = ["import numpy as np", "import capl", "@capl.hookimpl", f"def register_{hook}(register):"]
    (folder / "mine.py").write_text("\n".join([*lines, *(f"    register(capl.{item})" for item in items)]))
    return folder / "mine.py"


def test_an_analysis_sees_the_finished_result_and_its_fields_are_stored(tmp_path):
    file = plugin(
        tmp_path,
        "analyses",
        "Analyser('a', lambda reading, result: {'errors': len(result.words[1].errors), 'n': np.array([1, np.nan])})",
        "Analyser('b', lambda reading, result: {'twice': 2 * result.analyses['a']['errors']})",
    )
    result = capl.Pipeline(Options(plugins=(file,))).analyse(make_reading("Turn right", {1: "L AY T"}))
    assert result.analyses == {"a": {"errors": 1, "n": [1, None]}, "b": {"twice": 2}}
    assert parse_result(result.to_json()) == result


@pytest.mark.parametrize("returned", ["1 / 0", "[1]", "{'x': object()}"])
def test_an_analysis_that_fails_is_named(tmp_path, returned):
    analyser = Plugins([plugin(tmp_path, "analyses", f"Analyser('a', lambda *_: {returned})")]).analysers["a"]
    with pytest.raises(capl.PluginError, match="plugin mine.*analysis a failed"):
        analyser.fields(None, None)


def test_a_layout_reads_only_its_own_corpora(tmp_path):
    read = "lambda path: [capl.Recording(1, 'a.wav', 'hi')] if path.suffix == '.mine' else None"
    file = plugin(tmp_path, "corpus_layouts", f"CorpusLayout('mine', {read})")
    (recording,) = read_by_plugin(tmp_path / "corpus.mine", [file])
    assert (recording.id, recording.audio.name) == ("1", "a.wav")
    assert read_by_plugin(tmp_path / "corpus.csv", [file]) == []


def test_a_format_gives_text_or_bytes(tmp_path, run):
    formats = ("OutputFormat('raw', '.bin', lambda r: r.text.encode())", "OutputFormat('none', '.x', lambda r: None)")
    file = plugin(tmp_path, "output_formats", *formats)
    loaded, result = Plugins([file]).formats, make_result("Turn right")
    assert loaded["raw"].render(result) == b"Turn right"
    with pytest.raises(capl.PluginError, match="format none failed"):
        loaded["none"].render(result)
    finished = run("assess", "unread.wav", "--text", "hi", "--plugin", file, "--format", "row")
    assert finished.code == 2 and "textgrid, azure, raw, none" in finished.err


@pytest.mark.parametrize(
    ("formats", "problem"),
    [
        (["'json', '.json'"], "built in"),
        (["'../up', '.txt'"], "small letters"),
        (["'a', 'txt'"], "such as '.txt'"),
        (["'a', '.txt'", "'a', '.csv'"], "already defined"),
    ],
)
def test_a_bad_name_is_refused(tmp_path, formats, problem):
    with pytest.raises(capl.PluginError, match=problem):
        Plugins([plugin(tmp_path, "output_formats", *(f"OutputFormat({own}, str)" for own in formats))])


def test_a_result_says_what_made_it_and_names_no_folder(tmp_path):
    (tmp_path / "mine.txt").write_text("capl K AE1 P AH0 L\n")
    plain = make_result("Turn right")
    own = capl.Pipeline(Options(lexicon=tmp_path / "mine.txt")).analyse(make_reading("Turn right"))
    assert own.capl == capl.__version__ and own.options == plain.options | {"lexicon": "mine.txt"}
    assert own.models.keys() - plain.models.keys() == {"lexicon"} and str(tmp_path) not in own.to_json()
