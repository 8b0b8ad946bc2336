#!/bin/sh
# Runs the edge in the foreground, on OpenResty or on nginx with Lua. docs/edge.md has the settings.
set -euf
here=$(cd "$(dirname "$0")" && pwd)
PATH=$PATH:/usr/sbin

fail() {
  echo "$*" >&2
  exit 1
}
trimmed() { printf %s "$1" | tr '\r\n' '  ' | sed 's/^[[:space:]]*//; s/[[:space:]]*$//'; }
matches() { printf '%s\n' "$1" | grep -Eqix "$2"; }

# whole_number NAME VALUE DEFAULT MAX
whole_number() {
  value=$(trimmed "$2")
  value=${value:-$3}
  matches "$value" '[0-9]{1,9}' && [ "$value" -ge 1 ] && [ "$value" -le "$4" ] ||
    fail "$1 must be a whole number from 1 to $4"
  echo "$value"
}

name='[a-z0-9_]([a-z0-9_.-]*[a-z0-9])?'
ipv4='[0-9]+(\.[0-9]+){3}'
ipv6='[0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*'

port=$(whole_number PORT "${PORT:-}" 8080 65535)
workers=$(whole_number WORKERS "${WORKERS:-}" "$(nproc)" 1024)
memory_mb=$(whole_number CACHE_MEMORY_MB "${CACHE_MEMORY_MB:-}" 128 65536)
host=$(trimmed "${HOST:-}" | sed 's/^\[\(.*\)\]$/\1/')
host=${host:-127.0.0.1}
matches "$host" "$name|$ipv6" || fail 'HOST must be an IP address or a host name, with no port'

UPSTREAM=$(trimmed "${UPSTREAM:-}")
UPSTREAM=$(printf %s "${UPSTREAM:-127.0.0.1:9888}" | tr ',' ' ')
matches "$UPSTREAM" ' *' && fail 'UPSTREAM must name at least one host:port'
for each in $UPSTREAM; do
  matches "$each" "($name|\[$ipv6\]):[0-9]{1,5}" && [ "${each##*:}" -ge 1 ] &&
    [ "${each##*:}" -le 65535 ] || fail 'UPSTREAM must be host:port, or several with commas between'
done

EDGE_API_KEY=$(trimmed "${EDGE_API_KEY:-}")
REDIS_URL=$(trimmed "${REDIS_URL:-}")
EXPOSED=
if ! matches "$host" 'localhost|::1|127(\.[0-9]+){3}'; then
  EXPOSED=yes
  [ -n "$EDGE_API_KEY" ] ||
    fail 'HOST is not a loopback address, so the service needs API_KEYS, and EDGE_API_KEY must be an admin key'
fi
matches "$host" "$ipv6" && host="[$host]"

# A worker that ran out of files before connections would stop accepting, and never refuse.
files=$(ulimit -H -n)
matches "$files" '[0-9]{1,5}' && [ "$files" -le 32768 ] || files=32768
[ "$files" -ge 256 ] || fail 'The hard limit on open files (ulimit -Hn) must be at least 256'
# Each worker also has a channel to every other.
CONNECTIONS=$((files - 32 - workers))
export UPSTREAM EDGE_API_KEY REDIS_URL EXPOSED CONNECTIONS

nginx=$(command -v openresty || command -v nginx) ||
  fail 'Install OpenResty, or: apt install nginx libnginx-mod-http-lua lua-nginx-redis lua-cjson'
modules=$("$nginx" -V 2>&1 | sed -n 's/.*--modules-path=\([^ ]*\).*/\1/p')

run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT
# Under root the workers run as another user, and must reach their folder for request bodies.
chmod 711 "$run"
ln -s "$here/lua" "$run/lua"
sed -e "s|@LISTEN@|$host:$port|" -e "s|@WORKERS@|$workers|" -e "s|@MEMORY_MB@|$memory_mb|" \
  -e "s|@FILES@|$files|" -e "s|@CONNECTIONS@|$CONNECTIONS|" "$here/nginx.conf" >"$run/nginx.conf"
for module in "$modules/ndk_http_module.so" "$modules/ngx_http_lua_module.so"; do
  if [ -f "$module" ]; then echo "load_module $module;"; fi
done >"$run/modules.conf"

authorities=$(printf %s "$REDIS_URL" | sed -n 's/.*[?&]ssl_ca=\([^&]*\).*/\1/p' | sed 's|%2[Ff]|/|g')
[ -z "$authorities" ] || [ -r "$authorities" ] || fail 'REDIS_URL has an ssl_ca that cannot be read'
authorities=${authorities:-/etc/ssl/certs/ca-certificates.crt}
touch "$run/tls.conf"
if [ -r "$authorities" ] && matches "$REDIS_URL" '(redis|valkey)s.*|.*[?&]ssl(_ca|_cert_reqs)?=.*'; then
  cp "$authorities" "$run/authorities.pem"
  echo 'lua_ssl_trusted_certificate authorities.pem;' >"$run/tls.conf"
fi

# Lua's sockets cannot use the system's resolver, so names are looked up here.
redis_nodes=$(printf %s "$REDIS_URL" | sed 's|^[^/]*//||; s|[/?#].*||; s|.*@||' | tr ',' ' ')
names=$(printf '%s\n' $UPSTREAM $redis_nodes | sed 's/:[0-9]*$//' | grep -Eix "$name" |
  grep -Evx "$ipv4" | sort -u)
look_up() {
  for each in $names; do
    # A name that fails to resolve keeps its last addresses.
    getent ahosts "$each" | awk -v name="$each" '{ print name, $1 }' | sort -u | grep . ||
      awk -v name="$each" '$1 == name' "$run/hosts"
  done >"$run/hosts.new"
  ! cmp -s "$run/hosts.new" "$run/hosts" && mv "$run/hosts.new" "$run/hosts"
}
touch "$run/hosts"
look_up || true

"$nginx" -e stderr -p "$run/" -c nginx.conf &
master=$!
if [ -n "$names" ]; then
  while sleep 2 && kill -0 "$master"; do
    if look_up; then kill -HUP "$master"; fi
  done >/dev/null 2>&1 &
fi

# nginx takes TERM as an order to drop its connections; QUIT lets requests end and the edge leave.
trap 'kill -QUIT "$master"' TERM INT QUIT HUP
status=0
while kill -0 "$master" 2>/dev/null; do
  wait "$master" && status=0 || status=$?
done
exit "$status"
