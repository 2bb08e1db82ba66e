# From the repository's root: docker build --file deploy/Dockerfile --tag graphpalace:0.1.0 .
FROM python:3.11-slim AS base
ENV PATH=/opt/graphpalace/bin:$PATH HF_HOME=/opt/graphpalace/models HF_HUB_DISABLE_TELEMETRY=1

FROM base AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY core core
COPY graphpalace_plugins graphpalace_plugins
COPY skills skills
RUN python -m venv /opt/graphpalace
RUN pip install --no-cache-dir ".[server,postgres]"
# Making a palace fetches its model.
RUN graphpalace --palace /tmp/first.duckdb init
RUN chmod -R a+rX /opt/graphpalace

FROM base
RUN useradd --uid 10001 --home-dir /data --create-home graphpalace
COPY --from=build /opt/graphpalace /opt/graphpalace
ENV GRAPHPALACE_PATH=/data/palace.duckdb HF_HUB_OFFLINE=1 NUMBA_CACHE_DIR=/tmp/numba
USER 10001
EXPOSE 8000
HEALTHCHECK --timeout=10s --start-period=60s \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["graphpalace"]
CMD ["serve", "--http", "--host=0.0.0.0", "--port=8000"]
