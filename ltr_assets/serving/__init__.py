"""The HTTP server behind `ltr serve`."""
