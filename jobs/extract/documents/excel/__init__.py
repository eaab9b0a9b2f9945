"""Excel workbooks in their three formats."""
