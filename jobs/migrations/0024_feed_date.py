from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0023_ocr_queue"),
    ]

    operations = [
        migrations.AddField(
            model_name="document",
            name="feed_date",
            field=models.DateTimeField(null=True),
        ),
    ]
