"""The installation itself: settings, the command line, the processes, storage, backups, accounts and jobs."""
