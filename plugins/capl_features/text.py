"""SET-1: lexical and linguistic features, from the text alone."""

from __future__ import annotations

import itertools

import capl


def _lexical(word: capl.UtteranceWord) -> dict[str, float | str | None]:
    stress = [level for spoken in word.spoken for level in spoken.stress if level is not None]
    runs = [
        len(list(run)) for is_vowel, run in itertools.groupby(word.phones, capl.VOWELS.__contains__) if not is_vowel
    ]
    features: dict[str, float | str | None] = {
        "word": " ".join(spoken.spelling for spoken in word.spoken),
        "phones": len(word.phones),
        "consonants": len(word.phones) - len(stress),
        "syllables": len(stress),
        "consonant_run": max(runs, default=0),
    }
    for name, level in (("primary", 1), ("secondary", 2)):
        features[f"{name}_forward"] = stress.index(level) + 1 if level in stress else None
        features[f"{name}_backward"] = len(stress) - stress.index(level) if level in stress else None
    return features


def text_features(utterance: capl.Utterance) -> list[dict[str, float | str | None]]:
    from textblob.en import parser  # slow to import

    rows = []
    for _, group in itertools.groupby(utterance.words, lambda word: word.sentence):
        sentence = list(group)
        # The spoken form, so that letter case and digits change nothing.
        tags = parser.find_tags(["I" if w.spoken[0].spelling == "i" else w.spoken[0].spelling for w in sentence])
        history = ["<s>"]
        for position, (word, (_, tag)) in enumerate(zip(sentence, tags, strict=True)):
            first = word.spoken[0].spelling
            rows.append(
                _lexical(word)
                | {
                    "part_of_speech": tag,
                    "position_forward": position + 1,
                    "position_backward": len(sentence) - position,
                    "sentence_length": len(sentence),
                    "unigram": capl.ngram_score(first),
                    "bigram": capl.ngram_score(first, history[-1:]),
                    "trigram": capl.ngram_score(first, history),
                }
            )
            history += [spoken.spelling for spoken in word.spoken]
    return rows
