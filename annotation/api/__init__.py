"""The REST API's router and schema. Its views are in each app's `api.py`."""
