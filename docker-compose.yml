# Copy .env.example to .env, fill in its three secrets, then: docker compose up --build --wait
name: numinfo

services:
  numinfo:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 20s
    read_only: true
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    env_file:
      - path: .env
        required: false
    environment:
      HOST: 0.0.0.0
      PORT: 9888
      API_KEYS: ${API_KEYS:?set it in .env; see .env.example}
      DATABASE_URL: mysql://numinfo:${MYSQL_PASSWORD:?set it in .env; see .env.example}@mysql:3306/numinfo?allowPublicKeyRetrieval=true
      REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env; see .env.example}@redis:6379
    ports:
      - ${PUBLISH_HOST:-127.0.0.1}:${PORT:-9888}:9888
    depends_on:
      mysql:
        condition: service_healthy
      redis:
        condition: service_healthy

  # Set EDGE_API_KEY in .env, then: docker compose --profile edge up --build --wait
  edge:
    profiles: [edge]
    image: openresty/openresty:bookworm
    command: [sh, /edge/start.sh]
    user: '65534:65534'
    init: true
    restart: unless-stopped
    stop_grace_period: 15s
    read_only: true
    tmpfs: ['/tmp:mode=1777']
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    volumes:
      - ./deploy/edge:/edge:ro
    environment:
      HOST: 0.0.0.0
      PORT: 8080
      UPSTREAM: numinfo:9888
      # Compose would insist on it outside this profile too, so start.sh does.
      EDGE_API_KEY: ${EDGE_API_KEY:-}
      REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env; see .env.example}@redis:6379
    ports:
      - ${EDGE_PUBLISH_HOST:-127.0.0.1}:${EDGE_PORT:-8080}:8080
    depends_on:
      numinfo:
        condition: service_healthy
    healthcheck:
      test: [CMD, bash, -c, ': </dev/tcp/127.0.0.1/8080']
      interval: 5s

  mysql:
    image: mysql:8.4
    restart: unless-stopped
    stop_grace_period: 1m
    # Every commit is synced by default. The binary log would otherwise be kept for 30 days.
    command: [--innodb-buffer-pool-size=512M, --binlog-expire-logs-seconds=259200]
    environment:
      MYSQL_DATABASE: numinfo
      MYSQL_USER: numinfo
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?set it in .env; see .env.example}
      MYSQL_RANDOM_ROOT_PASSWORD: 'yes'
      MYSQL_ROOT_HOST: localhost
    # A server under another name is taken for a copy, whose tallies start afresh.
    hostname: mysql
    volumes:
      - mysql:/var/lib/mysql
    healthcheck:
      # Over TCP, because the server that sets up the volume listens only on a socket.
      test:
        [CMD-SHELL, 'MYSQL_PWD="$$MYSQL_PASSWORD" mysql -h 127.0.0.1 -u numinfo -e "DO 1" numinfo']
      interval: 5s
      start_period: 2m

  redis:
    image: redis:8
    restart: unless-stopped
    # Tallies and rate limits live only here, so they are logged to disk and never evicted.
    # A full Redis refuses writes; cached values expire, and reads go on without it.
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env; see .env.example}
      - --maxmemory
      - 512mb
      - --maxmemory-policy
      - noeviction
      - --appendonly
      - 'yes'
      - --save
      - ''
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env; see .env.example}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, 'redis-cli ping | grep -q PONG']
      interval: 5s
      start_period: 30s

volumes:
  mysql:
  redis:
