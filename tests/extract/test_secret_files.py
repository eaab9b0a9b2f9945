from email.message import EmailMessage

import pytest

from tests.extract.containers.builders import archive, read

KEY = "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nhunter2\nQUJD==\n-----END"
STORES = {
    ".netrc": "password hunter2",
    "_netrc": "machine a password hunter2",
    ".aws/config": "hunter2",
    "etc/shadow": "root:hunter2:1",
    "htpasswd": "ada:hunter2",
    "deploy": "HOST=a\nAPI_TOKEN=hunter2\n",
    "server": KEY,
    "server.txt": KEY,
    "putty.txt": "Private-Lines: 2\nhunter2\nQUJD\nPrivate-MAC: 0",
    "users.xml": '<users><user name="ada" password="hunter2"/></users>',
    "setup.xml": "<a><AdministratorPassword><Value>hunter2</Value></AdministratorPassword></a>",
    "vault.xml": "<String><Key>Password</Key>\n<Value>hunter2</Value></String>",
    "pairs.xml": '<a><add key="Db.Password" value="hunter2"/></a>',
    "database.xml": '<a connection="Server=a;Password=hunter2;"/>',
    "broken.xml": "<a>R & D<password>hunter2</password>",
}


@pytest.mark.parametrize("path", STORES)
def test_what_a_program_stores_stays_out_of_the_index(path):
    assert "hunter2" not in read(path, STORES[path]).text
    text = read("a.zip", archive({path: STORES[path]})).text
    assert path in text and "hunter2" not in text


@pytest.mark.parametrize("name", [".env", "prod.env", "id_rsa"])
def test_an_attachment_is_judged_by_its_name_though_it_is_sent_as_text(name):
    (mail := EmailMessage()).set_content("Attached.")
    mail.add_attachment("A=hunter2", filename=name)
    assert read("a.eml", bytes(mail)).text == f"Attached.\n{name}"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("README", "password: example\nkept"),
        ("Key dates", "kept"),
        ("secretary", "kept"),
        (".notes.txt", "kept"),
        ("howto.txt", f"{KEY} RSA PRIVATE KEY-----\nkept"),
        ("howto.txt", "It starts with -----BEGIN PRIVATE KEY----- and is kept safe."),
        ("a.xml", "<a><password>x</password><passage>kept</passage></a>"),
        ("a.xml", "<a><key>Password</key><string>x</string><string>kept</string></a>"),
    ],
)
def test_ordinary_text_is_kept(path, body):
    assert "kept" in read(path, body).text
