"""What earlier queries say about documents, kept by `doc_id`."""
