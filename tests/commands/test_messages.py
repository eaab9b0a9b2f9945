"""What YAML files are told, where a library has found the fault."""

import pytest

from jobs.config import schemas, yaml_file
from jobs.config.source_schema import source_keys
from jobs.config.values import Invalid
from jobs.policy.imports.quota_list import ListError


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("quotas:\n- *.a.test#5", "A value that starts with * needs quotes."),
        ("quotas:\n- *a", "A value that starts with * needs quotes."),
        ("sources:\n\t- name: a", "Indent with spaces."),
        ("outputs: [{url: ${URL}}]", "Within { } or [ ], ${NAME} needs quotes."),
        ("a: 'alias", "found unexpected end of stream."),
    ],
)
def test_a_common_slip_in_yaml_gets_advice(text, ending):
    with pytest.raises(ListError) as raised:
        yaml_file._parsed(text)
    assert str(raised.value).endswith(ending)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"priority": "top"}, "It must be 'low', 'normal' or 'high'."),
        ({"delay": "inf"}, "It must be a finite number."),
        ({"max_depth": 1.5}, "Give a whole number."),
        ({"uuid": "7"}, "Give a UUID."),
        ({"name": "\x00"}, "It holds a character that cannot be stored."),
    ],
)
def test_a_value_of_the_wrong_type_is_told_what_it_must_be(given, message):
    with pytest.raises(Invalid) as raised:
        schemas.read(source_keys(), given)
    assert [problem.message for problem in raised.value.problems] == [message]
