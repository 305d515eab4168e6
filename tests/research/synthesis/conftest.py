from factory.research import file_notes, researched  # noqa: F401
