# From the repository's root: docker build -f deploy/container/Dockerfile -t lmstream:0.1.0 .
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/lmstream UV_COMPILE_BYTECODE=1
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY README.md LICENSE ./
COPY lmstream lmstream
COPY daemon daemon
COPY migrations migrations
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /var/lib/lmstream lmstream \
 && install -d -o lmstream /var/lib/lmstream /var/cache/lmstream
COPY --from=build /opt/lmstream /opt/lmstream
# The install is read-only, so compiled code is kept in NUMBA_CACHE_DIR.
ENV PATH=/opt/lmstream/bin:$PATH NUMBA_CACHE_DIR=/var/cache/lmstream LMSTREAM_HTTP__HOST=0.0.0.0
USER 10001:10001
WORKDIR /var/lib/lmstream
EXPOSE 8460
ENTRYPOINT ["lmstream"]
CMD ["run"]
