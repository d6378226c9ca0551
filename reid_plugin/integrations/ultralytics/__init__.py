"""For Ultralytics' models. `ReID.attach` is the way in."""
