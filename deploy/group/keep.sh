#!/usr/bin/env bash
# Makes one pass over a MySQL group: forms it, brings back members that are out, and starts it again
# after an outage of all. Exits with 0 if every member is online. Run only one of these at a time.
#
#   MYSQL_PWD=<root's> NUMINFO_PASSWORD=... keep.sh host:port host:port host:port
set -euo pipefail
members=("$@")

# Runs SQL on a member. It comes on standard input, so that no password shows in the process list.
on() {
  timeout "${3:-5}" mysql --no-defaults --protocol=tcp -h "${1%:*}" -P "${1##*:}" -u root -N -B -r <<<"$2"
}

quoted() {
  local text=${1//\\/\\\\}
  echo "'${text//\'/\'\'}'"
}

start="START GROUP_REPLICATION USER = 'root', PASSWORD = $(quoted "$MYSQL_PWD")"
group_table=performance_schema.replication_group_members

# A member that restarts must take no writes until it is back in the group.
settings_for() {
  echo "STOP GROUP_REPLICATION; SET PERSIST_ONLY super_read_only = ON;
    SET PERSIST group_replication_group_name = '$1';"
}

# What a member has committed, and what it has received and will commit.
transactions_of() {
  on "$1" "SELECT REPLACE(CONCAT_WS(',', @@gtid_executed, (SELECT received_transaction_set
    FROM performance_schema.replication_connection_status
    WHERE channel_name = 'group_replication_applier')), '\n', '')"
}

# Starting from any other member would lose acknowledged writes.
most_advanced() {
  local member all='' own
  for member in "${members[@]}"; do all+=,$(transactions_of "$member") || return; done
  for member in "${members[@]}"; do
    own=$(transactions_of "$member") || return
    if [ "$(on "$member" "SELECT GTID_SUBSET('$all', '$own')")" = 1 ]; then
      echo "$member"
      return
    fi
  done
  echo 'No member holds all that the others do, so the group must be started by hand.' >&2
  return 1
}

bootstrap() {
  local name
  name=$(on "$1" "SELECT IFNULL(@@group_replication_group_name, UUID())")
  echo "Starting the group on $1" >&2
  on "$1" "$(settings_for "$name") SET GLOBAL group_replication_bootstrap_group = ON; $start" 90 || true
  on "$1" 'SET GLOBAL group_replication_bootstrap_group = OFF'
}

create_database() {
  [ "$(on "$1" "SELECT COUNT(*) FROM mysql.tables_priv WHERE user = 'numinfo'")" = 0 ] || return 0
  on "$1" "CREATE DATABASE IF NOT EXISTS numinfo;
    CREATE USER IF NOT EXISTS numinfo IDENTIFIED BY $(quoted "$NUMINFO_PASSWORD");
    GRANT ALL ON numinfo.* TO numinfo;
    GRANT SELECT ON $group_table TO numinfo"
}

primary='' online=0 out=()
for member in "${members[@]}"; do
  state=$(on "$member" "SELECT IFNULL(MAX(CONCAT(member_state, ' ', member_role)), 'OFFLINE')
    FROM $group_table WHERE member_id = @@server_uuid") || continue
  case $state in
  OFFLINE* | ERROR*) out+=("$member") ;;
  ONLINE*)
    # One that was frozen or cut off still calls itself online. This needs the majority's word.
    on "$member" "SET group_replication_consistency = 'BEFORE'; ROLLBACK" 2 || continue
    online=$((online + 1))
    [ "$state" != 'ONLINE PRIMARY' ] || primary=$member
    ;;
  esac
done

# A member that does not answer may be in a group, or hold writes that the others lack.
if [ ${#out[@]} = ${#members[@]} ]; then
  first=$(most_advanced)
  bootstrap "$first"
  exit 1
fi
[ -n "$primary" ]

create_database "$primary"
name=$(on "$primary" 'SELECT @@group_replication_group_name')
for member in "${out[@]}"; do
  echo "Adding $member to the group" >&2
  # Left on by a pass that was interrupted, it would make a second group.
  on "$member" "$(settings_for "$name") SET GLOBAL group_replication_bootstrap_group = OFF; $start" 90 || true
done
[ $online = ${#members[@]} ]
