x-server: &server
  build: .
  read_only: true
  tmpfs:
    - /tmp
  cap_drop:
    - ALL
  security_opt:
    - no-new-privileges:true
  init: true
  restart: unless-stopped
  # Longer than the 20 seconds for which the server drains.
  stop_grace_period: 30s

x-key: &key
  NEARWISE_API_KEY: ${NEARWISE_API_KEY:?set it to a long random string}

x-replica: &replica
  <<: *server
  profiles: [cluster]
  environment:
    <<: *key
    NEARWISE_STORE: postgresql://nearwise@postgres/nearwise
    PGPASSWORD: ${NEARWISE_DB_PASSWORD:-}
  depends_on:
    postgres:
      condition: service_healthy

services:
  nearwise:
    <<: *server
    environment: *key
    ports:
      - "${NEARWISE_PUBLISH:-127.0.0.1:50051}:50051"
      - "${NEARWISE_PUBLISH_HTTP:-127.0.0.1:8080}:8080"
    volumes:
      - data:/data

  # The `cluster` profile: two replicas on one PostgreSQL. See docs/scaling.md.
  replica-1:
    <<: *replica
    ports:
      - "127.0.0.1:50061:50051"
      - "127.0.0.1:8081:8080"

  replica-2:
    <<: *replica
    ports:
      - "127.0.0.1:50062:50051"
      - "127.0.0.1:8082:8080"

  postgres:
    image: postgres:15
    profiles: [cluster]
    environment:
      POSTGRES_USER: nearwise
      # Compose would demand it outside this profile too. The image refuses to start without it.
      POSTGRES_PASSWORD: ${NEARWISE_DB_PASSWORD:-}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the image sets up the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, nearwise]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
  database:
