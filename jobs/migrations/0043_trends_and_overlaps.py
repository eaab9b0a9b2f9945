import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0042_undo_and_applications"),
    ]

    operations = [
        migrations.CreateModel(
            name="ComingOverlaps",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_edit", models.BigIntegerField()),
                ("timestamp", models.FloatField()),
                ("by_host", models.JSONField()),
            ],
            options={
                "verbose_name_plural": "coming overlaps",
            },
        ),
        migrations.CreateModel(
            name="Trend",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="trend",
                        serialize=False,
                        to="jobs.job",
                    ),
                ),
                ("points", models.JSONField(default=list)),
            ],
        ),
    ]
