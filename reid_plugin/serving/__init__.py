"""The live service on Ray Serve. Deployments load, batch and delegate."""
