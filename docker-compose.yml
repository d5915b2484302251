# Set POSTGRES_PASSWORD and BRAID_ADMIN_KEY first, in the environment or in a .env file.
x-braid: &braid
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    database:
      condition: service_healthy

x-settings: &settings
  BRAID_DATABASE_URL: postgresql://braid@database/braid
  # Apart from the URL, a password needs no escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a long random secret}
  # A container sees only the settings that are named here. A test keeps this list complete.
  BRAID_AUTH:
  BRAID_CORS_ORIGINS:
  BRAID_MODEL:
  BRAID_PUBLIC_ATTRIBUTES:
  BRAID_RAY_ADDRESS:
  BRAID_RETRAIN_EVERY:
  BRAID_KEEP_EVENTS:
  BRAID_ROOT_PATH:
  BRAID_THREADS:
  BRAID_TOKEN_RATE:

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: braid
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random secret}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which opens only once the first set-up is over.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, braid]
      interval: 2s
      retries: 30

  service:
    <<: *braid
    command: [serve, --host, 0.0.0.0, --no-trainer]
    environment:
      <<: *settings
      BRAID_ADMIN_KEY: ${BRAID_ADMIN_KEY:?set it to a long random secret}
      BRAID_API_KEY:
    ports:
      - 127.0.0.1:8000:8000

  trainer:
    <<: *braid
    command: [trainer]
    environment:
      <<: *settings
    healthcheck:
      disable: true

volumes:
  database:
