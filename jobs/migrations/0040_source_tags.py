from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0039_teams"),
    ]

    operations = [
        migrations.AddField(
            model_name="contentsource",
            name="tags",
            field=models.JSONField(blank=True, default=list),
        ),
    ]
