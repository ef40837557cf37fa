"""Files in, tables and sessions out: CSV, Parquet, xlsx, Allen exports and NWB."""
