"""Words a reading as a whole: its pauses, pace and intonation, and which part of the recording was graded."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from capl.core.delivery import Comment, Pause
from capl.core.result import Assessment, Span, WordResult
from capl.report.wording import Wording

PAUSE, MISPLACED_PAUSE = "|", "‖"

_ARROWS = {"should_fall": "↘", "should_rise": "↗"}
_QUOTED_WORDS = 4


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
    return [
        span
        for span in result.extra
        if not any(other.start <= (span.start + span.end) / 2 <= other.end for other in result.ungraded)
    ]


def graded_spans(result: Assessment) -> list[Span]:
    """The runs of graded words that no ungraded speech interrupts."""
    spans: list[Span] = []
    for word in result.words:
        if word.start is None or word.end is None or word.status == "unspoken":
            continue
        if spans and not any(spans[-1].end <= (own.start + own.end) / 2 <= word.start for own in result.ungraded):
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
