"""Indexes the made-up files with tantivy, and prints the median seconds of each search as JSON."""

import json
import sys
import time
from statistics import median

import tantivy

from benchmarks.made_up_files import titles_and_texts


def main(folder: str, files: int, samples: int, queries: list[str]) -> None:
    schema = tantivy.SchemaBuilder()
    for name in ("title", "text"):
        schema.add_text_field(name, stored=True, tokenizer_name="en_stem")
    index = tantivy.Index(schema.build(), folder)
    writer = index.writer()
    for title, text in titles_and_texts(files):
        writer.add_document(tantivy.Document(title=title, text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def seconds(query: str) -> float:
        started = time.perf_counter()
        found = searcher.search(index.parse_query(query, ["title", "text"]), 10)
        assert [searcher.doc(address) for _, address in found.hits]
        return time.perf_counter() - started

    print(json.dumps({q: median(seconds(q) for _ in range(samples)) for q in queries}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
