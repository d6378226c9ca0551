# A site on one machine. Only the cameras are required; docs/configuration.md lists every setting.
cameras:
  lobby: {source: "rtsp://lobby.example/stream", user: admin, password: "${LOBBY_PASSWORD}"}
  yard: {source: "rtsp://yard.example/stream"}
store: /var/lib/reid/site.sqlite
retention_hours: 72
http:
  host: 127.0.0.1
  port: 8000
  # Any other host needs these.
  # tls_certificate: /etc/reid/certificate.pem
  # tls_key: /etc/reid/key.pem
