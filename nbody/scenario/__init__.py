"""From a YAML file or a dict to checked settings and arrays of starting bodies."""
