import pptx
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.extract.office.reading import as_markdown
from tests.extract.test_documents_files import opendocument, read, saved


def test_slides_are_sections_in_the_order_of_the_show():
    source = pptx.Presentation()
    last, first = (source.slides.add_slide(source.slide_layouts[1]) for _ in range(2))
    source.slides.element.append(source.slides.element[0])
    first.shapes.title.text = "two\nlines"
    first.placeholders[1].text = "outer\ninner"
    first.placeholders[1].text_frame.paragraphs[1].level = 1
    first.shapes.element.append(first.shapes.title.element)
    first.notes_slide.notes_text_frame.text = "note"
    last.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "grouped"
    last.shapes.add_table(1, 2, 0, 0, 9, 9).table.cell(0, 1).text = "cell"
    assert as_markdown(saved(source)) == [
        "# two lines",
        "- outer",
        "  - inner",
        "note",
        "# Slide 2",
        "grouped",
        "|  | cell |",
        "| --- | --- |",
    ]


def test_a_chart_gives_each_series_and_category_once():
    source, data = pptx.Presentation(), CategoryChartData()
    data.categories = ["North", "R&D"]
    for name in ("Plan", "Actual"):
        data.add_series(name, (1, 2))
    slide = source.slides.add_slide(source.slide_layouts[6])
    slide.shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, 0, 0, 9, 9, data)
    assert read(saved(source)).text == "Slide 1\nPlan\nNorth\nR&D\nActual"


def test_a_generators_own_description_is_none():
    assert "description" not in read(saved(pptx.Presentation())).metadata


def test_empty_slides_give_no_text():
    source = pptx.Presentation()
    source.slides.add_slide(source.slide_layouts[1])
    assert not read(saved(source)).text


def test_a_template_has_its_footer_and_none_of_its_masters_prompts():
    styles = '<s><master-page name="M"><frame class="title"><p>Click</p></frame></master-page></s>'
    content = '<footer-decl>Acme</footer-decl><page><frame class="title"><p>Plan</p></frame></page>'
    file = opendocument("presentation-template", content, {"styles.xml": styles})
    assert as_markdown(file) == ["# Plan", "Acme"]
