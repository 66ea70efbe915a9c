load_from:
  - python_module:
      module_name: ltr_assets.definitions
      location_name: ltr_assets
