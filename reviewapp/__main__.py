"""`python -m reviewapp` is the `picolight` command."""

from reviewapp.cli import main

main()
