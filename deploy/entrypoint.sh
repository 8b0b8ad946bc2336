#!/bin/sh
# The image's entry point. The default database is a file that would vanish with the container.
set -eu

case "${1:-serve}" in
serve | migrate)
  case "${DATABASE_URL:-}" in
  *[![:space:]]*) ;;
  *)
    echo 'numinfo: DATABASE_URL must be set, to mysql://user:password@host:3306/database or, with a volume at /data, to sqlite:/data/numinfo.db' >&2
    exit 1
    ;;
  esac
  ;;
esac

exec node dist/src/main.js "$@"
