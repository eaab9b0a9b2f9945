import pytest

from jobs.policy.content.file_titles import real_title


@pytest.mark.parametrize(
    "title",
    [
        "p01-16_final.indd",
        "Spring brochure.qxd:Layout 1",
        "AR 2020.indd, page 1-16 @ Normalize",
        "report.docx",
        "paper.dvi",
        r"C:\Users\ada\Desktop\plan",
        "Microsoft Word - x.doc",
        "(Microsoft PowerPoint - Kick-off)",
        "untitled",
        "Untitled-1",
        "Unknown Title",
        "Unbenannt-2",
        "PowerPoint Presentation",
        "Presentación de PowerPoint",
        "Slide 1",
        "SKM_C224e19040112340",
        "Caf\ufffd",
        "????? ???",
        "<4D6963726F736F667420576F7264202D2095F18D90>",
        r"\376\377\000M\000",
    ],
)
def test_what_a_program_left_is_no_title(title):
    assert real_title(title) == ""


@pytest.mark.parametrize(
    "title",
    [
        "Using robots.txt",
        "Node.js",
        "Untitled works of 1962",
        "Re: see budget.xlsx",
        "Scan results 2024",
        "SÃO PAULO: 100%",
        "R&D &notes",
        "Why?",
        "1984",
        "年次報告",
    ],
)
def test_a_real_title_stays(title):
    assert real_title(title) == title


@pytest.mark.parametrize(
    "garbled",
    [
        r"\376\377\000C\000a\000f\000\351",
        "þÿ\0C\0a\0f\0é",
        "<FEFF00430061006600E9>",
        "CafÃ©",
        r"Caf\303\251",
        r"Caf\u00e9",
        "Caf_x00E9_",
        "Caf%C3%A9",
        "Caf&eacute;",
    ],
)
def test_an_escape_is_undone(garbled):
    assert real_title(garbled) == "Café"
