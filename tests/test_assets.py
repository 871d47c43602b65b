from importlib.resources import files

import pytest


@pytest.mark.slow
def test_the_shipped_word_lists_are_what_their_recipe_gives():
    pytest.importorskip("textblob")
    from capl.lab.train.assets.word_lists import classes_text, vocabulary_text

    for name, text in (("classes.txt", classes_text()), ("vocabulary.txt", vocabulary_text())):
        assert files("capl_lexicon").joinpath(name).read_text("utf-8").splitlines() == text.splitlines()


@pytest.mark.slow
def test_an_asset_that_needs_a_corpus_names_it(run, tmp_path):
    pytest.importorskip("pocketsphinx")
    finished = run("train", "asset", "boundaries", "--data", tmp_path)
    assert finished.code == 2 and "librispeech" in finished.err
