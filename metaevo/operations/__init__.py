"""Commands on a whole program. They connect the research and evolution packages."""
