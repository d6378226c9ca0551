# From the repository's root: docker build -f deploy/Dockerfile -t reid-plugin:0.1.0 .
FROM python:3.14-slim-bookworm AS build
RUN python -m venv /opt/reid
ENV PATH=/opt/reid/bin:$PATH PIP_NO_CACHE_DIR=1
# PyPI's torch brings gigabytes of CUDA libraries. For a GPU, give TORCH_INDEX=https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --index-url "$TORCH_INDEX" torch torchvision
COPY . /source
RUN pip install /source

FROM python:3.14-slim-bookworm
# KubeRay's readiness probe runs wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
# Without ray_bootstrap_config.yaml in the home folder, `ray start` probes the clouds' metadata addresses.
RUN useradd --uid 10001 --user-group --create-home reid \
    && echo '{}' > /home/reid/ray_bootstrap_config.yaml \
    && install -d -o reid -g reid /var/cache/reid /var/lib/reid
COPY --from=build /opt/reid /opt/reid
# serve/node.env explains the RAY_ variables.
ENV PATH=/opt/reid/bin:$PATH \
    REID_CACHE=/var/cache/reid \
    XDG_CACHE_HOME=/var/cache/reid \
    XDG_CONFIG_HOME=/var/cache/reid \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=none \
    RAY_worker_niceness=0 \
    RAY_ROTATION_MAX_BYTES=2097152 \
    RAY_ROTATION_BACKUP_COUNT=1 \
    RAY_health_check_period_ms=1000 \
    RAY_health_check_timeout_ms=2000
USER 10001:10001
WORKDIR /var/lib/reid
EXPOSE 8000
CMD ["reid-plugin", "serve", "--config", "/etc/reid/site.yaml"]
