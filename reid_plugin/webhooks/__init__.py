"""Posts a store's events to a site's own receivers."""
