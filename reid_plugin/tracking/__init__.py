"""Tracking within one camera and association across cameras. It needs no Ray, torch, Redis or decoder."""
