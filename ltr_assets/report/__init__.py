"""The report. Its content is plain JSON; `page` and `picture` draw it from that JSON alone."""
