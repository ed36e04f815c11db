# docker compose up --scale headrace=2          two replicas, on ports from 8000
# docker compose --profile demo up              with a producer that feeds a model
# docker compose exec headrace cat /secrets/token
name: headrace

services:
  secrets:
    build: .
    volumes: [secrets:/secrets]
    healthcheck: {disable: true}
    command:
      - sh
      - -ec
      - |
        cd /secrets
        for name in token secret redis; do
          [ -s $$name ] || python -c 'import secrets; print(secrets.token_hex(32))' > $$name
        done
        echo "requirepass $$(cat redis)" > redis.conf

  redis:
    image: redis:7.4
    restart: unless-stopped
    depends_on:
      secrets: {condition: service_completed_successfully}
    volumes: [redis:/data, secrets:/secrets:ro]
    ports: ["127.0.0.1:6379:6379"]
    command: >
      redis-server /secrets/redis.conf --appendonly yes --appendfsync always
      --maxmemory ${REDIS_MAXMEMORY:-2gb} --maxmemory-policy noeviction
    healthcheck:
      test: REDISCLI_AUTH=$$(cat /secrets/redis) redis-cli ping | grep PONG
      interval: 2s
      start_period: 1m

  headrace:
    build: .
    restart: unless-stopped
    stop_grace_period: 1m
    depends_on:
      redis: {condition: service_healthy}
    volumes: [secrets:/secrets:ro]
    ports: ["127.0.0.1:8000-8009:8000"]
    command:
      - sh
      - -ec
      - |
        export HEADRACE_TOKEN=$$(cat /secrets/token) HEADRACE_SECRET=$$(cat /secrets/secret)
        export HEADRACE_REDIS=redis://:$$(cat /secrets/redis)@redis:6379
        exec headrace serve

  producer:
    build: .
    profiles: [demo]
    init: true
    depends_on:
      headrace: {condition: service_healthy}
    volumes: [secrets:/secrets:ro, ./examples:/examples:ro]
    healthcheck: {disable: true}
    command:
      - sh
      - -ec
      - |
        export HEADRACE_TOKEN=$$(cat /secrets/token) HEADRACE_URL=http://headrace:8000
        export HEADRACE_REDIS=redis://:$$(cat /secrets/redis)@redis:6379
        exec python /examples/producer.py

volumes:
  redis:
  secrets:
