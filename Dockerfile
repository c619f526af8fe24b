FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY requirements/scale.txt constraints.txt
COPY client client
COPY server server
RUN python3 -m venv /opt/nearwise
RUN /opt/nearwise/bin/pip install --no-cache-dir --constraint constraints.txt '.[postgres]'

FROM python:3.11-slim
COPY --from=build /opt/nearwise /opt/nearwise
RUN install --directory --owner 10001 --group 10001 /data
USER 10001:10001
# Kernels are compiled for the host's processor on the first start, and kept with the data.
ENV PATH=/opt/nearwise/bin:$PATH
ENV NEARWISE_LISTEN=0.0.0.0:50051
ENV NEARWISE_HTTP=0.0.0.0:8080
ENV NEARWISE_METRICS=127.0.0.1:9464
ENV NEARWISE_STORE=/data/store
ENV NEARWISE_CACHE_DIR=/data/cache
VOLUME /data
EXPOSE 50051 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=300s CMD ["python", "-m", "nearwise_server.app.health_check"]
ENTRYPOINT ["nearwise"]
CMD ["serve"]
