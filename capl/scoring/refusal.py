def check_before_listening(speech, words):
    pass


def check_reading(speech, words, alignment, log_probs):
    from capl.errors import CaplError

    if not alignment.spoken:
        raise CaplError("nothing")
