"""Click logs to judgments, corrected for position bias."""
