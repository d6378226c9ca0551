apiVersion: v1
kind: ConfigMap
metadata:
  name: reid-site
data:
  site.yaml: |
    cameras:
      lobby: {source: "rtsp://192.0.2.10/stream", user: admin, password: "${LOBBY_PASSWORD}"}
    store: "redis://:${REDIS_PASSWORD}@redis:6379"
