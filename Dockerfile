FROM python:3.11-slim AS build
RUN python -m venv /opt/fairmark
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN /opt/fairmark/bin/pip install --no-cache-dir --constraint constraints.txt '.[server,postgres,rabbitmq]'

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home fairmark && install -d -o fairmark /data
COPY --from=build /opt/fairmark /opt/fairmark
ENV PATH=/opt/fairmark/bin:$PATH FAIRMARK_HOST=0.0.0.0 FAIRMARK_PORT=8470
USER 10001
# With no FAIRMARK_STORE, the store is /data/fairmark.db.
WORKDIR /data
VOLUME /data
EXPOSE 8470

# Alive, not ready: restarting a node does not bring its database back. A node may have a long log to read as it starts.
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['FAIRMARK_PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]

ENTRYPOINT ["fairmark"]
CMD ["serve", "--log-json"]
