"""The host behind `track`: replays recordings through the camera and identity code, in one process."""
