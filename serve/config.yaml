# For `serve deploy config.yaml` and `serve run config.yaml`, on a cluster that was started as in docs/deployment.md.
proxy_location: HeadOnly
# These take the place of the site's http.host, http.port and TLS files. Off loopback, add ssl_certfile and ssl_keyfile.
http_options:
  host: 127.0.0.1
  port: 8000
logging_config:
  enable_access_log: false
applications:
  - name: reid
    import_path: reid_plugin.serving.service:build
    args:
      # Relative to the folder in which `ray start` ran. Every node needs the file.
      config: site.yaml
