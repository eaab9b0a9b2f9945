from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse

from jobs.models import Output


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        Output.objects.exists()
    except DatabaseError:
        return HttpResponse("The database cannot be reached.\n", "text/plain", status=503)
    return HttpResponse("ok\n", "text/plain")
