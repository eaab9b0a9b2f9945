"""schemathesis, against the API's own description. FUZZ_EXAMPLES makes it try harder."""

import os

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import given, settings
from schemathesis import GenerationMode

from jobs.engine.manage import outputs
from tests.commands.test_crawl import run
from tests.furnished import filled

pytestmark = pytest.mark.slow


@pytest.fixture
def schema(furnished, monkeypatch):
    # No address that the fuzzer makes up is ever called.
    monkeypatch.setattr(outputs, "try_connection", lambda *_: outputs.Test(True, "", []))
    headers = {"Authorization": f"Bearer {run('token', 'fuzz').strip()}"}
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    found = schemathesis.openapi.from_wsgi(
        "/api/v1/openapi.json", get_wsgi_application(), headers=headers
    )
    yield found, headers
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_no_request_gives_a_server_error(schema):
    found, headers = schema
    statuses = set()
    for operation in (result.ok() for result in found.get_all_operations()):
        strategies = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @given(case=strategies[0] | strategies[1])
        @settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 12)))
        def attempt(case):
            for name in [name for name in case.path_parameters or () if name.endswith("_id")]:
                if len(str(case.path_parameters[name])) < 6:  # or most would only find nothing
                    case.path_parameters[name] = filled(f"<{name}>")
            with transaction.atomic():
                response = case.call(headers=headers)
                transaction.set_rollback(True)
            statuses.add(response.status_code)
            case.validate_response(response, checks=[schemathesis.checks.not_a_server_error])

        attempt()
    assert statuses >= {200, 201, 202, 204, 404, 422}
