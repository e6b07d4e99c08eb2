"""Where the Sun and the planets are on a date: in the barycentric ICRF, in au and days."""
