import json
import sys
import tracemalloc
import zipfile
from dataclasses import replace

import openpyxl
import pytest
from courses import homework, reading, write_week

from capl import CaplError
from capl.batch.intake import Spool
from capl.corpus.ratings import read_counts
from capl.corpus.readers import Source, read_corpus, stream_corpus
from capl.corpus.tables import read_table, write_csv

CLEAN = "id,audio,text,speaker\n007,a/b.wav,NA,田中\n"


def summary(recordings, root):
    return [(r.id, r.audio.resolve().relative_to(root).as_posix(), r.text, r.speaker) for r in recordings]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Class 3, spring,,\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("id,audio,text,speaker", " ID , Audio,TEXT ,Speaker,"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("\n", "\r"),
        CLEAN + CLEAN,
        CLEAN + "007,a/b.wav,NA,田中\u200b\n",
        CLEAN + "Total,1,,\n",
        CLEAN + ",合計,1件,\n",
        CLEAN + "Total: 1 recording\nMean,,2.5,\n",
        CLEAN.replace("speaker\n", "speaker,seconds\n") + ",,,,12\n",
    ],
)
def test_tables_as_people_save_them(content, tmp_path):
    (tmp_path / "t.csv").write_bytes(content.encode())
    assert summary(read_corpus(tmp_path / "t.csv"), tmp_path) == [("007", "a/b.wav", "NA", "田中")]


def test_xlsx_and_jsonl(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Class 3"], [], ["ID", "Audio", "Text", "Speaker"], [7, "a/b.wav", "NA", "田中"]):
        book.active.append(row)
    book.active["A4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.jsonl").write_text(json.dumps({"id": "007", "audio": "a/b.wav", "text": "NA", "speaker": "田中"}))
    for name in ("t.xlsx", "t.jsonl"):
        assert summary(read_corpus(tmp_path / name), tmp_path) == [("007", "a/b.wav", "NA", "田中")]


def test_another_encoding_is_explained_and_then_read(tmp_path):
    (tmp_path / "t.csv").write_bytes(CLEAN.encode("cp932"))
    with pytest.raises(CaplError, match="not UTF-8.*--encoding cp932"):
        read_corpus(tmp_path / "t.csv")
    assert read_corpus(tmp_path / "t.csv", "cp932")[0].speaker == "田中"


def test_a_quotation_mark_in_a_tsv_is_text(tmp_path):
    (tmp_path / "t.tsv").write_text('audio\ttext\na.wav\t"Stop, he said\nb.wav\tand left."\n')
    assert [r.text for r in read_corpus(tmp_path / "t.tsv")] == ['"Stop, he said', 'and left."']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("audio,txt\na.wav,hi\n", "lacks text"),
        ("audio,text\na.wav,Well, hello\n", "row 2.*more cells"),
        ('audio,text\na.wav,"Well\nb.wav,hello\n', "row 2.*never closed"),
        ("audio,text,Text\na.wav,a,b\n", "two columns"),
        ("id,audio,text\n1,a.wav,a\n1,b.wav,b\n", "duplicate id '1'"),
        ("audio,text\n", "no rows"),
    ],
)
def test_faults_are_named(content, message, tmp_path):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(CaplError, match=message):
        read_corpus(tmp_path / "t.csv")


def test_numbers(tmp_path):
    (tmp_path / "t.csv").write_text("a;b;c;d\n3,5;４;40%;1,234\n", "utf-8")
    row = read_table(tmp_path / "t.csv", ["a", "b"])[0]
    assert [row.number(column) for column in "abc"] == [3.5, 4, 0.4]
    with pytest.raises(CaplError, match="row 2.*ambiguous"):
        row.count("d")


def test_our_csv_is_safe_in_excel_and_reads_back(tmp_path):
    write_csv(tmp_path / "t.csv", [["speaker", "n"], ["=1+1", -2], ["田中", 1]])
    assert (tmp_path / "t.csv").read_bytes() == "\ufeffspeaker,n\r\n'=1+1,-2\r\n田中,1\r\n".encode()
    assert [row["speaker"] for row in read_table(tmp_path / "t.csv", ["speaker"])] == ["=1+1", "田中"]


def test_a_word_or_a_name_is_no_total(tmp_path):
    (tmp_path / "t.csv").write_text("text,audio\nTotal,1.wav\nAverage,2.mp3\n")
    assert len(read_corpus(tmp_path / "t.csv")) == 2
    (tmp_path / "t.csv").write_text("speaker,rating\nSum,3\nAki,4\nMean,3.5\n")
    assert [row["speaker"] for row in read_table(tmp_path / "t.csv", ["speaker"])] == ["Sum", "Aki"]


def test_spellings_of_a_name_are_one_speaker(tmp_path, capsys):
    names = ["josé li", "Jose\u0301 Li", "José\u00a0Li", "ＪＯＳÉ Li", "José Lin"]
    rows = "".join(f"{number}.wav,Hi,{name}\n" for number, name in enumerate(names))
    (tmp_path / "t.csv").write_text(f"audio,text,speaker\n{rows}", "utf-8")
    assert [r.speaker for r in read_corpus(tmp_path / "t.csv")] == ["José Li"] * 4 + ["José Lin"]
    assert "'josé li' as 'José Li'" in capsys.readouterr().err


def test_one_file_gives_each_role_its_own_recording(tmp_path):
    (tmp_path / "t.csv").write_text("audio,text,speaker,role\na.wav,A: Hi. B: Bye.,Aki,A\na.wav,A: Hi. B: Bye.,Ben,B\n")
    assert [(r.id, r.role) for r in read_corpus(tmp_path / "t.csv")] == [("a.wav/A", "A"), ("a.wav/B", "B")]


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes for myself"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in [("audio", "text", "speaker"), *rows]:
            sheet.append(row)
    book.save(path)
    return book


def test_the_one_visible_sheet_that_fits_is_read(tmp_path):
    sheets = {"Old": [("old.wav", "Hi")], "Template": [], "New": [("new.wav", "Hi")]}
    workbook(tmp_path / "t.xlsx", hidden=["Old"], **sheets)
    assert [r.id for r in read_corpus(tmp_path / "t.xlsx")] == ["new.wav"]
    workbook(tmp_path / "t.xlsx", **sheets)
    with pytest.raises(CaplError, match="several sheets.*'Old', 'New'.*--sheet"):
        read_corpus(tmp_path / "t.xlsx")
    assert [r.id for r in read_corpus(tmp_path / "t.xlsx", sheet="old")] == ["old.wav"]
    workbook(tmp_path / "t.xlsx", hidden=["Old", "New"], **sheets)
    with pytest.raises(CaplError, match="only in a hidden sheet"):
        read_corpus(tmp_path / "t.xlsx")


def test_merged_cells_and_line_breaks(tmp_path):
    rows = [("1.wav", "One._x000D_\nTwo.", "Aki"), ("2.wav",), ("3.wav", None, "Ben")]
    book = workbook(tmp_path / "t.xlsx", Class=rows)
    book["Class"].merge_cells("B2:B4")
    book["Class"].merge_cells("C2:C3")
    book.save(tmp_path / "t.xlsx")
    found = [(r.text, r.speaker) for r in read_corpus(tmp_path / "t.xlsx")]
    assert found == [("One.\nTwo.", name) for name in ("Aki", "Aki", "Ben")]


def test_a_damaged_workbook_is_named(tmp_path):
    path = tmp_path / "t.xlsx"
    workbook(path, Class=[("a.wav", "Hi")])
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(tmp_path / "xml.xlsx", "w") as broken:
        for name in whole.namelist():
            broken.writestr(name, whole.read(name)[: -30 if "sheet2" in name else None])
    path.write_bytes(path.read_bytes()[:2000])
    for damaged in (path, tmp_path / "xml.xlsx"):
        with pytest.raises(CaplError, match="xlsx is damaged"):
            read_corpus(damaged)


@pytest.mark.slow
def test_a_batch_holds_no_row_of_common_voice_in_memory(tmp_path, monkeypatch):
    # pathlib interns each name, and now and then Python rebuilds its whole table of such strings, megabytes at once.
    monkeypatch.setattr(sys, "intern", str)

    def peak(count):
        rows = "".join(f"c\t{number}.mp3\tA sentence of some length.\t2\n" for number in range(count))
        (tmp_path / "validated.tsv").write_text(f"client_id\tpath\tsentence\tup_votes\n{rows}")
        tracemalloc.start()
        spool = Spool(stream_corpus(Source(tmp_path / "validated.tsv")), tmp_path)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(spool) == count and spool.get("7").columns == {"up_votes": "2"}
        spool.close()
        return used

    peak(10)  # the first call also pays for imports and caches
    assert peak(3000) < peak(1000) + 100_000


def test_a_batchs_counts_leave_out_the_takes_that_do_not_count(tmp_path, plugins):
    def errors(folder, results):
        return read_counts(write_week(tmp_path / folder, results), plugins).errors.tolist()

    results = [own for name in "abc" for own in homework(name, 0, count=1)]
    earlier_take = replace(reading(wrong=True), id="a", speaker="a")
    assert errors("twice", [earlier_take, *results]) == errors("once", results)
    assert errors("alone", [earlier_take, *results[1:]]) != errors("once", results)
