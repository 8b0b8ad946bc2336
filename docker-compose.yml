# Copy .env.example to .env, fill in its three secrets, then: docker compose up --build --wait
name: numinfo

services:
  numinfo: &instance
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
    environment: &instance-environment
      HOST: 0.0.0.0
      PORT: 9888
      # It is in .env for the group alone.
      MYSQL_ROOT_PASSWORD: ''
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
  edge: &edge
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
    environment: &edge-environment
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

  # A MySQL group, Redis Sentinel and three instances. Set MYSQL_ROOT_PASSWORD and EDGE_API_KEY in .env, then:
  # docker compose --profile group up --build --wait group-edge
  group-edge:
    <<: *edge
    profiles: [group]
    networks: [group]
    environment:
      <<: *edge-environment
      UPSTREAM: group-numinfo:9888
      REDIS_URL: &sentinels redis+sentinel://:${REDIS_PASSWORD}@sentinel-1:26379,sentinel-2:26379,sentinel-3:26379/numinfo?sentinel_password=${REDIS_PASSWORD}
    depends_on:
      group-numinfo: &healthy { condition: service_healthy }

  group-numinfo:
    <<: *instance
    profiles: [group]
    networks: [group]
    scale: 3
    ports: []
    environment:
      <<: *instance-environment
      DATABASE_URL: mysql://numinfo:${MYSQL_PASSWORD}@mysql-1:3306,mysql-2:3306,mysql-3:3306/numinfo?allowPublicKeyRetrieval=true
      REDIS_URL: *sentinels
    depends_on:
      group-keeper: *healthy
      sentinel-1: *healthy
      sentinel-2: *healthy
      sentinel-3: *healthy

  # Forms the group, and brings back members that have left it. Elections do not need it.
  group-keeper:
    profiles: [group]
    networks: [group]
    image: mysql:8.4
    user: mysql
    init: true
    restart: unless-stopped
    entrypoint: [bash, -c]
    command:
      - while sleep 2; do bash /group/keep.sh mysql-{1,2,3}:3306 && touch /tmp/formed; done
    environment:
      MYSQL_PWD: ${MYSQL_ROOT_PASSWORD:-}
      NUMINFO_PASSWORD: ${MYSQL_PASSWORD}
    volumes: [&scripts './deploy/group:/group:ro']
    depends_on: { mysql-1: *healthy, mysql-2: *healthy, mysql-3: *healthy }
    healthcheck:
      test: [CMD, test, -e, /tmp/formed]
      interval: 5s
      start_period: 3m

  mysql-1: &member
    profiles: [group]
    networks: [group]
    image: mysql:8.4
    restart: unless-stopped
    stop_grace_period: 1m
    environment:
      # Compose would insist on it outside this profile too, so the image does.
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:-}
      # Each member would log this load as its own transactions, and the group would refuse it.
      MYSQL_INITDB_SKIP_TZINFO: 'yes'
    healthcheck:
      test: [CMD-SHELL, 'MYSQL_PWD="$$MYSQL_ROOT_PASSWORD" mysql -h 127.0.0.1 -u root -e "DO 1"']
      interval: 5s
      start_period: 2m
    hostname: mysql-1
    command:
      - --server-id=1
      - --report-host=mysql-1
      - --loose-group-replication-local-address=mysql-1:33061
      - &seeds --loose-group-replication-group-seeds=mysql-1:33061,mysql-2:33061,mysql-3:33061
    volumes:
      - mysql-1:/var/lib/mysql
      - &group-settings ./deploy/group/group.cnf:/etc/mysql/conf.d/group.cnf:ro

  mysql-2:
    <<: *member
    hostname: mysql-2
    command:
      - --server-id=2
      - --report-host=mysql-2
      - --loose-group-replication-local-address=mysql-2:33061
      - *seeds
    volumes:
      - mysql-2:/var/lib/mysql
      - *group-settings

  mysql-3:
    <<: *member
    hostname: mysql-3
    command:
      - --server-id=3
      - --report-host=mysql-3
      - --loose-group-replication-local-address=mysql-3:33061
      - *seeds
    volumes:
      - mysql-3:/var/lib/mysql
      - *group-settings

  # Sentinel remembers servers by address, so theirs are fixed.
  redis-1: &group-redis
    profiles: [group]
    image: redis:8
    user: redis
    restart: unless-stopped
    entrypoint: [sh, /group/redis.sh]
    command: [master]
    environment:
      FIRST_MASTER: ${GROUP_NETWORK:-10.213.0}.11
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    networks: { group: { ipv4_address: '${GROUP_NETWORK:-10.213.0}.11' } }
    volumes: ['redis-1:/data', *scripts]

  redis-2:
    <<: *group-redis
    command: [replica]
    networks: { group: { ipv4_address: '${GROUP_NETWORK:-10.213.0}.12' } }
    volumes: ['redis-2:/data', *scripts]

  sentinel-1: &sentinel
    <<: *group-redis
    command: [sentinel]
    depends_on: [redis-1, redis-2]
    healthcheck:
      test: [CMD-SHELL, 'redis-cli -p 26379 sentinel ckquorum numinfo | grep -q ^OK']
      interval: 5s
      start_period: 30s
    networks: { group: { ipv4_address: '${GROUP_NETWORK:-10.213.0}.21' } }
    volumes: ['sentinel-1:/data', *scripts]

  sentinel-2:
    <<: *sentinel
    networks: { group: { ipv4_address: '${GROUP_NETWORK:-10.213.0}.22' } }
    volumes: ['sentinel-2:/data', *scripts]

  sentinel-3:
    <<: *sentinel
    networks: { group: { ipv4_address: '${GROUP_NETWORK:-10.213.0}.23' } }
    volumes: ['sentinel-3:/data', *scripts]

networks:
  group:
    ipam:
      config:
        - subnet: ${GROUP_NETWORK:-10.213.0}.0/24
          ip_range: ${GROUP_NETWORK:-10.213.0}.128/25

volumes:
  mysql:
  redis:
  mysql-1:
  mysql-2:
  mysql-3:
  redis-1:
  redis-2:
  sentinel-1:
  sentinel-2:
  sentinel-3:
