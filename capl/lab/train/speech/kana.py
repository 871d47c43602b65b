"""Labels Japanese words with the nearest English phones."""

ROWS = {
    "": "あいうえお",
    "K": "かきくけこ",
    "G": "がぎぐげご",
    "S": "さしすせそ",
    "Z": "ざじずぜぞ",
    "T": "たちつてと",
    "D": "だぢづでど",
    "N": "なにぬねの",
    "HH": "はひふへほ",
    "B": "ばびぶべぼ",
    "P": "ぱぴぷぺぽ",
    "M": "まみむめも",
    "Y": "や ゆ よ",
    "DX": "らりるれろ",
    "W": "わ    ",
}
VOWELS = ("AA", "IY", "UW", "EH", "OW")
MORAE = {kana: [*onset.split(), vowel] for onset, row in ROWS.items() for kana, vowel in zip(row, VOWELS, strict=True)}
MORAE |= {"し": ["SH", "IY"], "じ": ["JH", "IY"], "ち": ["CH", "IY"], "つ": ["T", "S", "UW"], "づ": ["Z", "UW"]}
MORAE |= {"ふ": ["F", "UW"], "ん": ["N"], "っ": [], "ー": []}
GLIDED = {"ゃ": "AA", "ゅ": "UW", "ょ": "OW"}
MERGED = {("OW", "UW"): "OW", ("EH", "IY"): "EY", ("AA", "IY"): "AY", ("OW", "IY"): "OY", ("AA", "UW"): "AW"}
VOICELESS = {"K", "S", "SH", "T", "CH", "HH", "F", "P"}
HISSED = {("S", "UW"), ("SH", "IY")}
NASAL_BEFORE = {"P": "M", "B": "M", "M": "M", "K": "NG", "G": "NG"}


def nearest_english_phones(kana: str) -> list[str] | None:
    """None for kana that have no labels here.

    A high vowel is devoiced between voiceless sounds. After a stop it is still a whispered vowel, and keeps its label.
    After S or SH only the hiss is left.
    """
    if not set(kana) <= {*MORAE, *GLIDED} or kana.startswith(tuple(GLIDED)):
        return None
    phones: list[str] = []
    for character in kana:
        if character in GLIDED:
            phones[-1:] = ["Y"] * (phones[-2] not in ("SH", "CH", "JH")) + [GLIDED[character]]
            continue
        for phone in MORAE[character]:
            if phones and (phones[-1], phone) in MERGED:
                phones[-1] = MERGED[phones[-1], phone]
            elif phones[-1:] == ["N"] and phone in NASAL_BEFORE:
                phones[-1:] = dict.fromkeys([NASAL_BEFORE[phone], phone])
            elif phones[-1:] != [phone]:
                phones.append(phone)
    triples = zip(["", *phones], phones, [*phones[1:], ""], strict=False)
    return [b for a, b, c in triples if (a, b) not in HISSED or c not in (*VOICELESS, "")]
