"""The report. Its content is plain JSON; `page` and `picture` draw it, and know nothing else."""
