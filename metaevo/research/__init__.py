"""The research wing: from documents to cubes, findings and tasks. It never imports `evolution`."""
