load_from:
  - python_module:
      module_name: velox_assets.definitions
      attribute: defs
      location_name: velox
