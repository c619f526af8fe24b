services:
  nearwise:
    build: .
    environment:
      NEARWISE_API_KEY: ${NEARWISE_API_KEY:?set it to a long random string}
    ports:
      - "${NEARWISE_PUBLISH:-127.0.0.1:50051}:50051"
    volumes:
      - data:/data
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

volumes:
  data:
