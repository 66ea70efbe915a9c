"""The stages behind the assets. Each writes one folder, named after everything that it depends on."""
