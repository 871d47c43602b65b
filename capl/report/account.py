"""An account of a reading, for the terminal and the pages.

Of each word, what it came to and what a listener makes of that; of the whole, its delivery and its graded part.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from capl.analysis.words.reasons import changed_sounds, is_clear, sounds_like
from capl.core.result import Assessment, Comment, Pause, Reason, Span, WordResult
from capl.packs.pack import OTHER
from capl.report.marks import is_serious, may_be_missed, symbols
from capl.report.wording import Wording

PAUSE, MISPLACED_PAUSE = "|", "‖"

_ABOUT_THE_SOUNDS = ("other_word", "mispronounced", "similar", "unclear")
_ARROWS = {"should_fall": "↘", "should_rise": "↗"}
_QUOTED_WORDS = 4


def not_read(word: WordResult, say: Wording) -> str:
    if word.doubtful:
        return say("This may not be the word that was meant, so it was not graded.")
    if word.status == "unheard":
        return say("The recording cuts off or drops out here, so this word was not graded.")
    return say.mark(word.status)


def altogether(word: WordResult, say: Wording) -> str | None:
    """The word that several errors make together. A lone error names it by itself."""
    errors = changed_sounds(word)
    if len(errors) < 2 or not (other := sounds_like(word, say.accent)):
        return None
    if not all(error.sure for error in errors):
        return say("Altogether it may sound like “{word}”.", word=other)
    return say("Altogether it sounds like “{word}”.", word=other)


def further_reasons(word: WordResult, say: Wording) -> list[str]:
    """Why listeners may miss it, less what its list of errors has said, and blaming no sound of a clear word."""
    if not may_be_missed(word):
        return []
    is_settled = word.errors or is_clear(word)
    reasons = [reason for reason in word.reasons if not is_settled or reason.kind not in _ABOUT_THE_SOUNDS]
    if not reasons and not any(map(is_serious, word.errors)):  # slight errors alone lose no listener
        reasons = [Reason("unexpected" if is_clear(word) else "unclear")]
    return [reason_text(reason, say) for reason in reasons]


def why_missed(word: WordResult, say: Wording) -> str:
    """What leads in to those reasons."""
    if is_clear(word):
        return say("You said it well, but listeners may still miss it")
    return say("It is also easy to miss") if word.errors else say("Why listeners may miss it")


def for_listeners(word: WordResult, say: Wording) -> str | None:
    """A serious error is about the sound, and the share of listeners also about how easily the word is guessed."""
    share, is_marked = word.intelligibility, may_be_missed(word)
    if word.status != "read" or share is None or (is_marked and is_clear(word)):
        return None
    if any(map(is_serious, word.errors)) and not is_marked:
        return say("Listeners will notice it, and have to work out which word you mean")
    if share >= 0.95:
        return say("Nearly all listeners would get it")
    rounded = min(max(5 * round(20 * share), 5), 45 if is_marked else 95)  # a mark means fewer than half
    return say("About {share} of listeners would get it", share=f"{rounded}%")


def reason_text(reason: Reason, say: Wording) -> str:
    """A clause whose subject is the word."""
    phones = symbols(reason.phones, None, say.accent)
    values = {"title": say.title(reason.type or OTHER), "phones": phones, "word": reason.heard_as}
    clauses = {
        "replaced": say("sounded like another word altogether"),
        "other_word": say("sounded like “{word}” ({title})", **values),
        "mispronounced": say("has an error that listeners notice ({title})", **values),
        "similar": say("sounded close to “{word}”", **values),
        "unclear": say("was not said clearly"),
        "confusable": say("may be heard as “{word}” ({title})", **values),
        "cluster": say("keep /{phones}/ together, with no sound added or lost", **values),
        "error": say("take care with /{phones}/ ({title})", **values),
        "guessed": say("is not in the dictionary, so its pronunciation is a guess"),
        "rare": say("is a rare word"),
    }
    return clauses.get(reason.kind, say("is hard to guess from the words before it"))


def pauses_by_word(result: Assessment) -> dict[int, Pause]:
    """The pause after each word that has one."""
    pauses = result.fluency.pauses if result.fluency else ()
    return {pause.after: pause for pause in sorted(pauses, key=lambda pause: pause.misplaced)}


def arrows_by_word(result: Assessment) -> dict[int, str]:
    """Where the voice should have gone, at the last word of each sentence in which it went the other way."""
    comments = result.prosody.comments if result.prosody else ()
    return {comment.last: _ARROWS[comment.kind] for comment in comments if comment.kind in _ARROWS}


def pace(result: Assessment, say: Wording) -> list[str]:
    """The measurements, each as a short phrase."""
    phrases = []
    if fluency := result.fluency:
        phrases.append(say("{count} words a minute", count=round(fluency.words_per_minute)))
        if fluency.pauses and fluency.articulation_rate:
            phrases.append(say("{count} without the pauses", count=round(fluency.articulation_rate)))
        counts = {say("pauses"): len(fluency.pauses), say("repeats"): fluency.repeats, say("fillers"): fluency.fillers}
        phrases += [f"{name}: {count}" for name, count in counts.items() if count]
        if result.transcribed and fluency.speaking_time and fluency.mean_length_of_run:
            phrases += [
                say("speaking time: {seconds} s", seconds=round(fluency.speaking_time)),
                say("{count} syllables between pauses", count=fluency.mean_length_of_run),
                say(
                    "a minute: {pauses} pauses, {fillers} fillers",
                    pauses=fluency.pauses_per_minute,
                    fillers=fluency.fillers_per_minute,
                ),
            ]
    if result.prosody and result.prosody.pitch_range is not None:
        phrases.append(say("pitch range: {semitones} semitones", semitones=f"{result.prosody.pitch_range:.1f}"))
    return phrases


def delivery_advice(result: Assessment, say: Wording) -> list[str]:
    broken = [" ".join(result.words[index].text for index in phrase) for phrase in _broken_phrases(result)]
    phrases = ", ".join(f"“{phrase}”" for phrase in dict.fromkeys(broken))
    advice = [say("Say {phrases} without a break.", phrases=phrases)] if broken else []
    comments = result.prosody.comments if result.prosody else ()
    return advice + [_comment(comment, result.words, say) for comment in comments]


def _broken_phrases(result: Assessment) -> list[list[int]]:
    """The words around each misplaced pause. Pauses in a row make one phrase, as long as one breath holds."""
    pauses = pauses_by_word(result)
    spoken = [index for index, word in enumerate(result.words) if word.start is not None]
    phrases: list[list[int]] = []
    for before, after in pairwise(spoken):
        if before in pauses and pauses[before].misplaced:
            if phrases and phrases[-1][-1] == before and len(phrases[-1]) < _QUOTED_WORDS:
                phrases[-1].append(after)
            else:
                phrases.append([before, after])
    return phrases


def _comment(comment: Comment, words: Sequence[WordResult], say: Wording) -> str:
    if comment.kind == "flat":
        return say("Your voice stays on one pitch. Lift it on the important words.")
    first = max(comment.first, comment.last + 1 - _QUOTED_WORDS)
    ending = "… " * (first > comment.first) + " ".join(word.text for word in words[first : comment.last + 1])
    if comment.kind == "should_rise":
        return say("Let your voice rise at the end of the question “{ending}”.", ending=ending)
    return say("Let your voice fall at the end of “{ending}”.", ending=ending)


def times(spans: Iterable[Span]) -> str:
    return ", ".join(f"{span.start:.1f}–{span.end:.1f} s" for span in spans)


def other_speech(result: Assessment) -> list[Span]:
    """What was said beside the text. Another reading of the text is not meant."""
    return [span for span in result.extra if not any(_lies_in(span, own.start, own.end) for own in result.ungraded)]


def _lies_in(span: Span, start: float, end: float) -> bool:
    return start <= (span.start + span.end) / 2 <= end


def graded_spans(result: Assessment) -> list[Span]:
    """The runs of graded words that no ungraded speech interrupts."""
    spans: list[Span] = []
    for word in result.words:
        if word.start is None or word.end is None or word.status == "unspoken":
            continue
        if spans and not any(_lies_in(own, spans[-1].end, word.start) for own in result.ungraded):
            spans[-1] = Span(spans[-1].start, word.end)
        else:
            spans.append(Span(word.start, word.end))
    return spans


def graded_part(result: Assessment, say: Wording) -> list[str]:
    """Nothing where a whole reading was graded."""
    sentences = [say("Only the lines of {role} were graded.", role=result.role)] if result.role else []
    if result.transcribed:
        sentences.append(say("This is a transcript of free speech. Grammar and content are not judged."))
    if result.ungraded:
        if not result.role:
            sentences.append(say("Some of the text was read more than once, and its last whole reading was graded."))
        sentences.append(say("The graded part: {times}.", times=times(graded_spans(result))))
    return sentences
