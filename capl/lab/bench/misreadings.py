"""Measures skipped and extra words, added and lost syllables, early stops and wrong texts, by altering the texts."""

from capl.core.result import Assessment
from capl.lab.bench.altering import Figures, Subject
from capl.text.dictionary import Dictionary
from capl.text.word_classes import word_class

_ENDINGS = ("ing", "ed", "ly")


def stem_of(word: str, dictionary: Dictionary) -> str | None:
    """The word without its -ing, -ed or -ly, where that takes one syllable away and changes no other sound."""
    ending = next((own for own in _ENDINGS if word.endswith(own)), None)
    if not ending or word not in dictionary:
        return None
    base, whole = word.removesuffix(ending), dictionary.pronounce(word)[0]
    for stem in (f"{base}e", base, base[:-1]):
        if len(stem) > 1 and stem in dictionary and word_class(stem):
            own = dictionary.pronounce(stem)[0]
            is_shorter = len(own.syllable_starts) + 1 == len(whole.syllable_starts)
            if (
                is_shorter
                and own.phones == whole.phones[: len(own.phones)]
                and len(whole.phones) <= len(own.phones) + 2
            ):
                return stem
    return None


def has_serious_error(result: Assessment | None, at: int) -> bool:
    return bool(result and any(error.severity == "serious" for error in result.words[at].errors))


def misreadings(subject: Subject, true: Assessment) -> Figures:
    words = subject.recording.text.split()
    other_texts = [own.text.split() for own in subject.others if own.text != subject.recording.text] or [["zebra"]]

    def assess(written: list[str]) -> Assessment | None:
        return subject.assess(text=" ".join(written))

    other = subject.one_of(other_texts)
    at, added = subject.one_of(range(len(words))), subject.one_of(other)
    yield "wrong text refused", assess(other) is None

    longer = [*words[:at], added, *words[at:]]
    result = assess(longer)
    skipped = [word.text for word in result.words if word.status == "skipped"] if result else []
    yield "skipped word named", added in skipped

    shorter = assess(words[:at] + words[at + 1 :])
    before = [len(word.errors) for i, word in enumerate(true.words) if i != at]
    gains = not shorter or any(len(w.errors) > n for w, n in zip(shorter.words, before, strict=True))
    yield "extra word, and no word gains an error", not gains

    yield "true text, and no word is skipped", all(word.status != "skipped" for word in true.words)

    spellings, dictionary = [word.lower().strip(".,") for word in words], subject.bench.pipeline.dictionary
    stems = [(at, stem) for at, word in enumerate(spellings) if (stem := stem_of(word, dictionary))]
    longer_words = [
        (at, word + ending)
        for at, word in enumerate(spellings)
        for ending in _ENDINGS
        if stem_of(word + ending, dictionary) == word
    ]
    for name, choices in (("added", stems), ("lost", longer_words)):
        if choices:
            at, written = subject.one_of(choices)
            result = assess([*words[:at], written, *words[at + 1 :]])
            yield f"{name} syllable is a serious error of its word", has_serious_error(result, at)

    unread = [word for _ in range(8) for word in subject.one_of(other_texts)]
    result = assess(words + unread)
    read = [i for i, word in enumerate(result.words) if word.status != "skipped"] if result else []
    yield "early stop, and just the words read are found", read == list(range(len(words)))
