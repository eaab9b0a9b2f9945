from jobs.engine.fetch.inventories import inventory
from tests.connectors.s3.scripted import BucketSource
from tests.engine.moving.conftest import assert_nothing_comes_or_goes, move
from tests.site import prose


def test_a_sharded_folder_gets_a_new_name_and_no_object_is_downloaded(store, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_ENTRIES", 3)
    texts = {f"{n}.txt": prose(n) for n in range(6)}
    (bucket := BucketSource(store, {f"old/{name}": text for name, text in texts.items()})).crawl()
    for name, text in texts.items():
        store.delete(f"old/{name}")
        store.put(f"new/{name}", text)
    move(bucket, "old", "new")
    store.asked.clear()
    assert_nothing_comes_or_goes(bucket)
    assert [asked.key for asked in store.asked if asked.key] == []
    assert bucket.texts() == {f"new/{name}": text for name, text in texts.items()}
