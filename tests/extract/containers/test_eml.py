from base64 import encodebytes
from email.message import EmailMessage

import pytest

from jobs.sample import files
from tests.extract.containers.builders import archive, headings, read


def mail(text="Words", subtype="plain", charset="utf-8", **headers):
    message = EmailMessage()
    for name, value in headers.items():
        message[name] = value
    message.set_content(text, subtype, charset=charset)
    return message


def text_of(message):
    return read("a.eml", message if isinstance(message, bytes | str) else bytes(message)).text


@pytest.mark.parametrize(("subtype", "body"), [("plain", "Grüße\nall"), ("html", "Grüße<p>all")])
def test_sender_and_recipients_are_text_and_properties(subtype, body):
    people = {"From": "Zoë <z@a.test>", "To": '"Lee, Bo" <b@a.test>, c@a.test', "Cc": "d@a.test"}
    sent = "Tue, 19 Mar 2024 10:15:00 +0100"
    page = read("a.eml", bytes(mail(body, subtype, "latin-1", Subject="Plän", Date=sent, **people)))
    assert page.text.split("\n") == [
        *("Subject: Plän", "From: Zoë <z@a.test>", "To: Lee, Bo <b@a.test>, c@a.test"),
        *("Cc: d@a.test", "Date: 2024-03-19 10:15+01:00", "Grüße", "all"),
    ]
    assert (page.title, page.properties["author"]) == ("Plän", "Zoë <z@a.test>")
    assert page.properties["date"] == "2024-03-19T09:15:00Z"
    assert page.crawled["file:to"] == ["Lee, Bo <b@a.test>", "c@a.test"]


@pytest.mark.parametrize(
    ("plain", "html", "text"),
    [
        ("The *roof* <https://a.test/a/long/address>", "The <b>roof</b>", "The roof"),
        ("See HTML", "<p>The roof", "The roof"),
        (
            "The roof is mended on Monday.",
            "<img src=a><a href=b>Web</a>",
            "The roof is mended on Monday.",
        ),
    ],
)
def test_one_version_of_the_body_is_read(plain, html, text):
    (message := mail(plain)).add_alternative(html, "html")
    assert text_of(message) == text


def test_texts_around_pictures_are_read_and_logos_are_not_named():
    message = mail("Above")
    message.add_attachment(b"GIF8", "image", "gif", disposition="inline", filename="roof.gif")
    message.add_attachment("Below", disposition="inline")
    message.add_attachment(b"GIF8", "image", "gif", disposition="inline", filename="l.gif", cid="l")
    message.add_attachment(b"0", "application", "pkcs7-signature", filename="smime.p7s")
    assert text_of(message) == "Above\nBelow\nroof.gif"


def test_attachments_and_forwarded_mail_are_sections():
    inner = mail("Inner", Subject="Old", From="o@a.test")
    inner.add_attachment(archive({"n.txt": "Zipped"}), "application", "zip", filename="n.zip")
    message = mail("Outer")
    pdf = files.pdf("Bill", ["Due."])
    message.add_attachment(pdf, "application", "octet-stream", filename="März #1.pdf")
    message.add_attachment("Привет", charset="koi8-r", filename="note.txt")
    message.add_attachment(inner)
    page = read("a.eml", bytes(message))
    assert page.text.split("\n") == [
        *("Outer", "März #1.pdf", "Bill", "Due.", "note.txt", "Привет"),
        *("Old", "Subject: Old", "From: o@a.test", "Inner", "n.zip", "n.txt", "Zipped"),
    ]
    assert headings(page)[-3:] == [(1, "Old"), (2, "n.zip"), (3, "n.txt")]
    assert "Due." not in read("a.eml", bytes(message), ["eml"]).text


@pytest.mark.parametrize(
    ("source", "end"),
    [
        (b'From: "\nTo: a@[, Bo <b@a.test>\nDate: soon\n\nWords', "Bo <b@a.test>\nWords"),
        ("\ufeff\nSubject: Grüße\n\nWords".encode(), "Subject: Grüße\nWords"),
        ("Content-Type: text/plain; charset=latin1\n\nGrüße".encode("utf-16"), "Grüße"),
        (b"Subject: =?utf-8?q?Gr=C3?=\n =?utf-8?q?=BC=C3=9Fe?= all\n\n", "Subject: Grüße all"),
        (b"Subject: =?ks_c_5601-1987?B?vsiz5w==?=\n\n", "Subject: 안녕"),
        ("Content-Type: text/plain; charset=us-ascii\n\nGrüße".encode(), "Grüße"),
        (b"Content-Type: text/plain; format=flowed\n\nOne \nline\n> said", "One line\nsaid"),
        (b"Content-Type: multipart/mixed; boundary=lost\n\nWords", "Words"),
        (
            b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
            + encodebytes(b"Subject: Old\n\nInner"),
            "Subject: Old\nInner",
        ),
    ],
)
def test_what_mailers_and_editors_get_wrong(source, end):
    assert text_of(source).endswith(end)


def test_a_cut_mail_is_damaged_and_keeps_its_body():
    (message := mail()).add_attachment(files.pdf("A", []), "application", "pdf", filename="a.pdf")
    page = read("a.eml", bytes(message)[:-600])
    assert (page.text, page.is_damaged) == ("Words\na.pdf", True)


@pytest.mark.parametrize("name", ["a.mht", "exported.doc"])
def test_a_saved_web_page_has_no_sender_and_no_attachments(name):
    message = mail("<h1>Page</h1>", "html", From="<Saved by Blink>", Subject="Roofs")
    message["Content-Location"] = "http://a.test/"
    message.add_related("p {}", "css", filename="a.css")
    page = read(name, bytes(message))
    assert (page.title, page.text, "author" in page.properties) == ("Roofs", "Page", False)
