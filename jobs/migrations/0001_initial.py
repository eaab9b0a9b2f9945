import datetime
import uuid

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import jobs.models.content_source
import jobs.models.host_rule
import jobs.models.schedule


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AlertChannel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("service", models.CharField(editable=False, max_length=100)),
                ("sealed_secrets", models.TextField(editable=False)),
                ("variables", models.JSONField(default=dict, editable=False)),
                ("sent_at", models.DateTimeField(editable=False, null=True)),
                ("error", models.TextField(blank=True, editable=False)),
                (
                    "failures",
                    models.PositiveIntegerField(
                        default=0, editable=False, verbose_name="failures in a row"
                    ),
                ),
                ("retry_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="ContentSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("name", models.CharField(max_length=200, unique=True)),
                ("is_sample", models.BooleanField(default=False, editable=False)),
                (
                    "crawl_setting",
                    models.CharField(
                        choices=[
                            ("server", "Only the start address’s server"),
                            ("folder", "Only under its folder"),
                            ("page", "Only the first page"),
                            ("feed", "A feed’s items, on any server"),
                            ("custom", "Custom page depth and server hops"),
                        ],
                        default="server",
                        max_length=10,
                        verbose_name="crawl settings",
                    ),
                ),
                ("folder", models.TextField(blank=True, editable=False)),
                ("subfolders", models.BooleanField(default=True, verbose_name="with subfolders")),
                (
                    "open_as",
                    models.TextField(
                        blank=True,
                        help_text="Takes the folder’s place in search results, such as \\\\files\\share or https://files.example.com/share/",
                        verbose_name="address that people open",
                    ),
                ),
                (
                    "max_depth",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Links followed from a start address. Empty: no limit, or 1 for a feed.",
                        null=True,
                        validators=[django.core.validators.MaxValueValidator(1000000)],
                        verbose_name="page depth",
                    ),
                ),
                (
                    "max_server_hops",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Changes of server on the way. Empty: no limit.",
                        null=True,
                        validators=[django.core.validators.MaxValueValidator(1000000)],
                        verbose_name="server hops",
                    ),
                ),
                (
                    "max_redirects",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Redirects on the whole way. Empty: no limit.",
                        null=True,
                        validators=[django.core.validators.MaxValueValidator(1000000)],
                        verbose_name="redirect hops",
                    ),
                ),
                (
                    "file_types",
                    models.JSONField(
                        default=jobs.models.content_source.all_file_types,
                        validators=[jobs.models.content_source.known_file_types],
                    ),
                ),
                (
                    "connections",
                    models.PositiveSmallIntegerField(
                        default=4,
                        help_text="Requests under way at once, for each host.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(256),
                        ],
                    ),
                ),
                (
                    "delay",
                    models.FloatField(
                        default=0.25,
                        help_text="Seconds between request starts. A host rule wins over both, and so does a longer Crawl-delay in robots.txt.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                    ),
                ),
                (
                    "user_agent",
                    models.CharField(
                        default="crawladmin",
                        help_text="Its first word is the name that robots.txt knows the crawler by.",
                        max_length=300,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[ -~]*\\Z", "Use only plain letters, digits and punctuation."
                            )
                        ],
                    ),
                ),
                (
                    "contact",
                    models.CharField(
                        blank=True,
                        help_text="A mail or web address, sent with the user agent so that owners can reach you.",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[ -~]*\\Z", "Use only plain letters, digits and punctuation."
                            )
                        ],
                        verbose_name="contact address",
                    ),
                ),
                (
                    "obey_robots_txt",
                    models.BooleanField(
                        default=True,
                        help_text="Switch off only for your own servers.",
                        verbose_name="obey robots.txt",
                    ),
                ),
                (
                    "obey_robots_tags",
                    models.BooleanField(
                        default=True,
                        help_text="Switch off only for your own servers.",
                        verbose_name="obey noindex and nofollow",
                    ),
                ),
                (
                    "trust_dates",
                    models.BooleanField(
                        default=False,
                        help_text="An incremental crawl skips a document until its Expires or max-age has passed.",
                        verbose_name="trust the site’s dates",
                    ),
                ),
                (
                    "content_selector",
                    models.CharField(
                        blank=True,
                        help_text="CSS selectors for the text to index. Empty: the page’s main content.",
                        max_length=1000,
                        validators=[jobs.models.content_source.css_selector],
                    ),
                ),
                (
                    "ignore_selector",
                    models.CharField(
                        blank=True,
                        help_text="CSS selectors for parts to leave out, such as .cookie-banner, .comments",
                        max_length=1000,
                        validators=[jobs.models.content_source.css_selector],
                    ),
                ),
                (
                    "property_selectors",
                    models.TextField(
                        blank=True,
                        help_text="One a line, such as price = .product .price, which gives the crawled property css:price.",
                        validators=[jobs.models.content_source.named_css_selectors],
                        verbose_name="named CSS selectors",
                    ),
                ),
                (
                    "dropped_parameters",
                    models.TextField(
                        blank=True,
                        default="utm_* gclid dclid fbclid msclkid mc_cid mc_eid _ga _gl jsessionid phpsessid aspsessionid* cfid cftoken",
                        help_text="Addresses that differ only in these are one document. A name may end in *.",
                    ),
                ),
                (
                    "ignore_path_case",
                    models.BooleanField(
                        default=False,
                        help_text="For Windows servers such as IIS.",
                        verbose_name="ignore the case of paths",
                    ),
                ),
                (
                    "failure_crawls",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="A failing document stays in the index until it has used up both.",
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="failed crawls in a row",
                    ),
                ),
                (
                    "failure_days",
                    models.PositiveSmallIntegerField(default=10, verbose_name="days of failing"),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Crawl",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("full", "Full"),
                            ("incremental", "Incremental"),
                            ("continuous", "Continuous"),
                            ("partial", "Partial"),
                        ],
                        max_length=12,
                    ),
                ),
                ("cause", models.TextField(blank=True, verbose_name="why it is full")),
                (
                    "started_by",
                    models.TextField(blank=True, help_text="The schedule. Empty: a person."),
                ),
                (
                    "full_pass",
                    models.BooleanField(default=False, help_text="It has yet to read everything."),
                ),
                ("ignores_windows", models.BooleanField(default=False)),
                (
                    "patient",
                    models.BooleanField(default=True, help_text="Waits for a host that is down."),
                ),
                (
                    "allow_removals",
                    models.BooleanField(default=False, help_text="Skips the brake."),
                ),
                ("attended_until", models.DateTimeField(editable=False, null=True)),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("finished", "Finished"),
                            ("unreadable", "No start address could be read"),
                            ("stopped", "Stopped"),
                            ("replaced", "Replaced by the next"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "phase",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Fetching"),
                            (1, "Checking redirects"),
                            (2, "Counting hops anew"),
                            (3, "Applying lost links"),
                            (4, "Removing expired documents"),
                            (5, "Choosing canonical pages"),
                            (6, "Counting removals"),
                            (7, "Holding removals"),
                            (8, "Removing documents"),
                            (9, "Forgetting what left the scope"),
                            (10, "Deleting unlinked addresses"),
                            (11, "Resending what could not be read"),
                            (12, "Finishing"),
                        ],
                        default=0,
                    ),
                ),
                (
                    "swept_at",
                    models.DateTimeField(
                        editable=False, null=True, verbose_name="last sweep began"
                    ),
                ),
                ("cursor", models.BigIntegerField(default=0, editable=False)),
                ("removals", models.BigIntegerField(default=0, editable=False)),
                ("problems", models.JSONField(blank=True, default=list)),
                ("diagnosis", models.JSONField(blank=True, default=list)),
                (
                    "unreadable",
                    models.BooleanField(default=False, help_text="No start address could be read."),
                ),
                (
                    "busy_seconds",
                    models.FloatField(default=0, help_text="Fetching, less pauses and windows."),
                ),
                ("checked", models.BigIntegerField(default=0)),
                ("added", models.BigIntegerField(default=0)),
                ("changed", models.BigIntegerField(default=0)),
                ("unchanged", models.BigIntegerField(default=0)),
                ("removed", models.BigIntegerField(default=0)),
                ("held", models.BigIntegerField(default=0)),
                ("failed", models.BigIntegerField(default=0)),
                ("samples", models.JSONField(default=list, editable=False)),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField(help_text="A hash of the address’s identity.")),
                ("in_scope", models.BooleanField(db_default=False)),
                ("depth", models.IntegerField(null=True)),
                ("redirects", models.IntegerField(null=True)),
                ("server_hops", models.IntegerField(null=True)),
                ("first_stamp", models.BigIntegerField(null=True)),
                ("last_stamp", models.BigIntegerField(null=True)),
                ("is_start", models.BooleanField(db_default=False, verbose_name="start address")),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("exclude", "Exclude"),
                            ("include", "Include"),
                            ("follow", "Follow"),
                        ],
                        max_length=10,
                    ),
                ),
                ("due_at", models.DateTimeField(null=True)),
                ("quota_key", models.BigIntegerField(db_default=0)),
                ("tries", models.PositiveSmallIntegerField(db_default=0)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("added", "Added"),
                            ("changed", "Changed"),
                            ("unchanged", "Unchanged"),
                            ("removed", "Removed"),
                            ("held", "Held"),
                            ("failed", "Failed"),
                        ],
                        db_default="",
                        max_length=10,
                    ),
                ),
                ("next_check_at", models.DateTimeField(null=True)),
                ("first_checked_at", models.DateTimeField(null=True)),
                ("versions", models.PositiveIntegerField(db_default=0)),
                (
                    "is_sitemap",
                    models.BooleanField(db_default=False, verbose_name="named as a sitemap"),
                ),
                (
                    "listed_at",
                    models.DateTimeField(null=True, verbose_name="its date in a sitemap or feed"),
                ),
                (
                    "published_at",
                    models.DateTimeField(help_text="Only a feed’s item has one.", null=True),
                ),
                ("ttl", models.PositiveIntegerField(help_text="Of a feed, in seconds.", null=True)),
                (
                    "answer",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("page", "Page"),
                            ("noindex", "Noindex"),
                            ("sitemap", "Sitemap"),
                            ("feed", "Feed"),
                            ("folder", "Folder"),
                            ("redirect", "Redirect"),
                            ("gone", "Gone"),
                            ("disallowed", "Disallowed"),
                            ("other_type", "Other type"),
                            ("obstacle", "Obstacle"),
                            ("given_up", "Given up"),
                            ("expired", "Expired"),
                        ],
                        db_default="none",
                        max_length=12,
                    ),
                ),
                ("checked_at", models.DateTimeField(null=True)),
                ("changed_at", models.DateTimeField(null=True)),
                ("generation", models.PositiveIntegerField(null=True)),
                ("size", models.BigIntegerField(null=True, verbose_name="bytes")),
                (
                    "milliseconds",
                    models.IntegerField(help_text="That its download took.", null=True),
                ),
                ("fresh_until", models.DateTimeField(null=True)),
                ("fingerprint", models.BigIntegerField(null=True)),
                ("links_fingerprint", models.BigIntegerField(null=True)),
                ("points_to", models.BigIntegerField(null=True)),
                ("new_redirect", models.BigIntegerField(null=True)),
                ("moved_for_good", models.BooleanField(db_default=False)),
                ("redirects_in_a_row", models.PositiveIntegerField(db_default=0)),
                (
                    "failed_crawls",
                    models.PositiveIntegerField(
                        db_default=0, verbose_name="failed crawls in a row"
                    ),
                ),
                ("failing_since", models.DateTimeField(null=True)),
                ("indexed", models.BooleanField(db_default=False)),
                (
                    "duplicate",
                    models.BooleanField(
                        db_default=False, help_text="A canonical page stands for it."
                    ),
                ),
                ("held", models.BooleanField(db_default=False, verbose_name="removal held")),
                (
                    "state",
                    models.GeneratedField(
                        choices=[
                            ("indexed", "Indexed"),
                            ("waiting", "Not fetched yet"),
                            ("failed", "Failed"),
                            ("held", "Removal held"),
                            ("redirect", "Redirect"),
                            ("listing", "Sitemap, feed or folder"),
                            ("gone", "Gone"),
                            ("skipped", "Not indexed"),
                            ("out_of_scope", "Out of scope"),
                        ],
                        db_persist=True,
                        expression=models.Case(
                            models.When(held=True, then=models.Value("held")),
                            models.When(
                                in_scope=False, indexed=False, then=models.Value("out_of_scope")
                            ),
                            models.When(failed_crawls__gt=0, then=models.Value("failed")),
                            models.When(indexed=True, then=models.Value("indexed")),
                            models.When(
                                models.Q(
                                    ("answer", "redirect"),
                                    ("new_redirect__isnull", False),
                                    _connector="OR",
                                ),
                                then=models.Value("redirect"),
                            ),
                            models.When(answer="none", then=models.Value("waiting")),
                            models.When(
                                answer__in=["sitemap", "feed", "folder"],
                                then=models.Value("listing"),
                            ),
                            models.When(answer="gone", then=models.Value("gone")),
                            default=models.Value("skipped"),
                        ),
                        output_field=models.CharField(max_length=12),
                    ),
                ),
                ("address", models.TextField()),
                ("other_spelling", models.TextField(blank=True, db_default="")),
                ("etag", models.TextField(blank=True, db_default="", verbose_name="ETag")),
                (
                    "listed_stamp",
                    models.TextField(
                        blank=True, db_default="", help_text="A file’s size and times."
                    ),
                ),
                ("last_modified", models.TextField(blank=True, db_default="")),
                ("verdict_reason", models.TextField(blank=True, db_default="")),
                ("answer_reason", models.TextField(blank=True, db_default="")),
                ("error", models.TextField(blank=True, db_default="")),
                ("recent_checks", models.TextField(blank=True, db_default="")),
                (
                    "counted_in",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.crawl",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Host",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lease_token", models.CharField(blank=True, editable=False, max_length=32)),
                ("lease_machine", models.CharField(blank=True, editable=False, max_length=300)),
                ("lease_pid", models.IntegerField(editable=False, null=True)),
                ("lease_until", models.DateTimeField(editable=False, null=True)),
                ("origin", models.TextField(unique=True)),
                ("robots_txt", models.TextField(blank=True, verbose_name="robots.txt")),
                (
                    "robots_read_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="robots.txt read at"),
                ),
                ("has_answered", models.BooleanField(default=False)),
                ("last_request_at", models.DateTimeField(blank=True, null=True)),
                ("retry_after", models.DateTimeField(blank=True, null=True)),
                (
                    "slowdown",
                    models.FloatField(
                        default=0, help_text="Seconds added to the delay after 429 or 503."
                    ),
                ),
                ("paused", models.BooleanField(default=False)),
                ("round_started_at", models.DateTimeField(blank=True, null=True)),
                (
                    "round_count",
                    models.BigIntegerField(default=0, verbose_name="documents in this round"),
                ),
                ("requests", models.BigIntegerField(default=0)),
                ("dns_failures", models.BigIntegerField(default=0, verbose_name="DNS failures")),
                ("connection_failures", models.BigIntegerField(default=0)),
                (
                    "response_times",
                    models.JSONField(default=list, help_text="The latest, in milliseconds."),
                ),
                ("wanted_until", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HostRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "pattern",
                    models.CharField(
                        help_text="Such as docs.example.com, domain:example.com, or * for all.",
                        max_length=2000,
                        validators=[jobs.models.host_rule.pattern_of_hosts],
                        verbose_name="hosts",
                    ),
                ),
                (
                    "connections",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(256),
                        ],
                    ),
                ),
                (
                    "delay",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="delay in seconds",
                    ),
                ),
                (
                    "per_round",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                        verbose_name="documents per round",
                    ),
                ),
                (
                    "delay_expression",
                    models.TextField(
                        blank=True,
                        validators=[jobs.models.host_rule.expression],
                        verbose_name="expression for the delay, in milliseconds",
                    ),
                ),
                (
                    "count_expression",
                    models.TextField(
                        blank=True,
                        validators=[jobs.models.host_rule.expression],
                        verbose_name="expression for the documents per round",
                    ),
                ),
                (
                    "table",
                    models.TextField(
                        blank=True,
                        help_text="A key = number a line, for conf.getInt and its kin. fetcher.timelimit.mins is the length of a round. fetcher.threads.per.queue, generate.max.count and fetcher.server.delay (in seconds) stand in for empty fields above.",
                        validators=[jobs.models.host_rule.table_of_numbers],
                    ),
                ),
            ],
            options={
                "ordering": ["position", "id"],
            },
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=150, verbose_name="for whom")),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Viewer"), (2, "Operator"), (3, "Administrator")], default=1
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "hop_mode",
                    models.CharField(
                        choices=[
                            ("accurate", "Accurate: remove what becomes unreachable or too far"),
                            (
                                "keep_for_now",
                                "Keep for now: keep it, and remember which links were lost",
                            ),
                            (
                                "keep_forever",
                                "Keep forever: keep it, and forget which links were lost",
                            ),
                        ],
                        default="accurate",
                        max_length=15,
                        verbose_name="lost links",
                    ),
                ),
                (
                    "store_links",
                    models.BooleanField(
                        default=True,
                        help_text="Can be switched off with “keep forever” and no hop limits.",
                    ),
                ),
                (
                    "priority",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Low"), (3, "Normal"), (9, "High")],
                        default=3,
                        help_text="Where jobs share a host or the workers, each level gets three times the one below.",
                    ),
                ),
                (
                    "continuous",
                    models.BooleanField(
                        default=False,
                        help_text="The job keeps running, and rechecks each document as often as it changes. Saving this starts it.",
                        verbose_name="crawl continuously",
                    ),
                ),
                (
                    "min_interval",
                    models.DurationField(
                        blank=True,
                        default=datetime.timedelta(seconds=3600),
                        help_text="No document is rechecked sooner. Empty: none is ever rechecked. You can also type 90s, 1h30m or 2 days.",
                        null=True,
                        verbose_name="minimum interval",
                    ),
                ),
                (
                    "max_interval",
                    models.DurationField(
                        blank=True,
                        default=datetime.timedelta(days=7),
                        help_text="No document waits longer. Empty: no limit.",
                        null=True,
                        verbose_name="maximum interval",
                    ),
                ),
                (
                    "checks_a_day",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="They are spent where they buy the most freshness, within those two intervals. Empty: each document waits the minimum interval plus its average time between changes.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                        verbose_name="budget of checks a day",
                    ),
                ),
                (
                    "reseed_interval",
                    models.DurationField(
                        default=datetime.timedelta(seconds=3600),
                        help_text="Start addresses are checked at least this often.",
                    ),
                ),
                (
                    "expiry",
                    models.DurationField(
                        blank=True,
                        help_text="A feed’s item is removed this long after its date. With no minimum interval, so is any other document after its fetch. Empty: never.",
                        null=True,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("idle", "Idle"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("pausing", "Pausing"),
                            ("paused", "Paused"),
                            ("stopping", "Stopping"),
                            ("deleting", "Deleting"),
                        ],
                        default="idle",
                        max_length=10,
                    ),
                ),
                ("generation", models.PositiveIntegerField(default=0)),
                (
                    "full_crawl_cause",
                    models.TextField(blank=True, default="no full crawl has finished"),
                ),
                ("full_start_waits", models.BooleanField(default=False, editable=False)),
                ("emptied_outputs", models.JSONField(default=list, editable=False)),
                ("reindexed_at", models.DateTimeField(editable=False, null=True)),
                ("clock_due_at", models.DateTimeField(db_index=True, editable=False, null=True)),
                ("sweep_due_at", models.DateTimeField(editable=False, null=True)),
                ("tallies", models.JSONField(default=dict, editable=False)),
                ("revision", models.UUIDField(default=uuid.uuid4, editable=False)),
                ("stamp", models.BigIntegerField(default=0, editable=False)),
                ("links_partial", models.BooleanField(default=False, editable=False)),
                ("sealed_cookies", models.TextField(blank=True, editable=False)),
                ("may_start_at_feeds", models.BooleanField(default=True, editable=False)),
                ("paused_because", models.TextField(blank=True, editable=False)),
                ("false_pages", models.JSONField(default=dict, editable=False)),
                ("true_pages", models.JSONField(default=list, editable=False)),
                ("known", models.BigIntegerField(default=0, verbose_name="known addresses")),
                ("indexed", models.BigIntegerField(default=0, verbose_name="indexed documents")),
                ("census", models.JSONField(default=dict, editable=False)),
                ("census_due_at", models.DateTimeField(db_index=True, editable=False, null=True)),
                (
                    "crawl",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.crawl",
                        verbose_name="current crawl",
                    ),
                ),
                (
                    "last_crawl",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.crawl",
                    ),
                ),
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="job",
                        to="jobs.contentsource",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="KeyRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=32)),
            ],
        ),
        migrations.CreateModel(
            name="Quota",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("site", models.TextField()),
                (
                    "per_hour",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Empty: the site is disallowed.",
                        null=True,
                        verbose_name="fetches an hour",
                    ),
                ),
                ("key", models.BigIntegerField(editable=False, unique=True)),
                ("name", models.TextField(blank=True, editable=False)),
                ("folder", models.TextField(blank=True, editable=False)),
                (
                    "matches",
                    models.BigIntegerField(
                        default=0, editable=False, verbose_name="known addresses"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Retention",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "log_days",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="Its line for each document that a crawl added, changed, removed or failed on.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="days to keep the crawl log",
                    ),
                ),
                (
                    "history_days",
                    models.PositiveIntegerField(
                        default=365,
                        help_text="Crawls with their counts, alerts, and who changed what. A job’s last crawl of each kind always stays.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="days to keep the history",
                    ),
                ),
            ],
            options={
                "verbose_name": "retention",
                "verbose_name_plural": "retention",
            },
        ),
        migrations.CreateModel(
            name="RulebookState",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.UUIDField(default=uuid.uuid4)),
                ("count_cursor", models.BigIntegerField(null=True)),
                ("counted_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="SearchEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32, unique=True)),
                ("job_id", models.BigIntegerField(db_index=True)),
                ("document_id", models.BigIntegerField()),
                ("version", models.BigIntegerField()),
                ("address", models.TextField()),
                ("title", models.TextField(blank=True)),
                ("filters", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=100)),
                ("title", models.TextField()),
                ("text", models.TextField()),
                ("path", models.TextField()),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("ended_at", None)),
                        fields=("key",),
                        name="one_open_alert_a_key",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="CrawlRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField(default=0)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("exclude", "Exclude"),
                            ("include", "Include"),
                            ("follow", "Follow links, do not index"),
                        ],
                        default="exclude",
                        max_length=10,
                    ),
                ),
                ("pattern", models.CharField(max_length=2000)),
                ("match_case", models.BooleanField(default=False)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="jobs.contentsource",
                    ),
                ),
            ],
            options={
                "ordering": ["position", "id"],
            },
        ),
        migrations.CreateModel(
            name="DocumentText",
            fields=[
                (
                    "document",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="content",
                        serialize=False,
                        to="jobs.document",
                    ),
                ),
                ("title", models.TextField(blank=True)),
                ("properties", models.JSONField(default=dict)),
                ("text", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="HistoryEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("who", models.TextField()),
                ("through", models.CharField(max_length=20)),
                ("kind", models.CharField(max_length=20)),
                ("subject_id", models.BigIntegerField(null=True)),
                ("subject", models.TextField()),
                ("action", models.TextField()),
                ("differences", models.JSONField(default=list)),
            ],
            options={
                "verbose_name_plural": "history entries",
                "indexes": [
                    models.Index(fields=["kind", "subject_id", "id"], name="history_of_a_subject")
                ],
            },
        ),
        migrations.AddField(
            model_name="document",
            name="host",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="jobs.host",
            ),
        ),
        migrations.CreateModel(
            name="Survey",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="survey",
                        serialize=False,
                        to="jobs.job",
                    ),
                ),
                ("terms", models.CharField(max_length=200)),
                ("due_at", models.DateTimeField()),
                ("documents", models.BigIntegerField()),
                ("price", models.FloatField()),
                ("expected", models.JSONField()),
                ("has_evidence", models.BooleanField()),
                ("checks", models.FloatField(verbose_name="checks a day")),
                ("freshness", models.FloatField()),
                ("curve", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Forecast",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("question", models.JSONField()),
                ("digest", models.BigIntegerField()),
                ("asked_at", models.DateTimeField()),
                ("started_at", models.DateTimeField(null=True)),
                ("reached", models.BigIntegerField(default=0)),
                ("answer", models.JSONField(null=True)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.job"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="document",
            name="job",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="jobs.job",
            ),
        ),
        migrations.CreateModel(
            name="CrawledProperty",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("samples", models.JSONField(default=list)),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="crawled_properties",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "crawled properties",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="crawl",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="crawls", to="jobs.job"
            ),
        ),
        migrations.CreateModel(
            name="Chore",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (1, "Deleting its documents"),
                            (2, "Deleting its stored links"),
                            (3, "Adding the start addresses"),
                            (4, "Applying the new scope"),
                            (5, "Updating its outputs"),
                            (6, "Planning the next checks"),
                            (7, "Choosing documents to check"),
                            (8, "Starting"),
                            (9, "Releasing what is back in scope"),
                            (10, "Removing what left the scope"),
                            (11, "Removing approved documents"),
                            (12, "Applying what the checks found"),
                        ]
                    ),
                ),
                ("cursor", models.BigIntegerField(default=0)),
                ("done", models.BigIntegerField(default=0)),
                ("details", models.JSONField(default=dict)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chores",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["kind"],
            },
        ),
        migrations.CreateModel(
            name="Activity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hour", models.DateTimeField(db_index=True)),
                ("checked", models.BigIntegerField()),
                ("changed", models.BigIntegerField(help_text="Added, changed or removed.")),
                ("failed", models.BigIntegerField()),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "activities",
            },
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "link"),
                            (1, "redirect"),
                            (2, "feed item"),
                            (3, "sitemap"),
                            (4, "named in robots.txt"),
                        ]
                    ),
                ),
                ("changes_server", models.BooleanField()),
                (
                    "lost_at",
                    models.DateTimeField(
                        help_text="Since when the page has not held it.", null=True
                    ),
                ),
                (
                    "supports",
                    models.BooleanField(
                        db_default=False,
                        help_text="It has given its target a distance. Losing any other is free.",
                    ),
                ),
                (
                    "child",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.document",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.document",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LogEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("added", "Added"),
                            ("changed", "Changed"),
                            ("unchanged", "Unchanged"),
                            ("removed", "Removed"),
                            ("held", "Held"),
                            ("failed", "Failed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("address", models.TextField()),
                ("reason", models.TextField(blank=True)),
                (
                    "crawl",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.crawl",
                    ),
                ),
                (
                    "host",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.host",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "log entries",
            },
        ),
        migrations.CreateModel(
            name="Login",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("form", "A login form"),
                            ("basic", "Basic"),
                            ("digest", "Digest"),
                            ("ntlm", "Windows (NTLM)"),
                            ("bearer", "A bearer token"),
                        ],
                        default="none",
                        max_length=10,
                        verbose_name="login",
                    ),
                ),
                ("user", models.CharField(blank=True, max_length=300, verbose_name="user name")),
                ("login_page", models.TextField(blank=True)),
                (
                    "user_field",
                    models.CharField(
                        blank=True, max_length=200, verbose_name="name of the user field"
                    ),
                ),
                (
                    "success_text",
                    models.CharField(
                        blank=True, max_length=300, verbose_name="text that shows success"
                    ),
                ),
                ("origins", models.JSONField(default=list, editable=False)),
                ("other_origins", models.JSONField(blank=True, default=list)),
                ("authority", models.TextField(blank=True, verbose_name="private CA")),
                ("trusted", models.JSONField(default=dict, editable=False)),
                ("proxy", models.TextField(blank=True)),
                (
                    "proxy_user",
                    models.CharField(blank=True, max_length=300, verbose_name="proxy’s user name"),
                ),
                ("sealed_secrets", models.TextField(blank=True, editable=False)),
                ("variables", models.JSONField(default=dict, editable=False)),
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="login",
                        to="jobs.contentsource",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ManagedProperty",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("text", "Text"),
                            ("number", "Number"),
                            ("date", "Date"),
                            ("list", "List"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "crawled",
                    models.JSONField(blank=True, default=list, verbose_name="crawled properties"),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="properties",
                        to="jobs.contentsource",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "managed properties",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_end", models.BooleanField()),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="jobs.alert",
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="jobs.alertchannel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Output",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lease_token", models.CharField(blank=True, editable=False, max_length=32)),
                ("lease_machine", models.CharField(blank=True, editable=False, max_length=300)),
                ("lease_pid", models.IntegerField(editable=False, null=True)),
                ("lease_until", models.DateTimeField(editable=False, null=True)),
                ("name", models.CharField(max_length=100, unique=True)),
                ("kind", models.CharField(max_length=100)),
                ("settings", models.JSONField(default=dict, editable=False)),
                ("sealed_secrets", models.TextField(blank=True, editable=False)),
                ("variables", models.JSONField(default=dict, editable=False)),
                ("authority", models.TextField(blank=True, verbose_name="private CA")),
                ("field_names", models.JSONField(blank=True, default=dict)),
                (
                    "batch_documents",
                    models.PositiveIntegerField(
                        default=1000,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="documents in a batch",
                    ),
                ),
                (
                    "batch_mb",
                    models.FloatField(
                        default=8,
                        help_text="A larger document goes alone.",
                        validators=[
                            django.core.validators.MinValueValidator(0.001),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="megabytes in a batch",
                    ),
                ),
                (
                    "audit_every",
                    models.DurationField(
                        blank=True,
                        default=datetime.timedelta(days=1),
                        help_text="Empty: only when you ask.",
                        null=True,
                    ),
                ),
                (
                    "repairs",
                    models.BooleanField(
                        default=True,
                        help_text="After a scheduled audit, and when the index is found emptied.",
                        verbose_name="repair by itself",
                    ),
                ),
                ("signature", models.UUIDField(default=uuid.uuid4, editable=False)),
                ("revision", models.UUIDField(default=uuid.uuid4, editable=False)),
                ("deleting", models.BooleanField(default=False, editable=False)),
                ("error", models.TextField(blank=True, verbose_name="last error")),
                ("error_at", models.DateTimeField(blank=True, null=True)),
                ("failing_since", models.DateTimeField(blank=True, null=True)),
                (
                    "failures",
                    models.PositiveIntegerField(default=0, verbose_name="failures in a row"),
                ),
                (
                    "trouble",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("busy", "Asking for less"),
                            ("down", "Down"),
                            ("silent", "Not answering"),
                        ],
                        max_length=10,
                    ),
                ),
                ("retry_at", models.DateTimeField(blank=True, null=True)),
                (
                    "accepted_bytes",
                    models.BigIntegerField(help_text="Of a batch, learnt from a 413.", null=True),
                ),
                ("notes", models.JSONField(default=list, editable=False)),
                (
                    "sent",
                    models.BigIntegerField(default=0, verbose_name="documents and removals sent"),
                ),
                (
                    "sent_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="last sent to"),
                ),
                ("samples", models.JSONField(default=list, editable=False)),
                ("backlog", models.BigIntegerField(default=0, editable=False)),
                ("spot_check_at", models.DateTimeField(editable=False, null=True)),
                ("looks_whole", models.BooleanField(default=True, editable=False)),
                (
                    "audit_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="next audit"),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("kind", "search")),
                        fields=("kind",),
                        name="one_built_in_search",
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="job",
            name="outputs",
            field=models.ManyToManyField(
                blank=True,
                limit_choices_to={"deleting": False},
                related_name="jobs",
                to="jobs.output",
            ),
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32, verbose_name="id in the output")),
                ("version", models.BigIntegerField()),
                ("sent_version", models.BigIntegerField(db_default=0)),
                ("pending", models.BooleanField(db_default=True)),
                (
                    "refusal",
                    models.TextField(blank=True, db_default="", help_text="Why it is set aside."),
                ),
                ("audit_id", models.BigIntegerField(db_default=0, editable=False)),
                (
                    "document",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="Empty: the output should not hold it.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.document",
                    ),
                ),
                (
                    "output",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.output",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Audit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("cause", models.TextField()),
                ("repairs", models.BooleanField(default=False)),
                (
                    "phase",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting for the backlog"),
                            ("reading", "Reading what the output holds"),
                            ("seeking", "Looking for what is missing"),
                            ("repairing", "Repairing"),
                            ("ended", "Ended"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("cursor", models.JSONField(editable=False, null=True)),
                ("asked_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("matching", models.BigIntegerField(default=0)),
                ("missing", models.BigIntegerField(default=0)),
                ("stale", models.BigIntegerField(default=0)),
                ("extra", models.BigIntegerField(default=0)),
                ("foreign", models.BigIntegerField(default=0)),
                (
                    "unjudged",
                    models.BigIntegerField(
                        default=0, help_text="Waiting to be sent, or set aside."
                    ),
                ),
                (
                    "output",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="audits",
                        to="jobs.output",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Propagation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "step",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Check"), (2, "Reset"), (3, "Recover"), (4, "Spread")]
                    ),
                ),
                ("depth", models.IntegerField(db_default=0)),
                (
                    "document",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.document",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="QuotaCharge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField()),
                ("at", models.DateTimeField()),
                ("fetches", models.PositiveIntegerField()),
            ],
            options={
                "indexes": [models.Index(fields=["key", "at"], name="charge_by_time")],
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("full", "Full crawl"),
                            ("incremental", "Incremental crawl"),
                            ("window", "Run window"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "frequency",
                    models.CharField(
                        choices=[
                            ("daily", "Daily"),
                            ("weekly", "Weekly"),
                            ("monthly", "Monthly"),
                            ("cron", "Cron"),
                        ],
                        default="daily",
                        max_length=10,
                        verbose_name="type",
                    ),
                ),
                (
                    "every",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(365),
                        ],
                    ),
                ),
                ("weekdays", models.JSONField(blank=True, default=list, help_text="Monday is 0.")),
                (
                    "day",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="A month with fewer days uses its last.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31),
                        ],
                        verbose_name="day of the month",
                    ),
                ),
                ("months", models.JSONField(blank=True, default=jobs.models.schedule.all_months)),
                (
                    "cron",
                    models.CharField(blank=True, max_length=200, verbose_name="cron expression"),
                ),
                ("first_day", models.DateField()),
                ("start", models.TimeField(default=datetime.time(2, 0), verbose_name="start time")),
                ("end", models.TimeField(blank=True, null=True, verbose_name="end time")),
                ("repeat_every", models.DurationField(blank=True, null=True)),
                ("repeat_for", models.DurationField(default=datetime.timedelta(days=1))),
                ("zone", models.CharField(max_length=64, verbose_name="time zone")),
                (
                    "next_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="next start"),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedules",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="ScheduleEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("text", models.TextField()),
                ("times", models.PositiveIntegerField(default=1, help_text="In a row.")),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedule_log",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "schedule entries",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="StartAddress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("address", models.TextField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="start_addresses",
                        to="jobs.contentsource",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "start addresses",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="What it is for, such as Prometheus.", max_length=100
                    ),
                ),
                ("read_only", models.BooleanField(default=True)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("ending", models.CharField(editable=False, max_length=4)),
                ("made_at", models.DateTimeField()),
                ("used_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        help_text="Empty: made in a shell.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=300)),
                ("machine", models.CharField(max_length=300)),
                ("pid", models.IntegerField()),
                ("queues", models.JSONField(default=list)),
                ("started_at", models.DateTimeField()),
                ("seen_at", models.DateTimeField()),
                ("ticked_at", models.DateTimeField(null=True)),
                (
                    "clock_offset",
                    models.FloatField(default=0, help_text="Of the database’s clock, in seconds."),
                ),
                ("task", models.CharField(blank=True, max_length=100)),
                ("task_since", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["name", "pid"],
                "constraints": [
                    models.UniqueConstraint(fields=("machine", "pid"), name="one_row_a_process")
                ],
            },
        ),
        migrations.CreateModel(
            name="Difference",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("missing", "Missing"),
                            ("stale", "Stale"),
                            ("extra", "Extra"),
                            ("foreign", "Foreign"),
                        ],
                        max_length=10,
                    ),
                ),
                ("key", models.TextField(verbose_name="id in the output")),
                ("address", models.TextField(blank=True)),
                ("reason", models.TextField()),
                (
                    "audit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="differences",
                        to="jobs.audit",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["audit", "kind", "id"], name="difference_by_kind")
                ],
            },
        ),
        migrations.CreateModel(
            name="ReplacedVersion",
            fields=[
                (
                    "document",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="jobs.document",
                    ),
                ),
                ("likeness", models.BigIntegerField()),
                ("replaced_by", models.BigIntegerField()),
                ("fingerprint", models.BigIntegerField()),
                ("answer", models.CharField(max_length=12)),
                ("points_to", models.BigIntegerField(null=True)),
                ("indexed", models.BooleanField()),
                ("replaced_at", models.DateTimeField()),
                ("content", models.JSONField(null=True)),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HostQueue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField(null=True)),
                ("turn", models.CharField(blank=True, db_default="", max_length=32)),
                ("served_at", models.DateTimeField(null=True)),
                ("spent", models.FloatField(db_default=0)),
                ("waits_for", models.TextField(blank=True, db_default="")),
                ("waits_in_part", models.BooleanField(db_default=False)),
                ("failures_in_a_row", models.PositiveIntegerField(db_default=0)),
                ("suspended_at", models.DateTimeField(null=True)),
                ("probes", models.PositiveIntegerField(db_default=0)),
                ("given_up", models.BooleanField(db_default=False)),
                ("problem", models.TextField(blank=True, db_default="")),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="queues",
                        to="jobs.host",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="queues",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["due_at"],
                        name="queue_due",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("job", "host"), name="one_queue_for_a_host")
                ],
            },
        ),
        migrations.CreateModel(
            name="HostCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("unfetched", models.BigIntegerField()),
                ("fetched", models.BigIntegerField()),
                ("not_modified", models.BigIntegerField()),
                ("moved_temporarily", models.BigIntegerField()),
                ("moved_permanently", models.BigIntegerField()),
                ("gone", models.BigIntegerField()),
                ("failing", models.BigIntegerField()),
                ("due", models.BigIntegerField()),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="counts",
                        to="jobs.host",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="host_counts",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("job", "host"), name="one_count_for_a_host")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(fields=["job", "id"], name="document_by_job"),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(fields=["job", "state", "id"], name="document_by_state"),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False), ("in_scope", True)),
                fields=["job", "host", "due_at", "id", "quota_key"],
                name="frontier",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(
                    ("due_at__isnull", True), ("in_scope", True), ("next_check_at__isnull", False)
                ),
                fields=["job", "host", "next_check_at", "id", "quota_key"],
                name="rechecks",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("is_start", True)), fields=["job", "id"], name="start_documents"
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("size__isnull", False)), fields=["job", "size"], name="largest"
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("milliseconds__isnull", False)),
                fields=["job", "milliseconds"],
                name="slowest",
            ),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(fields=("job", "key"), name="one_document_a_key"),
        ),
        migrations.AddConstraint(
            model_name="crawledproperty",
            constraint=models.UniqueConstraint(fields=("job", "name"), name="one_sample_a_name"),
        ),
        migrations.AddConstraint(
            model_name="chore",
            constraint=models.UniqueConstraint(fields=("job", "kind"), name="one_chore_of_a_kind"),
        ),
        migrations.AddConstraint(
            model_name="activity",
            constraint=models.UniqueConstraint(fields=("job", "hour"), name="one_row_an_hour"),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(fields=["child", "parent"], name="links_in"),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(
                condition=models.Q(("supports", True)),
                fields=["parent", "child"],
                name="supports_out",
            ),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(
                condition=models.Q(("supports", True)), fields=["child"], name="supports_in"
            ),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(
                condition=models.Q(("lost_at__isnull", False)),
                fields=["lost_at", "parent"],
                name="lost_links",
            ),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.UniqueConstraint(
                fields=("parent", "child", "kind", "changes_server"), name="one_link_of_a_kind"
            ),
        ),
        migrations.AddIndex(
            model_name="logentry",
            index=models.Index(fields=["outcome", "id"], name="log_by_outcome"),
        ),
        migrations.AddIndex(
            model_name="logentry",
            index=models.Index(fields=["crawl", "outcome", "id"], name="log_by_crawl"),
        ),
        migrations.AddIndex(
            model_name="logentry",
            index=models.Index(fields=["job", "outcome", "id"], name="log_by_job"),
        ),
        migrations.AddIndex(
            model_name="logentry",
            index=models.Index(fields=["host", "outcome", "id"], name="log_by_host"),
        ),
        migrations.AddConstraint(
            model_name="managedproperty",
            constraint=models.UniqueConstraint(
                fields=("source", "name"), name="one_property_a_name"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["state", "sweep_due_at"], name="job_by_state"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["output", "id"], name="delivery_by_output"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("pending", True)), fields=["output", "id"], name="outbox"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("refusal", ""), _negated=True),
                fields=["output", "id"],
                name="set_aside",
            ),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(fields=("output", "key"), name="one_delivery_a_key"),
        ),
        migrations.AddConstraint(
            model_name="audit",
            constraint=models.UniqueConstraint(
                condition=models.Q(("phase", "ended"), _negated=True),
                fields=("output",),
                name="one_audit_at_a_time",
            ),
        ),
        migrations.AddIndex(
            model_name="propagation",
            index=models.Index(fields=["job", "step", "depth", "id"], name="propagation_order"),
        ),
        migrations.AddConstraint(
            model_name="propagation",
            constraint=models.UniqueConstraint(fields=("document", "step"), name="queued_once"),
        ),
        migrations.AddIndex(
            model_name="replacedversion",
            index=models.Index(fields=["job", "replaced_by"], name="replaced_by_text"),
        ),
    ]
