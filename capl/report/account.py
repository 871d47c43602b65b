"""One account of a word that holds together: what it came to as a whole, and what a listener makes of that."""

from capl.analysis.words.reasons import changed_sounds, is_clear, sounds_like
from capl.core.result import Reason, WordResult
from capl.packs.pack import OTHER
from capl.report.marks import is_serious, may_be_missed
from capl.report.notation import symbols
from capl.report.wording import Wording

_ABOUT_THE_SOUNDS = ("other_word", "mispronounced", "similar", "unclear")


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
    match reason.kind:
        case "replaced":
            return say("sounded like another word altogether")
        case "other_word":
            return say("sounded like “{word}” ({title})", **values)
        case "mispronounced":
            return say("has an error that listeners notice ({title})", **values)
        case "similar":
            return say("sounded close to “{word}”", **values)
        case "unclear":
            return say("was not said clearly")
        case "confusable":
            return say("may be heard as “{word}” ({title})", **values)
        case "cluster":
            return say("keep /{phones}/ together, with no sound added or lost", **values)
        case "error":
            return say("take care with /{phones}/ ({title})", **values)
        case "guessed":
            return say("is not in the dictionary, so its pronunciation is a guess")
        case "rare":
            return say("is a rare word")
        case _:
            return say("is hard to guess from the words before it")
