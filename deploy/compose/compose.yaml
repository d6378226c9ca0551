# Put REID_TOKEN, REDIS_PASSWORD and the cameras' passwords in .env beside this file, then: docker compose up -d
name: reid
services:
  reid:
    image: reid-plugin:0.1.0
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      REID_TOKEN: ${REID_TOKEN:?make one with openssl rand -hex 32}
    # Plain HTTP, so the host's loopback only. For other addresses, first set the TLS files in site/site.yaml.
    ports: ["127.0.0.1:8000:8000"]
    networks: [default, store]
    volumes:
      # The folder and not the file, or the service would not see what an editor saves.
      - ./site:/etc/reid:ro
      - cache:/var/cache/reid
    tmpfs: ["/tmp:mode=1777"]
    shm_size: 256m
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 45s
    logging: {driver: local}
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, --quiet, --tries=1, --output-document=-, "http://127.0.0.1:8000/healthz"]
      start_period: 5m

  redis:
    image: redis:7.4-bookworm
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?make one with openssl rand -hex 32}
    # The settings come through standard input, which keeps the password out of the process list.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass "$$REDISCLI_AUTH"
        appendonly yes
        save ""
        maxmemory 2gb
        maxmemory-policy noeviction
        END
    networks: [store]
    volumes: ["identities:/data"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    logging: {driver: local}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

networks:
  store: {internal: true}
volumes:
  cache:
  identities:
