"""The built-in mappings, as YAML files beside this one."""
