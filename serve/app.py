"""The entry point for `serve run app:build config=site.yaml --name reid`. See docs/deployment.md."""

from reid_plugin.serving.service import build

__all__ = ["build"]
