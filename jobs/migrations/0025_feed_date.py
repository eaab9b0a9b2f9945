from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0024_more_file_types"),
    ]

    operations = [
        migrations.AddField(
            model_name="document",
            name="feed_date",
            field=models.DateTimeField(null=True),
        ),
    ]
