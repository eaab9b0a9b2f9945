"""Setting up a new installation: the first administrator, and the sample site."""

from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.crypto import salted_hmac

from jobs.engine.lifecycle import control
from jobs.engine.manage import sources
from jobs.models import ContentSource, Login, Output
from jobs.policy.access.audience import Audience
from jobs.policy.common.job_states import JobState
from jobs.policy.logins.credentials import Method
from jobs.sample import pages
from jobs.sealing import sealed

SAMPLE_NAME = "Sample intranet"


def setup_token() -> str:
    """The secret of the link that makes the first administrator, or "" once there is anyone."""
    if User.objects.exists():
        return ""
    return salted_hmac(__name__, "first administrator", algorithm="sha256").hexdigest()[:32]


@transaction.atomic
def make_first_administrator(user: User) -> bool:
    """Saves the user as an administrator. False if another user was created first."""
    list(Output.objects.select_for_update(no_key=True))  # there is no user's row to lock yet
    if User.objects.exists():
        return False
    user.is_staff = user.is_superuser = True
    user.save()
    return True


def sample_source() -> ContentSource | None:
    sample = ContentSource.objects.filter(is_sample=True)
    return sample.exclude(job__state=JobState.DELETING).first()


@transaction.atomic
def try_sample(address: str, now: datetime) -> ContentSource:
    if (source := sample_source()) is None:
        source = ContentSource(name=sources.free_name(SAMPLE_NAME), is_sample=True, delay=0.1)
        source.audience = Audience.EVERYONE.value  # its login guards nothing real
        job = sources.create(source, [address], now)
        with sources.editing(source, now):
            _let_in(source)
        control.start(job.pk, now)
    return source


def follow_sample(address: str, now: datetime) -> None:
    """Points the sample source at the sample site, which moves if its old port is taken."""
    source = sample_source()
    starts = list(source.start_addresses.values_list("address", flat=True)) if source else []
    if source and len(starts) == 1 and starts != [address] and "//127.0.0.1:" in starts[0]:
        with sources.editing(source, now):
            sources.set_start_addresses(source, [address])
            _let_in(source)


def _let_in(source: ContentSource) -> None:
    Login.objects.filter(source=source).delete()
    login = Login(source=source, method=Method.BASIC, user=pages.USER)
    login.sealed_secrets = sealed({"secret": pages.PASSWORD})
    login.take_origins()
    login.save()
