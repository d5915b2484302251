FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/braid \
    && /opt/braid/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
COPY --from=build /opt/braid /opt/braid
RUN useradd --system --uid 10001 --home-dir /data --create-home braid
USER 10001

# All that Braid writes is under /data and /tmp, so the rest can be read-only. Compiled kernels
# are kept there too, and a restart compiles nothing.
ENV PATH=/opt/braid/bin:$PATH \
    HOME=/data \
    NUMBA_CACHE_DIR=/data/kernels \
    BRAID_CACHE_DIR=/data/snapshots
VOLUME /data
WORKDIR /data

EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=180s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
ENTRYPOINT ["braid"]
CMD ["serve", "--host", "0.0.0.0"]
