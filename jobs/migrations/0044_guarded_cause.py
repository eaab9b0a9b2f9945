from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0043_trends_and_overlaps"),
    ]

    operations = [
        migrations.AlterField(
            model_name="document",
            name="error_cause",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "Other"),
                    ("login", "Login"),
                    ("denied", "Denied"),
                    ("untrusted_certificate", "Untrusted certificate"),
                    ("guarded", "Guarded"),
                    ("no_browser", "No browser"),
                    ("rendering", "Rendering"),
                ],
                db_default="",
                max_length=24,
            ),
        ),
    ]
