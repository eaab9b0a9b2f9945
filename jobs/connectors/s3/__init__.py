"""The connector for buckets of Amazon S3, and of the object stores that speak its protocol."""
