import gc

# Importing, migrating and crawling make many objects but few reference cycles. At Python's usual
# threshold, the garbage collector takes a tenth to a quarter of their time.
gc.set_threshold(50_000)
