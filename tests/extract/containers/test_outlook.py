import struct
from email.message import EmailMessage

import pytest
from compressed_rtf import compress

from jobs.extract.containers.outlook import Tag
from tests.extract.containers.builders import compound_file, headings, outlook, read

WRAPPED = (
    rb"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset204 Arial;}}"
    rb"{\*\htmltag64 <style>p \{\}</style><h1>}\htmlrtf{\b only RTF\htmlrtf0 Gr\'fc\'dfe"
    rb"\htmlrtf}\htmlrtf0{\*\htmltag72 </h1>}{\*\mhtmltag84 <b>twice</b>}"
    rb"{\f1 \'c4\'e0} \u8364?5 \u-10179?\u-8704?}"
)


def read_msg(*parts):
    return read("a.msg", compound_file(outlook(*parts)))


def test_people_attachments_and_an_embedded_message():
    values = {Tag.SUBJECT: "Plän", Tag.BODY: "Outer", Tag.SENT: 133553133000000000}
    values |= {Tag.SENDER_NAME: "Zoë", Tag.SENDER_ADDRESS: "/O=CORP/CN=ZOE"}
    values |= {Tag.SENDER_SMTP_ADDRESS: "z@a.test"}
    recipients = [
        {Tag.RECIPIENT_TYPE: 2, Tag.NAME: "'c@a.test'", Tag.ADDRESS: "c@a.test"},
        {Tag.RECIPIENT_TYPE: 1, Tag.NAME: "Bo", Tag.SMTP_ADDRESS: "b@a.test"},
    ]
    note = {Tag.FILE_NAME: "note.txt", Tag.DATA: b"Attached"}
    inner = outlook({Tag.SHOWN_TO: "Al; Cy", Tag.BODY: "Inner"}, [], [note], header=24)
    logo = {Tag.FILE_NAME: "l.png", Tag.MEDIA_TYPE: "image/png", Tag.ATTACHMENT_FLAGS: 4}
    page = read_msg(values, recipients, [logo, {Tag.NAME: "Old", Tag.DATA: inner}])
    assert page.text.split("\n") == [
        *("Subject: Plän", "From: Zoë <z@a.test>", "To: Bo <b@a.test>", "Cc: c@a.test"),
        *("Date: 2024-03-19 09:15+00:00", "Outer"),
        *("Old", "To: Al, Cy", "Inner", "note.txt", "Attached"),
    ]
    assert headings(page) == [(1, "Old"), (2, "note.txt")]
    assert (page.title, page.properties["type"]) == ("Plän", "msg")


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ({Tag.BODY: "Да".encode("cp1251"), Tag.CODE_PAGE: 1251}, "Да"),
        ({Tag.BODY: "Да".encode("cp1251"), Tag.INTERNET_CODE_PAGE: 20866}, "Да"),
        ({Tag.BODY: "会議の議事録です".encode("cp932")}, "会議の議事録です"),
        ({Tag.HTML: "<p>Да".encode("koi8-r"), Tag.INTERNET_CODE_PAGE: 20866}, "Да"),
        ({Tag.RTF: compress(rb"{\rtf1\ansi Gr\'fc\'dfe\par}")}, "Grüße"),
        ({Tag.RTF: compress(WRAPPED)}, "Grüße\nДа €5 😀"),
        ({Tag.RTF: compress(WRAPPED)[:-9], Tag.BODY: "Plain"}, "Plain"),
    ],
)
def test_each_form_of_a_body(values, text):
    assert read_msg(values).text == text


def test_a_cut_message_is_damaged():
    assert read("a.msg", compound_file(outlook({Tag.BODY: "Words"}))[:700]).is_damaged


def test_winmail_dat_is_unwrapped():
    def attribute(level, number, data):
        return struct.pack("<BHHI", level, number, 6, len(data)) + data + b"\0\0"

    def properties(kind, tag, data):
        named = struct.pack("<HH16xIII", 3, 0x8001, 0, 7, 1)
        value = struct.pack("<HHII", kind, tag, 1, len(data)) + data + bytes(-len(data) % 4)
        return struct.pack("<I", 2) + named + value

    wrapped = b"\x78\x9f\x3e\x22\0\0" + attribute(
        1, 0x9003, properties(0x102, Tag.HTML, b"<p>Rich")
    )
    wrapped += attribute(2, 0x9002, bytes(14)) + attribute(2, 0x8010, b"LONG~1.TXT\0")
    wrapped += attribute(2, 0x800F, b"Attached")
    wrapped += attribute(2, 0x9005, properties(0x1F, Tag.FILE_NAME, "Lång.txt".encode("utf-16-le")))
    message = EmailMessage()
    message.add_attachment(wrapped, "application", "ms-tnef", filename="winmail.dat")
    assert read("a.eml", bytes(message)).text == "winmail.dat\nRich\nLång.txt\nAttached"
