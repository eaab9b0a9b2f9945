"""Django's and Celery's settings. What a person may set is in docs/reference.md."""

import math
import os
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path

from crawladmin import broker_url, environment
from crawladmin.home import prepare_home, secret_key

# The wheel holds the templates and static files inside this package.
_PACKAGE = Path(__file__).resolve().parent
BASE_DIR = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
HOME = prepare_home()
SECRET_KEY = os.environ.get("CRAWLADMIN_SECRET_KEY") or secret_key(HOME)
DEBUG = False

LIMITS = environment.limits()
OCR_LANGUAGES = environment.ocr_languages()
BROWSER = os.environ.get("CRAWLADMIN_BROWSER", "").strip()
ALLOWED_NETWORKS = environment.allowed_networks()
FILE_ROOTS = environment.roots("CRAWLADMIN_FILE_ROOTS")
OUTPUT_ROOTS = environment.roots("CRAWLADMIN_OUTPUT_ROOTS")
RETRY_WAIT_SECONDS = 0.5
TURN_SECONDS = 10.0
BORROW_SECONDS = 10.0
HANG_SECONDS = environment.positive_number("CRAWLADMIN_HANG_SECONDS", 60, above=4)

LEASE_SECONDS = environment.positive_number("CRAWLADMIN_LEASE_SECONDS", 30, above=3)
TRANSACTION_IDLE_SECONDS = LEASE_SECONDS
WORKER_CONNECTIONS = math.ceil(environment.positive_number("CRAWLADMIN_WORKER_CONNECTIONS", 1024))
PROXIES = int(environment.positive_number("CRAWLADMIN_PROXIES", 0, above=-1))

# `serve` tells its web process the names that it listens under, and whether it has a certificate.
ALLOWED_HOSTS = environment.LOOPBACK_NAMES + os.environ.get("_CRAWLADMIN_NAMES", "").split()
IS_SECURE = bool(os.environ.get("_CRAWLADMIN_TLS"))
PUBLIC_ORIGIN = PATH_PREFIX = ""
if _url := environment.public_url():
    PUBLIC_ORIGIN, PATH_PREFIX = _url.origin, _url.pathname.rstrip("/")
    ALLOWED_HOSTS.append(_url.hostname.removesuffix("."))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_ORIGIN]
    IS_SECURE = _url.protocol == "https:"
FORCE_SCRIPT_NAME = PATH_PREFIX or None
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{PATH_PREFIX}/"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = IS_SECURE
SECURE_SSL_HOST = PUBLIC_ORIGIN.partition("://")[2] or None
SECURE_REDIRECT_EXEMPT = [r"(^|/)healthz$"]
# HSTS covers every port of a name, which other services may share. So it is short, and is never
# extended to subdomains or to browsers' preload lists.
SECURE_HSTS_SECONDS = 3600 * IS_SECURE
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Cookies ignore the port, so Django's default names would clash with other sites on the machine.
SESSION_COOKIE_NAME = "crawladmin_session"
CSRF_COOKIE_NAME = "crawladmin_csrf"

INSTALLED_APPS = [
    "jobs",
    "crawladmin.admin_site.ConsoleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "axes",
]
MIDDLEWARE = [
    "crawladmin.middleware.behind_a_proxy",
    "crawladmin.middleware.known_names_only",
    "crawladmin.middleware.fitting_database_only",
    "django.middleware.security.SecurityMiddleware",
    "crawladmin.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "crawladmin.middleware.LoginRequired",
    "crawladmin.middleware.browsers_time_zone",
    "django.contrib.messages.middleware.MessageMiddleware",
    "crawladmin.middleware.forms_go_first",
    "jobs.views.submissions.only_once",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "crawladmin.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "jobs.views.access.for_templates",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "jobs.templatetags.console",
            ],
        },
    },
]
STATIC_URL = f"{PATH_PREFIX}/static/"
WHITENOISE_STATIC_PREFIX = "/static/"
# As an installed app, django-ninja would be imported by every worker.
_NINJA = Path(getattr(find_spec("ninja"), "origin", "")).parent
STATICFILES_DIRS = [BASE_DIR / "static", _NINJA / "static"]
WHITENOISE_USE_FINDERS = True
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 2**20  # a pasted list of start addresses

DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000  # three for each of a thousand crawl rules
DATABASES = {"default": environment.database(HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "dashboard"
LOGOUT_REDIRECT_URL = "login"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "jobs.views.access.RoleBackend"]
# By name and address together, so that a guesser locks nobody else out, and never for long.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

TIME_ZONE = "UTC"
USE_I18N = False

_LOG_LEVEL = environment.one_of("CRAWLADMIN_LOG_LEVEL", "info", "warning", "error").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"()": "crawladmin.logs.JsonFormatter"},
    },
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": environment.one_of("CRAWLADMIN_LOG_FORMAT", "plain", "json"),
            "level": _LOG_LEVEL,
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "crawladmin": {"level": "INFO"},
        "django": {"level": "ERROR"},
        "celery": {"level": "WARNING"},
        "axes": {"level": "ERROR"},
        "aiohttp": {"level": "ERROR"},  # it would repeat a site's malformed cookies to the log
        "apprise": {"propagate": False},  # and this one parts of a secret address
    },
}

CELERY_BROKER_URL, CELERY_BROKER_USE_SSL = broker_url.read()
# Without these two, Celery would go by the variable as it was typed.
CELERY_BROKER_READ_URL = CELERY_BROKER_WRITE_URL = CELERY_BROKER_URL
if CELERY_BROKER_URL.startswith("filesystem://"):
    CELERY_BROKER_TRANSPORT = "crawladmin.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, object] = {
        "folder": str(HOME / "broker"),
        "polling_interval": 0.1,
    }
elif CELERY_BROKER_URL.startswith("redis"):
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 10, "socket_connect_timeout": 5}
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_IGNORE_RESULT = True
# Once, on a new connection. Otherwise the next tick sends another.
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1, "interval_start": 0}
CELERY_BROKER_HEARTBEAT = 0  # a worker with the solo pool sends none during a task
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_DB_REUSE_MAX = 10**9  # `jobs.tasks` closes the connections that are old or broken
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
_QUEUES = {"tick": "tick", "turn": "fetch", "advance": "propagate", "deliver": "deliver"}
CELERY_TASK_QUEUES = {
    queue: {"exchange": queue, "routing_key": queue} for queue in _QUEUES.values()
}
CELERY_TASK_ROUTES = {f"jobs.tasks.{task}": {"queue": queue} for task, queue in _QUEUES.items()}
CELERY_TASK_DEFAULT_QUEUE = "tick"
CELERY_BEAT_SCHEDULER = "crawladmin.beat:Scheduler"
