from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0020_assigned_directory_accounts"),
    ]

    operations = [
        migrations.AddField(
            model_name="document",
            name="content_key",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("content_key__isnull", False)),
                fields=["job", "content_key"],
                name="equal_content",
            ),
        ),
    ]
