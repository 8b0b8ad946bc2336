#!/bin/sh
# Runs Redis in the role that it first has: master, replica or sentinel. Its settings are written
# once to the working directory, since Sentinel records each failover there.
#
#   FIRST_MASTER=address REDISCLI_AUTH=password redis.sh role [options of redis-server]
set -eu
role=$1
shift
port=${FIRST_MASTER_PORT:-6379}

settings() {
  echo "requirepass $REDISCLI_AUTH"
  if [ "$role" = sentinel ]; then
    echo "sentinel monitor numinfo $FIRST_MASTER $port 2"
    printf 'sentinel %s numinfo %s\n' \
      auth-pass "$REDISCLI_AUTH" down-after-milliseconds 3000 failover-timeout 10000
    return
  fi
  # Tallies and rate limits live only here, so they are logged to disk and never evicted.
  printf '%s\n' "masterauth $REDISCLI_AUTH" \
    'maxmemory 512mb' 'maxmemory-policy noeviction' 'appendonly yes' 'save ""'
  if [ "$role" = replica ]; then echo "replicaof $FIRST_MASTER $port"; fi
}

[ -s redis.conf ] || (umask 077 && settings >redis.conf)
if [ "$role" = sentinel ]; then set -- --sentinel "$@"; fi
exec redis-server ./redis.conf "$@"
