"""The requests that a crawl makes of a bucket, and the URL that each goes to."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple
from urllib.parse import quote, urlencode

from jobs.connectors.s3.addresses import bucket_of, key_of
from jobs.http.messages import Response


class BucketCall(NamedTuple):
    """For an object's `address` it asks for the object. With a `query`, it asks for a listing.

    `wants_body` is asked only about an answer with the status 200.
    """

    address: str
    method: str = "GET"
    query: Mapping[str, str] = MappingProxyType({})
    headers: Mapping[str, str] = MappingProxyType({})
    wants_body: Callable[[Response], bool] = lambda _: True

    def url(self, endpoint: str, region: str) -> str:
        bucket = _bucket_url(bucket_of(self.address), endpoint, region)
        if not self.query:
            return f"{bucket}/{quote(key_of(self.address), errors='surrogateescape')}"
        query = urlencode(self.query, errors="surrogateescape", quote_via=quote)
        return f"{bucket}{'' if bucket.count('/') > 2 else '/'}?{query}"


def listing_call(start: str, options: Mapping[str, str]) -> BucketCall:
    """ListObjectsV2. Keys are asked for escaped, since XML cannot hold control characters."""
    query = {"list-type": "2", "encoding-type": "url", "prefix": key_of(start), **options}
    headers = {"x-amz-optional-object-attributes": "RestoreStatus"}
    return BucketCall(start, query=query, headers=headers)


def _bucket_url(bucket: str, endpoint: str, region: str) -> str:
    if endpoint:
        return f"{endpoint}/{bucket}"
    server = f"s3.{region}.amazonaws.com{'.cn' if region.startswith('cn-') else ''}"
    # Amazon's certificate covers one more label, and only one that a host name can have.
    if "." in bucket or "_" in bucket:
        return f"https://{server}/{bucket}"
    return f"https://{bucket}.{server}"
