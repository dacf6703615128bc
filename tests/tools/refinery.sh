# shellcheck shell=bash disable=SC2034
states=(edited baseline)
build_runner

write() { echo "$3" >"migrations/V$1__$2.sql"; }
up() { runner refinery up; }
fake() { runner refinery fake; }
