cameras:
  lobby: {source: "rtsp://lobby.example/stream", user: admin, password: "${LOBBY_PASSWORD}"}
store: "redis://:${REDIS_PASSWORD}@redis:6379"
http:
  # The container's addresses. This is safe only while compose.yaml publishes the port on the host's loopback.
  host: 0.0.0.0
  behind_tls_proxy: true
