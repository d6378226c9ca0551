"""What a run leaves for people: tracks.csv, summary.json, report.html and annotated video."""
