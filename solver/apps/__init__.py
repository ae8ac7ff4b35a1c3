"""What people run: the command, bakes into folders, live mode, clusters and previews."""
